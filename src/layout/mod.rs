//! Where everything in a job lies in tile memory.

mod apart;
mod arguments;
mod chip;
mod demands;
mod mapping;
mod named;
mod place;
mod reach;
mod select;
mod space;
mod state;
mod worst;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use ipujit_inspect::{NamedRegion, RegionKind};
use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES, MEMORY_END};

use crate::class::kind_of;
use crate::cpp::Modules;
use crate::error::Site;
use crate::job::Struct;
use crate::program::Symbols;
use crate::tensor::TensorForm;
use crate::{Buffer, DType, Error, Job, Program, Result, Vertex, VertexKind};
use apart::Claims;
use arguments::Arguments;
pub(crate) use chip::{Chip, vertices_by_tile};
pub(crate) use mapping::{Mapping, Shard};
#[cfg(feature = "cpp")]
pub(crate) use named::element_dtype;
use place::Request;
use space::{Alignment, Space};
use state::Record;

/// The least padding after a tensor. Real kernels read up to 56 bytes too far.
const TENSOR_PADDING: u32 = 64;
/// Enough to tell an over-read of one struct from a read of the next.
const RECORD_PADDING: u32 = 32;
/// Enough for a `SCALED_PTR128` to name a struct.
const RECORD_ALIGNMENT: u32 = 16;

/// The most tensors that an error lists.
const LISTED_TENSORS: usize = 20;
/// How many it names of a tile that is full.
const LARGEST_TENSORS: usize = 5;

/// A vertex whose entry and state have addresses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub(crate) kind: VertexKind,
    pub(crate) entry: u32,
    pub(crate) state: u32,
    pub(crate) arguments: Arguments,
    /// The index of its class in the program, if it is called by name.
    #[cfg_attr(not(feature = "cpp"), expect(dead_code, reason = "only C++ and `twin` need the class"))]
    pub(crate) class: Option<usize>,
    /// If so, it may have no `entry`.
    pub(crate) runs_cpp: bool,
}

impl Call {
    /// Whether it can run beside others. C++ has no place in the order of contexts.
    pub(crate) fn needs_one_worker(&self) -> bool {
        self.kind == VertexKind::Worker && !self.runs_cpp
    }

    /// The same worker vertex, for another worker than the first.
    pub(crate) fn on_worker(self, worker: usize) -> Self {
        Self { arguments: self.arguments.on_worker(worker), ..self }
    }
}

/// What the tiles of one layout hold of a tensor.
struct Holding {
    form: TensorForm,
    is_held: bool,
    /// The address that it must have, to agree with other layouts.
    pin: Option<u32>,
}

/// How full a layout was.
pub(crate) struct Mark {
    regions: usize,
    free: Space,
}

/// Something that a field can point into.
#[derive(Clone, Debug)]
enum Target {
    /// An index into [`Job::tensors`].
    Tensor(usize),
    /// The address of each field, and of the end.
    Struct(Vec<u32>),
}

/// The memory of one tile, and of any that are like it.
#[derive(Debug)]
pub(crate) struct Layout {
    /// The job's tensors in order, then its structs and vertex state.
    pub(crate) regions: Vec<NamedRegion>,
    /// The address and contents of everything but the tensors, until they are loaded.
    pub(crate) records: Vec<(u32, Vec<u8>)>,
    /// The names by which code knows tensors.
    pub(crate) symbols: Symbols,
    /// The type of each tensor.
    dtypes: Vec<DType>,
    targets: HashMap<String, Target>,
    free: Space,
}

impl Layout {
    /// Lays out `job`, in the usual way or as unluckily as its placement seed can.
    fn new(job: &Job, modules: &Modules, holdings: &[Holding], structs: &[&Struct]) -> Result<Self> {
        let mut free = Space::whole_memory();
        free.remove(&(MEMORY_BASE..job.program.ir().end));
        free.remove(&ipujit_tile::stacks::RESERVED);
        modules.memory().for_each(|range| free.remove(&range));
        let (dtypes, targets) = (job.tensors.iter().map(|(_, buffer)| buffer.form.dtype).collect(), HashMap::new());
        let mut layout = Self { regions: vec![], records: vec![], symbols: vec![], dtypes, targets, free };
        layout.add_tensors(job, holdings)?;
        layout.add_structs(structs, &job.program)?;
        Ok(layout)
    }

    fn mark(&self) -> Mark {
        Mark { regions: self.regions.len(), free: self.free.clone() }
    }

    fn rewind(&mut self, mark: Mark) {
        self.regions.truncate(mark.regions);
        self.records.clear();
        self.free = mark.free;
    }

    /// The index of the tensor called `name`.
    pub(crate) fn tensor(&self, name: &str) -> Result<usize> {
        let names = || self.tensors().map(|region| region.name.as_str());
        self.tensor_among(name, names()).map_err(|error| match names().count() {
            0 => error.note("the job has no tensors"),
            1..=LISTED_TENSORS => error.note(format!("the tensors are: {}", names().collect::<Vec<_>>().join(", "))),
            _ => error,
        })
    }

    fn tensor_among<'a>(&self, name: &str, suggestions: impl Iterator<Item = &'a str>) -> Result<usize> {
        match self.targets.get(name) {
            Some(&Target::Tensor(index)) => Ok(index),
            _ => Err(Error::unknown("tensor", name, suggestions)),
        }
    }

    pub(crate) fn tensors(&self) -> impl Iterator<Item = &NamedRegion> {
        self.regions.iter().take_while(|region| region.kind == RegionKind::Tensor)
    }

    pub(crate) fn add_vertex(&mut self, vertex: &Vertex, program: &Program) -> Result<Call> {
        if vertex.fields.is_some() {
            return self.add_named(vertex, program).map_err(|error| error.at(&vertex.site));
        }
        let entry = program.entry(&vertex.entry).map_err(|error| error.at(&vertex.site))?.address;
        let record = Record::new(&vertex.state);
        let state =
            self.reserve(format!("state of {}", vertex.entry), record.bytes).map_err(|error| error.at(&vertex.site))?;
        record.fill(self.regions.len() - 1, self, program)?;
        let arguments = Arguments::new(vertex, self, program)?;
        let state = arguments.in_place_of_state().unwrap_or(state);
        Ok(Call { kind: vertex.kind, entry, state, arguments, class: None, runs_cpp: false })
    }

    fn add_named(&mut self, vertex: &Vertex, program: &Program) -> Result<Call> {
        if !vertex.state.is_empty() || !vertex.registers.is_empty() {
            return Err(Error::input("a vertex with named fields can have no other state, and no registers"));
        }
        let (index, class) = program.class(&vertex.entry)?;
        let entry = match program.entry(&class.entry) {
            Err(error) if class.external => {
                return Err(
                    error.note(format!("`{}` sets `isExternalCodelet`, so assembly must define this", class.name))
                );
            }
            found => found.map_or(0, |symbol| symbol.address),
        };
        let state = named::add_state(class, vertex.fields.as_deref().unwrap_or_default(), self)?;
        let arguments = Arguments::new(vertex, self, program)?;
        Ok(Call { kind: kind_of(class), entry, state, arguments, class: Some(index), runs_cpp: !class.external })
    }

    fn add_tensors(&mut self, job: &Job, holdings: &[Holding]) -> Result<()> {
        for (index, (name, buffer)) in job.tensors.iter().enumerate() {
            self.name(name, Target::Tensor(index), &buffer.site)?;
        }
        let names = job.tensors.iter().map(|(name, _)| name.as_str());
        let (claims, memberships) = Claims::new(job, |name| self.tensor_among(name, names.clone()))?;
        let pinned =
            |((_, buffer), holding): (&(_, Buffer), &Holding)| holding.pin.map(|pin| buffer.clone().address(pin));
        let pinned: Vec<_> = job.tensors.iter().zip(holdings).map(pinned).collect();
        let mut requests = Vec::new();
        for (index, memberships) in memberships.into_iter().enumerate().filter(|&(index, _)| holdings[index].is_held) {
            let (name, buffer) = &job.tensors[index];
            let bytes = size_on_tile(name, &holdings[index].form, job.tiles).map_err(|error| error.at(&buffer.site))?;
            requests.push(Request { name, buffer: pinned[index].as_ref().unwrap_or(buffer), bytes, memberships });
        }
        let padding = job.sanitizer.over_read.clamp(TENSOR_PADDING, MEMORY_BYTES as u32);
        let widened = |error: Error| match padding {
            TENSOR_PADDING => error,
            _ => error.note(format!("`over_read` makes each tensor take {padding} bytes of padding")),
        };
        let addresses =
            place::place(&requests, claims.clone(), padding, job.placement, &mut self.free).map_err(widened)?;
        let (mut addresses, mut nowhere) = (addresses.into_iter(), HashMap::new());
        for ((name, buffer), Holding { form, is_held, pin }) in job.tensors.iter().zip(holdings) {
            // The tensors that the tile lacks share some padding, for a vertex that reads ahead of an empty span.
            let address = match nowhere.entry((buffer.region, buffer.align, buffer.least_align)) {
                _ if *is_held => addresses.next().expect("each request gets an address"),
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let request = Request {
                        name,
                        buffer: &Buffer { address: None, ..buffer.clone() },
                        bytes: 0,
                        memberships: vec![],
                    };
                    *new.insert(place::place(&[request], claims.clone(), padding, None, &mut self.free)?[0])
                }
            };
            let region =
                NamedRegion::tensor(name, address, form.dtype.size() as u32, &form.shape).of(form.dtype.number());
            if let Some(symbol) = &buffer.symbol {
                self.add_symbol(symbol, pin.unwrap_or(address)).map_err(|error| error.at(&buffer.site))?;
            }
            let is_defined = buffer.data.is_some() || buffer.fill.is_some() || buffer.is_written_by_cpp;
            let region = if is_defined { region } else { region.without_data() };
            self.regions.push(if buffer.expected.is_some() { region.with_expectation() } else { region });
        }
        Ok(())
    }

    fn add_symbol(&mut self, name: &str, address: u32) -> Result<()> {
        if self.symbol(name).is_some() {
            return Err(Error::input(format!("two tensors have the symbol `{name}`")));
        }
        self.symbols.push((name.to_owned(), address));
        Ok(())
    }

    /// The address of the tensor that has this symbol.
    fn symbol(&self, name: &str) -> Option<u32> {
        self.symbols.iter().find(|(known, _)| known == name).map(|&(_, address)| address)
    }

    /// Structs may point to each other, so all get addresses before any is filled.
    fn add_structs(&mut self, structs: &[&Struct], program: &Program) -> Result<()> {
        let (first, mut records) = (self.regions.len(), Vec::new());
        for structure in structs {
            let record = Record::new(&structure.fields);
            let address =
                self.reserve(structure.name.clone(), record.bytes).map_err(|error| error.at(&structure.site))?;
            let bounds = record.offsets.iter().chain([&record.bytes]).map(|&offset| address + offset as u32);
            self.name(&structure.name, Target::Struct(bounds.collect()), &structure.site)?;
            records.push(record);
        }
        records.iter().zip(first..).try_for_each(|(record, region)| record.fill(region, self, program))
    }

    fn name(&mut self, name: &str, target: Target, site: &Site) -> Result<()> {
        // Names become file names, which must stay inside the output folder.
        let is_plain = |character: char| character.is_alphanumeric() || "_-. ".contains(character);
        if name.is_empty() || name.starts_with('.') || !name.chars().all(is_plain) {
            let rule = "a name is made of letters, digits, spaces, `_`, `-` and `.`, and does not start with `.`";
            return Err(Error::input(format!("{name:?} cannot be a name")).at(site).note(rule));
        }
        match self.targets.insert(name.to_owned(), target) {
            Some(_) => Err(Error::input(format!("two tensors or structs are called `{name}`")).at(site)),
            None => Ok(()),
        }
    }

    /// Adds a region for a record of `bytes`, as near to the program as it fits.
    fn reserve(&mut self, name: String, bytes: usize) -> Result<u32> {
        self.reserve_above(MEMORY_BASE, Alignment::at_least(RECORD_ALIGNMENT), name, bytes)
    }

    fn reserve_above(&mut self, lowest: u32, alignment: Alignment, name: String, bytes: usize) -> Result<u32> {
        let size = bytes.min(MEMORY_BYTES) as u32;
        let padded = (size + RECORD_PADDING).next_multiple_of(RECORD_ALIGNMENT);
        let address = self.free.within(&(lowest..MEMORY_END)).lowest(padded, alignment);
        let no_room = || Error::input(format!("tile memory has no room for the {bytes} bytes of `{name}`"));
        let address = address.ok_or_else(|| {
            no_room().note(largest(self.tensors().map(|each| (&*each.name, each.bytes)))).note(memory_limit())
        })?;
        self.free.remove(&(address..address + padded));
        self.regions.push(NamedRegion::new(name, RegionKind::State, address, size));
        Ok(address)
    }
}

/// A note on what fills a tile, from the names and sizes of its tensors.
fn largest<'a>(tensors: impl Iterator<Item = (&'a str, u32)>) -> String {
    let mut tensors: Vec<_> = tensors.filter(|&(_, bytes)| bytes > 0).collect();
    tensors.sort_by_key(|&(_, bytes)| Reverse(bytes));
    let listed: Vec<_> =
        tensors.iter().take(LARGEST_TENSORS).map(|(name, bytes)| format!("`{name}` ({bytes} bytes)")).collect();
    if listed.is_empty() {
        "the tile holds no tensor".into()
    } else {
        format!("the tile's largest tensors are: {}", listed.join(", "))
    }
}

/// The note for something that finds no room.
fn memory_limit() -> String {
    format!("the limit is {} KiB for code, stacks, tensors, structs and state, with their padding", MEMORY_BYTES >> 10)
}

fn size_on_tile(name: &str, form: &TensorForm, tiles: usize) -> Result<u32> {
    if form.bytes() <= MEMORY_BYTES {
        return Ok(form.bytes() as u32);
    }
    let message =
        format!("tensor `{name}` needs {} bytes on a tile; the limit is the tile's {MEMORY_BYTES}", form.bytes());
    let more = if tiles == 1 { "several" } else { "more" };
    Err(Error::input(message).help(format!("split it among {more} tiles with `tiles` and `sharded = true`")))
}
