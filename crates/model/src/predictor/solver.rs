//! Predictions whose covariance comes from solves, where a factor would be too large.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use sparsegp_core::blocks::{BLOCK_ROWS, all_threads, ranges};
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{add_upper_product, column_dot, matmul};
use sparsegp_core::{Error, Result, Run};
use sparsegp_kernel::AnyKernel;

use super::{Gradients, PREDICTING, Predictor, TermMoments};
use crate::dense::fill_upper;
use crate::paths::{PathUpdate, PriorPaths};
use crate::{BasisFunctions, Paths, Prediction, Prior};

/// Solves with the covariance C of the observations at some points.
///
/// It may have points without an observation, at which C⁻¹ counts as zero. A solve that fails is an error.
pub trait Solver: Debug + Send + Sync {
    /// The resolved prior.
    fn prior(&self) -> &Prior;

    /// The points, one per row.
    fn points(&self) -> MatRef<'_, f64>;

    /// C⁻¹ times each column.
    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// The noise variance of the observation at a point.
    fn noise(&self, point: usize) -> f64;

    /// k(x, x) − k(x, points) C⁻¹ k(points, x) for each row of `x`.
    fn variances(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>>;

    /// The kernel centred on each point.
    fn functions(&self) -> BasisFunctions<'_> {
        BasisFunctions::at_points(&self.prior().kernel, self.points())
    }

    /// Adds k(x, points) · `weights` to `out`.
    fn add_weighted(
        &self,
        x: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        out: MatMut<'_, f64>,
        run: &Run,
    ) -> Result<()> {
        self.functions().add_weighted(x, weights, out, run)
    }
}

/// The exact GP through a [`Solver`]: a mean costs O(n) per query, and a variance up to a solve.
#[derive(Debug)]
pub struct SolverPredictor {
    solver: Arc<dyn Solver>,
    weights: Mat<f64>,
}

impl SolverPredictor {
    /// `weights` is C⁻¹ times the residuals, with a row per point and a column per target.
    pub fn new(solver: Arc<dyn Solver>, weights: Mat<f64>) -> Result<Self> {
        weights.is_all_finite().ok_or(Error::Overflow { what: "posterior" })?;
        Ok(Self { solver, weights })
    }

    /// The weights.
    pub fn weights(&self) -> MatRef<'_, f64> {
        self.weights.as_ref()
    }

    /// Blocks of queries whose covariances with all points can be held.
    fn split_queries(&self, query_count: usize) -> impl Iterator<Item = Range<usize>> {
        ranges(0..query_count, ((1 << 22) / self.size()).clamp(8, BLOCK_ROWS))
    }
}

impl Predictor for SolverPredictor {
    fn prior(&self) -> &Prior {
        self.solver.prior()
    }

    fn latent_count(&self) -> usize {
        self.weights.ncols()
    }

    fn size(&self) -> usize {
        self.weights.nrows()
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        Some(self.solver.points())
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut mean = self.prior().mean.at(x, self.latent_count());
        self.solver.add_weighted(x, self.weights(), mean.as_mut(), run)?;
        Ok(mean)
    }

    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        let mean = self.mean(x, &run.without_progress())?;
        Prediction::from_latent(self.prior(), x, mean.as_ref(), &self.solver.variances(x, run)?)
    }

    fn predict_terms(&self, x: MatRef<'_, f64>, terms: &[AnyKernel], run: &Run) -> Result<Vec<TermMoments>> {
        let (stage, run) = (run.start_stage(PREDICTING, terms.len() * x.nrows()), &run.without_progress());
        let predict_term = |term: &AnyKernel| {
            let (mut mean, mut variance) = (Mat::zeros(x.nrows(), self.latent_count()), term.diagonal(x));
            for rows in self.split_queries(x.nrows()) {
                let functions = BasisFunctions::at_points(term, self.solver.points());
                let values = functions.evaluate_transposed(x.get(rows.clone(), ..));
                let solved = self.solver.solve(values.as_ref(), run)?;
                mean.get_mut(rows.clone(), ..).copy_from(matmul(values.transpose(), self.weights(), all_threads()));
                (0..)
                    .zip(&mut variance[rows.clone()])
                    .for_each(|(j, it)| *it -= column_dot(values.as_ref(), solved.as_ref(), j));
                stage.advance(rows.len())?;
            }
            Ok(TermMoments { mean, variance })
        };
        terms.iter().map(predict_term).collect()
    }

    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut covariance = Mat::zeros(x.nrows(), x.nrows());
        fill_upper(&self.prior().kernel, x, covariance.as_mut());
        let values = self.solver.functions().evaluate_transposed(x);
        let solved = self.solver.solve(values.as_ref(), run)?;
        add_upper_product(covariance.as_mut(), values.transpose(), solved.as_ref(), -1.0, all_threads());
        Ok(covariance)
    }

    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        let (functions, mut variance) = (self.solver.functions(), Mat::zeros(x.nrows(), x.ncols()));
        for rows in self.split_queries(x.nrows()) {
            let x = x.get(rows.clone(), ..);
            let weights = -self.solver.solve(functions.evaluate_transposed(x).as_ref(), run)?;
            variance.get_mut(rows, ..).copy_from(functions.variance_gradient(x, weights.transpose(), true));
        }
        Ok(Gradients { mean: functions.mean_gradients(&self.prior().mean, x, self.weights(), run)?, variance })
    }

    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        let (solver, points) = (&self.solver, self.solver.points());
        let prior_paths =
            PriorPaths::draw(self.prior().clone(), (self.latent_count(), count), Some(points), self.size(), run)?;
        let observed = prior_paths.observe(points, &|j| solver.noise(j), &mut run.random("path update"), run)?;
        let mut weights = -solver.solve(observed.as_ref(), run)?;
        prior_paths.add_to_each_sample(&mut weights, self.weights());
        Ok(Paths::new(prior_paths, Some(Box::new(SolverUpdate { solver: solver.clone(), weights })), run))
    }
}

#[derive(Debug)]
struct SolverUpdate {
    solver: Arc<dyn Solver>,
    weights: Mat<f64>,
}

impl PathUpdate for SolverUpdate {
    fn add_values(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        self.solver.add_weighted(x, self.weights.as_ref(), out, run)
    }

    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.solver.functions().weighted_gradient(x, self.weights.col_as_slice(function), run)
    }
}
