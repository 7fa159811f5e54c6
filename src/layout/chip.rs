//! The layouts of all tiles. Tiles that hold the same shapes and run the same vertices share one.

use ipujit_inspect::NamedRegion;

use std::collections::{HashMap, HashSet};

use super::{Holding, Layout, Mapping, Mark};
use crate::cpp::Modules;
use crate::job::{Content, Struct, Tiles};
use crate::{Error, Field, Job, Result, Vertex};

#[derive(Debug)]
pub(crate) struct Chip {
    /// For each tensor of the job.
    pub(crate) mappings: Vec<Mapping>,
    /// In the order of the first tile that has each.
    pub(crate) layouts: Vec<Layout>,
    /// For each tile, the position of its layout.
    pub(crate) positions: Vec<usize>,
    /// The compiled C++, which every tile holds.
    pub(crate) modules: Modules,
}

impl Chip {
    /// Gives the tensors and structs their places. The state of vertices is added as steps are planned.
    pub(crate) fn new(job: &Job) -> Result<Self> {
        let mappings = job
            .tensors
            .iter()
            .map(|(_, buffer)| Mapping::new(buffer, job.tiles).map_err(|error| error.at(&buffer.site)));
        let mappings = mappings.collect::<Result<Vec<_>>>()?;
        let vertices = job.vertices();
        let confined = vertices_by_tile(
            vertices.iter().copied().enumerate().filter(|(_, vertex)| vertex.tiles.is_some()),
            job.tiles,
        )?;
        let (mut known, mut firsts) = (HashMap::new(), Vec::new());
        let position = |tile| {
            let rows: Vec<_> = mappings.iter().map(|mapping| mapping.rows_on(tile)).collect();
            *known.entry((rows, &confined[tile])).or_insert_with(|| {
                firsts.push(tile);
                firsts.len() - 1
            })
        };
        let positions = (0..job.tiles).map(position).collect();

        let modules = Modules::of(&job.program, job.with_twins)?;
        let pins =
            if firsts.len() > 1 { symbol_addresses(job, &modules, &mappings)? } else { vec![None; mappings.len()] };
        let structs = Structs::new(job, &vertices);
        let layout = |tile: usize| {
            let holding = |(mapping, &pin): (&Mapping, _)| Holding {
                form: mapping.form_of(mapping.on(tile)),
                is_held: mapping.on(tile).is_some(),
                pin,
            };
            let holdings: Vec<_> = mappings.iter().zip(&pins).map(holding).collect();
            let structs = structs.beside(confined[tile].iter().map(|&index| vertices[index]));
            Layout::new(job, &modules, &holdings, &structs)
                .map_err(|error| if job.tiles > 1 { on_tile(error, tile) } else { error })
        };
        Ok(Self { layouts: firsts.into_iter().map(layout).collect::<Result<_>>()?, mappings, positions, modules })
    }

    pub(crate) fn layout(&self, tile: usize) -> &Layout {
        &self.layouts[self.positions[tile]]
    }

    /// The index of the tensor called `name`.
    pub(crate) fn tensor(&self, name: &str) -> Result<usize> {
        self.layouts[0].tensor(name)
    }

    /// Where `tile` keeps its part of a tensor.
    pub(crate) fn region(&self, tensor: usize, tile: usize) -> &NamedRegion {
        &self.layout(tile).regions[tensor]
    }

    /// Names the tile in an error about its layout, unless all are alike.
    pub(crate) fn blame(&self, error: Error, tile: usize) -> Error {
        if self.layouts.len() > 1 { on_tile(error, tile) } else { error }
    }

    pub(crate) fn marks(&self) -> Vec<Mark> {
        self.layouts.iter().map(Layout::mark).collect()
    }

    /// Frees the state that has been added since `marks` were taken.
    pub(crate) fn rewind(&mut self, marks: Vec<Mark>) {
        self.layouts.iter_mut().zip(marks).for_each(|(layout, mark)| layout.rewind(mark));
    }
}

fn on_tile(error: Error, tile: usize) -> Error {
    error.note(format!("this is on tile {tile}"))
}

/// For each tile, the indices of those of the numbered `vertices` that run on it.
pub(crate) fn vertices_by_tile<'a>(
    vertices: impl Iterator<Item = (usize, &'a Vertex)>,
    tiles: usize,
) -> Result<Vec<Vec<usize>>> {
    let mut members = vec![vec![]; tiles];
    for (index, vertex) in vertices {
        let named = Tiles::numbers(vertex.tiles.as_ref(), tiles).map_err(|error| error.at(&vertex.site))?;
        if named.is_empty() {
            return Err(Error::input("a vertex must run on at least one tile").at(&vertex.site));
        }
        named.into_iter().for_each(|tile| members[tile].push(index));
    }
    Ok(members)
}

/// All tiles run one linked program, so a tensor that code can name has one address, with room for its largest shard.
fn symbol_addresses(job: &Job, modules: &Modules, mappings: &[Mapping]) -> Result<Vec<Option<u32>>> {
    let buffers = || job.tensors.iter().map(|(_, buffer)| buffer);
    if buffers().all(|buffer| buffer.symbol.is_none()) {
        return Ok(vec![None; mappings.len()]);
    }
    let holdings = buffers().zip(mappings).map(|(buffer, mapping)| {
        let is_held = buffer.symbol.is_some() || buffer.address.is_some();
        Holding { form: mapping.form_of(is_held.then(|| mapping.largest())), is_held, pin: None }
    });
    let layout = Layout::new(job, modules, &holdings.collect::<Vec<_>>(), &[])?;
    Ok(buffers().zip(&layout.regions).map(|(buffer, region)| buffer.symbol.as_ref().map(|_| region.address)).collect())
}

/// Finds the structs that a tile needs. One that only confined vertices lead to is left off the other tiles, where what
/// it points to may be missing.
struct Structs<'a> {
    positions: HashMap<&'a str, usize>,
    all: &'a [Struct],
    everywhere: HashSet<usize>,
}

impl<'a> Structs<'a> {
    fn new(job: &'a Job, vertices: &[&'a Vertex]) -> Self {
        let positions = job.structs.iter().enumerate().map(|(position, each)| (each.name.as_str(), position)).collect();
        let mut structs = Self { positions, all: &job.structs, everywhere: HashSet::new() };
        let (confined, free): (Vec<&Vertex>, Vec<_>) = vertices.iter().partition(|vertex| vertex.tiles.is_some());
        let local = structs.reached_from(confined.into_iter().flat_map(Vertex::all_fields));
        let others = || (0..job.structs.len()).filter(|position| !local.contains(position));
        let roots =
            free.into_iter().flat_map(Vertex::all_fields).chain(others().flat_map(|at| &job.structs[at].fields));
        structs.everywhere = structs.reached_from(roots).into_iter().chain(others()).collect();
        structs
    }

    /// Those of a tile with these confined vertices, in the job's order.
    fn beside(&self, confined: impl Iterator<Item = &'a Vertex>) -> Vec<&'a Struct> {
        let mut positions =
            Vec::from_iter(self.reached_from(confined.flat_map(Vertex::all_fields)).union(&self.everywhere).copied());
        positions.sort_unstable();
        positions.into_iter().map(|position| &self.all[position]).collect()
    }

    fn reached_from(&self, fields: impl Iterator<Item = &'a Field>) -> HashSet<usize> {
        let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(fields));
        while let Some(field) = pending.pop() {
            let slices = match &field.content {
                Content::Pointer(_, slice) => std::slice::from_ref(slice),
                Content::VectorList { vectors, .. } => vectors,
                _ => &[],
            };
            let named = slices.iter().filter_map(|slice| self.positions.get(slice.name.as_str()));
            pending.extend(
                named.filter(|&&position| reached.insert(position)).flat_map(|&position| &self.all[position].fields),
            );
        }
        reached
    }
}
