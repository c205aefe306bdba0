//! The definitions of the low-rank methods, on n x n matrices and with no routine of the engine.

use std::f64::consts::TAU;

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Data, Run};
use sparsegp_lowrank::{Approximation, LowRank};
use sparsegp_model::{Basis, Prior};

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The rows of a Cholesky factor L.
pub struct DenseFactor(Vec<Vec<f64>>);

impl DenseFactor {
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let mut factor = Self(Vec::new());
        for i in 0..size {
            let mut row = factor.solve_lower(|j| entry(i, j));
            row.push((entry(i, i) - dot(&row, &row)).sqrt());
            factor.0.push(row);
        }
        factor
    }

    /// L⁻¹b.
    pub fn solve_lower(&self, b: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut solution = Vec::new();
        for (i, row) in self.0.iter().enumerate() {
            solution.push((b(i) - dot(row, &solution)) / row[i]);
        }
        solution
    }

    /// Σ log N(column | 0, L Lᵀ) over the columns of `residual`.
    pub fn log_density(&self, residual: MatRef<'_, f64>) -> f64 {
        let normalizer: f64 = self.0.iter().enumerate().map(|(i, row)| (TAU * row[i] * row[i]).ln()).sum();
        let whitened = (0..residual.ncols()).map(|t| self.solve_lower(|i| residual[(i, t)]));
        whitened.map(|column| -0.5 * (normalizer + dot(&column, &column))).sum()
    }
}

pub fn evaluate_kernel(prior: &Prior, x: MatRef<'_, f64>, z: MatRef<'_, f64>) -> Mat<f64> {
    let mut matrix = Mat::zeros(x.nrows(), z.nrows());
    prior.kernel.cross(x, z, matrix.as_mut());
    matrix
}

/// The features of each row of `x` with its residual variance, which is zero for Fourier features.
pub fn compute_features(model: &LowRank, x: MatRef<'_, f64>) -> Vec<(Vec<f64>, f64)> {
    match model.basis(&Run::default()).unwrap() {
        Basis::Fourier(fourier) => {
            let mut features = Mat::zeros(x.nrows(), model.size());
            fourier.features(x, features.as_mut());
            features.row_iter().map(|row| (row.iter().copied().collect(), 0.0)).collect()
        }
        Basis::Sine(_) => unreachable!("`LowRank` has no sine basis"),
        Basis::Points { points, factor } => {
            let [k_uu, k_fu] = [points.as_ref(), x].map(|rows| evaluate_kernel(&model.prior, rows, points.as_ref()));
            let lower = DenseFactor::new(model.size(), |i, j| k_uu[(i, j)] + f64::from(i == j) * factor.added());
            let compute_row = |(i, prior_variance): (usize, f64)| {
                let features = lower.solve_lower(|j| k_fu[(i, j)]);
                let residual_variance = prior_variance - dot(&features, &features);
                (features, residual_variance)
            };
            model.prior.kernel.diagonal(x).into_iter().enumerate().map(compute_row).collect()
        }
    }
}

/// The GP with covariance A Aᵀ + diag(s + αc).
pub struct DenseModel<'a> {
    model: &'a LowRank,
    rows: Vec<(Vec<f64>, f64)>,
    factor: DenseFactor,
    residual: Mat<f64>,
    pub objective: f64,
}

impl<'a> DenseModel<'a> {
    pub fn new(model: &'a LowRank, data: Data<'_>) -> Self {
        let (rows, noise) = (compute_features(model, data.x()), model.prior.row_noise(data));
        let compute_terms = |(&(_, c), &s): (&(_, f64), &f64)| match model.approximation {
            Approximation::Dtc => (s, 0.0),
            Approximation::Fitc => (s + c, 0.0),
            Approximation::Vfe => (s, c / (2.0 * s)),
            Approximation::VfeTight => (s, 0.5 * (1.0 + c / s).ln()),
            Approximation::PowerEp(alpha) => {
                (s + alpha * c, (1.0 - alpha) / (2.0 * alpha) * (1.0 + alpha * c / s).ln())
            }
            other => panic!("{other:?} has no dense formula"),
        };
        let (diagonal, penalties): (Vec<f64>, Vec<f64>) = rows.iter().zip(&noise).map(compute_terms).unzip();
        let factor =
            DenseFactor::new(data.rows(), |i, j| dot(&rows[i].0, &rows[j].0) + f64::from(i == j) * diagonal[i]);
        let residual = model.prior.mean.residual(data);
        let objective = factor.log_density(residual.as_ref()) - data.targets() as f64 * penalties.iter().sum::<f64>();
        Self { model, rows, factor, residual, objective }
    }

    /// The means, target by target, and the latent variances.
    pub fn predict(&self, x: MatRef<'_, f64>) -> (Vec<f64>, Vec<f64>) {
        let (queries, target_count) = (compute_features(self.model, x), self.residual.ncols());
        let whitened: Vec<_> =
            queries.iter().map(|(features, _)| self.factor.solve_lower(|i| dot(features, &self.rows[i].0))).collect();
        let (prior_mean, mut means) = (self.model.prior.mean.at(x, target_count), Vec::new());
        for t in 0..target_count {
            let residual = self.factor.solve_lower(|i| self.residual[(i, t)]);
            means.extend(whitened.iter().enumerate().map(|(q, cross)| prior_mean[(q, t)] + dot(cross, &residual)));
        }
        let variances =
            queries.iter().zip(&whitened).map(|((features, c), cross)| dot(features, features) + c - dot(cross, cross));
        (means, variances.collect())
    }
}
