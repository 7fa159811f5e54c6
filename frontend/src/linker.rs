//! The objects of a program, kept so that it can be linked again with other addresses.

use std::sync::Arc;

use ipujit_ir::Program;

use crate::errors::Errors;
use crate::object::Object;
use crate::{Diagnostic, Options, Source, compiled, library, link};

/// Assembled sources, with all that they need from libraries.
pub struct Linker {
    objects: Vec<Arc<Object>>,
    wanted: Vec<String>,
    options: Options,
    warnings: Vec<Diagnostic>,
}

impl Linker {
    /// Assembles `sources`, and searches [`Options::library`] for the `wanted` symbols and for those that they lack.
    pub fn gather(sources: &[Source], options: &Options, wanted: &[String]) -> Result<Self, Diagnostic> {
        let mut room = link::Room::default();
        let (mut objects, mut errors) = (Vec::new(), Errors::default());
        for source in sources {
            for object in errors.keep(compiled::objects(source, options))?.into_iter().flatten() {
                objects.push(room.admit(object).map_err(|error| errors.ending_in(error))?);
            }
        }
        errors.check()?;
        let mut warnings = Vec::new();
        library::complete(&mut objects, sources, wanted, options, &mut warnings)?;
        let objects = objects.into_iter().map(Arc::new).collect();
        Ok(Self { objects, wanted: wanted.to_vec(), options: options.clone(), warnings })
    }

    /// The program as assembly that assembles again, with each line's address and source in a comment.
    pub fn listing(&self) -> Result<String, Diagnostic> {
        link::listing(&self.objects, self.options.arch)
    }

    /// The program and its warnings. Each `provided` symbol has the address beside it, and replaces a weak
    /// definition. Nothing moves on their account.
    pub fn link(&self, provided: &[(String, u32)]) -> Result<(Program, Vec<Diagnostic>), Diagnostic> {
        let mut warnings = self.warnings.clone();
        let program = link::link(&self.objects, &self.wanted, provided, &self.options, &mut warnings)?;
        Ok((program, warnings))
    }
}
