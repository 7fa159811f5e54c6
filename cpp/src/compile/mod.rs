//! From C++ to a WebAssembly module that can only touch tile memory.
//!
//! Clang's front end gives LLVM's text. There, arithmetic on halves and inline assembly become calls, and divisors
//! are tested. Clang then optimises that text and links it, and [`guard`] adds the checks.

mod access;
mod assembly;
mod division;
pub(crate) mod guard;
mod halves;
pub(crate) mod image;
mod nans;
mod straight;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

pub(crate) use assembly::{Operand, Role, Snippet};
use ipujit_ir::class::Class;
use serde::{Deserialize, Serialize};

use crate::toolchain::{LANGUAGE, Toolchain};
use crate::{Result, Unit, cache, source};

pub(crate) const UNOPTIMISED_IR: &[&str] = &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
/// Without bulk memory, so that every copy is a call which the emulator checks.
const TARGET: &[&str] = &["-O2", "-w", "-mcpu=mvp", "-msimd128", "-msign-ext", "-mnontrapping-fptoint"];
/// Four vectors in a trip share the count of steps, and the guard's checks.
const INTERLEAVING: &[&str] = &["-mllvm", "-force-vector-interleave=4"];
/// Calls that were merged would lose their lines.
const UNMERGED: &[&str] = &["-mllvm", "-enable-tail-merge=false"];
const MEANING: &[&str] = &[
    "-gline-tables-only",
    "-fdebug-compilation-dir=.",
    "-fno-access-control",
    "-fno-c++-static-destructors",
    "-fno-strict-aliasing",
    "-ffp-contract=off",
    // An endless loop must reach the step limit, and not be removed.
    "-fno-finite-loops",
    // An access through null must fault, and not be removed.
    "-fno-delete-null-pointer-checks",
    // Otherwise a function that calls no other takes stack without moving the pointer that the guard checks.
    "-Xclang",
    "-disable-red-zone",
];
/// Part of each key in the cache. It changes with the code that makes objects.
const WRITER: &str = concat!(
    include_str!("mod.rs"),
    include_str!("assembly.rs"),
    include_str!("division.rs"),
    include_str!("halves.rs"),
    include_str!("../source.rs")
);

/// The file that line tables name for the code that starts a vertex.
pub(crate) const ENTRY_FILE: &str = "<entry>";
pub(crate) const CONSTRUCTORS: &str = "__wasm_call_ctors";

#[derive(Serialize, Deserialize)]
struct Object {
    key: String,
    snippets: BTreeMap<u32, Snippet>,
}

/// A linked module, and the inline assembly that it calls, by key.
pub(crate) struct Linked {
    pub(crate) wasm: Vec<u8>,
    pub(crate) snippets: BTreeMap<u32, Snippet>,
}

/// The name under which a module exports the `compute` of the class `name`.
pub(crate) fn export(name: &str) -> String {
    format!("__ipujit_run_{}", cache::key(&[name.as_bytes()]))
}

/// Compiles the given classes of each unit, and links them with their data at `base`.
pub(crate) fn link(parts: &[(&Unit, Vec<&Class>)], base: u32) -> Result<Linked> {
    let (mut paths, mut snippets) = (Vec::<PathBuf>::new(), BTreeMap::new());
    for (unit, classes) in parts {
        let object = object(unit, classes)?;
        paths.push(cache::folder()?.join(format!("objects/{}.o", object.key)));
        snippets.extend(object.snippets);
    }
    let roots = [CONSTRUCTORS, "__ipujit_hooks", image::DATA_END, image::PLAIN_BELOW];
    let mut flags: Vec<_> = roots.iter().map(|name| format!("--export={name}")).collect();
    flags.extend(["--no-entry", "--allow-undefined", "-zstack-size=16"].map(str::to_owned));
    flags.push(format!("--global-base={base}"));
    let key = cache::key(&[format!("{paths:?}{flags:?}").as_bytes()]);
    let wasm = cache::bytes(&format!("modules/{key}.wasm"), || Toolchain::get()?.link(&paths, &flags))?;
    Ok(Linked { wasm, snippets })
}

fn object(unit: &Unit, classes: &[&Class]) -> Result<Object> {
    let entry = |Class { name, .. }: &&Class| {
        let symbol = export(name);
        format!(
            "extern \"C\" __attribute__((export_name(\"{symbol}\"))) bool {symbol}(unsigned state, unsigned worker) \
            {{ return ipujit::run<struct ::{name}>(state, worker); }}\n"
        )
    };
    let entries: String = classes.iter().map(entry).collect();
    let key = cache::key(&[unit.key.as_bytes(), entries.as_bytes(), WRITER.as_bytes()]);
    cache::value(&format!("objects/{key}.json"), || {
        let templates: HashSet<_> =
            unit.classes.iter().filter_map(|class| class.name.split_once('<')?.0.rsplit(':').next()).collect();
        let text = source::drop_instances(&unit.text, |name| templates.contains(name));
        let text = format!("{text}\n# 1 \"{ENTRY_FILE}\"\n{entries}");
        let toolchain = Toolchain::get()?;
        let ir = toolchain.compile("c++-cpp-output", &text, &[LANGUAGE, TARGET, MEANING, UNOPTIMISED_IR])?;
        let (ir, snippets) =
            lower(&String::from_utf8_lossy(&ir)).map_err(|error| error.note(format!("in `{}`", unit.name)))?;
        cache::file(&format!("objects/{key}.o"), || {
            toolchain.compile("ir", &ir, &[TARGET, INTERLEAVING, UNMERGED, &["-c"]])
        })?;
        Ok(Object { key: key.clone(), snippets })
    })
}

/// Functions to add to a module, by name.
type Helpers = BTreeMap<String, String>;

fn lower(ir: &str) -> Result<(String, BTreeMap<u32, Snippet>)> {
    let (mut lowered, mut helpers, mut snippets) = (String::with_capacity(ir.len()), Helpers::new(), BTreeMap::new());
    for line in ir.lines().filter(|line| !line.starts_with("module asm")) {
        let new = match line.starts_with("  ") {
            true if line.contains(" asm ") => assembly::lower(line, &mut helpers, &mut snippets)?,
            true => halves::lower(line, &mut helpers).or_else(|| division::lower(line, &mut helpers)),
            false => None,
        };
        lowered.extend([new.as_deref().unwrap_or(line), "\n"]);
    }
    lowered.extend(helpers.into_values());
    Ok((lowered, snippets))
}

/// What to append to a new instruction so that it has the source line of the one with these `items`.
fn debug_place<'a>(items: impl Iterator<Item = &'a str>) -> String {
    items.filter(|item| item.starts_with("!dbg")).map(|item| format!(", {item}")).collect()
}

/// The items of a list in LLVM's text. Commas within brackets or quotes do not count.
pub(crate) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut nesting = Nesting::default();
    text.split(move |character| nesting.is_outside(character) && character == ',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// The type with which `text` begins, and the rest.
fn split_type(text: &str) -> (&str, &str) {
    let mut nesting = Nesting::default();
    // The parameters of a function type follow a space.
    let ends = |&(at, character): &(usize, char)| {
        nesting.is_outside(character) && character == ' ' && !text[at + 1..].starts_with('(')
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    (&text[..end], text[end..].trim_start())
}

/// The lanes and the element of a type. What is no vector has no lanes.
fn split_vector(kind: &str) -> (Option<u32>, &str) {
    let inside = kind.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')?.split_once(" x "));
    inside.map_or((None, kind), |(lanes, element)| (lanes.parse().ok(), element))
}

#[derive(Default)]
struct Nesting {
    depth: i32,
    quoted: bool,
}

impl Nesting {
    /// Takes the next character, and says whether all brackets and quotes are then closed.
    fn is_outside(&mut self, character: char) -> bool {
        match character {
            '"' => self.quoted = !self.quoted,
            '(' | '<' | '[' | '{' if !self.quoted => self.depth += 1,
            ')' | '>' | ']' | '}' if !self.quoted => self.depth -= 1,
            _ => {}
        }
        self.depth <= 0 && !self.quoted
    }
}

/// The body of a function in LLVM's text, as it is being written.
#[derive(Default)]
struct Body {
    text: String,
    values: u32,
}

impl Body {
    /// Adds an instruction, and gives the name of its result.
    fn value(&mut self, instruction: String) -> String {
        self.values += 1;
        self.text += &format!("  %v{} = {instruction}\n", self.values);
        format!("%v{}", self.values)
    }

    fn cast(&mut self, how: &str, from: &str, value: &str, to: &str) -> String {
        if from == to { value.to_owned() } else { self.value(format!("{how} {from} {value} to {to}")) }
    }

    fn effect(&mut self, instruction: String) {
        self.text += &format!("  {instruction}\n");
    }

    /// The whole function, whose parameters are `%p0` and so on.
    fn define(self, name: &str, parameters: &[&str], result: &str, value: &str) -> String {
        let parameters: Vec<_> =
            parameters.iter().enumerate().map(|(index, kind)| format!("{kind} %p{index}")).collect();
        let (parameters, text) = (parameters.join(", "), self.text);
        format!("define internal {result} {name}({parameters}) alwaysinline {{\n{text}  ret {result} {value}\n}}\n")
    }
}
