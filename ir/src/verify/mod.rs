//! Checks what the engines and analyses take for granted.
//!
//! - A bundle has at least one operation. Each takes four aligned bytes, and the main one comes first.
//! - Bundles are in address order, do not overlap, and end at or before [`Program::end`], as does data.
//! - A bundle that can fall through is followed by another with no gap.
//! - The two lanes of a bundle do not write the same register.
//! - Register groups are aligned, and as wide as what they hold.
//! - A memory operation has one to three accesses, of which at most one is a store.
//! - Widths, slots, stride fields, lane patterns, weights, chains and matrix steps are in range.
//! - A floating-point operation or conversion has a format and a number of lanes that the engines implement.
//! - Every origin names a file, and a macro's origin comes after that of its invocation.
//!
//! Branch targets and the bodies of `rpt`s are not checked: a bad one is the guest's fault, at run time.

mod operands;

use crate::{Bundle, Data, OriginId, Program, Successor, successors};

/// A broken invariant. It is a bug in whatever built the program, never in the guest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed IR{}: {rule}", bundle.map(|index| format!(" in bundle {index}")).unwrap_or_default())]
#[non_exhaustive]
pub struct Violation {
    /// The index of the bundle at fault, if it is one.
    pub bundle: Option<usize>,
    /// What should have held.
    pub rule: &'static str,
}

type Checked = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

/// Finds the first invariant of the IR that `program` breaks.
pub fn verify(program: &Program) -> Result<(), Violation> {
    check_tables(program).map_err(|rule| Violation { bundle: None, rule })?;
    // The second pass may ask any bundle for its address, which the first makes safe.
    for check in [check_bundle, check_neighbours] {
        for index in 0..program.bundles.len() {
            check(program, index).map_err(|rule| Violation { bundle: Some(index), rule })?;
        }
    }
    Ok(())
}

fn check_tables(program: &Program) -> Checked {
    for (id, origin) in (0..).map(OriginId).zip(&program.sources.origins) {
        require((origin.file as usize) < program.sources.files.len(), "an origin names a file")?;
        require(origin.invoked_from < Some(id), "an origin comes after its invocation")?;
    }
    let is_within = |part: &Data| u64::from(part.address) + part.bytes.len() as u64 <= program.end.into();
    require(program.code.iter().all(is_within), "code ends within the program")?;
    require(program.data.iter().all(is_within), "data ends within the program")
}

fn check_bundle(program: &Program, index: usize) -> Checked {
    let bundle = &program.bundles[index];
    let main = bundle.main.as_ref().map(|main| (main.address, main.origin));
    let aux = bundle.aux.as_ref().map(|aux| (aux.address, aux.origin));
    require(main.or(aux).is_some(), "a bundle has an operation")?;
    for (position, (address, origin)) in (0..).zip(main.into_iter().chain(aux)) {
        require(address % 4 == 0, "an instruction is aligned")?;
        require(address.checked_sub(4 * position) == Some(bundle.address()), "the lanes are adjacent")?;
        require(address < program.end, "code ends within the program")?;
        require((origin.0 as usize) < program.sources.origins.len(), "an instruction has an origin")?;
    }
    operands::check_main(bundle.main_op())?;
    operands::check_aux(bundle.aux_op())?;
    let shared = bundle.main_op().effects().writes.aux & bundle.aux_op().effects().writes.aux;
    require(shared == 0, "the lanes write different registers")
}

fn check_neighbours(program: &Program, index: usize) -> Checked {
    let bundle = &program.bundles[index];
    let next = program.bundles.get(index + 1).map(Bundle::address);
    require(next.is_none_or(|next| next >= bundle.end()), "bundles are in address order")?;
    let falls_through = successors(program, index).contains(&Successor::Next(index + 1));
    require(!falls_through || next == Some(bundle.end()), "a bundle that falls through has a neighbour")
}
