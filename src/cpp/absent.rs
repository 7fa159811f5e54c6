//! Stands in for the C++ sources of a program when the `cpp` feature is off. A program then has none.

use std::ops::Range;

use ipujit_frontend::{Options, Source};
use ipujit_ir::class::Class;
use ipujit_tile::Tile;

use crate::layout::Call;
use crate::machine::Setup;
use crate::{Error, Program, Result};

pub(crate) struct Cpp;

#[derive(Clone, Debug)]
pub(crate) struct Modules;

fn refusal() -> Error {
    Error::input("this build of ipujit cannot compile C++").help("build it with the `cpp` feature")
}

impl Cpp {
    pub(crate) fn gather(sources: Vec<Source>, _: &Options, _: &[String]) -> Result<Self> {
        if sources.is_empty() { Ok(Self) } else { Err(refusal()) }
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = &Class> {
        std::iter::empty()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::empty()
    }

    pub(crate) fn resolve(&self, _: &str) -> Option<&Class> {
        None
    }
}

impl Modules {
    pub(crate) fn of(_: &Program, _: bool) -> Result<Self> {
        Ok(Self)
    }

    pub(crate) fn memory(&self) -> impl Iterator<Item = Range<u32>> {
        std::iter::empty()
    }

    pub(crate) fn load(&self, _: &mut Tile) {}

    pub(crate) fn check_assembly(&self) -> Result<()> {
        Ok(())
    }
}

impl Setup {
    pub(crate) fn call_cpp(&self, _: usize, _: &mut Tile, _: Call) -> Result<()> {
        Err(refusal())
    }
}
