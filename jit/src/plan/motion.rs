//! How addresses and counts move from one trip to the next, and so what the registers hold after any trip.

use std::ops::Range;

use arrayvec::ArrayVec;
use ipujit_ir::layout::PACKED_ADDRESS_MASK;
use ipujit_ir::{MPair, MReg, Place};
use ipujit_tile::{Context, number};

use super::registers::{Content, Packed, Registers};
use super::{Guard, Linear, Obstacle};

/// `first + trip * stride`, with trips counted from 0.
#[derive(Clone, Debug)]
pub(crate) struct Moving {
    pub(crate) first: Linear,
    pub(crate) stride: i32,
}

impl Moving {
    #[inline]
    fn at(&self, context: &Context, trip: u32) -> u32 {
        self.first.at(context).wrapping_add(trip.wrapping_mul(self.stride as u32))
    }
}

/// Packed addresses.
#[derive(Debug)]
struct MovingPair {
    pair: MPair,
    slots: [Moving; 3],
    keeps_top_bit: bool,
    /// Whether the low and the high register still hold them.
    are_held: [bool; 2],
}

/// The main lane's state at the end of a trip.
#[derive(Debug, Default)]
pub(crate) struct Motion {
    registers: Vec<(MReg, Moving)>,
    pairs: Vec<MovingPair>,
    /// Packed addresses that must stay within 21 bits.
    uncarried: Vec<Moving>,
    last_repeat: Option<Range<usize>>,
}

impl Motion {
    /// Whether it holds for the next `trips` trips, at least one.
    #[inline]
    pub(crate) fn holds(&self, context: &Context, trips: u32) -> bool {
        self.uncarried.iter().all(|address| {
            let first = i64::from(address.first.at(context));
            let last = first + i64::from(trips - 1) * i64::from(address.stride);
            [first, last].iter().all(|value| (0..=i64::from(PACKED_ADDRESS_MASK)).contains(value))
        })
    }

    /// Moves addresses and counts on by `trips` trips, at least one.
    #[inline]
    pub(crate) fn apply(&self, context: &mut Context, trips: u32) {
        let mut after = ArrayVec::<(MReg, u32), 16>::new();
        for (register, value) in &self.registers {
            after.push((*register, value.at(context, trips - 1)));
        }
        for MovingPair { pair, slots, keeps_top_bit, are_held } in &self.pairs {
            let [low, high] = number::pack(slots.each_ref().map(|slot| slot.at(context, trips - 1)));
            let top_bit = if *keeps_top_bit { context.get(pair.high()) & 1 << 31 } else { 0 };
            after.extend(are_held[0].then_some((pair.low(), low)));
            after.extend(are_held[1].then_some((pair.high(), high | top_bit)));
        }
        after.iter().for_each(|&(register, value)| context.m[register.index()] = value);
        if let Some(body) = &self.last_repeat {
            (context.repeat.first, context.repeat.end) = (body.start as u32, body.end as u32);
        }
    }
}

/// The places that move by the same amount on every trip, with that amount.
pub(super) struct Strides(ArrayVec<(Place, u32), 40>);

impl Strides {
    /// Compares the end of a trip with its top.
    pub(super) fn of(registers: &Registers, context: &Context, guards: &mut Vec<Guard>) -> Self {
        let plain = (0..).map(MReg).zip(&registers.plain).filter_map(|(register, content)| match content {
            Content::Linear(value) if !register.is_zero() => Some((Place::Register(register), value)),
            _ => None,
        });
        let slots = pairs(registers)
            .flat_map(|(pair, packed)| (0..3).map(move |slot| Place::Slot(pair, slot)).zip(&packed.slots));
        let stride = |(place, value): (Place, &Linear)| {
            let change = value.plus_times(&Linear::of(place), u32::MAX).filter(|change| registers.is_fixed(change))?;
            Some((place, change.pin(context, guards)))
        };
        Self(plain.chain(slots).filter_map(stride).collect())
    }

    /// How much `value` changes from trip to trip, if that is always the same.
    pub(super) fn stride(&self, value: &Linear) -> Option<u32> {
        value.terms.iter().try_fold(0u32, |sum, &(place, factor)| {
            let (_, stride) = self.0.iter().find(|known| known.0 == place)?;
            Some(sum.wrapping_add(stride.wrapping_mul(factor)))
        })
    }

    pub(super) fn moving(&self, first: &Linear) -> Result<Moving, Obstacle> {
        Ok(Moving { stride: self.stride(first).ok_or(Obstacle::Irregular)? as i32, first: first.clone() })
    }

    pub(super) fn motion(&self, registers: &Registers, uncarried: Vec<Linear>) -> Result<Motion, Obstacle> {
        let mut motion = Motion { last_repeat: registers.last_repeat.clone(), ..Motion::default() };
        for register in registers.written.main_registers().filter(|register| register.is_writable()) {
            match &registers.plain[register.index()] {
                Content::Linear(value) => motion.registers.push((register, self.moving(value)?)),
                Content::Data(_) | Content::Packed => {}
                Content::Test(_) => return Err(Obstacle::Varies),
            }
        }
        for (number, plain) in registers.plain.as_chunks::<2>().0.iter().enumerate() {
            let are_held = plain.each_ref().map(|content| *content == Content::Packed);
            let packed = registers.packed[number].as_ref().or(registers.broken[number].as_ref());
            if let Some(&Packed { ref slots, keeps_top_bit }) = packed.filter(|_| are_held != [false; 2]) {
                let [first, second, third] = slots.each_ref().map(|slot| self.moving(slot));
                let (pair, slots) = (MPair(MReg(2 * number as u8)), [first?, second?, third?]);
                motion.pairs.push(MovingPair { pair, slots, keeps_top_bit, are_held });
            }
        }
        motion.uncarried = uncarried.iter().map(|address| self.moving(address)).collect::<Result<_, _>>()?;
        Ok(motion)
    }
}

fn pairs(registers: &Registers) -> impl Iterator<Item = (MPair, &Packed)> {
    (0..).step_by(2).zip(&registers.packed).filter_map(|(low, packed)| Some((MPair(MReg(low)), packed.as_ref()?)))
}
