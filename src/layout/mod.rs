//! Where everything in a job lies in tile memory. All tiles of a job share one layout.

mod apart;
mod arguments;
mod demands;
mod named;
mod place;
mod reach;
mod select;
mod space;
mod state;
mod worst;

use std::collections::HashMap;

use ipujit_ir::layout::{MEMORY_BASE, MEMORY_BYTES, MEMORY_END};
use ipujit_tile::{Region, RegionKind};

use crate::class::kind_of;
use crate::cpp::Modules;
use crate::error::Site;
use crate::program::Symbols;
use crate::tensor::Form;
use crate::{DType, Error, Job, Program, Result, Vertex, VertexKind};
use apart::Claims;
use arguments::Arguments;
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

/// A vertex whose entry and state have addresses.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Call {
    pub(crate) kind: VertexKind,
    pub(crate) entry: u32,
    pub(crate) state: u32,
    pub(crate) arguments: Arguments,
    /// The index of its class in the program, if it is called by name.
    pub(crate) class: Option<usize>,
    /// If so, it may have no `entry`.
    pub(crate) runs_cpp: bool,
}

/// Something that a field can point into.
#[derive(Clone, Debug)]
enum Target {
    /// An index into [`Job::tensors`].
    Tensor(usize),
    /// The address of each field, and of the end.
    Struct(Vec<u32>),
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    /// The job's tensors in order, then its structs and vertex state.
    pub(crate) regions: Vec<Region>,
    /// The address and contents of everything but the tensors.
    pub(crate) records: Vec<(u32, Vec<u8>)>,
    /// The job's vertices in order.
    pub(crate) calls: Vec<Call>,
    /// The names by which code knows tensors.
    pub(crate) symbols: Symbols,
    pub(crate) modules: Modules,
    /// The type of each tensor.
    dtypes: Vec<DType>,
    targets: HashMap<String, Target>,
    free: Space,
}

impl Layout {
    /// Lays out `job`, in the usual way or as unluckily as its placement seed can.
    pub(crate) fn new(job: &Job) -> Result<Self> {
        let mut free = Space::whole_memory();
        free.remove(&(MEMORY_BASE..job.program.ir().end));
        free.remove(&ipujit_tile::stacks::RESERVED);
        let modules = Modules::of(&job.program, job.with_twins)?;
        modules.memory().for_each(|range| free.remove(&range));
        let (dtypes, targets) = (job.tensors.iter().map(|(_, buffer)| buffer.form.dtype).collect(), HashMap::new());
        let mut layout =
            Self { regions: vec![], records: vec![], calls: vec![], symbols: vec![], modules, dtypes, targets, free };
        layout.add_tensors(job)?;
        layout.add_structs(job)?;
        for vertex in &job.vertices {
            let call = layout.add_vertex(vertex, &job.program)?;
            layout.calls.push(call);
        }
        Ok(layout)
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

    pub(crate) fn tensors(&self) -> impl Iterator<Item = &Region> {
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

    fn add_tensors(&mut self, job: &Job) -> Result<()> {
        for (index, (name, buffer)) in job.tensors.iter().enumerate() {
            self.name(name, Target::Tensor(index), &buffer.site)?;
        }
        let names = job.tensors.iter().map(|(name, _)| name.as_str());
        let (claims, memberships) = Claims::new(job, |name| self.tensor_among(name, names.clone()))?;
        let (mut requests, mut forms) = (Vec::new(), Vec::new());
        for ((name, buffer), memberships) in job.tensors.iter().zip(memberships) {
            let form = buffer.form_on_tile(job.tiles).map_err(|error| error.at(&buffer.site))?;
            let bytes = size_on_tile(name, &form, job.tiles).map_err(|error| error.at(&buffer.site))?;
            requests.push(Request { name, buffer, bytes, memberships });
            forms.push(form);
        }
        let padding = job.sanitizer.over_read.clamp(TENSOR_PADDING, MEMORY_BYTES as u32);
        let widened = |error: Error| match padding {
            TENSOR_PADDING => error,
            _ => error.note(format!("`over_read` makes each tensor take {padding} bytes of padding")),
        };
        let addresses = place::place(&requests, claims, padding, job.placement, &mut self.free).map_err(widened)?;
        for ((request, form), address) in requests.iter().zip(forms).zip(addresses) {
            let region =
                Region::tensor(request.name, address, form.dtype.size() as u32, &form.shape).of(form.dtype.number());
            if let Some(symbol) = &request.buffer.symbol {
                self.add_symbol(symbol, address).map_err(|error| error.at(&request.buffer.site))?;
            }
            let is_defined =
                request.buffer.data.is_some() || request.buffer.fill.is_some() || request.buffer.is_written_by_cpp;
            let region = if is_defined { region } else { region.without_data() };
            self.regions.push(if request.buffer.expected.is_some() { region.with_expectation() } else { region });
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
    fn add_structs(&mut self, job: &Job) -> Result<()> {
        let (first, mut records) = (self.regions.len(), Vec::new());
        for structure in &job.structs {
            let record = Record::new(&structure.fields);
            let address =
                self.reserve(structure.name.clone(), record.bytes).map_err(|error| error.at(&structure.site))?;
            let bounds = record.offsets.iter().chain([&record.bytes]).map(|&offset| address + offset as u32);
            self.name(&structure.name, Target::Struct(bounds.collect()), &structure.site)?;
            records.push(record);
        }
        records.iter().zip(first..).try_for_each(|(record, region)| record.fill(region, self, &job.program))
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
        let address = address.ok_or_else(|| no_room().note(memory_limit()))?;
        self.free.remove(&(address..address + padded));
        self.regions.push(Region::new(name, RegionKind::State, address, size));
        Ok(address)
    }
}

/// The note for something that finds no room.
fn memory_limit() -> String {
    format!("the limit is {} KiB for code, stacks, tensors, structs and state, with their padding", MEMORY_BYTES >> 10)
}

fn size_on_tile(name: &str, form: &Form, tiles: usize) -> Result<u32> {
    if form.bytes() <= MEMORY_BYTES {
        return Ok(form.bytes() as u32);
    }
    let message =
        format!("tensor `{name}` needs {} bytes on a tile; the limit is the tile's {MEMORY_BYTES}", form.bytes());
    let more = if tiles == 1 { "several" } else { "more" };
    Err(Error::input(message).help(format!("split it among {more} tiles with `tiles` and `sharded = true`")))
}
