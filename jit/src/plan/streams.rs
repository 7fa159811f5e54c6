//! Groups a trip's accesses into streams, so that one check before the loop covers all its trips.

use ipujit_ir::MReg;
use ipujit_ir::layout::{MEMORY_BYTES, lowest_address};
use ipujit_tile::Context;

use super::motion::Strides;
use super::{FixedAccess, Guard, Linear, Moving, Obstacle};

/// The most streams that move data.
pub(crate) const MOST_POINTERS: usize = 8;
/// The most streams, with those whose loads are discarded.
pub(crate) const MOST_STREAMS: usize = 10;

/// Streams that are no more than this many trips apart are taken to share a buffer.
const NEAR_TRIPS: i64 = 8;

/// The stream of an access, and its offset there on the first trip.
pub(super) type Position = (usize, i32);

/// One access of a trip.
pub(super) struct Touch {
    pub(super) address: Linear,
    pub(super) width: u8,
    pub(super) purpose: Purpose,
    pub(super) interleaved_only: bool,
    /// Whether a gather uses what it loads.
    pub(super) holds_offsets: bool,
    /// Whether the plan takes what it loads as constant.
    pub(super) is_constant: bool,
    /// For a gather: the register that brings its offset from the trip before.
    pub(super) carried_offset: Option<MReg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
    /// A load into a zero register. It can fault, but nobody sees what it reads.
    Discard,
    /// A load whose registers the same trip overwrites unread.
    Dead,
    /// A gather. The address is its base.
    Table,
}

/// Accesses that keep their distances from trip to trip. Offsets count from the lowest.
#[derive(Debug)]
pub(crate) struct Stream {
    /// The address of offset 0.
    pub(crate) start: Moving,
    /// The bytes from there to the end of the highest access.
    pub(crate) span: u32,
    /// The widest access's offset and width. If that is aligned, all are.
    pub(crate) alignment: (u32, u32),
    /// The lowest address that is allowed.
    pub(crate) lowest: u32,
    pub(crate) reads: Option<Pattern>,
    pub(crate) writes: Option<Pattern>,
    pub(crate) dead_reads: Option<Pattern>,
    /// Whether it is the base of gathers.
    pub(crate) is_table: bool,
    /// For a table: the registers that hold offsets at the top of a trip.
    pub(crate) carried_offsets: Vec<MReg>,
    /// Whether gathers take their offsets from it.
    pub(crate) holds_offsets: bool,
}

impl Stream {
    pub(crate) fn needs_pointer(&self) -> bool {
        self.reads.is_some() || self.writes.is_some() || self.is_table
    }
}

/// `count` runs of `bytes`, `pitch` apart, that cover some accesses of a trip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub(crate) offset: u32,
    pub(crate) bytes: u32,
    pub(crate) pitch: u32,
    pub(crate) count: u32,
}

impl Pattern {
    fn covering(accesses: impl Iterator<Item = (u32, u32)>) -> Option<Self> {
        let mut runs: Vec<_> = accesses.map(|(offset, width)| offset..offset + width).collect();
        runs.sort_by_key(|run| run.start);
        runs.dedup_by(|next, run| {
            let joins = next.start <= run.end;
            run.end = if joins { run.end.max(next.end) } else { run.end };
            joins
        });
        let (offset, last) = (runs.first()?.start, runs.last()?.start);
        let pitch = runs.iter().fold(0, |pitch, run| greatest_common_divisor(pitch, run.start - offset));
        let bytes = runs.iter().map(|run| run.end - run.start).max()?;
        Some(Self { offset, bytes, pitch, count: (last - offset).checked_div(pitch).unwrap_or(0) + 1 })
    }
}

pub(super) fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Touches that will be one stream, each with its distance from `anchor`.
struct Group {
    anchor: Moving,
    members: Vec<(usize, i64)>,
}

impl Group {
    fn has(&self, touches: &[Touch], purpose: Purpose) -> bool {
        self.members.iter().any(|&(touch, _)| touches[touch].purpose == purpose)
    }

    fn bounds(&self) -> (i64, i64) {
        self.members.iter().fold((i64::MAX, i64::MIN), |(low, high), &(_, at)| (low.min(at), high.max(at)))
    }
}

/// The streams, and the position of each touch.
pub(super) fn group(
    touches: &[Touch],
    strides: &Strides,
    context: &Context,
    guards: &mut Vec<Guard>,
) -> Result<(Vec<Stream>, Vec<Position>), Obstacle> {
    let mut groups: Vec<Group> = Vec::new();
    // Pointers that were loaded as constants lead to separate buffers, though their sums look alike.
    let splits = touches.iter().any(|touch| touch.is_constant);
    for (number, touch) in touches.iter().enumerate() {
        let is_like = |group: &&mut Group| match (touches[group.members[0].0].purpose, touch.purpose) {
            (Purpose::Table, Purpose::Table) => group.anchor.first == touch.address,
            (Purpose::Table, _) | (_, Purpose::Table) => false,
            (first, this) if splits && (first == Purpose::Write) != (this == Purpose::Write) => false,
            _ => group.anchor.first.terms == touch.address.terms,
        };
        match groups.iter_mut().find(is_like) {
            Some(group) => {
                let distance = touch.address.constant.wrapping_sub(group.anchor.first.constant) as i32;
                group.members.push((number, distance.into()));
            }
            None => groups.push(Group { anchor: strides.moving(&touch.address)?, members: vec![(number, 0)] }),
        }
    }
    join_those_in_one_buffer(&mut groups, touches, context, guards)?;
    groups.sort_by_key(|group| {
        group.members.iter().all(|&(touch, _)| matches!(touches[touch].purpose, Purpose::Discard | Purpose::Dead))
    });

    let mut places = vec![(0, 0); touches.len()];
    let mut streams = Vec::new();
    for group in &groups {
        let low = group.bounds().0;
        group.members.iter().for_each(|&(touch, at)| places[touch] = (streams.len(), (at - low) as i32));
        streams.push(describe(group, touches)?);
    }
    let pointers = streams.iter().filter(|stream| stream.needs_pointer()).count();
    if streams.len() > MOST_STREAMS || pointers > MOST_POINTERS {
        return Err(Obstacle::TooManyStreams);
    }
    Ok((streams, places))
}

/// A loop that works in place reads and writes through separate registers. With their distance as a guard, it is known
/// exactly which accesses meet. Any other two streams must be found apart before the loop runs.
fn join_those_in_one_buffer(
    groups: &mut Vec<Group>,
    touches: &[Touch],
    context: &Context,
    guards: &mut Vec<Guard>,
) -> Result<(), Obstacle> {
    for later in (1..groups.len()).rev() {
        let other = &groups[later];
        let distance =
            |group: &Group| i64::from(other.anchor.first.at(context)) - i64::from(group.anchor.first.at(context));
        let is_near = |group: &Group| {
            let ((low, high), (other_low, other_high)) = (group.bounds(), other.bounds());
            let gap = (distance(group) + other_low - high).max(low - distance(group) - other_high);
            let has = |purpose| group.has(touches, purpose) || other.has(touches, purpose);
            let reach = NEAR_TRIPS * i64::from(group.anchor.stride).abs().min(64) + 8;
            group.anchor.stride == other.anchor.stride && gap < reach && has(Purpose::Write) && !has(Purpose::Table)
        };
        let Some(earlier) = groups[..later].iter().position(is_near) else { continue };
        let difference = other.anchor.first.plus_times(&groups[earlier].anchor.first, u32::MAX);
        let distance = i64::from(difference.ok_or(Obstacle::Irregular)?.pin(context, guards) as i32);
        let members = groups.remove(later).members;
        groups[earlier].members.extend(members.into_iter().map(|(touch, at)| (touch, at + distance)));
    }
    Ok(())
}

/// Stream number `stream` of `accesses`, which have been seen not to fault.
pub(super) fn fixed(accesses: &[FixedAccess], stream: u8, stride: i32) -> Stream {
    let members = || accesses.iter().filter(|access| access.stream == stream);
    let pattern = |is_store| {
        let alike = members().filter(|access| access.is_store == is_store);
        Pattern::covering(alike.map(|access| (access.offset, access.width.into())))
    };
    Stream {
        start: Moving { first: Linear::default(), stride },
        span: members().map(|access| access.offset + u32::from(access.width)).fold(0, u32::max),
        alignment: (0, 1),
        lowest: 0,
        reads: pattern(false),
        writes: pattern(true),
        dead_reads: None,
        is_table: false,
        carried_offsets: Vec::new(),
        holds_offsets: false,
    }
}

fn describe(group: &Group, touches: &[Touch]) -> Result<Stream, Obstacle> {
    let ((low, high), stride) = (group.bounds(), group.anchor.stride);
    let is_table = group.has(touches, Purpose::Table);
    if (high - low).max(i64::from(stride).abs()) > MEMORY_BYTES as i64 || (is_table && stride != 0) {
        return Err(Obstacle::Irregular);
    }
    let members = || group.members.iter().map(|&(touch, at)| (&touches[touch], (at - low) as u32));
    let extents = |purpose| {
        members().filter(move |(touch, _)| touch.purpose == purpose).map(|(touch, at)| (at, touch.width.into()))
    };
    let (widest, width) = members()
        .map(|(touch, at)| (at, u32::from(touch.width)))
        .max_by_key(|access| access.1)
        .expect("no group is empty");
    if stride % width as i32 != 0 || members().any(|(touch, at)| at.abs_diff(widest) % u32::from(touch.width) != 0) {
        return Err(Obstacle::Misaligned);
    }
    let is_written = |at: u32, width: u32| {
        extents(Purpose::Write).any(|(start, bytes): (u32, u32)| start < at + width && at < start + bytes)
    };
    if members().any(|(touch, at)| touch.is_constant && is_written(at, touch.width.into())) {
        return Err(Obstacle::Varies);
    }
    Ok(Stream {
        start: Moving { first: group.anchor.first.plus(low as u32), stride },
        span: members().map(|(touch, at)| at + u32::from(touch.width)).fold(0, u32::max),
        alignment: (widest, width),
        lowest: lowest_address(members().any(|(touch, _)| touch.interleaved_only)),
        reads: Pattern::covering(extents(Purpose::Read)),
        writes: Pattern::covering(extents(Purpose::Write)),
        dead_reads: Pattern::covering(extents(Purpose::Dead)),
        is_table,
        carried_offsets: members().filter_map(|(touch, _)| touch.carried_offset).collect(),
        holds_offsets: members().any(|(touch, _)| touch.holds_offsets),
    })
}
