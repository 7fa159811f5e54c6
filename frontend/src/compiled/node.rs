//! Reads Cap'n Proto structs by position, for want of a schema.

use capnp::message::{Reader, ReaderOptions};
// Any generated struct can stand for any other, as only its raw sections are read.
use capnp::schema_capnp::annotation as any_struct;
use capnp::serialize::{self, OwnedSegments};
use capnp::traits::FromPointerReader;
use capnp::{any_pointer_list, raw, serialize_packed, struct_list, text};

use super::{Budget, Problem};
use crate::limits::OBJECT_BYTES;

pub(super) type Message = Reader<OwnedSegments>;

/// The message in `bytes`, packed or not.
pub(super) fn message(bytes: &[u8]) -> Result<Message, Problem> {
    let options = *ReaderOptions::new().traversal_limit_in_words(Some(OBJECT_BYTES / 8));
    // A plain message starts with a small count of segments. Packing would have removed the zeros in it.
    let is_plain = bytes.get(1..4) == Some(&[0; 3]);
    Ok(if is_plain { serialize::read_message(bytes, options) } else { serialize_packed::read_message(bytes, options) }?)
}

/// A struct.
#[derive(Clone, Copy)]
pub(super) struct Node<'m>(any_struct::Reader<'m>);

impl<'m> Node<'m> {
    pub(super) fn root(message: &'m Message) -> Result<Self, Problem> {
        Ok(Self(message.get_root()?))
    }

    /// The 16 bits at this byte of its data.
    pub(super) fn half(self, byte: usize) -> u16 {
        u16::from_le_bytes(self.data(byte))
    }

    /// The 32 bits at this byte of its data.
    pub(super) fn word(self, byte: usize) -> u32 {
        u32::from_le_bytes(self.data(byte))
    }

    pub(super) fn pointers(self) -> u32 {
        raw::get_struct_pointer_section(self.0).len()
    }

    pub(super) fn child(self, pointer: u32) -> Result<Self, Problem> {
        self.follow(pointer).map(Self)
    }

    pub(super) fn children(self, pointer: u32, budget: &mut Budget) -> Result<Vec<Self>, Problem> {
        let list: struct_list::Reader<any_struct::Owned> = self.follow(pointer)?;
        list.iter().map(|child| budget.spend(Budget::ENTRY).map(|()| Self(child))).collect()
    }

    pub(super) fn text(self, pointer: u32, budget: &mut Budget) -> Result<String, Problem> {
        budget.name(self.follow::<text::Reader>(pointer)?.as_bytes())
    }

    pub(super) fn texts(self, pointer: u32, budget: &mut Budget) -> Result<Vec<String>, Problem> {
        let list: any_pointer_list::Reader = self.follow(pointer)?;
        list.iter().map(|each| budget.name(each?.get_as::<text::Reader>()?.as_bytes())).collect()
    }

    pub(super) fn blobs(self, pointer: u32, budget: &mut Budget) -> Result<Vec<&'m [u8]>, Problem> {
        let list: any_pointer_list::Reader = self.follow(pointer)?;
        list.iter().map(|each| budget.spend(0).and_then(|()| Ok(each?.get_as()?))).collect()
    }

    /// What a struct is too short for is zero.
    fn data<const N: usize>(self, byte: usize) -> [u8; N] {
        raw::get_struct_data_section(self.0).get(byte..).and_then(<[u8]>::first_chunk).map_or([0; N], |bytes| *bytes)
    }

    fn follow<T: FromPointerReader<'m>>(self, pointer: u32) -> Result<T, Problem> {
        let found = raw::get_struct_pointer_section(self.0).try_get(pointer);
        Ok(found.ok_or_else(|| Problem::new("is not laid out as the `.gp` files that ipujit knows"))?.get_as()?)
    }
}
