//! Checks the IR's list of effects against what the interpreter does.
//!
//! Each bundle runs twice: once as the program has it, and once with all the state scrambled that it claims not
//! to read. Nothing may change that it does not claim to write, and what it writes must come out the same.

use std::collections::BTreeSet;

use ipujit_generator::Case;
use ipujit_ir::{ARegs, Resource, StateSet};
use ipujit_testkit::guest::Guest;
use ipujit_testkit::{report, subject};
use ipujit_tile::{Context, Core, Engine, Stop, interp};

use crate::coverage;

/// Each word of a context that effects speak of, with its name and whether `set` holds it.
fn words(context: &mut Context, set: StateSet) -> Vec<(String, bool, &mut u32)> {
    let Context { m, a, sums, staged, tas, fpu, .. } = context;
    let files = [
        ("$m", set.main, &mut m[..14]),
        ("$a", set.aux, &mut a[..ARegs::WRITABLE]),
        ("sum ", set.sums, sums),
        ("staged word ", set.staged, staged),
    ];
    let mut all = vec![("$TAS".to_owned(), set.contains(Resource::Tas), tas)];
    for (name, mask, file) in files {
        all.extend((0..).zip(file).map(|(index, word)| (format!("{name}{index}"), mask >> index & 1 != 0, word)));
    }
    let generator: &mut [u32] = bytemuck::cast_slice_mut(&mut fpu.prng.0);
    all.extend(generator.iter_mut().map(|word| ("the generator".to_owned(), set.contains(Resource::Prng), word)));
    all
}

#[derive(Default)]
struct Auditor {
    seen: BTreeSet<u32>,
    complaint: Option<String>,
}

impl Auditor {
    fn audited_step(&mut self, core: &mut Core) -> Option<Stop> {
        let (index, mut before) = (core.context.pc, core.context.clone());
        let effects = core.code.program().bundles[index as usize].effects();
        let mut scrambled = before.clone();
        for (_, read, word) in words(&mut scrambled, effects.reads) {
            *word ^= if read { 0 } else { 0x2555_5555 };
        }
        let mut copy = core.shared.clone();
        let scrambled_stop = interp::step(&mut Core { context: &mut scrambled, shared: &mut copy, ..*core });
        let untouched = (!effects.writes.contains(Resource::Memory)).then(|| core.shared.memory.clone());
        let stop = interp::step(core);

        let mut complain = |wrong: bool, what: &str| {
            self.complaint = self.complaint.take().or_else(|| wrong.then(|| format!("bundle {index} {what}")));
        };
        complain(stop != scrambled_stop || copy != *core.shared, "depends on state that it does not list");
        complain(untouched.is_some_and(|memory| memory != core.shared.memory), "writes memory");
        let raises = before.fpu.status != core.context.fpu.status;
        complain(raises && !effects.writes.contains(Resource::Flags), "writes the flags");
        let completed = !matches!(stop, Some(Stop::Fault(_)));
        let [old, new, other] =
            [&mut before, &mut *core.context, &mut scrambled].map(|side| words(side, effects.writes));
        for (((name, written, old), (.., new)), (.., other)) in old.into_iter().zip(new).zip(other) {
            complain(!written && old != new, &format!("writes {name}"));
            complain(written && completed && new != other, &format!("gives {name} a value from unlisted state"));
        }
        stop
    }
}

impl Engine for Auditor {
    fn issue(&mut self, core: &mut Core) -> Option<Stop> {
        // Copying memory is slow, so each bundle is audited on its first run only.
        if self.seen.insert(core.context.pc) { self.audited_step(core) } else { interp::step(core) }
    }
}

#[test]
fn every_form_reads_and_writes_only_what_it_lists() {
    for &seed in coverage::COVERING_SEEDS.iter() {
        report::assert_passes(Case::new(seed), |guest: &Guest| {
            let mut auditor = Auditor::default();
            subject::run(guest, &mut auditor);
            auditor.complaint.map_or(Ok(()), Err)
        });
    }
}
