//! Reading, writing, checking and saving the tensors of a machine.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ipujit_frontend::Diagnostic;
use ipujit_tile::{Region, Tile, with_standard_floats};

use super::Machine;
use crate::tensor::{Differences, Form, write_npy_header};
use crate::{Buffer, Error, Mismatch, Result, Tensor};

impl Machine {
    /// The names of the tensors, in the order of the job.
    pub fn tensors(&self) -> impl Iterator<Item = &str> {
        self.setup.job.tensors.iter().map(|(name, _)| name.as_str())
    }

    /// The address of a tensor, which is the same on every tile.
    pub fn address(&self, name: &str) -> Result<u32> {
        Ok(self.find(name)?.1.address)
    }

    /// The whole of a tensor: the parts of all tiles if it is sharded, and otherwise tile 0's copy.
    pub fn read(&self, name: &str) -> Result<Tensor> {
        let (buffer, region) = self.find(name)?;
        Ok(Tensor {
            form: buffer.form.clone(),
            bytes: Arc::new(self.parts(buffer, region).collect::<Vec<_>>().concat()),
        })
    }

    /// What one tile holds of a tensor.
    pub fn read_tile(&self, tile: usize, name: &str) -> Result<Tensor> {
        let (buffer, region) = self.find(name)?;
        Tensor::from_bytes(
            buffer.form.dtype,
            &region.shape,
            memory(&self.tiles[self.tile_index(tile)?], region).to_vec(),
        )
    }

    /// Replaces the whole of a tensor, on all tiles. `data` must have its type and number of elements.
    pub fn write(&mut self, name: &str, data: &Tensor) -> Result<()> {
        let index = self.setup.layout.tensor(name)?;
        let (buffer, region) = (&self.setup.job.tensors[index].1, &self.setup.layout.regions[index]);
        check_fit(name, &buffer.form, data)?;
        for (id, tile) in self.tiles.iter_mut().enumerate() {
            memory_mut(tile, region).copy_from_slice(part(data, buffer, region, id));
        }
        Ok(())
    }

    /// Replaces what one tile holds of a tensor. With [`Machine::read_tile`], this moves data between tiles.
    pub fn write_tile(&mut self, tile: usize, name: &str, data: &Tensor) -> Result<()> {
        let (tile, index) = (self.tile_index(tile)?, self.setup.layout.tensor(name)?);
        let (buffer, region) = (&self.setup.job.tensors[index].1, &self.setup.layout.regions[index]);
        check_fit(name, &Form::new(buffer.form.dtype, &region.shape), data)?;
        memory_mut(&mut self.tiles[tile], region).copy_from_slice(data.as_bytes());
        Ok(())
    }

    /// Compares each tensor with what it expects, on every tile.
    pub fn check(&self) -> Result<()> {
        self.check_tiles(0..self.tiles.len())
    }

    pub(crate) fn check_tiles(&self, ids: Range<usize>) -> Result<()> {
        let mismatch = |(buffer, region)| with_standard_floats(|| self.mismatch(buffer, region, ids.clone()));
        let mut wrong = self.all().filter_map(mismatch);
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
        for (buffer, region) in self.all() {
            let [staged, target] = [staging.path(), folder].map(|folder| folder.join(format!("{}.npy", region.name)));
            self.save_one(buffer, region, &staged).map_err(|cause| Error::io("write", &target, cause))?;
            moves.push((staged, target));
        }
        moves.iter().try_for_each(|(staged, target)| {
            fs::rename(staged, target).map_err(|cause| Error::io("write", target, cause))
        })
    }

    fn save_one(&self, buffer: &Buffer, region: &Region, path: &Path) -> io::Result<()> {
        // `create_new` catches names that differ only in case, where the file system ignores it.
        let mut file = BufWriter::new(File::create_new(path)?);
        write_npy_header(&buffer.form, &mut file)?;
        self.parts(buffer, region).try_for_each(|part| file.write_all(part))?;
        file.flush()
    }

    fn mismatch(&self, buffer: &Buffer, region: &Region, ids: Range<usize>) -> Option<Error> {
        let (expected, form, name) = (buffer.expected.as_ref()?, &buffer.form, &region.name);
        let (mut differences, mut first_tile) = (Differences::default(), None);
        for (id, tile) in ids.map(|id| (id, &self.tiles[id])) {
            let start = if buffer.sharded { id * form.len() / self.tiles.len() } else { 0 };
            differences.add(
                form.dtype,
                start,
                memory(tile, region),
                part(expected, buffer, region, id),
                buffer.tolerance,
            );
            first_tile = first_tile.or((differences.count > 0).then_some(id));
            // Each tile has its own copy; one wrong copy tells enough.
            if first_tile.is_some() && !buffer.sharded {
                break;
            }
        }
        let tile =
            first_tile.map(|id| if self.tiles.len() > 1 { format!(", first on tile {id}") } else { String::new() })?;
        let title =
            format!("`{name}` differs from what is expected in {} of {} elements{tile}", differences.count, form.len());
        let &(element, actual, wanted) = differences.first.first()?;
        let size = form.dtype.size();
        let address = region.address + (element * size % region.bytes as usize) as u32;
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

    fn all(&self) -> impl Iterator<Item = (&Buffer, &Region)> {
        self.setup.job.tensors.iter().map(|(_, buffer)| buffer).zip(&self.setup.layout.regions)
    }

    fn find(&self, name: &str) -> Result<(&Buffer, &Region)> {
        let index = self.setup.layout.tensor(name)?;
        Ok((&self.setup.job.tensors[index].1, &self.setup.layout.regions[index]))
    }

    fn parts(&self, buffer: &Buffer, region: &Region) -> impl Iterator<Item = &[u8]> {
        self.tiles.iter().take(if buffer.sharded { usize::MAX } else { 1 }).map(|tile| memory(tile, region))
    }
}

fn check_fit(name: &str, form: &Form, data: &Tensor) -> Result<()> {
    if (data.dtype(), data.len()) == (form.dtype, form.len()) {
        return Ok(());
    }
    Err(Error::input(format!("`{name}` is {form}, but the data is {}", data.form)))
}

/// The bytes of `whole` that belong on tile `id`.
pub(super) fn part<'a>(whole: &'a Tensor, buffer: &Buffer, region: &Region, id: usize) -> &'a [u8] {
    let size = region.bytes as usize;
    &whole.as_bytes()[if buffer.sharded { id * size } else { 0 }..][..size]
}

fn memory<'a>(tile: &'a Tile, region: &Region) -> &'a [u8] {
    tile.shared.memory.get(region.address, region.bytes as usize).expect("the layout is within memory")
}

pub(super) fn memory_mut<'a>(tile: &'a mut Tile, region: &Region) -> &'a mut [u8] {
    tile.shared.memory.get_mut(region.address, region.bytes as usize).expect("the layout is within memory")
}
