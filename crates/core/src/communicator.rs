//! Processes that each hold some of the rows, and make one fit together.
//!
//! All ranks run the same code, so they must take the same branches. Machines round differently, so every number that
//! decides a branch is either a sum over ranks or the root rank's own.

use crate::{Error, Result};

/// All that a fit needs of a network. Calls come from one thread at a time, though not always the same one.
pub trait Reduce: Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn ranks(&self) -> usize;

    /// Replaces each value by its sum over all ranks, which must have the same bits on each.
    fn sum(&self, values: &mut [f64]);
}

/// The ranks that share some rows. The default is one process alone, for which every exchange does nothing.
///
/// A rank that gets an error must end the whole job, since the others may be waiting for it.
#[derive(Clone, Copy, Default)]
pub struct Communicator<'a>(Option<&'a dyn Reduce>);

impl<'a> Communicator<'a> {
    /// The ranks that `network` joins.
    pub fn new(network: &'a dyn Reduce) -> Self {
        Self(Some(network))
    }

    /// Whether a network is in use, even with one rank. Results should then not depend on the number of ranks.
    pub fn is_distributed(self) -> bool {
        self.0.is_some()
    }

    /// This process's number, from 0.
    pub fn rank(self) -> usize {
        self.0.map_or(0, Reduce::rank)
    }

    /// The number of processes.
    pub fn ranks(self) -> usize {
        self.0.map_or(1, Reduce::ranks)
    }

    /// Returns true on the root rank, the source of broadcasts.
    pub fn is_root(self) -> bool {
        self.rank() == 0
    }

    /// Fails unless there is only one rank.
    pub fn require_single_rank(self, job: &str) -> Result<()> {
        let advice = "use vfe, vfe-tight, dtc, fitc, power-ep, nystrom, rff or hsgp, with Gaussian noise";
        match self.ranks() {
            1 => Ok(()),
            _ => Err(Error::Unsupported(format!("{job} does not support MPI; {advice}"))),
        }
    }

    /// Replaces each value by its sum over the ranks, in one message.
    pub fn sum<'v>(self, values: impl IntoIterator<Item = &'v mut f64>) {
        let Some(network) = self.0 else { return };
        let targets: Vec<&mut f64> = values.into_iter().collect();
        let mut message: Vec<f64> = targets.iter().map(|value| **value).collect();
        network.sum(&mut message);
        targets.into_iter().zip(message).for_each(|(target, sum)| *target = sum);
    }

    /// The sum of a count over the ranks.
    pub fn sum_count(self, count: usize) -> usize {
        let mut count = count as f64;
        self.sum([&mut count]);
        count as usize
    }

    /// Returns true if `condition` is true on every rank.
    pub fn all(self, condition: bool) -> bool {
        self.sum_count(usize::from(!condition)) == 0
    }

    /// Replaces each value by the root rank's.
    pub fn broadcast<'v>(self, values: impl IntoIterator<Item = &'v mut f64>) {
        self.sum(values.into_iter().map(|value| {
            *value = if self.is_root() { *value } else { 0.0 };
            value
        }));
    }

    /// Every rank's values, one rank after another.
    pub fn all_gather(self, own: Vec<f64>) -> Vec<f64> {
        let Some(network) = self.0 else { return own };
        let mut lengths = vec![0.0; self.ranks()];
        lengths[self.rank()] = own.len() as f64;
        network.sum(&mut lengths);
        let start = |rank: usize| lengths[..rank].iter().sum::<f64>() as usize;
        let mut all = vec![0.0; start(self.ranks())];
        all[start(self.rank())..][..own.len()].copy_from_slice(&own);
        network.sum(&mut all);
        all
    }

    /// Propagates a numerical error on any rank to all ranks, so that all optimisers backtrack together.
    pub fn synchronize_error<T>(self, outcome: Result<T>) -> Result<T> {
        let ends_the_job = outcome.as_ref().is_err_and(|error| !error.is_numerical());
        if ends_the_job || self.all(outcome.is_ok()) {
            return outcome;
        }
        outcome.and(Err(Error::Overflow { what: "result on another rank" }))
    }

    /// Runs `job`, which must make no exchange itself, on the root rank alone, and gives its numbers to all.
    pub fn run_on_root(self, job: impl FnOnce() -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        self.synchronize_error(if self.is_root() { job() } else { Ok(Vec::new()) }).map(|own| self.all_gather(own))
    }
}

impl std::fmt::Debug for Communicator<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.ranks())
    }
}
