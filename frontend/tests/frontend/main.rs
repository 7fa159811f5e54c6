//! The front end, through its public interface, on assembly of our own.

mod cases;
mod code;
mod damaged;
mod files;
mod graph_programs;
mod graph_writer;
mod library;
mod limits;
mod linking;
mod messages;
mod objects;

use std::path::PathBuf;

use ipujit_frontend::{Diagnostic, Options, Source, assemble_with_warnings};
use ipujit_ir::{Program, Symbol};
use tempfile::TempDir;

/// Assembles, and checks that the result is well-formed IR.
fn build(sources: &[Source], options: &Options, wanted: &[&str]) -> Result<(Program, Vec<Diagnostic>), Diagnostic> {
    let wanted: Vec<_> = wanted.iter().map(|&name| name.to_owned()).collect();
    assemble_with_warnings(sources, options, &wanted).inspect(|(program, _)| ipujit_ir::verify(program).unwrap())
}

/// Assembles texts as the units `0.S`, `1.S` and so on.
fn units(texts: &[&str]) -> Result<(Program, Vec<Diagnostic>), Diagnostic> {
    let sources: Vec<_> =
        texts.iter().enumerate().map(|(index, text)| Source::text(format!("{index}.S"), *text)).collect();
    build(&sources, &Options::default(), &[])
}

fn program(text: &str) -> Program {
    units(&[text]).unwrap_or_else(|error| panic!("{error}")).0
}

fn symbol<'p>(program: &'p Program, name: &str) -> &'p Symbol {
    program.symbols.iter().find(|symbol| symbol.name == name).unwrap_or_else(|| panic!("no symbol {name}"))
}

/// All the program's data, in address order.
fn bytes(program: &Program) -> Vec<u8> {
    program.data.iter().flat_map(|data| data.bytes.clone()).collect()
}

fn words(program: &Program) -> Vec<u32> {
    bytes(program).as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[track_caller]
fn assert_says(message: &Diagnostic, expected: &str) {
    assert!(message.to_string().contains(expected), "expected {expected:?} in:\n{message}");
}

/// A temporary folder of files.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, impl AsRef<[u8]>)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, contents) in files {
            std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path(name), contents).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn assemble(&self, name: &str, options: &Options) -> Result<Program, Diagnostic> {
        build(&[Source::File(self.path(name))], options, &[]).map(|(program, _)| program)
    }
}
