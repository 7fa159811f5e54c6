//! What lies where in a tile's memory.

use std::collections::BTreeMap;
use std::ops::Range;

use ipujit_ir::{MainOp, Operand, Program, counted};
use ipujit_tile::{ContextId, number, stacks};

use crate::lines::printable;
use crate::values::Lanes;
use crate::{NamedRegion, RegionKind, Sender};

/// All regions of a tile: the job's, the program's and the stacks.
#[derive(Clone, Debug)]
pub(crate) struct MemoryMap {
    regions: Vec<NamedRegion>,
    /// Where copies have brought undefined data, by first address: the end, and the sender in words.
    arrivals: BTreeMap<u32, (u32, String)>,
}

impl MemoryMap {
    pub(crate) fn new(program: &Program, job: &[NamedRegion]) -> Self {
        let span =
            |name: String, kind, range: Range<u32>| NamedRegion::new(name, kind, range.start, range.len() as u32);
        let blank = |name, kind, range| span(name, kind, range).without_data();
        let mut regions = job.to_vec();
        for context in ContextId::ALL {
            regions.push(blank(format!("stack of {context}"), RegionKind::Stack, stacks::stack(context)));
            if let Some(worker) = context.as_worker() {
                regions.push(blank(format!("scratch of {context}"), RegionKind::Scratch, stacks::scratch(worker)));
            }
        }
        for data in &program.data {
            regions.push(NamedRegion::new(&data.section, RegionKind::Data, data.address, data.bytes.len() as u32));
        }
        // The guard that ends a section, and data among code, are not instructions.
        let is_data = |address: u32| {
            let before = &program.data[..program.data.partition_point(|data| data.address <= address)];
            before.last().is_some_and(|data| ((address - data.address) as usize) < data.bytes.len())
        };
        for run in program.bundles.split(|each| matches!(each.main_op(), MainOp::Fail(_)) || is_data(each.address())) {
            if let (Some(first), Some(last)) = (run.first(), run.last()) {
                regions.push(span("code".into(), RegionKind::Code, first.address()..last.end()));
            }
        }
        regions.sort_by_key(|region| (region.address, region.bytes));
        Self { regions, arrivals: BTreeMap::new() }
    }

    /// The regions, in address order.
    pub(crate) fn regions(&self) -> &[NamedRegion] {
        &self.regions
    }

    /// The position of the region that holds `address`.
    pub(crate) fn position_of(&self, address: u32) -> Option<usize> {
        let position = self.regions.partition_point(|region| region.address <= address).checked_sub(1)?;
        self.regions[position].range().contains(&address).then_some(position)
    }

    /// The region that holds `address`, or else the closest.
    pub(crate) fn nearest(&self, address: u32) -> &NamedRegion {
        let after = self.regions.partition_point(|region| region.address <= address);
        let neighbours = self.regions[after.saturating_sub(1)..].iter().take(2);
        neighbours.min_by_key(|region| region.distance_to(address)).expect("every tile has stacks")
    }

    pub(crate) fn tensors(&self) -> impl Iterator<Item = &NamedRegion> + Clone {
        self.regions.iter().filter(|region| region.kind == RegionKind::Tensor)
    }

    fn tensor_at(&self, address: u32) -> Option<&NamedRegion> {
        Some(&self.regions[self.position_of(address)?]).filter(|region| region.kind == RegionKind::Tensor)
    }

    /// How to read an access of `width` bytes: as the tensor that it touches, if it holds whole elements.
    pub(crate) fn lanes_at(&self, address: u32, width: u8) -> Lanes {
        let typed =
            self.tensor_at(address).filter(|tensor| tensor.number.is_some() && tensor.element_bytes <= width.into());
        typed.map_or(Lanes::RAW, Lanes::of_tensor)
    }

    /// `x[2, 7]`, or outside all tensors `[0x4c000]`.
    pub(crate) fn element(&self, address: u32) -> String {
        self.tensor_at(address)
            .map_or_else(|| format!("[{address:#x}]"), |tensor| printable(&tensor.subscript(address)))
    }

    /// A value that points into a tensor, or just past it, is shown with that element.
    pub(crate) fn pointer_or_number(&self, value: u32) -> String {
        match self.tensor_at(value).or_else(|| self.tensor_at(value.wrapping_sub(1))) {
            Some(tensor) => format!("{value:#x} &{}", printable(&tensor.subscript(value))),
            None => Operand::Constant(value).to_string(),
        }
    }

    /// The three addresses of a pair of registers.
    pub(crate) fn packed(&self, words: [u32; 2]) -> String {
        format!("({})", [0, 1, 2].map(|slot| self.pointer_or_number(number::slot(words, slot))).join(", "))
    }

    pub(crate) fn note_arrival(&mut self, Range { start, end }: Range<u32>, Sender { tile, tensor }: Sender) {
        if let Some((_, last)) = self.arrivals.range(..end).next_back().filter(|(_, (reach, _))| *reach > end) {
            self.arrivals.insert(end, last.clone());
        }
        self.arrivals.extract_if(start..end, |_, _| true).for_each(drop);
        self.arrivals.insert(start, (end, format!("`{tensor}` on tile {tile}")));
    }

    /// The sender of the latest copy that brought undefined data with `address` in it.
    pub(crate) fn arrival(&self, address: u32) -> Option<&str> {
        self.arrivals
            .range(..=address)
            .next_back()
            .filter(|(_, (end, _))| address < *end)
            .map(|(_, (_, sender))| &**sender)
    }

    /// Says where `address` lies, in terms of the nearest region.
    pub(crate) fn describe(&self, address: u32) -> String {
        let region = self.nearest(address);
        let (label, end) = (region.label(), region.range().end);
        let place = match address {
            _ if address < region.address => format!("{} before {label}", counted(region.address - address, "byte")),
            _ if address == end => format!("just past the end of {label}"),
            _ if address > end => format!("{} past the end of {label}", counted(address - end, "byte")),
            _ if region.kind == RegionKind::Tensor => return format!("`{}`", region.subscript(address)),
            _ => return format!("byte {} of {label}", address - region.address),
        };
        match region.kind {
            RegionKind::Tensor => format!("`{}` ({place})", region.subscript(address)),
            _ => format!("address {address:#x} ({place})"),
        }
    }
}
