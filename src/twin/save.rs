//! Writes a difference as a job that shows it again, under `twin` and under `run`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use ipujit_frontend::{Options, Source};
use ipujit_ir::class::Class;

use super::compare::{tensor_bytes, tolerance};
use super::hints::Aspect;
use super::trial::Difference;
use crate::job::Given;
use crate::tensor::Number;
use crate::{Argument, Error, Result, Tensor};

/// A tensor with more elements than this goes into a file of its own.
const MAX_IN_LINE: usize = 256;

/// Gives the path of the job.
pub(super) fn save(
    found: &Difference,
    class: &Class,
    sources: &[Source],
    options: &Options,
    folder: &Path,
) -> Result<PathBuf> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    let stem: String = class.entry.trim_start_matches("__runCodelet_").replace(|letter| !is_plain(letter), "-");
    let back = way_back(folder).map_err(|cause| Error::io("write", folder, cause))?;
    let write = |name: String, bytes: &[u8]| {
        let path = folder.join(name);
        std::fs::write(&path, bytes).map_err(|cause| Error::io("write", &path, cause)).map(|()| path)
    };
    let files = sources.iter().filter_map(|source| if let Source::File(path) = source { Some(path) } else { None });
    let mut text = format!("# Each `expect` is the result of the C++.\nsources = {}\n", paths(&back, files));
    for (key, folders) in [("include", &options.include), ("library", &options.library)] {
        _ = writeln!(text, "{key} = {}", paths(&back, folders));
    }
    let arch = if options.arch == ipujit_ir::Arch::Ipu21 { crate::Arch::Ipu21 } else { crate::Arch::Ipu2 };
    _ = writeln!(text, "defines = {}\narch = \"{arch}\"", list(options.defines.iter().map(|text| quote(text))));

    let setup = &found.machine.setup;
    for ((name, edge, data), ((_, buffer), region)) in
        found.input.tensors().zip(setup.job.tensors.iter().zip(&setup.chip.layout(0).regions))
    {
        let form = buffer.form.clone();
        let values = |tensor: Tensor, role: &str| match tensor.len() {
            ..=MAX_IN_LINE => Ok(list(tensor.numbers().map(number))),
            _ => write(format!("{stem}.{name}.{role}.npy"), &tensor.to_npy())
                .map(|_| quote(&format!("{stem}.{name}.{role}.npy"))),
        };
        let given = values(data.to_tensor()?, "given")?;
        let key = if form.len() <= MAX_IN_LINE { "values" } else { "file" };
        if found.input.advice.get(Aspect::ForCpp, &name).is_some() {
            text += "\n# A hint gave the C++ other contents, so only `run` repeats the comparison.";
        }
        _ = writeln!(text, "\n[tensors.{}]\ndtype = \"{}\"\n{key} = {given}", quote(&name), form.dtype);
        _ = match setup.job.placement {
            Some(_) => writeln!(text, "address = {:#x}", region.address),
            None => writeln!(text, "align = {}", buffer.align.unwrap_or(1)),
        };
        let expected = Tensor::from_bytes(form.dtype, &form.shape, tensor_bytes(&found.expected, region).to_vec())?;
        if edge.is_written() || tensor_bytes(&found.machine.tiles[0], region) != expected.as_bytes() {
            _ = writeln!(
                text,
                "expect = {}\ntolerance = {}",
                values(expected, "expected")?,
                tolerance(buffer).to_toml()
            );
        }
    }
    _ = writeln!(text, "\n[[vertex]]\nname = {}\n\n[vertex.fields]", quote(&class.name));
    for (name, value) in found.input.arguments() {
        _ = writeln!(text, "{name} = {}", argument(&value));
    }
    write(format!("{stem}.toml"), text.as_bytes())
}

pub(super) fn argument(value: &Argument) -> String {
    match &value.given {
        Given::Number(value) => number(*value),
        Given::Text(name) => quote(name),
        Given::Slice(slice) => quote(&slice.name),
        Given::List(items) => list(items.iter().map(argument)),
    }
}

fn number(number: Number) -> String {
    match number {
        Number::Integer(value) => value.to_string(),
        Number::Float(value) => toml::Value::Float(value).to_string(),
    }
}

fn quote(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

/// Makes `folder`, and gives the path from there to the working folder.
fn way_back(folder: &Path) -> std::io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let (from, to) = (folder.canonicalize()?, Path::new(".").canonicalize()?);
    let mut ancestors = from.ancestors().enumerate();
    let way =
        ancestors.find_map(|(up, shared)| Some(PathBuf::from_iter(vec![".."; up]).join(to.strip_prefix(shared).ok()?)));
    Ok(way.unwrap_or(to))
}

/// A job's paths start from its own folder. Those that were given as absolute stay so.
fn paths<'a>(back: &Path, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    list(paths.into_iter().map(|path| quote(&back.join(path).to_string_lossy())))
}
