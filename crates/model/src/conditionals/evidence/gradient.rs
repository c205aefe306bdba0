//! The gradient, with one solve for each conditional however many parameters there are.
//!
//! With the features' weights β and their precision M, let e = t − gᵀβ and h = βe − M⁻¹g. Then ∂/∂u = v + eₗ/uₗ for
//! v = Fh − re, and
//!
//! ```text
//! ∂/∂S = ½ (wuᵀ + uwᵀ)  with  w = ½ (vᵀu − 1) u − S⁻¹v          ∂/∂F = u (h − Fᵀw)ᵀ − w gᵀ
//! ```
//!
//! Several targets add their e terms, and multiply the rest by their number.

use std::ops::Range;

use sparsegp_core::blocks::{all_threads, map_tasks, partition_rows, split_rows};
use sparsegp_core::faer::{Accum, Mat, Par};
use sparsegp_core::lanes::{Buffer, BufferPool};
use sparsegp_core::linalg::{add_scaled, column_mut, gemm, matmul};
use sparsegp_core::{Error, Parameters, Result, Run, vectorized};

use super::{VecchiaEvidence, compute_log_variance};
use crate::conditionals::{Batch, Factors};

/// β and M⁻¹, which have no rows without features.
struct FeatureWeights {
    mean: Mat<f64>,
    covariance: Mat<f64>,
}

/// The two outer products of ∂/∂F for one batch.
struct FeatureAdjoint {
    lists: Range<usize>,
    /// u and −w, by lanes.
    on_points: [Vec<f64>; 2],
    /// h − Fᵀw and g, a column for each list.
    on_features: [Mat<f64>; 2],
}

/// The sums over some conditionals.
struct Totals {
    /// −½ Σ (log 2π/uₗ² + e²), which is the evidence if there are no features.
    value: f64,
    gradient: Vec<f64>,
    feature_adjoints: Vec<FeatureAdjoint>,
}

impl VecchiaEvidence {
    /// Returns the evidence, and writes its gradient.
    pub(super) fn differentiate_into(&mut self, gradient: &mut [f64], run: &Run) -> Result<f64> {
        let basis = self.update_features(run)?;
        let (mut weights, mut value) =
            (FeatureWeights { mean: Mat::zeros(0, self.residuals.ncols()), covariance: Mat::new() }, None);
        if basis.is_some() {
            let solution = self.sum_statistics(&self.standardize(&self.residuals, run)?, run)?.solve(run)?;
            (weights.covariance, weights.mean, value) =
                (solution.precision.inverse(), solution.weights, Some(solution.objective));
        }
        let chunks = self.problem().map_chunks(run, |lists, pool| self.differentiate_chunk(lists, &weights, pool))?;
        gradient.fill(0.0);
        chunks.iter().for_each(|chunk| add_scaled(gradient, 1.0, &chunk.gradient));
        if let Some((basis, inducing)) = basis.as_ref().zip(self.inducing.as_ref()) {
            let (features, d_features) = (self.table.features.as_ref(), self.scatter_feature_adjoints(&chunks));
            add_scaled(gradient, 1.0, &(inducing.vjp)(self, basis, features, d_features, run)?);
        }
        let value = value.unwrap_or_else(|| chunks.iter().map(|chunk| chunk.value).sum());
        (value + gradient.iter().sum::<f64>()).is_finite().ok_or(Error::Overflow { what: "objective" })?;
        Ok(value)
    }

    fn differentiate_chunk(&self, lists: Range<usize>, weights: &FeatureWeights, pool: &BufferPool) -> Totals {
        let count = self.prior.params().len();
        let mut totals = Totals { value: 0.0, gradient: vec![0.0; count], feature_adjoints: Vec::new() };
        let mut d_kernel = vec![0.0; count - 1];
        for batch in self.gather_batches(lists, pool) {
            batch.condition(Some(&mut d_kernel), |factors| {
                Some(self.differentiate_batch(&batch, factors, weights, &mut totals))
            });
        }
        add_scaled(&mut totals.gradient, 1.0, &d_kernel);
        totals
    }

    /// Returns w, and adds all but the kernel's gradient through S to `totals`.
    fn differentiate_batch<'a>(
        &self,
        batch: &Batch<'a>,
        factors: &Factors<'_>,
        weights: &FeatureWeights,
        totals: &mut Totals,
    ) -> Buffer<'a> {
        let (lanes, targets, has_features) = (batch.lanes, self.residuals.ncols(), weights.mean.nrows() > 0);
        let (g, mut errors) = (batch.combine_features(factors.u), Mat::zeros(targets, lanes));
        if has_features {
            gemm(errors.get_mut(.., ..g.ncols()), Accum::Replace, weights.mean.transpose(), g.as_ref(), -1.0, Par::Seq);
        }
        let mut v = batch.pool.take_zeros(factors.u.len());
        for target in 0..targets {
            let residuals = self.residuals.col_as_slice(target);
            let gathered = batch.gather_values(residuals, Some(residuals));
            for lane in 0..batch.lists.len() {
                errors[(target, lane)] += factors.standardize(&gathered, lane);
                let error = errors[(target, lane)];
                v.chunks_exact_mut(lanes)
                    .zip(gathered.chunks_exact(lanes))
                    .for_each(|(v, r)| v[lane] -= error * r[lane]);
            }
        }
        let mut h = Mat::new();
        if has_features {
            h = matmul(weights.mean.as_ref(), errors.get(.., ..g.ncols()), Par::Seq);
            gemm(h.as_mut(), Accum::Add, weights.covariance.as_ref(), g.as_ref(), -(targets as f64), Par::Seq);
            batch.add_projections(&mut v, h.as_ref(), 1.0);
        }
        // Spare lanes have no weight.
        let mut coefficients = vec![(0.0, 0.0); lanes];
        for (lane, list) in batch.lists.clone().enumerate() {
            let (weight, squares) =
                (self.get_weight(list), errors.col_as_slice(lane).iter().map(|e| e * e).sum::<f64>());
            totals.value -=
                0.5 * weight * (targets as f64 * compute_log_variance(factors.get_precision_root(lane)) + squares);
            coefficients[lane] = (weight, 0.5 * (factors.standardize(&v, lane) - targets as f64));
        }
        factors.solve(&mut v);
        let (mut w, mut d_noise) = (v, batch.pool.take(factors.u.len()));
        let entries = w.chunks_exact_mut(lanes).zip(d_noise.chunks_exact_mut(lanes)).zip(factors.u.chunks_exact(lanes));
        for ((w, d_noise), u) in entries {
            for (lane, (weight, on_u)) in coefficients.iter().enumerate() {
                w[lane] = weight * (on_u * u[lane] - w[lane]);
                d_noise[lane] = w[lane] * u[lane];
            }
        }
        self.prior.noise_vjp(batch.point_sets().as_matrix(), &d_noise, &mut totals.gradient);
        if has_features {
            // With features every row is a conditional, so that h needs no weight.
            let on_points = [factors.u.to_vec(), w.iter().map(|w| -w).collect()];
            let on_features = [h - batch.combine_features(&w), g];
            totals.feature_adjoints.push(FeatureAdjoint { lists: batch.lists.clone(), on_points, on_features });
        }
        w
    }

    /// ∂/∂Fᵀ. Each thread adds every conditional to its own range of the features.
    fn scatter_feature_adjoints(&self, chunks: &[Totals]) -> Mat<f64> {
        let ((m, n), problem, size) = (self.table.features.shape(), self.problem(), self.lists.max_length() + 1);
        let mut d_features = Mat::zeros(m, n);
        map_tasks(split_rows(d_features.as_mut(), partition_rows(m, all_threads().degree())), |(part, mut out)| {
            for FeatureAdjoint { lists, on_points, on_features } in
                chunks.iter().flat_map(|chunk| &chunk.feature_adjoints)
            {
                for (lane, list) in lists.clone().enumerate() {
                    let [first, second] = on_features.each_ref().map(|it| &it.col_as_slice(lane)[part.clone()]);
                    let neighbors = self.lists.get(list).iter().map(|&row| row as usize).enumerate();
                    vectorized! {
                        for (slot, row) in neighbors.chain([(size - 1, problem.get_point(list))]) {
                            let entry = slot * (on_points[0].len() / size) + lane;
                            let (on_first, on_second) = (on_points[0][entry], on_points[1][entry]);
                            for (sum, (first, second)) in column_mut(&mut out, row).iter_mut().zip(first.iter().zip(second)) {
                                *sum += on_first * first + on_second * second;
                            }
                        }
                    }
                }
            }
        });
        d_features
    }
}
