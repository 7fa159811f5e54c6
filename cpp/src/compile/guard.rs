//! Rewrites a module so that its memory is the tile's, and so that it can only fault.
//!
//! Each access is moved down by the base of tile memory and checked, each loop and call uses up a step, and the stack
//! has bounds. Every NaN that arithmetic gives is the same one. A *site* is the offset of an operator in the code
//! before this rewriting, which is how DWARF knows it.
//! Wasmtime checks each access again, so the host's safety does not rest on this file.

use std::ops::Range;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};
use wasm_encoder::{
    BlockType, BranchHint, BranchHints, CodeSection, ConstExpr, ExportKind, ExportSection, Function, GlobalSection,
    GlobalType, Ieee32, Ieee64, InstructionSink, MemorySection, MemoryType, RawSection, ValType,
};
use wasmparser::{ExternalKind, FunctionBody, Operator, Parser, Payload};

use super::access::{self, Access, Member};
use super::image::Image;
use super::nans::{self, Float};

/// The exported global that holds the site of the latest call, or of an operator that may trap.
pub(crate) const SITE: &str = "__ipujit_site";
/// In the description of an access, above its size in the low byte and its alignment in the next.
pub(crate) const IS_WRITE: u32 = 1 << 16;

/// The types of the locals that each function gains: one to hold each kind of value, an address, and the steps left.
const ADDED_LOCALS: [ValType; 7] =
    [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128, ValType::I32, ValType::I32];
const ADDRESS: u32 = 5;
const FUEL: u32 = 6;

/// The NaNs that arithmetic gives.
pub(crate) const NAN_32: u32 = 0x7fc0_0000;
pub(crate) const NAN_64: u64 = 0x7ff8 << 48;

#[derive(Default)]
struct Guard<'a> {
    is_watched: bool,
    stack: Range<u32>,
    imports: Vec<&'a str>,
    types: Vec<wasmparser::FuncType>,
    /// The type of each function that the module defines.
    functions: Vec<u32>,
    stack_pointer: Option<u32>,
    /// The globals that are added. The steps left are in the second only while a call passes them on.
    site: u32,
    fuel: u32,
    code_start: usize,
}

/// The rewritten module. If it `is_watched`, it also tells the emulator of every access.
pub(crate) fn rewrite(wasm: &[u8], image: &Image, is_watched: bool) -> wasmparser::Result<Vec<u8>> {
    let mut guard = Guard { is_watched, stack: image.stack.clone(), ..Guard::default() };
    let (mut module, mut code, mut hints) = (wasm_encoder::Module::new(), CodeSection::new(), BranchHints::new());
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        guard.learn(&payload)?;
        match payload {
            Payload::MemorySection(_) => _ = module.section(&tile_memory()),
            Payload::GlobalSection(section) => _ = module.section(&guard.globals(section, image.stack.end)?),
            Payload::ExportSection(section) => _ = module.section(&guard.exports(section)?),
            Payload::CodeSectionEntry(body) => {
                let Body { function, rare, .. } = guard.function(code.len() as usize, &body, wasm)?;
                hints.function_hints(guard.imports.len() as u32 + code.len(), rare);
                code.function(&function);
            }
            Payload::End(_) => _ = module.section(&hints).section(&code),
            // The data goes into each tile once, and must not be written again at each launch.
            Payload::DataSection(_) | Payload::DataCountSection { .. } => {}
            Payload::CodeSectionStart { .. } | Payload::CustomSection(_) => {}
            other => {
                if let Some((id, range)) = other.as_section() {
                    module.section(&RawSection { id, data: &wasm[range] });
                }
            }
        }
    }
    Ok(module.finish())
}

/// Pages of one byte give it exactly the tile's size.
fn tile_memory() -> MemorySection {
    let (mut section, bytes) = (MemorySection::new(), MEMORY_BYTES as u64);
    section.memory(MemoryType {
        minimum: bytes,
        maximum: Some(bytes),
        memory64: false,
        shared: false,
        page_size_log2: Some(0),
    });
    section
}

impl<'a> Guard<'a> {
    fn learn(&mut self, payload: &Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                self.types = section.clone().into_iter_err_on_gc_types().collect::<Result<_, _>>()?
            }
            Payload::ImportSection(section) => {
                self.imports =
                    section.clone().into_imports().map(|import| Ok(import?.name)).collect::<wasmparser::Result<_>>()?;
            }
            Payload::FunctionSection(section) => {
                self.functions = section.clone().into_iter().collect::<Result<_, _>>()?
            }
            Payload::CodeSectionStart { range, .. } => self.code_start = range.start,
            _ => {}
        }
        Ok(())
    }

    /// The linker's globals are addresses. Only the stack pointer can change, and no code reads the others.
    fn globals(&mut self, old: wasmparser::GlobalSectionReader, stack_top: u32) -> wasmparser::Result<GlobalSection> {
        let mut section = GlobalSection::new();
        let word = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
        for global in old {
            self.stack_pointer = self.stack_pointer.or(global?.ty.mutable.then_some(section.len()));
            section.global(word, &ConstExpr::i32_const(stack_top.cast_signed()));
        }
        (self.site, self.fuel) = (section.len(), section.len() + 1);
        section.global(word, &ConstExpr::i32_const(0)).global(word, &ConstExpr::i32_const(0));
        Ok(section)
    }

    fn exports(&self, old: wasmparser::ExportSectionReader) -> wasmparser::Result<ExportSection> {
        let mut section = ExportSection::new();
        for export in old {
            let export = export?;
            if export.kind == ExternalKind::Func {
                section.export(export.name, ExportKind::Func, export.index);
            }
        }
        section.export(SITE, ExportKind::Global, self.site);
        Ok(section)
    }

    fn function(&self, index: usize, old: &FunctionBody, wasm: &[u8]) -> wasmparser::Result<Body> {
        let signature = &self.types[self.functions[index] as usize];
        let declared =
            old.get_locals_reader()?.into_iter().map(|group| group.map(|(count, kind)| (count, value_type(kind))));
        let mut locals = declared.collect::<Result<Vec<_>, _>>()?;
        let added = signature.params().len() as u32 + locals.iter().map(|(count, _)| count).sum::<u32>();
        locals.extend(ADDED_LOCALS.map(|kind| (1, kind)));
        let (mut body, fuel) = (Body { function: Function::new(locals), added, rare: vec![] }, added + FUEL);
        let (operators, mut offsets): (Vec<_>, Vec<_>) =
            old.get_operators_reader()?.into_iter_with_offsets().collect::<Result<_, _>>()?;
        offsets.push(old.range().end);
        let site_at = |offset: usize| (offset - self.code_start) as i32;

        body.code().global_get(self.fuel).local_set(fuel);
        self.step(&mut body, site_at(offsets[0]));
        // The old body becomes a block, so that a branch out of it still hands the steps back.
        body.code()
            .block(signature.results().first().map_or(BlockType::Empty, |&kind| BlockType::Result(value_type(kind))));
        let groups = access::groups(&operators);
        for (index, operator) in operators.iter().enumerate() {
            let (start, end) = (offsets[index], offsets[index + 1]);
            if let Some(access) = Access::of(operator) {
                body.take_operands(access);
                if self.is_watched {
                    self.report(&mut body, access, site_at(start));
                } else if let Some(group) = groups.get(&index) {
                    self.check(&mut body, group, |index| site_at(offsets[index]));
                }
                body.access(access, &wasm[start..end]);
                continue;
            }
            self.before(&mut body.code(), operator, fuel, site_at(start));
            body.function.raw(wasm[start..end].iter().copied());
            self.after(&mut body, operator, site_at(end));
            if let Some(kind) = nans::exposed(operator, operators[index + 1..].iter()) {
                body.settle_nans(kind);
            }
        }
        body.code().local_get(fuel).global_set(self.fuel).end();
        Ok(body)
    }

    fn before(&self, code: &mut InstructionSink, operator: &Operator, fuel: u32, site: i32) {
        use Operator::*;
        match operator {
            Call { .. } | CallIndirect { .. } => {
                code.i32_const(site).global_set(self.site).local_get(fuel).global_set(self.fuel)
            }
            Return => code.local_get(fuel).global_set(self.fuel),
            Unreachable | I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU => {
                code.i32_const(site).global_set(self.site)
            }
            _ => code,
        };
    }

    fn after(&self, body: &mut Body, operator: &Operator, site: i32) {
        let fuel = body.added + FUEL;
        match *operator {
            Operator::Call { .. } | Operator::CallIndirect { .. } => {
                body.code().global_get(self.fuel).local_set(fuel);
            }
            Operator::Loop { .. } => self.step(body, site),
            Operator::GlobalSet { global_index } if Some(global_index) == self.stack_pointer => {
                // A huge array wraps the pointer round, to above the stack.
                let (floor, bytes) = (self.stack.start.cast_signed(), self.stack.len() as i32);
                body.code().global_get(global_index).i32_const(floor).i32_sub().i32_const(bytes).i32_gt_u();
                let mut code = body.if_rarely();
                code.i32_const(site).global_set(self.site).call(self.hook("__ipujit_overflow")).unreachable().end();
            }
            _ => {}
        }
    }

    fn step(&self, body: &mut Body, site: i32) {
        let fuel = body.added + FUEL;
        body.code().local_get(fuel).i32_const(1).i32_sub().local_tee(fuel).i32_const(0).i32_lt_s();
        body.if_rarely().i32_const(site).call(self.hook("__ipujit_refuel")).local_set(fuel).end();
    }

    /// The hook checks the bounds too, which leaves far less to compile.
    fn report(&self, body: &mut Body, access: Access, site: i32) {
        let direction = if access.is_write { IS_WRITE.cast_signed() } else { 0 };
        let (address, description) = (body.added + ADDRESS, access.width() | 1 << access.place.align << 8 | direction);
        body.code().local_get(address).i32_const(description).i32_const(site).call(self.hook("__ipujit_access"));
    }

    /// One test covers the whole group, so a fault may come a few accesses early. It names the one that strays.
    fn check(&self, body: &mut Body, group: &[Member], site: impl Fn(usize) -> i32) {
        let low = group.iter().map(|member| member.distance).min().unwrap_or(0);
        let high = group.iter().map(|member| member.distance + member.width).max().unwrap_or(0);
        let address = body.added + ADDRESS;
        body.is_outside(low, high - low);
        body.if_rarely();
        for (position, &Member { index, distance, width }) in group.iter().enumerate() {
            // If no other strays, the last does.
            if position + 1 < group.len() {
                body.is_outside(distance, width);
                body.if_rarely();
            }
            let mut code = body.code();
            code.local_get(address).i32_const(distance).i32_add().i32_const(width).i32_const(site(index));
            code.call(self.hook("__ipujit_stray")).unreachable().end();
        }
    }

    /// The runtime header makes every module import every hook. Without one, the result fails to validate.
    fn hook(&self, name: &str) -> u32 {
        self.imports.iter().position(|&import| import == name).map_or(u32::MAX, |index| index as u32)
    }
}

/// A function that is being written.
struct Body {
    function: Function,
    /// The first of the [`ADDED_LOCALS`].
    added: u32,
    rare: Vec<BranchHint>,
}

impl Body {
    fn code(&mut self) -> InstructionSink<'_> {
        self.function.instructions()
    }

    /// Opens an `if` whose code is kept out of line, so that a loop runs straight through.
    fn if_rarely(&mut self) -> InstructionSink<'_> {
        self.rare.push(BranchHint { branch_func_offset: self.function.byte_len() as u32, branch_hint_value: 0 });
        self.code().if_(BlockType::Empty);
        self.code()
    }

    fn holder(&self, kind: ValType) -> u32 {
        self.added + ADDED_LOCALS.iter().position(|&each| each == kind).expect("every type has a local") as u32
    }

    /// Moves the operands of `access` into locals, with the address as an offset into tile memory.
    fn take_operands(&mut self, access: Access) {
        if let Some(held) = access.operand.map(|kind| self.holder(kind)) {
            self.code().local_set(held);
        }
        let (shift, address) = ((access.place.offset as u32).wrapping_sub(MEMORY_BASE), self.added + ADDRESS);
        self.code().i32_const(shift.cast_signed()).i32_add().local_set(address);
    }

    /// The operator in `bytes` on the operands that were taken, with no alignment and no offset.
    fn access(&mut self, access: Access, bytes: &[u8]) {
        for local in [self.added + ADDRESS].into_iter().chain(access.operand.map(|kind| self.holder(kind))) {
            self.code().local_get(local);
        }
        // A vector operator's opcode has two bytes.
        let opcode = &bytes[..if bytes[0] == 0xfd { 2 } else { 1 }];
        self.function.raw(opcode.iter().copied().chain([0, 0]).chain(access.lane));
    }

    /// Whether some of `width` bytes at `distance` from the address that was taken lie outside tile memory.
    fn is_outside(&mut self, distance: i32, width: i32) {
        let address = self.added + ADDRESS;
        self.code().local_get(address).i32_const(distance).i32_add().i32_const(MEMORY_BYTES as i32 - width).i32_gt_u();
    }

    /// Replaces the NaNs in the value on top of the stack. A scalar branches, so that a running sum need not wait.
    fn settle_nans(&mut self, kind: Float) {
        let [single, double, vector] = [ValType::F32, ValType::F64, ValType::V128].map(|kind| self.holder(kind));
        match kind {
            Float::F32 => {
                self.code().local_tee(single).local_get(single).f32_ne();
                self.if_rarely().f32_const(Ieee32::new(NAN_32)).local_set(single).end().local_get(single);
            }
            Float::F64 => {
                self.code().local_tee(double).local_get(double).f64_ne();
                self.if_rarely().f64_const(Ieee64::new(NAN_64)).local_set(double).end().local_get(double);
            }
            Float::F32x4 => {
                let nans = i128::from(NAN_32) * 0x1_0000_0001_0000_0001_0000_0001;
                self.code().local_tee(vector).v128_const(nans);
                self.code().local_get(vector).local_get(vector).f32x4_eq().v128_bitselect();
            }
            Float::F64x2 => {
                self.code().local_tee(vector).v128_const(i128::from(NAN_64) << 64 | i128::from(NAN_64));
                self.code().local_get(vector).local_get(vector).f64x2_eq().v128_bitselect();
            }
        }
    }
}

fn value_type(kind: wasmparser::ValType) -> ValType {
    match kind {
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        wasmparser::ValType::V128 => ValType::V128,
        _ => ValType::I32,
    }
}
