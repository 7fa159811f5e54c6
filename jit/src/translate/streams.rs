//! Checks a loop's strided accesses once, before it starts, and turns them into host pointers.
//!
//! The pointers that the loop uses are built from the very values that are checked here. So a mistake in the
//! IR's analysis could give a wrong result, but never an access outside tile memory.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, PACKED_ADDRESS_MASK};
use ipujit_ir::{Atom, Expr, Loop, MainOp, Progression, Stream, Walk};

use super::main_file::{MainFile, stride_field};
use super::memory::{Place, Pointer, lowest_address};
use crate::emitter::Emitter;
use crate::target::Target;

/// Beyond this many pairs of a store and a load, testing them costs more than fusing trips gains.
const MOST_PAIRS: usize = 12;

/// What the streams of one convoy have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    /// The registers that point at the buffer.
    anchors: Vec<Atom>,
    stride: Expr,
    width: u8,
    store: bool,
    lowest: u32,
}

/// Streams that lie a constant distance apart.
struct Family {
    /// The part of their start that depends on registers.
    variable: Expr,
    /// The bundle, access and constant part of each.
    members: Vec<(usize, usize, i32)>,
}

impl Family {
    fn least(&self) -> i32 {
        self.members.iter().map(|member| member.2).fold(i32::MAX, i32::min)
    }

    fn start(&self) -> Expr {
        &self.variable + &Expr::from(self.least())
    }

    /// The distance from the first member's address to the last one's.
    fn span(&self) -> i64 {
        self.members.iter().map(|member| i64::from(member.2) - i64::from(self.least())).fold(0, i64::max)
    }
}

/// Guest addresses, the high one exclusive.
#[derive(Clone, Copy)]
struct Extent {
    low: Value,
    high: Value,
}

/// Families that move together through one buffer. The loop keeps one pointer for them, and reaches each
/// family from the one before, since the same few hops recur.
struct Convoy {
    kind: Kind,
    families: Vec<Family>,
    hops: Vec<Value>,
    stride: Value,
    /// The host address of the first family on the first trip.
    start: Value,
    first_trip: Extent,
    all_trips: Extent,
}

/// The checked streams of one loop.
pub(super) struct Streams {
    convoys: Vec<Convoy>,
    gathers: Places,
}

/// By bundle, and position in it.
type Places = BTreeMap<(usize, usize), Place>;

/// Emits the checks that come before a loop.
pub(super) struct Checker<'c, 'a> {
    pub(super) emit: &'c mut Emitter<'a>,
    /// The registers as the loop is entered.
    pub(super) main: &'c mut MainFile,
    /// At least one.
    pub(super) trips: Value,
    /// Where to go if a check fails.
    pub(super) decline: Block,
}

impl Checker<'_, '_> {
    pub(super) fn check(&mut self, target: &Target, facts: &Loop) -> Streams {
        for Progression { start, stride } in &facts.carry_free {
            let (start, stride_value) = (self.address(start), self.distance(stride));
            let all = self.travel(Extent { low: start, high: start }, stride, stride_value);
            self.confine(all, 0, PACKED_ADDRESS_MASK);
        }
        let mut gathers = Places::new();
        for stream in &facts.streams {
            if let Walk::Gather(base) = &stream.walk {
                gathers.insert((stream.bundle, stream.access), self.table(base, stream.width));
            }
        }
        let convoys = group(target, &facts.streams).into_iter().map(|(kind, families)| self.convoy(kind, families));
        Streams { convoys: convoys.collect(), gathers }
    }

    fn convoy(&mut self, kind: Kind, families: Vec<Family>) -> Convoy {
        let hops: Vec<Expr> = families.windows(2).map(|pair| &pair[1].start() - &pair[0].start()).collect();
        let hop_values: Vec<Value> = hops.iter().map(|hop| self.distance(hop)).collect();
        let (start, stride) = (self.address(&families[0].start()), self.distance(&kind.stride));
        let end =
            |emit: &mut Emitter, at, family: &Family| emit.ins().iadd_imm_s(at, family.span() + i64::from(kind.width));

        let mut first_trip = Extent { low: start, high: end(self.emit, start, &families[0]) };
        let (mut at, mut low_bits) = (start, self.emit.ins().bor(start, stride));
        for (index, &hop) in hop_values.iter().enumerate() {
            at = self.emit.ins().iadd(at, hop);
            if !hops[..index].contains(&hops[index]) {
                low_bits = self.emit.ins().bor(low_bits, hop);
            }
            // A family midway between two like it reaches no further than they do.
            let is_midway = hops.get(index + 1) == Some(&hops[index])
                && families[index..index + 3].iter().all(|family| family.span() == families[index].span());
            if !is_midway {
                let high = end(self.emit, at, &families[index + 1]);
                first_trip.low = self.emit.ins().smin(first_trip.low, at);
                first_trip.high = self.emit.ins().smax(first_trip.high, high);
            }
        }
        self.align(low_bits, kind.width);
        let all_trips = self.travel(first_trip, &kind.stride, stride);
        self.confine(all_trips, kind.lowest, MEMORY_END);

        Convoy { kind, families, hops: hop_values, stride, start: self.on_host(start), first_trip, all_trips }
    }

    fn table(&mut self, base: &Expr, width: u8) -> Place {
        let base = self.address(base);
        self.align(base, width);
        self.confine(Extent { low: base, high: base }, MEMORY_BASE, MEMORY_END);
        let end = self.emit.long(MEMORY_END.into());
        let bytes = self.emit.ins().isub(end, base);
        let elements = self.emit.ins().ushr_imm_u(bytes, i64::from(width.ilog2()));
        Place::Table { base: self.on_host(base), elements: self.emit.ins().ireduce(I32, elements) }
    }

    fn on_host(&mut self, address: Value) -> Value {
        let (memory, offset) = (self.emit.memory, self.emit.ins().iadd_imm_s(address, -i64::from(MEMORY_BASE)));
        self.emit.ins().iadd(memory, offset)
    }

    fn align(&mut self, address: Value, width: u8) {
        let misaligned = self.emit.ins().band_imm_u(address, i64::from(width - 1));
        self.emit.jump_if(misaligned, self.decline, &[]);
    }

    fn address(&mut self, expr: &Expr) -> Value {
        let value = evaluate(self.emit, self.main, expr);
        self.emit.ins().uextend(I64, value)
    }

    fn distance(&mut self, expr: &Expr) -> Value {
        let value = evaluate(self.emit, self.main, expr);
        self.emit.ins().sextend(I64, value)
    }

    /// All that `extent` passes over. In 64 bits nothing here can overflow.
    fn travel(&mut self, extent: Extent, stride: &Expr, stride_value: Value) -> Extent {
        let (first, last) = (self.emit.long(0), self.emit.ins().iadd_imm_s(self.trips, -1));
        sweep(self.emit, extent, stride.as_constant(), stride_value, [first, last])
    }

    fn confine(&mut self, extent: Extent, low: u32, high: u32) {
        let too_low = self.emit.ins().icmp_imm_s(IntCC::SignedLessThan, extent.low, i64::from(low));
        self.emit.jump_if(too_low, self.decline, &[]);
        let too_high = self.emit.ins().icmp_imm_s(IntCC::SignedGreaterThan, extent.high, i64::from(high));
        self.emit.jump_if(too_high, self.decline, &[]);
    }
}

impl Streams {
    /// The pointer of each convoy on the first trip.
    pub(super) fn starts(&self) -> Vec<Value> {
        self.convoys.iter().map(|convoy| convoy.start).collect()
    }

    /// The convoys' pointers, `trips` later.
    pub(super) fn advance(&self, emit: &mut Emitter, pointers: &[Value], trips: usize) -> Vec<Value> {
        let advance = |(convoy, &pointer): (&Convoy, &Value)| {
            let distance = emit.ins().imul_imm_s(convoy.stride, trips as i64);
            emit.ins().iadd(pointer, distance)
        };
        self.convoys.iter().zip(pointers).map(advance).collect()
    }

    /// Where each access, by bundle and position, is `trip` trips after the convoys were at `pointers`.
    pub(super) fn pointers(&self, emit: &mut Emitter, pointers: &[Value], trip: usize) -> Places {
        let mut places = self.gathers.clone();
        for (convoy, &pointer) in self.convoys.iter().zip(pointers) {
            // A constant stride goes in the offset, which shows which accesses are neighbours.
            let (mut base, ahead) = match convoy.kind.stride.as_constant() {
                Some(stride) => (pointer, stride.wrapping_mul(trip as i32)),
                None => ((0..trip).fold(pointer, |pointer, _| emit.ins().iadd(pointer, convoy.stride)), 0),
            };
            for (index, family) in convoy.families.iter().enumerate() {
                if index > 0 {
                    base = emit.ins().iadd(base, convoy.hops[index - 1]);
                }
                for &(bundle, access, constant) in &family.members {
                    let offset = constant.wrapping_sub(family.least()).wrapping_add(ahead);
                    places.insert((bundle, access), Place::Known(Pointer { base, offset }));
                }
            }
        }
        places
    }

    /// Whether [`Streams::hazards`] covers every pair of a store and a load.
    pub(super) fn can_test_hazards(&self, facts: &Loop) -> bool {
        let all_strided = facts.streams.iter().all(|stream| matches!(stream.walk, Walk::Strided(_)));
        let one_way = facts.streams.iter().all(|stream| stream.store == facts.streams[0].store);
        one_way || (all_strided && self.pairs().count() <= MOST_PAIRS)
    }

    /// Conditions under which a load may read what a store wrote earlier in the same `trips` trips.
    pub(super) fn hazards(&self, emit: &mut Emitter, trips: usize) -> Vec<Value> {
        let mut hazards = Vec::new();
        for (store, load) in self.pairs() {
            let (mut stored, mut loaded) = (store.all_trips, load.all_trips);
            if store.kind.stride == load.kind.stride {
                // They keep their distance, so it is enough to look at the stores of the first trip.
                let nearest = usize::from(store.bundles().min() >= load.bundles().max());
                if nearest == trips {
                    continue;
                }
                let later = [nearest, trips - 1].map(|trip| emit.long(trip as i64));
                loaded = sweep(emit, load.first_trip, load.kind.stride.as_constant(), load.stride, later);
                stored = store.first_trip;
            }
            let reaches_up = emit.ins().icmp(IntCC::SignedGreaterThan, loaded.high, stored.low);
            let reaches_down = emit.ins().icmp(IntCC::SignedLessThan, loaded.low, stored.high);
            hazards.push(emit.ins().band(reaches_up, reaches_down));
        }
        hazards
    }

    fn pairs(&self) -> impl Iterator<Item = (&Convoy, &Convoy)> {
        let of_kind = |store| self.convoys.iter().filter(move |convoy| convoy.kind.store == store);
        of_kind(true).flat_map(move |store| of_kind(false).map(move |load| (store, load)))
    }
}

impl Convoy {
    fn bundles(&self) -> impl Iterator<Item = usize> {
        self.families.iter().flat_map(|family| &family.members).map(|member| member.0)
    }
}

/// All that `extent` covers on the trips from `first` to `last`.
fn sweep(emit: &mut Emitter, extent: Extent, constant: Option<i32>, stride: Value, trips: [Value; 2]) -> Extent {
    let [near, far] = trips.map(|trip| emit.ins().imul(trip, stride));
    let (down, up) = match constant {
        Some(0..) => (near, far),
        Some(_) => (far, near),
        None => (emit.ins().smin(near, far), emit.ins().smax(near, far)),
    };
    Extent { low: emit.ins().iadd(extent.low, down), high: emit.ins().iadd(extent.high, up) }
}

fn group(target: &Target, streams: &[Stream]) -> BTreeMap<Kind, Vec<Family>> {
    let mut convoys = BTreeMap::<Kind, Vec<Family>>::new();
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
        let families = convoys.entry(Kind { anchors: anchors.collect(), stride: stride.clone(), width, store, lowest });
        let families = families.or_default();
        let (variable, constant) = start.split_constant();
        let member = (stream.bundle, stream.access, constant);
        let is_aligned_alike = |family: &Family| family.members[0].2.wrapping_sub(constant) % i32::from(width) == 0;
        match families.iter_mut().find(|family| family.variable == variable && is_aligned_alike(family)) {
            Some(family) => family.members.push(member),
            None => families.push(Family { variable, members: vec![member] }),
        }
    }
    convoys
}

/// The 32-bit value of `expr` with the registers in `main`.
pub(super) fn evaluate(emit: &mut Emitter, main: &mut MainFile, expr: &Expr) -> Value {
    let mut sum = emit.word(0);
    for (atoms, coefficient) in expr.terms() {
        let mut product = emit.word(coefficient as u32);
        for &atom in atoms {
            let factor = match atom {
                Atom::Register(register) => main.read(emit, register),
                Atom::Slot(pair, slot) => main.read_pair(emit, pair).addresses[usize::from(slot)],
                Atom::Field(register, field) => {
                    let strides = main.read(emit, register);
                    stride_field(emit, strides, field)
                }
            };
            product = emit.ins().imul(factor, product);
        }
        sum = emit.ins().iadd(product, sum);
    }
    sum
}
