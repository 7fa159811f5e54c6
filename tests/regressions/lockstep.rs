//! Kernels that have no barrier, and count on the workers keeping pace with each other.

use ipujit::{Engine, Job};
use ipujit_tile::FaultKind;

use crate::common::{DATA, Guest};

/// Each worker clears every sixth word of 36, and then adds 7 to six consecutive ones, most of which others cleared.
const CLEAR_THEN_ADD: &str = "
  get $m0, $WSR
  and $m0, $m0, CSR_W_WSR__CTXTID_M1__MASK
  shl $m1, $m0, 2
  rpt 6, 0
  { st32step $azero, $mvertex_base, $m1+=, 6; fnop }
  mul $m1, $m0, 24
  setzi $m2, 5
1:
  ld32 $m3, $mvertex_base, $m1, 0
  add $m3, $m3, 7
  st32step $m3, $mvertex_base, $m1+=, 1
  brnzdec $m2, 1b
  exitz $mzero
";

fn in_lockstep(mut guest: Guest) -> Guest {
    guest.launch.lockstep = true;
    guest
}

fn clear_then_add() -> Guest {
    Guest::multi(CLEAR_THEN_ADD).with_memory(DATA, &[100u32; 36])
}

#[test]
fn every_worker_clears_its_share_before_any_adds() {
    assert_eq!(in_lockstep(clear_then_add()).run().memory::<u32>(DATA, 36), [7; 36]);
}

#[test]
fn in_the_usual_order_later_workers_clear_what_earlier_ones_added() {
    let survives = |word: usize| word % 6 <= word / 6;
    let expected: Vec<u32> = (0..36).map(|word| if survives(word) { 7 } else { 0 }).collect();
    assert_eq!(clear_then_add().run().memory::<u32>(DATA, 36), expected);
}

#[test]
fn the_order_changes_neither_steps_nor_cycles() {
    let (usual, stepped) = (clear_then_add().run().tile, in_lockstep(clear_then_add()).run().tile);
    assert_eq!((stepped.steps(), stepped.cycles()), (usual.steps(), usual.cycles()));
}

#[test]
fn workers_that_a_supervisor_starts_keep_pace_too() {
    let source = format!("setzi $m1, 2f\nrunall $m1, $m0, 0\nsync 2\nbr $lr\n.worker\n.align 8\n2:{CLEAR_THEN_ADD}");
    let guest = in_lockstep(Guest::supervisor(&source)).with_memory(DATA, &[100u32; 36]);
    assert_eq!(guest.run().memory::<u32>(DATA, 36), [7; 36]);
}

#[test]
fn a_slow_instruction_lets_the_others_overtake() {
    // Worker 0 has the fewest bundles before its store, but a logarithm takes six turns.
    let source = "
      get $m0, $WSR
      and $m0, $m0, CSR_W_WSR__CTXTID_M1__MASK
      brnz $m0, 1f
      f32ln $a0, $a0
      bri 2f
    1:
      .rept 4
      nop
      .endr
    2:
      st32 $m0, $mvertex_base, 0
      exitz $mzero";
    let guest = in_lockstep(Guest::multi(source)).with_memory(DATA, &[100u32]);
    assert_eq!(guest.run().memory::<u32>(DATA, 1), [0]);
}

#[test]
fn the_step_limit_is_exact() {
    let needed = clear_then_add().run().tile.steps();
    in_lockstep(clear_then_add()).with_max_steps(needed).run();
    for limit in [0, 1, 20, needed - 1] {
        let mut guest = in_lockstep(clear_then_add()).with_max_steps(limit);
        assert_eq!(guest.fault().kind, FaultKind::StepLimit);
        assert_eq!(guest.tile.steps(), limit);
    }
}

#[test]
fn a_job_asks_for_it_vertex_by_vertex() -> ipujit::Result<()> {
    // Every worker loads the counter before any stores it, so six increments count as one.
    let source = "
      .globl count
      count:
      ld32 $m0, $mvertex_base, 0
      ld32 $m1, $m0, 0
      add $m1, $m1, 1
      st32 $m1, $m0, 0
      exitz $mzero";
    let job = r#"
      sources = ["count.S"]
      tensors.stepped = { dtype = "u32", values = [0], expect = [1] }
      tensors.usual = { dtype = "u32", values = [0], expect = [6] }
      vertex = [
        { entry = "count", kind = "multi", state = [{ ptr = "stepped" }], lockstep = true },
        { entry = "count", kind = "multi", state = [{ ptr = "usual" }] },
      ]"#;
    let job = Job::from_memory("job.toml", &[("job.toml", job.as_bytes()), ("count.S", source.as_bytes())])?;
    [Engine::Interp, Engine::Jit].into_iter().try_for_each(|engine| job.clone().engine(engine).run().map(drop))
}
