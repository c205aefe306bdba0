//! The evidence and its gradient, written once for every way of solving with the training covariance C.
//!
//! With residuals r and weights α = C⁻¹r, the evidence is −½ (rᵀα + log |C| + n log 2π), and it changes by
//! ½ αᵀ dC α − ½ d log |C|.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::OnceLock;

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Parameters, Result, Run};
use sparsegp_model::predictor::Solver;

use crate::columns::hstack;

/// A number that may come from random probes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// The estimate, or the exact value.
    pub value: f64,
    /// Its standard error over the probes; zero if it is exact.
    pub standard_error: f64,
}

impl Estimate {
    /// `known` plus the mean of `samples`, which are none or at least two.
    fn new(known: f64, samples: &[f64]) -> Self {
        let count = samples.len() as f64;
        let mean = samples.iter().sum::<f64>() / count.max(1.0);
        let sum_of_squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        Self { value: known + mean, standard_error: (sum_of_squares / (count * (count - 1.0)).max(1.0)).sqrt().abs() }
    }
}

/// The accuracy that a solve needs: estimates of the evidence tolerate a larger residual than predictions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SolveAccuracy {
    Evidence,
    Prediction,
}

/// Independent estimates of the part of log |C| that is not known exactly.
pub struct Probes {
    pub log_determinants: Vec<f64>,
    /// For each probe, columns u and v such that uᵀ dC v estimates the change in that part.
    pub pairs: [Mat<f64>; 2],
}

impl Probes {
    pub fn none(size: usize) -> Self {
        Self { log_determinants: Vec::new(), pairs: [Mat::zeros(size, 0), Mat::zeros(size, 0)] }
    }
}

/// The solve for the targets.
pub struct Solution {
    /// α, with a row for each function of the basis.
    pub weights: Mat<f64>,
    /// rᵀα, summed over targets.
    pub data_fit: f64,
    /// The known part of log |C|.
    pub log_determinant: f64,
    /// Whether log |C| also has a part that probes must estimate.
    pub needs_probes: bool,
    pub probes: Probes,
}

/// C at some hyperparameters.
pub trait CovarianceOperator: Solver {
    /// The index of the basis function of a training row.
    fn get_basis_index(&self, row: usize) -> usize;

    fn solve_targets(&self, residual: MatRef<'_, f64>, accuracy: SolveAccuracy, run: &Run) -> Result<Solution>;

    /// The gradient of [`Solution::log_determinant`], as far as the probes leave it out.
    fn log_determinant_gradient(&self, run: &Run) -> Result<Vec<f64>>;

    /// The gradient of Σⱼ uⱼᵀ C vⱼ.
    fn pair_gradient(&self, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>>;

    /// bᵀC⁻¹b for each column b, whose error is the square of a solve's.
    fn quadratic_forms(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>>;

    /// The diagonal of C⁻¹, where that takes less than a solve for each entry.
    fn precisions(&self, _run: &Run) -> Result<Option<&[f64]>> {
        Ok(None)
    }

    /// About the operations of one variance.
    fn variance_operations(&self) -> f64;
}

/// The cell's value, built outside its lock: a pool thread that waited in there could take up a task that needs it.
pub fn get_or_build<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| build().map(|built| cell.get_or_init(|| built)), Ok)
}

impl Solution {
    /// The factor on log |C| in the evidence.
    fn log_determinant_weight(&self) -> f64 {
        -0.5 * self.weights.ncols() as f64
    }

    pub fn evidence(&self, rows: usize) -> Estimate {
        let known =
            -0.5 * self.data_fit + self.log_determinant_weight() * (self.log_determinant + rows as f64 * TAU.ln());
        Estimate::new(
            known,
            &self.probes.log_determinants.iter().map(|part| self.log_determinant_weight() * part).collect::<Vec<_>>(),
        )
    }

    /// The gradient with these probes, in one pass over C.
    fn gradient_with(&self, covariance: &dyn CovarianceOperator, probes: Range<usize>, run: &Run) -> Result<Vec<f64>> {
        let [u, v] = self.probes.pairs.each_ref().map(|side| side.get(.., probes.clone()));
        let (half, u) = (0.5 * &self.weights, self.log_determinant_weight() / probes.len().max(1) as f64 * u);
        let pairs = covariance.pair_gradient(
            hstack(half.as_ref(), u.as_ref()).as_ref(),
            hstack(self.weights.as_ref(), v).as_ref(),
            run,
        )?;
        Ok(pairs
            .iter()
            .zip(covariance.log_determinant_gradient(run)?)
            .map(|(pair, known)| pair + self.log_determinant_weight() * known)
            .collect())
    }

    pub fn gradient(&self, covariance: &dyn CovarianceOperator, run: &Run) -> Result<Vec<f64>> {
        self.gradient_with(covariance, 0..self.probes.log_determinants.len(), run)
    }

    /// The same with standard errors, which takes a pass for each probe.
    pub fn gradient_estimates(&self, covariance: &dyn CovarianceOperator, run: &Run) -> Result<Vec<Estimate>> {
        let [u, v] = &self.probes.pairs;
        let per_probe = (0..u.ncols()).map(|j| covariance.pair_gradient(u.subcols(j, 1), v.subcols(j, 1), run));
        let per_probe = per_probe.collect::<Result<Vec<_>>>()?;
        let known = self.gradient_with(covariance, 0..0, run)?;
        let samples = |index: usize| {
            per_probe.iter().map(|probe| self.log_determinant_weight() * probe[index]).collect::<Vec<_>>()
        };
        Ok((0..covariance.prior().params().len()).map(|index| Estimate::new(known[index], &samples(index))).collect())
    }
}
