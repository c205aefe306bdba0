//! The sums over rows from which a model with features gets its evidence and its weights.

use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, SquareMatrix, add_upper_product, column, column_mut, entries_mut, gemm};
use sparsegp_core::{Communicator, Error, Result, Run};

use crate::Bracket;

/// All that the first pass keeps of the rows. Statistics of disjoint rows add, which serves updates, threads and
/// natural-gradient steps alike.
#[derive(Clone, Debug)]
pub struct SufficientStatistics {
    /// The upper triangle of AᵀΛ⁻¹A.
    pub gram: SquareMatrix,
    /// b = AᵀΛ⁻¹r, a column per target.
    pub projected: Mat<f64>,
    /// Σ log 2πλᵢ.
    pub log_variance: f64,
    /// rᵀΛ⁻¹r, over all targets.
    pub residual_sum_of_squares: f64,
    /// Σ R(cᵢ, s).
    pub penalty: f64,
    /// Σ cᵢ/λᵢ.
    pub residual_variance: f64,
    /// The least and greatest λ.
    pub variance_range: (f64, f64),
}

/// The posterior over the features' weights, and the objective.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The factor of B.
    pub precision: Cholesky,
    /// w = B⁻¹b.
    pub weights: Mat<f64>,
    /// F.
    pub objective: f64,
}

impl SufficientStatistics {
    /// The statistics of no rows.
    pub fn zeros(m: usize, targets: usize) -> Self {
        let (gram, projected) = (SquareMatrix::zeros(m), Mat::zeros(m, targets));
        Self {
            gram,
            projected,
            log_variance: 0.0,
            residual_sum_of_squares: 0.0,
            penalty: 0.0,
            residual_variance: 0.0,
            variance_range: (f64::INFINITY, 0.0),
        }
    }

    /// Replaces these statistics by `kept` times themselves plus `added` times `other`.
    pub fn scale_and_add(&mut self, kept: f64, other: &Self, added: f64) {
        let mix = |own: &mut f64, other: &f64| *own = kept * *own + added * other;
        let mut gram = self.gram.view_mut();
        for j in 0..gram.ncols() {
            column_mut(&mut gram, j)[..=j]
                .iter_mut()
                .zip(column(other.gram.view(), j))
                .for_each(|(own, other)| mix(own, other));
        }
        self.projected = kept * &self.projected + added * &other.projected;
        mix(&mut self.log_variance, &other.log_variance);
        mix(&mut self.residual_sum_of_squares, &other.residual_sum_of_squares);
        mix(&mut self.penalty, &other.penalty);
        mix(&mut self.residual_variance, &other.residual_variance);
        self.widen(other.variance_range);
    }

    /// Adds rows with these features A and residuals r, whose λ is 1/`precision`. The caller adds to `log_variance`.
    pub fn add_rows(&mut self, features: MatRef<'_, f64>, residual: MatRef<'_, f64>, precision: f64) {
        self.residual_sum_of_squares += precision * residual.squared_norm_l2();
        gemm(self.projected.as_mut(), Accum::Add, features.transpose(), residual, precision, Par::Seq);
        add_upper_product(self.gram.view_mut(), features.transpose(), features, precision, Par::Seq);
    }

    /// Adds the other ranks' statistics.
    pub fn add_ranks(&mut self, communicator: Communicator<'_>) {
        let scalars =
            [&mut self.log_variance, &mut self.residual_sum_of_squares, &mut self.penalty, &mut self.residual_variance];
        communicator.sum(self.gram.upper_mut().chain(entries_mut(&mut self.projected)).chain(scalars));
        let ranges = communicator.all_gather(vec![self.variance_range.0, self.variance_range.1]);
        ranges.chunks(2).for_each(|range| self.widen((range[0], range[1])));
    }

    /// Extends `variance_range` to include another range.
    pub fn widen(&mut self, (least, greatest): (f64, f64)) {
        self.variance_range = (self.variance_range.0.min(least), self.variance_range.1.max(greatest));
    }

    /// The factor of `shift` I + AᵀΛ⁻¹A, and the part of rᵀΛ⁻¹r that it leaves, with L_B⁻¹b.
    fn factorize(&self, shift: f64, run: &Run) -> Result<(Cholesky, Mat<f64>, f64)> {
        let fill = |mut matrix: MatMut<'_, f64>| {
            matrix.copy_from_triangular_upper(self.gram.view());
            matrix.diagonal_mut().column_vector_mut().iter_mut().for_each(|value| *value += shift);
        };
        let factor =
            Cholesky::factorize(SquareMatrix::zeros(self.gram.size()), "weights' precision", 0.0, None, run, &fill)?;
        let mut whitened = self.projected.clone();
        factor.solve_lower(whitened.as_mut());
        let unexplained = (self.residual_sum_of_squares - whitened.squared_norm_l2()).max(0.0);
        Ok((factor, whitened, unexplained))
    }

    /// log N(r | 0, A Aᵀ + Λ) from log |B| and the unexplained squares.
    pub fn log_density(&self, log_determinant: f64, unexplained: f64) -> f64 {
        -0.5 * (self.projected.ncols() as f64 * (self.log_variance + log_determinant) + unexplained)
    }

    /// Solves for the weights, in m³/3 operations.
    pub fn solve(&self, run: &Run) -> Result<Solution> {
        let (precision, mut weights, unexplained) = self.factorize(1.0, run)?;
        precision.solve_upper(weights.as_mut());
        let objective =
            self.log_density(precision.log_determinant(), unexplained) - self.projected.ncols() as f64 * self.penalty;
        if objective.is_finite() && self.residual_sum_of_squares.is_finite() {
            Ok(Solution { precision, weights, objective })
        } else {
            Err(Error::Overflow { what: "objective" })
        }
    }

    /// Bounds on the exact evidence, for statistics computed with α = 0. If `is_tight`, `penalty` is that of the
    /// tighter variational bound.
    ///
    /// K − A Aᵀ is at most Λ Σ cᵢ/λᵢ, so inflating the noise by that much bounds the data fit from above.
    pub fn bracket(&self, is_tight: bool, run: &Run) -> Result<Bracket> {
        let inflation = 1.0 + self.residual_variance.max(0.0);
        let (precision, _, unexplained) = self.factorize(1.0, run)?;
        let penalty = if is_tight { self.penalty } else { 0.5 * self.residual_variance };
        let lower =
            self.log_density(precision.log_determinant(), unexplained) - self.projected.ncols() as f64 * penalty;
        let upper = self.log_density(precision.log_determinant(), self.factorize(inflation, run)?.2 / inflation);
        Ok(Bracket { lower, upper: upper.max(lower) })
    }
}
