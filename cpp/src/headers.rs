//! Our stand-ins for the headers of Poplar's SDK.

use std::path::PathBuf;

use ipujit_ir::Arch;

use crate::{Result, cache};

macro_rules! headers {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("../include/", $name)))),*] };
}

const WRITTEN: &[(&str, &str)] = &headers![
    "ipu_builtins.h",
    "ipu_intrinsics",
    "ipu_memory_intrinsics",
    "ipu_vector_math",
    "ipujit/builtins.h",
    "ipujit/fields.h",
    "ipujit/functions.h",
    "ipujit/prelude.h",
    "ipujit/runtime.h",
    "poplar/HalfFloat.hpp",
    "poplar/IeeeHalf.hpp",
    "poplar/QuarterFloat.hpp",
    "poplar/StackSizeDefs.hpp",
    "poplar/VectorLayout.hpp",
    "poplar/Vertex.hpp",
    "print.h",
];

/// Headers that are empty here, because the prelude has what they declare.
const EMPTY: &[&str] = &["ipudef.h", "poplar/Alignment.hpp", "poplar/Loops.hpp", "poplar/VectorTypes.hpp"];

/// Other names of headers.
const ALIASES: &[(&str, &str)] = &[
    ("StackSizeDefs.hpp", "poplar/StackSizeDefs.hpp"),
    ("Vertex.hpp", "poplar/Vertex.hpp"),
    ("ipuvectormath", "ipu_vector_math"),
    ("poplar/FieldTypes.hpp", "poplar/Vertex.hpp"),
    ("poplar/VectorListTypes.hpp", "poplar/Vertex.hpp"),
];

/// Headers that assembly has too.
const SHARED: &[&str] = &["arch/gc_tile_defines.h", "poplar/AvailableVTypes.h", "poplar/TileConstants.hpp"];

/// A folder that holds them all.
pub(crate) fn folder(arch: Arch) -> Result<PathBuf> {
    let written = WRITTEN.iter().map(|&(name, text)| (name, text.to_owned()));
    let written = written.chain(ALIASES.iter().map(|&(name, real)| (name, format!("#include <{real}>\n"))));
    let shared = SHARED.iter().filter_map(|&name| Some((name, ipujit_frontend::built_in_header(name, arch)?)));
    let all: Vec<_> = written.chain(shared).chain(EMPTY.iter().map(|&name| (name, String::new()))).collect();
    let parts: Vec<_> = all.iter().flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]).collect();
    let folder = format!("include/{}", cache::key(&parts));
    for (name, text) in all {
        cache::file(&format!("{folder}/{name}"), || Ok(text.into()))?;
    }
    Ok(cache::folder()?.join(folder))
}
