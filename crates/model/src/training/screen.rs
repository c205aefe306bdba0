//! The evidence by which starts and candidate models are compared, at a cost that does not grow with n.

use std::sync::Arc;

use rand::seq::index;
use sparsegp_core::blocks::map_tasks;
use sparsegp_core::learn::{Objective, Stop, StoppingCriteria, optimize_objective};
use sparsegp_core::{Data, OwnedData, Parameters, Result, Run};

use super::Training;
use crate::conditionals::{ConditionalError, Conditionals, VecchiaEvidence};
use crate::{DenseEvidence, Prior};

/// The gain for each row at which an optimisation on a screen ends.
const TOLERANCE: f64 = 1e-3;

/// Rows in a random order, with the exact evidence or a sample of Vecchia's conditionals. All priors are scored on the
/// same sample, so that their values differ only by how well they predict the same rows.
#[derive(Clone, Debug)]
pub struct ScreeningSet {
    rows: Arc<OwnedData>,
    /// The sample, and the neighbors of each conditional; `None` for the exact evidence.
    sample: Option<(Arc<Conditionals>, usize)>,
}

/// A prior at the end of an optimisation.
#[derive(Clone, Debug)]
pub struct Optimum {
    /// The hyperparameters.
    pub prior: Prior,
    /// The evidence plus the log prior.
    pub value: f64,
    /// Why the optimisation ended.
    pub stop: Stop,
}

impl ScreeningSet {
    /// The exact evidence of `rows`.
    pub fn exact(rows: OwnedData) -> Self {
        Self { rows: Arc::new(rows), sample: None }
    }

    /// The same rows, of which about `count` are each conditioned on `neighbors` earlier ones.
    pub fn sample_conditionals(&self, count: usize, neighbors: usize, run: &Run) -> Self {
        let conditionals = Conditionals::sample(self.data().rows(), count, run);
        Self { rows: self.rows.clone(), sample: Some((Arc::new(conditionals), neighbors)) }
    }

    /// The same evidence and sample, of other values in as many rows.
    pub fn with_rows(&self, rows: OwnedData) -> Self {
        Self { rows: Arc::new(rows), sample: self.sample.clone() }
    }

    /// The rows.
    pub fn data(&self) -> Data<'_> {
        self.rows.view()
    }

    /// The sample of conditionals; `None` if the evidence is exact.
    pub fn conditionals(&self) -> Option<&Conditionals> {
        self.sample.as_ref().map(|(conditionals, _)| &**conditionals)
    }

    /// The error of each sampled row given its earlier neighbors or, without a sample, of each row given all earlier.
    pub fn list_errors(&self, prior: &Prior, run: &Run) -> Result<Vec<ConditionalError>> {
        let Some((conditionals, neighbors)) = self.sample.clone() else {
            return DenseEvidence::list_errors(prior, self.data(), run);
        };
        VecchiaEvidence::new(prior.clone(), (self.rows.clone(), conditionals), neighbors, None, run)?.list_errors(run)
    }

    /// The optimum from `start`, with the evaluations and operations that it took.
    fn optimize(
        &self,
        mut start: Prior,
        max_evaluations: usize,
        stage: &str,
        run: &Run,
    ) -> Result<(Optimum, usize, f64)> {
        let mut objective: Box<dyn Objective> = match self.sample.clone() {
            Some((conditionals, neighbors)) => {
                Box::new(VecchiaEvidence::new(start.clone(), (self.rows.clone(), conditionals), neighbors, None, run)?)
            }
            None => Box::new(DenseEvidence::new(start.clone())),
        };
        let data = self.data();
        let criteria =
            StoppingCriteria { max_evaluations, tolerance: TOLERANCE, observation_count: data.rows() * data.targets() };
        let result = optimize_objective(&mut *objective, data, criteria, stage, run)?;
        start.params_mut().into_iter().zip(objective.params()).for_each(|(param, reached)| *param = *reached);
        let optimum = Optimum { prior: start, value: result.value, stop: result.stop };
        Ok((optimum, result.trace.len(), result.trace.len() as f64 * objective.operations(data)))
    }
}

/// The mean of paired gains, and its standard error.
pub fn summarize_gains(gains: impl Iterator<Item = f64>) -> (f64, f64) {
    let gains: Vec<f64> = gains.collect();
    let count = gains.len() as f64;
    let mean = gains.iter().sum::<f64>() / count;
    (mean, gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>().sqrt() / count)
}

impl Training<'_> {
    /// A copy, on every rank, of at most `count` rows in a random order.
    pub fn shuffle_rows(&self, count: usize) -> OwnedData {
        self.data.all_gather_rows(&self.sample_rows(count))
    }

    /// The global indices of at most `count` rows, in a random order.
    pub fn sample_rows(&self, count: usize) -> Vec<usize> {
        let row_count = self.data.total_rows();
        index::sample(&mut self.run().random("subset"), row_count, count.min(row_count)).into_vec()
    }

    /// Optimises each start on its screen, in parallel and within a fraction of the evaluations left. The result is
    /// `None` for a start that failed numerically or got no evaluation.
    pub fn optimize_each(
        &mut self,
        starts: Vec<(&ScreeningSet, Prior)>,
        max_evaluations: usize,
        stage: &str,
    ) -> Result<Vec<Option<Optimum>>> {
        let (run, max_evaluations) =
            (self.run(), max_evaluations.min(self.evaluations_left() / (8 * starts.len().max(1))));
        if max_evaluations == 0 {
            return Ok(vec![None; starts.len()]);
        }
        let results = map_tasks(starts, |(screen, start)| screen.optimize(start, max_evaluations, stage, run));
        let record = |result: Result<(Optimum, usize, f64)>| match result {
            Ok((optimum, evaluations, operations)) => {
                self.record_cost(evaluations, operations);
                Ok(Some(optimum))
            }
            Err(error) if error.is_numerical() => Ok(None),
            Err(error) => Err(error),
        };
        results.into_iter().map(record).collect()
    }
}
