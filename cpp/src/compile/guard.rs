//! Rewrites a module so that its memory is the tile's, and so that it can only fault.
//!
//! Each access is moved down by the base of tile memory and checked, each loop and call uses up a step, and the stack
//! has a floor. A *site* is the offset of an operator in the code before this rewriting, which is how DWARF knows it.
//! Wasmtime checks each access again, so the host's safety does not rest on this file.

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, ExportKind, ExportSection, Function, GlobalSection, GlobalType, InstructionSink,
    MemorySection, MemoryType, RawSection, ValType,
};
use wasmparser::{ExternalKind, FunctionBody, MemArg, Operator, Parser, Payload};

use super::image::{Image, RED_ZONE_BYTES};

/// The exported global that holds the site of the latest call, or of an operator that may trap.
pub(crate) const SITE: &str = "__ipujit_site";
/// In the description of an access, above its size in the low byte and its alignment in the next.
pub(crate) const IS_WRITE: u32 = 1 << 16;

/// The types of the locals that each function gains: one to hold each kind of value, an address, and the steps left.
const ADDED_LOCALS: [ValType; 7] =
    [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128, ValType::I32, ValType::I32];
const ADDRESS: u32 = 5;
const FUEL: u32 = 6;

#[derive(Default)]
struct Guard<'a> {
    is_watched: bool,
    stack_floor: u32,
    imports: Vec<&'a str>,
    types: Vec<wasmparser::FuncType>,
    /// The type of each function that the module defines.
    functions: Vec<u32>,
    stack_pointer: Option<u32>,
    /// The globals that are added. The steps left are in the second only while a call passes them on.
    site: u32,
    fuel: u32,
    code_start: usize,
}

/// The rewritten module. If it `is_watched`, it also tells the emulator of every access.
pub(crate) fn rewrite(wasm: &[u8], image: &Image, is_watched: bool) -> wasmparser::Result<Vec<u8>> {
    let mut guard = Guard { is_watched, stack_floor: image.stack.start + RED_ZONE_BYTES, ..Guard::default() };
    let (mut module, mut code) = (wasm_encoder::Module::new(), CodeSection::new());
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        guard.learn(&payload)?;
        match payload {
            Payload::MemorySection(_) => _ = module.section(&tile_memory()),
            Payload::GlobalSection(section) => _ = module.section(&guard.globals(section, image.stack.end)?),
            Payload::ExportSection(section) => _ = module.section(&guard.exports(section)?),
            Payload::CodeSectionEntry(body) => _ = code.function(&guard.function(code.len() as usize, &body, wasm)?),
            Payload::End(_) => _ = module.section(&code),
            // The data goes into each tile once, and must not be written again at each launch.
            Payload::DataSection(_) | Payload::DataCountSection { .. } => {}
            Payload::CodeSectionStart { .. } | Payload::CustomSection(_) => {}
            other => {
                if let Some((id, range)) = other.as_section() {
                    module.section(&RawSection { id, data: &wasm[range] });
                }
            }
        }
    }
    Ok(module.finish())
}

/// Pages of one byte give it exactly the tile's size.
fn tile_memory() -> MemorySection {
    let (mut section, bytes) = (MemorySection::new(), MEMORY_BYTES as u64);
    section.memory(MemoryType {
        minimum: bytes,
        maximum: Some(bytes),
        memory64: false,
        shared: false,
        page_size_log2: Some(0),
    });
    section
}

impl<'a> Guard<'a> {
    fn learn(&mut self, payload: &Payload<'a>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                self.types = section.clone().into_iter_err_on_gc_types().collect::<Result<_, _>>()?
            }
            Payload::ImportSection(section) => {
                self.imports =
                    section.clone().into_imports().map(|import| Ok(import?.name)).collect::<wasmparser::Result<_>>()?;
            }
            Payload::FunctionSection(section) => {
                self.functions = section.clone().into_iter().collect::<Result<_, _>>()?
            }
            Payload::CodeSectionStart { range, .. } => self.code_start = range.start,
            _ => {}
        }
        Ok(())
    }

    /// The linker's globals are addresses. Only the stack pointer can change, and no code reads the others.
    fn globals(&mut self, old: wasmparser::GlobalSectionReader, stack_top: u32) -> wasmparser::Result<GlobalSection> {
        let mut section = GlobalSection::new();
        let word = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
        for global in old {
            self.stack_pointer = self.stack_pointer.or(global?.ty.mutable.then_some(section.len()));
            section.global(word, &ConstExpr::i32_const(stack_top.cast_signed()));
        }
        (self.site, self.fuel) = (section.len(), section.len() + 1);
        section.global(word, &ConstExpr::i32_const(0)).global(word, &ConstExpr::i32_const(0));
        Ok(section)
    }

    fn exports(&self, old: wasmparser::ExportSectionReader) -> wasmparser::Result<ExportSection> {
        let mut section = ExportSection::new();
        for export in old {
            let export = export?;
            if export.kind == ExternalKind::Func {
                section.export(export.name, ExportKind::Func, export.index);
            }
        }
        section.export(SITE, ExportKind::Global, self.site);
        Ok(section)
    }

    fn function(&self, index: usize, body: &FunctionBody, wasm: &[u8]) -> wasmparser::Result<Function> {
        let signature = &self.types[self.functions[index] as usize];
        let declared =
            body.get_locals_reader()?.into_iter().map(|group| group.map(|(count, kind)| (count, value_type(kind))));
        let mut locals = declared.collect::<Result<Vec<_>, _>>()?;
        let added = signature.params().len() as u32 + locals.iter().map(|(count, _)| count).sum::<u32>();
        locals.extend(ADDED_LOCALS.map(|kind| (1, kind)));
        let (mut function, fuel) = (Function::new(locals), added + FUEL);
        let mut reader = body.get_operators_reader()?;
        let site_at = |offset: usize| (offset - self.code_start) as i32;

        function.instructions().global_get(self.fuel).local_set(fuel);
        self.step(&mut function.instructions(), fuel, site_at(reader.original_position()));
        // The old body becomes a block, so that a branch out of it still hands the steps back.
        function
            .instructions()
            .block(signature.results().first().map_or(BlockType::Empty, |&kind| BlockType::Result(value_type(kind))));
        while !reader.eof() {
            let (operator, start) = reader.read_with_offset()?;
            let (bytes, site) = (&wasm[start..reader.original_position()], site_at(start));
            if let Some(access) = Access::of(&operator) {
                self.access(&mut function, access, added, site, bytes);
                continue;
            }
            self.before(&mut function.instructions(), &operator, fuel, site);
            function.raw(bytes.iter().copied());
            self.after(&mut function.instructions(), &operator, fuel, site_at(reader.original_position()));
        }
        function.instructions().local_get(fuel).global_set(self.fuel).end();
        Ok(function)
    }

    fn before(&self, code: &mut InstructionSink, operator: &Operator, fuel: u32, site: i32) {
        use Operator::*;
        match operator {
            Call { .. } | CallIndirect { .. } => {
                code.i32_const(site).global_set(self.site).local_get(fuel).global_set(self.fuel)
            }
            Return => code.local_get(fuel).global_set(self.fuel),
            Unreachable | I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU => {
                code.i32_const(site).global_set(self.site)
            }
            _ => code,
        };
    }

    fn after(&self, code: &mut InstructionSink, operator: &Operator, fuel: u32, site: i32) {
        match *operator {
            Operator::Call { .. } | Operator::CallIndirect { .. } => _ = code.global_get(self.fuel).local_set(fuel),
            Operator::Loop { .. } => self.step(code, fuel, site),
            Operator::GlobalSet { global_index } if Some(global_index) == self.stack_pointer => {
                code.global_get(global_index)
                    .i32_const(self.stack_floor.cast_signed())
                    .i32_lt_s()
                    .if_(BlockType::Empty);
                code.i32_const(site).global_set(self.site).call(self.hook("__ipujit_overflow")).unreachable().end();
            }
            _ => {}
        }
    }

    fn step(&self, code: &mut InstructionSink, fuel: u32, site: i32) {
        code.local_get(fuel).i32_const(1).i32_sub().local_tee(fuel).i32_const(0).i32_lt_s().if_(BlockType::Empty);
        code.i32_const(site).call(self.hook("__ipujit_refuel")).local_set(fuel).end();
    }

    fn access(&self, function: &mut Function, access: Access, added: u32, site: i32, bytes: &[u8]) {
        let (MemArg { offset, align, max_align, .. }, address) = (access.place, added + ADDRESS);
        let (width, mut code) = (1 << max_align, function.instructions());
        let held = access
            .operand
            .and_then(|kind| ADDED_LOCALS.iter().position(|&each| each == kind))
            .map(|index| added + index as u32);
        if let Some(held) = held {
            code.local_set(held);
        }
        code.i32_const((offset as u32).wrapping_sub(MEMORY_BASE).cast_signed()).i32_add().local_tee(address);
        code.i32_const(MEMORY_BYTES as i32 - width).i32_gt_u().if_(BlockType::Empty);
        code.local_get(address).i32_const(width).i32_const(site).call(self.hook("__ipujit_stray")).unreachable().end();
        if self.is_watched {
            let description = width | 1 << align << 8 | if access.is_write { IS_WRITE.cast_signed() } else { 0 };
            code.local_get(address).i32_const(description).i32_const(site).call(self.hook("__ipujit_access"));
        }
        code.local_get(address);
        if let Some(held) = held {
            code.local_get(held);
        }
        // The same operator with no alignment and no offset. A vector operator's opcode has two bytes.
        let opcode = &bytes[..if bytes[0] == 0xfd { 2 } else { 1 }];
        function.raw(opcode.iter().copied().chain([0, 0]).chain(access.lane));
    }

    /// The runtime header makes every module import every hook. Without one, the result fails to validate.
    fn hook(&self, name: &str) -> u32 {
        self.imports.iter().position(|&import| import == name).map_or(u32::MAX, |index| index as u32)
    }
}

fn value_type(kind: wasmparser::ValType) -> ValType {
    match kind {
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        wasmparser::ValType::V128 => ValType::V128,
        _ => ValType::I32,
    }
}

/// An operator that reads or writes memory.
#[derive(Clone, Copy)]
struct Access {
    place: MemArg,
    /// The type of the operand that lies above the address.
    operand: Option<ValType>,
    lane: Option<u8>,
    is_write: bool,
}

impl Access {
    #[rustfmt::skip]
    fn of(operator: &Operator) -> Option<Self> {
        use Operator::*;
        let (place, operand, lane, is_write) = match *operator {
            I32Load { memarg } | I32Load8S { memarg } | I32Load8U { memarg } | I32Load16S { memarg }
            | I32Load16U { memarg } | I64Load { memarg } | I64Load8S { memarg } | I64Load8U { memarg }
            | I64Load16S { memarg } | I64Load16U { memarg } | I64Load32S { memarg } | I64Load32U { memarg }
            | F32Load { memarg } | F64Load { memarg } | V128Load { memarg } | V128Load8x8S { memarg }
            | V128Load8x8U { memarg } | V128Load16x4S { memarg } | V128Load16x4U { memarg } | V128Load32x2S { memarg }
            | V128Load32x2U { memarg } | V128Load8Splat { memarg } | V128Load16Splat { memarg }
            | V128Load32Splat { memarg } | V128Load64Splat { memarg } | V128Load32Zero { memarg }
            | V128Load64Zero { memarg } => (memarg, None, None, false),
            V128Load8Lane { memarg, lane } | V128Load16Lane { memarg, lane } | V128Load32Lane { memarg, lane }
            | V128Load64Lane { memarg, lane } => (memarg, Some(ValType::V128), Some(lane), false),
            V128Store8Lane { memarg, lane } | V128Store16Lane { memarg, lane } | V128Store32Lane { memarg, lane }
            | V128Store64Lane { memarg, lane } => (memarg, Some(ValType::V128), Some(lane), true),
            I32Store { memarg } | I32Store8 { memarg } | I32Store16 { memarg } => (memarg, Some(ValType::I32), None, true),
            I64Store { memarg } | I64Store8 { memarg } | I64Store16 { memarg } | I64Store32 { memarg } => {
                (memarg, Some(ValType::I64), None, true)
            }
            F32Store { memarg } => (memarg, Some(ValType::F32), None, true),
            F64Store { memarg } => (memarg, Some(ValType::F64), None, true),
            V128Store { memarg } => (memarg, Some(ValType::V128), None, true),
            _ => return None,
        };
        Some(Self { place, operand, lane, is_write })
    }
}
