//! The first pass: from rows to [`SufficientStatistics`].

use sparsegp_core::blocks::{BLOCK_ROWS, blocks_of, map_reduce_rows};
use sparsegp_core::faer::{MatMut, MatRef};
use sparsegp_core::linalg::{SquareMatrix, add_row_dots, mirror_upper, scale_rows, trace};
use sparsegp_core::{Data, Error, Result, Run};
use sparsegp_model::{Basis, Prior};

use super::SufficientStatistics;
use crate::Approximation;

/// The most rounding error, by a worst-case estimate, that deferred whitening may add to the objective.
const MAX_TOTAL_ERROR: f64 = 1e-2;
const MAX_ERROR_PER_ROW: f64 = 1e-7;
/// The same per row among ranks. The gradient's error is of the same size, and changes with the order of the rows.
const MAX_DISTRIBUTED_ERROR_PER_ROW: f64 = 2e-11;

/// One thread's scratch space for a block of rows x m.
#[derive(Debug)]
pub struct Scratch {
    values: Vec<f64>,
    columns: usize,
}

impl Scratch {
    /// Scratch space for the blocks of a partition of `rows` rows.
    pub fn new(rows: usize, m: usize) -> Self {
        Self { values: vec![0.0; rows.min(BLOCK_ROWS).next_multiple_of(8) * m + 8], columns: m }
    }

    /// A block of this many rows, with columns that start on cache lines. Its contents are left over.
    pub fn block(&mut self, rows: usize) -> MatMut<'_, f64> {
        let (offset, stride) = (self.values.as_ptr().align_offset(64).min(8), rows.next_multiple_of(8));
        MatMut::from_column_major_slice_mut(&mut self.values[offset..][..stride * self.columns], stride, self.columns)
            .subrows_mut(0, rows)
    }
}

/// A model at fixed values, ready to pass over rows.
#[derive(Clone, Copy, Debug)]
pub struct BlockEvaluator<'a> {
    /// The resolved prior.
    pub prior: &'a Prior,
    /// The treatment of residual variance.
    pub approximation: Approximation,
    /// The basis.
    pub basis: &'a Basis,
    /// The seed and observer.
    pub run: &'a Run,
}

impl BlockEvaluator<'_> {
    /// About the operations of a first pass over all ranks' rows.
    pub fn operations(&self, data: Data<'_>) -> f64 {
        let m = self.basis.size() as f64;
        data.total_rows() as f64 * m * (2.0 * m + self.prior.kernel.entry_operations(data.inputs()))
    }

    /// The noise s of each row, which must be positive.
    pub fn noise(&self, block: Data<'_>) -> Result<Vec<f64>> {
        compute_row_noise(self.prior, block)
    }

    /// Fills `features` with A for the rows of `x`, and returns their residual variances c.
    pub fn features(&self, x: MatRef<'_, f64>, mut features: MatMut<'_, f64>) -> Vec<f64> {
        self.basis.functions(&self.prior.kernel).evaluate(x, features.as_mut());
        if !self.basis.has_residual_variance() {
            return vec![0.0; x.nrows()];
        }
        self.basis.whiten(features.as_mut());
        let mut residual_variance = self.prior.kernel.diagonal(x);
        add_row_dots(&mut residual_variance, features.as_ref(), features.as_ref(), -1.0);
        residual_variance.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        residual_variance
    }

    /// λ = s + αc.
    pub(crate) fn variances(&self, noise: &[f64], residual_variance: &[f64]) -> Vec<f64> {
        noise
            .iter()
            .zip(residual_variance)
            .map(|(noise, residual_variance)| noise + self.approximation.alpha() * residual_variance)
            .collect()
    }

    /// Whether to skip the triangular solve on every block, and apply L⁻¹ to m x m sums instead.
    ///
    /// That halves the work, but magnifies rounding by the condition number of K_uu rather than its root, so it
    /// is done only where the error stays far below anything that matters.
    pub fn can_defer_whitening(&self, data: Data<'_>) -> bool {
        let is_faster = data.total_rows() >= 4 * self.basis.size() && self.operations(data) > 5e7;
        if !(is_faster && self.basis.factor().is_some() && self.approximation.linear_penalty().is_some()) {
            return false;
        }
        let min_known_noise = data.noise().map_or(0.0, |known| known.iter().copied().fold(f64::INFINITY, f64::min));
        let signal_to_noise = self.basis.mean_variance() / (self.prior.noise.value() + min_known_noise);
        let error = f64::EPSILON * signal_to_noise * self.basis.estimate_condition_number();
        let per_row =
            if data.communicator().is_distributed() { MAX_DISTRIBUTED_ERROR_PER_ROW } else { MAX_ERROR_PER_ROW };
        data.communicator().all(error < per_row && error * (data.total_rows() as f64) < MAX_TOTAL_ERROR)
    }

    /// The statistics of `data`, on all cores and ranks: 2nm² operations, or nm² with deferred whitening or Fourier
    /// features. Sine features take O(nm).
    pub fn compute_statistics(&self, data: Data<'_>, deferred_whitening: bool) -> Result<SufficientStatistics> {
        if let Basis::Sine(features) = self.basis {
            return crate::sine::compute_statistics(features, self.prior, data, self.run);
        }
        let m = self.basis.size();
        let sum_partition = |rows: std::ops::Range<usize>| {
            let (mut statistics, mut scratch) =
                (SufficientStatistics::zeros(m, data.targets()), Scratch::new(rows.len(), m));
            for block in blocks_of(rows).map(|rows| data.block(rows)) {
                self.run.check()?;
                self.add_block(&mut statistics, block, scratch.block(block.rows()), deferred_whitening)?;
            }
            Ok(statistics)
        };
        let mut statistics =
            map_reduce_rows(data.rows(), self.operations(data), sum_partition, |statistics, other| {
                statistics.scale_and_add(1.0, &other, 1.0)
            })?;
        statistics.add_ranks(data.communicator());
        if let (true, Some(factor), Some(weight)) =
            (deferred_whitening, self.basis.factor(), self.approximation.linear_penalty())
        {
            let mut gram = statistics.gram.view().to_owned();
            mirror_upper(gram.as_mut());
            statistics.gram = SquareMatrix::from_upper(factor.whiten_both_sides(gram).as_ref(), m);
            factor.solve_lower(statistics.projected.as_mut());
            statistics.residual_variance = (statistics.residual_variance - trace(statistics.gram.view())).max(0.0);
            statistics.penalty = weight * statistics.residual_variance;
        }
        Ok(statistics)
    }

    fn add_block(
        &self,
        statistics: &mut SufficientStatistics,
        block: Data<'_>,
        mut features: MatMut<'_, f64>,
        deferred_whitening: bool,
    ) -> Result<()> {
        let noise = self.noise(block)?;
        // With deferred whitening, all of kᵢᵢ counts as residual variance until the features' part is subtracted.
        let residual_variance = if deferred_whitening {
            self.basis.functions(&self.prior.kernel).evaluate(block.x(), features.as_mut());
            self.prior.kernel.diagonal(block.x())
        } else {
            self.features(block.x(), features.as_mut())
        };
        let variances = self.variances(&noise, &residual_variance);
        let range =
            variances.iter().fold((f64::INFINITY, 0.0), |range, &value| (value.min(range.0), value.max(range.1)));
        statistics.widen(range);
        statistics.log_variance += sum_log_variances(&variances);
        statistics.residual_variance += residual_variance
            .iter()
            .zip(&variances)
            .map(|(residual_variance, variance)| residual_variance / variance)
            .sum::<f64>();
        statistics.penalty += residual_variance
            .iter()
            .zip(&noise)
            .map(|(&residual_variance, &noise)| self.approximation.penalty(residual_variance, noise).value)
            .sum::<f64>();

        let mut residual = self.prior.mean.residual(block);
        let mut weight = range.0.recip();
        if range.0 < range.1 {
            let roots: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
            scale_rows(features.as_mut(), &roots);
            scale_rows(residual.as_mut(), &roots);
            weight = 1.0;
        }
        statistics.add_rows(features.as_ref(), residual.as_ref(), weight);
        Ok(())
    }
}

/// Fails unless every noise variance is positive.
pub(crate) fn check_noise(variances: &[f64]) -> Result<()> {
    let Some(&invalid) = variances.iter().find(|variance| variance.is_nan() || **variance <= 0.0) else {
        return Ok(());
    };
    Err(Error::setting(
        "noise",
        format!("a low-rank method needs a positive noise variance, got {invalid}; only the exact GP can do without"),
    ))
}

/// The noise s of each row, which must be positive.
pub(crate) fn compute_row_noise(prior: &Prior, block: Data<'_>) -> Result<Vec<f64>> {
    let noise = prior.row_noise(block);
    check_noise(&noise).map(|()| noise)
}

/// Σ log 2πλ, with one logarithm where all are equal.
pub(crate) fn sum_log_variances(variances: &[f64]) -> f64 {
    variances.chunk_by(|a, b| a == b).map(|run| run.len() as f64 * (std::f64::consts::TAU * run[0]).ln()).sum()
}
