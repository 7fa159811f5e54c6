//! Reading, writing, checking and saving the tensors of a machine.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ipujit_frontend::Diagnostic;
use ipujit_inspect::NamedRegion;
use ipujit_tile::{Tile, with_standard_floats};

use super::{Machine, Setup};
use crate::job::Action;
use crate::layout::Chip;
use crate::tensor::{Differences, TensorForm, write_npy_header};
use crate::threads::{Pace, spread};
use crate::{Error, Mismatch, Result, Step, Tensor};

impl Machine {
    /// The names of the tensors, in the order of the job.
    pub fn tensors(&self) -> impl Iterator<Item = &str> {
        self.setup.job.tensors.iter().map(|(name, _)| name.as_str())
    }

    /// The address of a tensor on the first tile that holds it. It is the same on all tiles that hold the same shapes.
    pub fn address(&self, name: &str) -> Result<u32> {
        let (chip, tensor) = (&self.setup.chip, self.setup.chip.tensor(name)?);
        Ok(chip.region(tensor, chip.mappings[tensor].shards[0].tile).address)
    }

    /// The whole of a tensor: the parts of all tiles if it is sharded, and otherwise the first tile's copy.
    pub fn read(&self, name: &str) -> Result<Tensor> {
        let tensor = self.setup.chip.tensor(name)?;
        Ok(Tensor { form: self.form(tensor).clone(), bytes: Arc::new(self.parts(tensor).collect::<Vec<_>>().concat()) })
    }

    /// What one tile holds of a tensor, which may be nothing.
    pub fn read_tile(&self, tile: usize, name: &str) -> Result<Tensor> {
        let (tensor, tile) = (self.setup.chip.tensor(name)?, self.tile_index(tile)?);
        let shape = &self.setup.chip.region(tensor, tile).shape;
        Tensor::from_bytes(self.form(tensor).dtype, shape, self.part(tensor, tile).to_vec())
    }

    /// Replaces the whole of a tensor, on all tiles. `data` must have its type and number of elements.
    pub fn write(&mut self, name: &str, data: &Tensor) -> Result<()> {
        let tensor = self.setup.chip.tensor(name)?;
        check_fit(name, self.form(tensor), data).map(|()| self.overwrite(tensor, None, data))
    }

    /// Replaces what one tile holds of a tensor. Unlike a [copy](Step::copy), it takes no cycles.
    pub fn write_tile(&mut self, tile: usize, name: &str, data: &Tensor) -> Result<()> {
        let (tile, tensor) = (self.tile_index(tile)?, self.setup.chip.tensor(name)?);
        let form = TensorForm::new(self.form(tensor).dtype, &self.setup.chip.region(tensor, tile).shape);
        check_fit(name, &form, data).map(|()| self.overwrite(tensor, Some(tile), data))
    }

    fn overwrite(&mut self, tensor: usize, tile: Option<usize>, data: &Tensor) {
        self.record(|| Step::new(Action::Write { tensor, tile, data: data.clone() }));
        write_tensor(&self.setup.chip, &mut self.tiles, tensor, tile, data, |_, _| ());
    }

    /// Compares each tensor with what it expects, on every tile.
    pub fn check(&self) -> Result<()> {
        self.check_tiles(0..self.tiles.len())
    }

    pub(crate) fn check_tiles(&self, ids: Range<usize>) -> Result<()> {
        let mismatch = |tensor| with_standard_floats(|| self.mismatch(tensor, ids.clone()));
        let mut wrong =
            (0..self.setup.job.tensors.len()).filter(|&tensor| !self.is_right(tensor, &ids)).filter_map(mismatch);
        let Some(first) = wrong.next() else { return Ok(()) };
        Err(wrong.fold(first, |first, other| first.note(format!("also, {}", other.message()))))
    }

    /// Checks that [`Machine::save`] could write to `folder`, so that a run is not wasted. It leaves nothing there.
    pub fn check_save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
        tempfile::tempfile_in(nearest).map_err(|cause| Error::io("write to", folder, cause))?;
        let targets: Vec<_> = self.tensors().map(|name| folder.join(format!("{name}.npy"))).collect();
        if let Some(target) = targets.iter().find(|target| target.is_dir()) {
            return Err(Error::io("write", target, io::Error::from(io::ErrorKind::IsADirectory)));
        }
        self.setup.job.check_replacing(&targets, true)
    }

    /// Writes every tensor to `folder` as `NAME.npy`. No file is replaced until all have been written, and none that the
    /// job was read from, other than a tensor's `file` that needed no conversion.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        self.check_save(folder)?;
        let staging =
            fs::create_dir_all(folder).and_then(|()| tempfile::Builder::new().prefix(".ipujit").tempdir_in(folder));
        let staging = staging.map_err(|cause| Error::io("write to", folder, cause))?;
        let mut moves = Vec::new();
        for (tensor, name) in self.tensors().enumerate() {
            let [staged, target] = [staging.path(), folder].map(|folder| folder.join(format!("{name}.npy")));
            self.save_one(tensor, &staged).map_err(|cause| Error::io("write", &target, cause))?;
            moves.push((staged, target));
        }
        moves.iter().try_for_each(|(staged, target)| {
            fs::rename(staged, target).map_err(|cause| Error::io("write", target, cause))
        })
    }

    fn save_one(&self, tensor: usize, path: &Path) -> io::Result<()> {
        // `create_new` catches names that differ only in case, where the file system ignores it.
        let mut file = BufWriter::new(File::create_new(path)?);
        write_npy_header(self.form(tensor), &mut file)?;
        self.parts(tensor).try_for_each(|part| file.write_all(part))?;
        file.flush()
    }

    /// Quicker than a search for what is wrong, since it needs no order.
    fn is_right(&self, tensor: usize, ids: &Range<usize>) -> bool {
        let shards = self.setup.chip.mappings[tensor]
            .shards
            .iter()
            .filter(|_| self.setup.job.tensors[tensor].1.expected.is_some());
        let holders: Vec<_> = shards
            .filter(|shard| ids.contains(&shard.tile))
            .map(|shard| (shard.tile, &self.tiles[shard.tile]))
            .collect();
        let check = |(position, &holder)| {
            let first = (position > 0).then(|| holders[0]);
            self.setup.holds_rightly(tensor, holder, first).then_some(()).ok_or(())
        };
        spread(self.setup.job.threads, &Pace::default(), holders.iter().enumerate(), check).is_ok()
    }

    fn mismatch(&self, tensor: usize, ids: Range<usize>) -> Option<Error> {
        let ((name, buffer), mapping) = (&self.setup.job.tensors[tensor], &self.setup.chip.mappings[tensor]);
        let (expected, form) = (buffer.expected.as_ref()?, &buffer.form);
        let (mut differences, mut first_tile) = (Differences::default(), None);
        for shard in mapping.shards.iter().filter(|shard| ids.contains(&shard.tile)) {
            let (actual, wanted) = (self.part(tensor, shard.tile), &expected.as_bytes()[mapping.bytes(shard)]);
            differences.add(form.dtype, shard.elements.start, actual, wanted, buffer.tolerance.unwrap_or_default());
            first_tile = first_tile.or((differences.count > 0).then_some(shard.tile));
            // Each tile has its own copy; one wrong copy tells enough.
            if first_tile.is_some() && !mapping.is_sharded() {
                break;
            }
        }
        let tile =
            first_tile.map(|id| if self.tiles.len() > 1 { format!(", first on tile {id}") } else { String::new() })?;
        let title =
            format!("`{name}` differs from what is expected in {} of {} elements{tile}", differences.count, form.len());
        let &(element, actual, wanted) = differences.first.first()?;
        let size = form.dtype.size();
        let shard = mapping.on(first_tile?)?;
        let address =
            self.setup.chip.region(tensor, shard.tile).address + ((element - shard.elements.start) * size) as u32;
        let mismatch = Mismatch {
            message: title.clone(),
            tensor: Some(name.clone()),
            element: Some(element),
            actual: Some(actual.to_f64()),
            expected: Some(wanted.to_f64()),
            count: Some(differences.count),
            tile: first_tile,
            place: Some((format!("{name}{}", form.coordinates(element)), address..address + size as u32)),
            ..Mismatch::default()
        };
        let error = Error::mismatched(mismatch, Diagnostic::error(title).code("mismatch")).at(&buffer.site);
        let notes = differences
            .first
            .iter()
            .map(|(index, got, want)| format!("{name}{} is {got}, not {want}", form.coordinates(*index)));
        let placement = self.setup.job.placement.map(crate::finding::placement_note);
        Some(notes.chain(placement).fold(error, Error::note))
    }

    fn form(&self, tensor: usize) -> &TensorForm {
        &self.setup.job.tensors[tensor].1.form
    }

    fn part(&self, tensor: usize, tile: usize) -> &[u8] {
        memory(&self.tiles[tile], self.setup.chip.region(tensor, tile))
    }

    fn parts(&self, tensor: usize) -> impl Iterator<Item = &[u8]> {
        self.setup.chip.mappings[tensor].whole().iter().map(move |shard| self.part(tensor, shard.tile))
    }
}

/// A tile, with its number.
type Holder<'a> = (usize, &'a Tile);

impl Setup {
    /// Whether a tile holds what all tensors expect of it. The caller also asks that of the `other`.
    pub(super) fn is_right(&self, holder: Holder, other: Option<Holder>) -> bool {
        (0..self.job.tensors.len()).all(|tensor| self.holds_rightly(tensor, holder, other))
    }

    fn holds_rightly(&self, tensor: usize, (id, tile): Holder, other: Option<Holder>) -> bool {
        let ((_, buffer), mapping) = (&self.job.tensors[tensor], &self.chip.mappings[tensor]);
        let (Some(expected), Some(shard)) = (&buffer.expected, mapping.on(id)) else { return true };
        let (actual, mut differences) = (memory(tile, self.chip.region(tensor, id)), Differences::default());
        // A copy that equals the other stands or falls with it.
        let is_copy =
            |(id, tile): Holder| mapping.on(id).is_some() && memory(tile, self.chip.region(tensor, id)) == actual;
        if mapping.is_sharded() || !other.is_some_and(is_copy) {
            let wanted = &expected.as_bytes()[mapping.bytes(shard)];
            with_standard_floats(|| {
                differences.add(buffer.form.dtype, 0, actual, wanted, buffer.tolerance.unwrap_or_default())
            });
        }
        differences.count == 0
    }
}

fn check_fit(name: &str, form: &TensorForm, data: &Tensor) -> Result<()> {
    if (data.dtype(), data.len()) == (form.dtype, form.len()) {
        return Ok(());
    }
    Err(Error::input(format!("`{name}` is {form}, but the data is {}", data.form)))
}

/// Writes the part of a tensor that is on `tile`, or else the whole, and tells `written` of each tile and its addresses.
pub(super) fn write_tensor(
    chip: &Chip,
    tiles: &mut [Tile],
    tensor: usize,
    tile: Option<usize>,
    data: &Tensor,
    mut written: impl FnMut(usize, Range<u32>),
) {
    let mut write = |id: usize, bytes: &[u8]| {
        memory_mut(&mut tiles[id], chip.region(tensor, id)).copy_from_slice(bytes);
        written(id, chip.region(tensor, id).range());
    };
    let mapping = &chip.mappings[tensor];
    match tile {
        Some(id) => write(id, data.as_bytes()),
        None => mapping.shards.iter().for_each(|shard| write(shard.tile, &data.as_bytes()[mapping.bytes(shard)])),
    }
}

fn memory<'a>(tile: &'a Tile, region: &NamedRegion) -> &'a [u8] {
    tile.shared.memory.get(region.address, region.bytes as usize).expect("the layout is within memory")
}

pub(super) fn memory_mut<'a>(tile: &'a mut Tile, region: &NamedRegion) -> &'a mut [u8] {
    tile.shared.memory.get_mut(region.address, region.bytes as usize).expect("the layout is within memory")
}
