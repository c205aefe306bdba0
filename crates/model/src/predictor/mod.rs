//! How a fitted model computes its predictions. A [`Posterior`](crate::Posterior) checks queries and results, and
//! leaves everything between to its [`Predictor`].

mod basis;
mod mixture;
mod solver;
mod terms;

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

pub use basis::{BasisPredictor, PosteriorCovariance};
pub use mixture::{Draws, MixturePredictor};
pub use solver::{Solver, SolverPredictor};
use sparsegp_core::blocks::{all_threads, map_tasks, task_count};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Result, Run};
use sparsegp_kernel::AnyKernel;

pub use crate::prediction::PREDICTING;
use crate::transform::TargetPrediction;
use crate::{Paths, Prediction, Prior};

/// About the operations that a matrix product does in the time of one integral over a latent value.
const INTEGRAL_OPERATIONS: f64 = 2e4;

/// Derivatives in the inputs, each with a row per query and a column per input.
#[derive(Clone, Debug)]
pub struct Gradients {
    /// Of the mean, for each target.
    pub mean: Vec<Mat<f64>>,
    /// Of the variance without noise; with several targets, of the first.
    pub variance: Mat<f64>,
}

/// The posterior of one term of the kernel's sum, at some queries. It leaves out the prior mean.
#[derive(Clone, Debug)]
pub struct TermMoments {
    /// A row per query and a column per latent function.
    pub mean: Mat<f64>,
    /// The variance at each query, which rounding may leave just below zero.
    pub variance: Vec<f64>,
}

impl TermMoments {
    /// Reads, for each term in turn, a column for each of `latent_count` means and then one for the variance.
    pub fn split(columns: MatRef<'_, f64>, latent_count: usize) -> Vec<Self> {
        let read_term = |first: usize| Self {
            mean: columns.subcols(first, latent_count).to_owned(),
            variance: columns.col(first + latent_count).iter().copied().collect(),
        };
        (0..columns.ncols()).step_by(latent_count + 1).map(read_term).collect()
    }
}

/// The Gaussian latent values at one query, under one component of the posterior.
#[derive(Debug)]
pub struct Marginal<'a> {
    /// The index of the query.
    pub row: usize,
    /// The index of the component; 0 unless the posterior is a mixture.
    pub component: usize,
    /// The mean of each latent function.
    pub mean: &'a [f64],
    /// Their common variance.
    pub variance: f64,
    /// The noise variance at the query.
    pub noise: f64,
}

/// Updates one query's accumulators with one marginal.
pub type Fold<'a> = &'a (dyn Fn(Marginal<'_>, &mut [f64]) + Sync);

/// The latent posterior of one way of conditioning. Queries `x` are checked, and may have no rows.
///
/// Marginals, covariances, gradients and paths must all describe the same distribution, and the result at one query
/// must not depend on the others. Long loops check `run` between blocks.
pub trait Predictor: Any + Debug + Send + Sync {
    /// The resolved prior.
    fn prior(&self) -> &Prior;

    /// The number of latent functions.
    fn latent_count(&self) -> usize;

    /// The number of basis functions, neighbors or stored rows.
    fn size(&self) -> usize;

    /// The inputs that the model is conditioned on, if it stores them.
    fn training_inputs(&self) -> Option<MatRef<'_, f64>>;

    /// The inducing points or landmarks, if it has them.
    fn inducing_points(&self) -> Option<MatRef<'_, f64>>;

    /// The mean, with a row per query and a column per latent function.
    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// The means and variances.
    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction>;

    /// The same for each target by itself.
    fn predict_targets(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<TargetPrediction>> {
        Ok(TargetPrediction::split(&self.marginals(x, run)?, self.latent_count(), &[]))
    }

    /// The posterior of each of `terms`, which are those of the kernel's sum.
    fn predict_terms(&self, x: MatRef<'_, f64>, terms: &[AnyKernel], run: &Run) -> Result<Vec<TermMoments>>;

    /// The upper triangle of the covariance between the queries.
    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// The gradients of the mean and the variance in the inputs.
    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients>;

    /// `count` sampled functions for each latent function, from the seed of `run`.
    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths>;

    /// The number of equally weighted Gaussian components.
    fn component_count(&self) -> usize {
        1
    }

    /// Folds each query's marginal under every component into `values`, which has equally many for each query.
    fn fold_marginals(&self, x: MatRef<'_, f64>, values: &mut [f64], fold: Fold<'_>, run: &Run) -> Result<()> {
        fold_rows(&self.marginals(x, run)?, self.latent_count(), 0, values, fold, run)
    }
}

/// Folds every component of `latent`, whose first query is `first_row`, into that query's `values`, on all cores.
pub(crate) fn fold_rows(
    latent: &Prediction,
    latent_count: usize,
    first_row: usize,
    values: &mut [f64],
    fold: Fold<'_>,
    run: &Run,
) -> Result<()> {
    let rows = latent.variance.len();
    if rows == 0 {
        return Ok(());
    }
    let (width, columns) = (values.len() / rows, latent.mean.len() / rows);
    let size = rows.div_ceil(task_count(latent.mean.len() as f64 * INTEGRAL_OPERATIONS, all_threads()));
    let results = map_tasks(values.chunks_mut(size * width).enumerate().collect(), |(task, values)| {
        let mut means = vec![0.0; columns];
        for (i, values) in (task * size..).zip(values.chunks_exact_mut(width)) {
            if i % 64 == 0 {
                run.check()?;
            }
            means.iter_mut().enumerate().for_each(|(column, mean)| *mean = latent.mean[column * rows + i]);
            let (variance, noise) = (latent.variance[i], latent.noisy_variance[i] - latent.variance[i]);
            for (component, mean) in means.chunks_exact(latent_count).enumerate() {
                fold(Marginal { row: first_row + i, component, mean, variance, noise }, values);
            }
        }
        Ok(())
    });
    results.into_iter().collect()
}
