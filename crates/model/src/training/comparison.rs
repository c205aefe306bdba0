//! Whether a start predicts rows from their neighbors better than the values that a method has learnt.

use sparsegp_core::Result;

use super::starts::{CONDITIONALS, NEIGHBORS};
use super::{ScreeningSet, Training, summarize_gains};
use crate::Prior;
use crate::conditionals::ConditionalError;

/// Starts with their errors on a sample of conditionals.
#[derive(Debug)]
pub struct StartComparison<'a> {
    starts: &'a [Prior],
    set: ScreeningSet,
    /// For each start. Only the root rank computes them, on first use.
    errors: Option<Vec<Vec<ConditionalError>>>,
}

impl<'a> StartComparison<'a> {
    /// Compares `starts` on up to `max_rows` rows.
    pub fn new(starts: &'a [Prior], max_rows: usize, training: &Training<'_>) -> Self {
        let rows = ScreeningSet::exact(training.shuffle_rows(max_rows));
        Self { starts, set: rows.sample_conditionals(CONDITIONALS, 2 * NEIGHBORS, training.run()), errors: None }
    }

    /// The starts under which the conditionals are denser than under `prior`, by more than `margin` nats a row and two
    /// standard errors.
    pub fn list_better_starts(&mut self, prior: &Prior, margin: f64, training: &Training<'_>) -> Result<Vec<Prior>> {
        let excesses = training.data.communicator().run_on_root(|| {
            let list_errors = |prior| self.set.list_errors(prior, training.run());
            let own = list_errors(prior)?;
            let scale = own.len() as f64 / self.set.data().rows() as f64;
            let measure_excess = |errors: &Vec<ConditionalError>| {
                let gains = errors.iter().zip(&own).map(|(a, b)| scale * a.weight * (a.log_density - b.log_density));
                let (gain, standard_error) = summarize_gains(gains);
                gain - margin - 2.0 * standard_error
            };
            let errors = self.errors.take().map_or_else(|| self.starts.iter().map(list_errors).collect(), Ok)?;
            Ok(self.errors.insert(errors).iter().map(measure_excess).collect())
        })?;
        let better = self.starts.iter().zip(excesses).filter(|(_, excess)| *excess > 0.0);
        Ok(better.map(|(start, _)| start.clone()).collect())
    }
}
