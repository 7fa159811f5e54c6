//! Decides all that sets one kernel apart: its split, its pipeline, its addressing and its buffers.

use ipujit_ir::layout::MEMORY_END;

use super::Sharing;
use super::body::Body;
use super::split::Split;
use crate::Dice;
use crate::crew::Share;
use crate::routine::Routine;

/// The streams of a kernel, which index its buffers and its pointer registers.
pub(super) const FIRST_INPUT: usize = 0;
pub(super) const OUTPUT: usize = 2;

/// How a row is walked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Addressing {
    /// By a distance from the start of the row.
    Delta,
    /// By a copy of the start of the row.
    Copied,
    /// By a pointer that is then moved over the rest of the row.
    Continuing,
    /// By addresses that are packed for each row.
    Packed,
    /// By packed addresses, whose last step in a row is this many elements, and leads to the next.
    Jumping(i32),
    /// As `Delta`, but the first input is gathered by the offsets at this address.
    Gather(u32),
}

/// What makes the order of the workers matter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    /// Two workers store to the same element.
    Overlap,
    /// The output is the input, moved by a little.
    Shifted,
    /// The output's first element is the input's last.
    Touching,
    /// What was read beyond a worker's part of an update in place is kept.
    SeenOverRead,
    /// All workers add their results to one place.
    SharedResult,
    /// The constant operand lies in the output.
    ConstantInOutput,
    /// The gather reads the output.
    GatherFromOutput,
}

pub(super) struct Plan {
    pub(super) body: Body,
    pub(super) split: Split,
    /// 1 if the buffers are walked upward, and -1 if downward.
    pub(super) direction: i32,
    /// If the loop is software-pipelined, the elements that it loads beyond each row: up to two.
    pub(super) over_reads: Option<u32>,
    /// Whether pointers are moved by loads into the zero registers.
    pub(super) dummy_loads: bool,
    pub(super) addressing: Addressing,
    /// The address of element 0 of each stream.
    pub(super) origins: [u32; 3],
    /// The lowest address of the output.
    pub(super) output: u32,
    /// The address of `$a6:7`.
    pub(super) constant: u32,
    pub(super) flaw: Option<Flaw>,
}

impl Plan {
    pub(super) fn width(&self, stream: usize) -> u32 {
        self.body.output_width.filter(|_| stream == OUTPUT).unwrap_or(self.body.input_width)
    }

    /// The streams that are used.
    pub(super) fn streams(&self) -> Vec<usize> {
        (0..self.body.inputs).chain(self.body.output_width.map(|_| OUTPUT)).collect()
    }

    /// The signed elements in `units`.
    pub(super) fn elements(&self, units: u32) -> i32 {
        self.direction * (units * self.body.unroll()).cast_signed()
    }

    /// The signed elements from the last of one trip to the first of the next.
    pub(super) fn step_between_trips(&self) -> i32 {
        self.elements(self.split.step - 1) + self.direction
    }

    fn is_exact(&self) -> bool {
        self.over_reads.unwrap_or(0) == 0
    }

    /// The bytes of the buffer of `stream`, with all that stray loads reach.
    fn bytes(&self, stream: usize) -> u32 {
        let extra = if self.is_exact() && !self.dummy_loads { 0 } else { 2 };
        self.split.extent(extra) * self.body.unroll() * self.width(stream)
    }

    /// The last step of a row that leads to the next, if packed addresses can take it.
    fn jump(&self) -> Option<i32> {
        let Share::Equal(trips @ 3..) = self.split.trips else { return None };
        let last = self.elements((trips - 1) * self.split.step + 1) - self.direction;
        Some(self.elements(self.split.pitch) - last).filter(|jump| self.over_reads == Some(0) && jump.abs() < 512)
    }
}

impl Routine<'_> {
    /// Plans a kernel, whose first input is at `input` if that is given.
    pub(super) fn plan(&mut self, sharing: Sharing, input: Option<u32>) -> Plan {
        let strays = sharing == Sharing::OverReads;
        // Over-reads meet stores mostly in updates in place, so those get a second chance.
        let body = Some(self.body()).filter(|body| !strays || body.can_be_in_place()).unwrap_or_else(|| self.body());
        let (least, most) = self.rng.pick(&[(0, 12), (12, 100), (12, 100), (100, 600), (100, 600), (600, 2000)]);
        let units = self.rng.u32(least..most) / body.unroll();
        let depths: &[_] =
            if strays { &[Some(1), Some(1), Some(2)] } else { &[None, Some(0), Some(0), Some(1), Some(2)] };
        let mut plan = Plan {
            split: Split::new(self.rng, units),
            direction: self.rng.pick(&[1, 1, 1, 1, 1, 1, -1]),
            over_reads: self.rng.pick(depths).filter(|_| body.inputs > 0 && !body.is_integer()),
            dummy_loads: strays && self.rng.chance(0.6),
            addressing: Addressing::Delta,
            origins: [0; 3],
            output: 0,
            constant: 0,
            flaw: None,
            body,
        };
        if sharing == Sharing::NearMiss {
            self.spoil(&mut plan);
        }
        plan.addressing = self.addressing(&plan);
        self.place_buffers(&mut plan, sharing, input);
        plan
    }

    fn spoil(&mut self, plan: &mut Plan) {
        let mut flaws = vec![Flaw::SharedResult];
        if plan.body.output_width.is_some() {
            flaws.extend([Flaw::Overlap, Flaw::Overlap, Flaw::Overlap, Flaw::ConstantInOutput]);
        }
        if plan.body.can_be_in_place() {
            flaws.extend([Flaw::Shifted, Flaw::Shifted, Flaw::Touching]);
        }
        if plan.body.can_be_in_place() && !plan.body.is_integer() {
            flaws.extend([Flaw::SeenOverRead, Flaw::SeenOverRead, Flaw::GatherFromOutput]);
        }
        plan.flaw = Some(self.rng.pick(&flaws));
        match plan.flaw {
            Some(Flaw::Overlap) => plan.split = plan.split.spoiled(self.rng),
            Some(Flaw::SeenOverRead) => plan.over_reads = Some(self.rng.u32(1..=2)),
            Some(Flaw::Touching) => plan.over_reads = plan.over_reads.map(|_| 0),
            _ => {}
        }
    }

    fn addressing(&mut self, plan: &Plan) -> Addressing {
        let can_gather = plan.body.inputs > 0 && !plan.body.is_integer();
        if plan.flaw == Some(Flaw::GatherFromOutput) || can_gather && self.rng.chance(0.1) {
            let (width, elements) = (plan.width(FIRST_INPUT), plan.bytes(FIRST_INPUT) / plan.width(FIRST_INPUT));
            let longest = plan.split.trips.values().into_iter().max().unwrap_or(0) * plan.body.unroll();
            let offsets = (0..longest + 64).flat_map(|_| ((self.rng.u32(..elements) * width) as u16).to_le_bytes());
            return Addressing::Gather(self.text.memory.table(offsets.collect()));
        }
        let mut choices = vec![Addressing::Delta, Addressing::Copied];
        if plan.is_exact() || plan.split.rows.is_none() {
            choices.push(Addressing::Continuing);
        }
        // Within a trip, packed addresses have no stride to spare for going down.
        if (plan.width(FIRST_INPUT), plan.width(OUTPUT)) == (8, 8) && (plan.direction > 0 || plan.body.unroll() == 1) {
            choices.extend([Addressing::Packed; 3]);
            choices.extend(plan.jump().into_iter().flat_map(|jump| [Addressing::Jumping(jump); 6]));
        }
        self.rng.pick(&choices)
    }

    fn place_buffers(&mut self, plan: &mut Plan, sharing: Sharing, input: Option<u32>) {
        let (sizes, gathers) =
            ([0, 1, 2].map(|stream| plan.bytes(stream)), matches!(plan.addressing, Addressing::Gather(_)));
        let mut order = [0, 1, 2];
        self.rng.shuffle(&mut order);
        let mut lowest = [0; 3];
        order.into_iter().for_each(|stream| lowest[stream] = self.text.memory.reserve(sizes[stream]));
        if self.rng.chance(self.style.edginess) {
            let stream = self.rng.usize(..3);
            lowest[stream] =
                (MEMORY_END - sizes[stream]) / 8 * 8 + self.rng.pick(&[0, 8, 8, 48]).min(sizes[stream] / 8 * 8);
        }
        plan.constant = self.text.memory.reserve(8);
        let oddity = self.rng.pick(&[0.0, 0.0, 0.0, 0.002, 0.02, 0.3]);
        for (address, bytes) in lowest.into_iter().zip(sizes).chain([(plan.constant, 8)]) {
            self.text.memory.fill(self.rng, address..address + bytes, oddity);
        }

        let width = plan.width(OUTPUT);
        let in_place = match (sharing, plan.flaw) {
            (_, Some(Flaw::SeenOverRead | Flaw::GatherFromOutput)) => true,
            (_, Some(Flaw::Shifted | Flaw::Touching)) => false,
            (Sharing::OverReads, _) => plan.body.can_be_in_place() && !gathers,
            _ => plan.body.can_be_in_place() && !gathers && plan.is_exact() && self.rng.chance(0.4),
        };
        match plan.flaw {
            Some(Flaw::Shifted) => {
                let elements = self.rng.pick(&[1, 1, 2, 3, 5, 7, 13, 47]) * self.rng.pick(&[1, -1]);
                lowest[FIRST_INPUT] = lowest[OUTPUT].wrapping_add_signed(elements * width.cast_signed());
            }
            Some(Flaw::Touching) => lowest[FIRST_INPUT] = lowest[OUTPUT] + width - sizes[FIRST_INPUT],
            Some(Flaw::ConstantInOutput) => plan.constant = (lowest[OUTPUT] + self.rng.u32(..sizes[OUTPUT])) / 8 * 8,
            _ if in_place => lowest[FIRST_INPUT] = lowest[OUTPUT],
            _ => {}
        }
        lowest[FIRST_INPUT] = input.unwrap_or(lowest[FIRST_INPUT]);
        plan.output = lowest[OUTPUT];
        plan.origins = [0, 1, 2].map(|stream| {
            let descends = plan.direction < 0 && !(gathers && stream == FIRST_INPUT);
            lowest[stream] + if descends { sizes[stream] - plan.width(stream) } else { 0 }
        });
    }
}
