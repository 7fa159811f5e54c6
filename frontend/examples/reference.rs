//! Prints the manual's instruction reference, `docs/instructions.md`.

fn main() {
    print!("{}", ipujit_frontend::instruction_reference());
}
