//! Finds accesses that leave their own tensor and land in another, which addresses alone cannot tell.
//!
//! Pointers carry no tag. An access belongs to the tensor in which its instruction has been walking at a steady pace, or
//! into which its registers point before a constant is added. A jump of any other size is taken to be meant.

use ipujit_ir::{Access, Address, MainOp, Operand, Program};
use ipujit_tile::{Context, Core};

use super::checker::Checker;
use super::report::Detail;
use crate::{FindingKind, RegionKind};

/// What one access of one bundle has done lately, in one context.
#[derive(Clone, Copy, Default)]
pub(super) struct Walk {
    /// The addresses of the region that it belongs to, or none.
    start: u32,
    bytes: u32,
    last: u32,
    /// The latest distance between two accesses there, or 0.
    stride: u32,
    /// The launch that it was in.
    launch: u32,
}

impl Walk {
    /// Follows an access, unless it lies outside the region.
    #[inline]
    pub(super) fn stays_home(&mut self, address: u32, launch: u32) -> bool {
        let is_home = address.wrapping_sub(self.start) < self.bytes && self.launch == launch;
        if is_home {
            (self.stride, self.last) = (address.wrapping_sub(self.last), address);
        }
        is_home
    }
}

/// For each bundle, the position of its first access among all of the program's; and how many those are.
pub(super) fn number_accesses(program: &Program) -> (Vec<u32>, usize) {
    let mut count = 0;
    let mut number = |op: &MainOp| {
        let first = count;
        count += if let MainOp::Memory(accesses) = op { accesses.len() } else { 0 };
        first as u32
    };
    (program.bundles.iter().map(|bundle| number(bundle.main_op())).collect(), count)
}

impl Checker<'_> {
    /// Follows an access that `walk` did not expect.
    #[inline(never)]
    pub(super) fn wander(&mut self, walk: &mut Walk, core: &Core, position: usize, address: u32, launch: u32) {
        let bundle = &core.code.program().bundles[core.context.pc as usize];
        let MainOp::Memory(accesses) = bundle.main_op() else { return };
        let (access, map) = (&accesses[position], &self.memory.map);
        let pace = Some(walk.stride).filter(|&stride| stride != 0).or_else(|| own_step(access, core.context));
        let goes_on = walk.launch == launch && walk.bytes != 0 && pace == Some(address.wrapping_sub(walk.last));
        let anchor = if goes_on { walk.start } else { anchor(access, core.context).unwrap_or(address) };
        let region_at = |address| map.position_of(address).map(|position| &map.regions()[position]);
        let (home, here) = (region_at(anchor).or(region_at(address)), region_at(address));
        let (start, bytes) = home.map_or((0, 0), |home| (home.address, home.bytes));
        *walk = Walk { start, bytes, last: address, stride: pace.filter(|_| goes_on).unwrap_or(0), launch };
        let Some((home, here)) = home.zip(here).filter(|(home, here)| home.address != here.address) else { return };
        let is_store = access.transfer.is_store();
        let reach =
            home.distance_to(address).max(home.distance_to(address.saturating_add(u32::from(access.width) - 1)));
        if [home.kind, here.kind] != [RegionKind::Tensor; 2] || !is_store && reach <= self.memory.over_read {
            return;
        }
        let (kind, what) =
            if is_store { (FindingKind::OutOfBoundsWrite, "store") } else { (FindingKind::OutOfBoundsRead, "load") };
        self.begin(super::Site { origin: bundle.origin(), who: core.context.id });
        self.report(kind, |names| {
            let (home, place) = (names.map.nearest(start), names.map.describe(address));
            Detail::new(format!("a {what} strays from {} into {place}", home.label()))
                .at(address)
                .note(format!("counted from its own tensor, that is `{}`", home.subscript(address)))
        });
    }
}

/// The bytes by which an access steps its own pointer.
fn own_step(access: &Access, context: &Context) -> Option<u32> {
    let Address::Stepped { step, .. } = access.address else { return None };
    Some(context.operand(step).wrapping_mul(access.width.into()))
}

/// Where the registers of an access with a constant index point.
fn anchor(access: &Access, context: &Context) -> Option<u32> {
    let Address::Indexed { base, delta, index: Operand::Constant(index) } = access.address else { return None };
    // A pointer that is counted back from may stand just past its tensor.
    Some(context.get(base).wrapping_add(context.get(delta)).wrapping_sub(u32::from(index.cast_signed() < 0)))
}
