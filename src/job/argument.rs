//! What a field of a vertex class is given.

use crate::error::Site;
use crate::tensor::Number;
use crate::{Slice, f16};

/// The value of a field of a [named](crate::Vertex::named) vertex.
///
/// An edge takes a tensor or a contiguous part of one, written as in NumPy: `"x"`, `"x[1:]"`, `"m[2, :4]"`. A vector of
/// edges takes a list of those, or one tensor for its rows. Other fields take a number or a list of numbers, which are
/// converted to the field's type if they fit it.
#[derive(Clone, Debug)]
pub struct Argument {
    pub(crate) given: Given,
    pub(crate) site: Site,
}

#[derive(Clone, Debug)]
pub(crate) enum Given {
    Number(Number),
    /// A tensor's name, and perhaps a subscript.
    Text(String),
    Slice(Slice),
    List(Vec<Argument>),
}

impl Argument {
    pub(crate) fn new(given: Given) -> Self {
        Self { given, site: Site::default() }
    }

    /// The names of the tensors that it mentions.
    pub(crate) fn tensors(&self) -> Vec<&str> {
        match &self.given {
            Given::Number(_) => vec![],
            Given::Text(text) => Vec::from_iter(text.split('[').next().map(str::trim)),
            Given::Slice(slice) => vec![&slice.name],
            Given::List(items) => items.iter().flat_map(Self::tensors).collect(),
        }
    }
}

macro_rules! conversions {
    ($($kind:ty),* => |$value:ident| $given:expr) => {$(
        impl From<$kind> for Argument {
            fn from($value: $kind) -> Self {
                Self::new($given)
            }
        }
    )*};
}

conversions!(&str, String => |text| Given::Text(text.to_string()));
conversions!(Slice => |slice| Given::Slice(slice));
conversions!(bool, u8, i8, u16, i16, u32, i32, u64, i64 => |value| Given::Number(Number::Integer(value.into())));
conversions!(usize => |value| Given::Number(Number::Integer(value as i128)));
conversions!(f16, f32 => |value| Given::Number(Number::Float(value.into())));
conversions!(f64 => |value| Given::Number(Number::Float(value)));

impl<T: Into<Argument>> From<Vec<T>> for Argument {
    fn from(items: Vec<T>) -> Self {
        Self::new(Given::List(items.into_iter().map(T::into).collect()))
    }
}

impl<T: Into<Argument>, const N: usize> From<[T; N]> for Argument {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}
