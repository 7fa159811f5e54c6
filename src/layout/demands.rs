//! Passes on to the tensors what the classes of a job's vertices ask of them.

use ipujit_ir::class::{Class, Encoding, Holds};

use super::place::PROMISED_ALIGNMENT;
use crate::{Argument, Buffer, Job, Region, Result, Step};

impl Job {
    /// What a tensor says of itself stands, and is checked once it has an address.
    pub(crate) fn meet_demands(&mut self) -> Result<()> {
        let (program, stated) =
            (self.program.clone(), self.tensors.iter().map(|(_, buffer)| buffer.align).collect::<Vec<_>>());
        for vertex in Step::vertices(&self.steps.clone()) {
            let Some(fields) = &vertex.fields else { continue };
            let (_, class) = program.class(&vertex.entry).map_err(|error| error.at(&vertex.site))?;
            for (member, argument) in
                class.members.iter().filter_map(|member| Some((member, given(fields, &member.name)?)))
            {
                let Some(edge) = member.holds.edge() else { continue };
                let names = argument.tensors();
                for ((_, buffer), stated) in
                    self.tensors.iter_mut().zip(&stated).filter(|((name, _), _)| names.contains(&&**name))
                {
                    demand(buffer, edge.reference, stated.is_some());
                    buffer.is_written_by_cpp |= !class.external && edge.is_written();
                }
            }
            for constraint in &class.constraints {
                self.constrain(class, fields, constraint, &vertex.site);
            }
        }
        Ok(())
    }

    /// Poplar's constraints are `elem(*a) != elem(*b)`, the same of `region`, and `upper(*a)`.
    fn constrain(&mut self, class: &Class, fields: &[(String, Argument)], constraint: &str, site: &crate::error::Site) {
        let term = |text: &str| {
            let (function, field) = text.trim().strip_suffix(')')?.split_once('(')?;
            let (field, depth) = (field.trim_matches(['*', ' ']), field.matches('*').count());
            let member = class.members.iter().find(|member| member.name == field)?;
            // One star on a vector of edges means its table, which has no tensor.
            (depth == 2 || matches!(member.holds, Holds::Edge(_))).then_some(())?;
            let names = given(fields, field)?.tensors().into_iter();
            Some((
                function.trim().to_owned(),
                names
                    .filter(|name| self.tensors.iter().any(|(known, _)| known == name))
                    .map(str::to_owned)
                    .collect::<Vec<_>>(),
            ))
        };
        let terms: Option<Vec<_>> = constraint.split("!=").map(term).collect();
        let mut put = |names: &[String], region| {
            let tensors = self.tensors.iter_mut().filter(|(name, _)| names.contains(name));
            tensors.for_each(|(_, buffer)| buffer.region = buffer.region.or(Some(region)));
        };
        match terms.as_deref() {
            Some([(function, names)]) if function == "upper" => put(names, Region::Interleaved),
            Some([(function, first), (_, second)]) if function == "region" => {
                put(first, Region::Plain);
                put(second, Region::Interleaved);
            }
            // Parts of one tensor cannot be moved apart.
            Some([(_, first), (_, second)]) => {
                let others = second.iter().filter(|name| !first.contains(name)).cloned().collect();
                self.apart.push((vec![first.clone(), others], site.clone()));
            }
            _ => {}
        }
    }
}

fn given<'a>(fields: &'a [(String, Argument)], name: &str) -> Option<&'a Argument> {
    fields.iter().find(|(known, _)| known == name).map(|(_, argument)| argument)
}

fn demand(buffer: &mut Buffer, reference: ipujit_ir::class::Reference, has_own_align: bool) {
    let align = reference.least_align();
    buffer.least_align = buffer.least_align.max(align);
    if !has_own_align && align > PROMISED_ALIGNMENT {
        buffer.align = buffer.align.max(Some(align));
    }
    let region = match reference.encoding {
        _ if reference.interleaved => Some(Region::Interleaved),
        Encoding::ScaledPtr32 | Encoding::ScaledPtr64 | Encoding::DeltaN => Some(Region::Plain),
        _ => None,
    };
    buffer.region = buffer.region.or(region.filter(|_| buffer.address.is_none()));
}
