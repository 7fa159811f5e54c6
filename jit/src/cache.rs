//! Compiled code, shared by every context, tile and thread that runs one program.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use cranelift_codegen::ir::Function;

use crate::host::{Backend, MachineCode};
use crate::region::{Coverage, Region};
use crate::runtime::{Entry, HostFunction};
use crate::target::{Target, Treatment};
use crate::translate::translate;
use crate::{Error, Optimisation, Statistics};

/// What is known about starting at one bundle.
#[derive(Default)]
pub(crate) struct Start {
    /// Once it has been tried: the code, or `None` if the bundle is the interpreter's.
    pub(crate) entry: OnceLock<Option<Entry>>,
    heat: AtomicU32,
    /// Whether any function contains the bundle.
    is_compiled: AtomicBool,
}

impl Start {
    /// The steps that compiling here would have saved the interpreter.
    pub(crate) fn heat(&self) -> u32 {
        self.heat.load(Ordering::Relaxed)
    }

    /// Threads may lose each other's counts, which changes only when code is compiled.
    pub(crate) fn warm(&self, steps: u32) {
        self.heat.store(self.heat().saturating_add(steps), Ordering::Relaxed);
    }

    fn coverage(&self) -> Coverage {
        match self.entry.get() {
            Some(Some(_)) => Coverage::Entry,
            _ if self.is_compiled.load(Ordering::Relaxed) => Coverage::Inside,
            _ => Coverage::None,
        }
    }
}

/// The compiler, and the starts of each variant.
pub(crate) struct Cache {
    compiler: Mutex<Compiler>,
    starts: [OnceLock<Box<[Start]>>; crate::target::Variant::COUNT],
}

struct Compiler {
    backend: Backend,
    statistics: Statistics,
}

impl Cache {
    pub(crate) fn new() -> Result<Self, Error> {
        let compiler = Compiler { backend: Backend::new()?, statistics: Statistics::default() };
        Ok(Self { compiler: Mutex::new(compiler), starts: Default::default() })
    }

    /// One for each bundle.
    #[inline]
    pub(crate) fn starts(&self, target: &Target) -> &[Start] {
        let bundles = &target.code.program().bundles;
        self.starts[target.variant.index()].get_or_init(|| bundles.iter().map(|_| Start::default()).collect())
    }

    pub(crate) fn statistics(&self) -> Statistics {
        self.lock().statistics
    }

    /// Settles the entry at bundle `index`, and gives the region if it compiled one. After an error the
    /// bundle is left to the interpreter.
    pub(crate) fn compile(&self, target: Target, index: usize, only_warm: bool) -> Result<Option<Region>, Error> {
        let (starts, mut compiler) = (self.starts(&target), self.lock());
        let start = &starts[index].entry;
        if start.get().is_some() || target.treatment(index) == Treatment::Interpret {
            start.get_or_init(|| None);
            return Ok(None);
        }
        let began = Instant::now();
        let coverage = |index: usize| starts[index].coverage();
        let region = Region::discover(&target, index, coverage, |index| !only_warm || starts[index].heat() > 0);
        let function = compiler.install(target, &region);
        compiler.statistics.compile_time += began.elapsed();
        compiler.statistics.failures += usize::from(function.is_err());
        region.members.iter().for_each(|&member| starts[member].is_compiled.store(true, Ordering::Relaxed));
        for (number, &leader) in (0..).zip(&region.leaders) {
            starts[leader].entry.get_or_init(|| function.as_ref().ok().map(|&function| Entry { function, number }));
        }
        function.map(|_| Some(region))
    }

    pub(crate) fn clif(&self, target: Target, region: &Region) -> Function {
        translate(self.lock().backend.isa(), target, region)
    }

    pub(crate) fn host_listing(&self, target: Target, region: &Region) -> Result<String, Error> {
        Ok(self.lock().machine_code(target, region, true)?.listing.unwrap_or_default())
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Compiler> {
        self.compiler.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Compiler {
    fn install(&mut self, target: Target, region: &Region) -> Result<HostFunction, Error> {
        let code = self.machine_code(target, region, false)?;
        let address = self.backend.install(&code)?;
        self.statistics.functions += 1;
        self.statistics.bundles += region.size;
        // SAFETY: `translate` gave the function this signature, in the host's C convention.
        Ok(unsafe { std::mem::transmute::<*const u8, HostFunction>(address) })
    }

    fn machine_code(&mut self, target: Target, region: &Region, with_listing: bool) -> Result<MachineCode, Error> {
        let attempt = |target| self.backend.compile(translate(self.backend.isa(), target, region), with_listing);
        if let Some(code) = attempt(target)? {
            return Ok(code);
        }
        let code = attempt(Target { options: target.options.without(Optimisation::PatchMarkers), ..target })?;
        self.statistics.unpatched += 1;
        code.ok_or_else(|| Error::compile("Cranelift emitted a marker of its own"))
    }
}
