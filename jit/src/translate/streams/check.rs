//! The checks that come before a loop.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_END, PACKED_ADDRESS_MASK};
use ipujit_ir::{Expr, Loop, Progression, Stream, Walk};

use super::group::{Cluster, Kind, group};
use super::{Cursor, Extent, Streams, Table, sweep};
use crate::emitter::Emitter;
use crate::target::Target;
use crate::translate::main_file::MainFile;

/// Emits them.
pub(in crate::translate) struct Checker<'c, 'a> {
    pub(in crate::translate) emit: &'c mut Emitter<'a>,
    /// The registers as the loop is entered.
    pub(in crate::translate) main: &'c mut MainFile,
    /// At least one.
    pub(in crate::translate) trips: Value,
    /// Where to go if a check fails.
    pub(in crate::translate) decline: Block,
}

impl Checker<'_, '_> {
    pub(in crate::translate) fn check(&mut self, target: &Target, facts: &Loop) -> Streams {
        for Progression { start, stride } in &facts.carry_free {
            let (start, stride_value) = (self.address(start), self.distance(stride));
            let all = self.travel(Extent { low: start, high: start }, stride, stride_value);
            self.confine(all, 0, PACKED_ADDRESS_MASK);
        }
        let tables = facts.streams.iter().filter_map(|stream| self.table(stream)).collect();
        let cursors = group(target, &facts.streams).into_iter().map(|(kind, clusters)| self.cursor(kind, clusters));
        Streams { cursors: cursors.collect(), tables }
    }

    fn cursor(&mut self, kind: Kind, clusters: Vec<Cluster>) -> Cursor {
        let gaps: Vec<Expr> = clusters.windows(2).map(|pair| &pair[1].start() - &pair[0].start()).collect();
        let gap_values: Vec<Value> = gaps.iter().map(|gap| self.distance(gap)).collect();
        let (start, stride) = (self.address(&clusters[0].start()), self.distance(&kind.stride));

        // Clusters mostly have the same span, so the first one's is added just once, at the end.
        let span = clusters[0].span();
        let mut first_trip = Extent { low: start, high: start };
        let (mut at, mut low_bits) = (start, self.emit.ins().bor(start, stride));
        for (index, &gap) in gap_values.iter().enumerate() {
            at = self.emit.ins().iadd(at, gap);
            if !gaps[..index].contains(&gaps[index]) {
                low_bits = self.emit.ins().bor(low_bits, gap);
            }
            // A cluster midway between two like it reaches no further than they do.
            let is_midway = gaps.get(index + 1) == Some(&gaps[index])
                && clusters[index..index + 3].iter().all(|cluster| cluster.span() == clusters[index].span());
            if !is_midway {
                let high = self.emit.ins().iadd_imm_s(at, clusters[index + 1].span() - span);
                first_trip.low = self.emit.ins().smin(first_trip.low, at);
                first_trip.high = self.emit.ins().smax(first_trip.high, high);
            }
        }
        first_trip.high = self.emit.ins().iadd_imm_s(first_trip.high, span + i64::from(kind.width));
        self.align(low_bits, kind.width);
        let all_trips = self.travel(first_trip, &kind.stride, stride);
        self.confine(all_trips, kind.lowest, MEMORY_END);

        Cursor { clusters, gaps: gap_values, stride, start: self.on_host(start) }
    }

    fn table(&mut self, stream: &Stream) -> Option<Table> {
        let Walk::Gather(base) = &stream.walk else { return None };
        let base = self.address(base);
        self.align(base, stream.width);
        self.confine(Extent { low: base, high: base }, MEMORY_BASE, MEMORY_END);
        let extent = Extent { low: base, high: self.emit.long(MEMORY_END.into()) };
        Some(Table { access: (stream.bundle, stream.access), width: stream.width, start: self.on_host(base), extent })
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
        let value = self.main.evaluate(self.emit, expr);
        self.emit.ins().uextend(I64, value)
    }

    fn distance(&mut self, expr: &Expr) -> Value {
        let value = self.main.evaluate(self.emit, expr);
        self.emit.ins().sextend(I64, value)
    }

    /// All that `extent` passes over. Fuel keeps the trips within 2^30, so 64 bits cannot overflow.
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
