//! Our stand-in for the library that Poplar links with compiled code. Its text is in `sdk/runtime`.
//!
//! A line `routine NAME...` starts a unit of its own, which is linked only if one of those names is used. What
//! precedes the first such line of a file is shared by all its routines.

mod host;

use std::collections::HashMap;
use std::sync::LazyLock;

use ipujit_ir::layout::{MEMORY_BASE, STACK_OVERFLOW_ADDRESS, SUPERVISOR_STACK_BYTES, WORKER_STACK_BYTES};
use ipujit_ir::{Arch, SourceKind};

pub(crate) use self::host::host_call;
use crate::object::Object;
use crate::{Options, Source, assemble, sdk};

const FILES: [&str; 6] = [
    include_str!("../../sdk/runtime/compare.S"),
    include_str!("../../sdk/runtime/copy.S"),
    include_str!("../../sdk/runtime/divide.S"),
    include_str!("../../sdk/runtime/memory.S"),
    include_str!("../../sdk/runtime/store.S"),
    include_str!("../../sdk/runtime/wide.S"),
];

/// What the stack check in a compiled function reads.
const CONSTANTS: [(&str, u32); 4] = [
    ("__worker_stack_max_growth_plus_one", WORKER_STACK_BYTES + 1),
    ("__supervisor_stack_max_growth_plus_one", SUPERVISOR_STACK_BYTES + 1),
    ("__supervisor_base", MEMORY_BASE + SUPERVISOR_STACK_BYTES),
    ("_stackoverflow", STACK_OVERFLOW_ADDRESS),
];

const START: &str = "\nroutine ";

/// The source that defines each symbol.
static SOURCES: LazyLock<HashMap<&str, Source>> = LazyLock::new(|| {
    let source = |name: &str, text| Source::text(format!("{}{name}", sdk::PREFIX), text);
    let constant = |(name, value)| (name, source(name, format!(".globl {name}\n.set {name}, {value}")));
    let mut sources = HashMap::from(CONSTANTS.map(constant));
    let mut add = |shared: &str, names: &[&'static str], body: &str| {
        let labels: String = names.iter().map(|name| format!(".globl {name}; {name}:\n")).collect();
        let text = format!("{shared}\n.section .text.{}\n{labels}{body}", names[0]);
        sources.extend(names.iter().map(|&name| (name, source(names[0], text.clone()))));
    };
    for file in FILES {
        let mut parts = file.split(START);
        let shared = parts.next().unwrap_or_default();
        for (names, body) in parts.filter_map(|part| part.split_once('\n')) {
            add(shared, &names.split(' ').collect::<Vec<_>>(), body);
        }
    }
    host::routines().for_each(|(name, body)| add("", &[name], &body));
    sources
});

pub(crate) fn defines(symbol: &str) -> bool {
    SOURCES.contains_key(symbol)
}

/// The unit that defines `symbol`. The user's definitions and folders do not reach it.
pub(crate) fn routine(symbol: &str, arch: Arch) -> Option<Object> {
    let mut object = assemble::unit(SOURCES.get(symbol)?, &Options::for_arch(arch)).expect("the library assembles");
    object.files.map.files[0].kind = SourceKind::Runtime;
    Some(object)
}

#[cfg(test)]
#[test]
fn every_routine_assembles_and_defines_its_name() {
    for &symbol in SOURCES.keys() {
        assert!(routine(symbol, Arch::Ipu2).unwrap().globals().any(|global| global.name == symbol), "{symbol}");
    }
}
