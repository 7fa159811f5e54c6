//! Keeps the tensors that a job says must be apart out of each other's memory elements.

use super::space::{ELEMENT_COUNT, Elements};
use crate::{Error, Job, Result};

/// For each group of the job, the elements that each of its members has taken so far.
#[derive(Clone)]
pub(super) struct Claims(Vec<Vec<Elements>>);

/// A tensor's part in one group.
#[derive(Clone, Copy)]
pub(super) struct Membership {
    group: usize,
    member: usize,
}

impl Claims {
    /// No claims yet, and the memberships of each of the job's tensors.
    pub(super) fn new(job: &Job, index_of: impl Fn(&str) -> Result<usize>) -> Result<(Self, Vec<Vec<Membership>>)> {
        let mut memberships = vec![vec![]; job.tensors.len()];
        for (group, (members, site)) in job.apart.iter().enumerate() {
            if members.len() > ELEMENT_COUNT {
                let message =
                    format!("{} things must be apart, but a tile has {ELEMENT_COUNT} memory elements", members.len());
                return Err(Error::input(message).at(site));
            }
            for (member, names) in members.iter().enumerate() {
                for name in names {
                    memberships[index_of(name).map_err(|error| error.at(site))?].push(Membership { group, member });
                }
            }
        }
        Ok((Self(job.apart.iter().map(|(members, _)| vec![0; members.len()]).collect()), memberships))
    }

    /// The elements that a tensor must stay out of.
    pub(super) fn forbidden(&self, memberships: &[Membership]) -> Elements {
        let of_others =
            |&Membership { group, member }| self.0[group].iter().enumerate().filter(move |(other, _)| *other != member);
        memberships.iter().flat_map(of_others).fold(0, |all, (_, taken)| all | taken)
    }

    pub(super) fn add(&mut self, memberships: &[Membership], taken: Elements) {
        memberships.iter().for_each(|&Membership { group, member }| self.0[group][member] |= taken);
    }
}
