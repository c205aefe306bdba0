//! The second pass. With β = Λ⁻¹(r − Aw), gᵢ = ½ (βᵢ² − 1/λᵢ + Aᵢ B⁻¹ Aᵢᵀ/λᵢ²) and γᵢ = α gᵢ − ∂R/∂cᵢ:
//!
//! ```text
//! ∂F/∂K_fu = (βwᵀ − Λ⁻¹AB⁻¹ − 2ΓA) L⁻¹               ∂F/∂kᵢᵢ = γᵢ
//! ∂F/∂K_uu = −½ L⁻ᵀ (wwᵀ − I + B⁻¹ − 2AᵀΓA) L⁻¹      ∂F/∂s = Σ (gᵢ − ∂R/∂s)
//! ```
//!
//! Several targets add their β terms, and multiply the rest by their number.

use sparsegp_core::blocks::{blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{
    SquareMatrix, add_row_dots, add_upper_product, column, column_mut, copy_scaled_rows, gemm, mirror_upper,
    scale_rows, trace,
};
use sparsegp_core::{Data, Result, vectorized};

use super::{Adjoint, BlockEvaluator, Scratch, Solution, SufficientStatistics};

/// Where λ and γ are the same for all rows, ∂F/∂K_fu = β(L⁻ᵀw)ᵀ + K_fu M for one matrix M, and the rows need
/// only the means of c and of Aᵢ B⁻¹ Aᵢᵀ. That takes 2nm² operations instead of 4nm².
struct DeferredWhitening {
    matrix: Mat<f64>,
    weights: Mat<f64>,
    mean_residual_variance: f64,
    mean_leverage: f64,
}

struct Backward<'a> {
    evaluator: &'a BlockEvaluator<'a>,
    weights: MatRef<'a, f64>,
    /// B⁻¹.
    covariance: Mat<f64>,
    deferred_whitening: Option<DeferredWhitening>,
}

/// One thread's sums and scratch space.
struct Worker {
    adjoint: Adjoint,
    /// AᵀΓA, unless it follows from the first pass.
    curvature: Option<(SquareMatrix, Scratch)>,
    features: Scratch,
    d_values: Scratch,
}

impl Backward<'_> {
    /// Adds the gradients through kᵢᵢ and s, and returns β, λ and γ.
    fn row_terms(
        &self,
        block: Data<'_>,
        (features, weights): (MatRef<'_, f64>, MatRef<'_, f64>),
        (residual_variance, leverage): (&[f64], &[f64]),
        adjoint: &mut Adjoint,
    ) -> Result<(Mat<f64>, Vec<f64>, Vec<f64>)> {
        let (evaluator, targets) = (self.evaluator, block.targets() as f64);
        let noise = evaluator.noise(block)?;
        let variances = evaluator.variances(&noise, residual_variance);
        let mut beta = evaluator.prior.mean.residual(block);
        gemm(beta.as_mut(), Accum::Add, features, weights, -1.0, Par::Seq);
        scale_rows(beta.as_mut(), &variances.iter().map(|variance| variance.recip()).collect::<Vec<_>>());
        let mut g: Vec<f64> = variances
            .iter()
            .zip(leverage)
            .map(|(variance, leverage)| 0.5 * targets * (leverage / variance - 1.0) / variance)
            .collect();
        add_row_dots(&mut g, beta.as_ref(), beta.as_ref(), 0.5);
        let derivatives = |i: usize| {
            let penalty = evaluator.approximation.penalty(residual_variance[i], noise[i]);
            (
                evaluator.approximation.alpha() * g[i] - targets * penalty.d_residual_variance,
                g[i] - targets * penalty.d_noise,
            )
        };
        let (gamma, d_noise): (Vec<f64>, Vec<f64>) = (0..block.rows()).map(derivatives).unzip();
        adjoint.accumulate_diagonal_vjp(evaluator, block.x(), &gamma, &d_noise);
        Ok((beta, variances, gamma))
    }

    fn add_block(&self, block: Data<'_>, worker: &mut Worker) -> Result<()> {
        let (evaluator, rows, targets) = (self.evaluator, block.rows(), block.targets() as f64);
        let (mut features, mut d_values) = (worker.features.block(rows), worker.d_values.block(rows));
        if let Some(DeferredWhitening { matrix, weights, mean_residual_variance, mean_leverage }) =
            &self.deferred_whitening
        {
            evaluator.basis.functions(&evaluator.prior.kernel).evaluate(block.x(), features.as_mut());
            let means = (&vec![*mean_residual_variance; rows][..], &vec![*mean_leverage; rows][..]);
            let (beta, ..) =
                self.row_terms(block, (features.as_ref(), weights.as_ref()), means, &mut worker.adjoint)?;
            gemm(d_values.as_mut(), Accum::Replace, features.as_ref(), matrix.as_ref(), 1.0, Par::Seq);
            gemm(d_values.as_mut(), Accum::Add, beta.as_ref(), weights.transpose(), 1.0, Par::Seq);
        } else {
            let (residual_variance, mut leverage) = (evaluator.features(block.x(), features.as_mut()), vec![0.0; rows]);
            let features = features.as_ref();
            gemm(d_values.as_mut(), Accum::Replace, features, self.covariance.as_ref(), 1.0, Par::Seq);
            add_row_dots(&mut leverage, features, d_values.as_ref(), 1.0);
            let (beta, variances, gamma) =
                self.row_terms(block, (features, self.weights), (&residual_variance, &leverage), &mut worker.adjoint)?;
            if let Some((curvature, scratch)) = &mut worker.curvature {
                let mut scaled = scratch.block(rows);
                copy_scaled_rows(scaled.as_mut(), features, &gamma);
                add_upper_product(curvature.view_mut(), features.transpose(), scaled.as_ref(), 1.0, Par::Seq);
            }
            let on_own: Vec<f64> = variances.iter().map(|variance| -targets / variance).collect();
            combine_rows(d_values.as_mut(), &on_own, features, &gamma);
            gemm(d_values.as_mut(), Accum::Add, beta.as_ref(), self.weights.transpose(), 1.0, Par::Seq);
            evaluator.basis.unwhiten(d_values.as_mut());
        }
        worker.adjoint.accumulate_kfu_vjp(evaluator, block.x(), d_values.as_ref());
        Ok(())
    }
}

/// Row i of `own` becomes `on_own[i]` times itself less 2 `gamma[i]` times that of `features`.
fn combine_rows(mut own: MatMut<'_, f64>, on_own: &[f64], features: MatRef<'_, f64>, gamma: &[f64]) {
    vectorized! {
        for j in 0..own.ncols() {
            let factors = on_own.iter().zip(gamma);
            for ((value, feature), (on_own, gamma)) in column_mut(&mut own, j).iter_mut().zip(column(features, j)).zip(factors) {
                *value = on_own * *value - 2.0 * gamma * feature;
            }
        }
    }
}

impl BlockEvaluator<'_> {
    fn prepare_deferred_whitening(
        &self,
        data: Data<'_>,
        statistics: &SufficientStatistics,
        weights: MatRef<'_, f64>,
        covariance: &Mat<f64>,
    ) -> Option<DeferredWhitening> {
        let (factor, kappa) = (self.basis.factor()?, self.approximation.linear_penalty()?);
        let (variance, greatest) = statistics.variance_range;
        if variance != greatest {
            return None;
        }
        let (m, n, scale) = (self.basis.size(), data.total_rows() as f64, data.targets() as f64 / variance);
        let mut matrix = -scale * covariance;
        (0..m).for_each(|j| matrix[(j, j)] += 2.0 * kappa * scale);
        let mut weights = weights.to_owned();
        factor.solve_upper(weights.as_mut());
        let (mean_residual_variance, mean_leverage) =
            (variance * statistics.residual_variance / n, variance * (m as f64 - trace(covariance.as_ref())) / n);
        Some(DeferredWhitening {
            matrix: factor.unwhiten_both_sides(matrix),
            weights,
            mean_residual_variance,
            mean_leverage,
        })
    }

    /// This rank's part of the gradient of F, given the first pass over the same rows.
    pub(super) fn gradient(
        &self,
        data: Data<'_>,
        (statistics, solution): (&SufficientStatistics, &Solution),
        deferred_whitening: bool,
        moves_points: bool,
    ) -> Result<Adjoint> {
        let (m, targets, weights) = (self.basis.size(), data.targets() as f64, solution.weights.as_ref());
        let (covariance, kappa) = (solution.precision.inverse(), self.approximation.linear_penalty());
        let deferred_whitening = deferred_whitening
            .then(|| self.prepare_deferred_whitening(data, statistics, weights, &covariance))
            .flatten();
        let backward = Backward { evaluator: self, weights, covariance, deferred_whitening };
        let sum_partition = |rows: std::ops::Range<usize>| {
            let scratch = || Scratch::new(rows.len(), m);
            let curvature = kappa.is_none().then(|| (SquareMatrix::zeros(m), scratch()));
            let mut worker = Worker {
                adjoint: Adjoint::zeros(self, moves_points),
                curvature,
                features: scratch(),
                d_values: scratch(),
            };
            for rows in blocks_of(rows) {
                self.run.check()?;
                backward.add_block(data.block(rows), &mut worker)?;
            }
            Ok((worker.adjoint, worker.curvature.map(|(curvature, _)| curvature)))
        };
        let (mut adjoint, mut curvature) =
            map_reduce_rows(data.rows(), 2.0 * self.operations(data), sum_partition, |own, other| {
                own.0.merge(other.0);
                if let (Some(own), Some(other)) = (&mut own.1, other.1) {
                    let mut own = own.view_mut();
                    own += other.view();
                }
            })?;
        curvature.iter_mut().for_each(|curvature| data.communicator().sum(curvature.upper_mut()));
        if self.basis.factor().is_some() && data.communicator().is_root() {
            // A linear penalty has Γ = −κΛ⁻¹, so AᵀΓA is a multiple of the first pass's sum.
            let mut whitened = curvature
                .map_or_else(|| -targets * kappa.unwrap_or(0.0) * statistics.gram.view(), |sum| sum.view().to_owned());
            mirror_upper(whitened.as_mut());
            whitened -= 0.5 * targets * backward.covariance;
            (0..m).for_each(|j| whitened[(j, j)] += 0.5 * targets);
            gemm(whitened.as_mut(), Accum::Add, weights, weights.transpose(), -0.5, Par::Seq);
            adjoint.accumulate_kuu_vjp(self, whitened)?;
        }
        Ok(adjoint)
    }
}
