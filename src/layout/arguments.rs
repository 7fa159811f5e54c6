//! The values that a routine is given in registers.

use ipujit_ir::layout::WORKERS;
use ipujit_ir::{ARegs, MReg, StateSet};
use ipujit_tile::{ContextId, Observer, Tile};

use super::{Layout, state};
use crate::job::Content;
use crate::{DType, Error, Program, Result, Vertex, VertexKind};

/// What the registers of a vertex's first contexts are set to before it starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arguments {
    kind: VertexKind,
    /// Who runs a worker vertex.
    worker: usize,
    given: StateSet,
    main: [u32; MReg::WRITABLE],
    aux: [u32; ARegs::WRITABLE],
}

impl Arguments {
    pub(super) fn new(vertex: &Vertex, layout: &mut Layout, program: &Program) -> Result<Self> {
        let mut arguments = Self { kind: vertex.kind, worker: 0, given: StateSet::NONE, main: [0; _], aux: [0; _] };
        for (name, field) in &vertex.registers {
            let words = words(&field.content, layout, program);
            words.and_then(|words| arguments.set(name, &words)).map_err(|error| error.at(&field.site))?;
        }
        if arguments.in_place_of_state().is_some() && !vertex.state.is_empty() {
            let error = Error::input("`m0` holds the address of a supervisor's state, so it cannot have a value too");
            return Err(error.at(&vertex.site));
        }
        Ok(arguments)
    }

    /// A supervisor is started with the address of its state in `$m0`, unless that is given.
    pub(super) fn in_place_of_state(&self) -> Option<u32> {
        (self.kind == VertexKind::Supervisor && self.given.main & 1 != 0).then_some(self.main[0])
    }

    pub(super) fn on_worker(self, worker: usize) -> Self {
        Self { worker, ..self }
    }

    pub(crate) fn load(&self, tile: &mut Tile) {
        let copy = |file: &mut [u32], values: &[u32], given: u16| {
            (0..values.len()).filter(|index| given >> index & 1 != 0).for_each(|index| file[index] = values[index]);
        };
        for id in self.contexts() {
            copy(&mut tile.contexts[id.index()].m, &self.main, self.given.main);
            copy(&mut tile.contexts[id.index()].a, &self.aux, self.given.aux);
        }
    }

    pub(crate) fn announce(&self, tool: &mut impl Observer) {
        self.contexts().iter().for_each(|&id| tool.given(id, self.given));
    }

    fn contexts(&self) -> &'static [ContextId] {
        match self.kind {
            _ if self.given == StateSet::NONE => &[],
            VertexKind::Worker => &ContextId::ALL[self.worker..=self.worker],
            VertexKind::Multi => &ContextId::ALL[..WORKERS],
            VertexKind::Supervisor => &[ContextId::SUPERVISOR],
        }
    }

    /// Puts `words` in the register called `name` and those after it.
    fn set(&mut self, name: &str, words: &[u32]) -> Result<()> {
        let is_supervisor = self.kind == VertexKind::Supervisor;
        let choices = if is_supervisor {
            "a supervisor can be given m0 to m9; m10 holds its return address, and m11 its stack"
        } else {
            "a worker can be given m0 to m11, and a0 to a7"
        };
        let unknown = || Error::input(format!("`{name}` is not a register that can be given a value")).note(choices);
        let (file, number) = name.strip_prefix('$').unwrap_or(name).split_at_checked(1).ok_or_else(unknown)?;
        let (values, given) = match file {
            "m" if is_supervisor => (&mut self.main[..MReg::LINK.index()], &mut self.given.main),
            "m" => (&mut self.main[..], &mut self.given.main),
            "a" if !is_supervisor => (&mut self.aux[..], &mut self.given.aux),
            _ => return Err(unknown()),
        };
        let first = number.parse::<usize>().ok().filter(|&first| first < values.len()).ok_or_else(unknown)?;
        for (index, &word) in (first..).zip(words) {
            let no_room = || Error::input(format!("the value of `{name}` needs the next register too")).note(choices);
            *values.get_mut(index).ok_or_else(no_room)? = word;
            if *given >> index & 1 != 0 {
                return Err(Error::input(format!("`{file}{index}` is given two values")));
            }
            *given |= 1 << index;
        }
        Ok(())
    }
}

/// A field as whole registers. A narrow signed number keeps its sign, as in a call from C.
fn words(content: &Content, layout: &mut Layout, program: &Program) -> Result<Vec<u32>> {
    let bits = state::encode(content, layout, program)?;
    Ok(match content {
        Content::Value(DType::I8, _) => vec![bits as i8 as u32],
        Content::Value(DType::I16, _) => vec![bits as i16 as u32],
        _ => [bits as u32, (bits >> 32) as u32][..state::size_of(content).div_ceil(4)].to_vec(),
    })
}
