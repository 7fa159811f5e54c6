//! Keeps tensors where the fields that point to them can reach.

use std::collections::HashMap;

use ipujit_ir::layout::{CODE_BASE, INTERLEAVED_BASE};

use crate::job::Content;
use crate::{Job, Pointer, Region, Slice, Vertex};

impl Job {
    /// What a tensor says of itself stands, and is checked once it has an address.
    pub(crate) fn keep_in_reach(&mut self) {
        let of_vertices = self.vertices().into_iter().flat_map(Vertex::all_fields);
        let mut needs: HashMap<String, (u32, bool)> = HashMap::new();
        for field in of_vertices.chain(self.structs.iter().flat_map(|each| &each.fields)) {
            let (slices, align, is_low) = demand(&field.content);
            for slice in slices {
                let need = needs.entry(slice.name.clone()).or_default();
                *need = (need.0.max(align), need.1 || is_low);
            }
        }
        for (name, buffer) in &mut self.tensors {
            let Some(&(align, is_low)) = needs.get(name) else { continue };
            buffer.least_align = buffer.least_align.max(align);
            // One too large for the plain region may still begin there.
            let fits = buffer.form.bytes() / self.tiles < (INTERLEAVED_BASE - CODE_BASE) as usize;
            if is_low && fits && buffer.address.is_none() {
                buffer.region = buffer.region.or(Some(Region::Plain));
            }
        }
    }
}

/// What a field points to, the alignment that it needs there, and whether it reaches only low addresses.
fn demand(content: &Content) -> (&[Slice], u32, bool) {
    match content {
        Content::Pointer(Pointer::Scaled32, slice) => (std::slice::from_ref(slice), 4, true),
        Content::Pointer(Pointer::Scaled64, slice) => (std::slice::from_ref(slice), 8, true),
        Content::Pointer(Pointer::Scaled128, slice) => (std::slice::from_ref(slice), 16, false),
        Content::VectorList { vectors, align: Some(align @ (2 | 4 | 8 | 16)) } => (vectors, *align, false),
        _ => (&[], 1, false),
    }
}
