//! Compiled code, shared by every context, tile and thread that runs one program.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use cranelift_codegen::ir::Function;
use ipujit_ir::{Bundle, MainOp};
use ipujit_tile::{Code, Context};

use crate::extent::{Coverage, Extent};
use crate::host::{Backend, MachineCode};
use crate::plan::{CountedLoop, Counter, Plan};
use crate::runtime::{Entry, HostFunction};
use crate::site::Site;
use crate::target::{Target, Treatment, Variant};
use crate::translate::translate;
use crate::{Error, Extension, Paths, Statistics};

/// One way into compiled code at a bundle.
#[derive(Default)]
pub(crate) struct Gate {
    /// Once it has been tried: the code, or `None` if the bundle is the interpreter's.
    pub(crate) entry: OnceLock<Option<Entry>>,
    /// Once a loop has been seen to start here: its site, if it can have plans.
    site: OnceLock<Option<Box<Site>>>,
}

impl Gate {
    #[inline]
    pub(crate) fn site(&self) -> Option<&Site> {
        self.site.get()?.as_deref()
    }
}

/// What is known about starting at one bundle.
#[derive(Default)]
pub(crate) struct Start {
    /// For a context outside any `rpt` loop, and for one at the top of a trip.
    pub(crate) gates: [Gate; 2],
    pub(crate) is_repeat: bool,
    heat: AtomicU32,
    /// Whether any function contains the bundle.
    is_compiled: AtomicBool,
}

impl Start {
    /// There is none in the middle of a trip.
    #[inline]
    pub(crate) fn gate(&self, context: &Context) -> Option<&Gate> {
        let is_repeating = context.repeat.remaining != 0;
        (!is_repeating || context.pc == context.repeat.first).then_some(&self.gates[usize::from(is_repeating)])
    }

    /// Adds to the steps that compiling here would have saved the interpreter, and gives their sum. Threads may lose each
    /// other's counts, which changes only when code is compiled.
    #[inline]
    pub(crate) fn warm(&self, steps: u32) -> u32 {
        let heat = self.heat.load(Ordering::Relaxed).saturating_add(steps);
        self.heat.store(heat, Ordering::Relaxed);
        heat
    }

    #[inline]
    pub(crate) fn is_compiled(&self) -> bool {
        self.is_compiled.load(Ordering::Relaxed)
    }

    fn coverage(&self) -> Coverage {
        match self.gates[0].entry.get() {
            Some(Some(_)) => Coverage::Entry,
            _ if self.is_compiled() => Coverage::Inside,
            _ => Coverage::None,
        }
    }
}

/// The compiler, and the starts of each variant.
pub(crate) struct Cache {
    compiler: Mutex<Compiler>,
    /// Apart from the compiler, so that an engine never waits for that to add its counts.
    paths: Mutex<Paths>,
    starts: [OnceLock<Box<[Start]>>; Variant::COUNT],
}

struct Compiler {
    backend: Backend,
    statistics: Statistics,
}

impl Cache {
    pub(crate) fn new(masked: Option<Extension>) -> Result<Self, Error> {
        let compiler = Compiler { backend: Backend::new(masked)?, statistics: Statistics::default() };
        Ok(Self {
            compiler: Mutex::new(compiler),
            paths: Mutex::default(),
            starts: std::array::from_fn(|_| OnceLock::new()),
        })
    }

    /// One for each bundle.
    #[inline]
    pub(crate) fn starts(&self, code: &Code, variant: Variant) -> &[Start] {
        let start = |bundle: &Bundle| Start {
            is_repeat: matches!(bundle.main_op(), MainOp::Repeat { .. }),
            ..Start::default()
        };
        self.starts[variant.index()].get_or_init(|| code.program().bundles.iter().map(start).collect())
    }

    /// The sites of every variant at which a loop's body starts at `index`.
    pub(crate) fn sites_at(&self, index: usize) -> impl Iterator<Item = &Site> {
        self.starts.iter().filter_map(OnceLock::get).flat_map(move |starts| &starts[index].gates).filter_map(Gate::site)
    }

    pub(crate) fn statistics(&self) -> Statistics {
        Statistics { paths: *self.paths.lock().unwrap_or_else(PoisonError::into_inner), ..self.lock().statistics }
    }

    pub(crate) fn count(&self, paths: &Paths) {
        *self.paths.lock().unwrap_or_else(PoisonError::into_inner) += paths;
    }

    pub(crate) fn count_failure(&self) {
        self.lock().statistics.failures += 1;
    }

    /// Counts `work` as compiling.
    pub(crate) fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let result = work();
        self.lock().statistics.compile_time += began.elapsed();
        result
    }

    /// Makes a routine executable, and gives its address.
    pub(crate) fn install(&self, bytes: &[u8]) -> Result<usize, Error> {
        Ok(self.lock().backend.install(bytes)? as usize)
    }

    /// Settles the entry at bundle `index`, and gives the extent if it compiled one. After an error the
    /// bundle is left to the interpreter.
    pub(crate) fn compile(&self, target: Target, index: usize, only_warm: bool) -> Result<Option<Extent>, Error> {
        let (starts, mut compiler) = (self.starts(target.code, target.variant), self.lock());
        let start = &starts[index].gates[0].entry;
        if start.get().is_some() || target.treatment(index) == Treatment::Interpret {
            start.get_or_init(|| None);
            return Ok(None);
        }
        let is_warm = |index: usize| !only_warm || starts[index].warm(0) > 0;
        let extent = Extent::discover(&target, index, |index| starts[index].coverage(), is_warm);
        let function = compiler.install(target, &extent, &self.sites(&target, &extent));
        extent.members.iter().for_each(|&member| starts[member].is_compiled.store(true, Ordering::Relaxed));
        for (number, &leader) in (0..).zip(&extent.leaders) {
            starts[leader].gates[0]
                .entry
                .get_or_init(|| function.as_ref().ok().map(|&function| Entry { function, number }));
        }
        function.map(|_| Some(extent))
    }

    /// The same for a context that is in a `rpt` loop, whose body starts at `first`.
    pub(crate) fn compile_resumed_loop(&self, target: Target, first: usize) -> Result<(), Error> {
        let (entry, mut compiler) = (&self.starts(target.code, target.variant)[first].gates[1].entry, self.lock());
        if entry.get().is_some() || target.treatment(first - 1) == Treatment::Interpret {
            entry.get_or_init(|| None);
            return Ok(());
        }
        let extent = Extent::resumed_loop(&target, first);
        let function = compiler.install(target, &extent, &self.sites(&target, &extent));
        entry.get_or_init(|| function.as_ref().ok().map(|&function| Entry { function, number: 0 }));
        function.map(drop)
    }

    /// The sites of an extent's loops. Of two loops that branch to one top, only the first seen has one.
    fn sites(&self, target: &Target, extent: &Extent) -> Vec<&Site> {
        let starts = self.starts(target.code, target.variant);
        let site = |counted: &CountedLoop| {
            let gate = &starts[counted.body.start].gates[usize::from(counted.counter == Counter::Repeat)];
            let new = || {
                Plan::certain_obstacle(target, counted).is_none().then(|| Box::new(Site::new(target, counted.clone())))
            };
            gate.site.get_or_init(new).as_deref()
        };
        extent.loops.iter().filter_map(site).collect()
    }

    pub(crate) fn clif(&self, target: Target, extent: &Extent) -> Function {
        translate(self.lock().backend.isa(), target, extent, &self.sites(&target, extent))
    }

    pub(crate) fn host_listing(&self, target: Target, extent: &Extent) -> Result<String, Error> {
        Ok(self.lock().machine_code(target, extent, &self.sites(&target, extent), true)?.listing.unwrap_or_default())
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Compiler> {
        self.compiler.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Compiler {
    fn install(&mut self, target: Target, extent: &Extent, sites: &[&Site]) -> Result<HostFunction, Error> {
        let began = Instant::now();
        let address =
            self.machine_code(target, extent, sites, false).and_then(|code| self.backend.install(&code.bytes));
        self.statistics.compile_time += began.elapsed();
        let address = address.inspect_err(|_| self.statistics.failures += 1)?;
        self.statistics.functions += 1;
        self.statistics.bundles += extent.size;
        // SAFETY: `translate` gave the function this signature, in the host's C convention.
        Ok(unsafe { std::mem::transmute::<*const u8, HostFunction>(address) })
    }

    fn machine_code(
        &self,
        target: Target,
        extent: &Extent,
        sites: &[&Site],
        with_listing: bool,
    ) -> Result<MachineCode, Error> {
        self.backend.compile(translate(self.backend.isa(), target, extent, sites), with_listing)
    }
}
