//! The bytes of a section, with its statements as machine code.

use ipujit_ir::MainOp;

use super::rules::{self, Encoded};
use crate::Diagnostic;
use crate::errors::Errors;
use crate::isa::{self, IN_BUNDLE, Op};
use crate::object::Object;
use crate::relocation::{Patch, Relocation};
use crate::section::{Item, Section, Written};

/// A section as an object file holds it.
pub(crate) struct Image {
    pub(crate) bytes: Vec<u8>,
    /// The places, in data and in instructions, that depend on an address. They are in order of offset.
    pub(crate) patches: Vec<Patch>,
}

/// The instructions of `section`, each made by `resolve`, if they follow the rules for bundles and loops.
pub(super) fn encode<'s>(
    object: &Object,
    section: &'s Section,
    resolve: impl Fn(&Written) -> Result<Vec<isa::Instruction>, Diagnostic>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Encoded<'s>>, Diagnostic> {
    let encode = |item: &'s Item| {
        let first = resolve(&item.first)?;
        Ok(Encoded { item, first, second: item.second.as_ref().map_or(Ok(Vec::new()), &resolve)? })
    };
    let (mut items, mut errors) = (Vec::new(), Errors::default());
    for item in &section.code {
        items.extend(errors.keep(encode(item))?);
    }
    // With an instruction missing, the bodies of loops cannot be told.
    let is_whole = errors.is_empty();
    for (index, encoded) in items.iter().enumerate() {
        if errors.keep(rules::check_pair(&object.files, encoded, warnings))? == Some(true)
            && is_whole
            && encoded.item.first.statement.mnemonic() == "rpt"
            && let Op::Main(MainOp::Repeat { bundles, .. }) = encoded.first[0].lower()
        {
            errors.keep(rules::check_repeat(&object.files, section, &items[index..], bundles))?;
        }
    }
    errors.check()?;
    Ok(items)
}

impl Image {
    /// The image of a section that has no address yet.
    pub(crate) fn relocatable(
        object: &Object,
        section: &Section,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let resolve = |Written { statement, operands, origin }: &Written| {
            let addresses = operands.iter().map(|&operand| object.operands[operand as usize]);
            let values: Vec<_> =
                addresses.map(|address| if address.base.is_some() { 0 } else { address.offset }).collect();
            statement.resolve(&values).map_err(|error| object.files.locate(error.into(), *origin))
        };
        let (mut image, unplaced) = Self::new(object, section, &encode(object, section, resolve, warnings)?);
        if let Some(written) = unplaced {
            return Err(object.files.locate(no_relocation(), written.origin));
        }
        for patch in &section.patches {
            let address = object.operands[patch.operand as usize];
            if address.base.is_none() {
                image.apply(patch, address.offset).map_err(|error| object.files.locate(error, patch.origin))?;
            }
        }
        Ok(image)
    }

    /// Also gives a statement, if there is one, that depends on an address in a way that no patch describes.
    pub(super) fn new<'s>(object: &Object, section: &Section, items: &[Encoded<'s>]) -> (Self, Option<&'s Written>) {
        let is_address = |operand: u32| object.operands[operand as usize].base.is_some();
        let patches = section.patches.iter().filter(|patch| is_address(patch.operand)).copied().collect();
        let (mut image, mut unplaced) = (Self { bytes: section.bytes.clone(), patches }, None);
        for Encoded { item, first, second } in items {
            let flag = if item.second.is_some() { IN_BUNDLE } else { 0 };
            let halves = first.iter().map(|each| (each, &item.first)).chain(second.iter().zip(&item.second));
            for (offset, (instruction, written)) in (item.offset..).step_by(4).zip(halves) {
                image.bytes[offset as usize..][..4].copy_from_slice(&(instruction.encode() | flag).to_le_bytes());
                for (nth, &operand) in written.operands.iter().enumerate().filter(|&(_, &each)| is_address(each)) {
                    let relocation = match instruction.field_of_expression(nth) {
                        Some(_) if written.statement.mnemonic() == "run" => Relocation::RUN,
                        Some(field) => Relocation::Field(field, 0),
                        None => {
                            unplaced = Some(written);
                            continue;
                        }
                    };
                    image.patches.push(Patch { offset, relocation, operand, origin: written.origin });
                }
            }
        }
        image.patches.sort_by_key(|patch| patch.offset);
        (image, unplaced)
    }

    pub(super) fn apply(&mut self, patch: &Patch, value: i64) -> Result<(), Diagnostic> {
        patch.relocation.apply(&mut self.bytes[patch.offset as usize..], value)
    }

    /// Sets the bits of every patch to zero.
    pub(crate) fn clear_patches(&mut self) {
        for patch in self.patches.clone() {
            let zero = if let Relocation::Field(_, from) = patch.relocation { from } else { 0 };
            self.apply(&patch, zero.into()).expect("every field can hold zero");
        }
    }
}

pub(crate) fn no_relocation() -> Diagnostic {
    Diagnostic::error("an object file has no relocation that can put an address in this operand")
        .help("load the address with `setzi`, or define the symbol as a number in this file")
}
