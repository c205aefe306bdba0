//! More inducing points, for new rows that lie far from a model's own (Bui, Nguyen and Turner 2017).
//!
//! Through the old points alone, such rows could be fitted only by distorting the function at the old rows.

use sparsegp_core::blocks::{all_threads, blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, SquareMatrix, gemm, matmul, mirror_upper, transposed};
use sparsegp_core::{Data, Quantiles, Result};
use sparsegp_model::{Basis, Learning};

use crate::engine::{BlockEvaluator, Scratch, SufficientStatistics};
use crate::{LowRank, LowRankGp};

/// The most rows that are candidates in one round.
const POOL_ROWS: usize = 4096;
/// The most points that one round adds.
const ROUND_POINTS: usize = 1024;
/// The inducing points whose spacing is measured. They are the first, so added points do not shift the measure.
const SPACING_POINTS: usize = 32;
/// A residual variance below this fraction of the noise is not worth a point.
const NEGLIGIBLE_RATIO: f64 = 0.02;
/// A residual variance below this fraction of the prior's is of the size of the jitter.
const NEGLIGIBLE_FRACTION: f64 = 10.0 * Basis::POINT_JITTER;

/// How well a basis covers the rows that it was fitted to.
struct Coverage {
    /// The median residual variance of an inducing point given the others: that of a row one spacing beyond the last.
    spacing_variance: f64,
    /// The mean ratio of residual variance to noise; infinite where the statistics are of sites, and so lack it.
    mean_ratio: f64,
    /// The ratio of residual variance to noise below which a row is never far.
    min_ratio: f64,
}

impl Coverage {
    fn measure(gp: &LowRankGp, factor: &Cholesky) -> Self {
        let mut columns = Mat::<f64>::identity(factor.size(), factor.size().min(SPACING_POINTS));
        factor.solve_lower(columns.as_mut());
        let variances = columns.col_iter().map(|column| column.squared_norm_l2().recip());
        let spacing_variance = Quantiles::new(variances).get(0.5);
        if !gp.prior().likelihood.is_gaussian() {
            return Self { spacing_variance, mean_ratio: f64::INFINITY, min_ratio: NEGLIGIBLE_RATIO };
        }
        let mean_ratio = gp.statistics.residual_variance / gp.report().rows.max(1) as f64;
        Self { spacing_variance, mean_ratio, min_ratio: (4.0 * mean_ratio).clamp(0.25, 2.0) }
    }

    /// The residual variance above which a row is far. The old rows' own tail is not, nor what the noise hides.
    fn compute_threshold(&self, noise: f64, prior_variance: f64) -> f64 {
        let by_spacing = (2.0 * self.spacing_variance).min(0.9 * prior_variance);
        by_spacing.max(noise * self.min_ratio).max(NEGLIGIBLE_FRACTION * prior_variance)
    }

    /// Up to [`POOL_ROWS`] far rows from all ranks, evenly spread: the inputs of each, its noise and its threshold.
    fn gather_far_rows(&self, evaluator: &BlockEvaluator<'_>, data: Data<'_>) -> Result<Vec<f64>> {
        let find_far_rows = |partition: std::ops::Range<usize>| {
            let (mut far_rows, mut scratch) = (Vec::new(), Scratch::new(partition.len(), evaluator.basis.size()));
            for rows in blocks_of(partition) {
                evaluator.run.check()?;
                let block = data.block(rows.clone());
                let noise = match evaluator.prior.likelihood.is_gaussian() {
                    true => evaluator.noise(block)?,
                    false => {
                        evaluator.compute_pseudo_sites(block)?.1.iter().map(|precision| precision.recip()).collect()
                    }
                };
                let prior_variance = evaluator.prior.kernel.diagonal(block.x());
                let residual_variance = evaluator.features(block.x(), scratch.block(block.rows()));
                far_rows.extend(rows.enumerate().filter_map(|(i, row)| {
                    let threshold = self.compute_threshold(noise[i], prior_variance[i]);
                    (residual_variance[i] > threshold).then_some((row, [noise[i], threshold]))
                }));
            }
            Ok(far_rows)
        };
        let far_rows =
            map_reduce_rows(data.rows(), evaluator.operations(data), find_far_rows, |rows, more| rows.extend(more))?;
        let step = data.communicator().sum_count(far_rows.len()).div_ceil(POOL_ROWS).max(1);
        let flatten = |(row, variances): (usize, [f64; 2])| data.x().row(row).iter().copied().chain(variances);
        Ok(data.communicator().all_gather(far_rows.into_iter().step_by(step).flat_map(flatten).collect()))
    }

    /// Pivots greedily among `pool` until none of it is far and it is covered as well as the old rows are. Returns the
    /// inputs of at most `capacity` points, row by row.
    fn choose_points(
        &self,
        evaluator: &BlockEvaluator<'_>,
        pool: MatRef<'_, f64>,
        capacity: usize,
    ) -> Result<Vec<f64>> {
        let (row_count, d, m) = (pool.nrows(), pool.ncols() - 2, evaluator.basis.size());
        let (x, noise, thresholds) = (pool.subcols(0, d).to_owned(), pool.col(d), pool.col(d + 1));
        let capacity = capacity.min(row_count);
        let (mut factor, mut chosen) = (Mat::zeros(row_count, m + capacity), Vec::new());
        let mut residual = evaluator.features(x.as_ref(), factor.subcols_mut(0, m));
        let prior_variance = evaluator.prior.kernel.diagonal(x.as_ref());
        for size in m..m + capacity {
            evaluator.run.check()?;
            let mean_ratio = (0..row_count).map(|i| residual[i] / noise[i]).sum::<f64>() / row_count as f64;
            let is_covered = mean_ratio <= self.mean_ratio.max(NEGLIGIBLE_RATIO);
            let floor = |i: usize| if is_covered { thresholds[i] } else { NEGLIGIBLE_FRACTION * prior_variance[i] };
            let candidates = (0..row_count).filter(|&i| residual[i] > floor(i));
            let Some(pivot) = candidates.max_by(|&a, &b| residual[a].total_cmp(&residual[b])) else { break };
            let (earlier, mut column) = factor.subcols_mut(0, size + 1).split_at_col_mut(size);
            evaluator.prior.kernel.cross(x.as_ref(), x.subrows(pivot, 1), column.as_mut());
            let earlier = earlier.as_ref();
            gemm(column.as_mut(), Accum::Add, earlier, earlier.subrows(pivot, 1).transpose(), -1.0, Par::Seq);
            column /= residual[pivot].sqrt();
            residual.iter_mut().enumerate().for_each(|(i, variance)| *variance -= column[(i, 0)].powi(2));
            chosen.extend(x.row(pivot).iter());
        }
        Ok(chosen)
    }
}

/// The largest m for an update by `row_count` rows: twice the old one, or what the default budget allows.
pub(crate) fn compute_max_size(m: usize, row_count: usize) -> usize {
    let budget = 0.25 * Learning::OPERATIONS_PER_MINUTE;
    ((budget / row_count as f64).sqrt().min((0.1 * budget).cbrt()) as usize).max(2 * m)
}

impl LowRankGp {
    /// The basis with points added where `more` is far from it, and the old rows' statistics in that basis. `None` if
    /// no row is far, or the basis has no points.
    pub(crate) fn extend_basis(&self, more: Data<'_>) -> Result<Option<(Basis, SufficientStatistics)>> {
        let Basis::Points { factor, .. } = self.basis() else { return Ok(None) };
        let (coverage, d, communicator) = (Coverage::measure(self, factor), more.inputs(), more.communicator());
        let (max_size, mut extended) = (compute_max_size(self.size(), more.total_rows()), None);
        loop {
            let evaluator = BlockEvaluator { basis: extended.as_ref().unwrap_or(self.basis()), ..self.evaluator() };
            let (points, pool) = (evaluator.basis.points(), coverage.gather_far_rows(&evaluator, more)?);
            let Some(points) = points.filter(|_| !pool.is_empty()) else { break };
            let (m, pool) = (points.nrows(), MatRef::from_row_major_slice(&pool, pool.len() / (d + 2), d + 2));
            let added = communicator
                .run_on_root(|| coverage.choose_points(&evaluator, pool, ROUND_POINTS.min(max_size - m)))?;
            if added.is_empty() {
                break;
            }
            let size = m + added.len() / d;
            communicator.synchronize_error(LowRank::check_fits(size))?;
            let points = Mat::from_fn(size, d, |j, k| if j < m { points[(j, k)] } else { added[(j - m) * d + k] });
            extended = Some(Basis::at_points(&self.prior().kernel, points, self.run())?);
        }
        Ok(extended.map(|basis| {
            let statistics = self.project_statistics(factor, &basis);
            (basis, statistics)
        }))
    }

    /// The old rows are gone, so their covariance with an added point is taken through the old points, whose factor is
    /// `factor`. Their features in `basis` are then A T, for a T that is [I 0] unless the jitter has changed.
    fn project_statistics(&self, factor: &Cholesky, basis: &Basis) -> SufficientStatistics {
        let (m, size) = (self.size(), basis.size());
        let mut features = Mat::zeros(size, m);
        let (mut at_old_points, at_added_points): (MatMut<'_, f64>, _) = features.as_mut().split_at_row_mut(m);
        at_old_points.copy_from_triangular_lower(factor.upper().transpose());
        let added_points = basis.points().expect("an extended basis has points").subrows(m, size - m);
        self.evaluator().features(added_points, at_added_points);
        let mut map = transposed(features.as_ref());
        basis.whiten(map.as_mut());
        map_statistics(&self.statistics, map.as_ref())
    }
}

/// The statistics of the features A T, from the `old` ones of A and the `map` T.
pub(crate) fn map_statistics(old: &SufficientStatistics, map: MatRef<'_, f64>) -> SufficientStatistics {
    let mut gram = old.gram.view().to_owned();
    mirror_upper(gram.as_mut());
    let gram = matmul(map.transpose(), matmul(gram.as_ref(), map, all_threads()).as_ref(), all_threads());
    SufficientStatistics {
        gram: SquareMatrix::from_upper(gram.as_ref(), map.ncols()),
        projected: matmul(map.transpose(), old.projected.as_ref(), Par::Seq),
        ..*old
    }
}
