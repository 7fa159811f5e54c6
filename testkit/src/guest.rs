//! Runs guest code on every engine, and checks that they leave the tile in the same state.

use std::sync::Arc;

use bytemuck::Pod;
use ipujit_frontend::{Options, Source, assemble};
use ipujit_ir::layout::INTERLEAVED_BASE;
use ipujit_ir::{Arch, Program};
use ipujit_jit::{Jit, Path, Paths, Policy};
use ipujit_tile::{Code, Context, ContextId, Fault, Interpreter, Launch, Tile, VertexKind};

/// Free memory, in the interleaved region. It is also where a guest's vertex state starts out.
pub const DATA: u32 = INTERLEAVED_BASE;

/// Lines that [`Guest::new`] puts before the test's own, so that those start at `main`.
const PRELUDE_LINES: u32 = 6;

/// Longer launches would make the tests slow.
const MOST_SCRIPTED_STEPS: u64 = 50_000;

/// A program, a tile to run it on, and the vertex to launch. Set the fields directly, or use the builder methods.
pub struct Guest {
    pub code: Arc<Code>,
    pub tile: Tile,
    pub launch: Launch,
    pub jit: Jit,
}

impl Guest {
    /// `body` on worker 0.
    pub fn worker(body: &str) -> Self {
        Self::new(VertexKind::Worker, body)
    }

    /// `body` on all workers.
    pub fn multi(body: &str) -> Self {
        Self::new(VertexKind::Multi, body)
    }

    /// `body` on the supervisor. It switches to `.worker` itself before any code for workers.
    pub fn supervisor(body: &str) -> Self {
        Self::new(VertexKind::Supervisor, body)
    }

    /// Assembles `body` for ipu21, with the tile's constants defined. It starts at an 8-byte boundary.
    pub fn new(kind: VertexKind, body: &str) -> Self {
        let mode = if kind == VertexKind::Supervisor { "supervisor" } else { "worker" };
        let text =
            format!("#include \"poplar/TileConstants.hpp\"\n.text\n.globl main\n.align 8\n.{mode}\nmain:\n{body}\n");
        let source = Source::text("test.S", text);
        let program = assemble(&[source], &Options::for_arch(Arch::Ipu21), &[])
            .unwrap_or_else(|error| panic!("{}", error.render(false)));
        let entry = program.entries().find(|symbol| symbol.name == "main").expect("the prelude defines it").address;
        Self::from_program(program, kind, entry)
    }

    /// `program` from the address `entry`, on a fresh tile.
    pub fn from_program(program: Program, kind: VertexKind, entry: u32) -> Self {
        let code = Arc::new(Code::new(Arc::new(program)).expect("the IR is well formed"));
        let jit = Jit::new(code.clone(), Default::default()).expect("Cranelift supports this host");
        let launch = Launch { entry, kind, state: DATA, max_steps: 50_000_000 };
        Self { tile: Tile::new(&code, 0), code, launch, jit }
    }

    /// Sets main registers from `first` upward, in every context.
    pub fn with_m(mut self, first: usize, values: &[u32]) -> Self {
        for context in &mut self.tile.contexts {
            context.m[first..][..values.len()].copy_from_slice(values);
        }
        self
    }

    /// Sets auxiliary registers from `first` upward, in every context.
    pub fn with_a<T: Pod>(mut self, first: usize, lanes: &[T]) -> Self {
        for context in &mut self.tile.contexts {
            let bytes: &[u8] = bytemuck::cast_slice(lanes);
            bytemuck::cast_slice_mut(&mut context.a[first..])[..bytes.len()].copy_from_slice(bytes);
        }
        self
    }

    /// Writes `values` to memory.
    pub fn with_memory<T: Pod>(mut self, address: u32, values: &[T]) -> Self {
        let place = self.tile.shared.memory.get_mut(address, size_of_val(values)).expect("the values fit in memory");
        place.copy_from_slice(bytemuck::cast_slice(values));
        self
    }

    /// Sets `$FP_ICTL`.
    pub fn with_fp_control(mut self, control: u32) -> Self {
        self.tile.shared.initial_fp.control = control;
        self
    }

    /// Sets the step limit.
    pub fn with_max_steps(mut self, max_steps: u64) -> Self {
        self.launch.max_steps = max_steps;
        self
    }

    /// Launches the vertex on every engine, asserts that they agree, and keeps the resulting tile.
    #[track_caller]
    pub fn try_run(&mut self) -> Result<(), Fault> {
        let before = self.tile.clone();
        let outcome = self.tile.launch(&self.code, &self.launch, &mut Interpreter);
        let compare = |jit: &Jit, policy| {
            let mut tile = before.clone();
            let found = tile.launch(&self.code, &self.launch, &mut jit.engine(policy));
            assert_eq!(outcome, found, "the interpreter and the JIT end differently, {policy:?}");
            assert_eq!(self.tile.first_difference(&tile, &self.code), None, "the JIT leaves another state, {policy:?}");
        };
        compare(&self.jit, Policy::Eager);
        if outcome.is_ok() && self.tile.steps() - before.steps() <= MOST_SCRIPTED_STEPS {
            // The first launch makes a script if it can, and the second runs it.
            let jit = Jit::new(self.code.clone(), Default::default()).expect("Cranelift supports this host");
            (0..2).for_each(|_| compare(&jit, Policy::Scripting));
        }
        outcome
    }

    /// Runs a vertex that must not fault.
    #[track_caller]
    pub fn run(mut self) -> Self {
        if let Err(fault) = self.try_run() {
            panic!("line {:?}: {fault}", self.line_of(&fault));
        }
        self
    }

    /// Runs a vertex that must fault.
    #[track_caller]
    pub fn fault(&mut self) -> Fault {
        self.try_run().expect_err("the vertex should fault")
    }

    /// How the JIT has run it so far.
    pub fn paths(&self) -> Paths {
        self.jit.statistics().paths
    }

    /// Asserts that the JIT has run at least so many `steps` on a path that needs a plan.
    #[track_caller]
    pub fn assert_planned(&self, path: Path, steps: u64) {
        assert!(self.paths()[path] >= steps || !host_makes_plans(), "little took {path:?}: {:?}", self.paths());
    }

    /// The line of the test's own text that is to blame, counted from 1.
    pub fn line_of(&self, fault: &Fault) -> Option<u32> {
        let program = self.code.program();
        program.sources.origin(fault.origin(program)?).line.checked_sub(PRELUDE_LINES)
    }

    /// The context that the launch starts first: worker 0 or the supervisor.
    pub fn context(&self) -> &Context {
        let supervised = self.launch.kind == VertexKind::Supervisor;
        self.tile.context(if supervised { ContextId::SUPERVISOR } else { ContextId::worker(0) })
    }

    /// `count` lanes from worker 0's auxiliary register `first` upward.
    pub fn a<T: Pod>(&self, first: usize, count: usize) -> Vec<T> {
        lanes(&bytemuck::cast_slice(&self.tile.contexts[0].a[first..])[..count * size_of::<T>()])
    }

    /// `count` values from memory.
    pub fn memory<T: Pod>(&self, address: u32, count: usize) -> Vec<T> {
        lanes(self.tile.shared.memory.get(address, count * size_of::<T>()).expect("the values lie in memory"))
    }
}

/// Whether the host has the vector instructions that planned loops need.
pub fn host_makes_plans() -> bool {
    #[cfg(all(target_arch = "x86_64", unix))]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c") && is_x86_feature_detected!("fma");
    #[cfg(not(all(target_arch = "x86_64", unix)))]
    false
}

fn lanes<T: Pod>(bytes: &[u8]) -> Vec<T> {
    bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
}
