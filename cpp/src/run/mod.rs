//! Runs compiled classes on a tile.

mod fault;
mod host;
mod inline;
mod library;
mod numbers;
mod printf;
mod registers;
mod sandbox;
mod watch;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use fault::{Fault, Place, Problem};
use host::Host;
use ipujit_frontend::Diagnostic;
use ipujit_ir::Arch;
use ipujit_ir::class::{Base, Class};
use ipujit_ir::layout::{MEMORY_END, WORKERS};
use ipujit_tile::{Code, ContextId, Tile};
use wasmtime::{InstancePre, Store, Trap};
pub use watch::{Stray, Watch};

use crate::compile::image::Image;
use crate::compile::{self, CONSTRUCTORS, guard};
use crate::{Result, Unit};

/// Some classes of some units, linked for one place in tile memory. Any number of tiles can run it at once.
pub struct Module {
    /// As it was linked, with its line tables.
    wasm: Vec<u8>,
    image: Image,
    /// The data, once the constructors of globals have run.
    data: Vec<u8>,
    base: u32,
    assembly: Arc<inline::Assembly>,
    /// The host code, without and with a [`Watch`].
    compiled: [OnceLock<Result<InstancePre<Host>>>; 2],
}

/// How C++ that could be started came to an end.
pub type Ending = Result<(), Fault>;

/// One launch of a class.
#[derive(Clone)]
pub struct Call<'a> {
    /// A class that the module was built with.
    pub class: &'a Class,
    /// The address of its state.
    pub state: u32,
    /// The most steps that it may take. A step is a trip of a loop, a call, or a bundle of inline assembly.
    pub max_steps: u64,
    /// Asked now and then whether to give up.
    pub interrupt: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Whether what it prints is dropped.
    pub is_quiet: bool,
}

impl Module {
    /// The most steps for the constructors of globals.
    const CONSTRUCTION_STEPS: u64 = 100_000_000;

    /// Compiles the given classes of each unit. Their data and stack start at `base`.
    pub fn new(parts: &[(&Unit, Vec<&Class>)], base: u32, arch: Arch) -> Result<Self> {
        let compile::Linked { wasm, snippets } = compile::link(parts, base)?;
        let image = Image::read(&wasm).map_err(unusable)?;
        if image.stack.end > MEMORY_END {
            let bytes = image.stack.end - base;
            return Err(Diagnostic::error(format!(
                "tile memory has no room for the {bytes} bytes of the C++'s data and stack"
            )));
        }
        let assembly = Arc::new(inline::Assembly::new(snippets, arch));
        let mut module = Self { wasm, image, data: vec![], base, assembly, compiled: Default::default() };
        module.data = module.construct(arch)?;
        Ok(module)
    }

    /// The tile memory that it needs for itself.
    pub fn memory(&self) -> Range<u32> {
        self.base..self.image.stack.end
    }

    /// The functions that it may call and that nothing defines, such as `ns::f(int)`. Calling one is a fault.
    pub fn undefined(&self) -> Result<Vec<String>> {
        host::undefined(sandbox::engine()?, &self.image.imports).map_err(unusable)
    }

    /// Puts its data into a fresh tile.
    pub fn load(&self, tile: &mut Tile) {
        write(tile, self.base, &self.data);
    }

    /// Assembles the inline assembly that has no immediates. Otherwise a mistake in it shows only when it is reached.
    pub fn check_assembly(&self) -> Result<()> {
        self.assembly.check()
    }

    /// Runs a vertex. The workers of a `MultiVertex` run one after another, and no clock or counter moves.
    pub fn launch(&self, tile: &mut Tile, call: &Call, watch: Option<&mut Watch>) -> Result<Ending> {
        let workers = if call.class.base == Base::Multi { WORKERS } else { 1 };
        // The body of an external class only describes its assembly, and may use what a supervisor lacks.
        let contexts = match call.class.base {
            Base::Supervisor if !call.class.external => &[ContextId::SUPERVISOR],
            _ => &ContextId::ALL[..workers],
        };
        let export = compile::export(&call.class.name);
        let host = Host {
            state: call.state,
            interrupt: call.interrupt.clone(),
            is_quiet: call.is_quiet,
            ..self.host(call.max_steps)
        };
        self.enter(tile, host, watch, |store, instance| {
            let compute = instance.get_typed_func::<(u32, u32), u32>(&mut *store, &export)?;
            for &context in contexts {
                store.data_mut().start(context);
                let succeeded = compute.call(&mut *store, (call.state, context.index() as u32))?;
                store.data_mut().tile().shared.consensus &= succeeded != 0;
            }
            Ok(())
        })
    }

    /// The source line of a [`Stray`].
    pub fn place(&self, site: u32) -> Option<Place> {
        fault::place(&self.wasm, site)
    }

    fn host(&self, max_steps: u64) -> Host {
        Host::new(self.assembly.clone(), self.image.plain_below, max_steps)
    }

    fn construct(&self, arch: Arch) -> Result<Vec<u8>> {
        let nothing = ipujit_frontend::assemble(&[], &ipujit_frontend::Options::for_arch(arch), &[])?;
        let mut tile = Tile::new(&Code::new(Arc::new(nothing)).map_err(unusable)?, 0);
        self.image.segments.iter().for_each(|(address, bytes)| write(&mut tile, *address, bytes));
        if self.image.has_constructors {
            let outcome = self.enter(&mut tile, self.host(Self::CONSTRUCTION_STEPS), None, |store, instance| {
                store.data_mut().start(ContextId::worker(0));
                instance.get_typed_func::<(), ()>(&mut *store, CONSTRUCTORS)?.call(store, ())
            })?;
            outcome.map_err(|fault| fault.diagnostic().note("this is in the constructor of a global"))?;
        }
        let data = tile.shared.memory.get(self.base, (self.image.stack.start - self.base) as usize);
        Ok(data.unwrap_or_default().to_vec())
    }

    fn enter(
        &self,
        tile: &mut Tile,
        mut host: Host,
        mut watch: Option<&mut Watch>,
        work: impl FnOnce(&mut Store<Host>, wasmtime::Instance) -> wasmtime::Result<()>,
    ) -> Result<Ending> {
        let compiled = self.compiled(watch.is_some())?;
        host.watch = watch.as_deref_mut().map(std::mem::take);
        let before = tile.contexts.clone();
        let (outcome, host) = sandbox::enter(compiled, host, tile, |store, instance| {
            let outcome = work(store, instance);
            let site = instance.get_global(&mut *store, guard::SITE).and_then(|site| site.get(store).i32());
            (outcome, site.unwrap_or(0).cast_unsigned())
        });
        // Inline assembly leaves its accumulators and random state behind, but no time passes.
        for (context, mut restored) in tile.contexts.iter_mut().zip(before) {
            (restored.sums, restored.staged, restored.tas) = (context.sums, context.staged, context.tas);
            restored.fpu.prng = context.fpu.prng;
            *context = restored;
        }
        if let (Some(watch), Some(seen)) = (watch, host.watch) {
            *watch = seen;
        }
        let (Err(error), site) = outcome.map_err(unusable)? else { return Ok(Ok(())) };
        let problem = match (host.problem, error.downcast_ref::<Trap>()) {
            (Some(problem), _) => problem,
            (None, Some(&trap)) => Problem::of_trap(trap),
            (None, None) => return Err(unusable(error)),
        };
        let worker = host.context.as_worker().map(|worker| worker as u8);
        Ok(Err(Fault { problem, worker, place: self.place(host.site.unwrap_or(site)) }))
    }

    fn compiled(&self, is_watched: bool) -> Result<&InstancePre<Host>> {
        let compile = || {
            let guarded = guard::rewrite(&self.wasm, &self.image, is_watched).map_err(unusable)?;
            host::link(&sandbox::compile(&guarded)?).map_err(unusable)
        };
        self.compiled[usize::from(is_watched)].get_or_init(compile).as_ref().map_err(Diagnostic::clone)
    }
}

impl std::fmt::Debug for Module {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Module").field("memory", &self.memory()).finish_non_exhaustive()
    }
}

fn write(tile: &mut Tile, address: u32, bytes: &[u8]) {
    if let Some(place) = tile.shared.memory.get_mut(address, bytes.len()) {
        place.copy_from_slice(bytes);
    }
}

fn unusable(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the compiled C++ cannot be run: {cause:#}"))
}
