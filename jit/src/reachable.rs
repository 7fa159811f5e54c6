//! Works ahead of running: on everything that an entry can reach.

use std::collections::{BTreeMap, BTreeSet};

use ipujit_ir::{MainOp, reachable_from};
use ipujit_tile::FpMode;

use crate::extent::{Coverage, Extent};
use crate::target::{Target, Treatment, Variant};
use crate::{Error, Jit};

/// A form in which compiled code can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The plan of each counted loop, or why it has none.
    Plan,
    /// Cranelift's IR, before it is optimised, with the guest address of each instruction.
    Clif,
    /// The host's instructions.
    Host,
}

impl Jit {
    /// Compiles all that can be reached from the code at `addresses`, for the default floating-point mode.
    pub fn compile_reachable(&self, addresses: &[u32]) -> Result<(), Error> {
        self.each_extent(addresses, |target, index| self.cache.compile(target, index, false))
    }

    /// The functions that [`Jit::compile_reachable`] would compile, if it had compiled nothing else.
    pub fn listing(&self, address: u32, listing: Listing) -> Result<String, Error> {
        if listing == Listing::Plan {
            return self.explain(address);
        }
        let (mut text, mut covered) = (String::new(), BTreeMap::new());
        self.each_extent(&[address], |target, index| {
            let coverage = |index| covered.get(&index).copied().unwrap_or(Coverage::None);
            let extent = Extent::discover(&target, index, coverage, |_| true);
            extent.members.iter().for_each(|&member| _ = covered.entry(member).or_insert(Coverage::Inside));
            covered.extend(extent.leaders.iter().map(|&leader| (leader, Coverage::Entry)));
            let code = match listing {
                Listing::Host => self.cache.host_listing(target, &extent)?,
                _ => self.cache.clif(target, &extent).to_string(),
            };
            text += &format!("; function of {} bundles\n", extent.size);
            for (number, &leader) in extent.leaders.iter().enumerate() {
                let (sources, bundle) = (&self.code.program().sources, target.bundle(leader));
                let origin = sources.origin(bundle.origin());
                let file = sources.file(origin).name.escape_debug();
                text += &format!("; entry {number}: {:#x}, {file}:{}\n", bundle.address(), origin.line);
            }
            text += &format!("{code}\n");
            Ok(Some(extent))
        })?;
        Ok(text)
    }

    /// Calls `visit` on each entry, and then on each reachable bundle that no extent so far holds.
    fn each_extent(
        &self,
        addresses: &[u32],
        mut visit: impl FnMut(Target, usize) -> Result<Option<Extent>, Error>,
    ) -> Result<(), Error> {
        let program = self.code.program();
        let entries = addresses.iter().map(|&address| program.bundle_at(address).ok_or(Error::NoCode(address)));
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        let mut covered = BTreeSet::new();
        for index in entries.iter().copied().chain(reachable_from(program, entries.clone())) {
            let bundle = &program.bundles[index];
            let target = self.target(Variant::new(&self.code, bundle.mode, FpMode::default(), false));
            if !covered.contains(&index) && target.treatment(index) != Treatment::Interpret {
                covered.extend(visit(target, index)?.into_iter().flat_map(|extent| extent.members));
            }
            if let MainOp::Repeat { bundles, .. } = *bundle.main_op() {
                covered.extend(index + 1..=index + usize::from(bundles));
            }
        }
        Ok(())
    }
}
