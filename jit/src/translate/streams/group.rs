//! Sorts a loop's strided streams into those that can share a pointer and a check.

use std::collections::BTreeMap;

use ipujit_ir::layout::lowest_address;
use ipujit_ir::{Atom, Expr, MainOp, Progression, Stream, Walk};

use crate::target::Target;

/// What the streams of one cursor have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    /// The registers that point at the buffer.
    pub(super) anchors: Vec<Atom>,
    pub(super) stride: Expr,
    pub(super) width: u8,
    pub(super) store: bool,
    pub(super) lowest: u32,
}

/// Streams that lie a constant distance apart.
#[derive(Clone)]
pub(super) struct Cluster {
    /// The part of their start that depends on registers.
    variable: Expr,
    /// The bundle, access and constant part of each.
    pub(super) members: Vec<(usize, usize, i32)>,
}

impl Cluster {
    pub(super) fn least(&self) -> i32 {
        self.members.iter().map(|member| member.2).fold(i32::MAX, i32::min)
    }

    pub(super) fn start(&self) -> Expr {
        &self.variable + &Expr::from(self.least())
    }

    /// The distance from the first member's address to the last one's.
    pub(super) fn span(&self) -> i64 {
        self.members.iter().map(|member| i64::from(member.2) - i64::from(self.least())).fold(0, i64::max)
    }
}

pub(super) fn group(target: &Target, streams: &[Stream]) -> BTreeMap<Kind, Vec<Cluster>> {
    let mut cursors = BTreeMap::<Kind, Vec<Cluster>>::new();
    for stream in streams {
        let Walk::Strided(Progression { start, stride }) = &stream.walk else { continue };
        let MainOp::Memory(accesses) = target.bundle(stream.bundle).main_op() else { continue };
        let access = accesses[stream.access];
        let anchors = start.terms().filter_map(|term| match term {
            (&[atom @ (Atom::Register(_) | Atom::Slot(..))], 1) => Some(atom),
            _ => None,
        });
        let (width, store, lowest) =
            (access.width, access.transfer.is_store(), lowest_address(access.interleaved_only));
        let clusters = cursors.entry(Kind { anchors: anchors.collect(), stride: stride.clone(), width, store, lowest });
        let clusters = clusters.or_default();
        let (variable, constant) = start.split_constant();
        let member = (stream.bundle, stream.access, constant);
        let is_aligned_alike = |cluster: &Cluster| cluster.members[0].2.wrapping_sub(constant) % i32::from(width) == 0;
        match clusters.iter_mut().find(|cluster| cluster.variable == variable && is_aligned_alike(cluster)) {
            Some(cluster) => cluster.members.push(member),
            None => clusters.push(Cluster { variable, members: vec![member] }),
        }
    }
    cursors
}
