//! The emulator's side of a launch, and the hooks through which compiled C++ reaches it.

use std::sync::Arc;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES};
use ipujit_tile::{Context, ContextId, FaultKind, FpMode, Tile};
use wasmtime::{Caller, Engine, Extern, InstancePre, Linker, Module, Store, Trap};

use super::inline::Assembly;
use super::sandbox::Borrowed;
use super::{Problem, Watch, library, numbers};
use crate::compile::guard::SITE;

/// The steps after which compiled code asks whether to go on.
const STEPS_PER_TURN: u64 = 1 << 16;
/// The least float that rounds to more than the largest half.
const OVERFLOWS_HALF: f32 = 65520.0;

pub(super) struct Host {
    pub(super) tile: Borrowed,
    pub(super) context: ContextId,
    /// The address of the vertex's state.
    pub(super) state: u32,
    pub(super) steps_left: u64,
    pub(super) interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    pub(super) is_quiet: bool,
    pub(super) watch: Option<Watch>,
    pub(super) assembly: Arc<Assembly>,
    pub(super) plain_below: u32,
    /// What stopped the launch, and where if the latest call does not tell.
    pub(super) problem: Option<Problem>,
    pub(super) site: Option<u32>,
}

pub(super) type Guest<'a> = Caller<'a, Host>;

impl Host {
    pub(super) fn new(assembly: Arc<Assembly>, plain_below: u32, steps_left: u64) -> Self {
        Self {
            tile: Borrowed::default(),
            context: ContextId::worker(0),
            state: 0,
            steps_left,
            interrupt: None,
            is_quiet: false,
            watch: None,
            assembly,
            plain_below,
            problem: None,
            site: None,
        }
    }

    pub(super) fn tile(&mut self) -> &mut Tile {
        self.tile.get()
    }

    pub(super) fn running(&mut self) -> &mut Context {
        &mut self.tile.get().contexts[self.context.index()]
    }

    pub(super) fn worker(&self) -> Option<u8> {
        self.context.as_worker().map(|worker| worker as u8)
    }

    /// Gives `context` the floating-point mode in which workers start.
    pub(super) fn start(&mut self, context: ContextId) {
        self.context = context;
        let mode = self.tile().shared.initial_fp.masked();
        let fpu = &mut self.running().fpu;
        (fpu.mode, fpu.status) = (mode, 0);
        self.follow_mode();
    }

    /// Tells the runtime whether it may round halves by itself.
    pub(super) fn follow_mode(&mut self) {
        let is_stochastic = self.running().fpu.mode.control & FpMode::STOCHASTIC != 0;
        let (address, limit) = (self.plain_below, if is_stochastic { 0.0 } else { OVERFLOWS_HALF });
        super::write(self.tile(), address, &f32::to_le_bytes(limit));
    }

    /// Ends the launch.
    pub(super) fn stop(&mut self, problem: impl Into<Problem>) -> wasmtime::Error {
        self.problem = Some(problem.into());
        Trap::Interrupt.into()
    }

    /// Ends the launch at an access whose `offset` lies outside tile memory.
    fn leave_memory(&mut self, offset: u32, width: u8, site: u32) -> wasmtime::Error {
        self.site = Some(site);
        self.stop(FaultKind::InvalidAddress { address: offset.wrapping_add(MEMORY_BASE), width })
    }

    /// Takes up to `wanted` steps, unless there are none left or the run is cancelled.
    pub(super) fn spend(&mut self, wanted: u64) -> wasmtime::Result<u64> {
        let (before, taken) = (self.steps_left, wanted.min(self.steps_left));
        self.steps_left -= taken;
        if before == 0 {
            return Err(self.stop(FaultKind::StepLimit));
        }
        let ends_turn = before / STEPS_PER_TURN != self.steps_left / STEPS_PER_TURN;
        if ends_turn && self.interrupt.as_ref().is_some_and(|wanted| wanted()) {
            return Err(self.stop(FaultKind::Interrupted));
        }
        Ok(taken)
    }

    /// The memory at `address`, or a fault.
    pub(super) fn bytes(&mut self, address: u32, length: u32) -> wasmtime::Result<&mut [u8]> {
        if length > 0 && self.tile().shared.memory.get(address, length as usize).is_none() {
            let message = format!("the {length}-byte access at {address:#x} lies outside tile memory");
            return Err(self.stop(Problem { address: Some(address), ..Problem::new("invalid-address", message) }));
        }
        Ok(self.tile().shared.memory.get_mut(address, length as usize).unwrap_or_default())
    }

    /// The C string at `address`.
    pub(super) fn text(&mut self, address: u32) -> wasmtime::Result<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.bytes(address.wrapping_add(text.len() as u32), 1)?[0] {
                0 => return self.spend(text.len() as u64).map(|_| text),
                byte => text.push(byte),
            }
        }
    }
}

/// The site of the call that the host is serving.
fn site(guest: &mut Guest) -> u32 {
    let site = guest.get_export(SITE).and_then(Extern::into_global).and_then(|site| site.get(&mut *guest).i32());
    site.unwrap_or(0).cast_unsigned()
}

/// Tells the watch, if there is one, of an access that the host makes for the guest.
pub(super) fn notice(guest: &mut Guest, address: u32, length: u32, is_write: bool) {
    if guest.data().watch.is_some() {
        let (site, host) = (site(guest), guest.data_mut());
        let worker = host.worker();
        host.watch.iter_mut().for_each(|watch| watch.access(address..address + length, is_write, worker, site));
    }
}

/// Supplies all that `module` imports. A function that nothing defines faults when it is called.
pub(super) fn link(module: &Module) -> wasmtime::Result<InstancePre<Host>> {
    let (mut linker, mut store) = linker(module.engine())?;
    for import in module.imports() {
        if let (Some(signature), None) = (import.ty().func(), linker.get_by_import(&mut store, &import)) {
            let problem = missing(import.name());
            let fault = move |mut guest: Guest, _: &_, _: &mut _| Err(guest.data_mut().stop(problem.clone()));
            linker.func_new(import.module(), import.name(), signature.clone(), fault)?;
        }
    }
    linker.instantiate_pre(module)
}

/// Those of `imports` that the host does not supply, as C++ writes them.
pub(super) fn undefined(engine: &Engine, imports: &[String]) -> wasmtime::Result<Vec<String>> {
    let (linker, mut store) = linker(engine)?;
    Ok(imports.iter().filter(|name| linker.get(&mut store, "env", name).is_err()).map(|name| readable(name)).collect())
}

/// The store serves only to look names up.
fn linker(engine: &Engine) -> wasmtime::Result<(Linker<Host>, Store<Host>)> {
    let mut linker = Linker::new(engine);
    hooks(&mut linker)?;
    numbers::define(&mut linker)?;
    library::define(&mut linker)?;
    Ok((linker, Store::new(engine, Host::new(Arc::default(), 0, 0))))
}

fn readable(symbol: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    demangled.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}

fn missing(symbol: &str) -> Problem {
    if symbol.starts_with("__builtin_ipu_get_scount") {
        return Problem::new("unsupported", "C++ has no cycle count, so it cannot read one");
    }
    let name = readable(symbol);
    Problem::new("missing-symbol", format!("the program reached `{name}`, which no C++ source defines"))
}

/// What `include/ipujit/runtime.h` declares. The guard passes addresses as offsets into tile memory.
fn hooks(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    linker.func_wrap("env", "__ipujit_stray", |mut guest: Guest, offset: u32, width: u32, site: u32| {
        Err::<(), _>(guest.data_mut().leave_memory(offset, width as u8, site))
    })?;
    linker.func_wrap("env", "__ipujit_access", |mut guest: Guest, offset: u32, description: u32, site: u32| {
        let (host, width) = (guest.data_mut(), description as u8);
        if offset > MEMORY_BYTES as u32 - u32::from(width) {
            return Err(host.leave_memory(offset, width, site));
        }
        let worker = host.worker();
        host.watch.iter_mut().for_each(|watch| watch.described(offset + MEMORY_BASE, description, worker, site));
        let stops = host.watch.as_ref().is_some_and(|watch| watch.stops_at_stray && !watch.strays.is_empty());
        if stops { Err(host.stop(Problem::new("stray-access", "the access is not allowed"))) } else { Ok(()) }
    })?;
    linker.func_wrap("env", "__ipujit_refuel", |mut guest: Guest, site: u32| {
        let host = guest.data_mut();
        // Half is kept back for what the host does meanwhile.
        let taken = host.spend(STEPS_PER_TURN.min(host.steps_left.div_ceil(2)));
        taken.map(|steps| steps as u32 - 1).inspect_err(|_| host.site = Some(site))
    })?;
    linker.func_wrap("env", "__ipujit_overflow", |mut guest: Guest| {
        Err::<(), _>(guest.data_mut().stop(Problem::stack_overflow()))
    })?;
    linker.func_wrap("env", "__ipujit_divided_by_zero", |mut guest: Guest| {
        Err::<(), _>(guest.data_mut().stop(Problem::of_trap(wasmtime::Trap::IntegerDivisionByZero)))
    })?;
    linker.func_wrap("env", "__ipujit_assembly", |mut guest: Guest, key: u32, operands: u32| {
        let site = if guest.data().watch.is_some() { site(&mut guest) } else { 0 };
        let host = guest.data_mut();
        host.assembly.clone().run(host, key, operands, site)
    })?;
    Ok(())
}
