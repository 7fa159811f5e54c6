//! Runs inline assembly, and so the builtins, on the tile's own meanings.
//!
//! Each statement is assembled when it is first reached, as a small program of its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use ipujit_frontend::{Diagnostic, Options, Source};
use ipujit_ir::{Arch, AuxOp, Bundle, Failure, MReg, MainOp, Mode};
use ipujit_tile::{Code, Context, Core, FaultKind, Interpreter, Launch, Observed, Observer, VertexKind, aux_lane};

use super::host::Host;
use super::registers::{self, Group};
use super::{Problem, Watch};
use crate::Result;
use crate::compile::{Role, Snippet};

const ENTRY: &str = "__ipujit_inline";
/// The bytes that each operand has in the runtime's array.
const SLOT: u32 = 16;
/// The steps that a statement costs beside its bundles, so that the step limit bounds the time taken.
const OVERHEAD_STEPS: u64 = 8;
/// The most variants that are kept, since a guest can make its immediates differ without end.
const MAX_PREPARED: usize = 4096;

/// A statement, the values of its immediates, and who runs it.
type Variant = (u32, Vec<i64>, Mode);

/// All the inline assembly of a module.
#[derive(Default)]
pub(super) struct Assembly {
    snippets: BTreeMap<u32, Snippet>,
    arch: Arch,
    prepared: Mutex<HashMap<Variant, Arc<Prepared>>>,
}

struct Prepared {
    groups: Vec<Option<Group>>,
    body: Body,
}

enum Body {
    /// Only the auxiliary lane is used, so no launch is needed.
    Auxiliary(Vec<AuxOp>),
    Program {
        code: Code,
        entry: u32,
    },
}

impl Assembly {
    pub(super) fn new(snippets: BTreeMap<u32, Snippet>, arch: Arch) -> Self {
        Self { snippets, arch, prepared: Mutex::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_fixed = |snippet: &&Snippet| snippet.operands.iter().all(|operand| operand.role != Role::Immediate);
        self.snippets.values().filter(is_fixed).try_for_each(|snippet| {
            let assemble = |mode| self.prepare(snippet, &[], mode).map(drop);
            assemble(Mode::Worker).or_else(|error| assemble(Mode::Supervisor).map_err(|_| error))
        })
    }

    /// Runs the statement `key`, whose operands are in the array at `address`.
    pub(super) fn run(&self, host: &mut Host, key: u32, address: u32, site: u32) -> wasmtime::Result<()> {
        let snippet = self.snippets.get(&key).ok_or_else(|| host.stop(FaultKind::InvalidInstruction))?;
        let length = SLOT * snippet.operands.len() as u32;
        let slots = host.bytes(address, length)?.as_chunks().0.iter();
        let mut values: Vec<u128> = slots.map(|&slot| u128::from_le_bytes(slot)).collect();
        let immediates = snippet.operands.iter().zip(&values).filter(|(operand, _)| operand.role == Role::Immediate);
        let signed = immediates.map(|(operand, &value)| match operand.bits {
            32 => i64::from(value as i32),
            _ => value as i64,
        });
        let prepared = self.find(snippet, (key, signed.collect(), host.context.mode())).map_err(|error| {
            host.stop(Problem::new("invalid-instruction", format!("in inline assembly, {}", error.title())))
        })?;

        for ((operand, group), &value) in snippet.operands.iter().zip(&prepared.groups).zip(&values) {
            if let (Role::Input | Role::Tied(_), Some(group)) = (operand.role, group) {
                // Instructions keep a single half in both halves of its register.
                let value = if operand.is_float && operand.bits == 16 { (value & 0xffff) * 0x1_0001 } else { value };
                words(host.running(), *group)
                    .iter_mut()
                    .zip(0..)
                    .for_each(|(word, index)| *word = (value >> (32 * index)) as u32);
            }
        }
        prepared.body.run(host, site)?;
        host.follow_mode();
        for ((operand, group), value) in snippet.operands.iter().zip(&prepared.groups).zip(&mut values) {
            if let (Role::Output { .. }, Some(group)) = (operand.role, group) {
                *value =
                    words(host.running(), *group).iter().rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
            }
        }
        let slots = host.bytes(address, length)?.as_chunks_mut().0.iter_mut();
        slots.zip(values).for_each(|(slot, value)| *slot = value.to_le_bytes());
        Ok(())
    }

    fn find(&self, snippet: &Snippet, variant: Variant) -> Result<Arc<Prepared>> {
        let mut known = self.prepared.lock().expect("nothing panics under this lock");
        if let Some(prepared) = known.get(&variant) {
            return Ok(prepared.clone());
        }
        if known.len() >= MAX_PREPARED {
            return Err(Diagnostic::error("an immediate is not a constant"));
        }
        let prepared = Arc::new(self.prepare(snippet, &variant.1, variant.2)?);
        Ok(known.entry(variant).or_insert(prepared).clone())
    }

    fn prepare(&self, snippet: &Snippet, immediates: &[i64], mode: Mode) -> Result<Prepared> {
        let groups = registers::allocate(snippet)
            .ok_or_else(|| Diagnostic::error("the operands need more registers than are free"))?;
        let text = registers::substitute(snippet, &groups, immediates);
        // All six workers are launched, and `$m10` tells which of them runs the statement.
        let (directive, start, end) = match mode {
            Mode::Worker => (".worker", "brz $m10, .Lipujit_end", "exitnz $mzero"),
            Mode::Supervisor => (".supervisor", "nop", "br $lr"),
        };
        let assemble = |padding| {
            let whole = format!(
                "{directive}\n.align 8\n{padding}\n.globl {ENTRY}\n{ENTRY}: {start}\n{text}\n.Lipujit_end: {end}\n"
            );
            ipujit_frontend::assemble(&[Source::text("inline assembly", whole)], &Options::for_arch(self.arch), &[])
        };
        // A `rpt` with no `.align` counts on where the compiler happened to put the statement.
        let program = assemble("").or_else(|error| assemble("nop").map_err(|_| error))?;
        let entry = program.entries().find(|symbol| symbol.name == ENTRY).map_or(0, |symbol| symbol.address);
        if !program.data.is_empty() {
            return Err(Diagnostic::error("data is not supported"));
        }
        let uses_main_lane =
            |bundle: &&Bundle| !matches!(bundle.main_op(), MainOp::Nop | MainOp::Fail(Failure::EndOfSection));
        // The start and the end above are two.
        let is_auxiliary = mode == Mode::Worker && program.bundles.iter().filter(uses_main_lane).count() == 2;
        let body = if is_auxiliary {
            Body::Auxiliary(program.bundles.iter().filter_map(|bundle| Some(bundle.aux.as_ref()?.op)).collect())
        } else {
            Body::Program { code: Code::new(Arc::new(program)).map_err(super::unusable)?, entry }
        };
        Ok(Prepared { groups, body })
    }
}

fn words(context: &mut Context, group: Group) -> &mut [u32] {
    let file = if group.is_auxiliary { &mut context.a } else { &mut context.m };
    &mut file[group.first.into()..][..group.count.into()]
}

impl Body {
    fn run(&self, host: &mut Host, site: u32) -> wasmtime::Result<()> {
        let steps = match self {
            Self::Auxiliary(ops) => {
                let index = host.context.index();
                let tile = host.tile();
                let execute = |op| aux_lane::execute(op, &mut tile.contexts[index], &mut tile.shared.weights);
                ops.iter().try_for_each(execute).map_err(|kind| host.stop(kind))?;
                ops.len() as u64
            }
            Self::Program { code, entry } => launch(host, code, *entry, site)?,
        };
        host.spend(steps + OVERHEAD_STEPS).map(drop)
    }
}

/// Tells a watch of the accesses of the statement at a site.
struct Watcher<'a>(&'a mut Watch, u32);

impl Observer for Watcher<'_> {
    fn after(&mut self, core: &Core, bundle: u32, addresses: &[u32]) {
        let MainOp::Memory(accesses) = core.code.program().bundles[bundle as usize].main_op() else { return };
        let worker = core.context.id.as_worker().map(|worker| worker as u8);
        for (access, &address) in accesses.iter().zip(addresses) {
            self.0.access(address..address + u32::from(access.width), access.transfer.is_store(), worker, self.1);
        }
    }
}

/// Gives the steps taken.
fn launch(host: &mut Host, code: &Code, entry: u32, site: u32) -> wasmtime::Result<u64> {
    let (id, max_steps, interrupt) = (host.context, host.steps_left, host.interrupt.clone());
    let (kind, state) = match id.as_worker() {
        Some(0) => (VertexKind::Worker, host.state),
        Some(_) => (VertexKind::Multi, host.state),
        None => (VertexKind::Supervisor, host.running().m[0]),
    };
    let (fpu, mut watch) = (host.running().fpu, host.watch.take());
    let tile = host.tile();
    for context in &mut tile.contexts {
        context.set(MReg::LINK, (context.id == id).into());
        context.set(MReg::STACK, ipujit_tile::stacks::stack(context.id).end);
    }
    // A launch gives a worker the initial mode, but this one is in the middle of its work.
    let kept =
        id.as_worker().map(|_| (std::mem::replace(&mut tile.shared.initial_fp, fpu.mode), tile.shared.consensus));
    let before = tile.steps();
    let launch = Launch { entry, kind, state, max_steps };
    let is_cancelled = || interrupt.as_ref().is_some_and(|wanted| wanted());
    let outcome = match &mut watch {
        Some(watch) => tile.launch_until(code, &launch, &mut Observed(&mut Watcher(watch, site)), is_cancelled),
        None => tile.launch_until(code, &launch, &mut Interpreter, is_cancelled),
    };
    if let Some(kept) = kept {
        (tile.shared.initial_fp, tile.shared.consensus) = kept;
    }
    let steps = tile.steps() - before;
    host.watch = watch;
    host.running().fpu.status |= fpu.status;
    assert!(host.tile.is_in_place(), "a launch does not move tile memory");
    outcome.map(|()| steps).map_err(|fault| {
        let message = match fault.kind {
            FaultKind::MissingSymbol { .. } => {
                format!("{}; inline assembly sees no symbol but its own", fault.message(code.program()))
            }
            _ => format!("in inline assembly, {}", fault.message(code.program())),
        };
        host.stop(Problem { message, ..fault.kind.into() })
    })
}
