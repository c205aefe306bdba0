//! The m of a panel that shows each method once.

use std::fmt;

use crate::report::methods::counts_neighbors;
use crate::report::view::{Curve, Group, View};

/// One m for the methods that count neighbors and one for the rest, since their grids differ.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct SharedSize {
    rank: Option<usize>,
    neighbors: Option<usize>,
}

/// The groups of the methods that count neighbors, or else of the rest.
pub(super) fn list_groups<'a>(view: &'a View<'a>, of_neighbors: bool) -> impl Iterator<Item = &'a Group<'a>> {
    let curves = view.curves.iter().filter(move |curve| counts_neighbors(&curve.variant.name) == of_neighbors);
    curves.flat_map(|curve| &curve.groups)
}

impl SharedSize {
    /// `choose_m` takes the `of_neighbors` of [`list_groups`]. Returns `None` if it finds no m for either value.
    pub fn choose(choose_m: impl Fn(bool) -> Option<usize>) -> Option<Self> {
        let (rank, neighbors) = (choose_m(false), choose_m(true));
        rank.or(neighbors).map(|_| Self { rank, neighbors })
    }

    pub fn find_group<'a>(self, curve: &'a Curve<'a>) -> Option<&'a Group<'a>> {
        let m = if counts_neighbors(&curve.variant.name) { self.neighbors } else { self.rank }?;
        curve.groups.iter().find(|group| group.m == Some(m))
    }
}

impl fmt::Display for SharedSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.rank, self.neighbors) {
            (Some(m), Some(neighbors)) => write!(formatter, "m = {m} (Vecchia: {neighbors} neighbors)"),
            (Some(m), None) => write!(formatter, "m = {m}"),
            (None, neighbors) => write!(formatter, "m = {} neighbors", neighbors.unwrap_or_default()),
        }
    }
}
