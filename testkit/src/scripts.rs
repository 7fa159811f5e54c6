//! Checks that a script is used only where it is right: on tiles that differ from the one that it was made on.

use fastrand::Rng;
use ipujit_ir::layout::WORKERS;
use ipujit_ir::{ARegs, MReg};
use ipujit_jit::{Jit, Options, Paths, Policy};
use ipujit_tile::{FpMode, Interpreter, Tile};

use crate::guest::Guest;

/// For each launch, one value in so many is changed. The rarer the changes, the likelier the script still holds.
const RARITIES: [u32; 6] = [2, 6, 20, 20, 60, 300];

/// Makes a script of `guest`, and compares later launches with the interpreter's. Gives the paths of those that had
/// their data changed.
pub fn scripts_match_interpreter(guest: &Guest, options: Options) -> Result<Paths, String> {
    let jit = Jit::new(guest.code.clone(), options).map_err(|error| error.to_string())?;
    let launch = |mut tile: Tile, what: &str| {
        let mut expected = tile.clone();
        let wanted = expected.launch(&guest.code, &guest.launch, &mut Interpreter);
        let found = tile.launch(&guest.code, &guest.launch, &mut jit.engine(Policy::Scripting));
        match expected.first_difference(&tile, &guest.code) {
            _ if jit.statistics().failures > 0 => Err(format!("{what}: a script failed its own check, {options:?}")),
            None if wanted == found => Ok(tile),
            difference => Err(format!("{what}: {difference:?}; {wanted:?} against {found:?}, {options:?}")),
        }
    };
    let after = launch(guest.tile.clone(), "the first launch")?;
    let (before, mut random) = (jit.statistics().paths, Rng::with_seed(after.steps()));
    for rarity in RARITIES {
        launch(varied(&guest.tile, &after, rarity, &mut random), &format!("with 1 value in {rarity} changed"))?;
    }
    let paths = jit.statistics().paths.since(&before);
    launch(after, "a launch after the first")?;
    Ok(paths)
}

/// `tile` with one in `rarity` of its values changed. Memory that is zero, and still so `after` a launch, is mostly spared.
fn varied(tile: &Tile, after: &Tile, rarity: u32, random: &mut Rng) -> Tile {
    const PAGE_BYTES: usize = 1024;
    let mut tile = tile.clone();
    let mut vary = |value: &mut u32| match random.u32(..2 * rarity) {
        0 => *value = random.u32(..),
        1 => *value ^= 1 << random.u32(..12),
        _ => {}
    };
    let pages =
        tile.shared.memory.bytes_mut().chunks_mut(PAGE_BYTES).zip(after.shared.memory.bytes().chunks(PAGE_BYTES));
    for (page, _) in pages.filter(|(page, later)| **page != [0; PAGE_BYTES] || **later != [0; PAGE_BYTES]) {
        bytemuck::cast_slice_mut(page).iter_mut().for_each(&mut vary);
    }
    for context in &mut tile.contexts {
        let registers = context.m[..MReg::WRITABLE].iter_mut().chain(&mut context.a[..ARegs::WRITABLE]);
        let others = context.sums.iter_mut().chain(&mut context.staged).chain([&mut context.tas]);
        registers.chain(others).chain(bytemuck::cast_slice_mut(&mut context.fpu.prng.0)).for_each(&mut vary);
    }
    let shared = &mut tile.shared;
    let controls = [&mut shared.weight_pointer, &mut shared.tile_id, &mut shared.debug_data];
    bytemuck::cast_slice_mut(shared.weights.words_mut()).iter_mut().chain(controls).for_each(&mut vary);
    // Every launch depends on these, so a change ends the test of a script early.
    if random.u32(..8) == 0 {
        match random.u32(..3) {
            0 => shared.consensus ^= true,
            1 => shared.initial_fp.control ^= random.choice([FpMode::STOCHASTIC, FpMode::NAN_ON_OVERFLOW]).unwrap_or(0),
            _ => shared.worker_bases[random.usize(..WORKERS)] += 8,
        }
    }
    tile.contexts.iter_mut().for_each(|context| context.idle += 6 * random.u64(..4));
    tile
}
