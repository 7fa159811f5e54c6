//! Writes the inner loop of a kernel, with the start and the end of its pipeline.

use ipujit_ir::MReg;

use super::plan::{Addressing, FIRST_INPUT, OUTPUT, Plan};
use super::{BASES, CURSORS, OFFSETS, PACKED, SCRATCH, STRIDES, TRIPS};
use crate::Dice;
use crate::crew::Share;
use crate::routine::Routine;

/// An element of a row, which decides the step that follows its access.
#[derive(Clone, Copy)]
struct Element {
    /// Its place in its trip.
    index: u32,
    ends_row: bool,
}

/// The elements that are in each stage of the pipeline at one time.
#[derive(Clone, Copy, Default)]
struct Stages {
    load: Option<Element>,
    compute: Option<Element>,
    store: Option<Element>,
}

impl Routine<'_> {
    pub(super) fn row(&mut self, plan: &Plan) {
        if plan.body.is_integer() {
            return self.trip_loop(plan, 0, false, |routine| routine.integer_trip(plan));
        }
        let Some(over_reads) = plan.over_reads else { return self.plain_row(plan) };
        // The last trips are taken out of the loop, as they load less or step otherwise.
        let jumps = matches!(plan.addressing, Addressing::Jumping(_));
        let peeled = (2 - over_reads + u32::from(jumps)).div_ceil(plan.body.unroll());
        if plan.split.trips.values().iter().all(|&trips| trips >= peeled) && (jumps || self.rng.bool()) {
            return self.pipelined_row(plan, over_reads, peeled);
        }
        let (short, after) = (self.new_label(), self.new_label());
        self.solo(format!("cmpult {SCRATCH}, {TRIPS}, {peeled}"));
        self.solo(format!("brnz {SCRATCH}, {short}"));
        self.pipelined_row(plan, over_reads, peeled);
        self.solo(format!("bri {after}"));
        self.place(&short);
        self.plain_row(plan);
        self.place(&after);
    }

    fn plain_row(&mut self, plan: &Plan) {
        self.trip_loop(plan, 0, true, |routine| {
            for index in 0..plan.body.unroll() {
                let (element, idle) = (Some(Element { index, ends_row: false }), Stages::default());
                routine.stages(plan, Stages { load: element, ..idle });
                routine.stages(plan, Stages { compute: element, ..idle });
                routine.stages(plan, Stages { store: element, ..idle });
            }
        });
    }

    fn pipelined_row(&mut self, plan: &Plan, over_reads: u32, peeled: u32) {
        let unroll = plan.body.unroll();
        // Times are counted as if the loop had one trip.
        let elements = (1 + peeled) * unroll;
        let at = |time: u32| {
            let behind = |lag, count| {
                let position = time.checked_sub(lag).filter(|&position| position < count)?;
                Some(Element { index: position % unroll, ends_row: position + 1 == elements })
            };
            let computed = elements + over_reads / 2;
            Stages { load: behind(0, elements + over_reads), compute: behind(1, computed), store: behind(2, elements) }
        };
        (0..2).for_each(|time| self.stages(plan, at(time)));
        self.trip_loop(plan, peeled, true, |routine| (2..2 + unroll).for_each(|time| routine.stages(plan, at(time))));
        (2 + unroll..2 + elements).for_each(|time| self.stages(plan, at(time)));
    }

    /// A loop of all but `peeled` trips.
    fn trip_loop(&mut self, plan: &Plan, peeled: u32, all_bundles: bool, trip: impl FnOnce(&mut Self)) {
        if !all_bundles || self.rng.chance(0.15) {
            self.solo(format!("sub {SCRATCH}, {TRIPS}, {peeled}"));
            return self.counted(SCRATCH, trip);
        }
        match plan.split.trips {
            Share::Equal(trips) if trips >= peeled && self.rng.chance(0.3) => self.repeat_by(trips - peeled, trip),
            _ if peeled == 0 => self.repeat_by(TRIPS, trip),
            _ => {
                self.solo(format!("sub {SCRATCH}, {TRIPS}, {peeled}"));
                self.repeat_by(SCRATCH, trip);
            }
        }
    }

    fn stages(&mut self, plan: &Plan, stages: Stages) {
        let load = stages.load.filter(|_| plan.body.inputs > 0);
        let store = stages.store.filter(|_| plan.body.output_width.is_some());
        let transfers = match plan.addressing {
            Addressing::Packed | Addressing::Jumping(_) => paced(plan, load, store).into_iter().collect(),
            _ => stepped(plan, load, store),
        };
        let work = stages.compute.map_or(&[][..], |element| &plan.body.elements[element.index as usize]);
        for position in 0..transfers.len().max(work.len()) {
            let main = transfers.get(position).map_or("nop", String::as_str);
            self.bundle(main, work.get(position).map_or("fnop", String::as_str));
        }
    }

    /// Branches on each element, and keeps a sum.
    fn integer_trip(&mut self, plan: &Plan) {
        let (value, sum, skip) = (CURSORS[1], OFFSETS, self.new_label());
        let (element, test) = (Element { index: 0, ends_row: false }, self.rng.pick(&["brneg", "brpos"]));
        let [first, second] = [(); 2].map(|()| self.rng.pick(&["add", "sub", "xor", "mul", "max", "or"]));
        self.solo(format!("ld32step {value}, {}", walk(plan, FIRST_INPUT, element)));
        self.solo(format!("{test} {value}, {skip}"));
        self.solo(format!("{first} {value}, {value}, {sum}"));
        self.place(&skip);
        self.solo(format!("{second} {sum}, {sum}, {value}"));
        self.solo(format!("st32step {value}, {}", walk(plan, OUTPUT, element)));
    }
}

fn step_after(plan: &Plan, element: Element) -> i32 {
    if element.index + 1 == plan.body.unroll() { plan.step_between_trips() } else { plan.direction }
}

/// The operands that give the address of an element and step on.
fn walk(plan: &Plan, stream: usize, element: Element) -> String {
    let (base, pointer) = match plan.addressing {
        Addressing::Continuing => (MReg::ZERO, BASES[stream]),
        Addressing::Copied => (MReg::ZERO, CURSORS[stream]),
        _ => (BASES[stream], CURSORS[stream]),
    };
    format!("{base}, {pointer}+=, {}", step_after(plan, element))
}

/// The store comes first, since the arithmetic beside it replaces the result.
fn stepped(plan: &Plan, load: Option<Element>, store: Option<Element>) -> Vec<String> {
    let access = |verb, stream: usize, element| {
        let (first, bits) = (2 * stream, 8 * plan.width(stream));
        let data = if bits == 64 { format!("$a{first}:{}", first + 1) } else { format!("$a{first}") };
        if stream == FIRST_INPUT && matches!(plan.addressing, Addressing::Gather(_)) {
            format!("ldd16a{bits} {data}, {}++, {}, {OFFSETS}@", CURSORS[stream], BASES[stream])
        } else {
            format!("{verb}{bits}step {data}, {}", walk(plan, stream, element))
        }
    };
    let loads =
        load.into_iter().flat_map(|element| (0..plan.body.inputs).map(move |stream| access("ld", stream, element)));
    store.map(|element| access("st", OUTPUT, element)).into_iter().chain(loads).collect()
}

/// The strides are the step between trips, the jump between rows, and zero.
fn paced(plan: &Plan, load: Option<Element>, store: Option<Element>) -> Option<String> {
    let selector = |element: Element| match plan.addressing {
        Addressing::Jumping(_) if element.ends_row => 2,
        _ => u8::from(step_after(plan, element) != 1),
    };
    let (operation, selectors) = match (load.map(selector), store.map(selector), plan.body.inputs) {
        (None, None, _) => return None,
        (None, Some(store), _) => ("st64pace $a4:5", store),
        (Some(load), None, 1) => ("ld2x64pace $a0:1, $azeros", load | 3 << 2),
        (Some(load), None, _) => ("ld2x64pace $a0:1, $a2:3", load | load << 2),
        (Some(load), Some(store), 1) => ("ldst64pace $a0:1, $a4:5", load | store << 2),
        (Some(load), Some(store), _) => ("ld2xst64pace $a0:3, $a4:5", load | load << 2 | store << 4),
    };
    Some(format!("{operation}, {PACKED}+=, {STRIDES}, {selectors}"))
}
