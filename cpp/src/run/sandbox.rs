//! Wasmtime, set up to use a tile's memory in place. This file holds the crate's only `unsafe` code.
//!
//! Signals and guard pages are off, so Wasmtime compares every access with the size of the memory.
#![expect(unsafe_code, reason = "Wasmtime takes a borrowed memory only as a raw pointer")]

use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use ipujit_frontend::Diagnostic;
use ipujit_ir::layout::MEMORY_BYTES;
use ipujit_tile::{Tile, with_standard_floats};
use wasmtime::{Config, Engine, Instance, InstancePre, LinearMemory, MemoryCreator, MemoryType, Module, Store};

use super::host::Host;
use super::unusable;
use crate::{Result, cache};

/// Well within the stack of any thread that runs tiles.
const HOST_STACK_BYTES: usize = 256 << 10;

thread_local! {
    /// The memory for the instance that this thread is about to create.
    static LENT: Cell<Option<NonNull<u8>>> = const { Cell::new(None) };
}

pub(super) fn engine() -> Result<&'static Engine> {
    static ENGINE: OnceLock<Result<Engine>> = OnceLock::new();
    let create = || {
        let mut config = Config::new();
        config.signals_based_traps(false).memory_reservation(0).memory_guard_size(0).memory_reservation_for_growth(0);
        config.guard_before_linear_memory(false).memory_init_cow(false).with_host_memory(Arc::new(Lender));
        config.wasm_custom_page_sizes(true).wasm_backtrace_max_frames(None).max_wasm_stack(HOST_STACK_BYTES);
        config.wasm_branch_hinting(true);
        Engine::new(&config).map_err(unusable)
    };
    ENGINE.get_or_init(create).as_ref().map_err(Diagnostic::clone)
}

/// Host code for `wasm`, from the cache if it is there.
pub(super) fn compile(wasm: &[u8]) -> Result<Module> {
    let (engine, mut settings) = (engine()?, DefaultHasher::new());
    engine.precompile_compatibility_hash().hash(&mut settings);
    let name = format!("modules/{}.host", cache::key(&[wasm, &settings.finish().to_le_bytes()]));
    let with_checksum =
        || engine.precompile_module(wasm).map(|code| [cache::key(&[&code]).into_bytes(), code].concat());
    let stored = cache::bytes(&name, || with_checksum().map_err(unusable))?;
    let intact =
        stored.split_at_checked(cache::key(&[]).len()).filter(|(sum, code)| cache::key(&[code]).as_bytes() == *sum);
    let (_, code) = intact.ok_or_else(|| cache::failure(name.as_ref(), "it is damaged"))?;
    // SAFETY: the bytes are what `precompile_module` gave for these settings, as their name and checksum show. The
    // cache is the user's own, and is trusted like the compiler.
    unsafe { Module::deserialize(engine, code) }.map_err(unusable)
}

/// Runs `work` on a new instance whose memory is that of `tile`, and gives the host back.
pub(super) fn enter<T>(
    compiled: &InstancePre<Host>,
    mut host: Host,
    tile: &mut Tile,
    work: impl FnOnce(&mut Store<Host>, Instance) -> T,
) -> (wasmtime::Result<T>, Host) {
    let memory = NonNull::from(tile.shared.memory.bytes_mut()).cast();
    host.tile = Borrowed(Some((NonNull::from(tile), memory)));
    let mut store = Store::new(compiled.module().engine(), host);
    LENT.set(Some(memory));
    let instance = compiled.instantiate(&mut store);
    LENT.set(None);
    let outcome = instance.map(|instance| with_standard_floats(|| work(&mut store, instance)));
    let mut host = store.into_data();
    host.tile = Borrowed::default();
    (outcome, host)
}

/// The tile that [`enter`] has borrowed, and the memory that the instance has of it.
#[derive(Default)]
pub(super) struct Borrowed(Option<(NonNull<Tile>, NonNull<u8>)>);

impl Borrowed {
    pub(super) fn get(&mut self) -> &mut Tile {
        let (mut tile, _) = self.0.expect("the host is used only within `enter`");
        // SAFETY: `enter` holds the only other reference, does not use it, and clears this pointer before it returns.
        // Guest code is stopped while the host runs.
        unsafe { tile.as_mut() }
    }

    /// Whether the instance's memory is still the tile's. Guest code must not resume otherwise.
    pub(super) fn is_in_place(&mut self) -> bool {
        let now = NonNull::from(self.get().shared.memory.bytes_mut()).cast();
        self.0.is_some_and(|(_, memory)| memory == now)
    }
}

struct Lender;

// SAFETY: it gives a memory only when asked for exactly a tile's size, with no reservation or guard beyond it.
unsafe impl MemoryCreator for Lender {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        maximum: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let fits = (minimum, maximum, reserved.unwrap_or(0), guard) == (MEMORY_BYTES, Some(MEMORY_BYTES), 0, 0);
        let start = LENT.take().filter(|_| fits).ok_or("a module has only the memory of one tile")?;
        Ok(Box::new(Lent(start)))
    }
}

struct Lent(NonNull<u8>);

// SAFETY: it is used only by the store that `enter` makes and drops, on one thread.
unsafe impl Send for Lent {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lent {}

// SAFETY: the pointer is to `MEMORY_BYTES` bytes, which `enter` borrows exclusively for longer than the store lives.
unsafe impl LinearMemory for Lent {
    fn byte_size(&self) -> usize {
        MEMORY_BYTES
    }

    fn byte_capacity(&self) -> usize {
        MEMORY_BYTES
    }

    fn grow_to(&mut self, _: usize) -> wasmtime::Result<()> {
        Err(wasmtime::Error::msg("tile memory cannot grow"))
    }

    fn as_ptr(&self) -> *mut u8 {
        self.0.as_ptr()
    }
}
