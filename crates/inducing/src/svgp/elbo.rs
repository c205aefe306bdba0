//! The minibatch ELBO, (n/b) Σᵢ E_q[log p(yᵢ | fᵢ)] − KL(q ‖ N(0, I)), and its gradients.
//!
//! With features A and q = N(μ, S), fᵢ has mean Aᵢμ and variance kᵢᵢ + Aᵢ(S − I)Aᵢᵀ. The likelihood enters only
//! through the derivatives g and h of its expectation in that mean and variance. With D = Aᵀ diag(h) A:
//!
//! ```text
//! ∂/∂μ = Aᵀg − μ      ∂/∂S = D + ½ (S⁻¹ − I)      ∂/∂A = Ā = gμᵀ + 2 diag(h) A (S − I)
//! ∂/∂K_fu = Ā L⁻¹     ∂/∂K_uu = −½ L⁻ᵀ (the upper triangle of AᵀĀ, mirrored) L⁻¹
//! ```

use std::ops::Range;

use sparsegp_core::blocks::{all_threads, blocks_of, in_pool, map_reduce_rows, map_tasks, split_columns};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{
    add_row_dots, add_upper_product, copy_scaled_rows, gemm, matmul, mirror_upper, scale_rows,
};
use sparsegp_core::{Data, Error, Result, Run};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::{Adjoint, BlockEvaluator, Scratch, SufficientStatistics};

use super::expectation::Expectation;
use super::variational::{Variational, lower_strip, strips};

/// An estimate of the ELBO from one minibatch, with its gradients.
#[derive(Clone, Debug)]
pub struct Elbo {
    /// The estimate.
    pub value: f64,
    /// Its gradient in the model's parameters.
    pub gradient: Vec<f64>,
    /// Its gradient in q's mean.
    pub d_mean: Mat<f64>,
    /// The natural parameters, less the prior's, that a natural-gradient step of length 1 would give q:
    /// −2D and Aᵀg − 2Dμ.
    pub target: SufficientStatistics,
}

/// One thread's sums: the expectation, the gradient, and −2D/targets beside Aᵀg.
struct Totals {
    value: f64,
    adjoint: Option<Adjoint>,
    statistics: SufficientStatistics,
}

fn add_block(
    evaluator: &BlockEvaluator<'_>,
    q: &Variational,
    block: Data<'_>,
    scale: f64,
    scratch: [MatMut<'_, f64>; 2],
    totals: &mut Totals,
) -> Result<()> {
    let [mut features, mut d_features] = scratch;
    evaluator.features(block.x(), features.as_mut());
    gemm(d_features.as_mut(), Accum::Replace, features.as_ref(), q.excess.as_ref(), 1.0, Par::Seq);
    let mut variance = evaluator.prior.kernel.diagonal(block.x());
    add_row_dots(&mut variance, features.as_ref(), d_features.as_ref(), 1.0);
    let fitted = matmul(features.as_ref(), q.mean.as_ref(), Par::Seq);
    let Expectation { value, d_mean, d_variance, d_noise } =
        Expectation::new(evaluator, block, fitted, &variance, scale)?;
    totals.value += value;

    if let Some(adjoint) = &mut totals.adjoint {
        scale_rows(d_features.as_mut(), &d_variance.iter().map(|derivative| 2.0 * derivative).collect::<Vec<_>>());
        gemm(d_features.as_mut(), Accum::Add, d_mean.as_ref(), q.mean.transpose(), 1.0, Par::Seq);
        evaluator.basis.unwhiten(d_features.as_mut());
        adjoint.accumulate_kfu_vjp(evaluator, block.x(), d_features.as_ref());
        adjoint.accumulate_diagonal_vjp(evaluator, block.x(), &d_variance, &d_noise);
    }

    gemm(
        totals.statistics.projected.as_mut(),
        Accum::Add,
        features.as_ref().transpose(),
        d_mean.as_ref(),
        1.0,
        Par::Seq,
    );
    copy_scaled_rows(d_features.as_mut(), features.as_ref(), &d_variance);
    let weight = -2.0 / q.mean.ncols() as f64;
    add_upper_product(
        totals.statistics.gram.view_mut(),
        features.as_ref().transpose(),
        d_features.as_ref(),
        weight,
        Par::Seq,
    );
    Ok(())
}

impl Elbo {
    /// The estimate from `batch`, scaled to `total_rows`, for a model on inducing points.
    pub fn estimate(model: &LowRank, q: &Variational, batch: Data<'_>, total_rows: usize, run: &Run) -> Result<Self> {
        Self::with_parts(model, q, (batch, total_rows), true, run)
    }

    /// The ELBO on all of `data`, with no gradient but those in q.
    pub(super) fn in_q(model: &LowRank, q: &Variational, data: Data<'_>, run: &Run) -> Result<Self> {
        Self::with_parts(model, q, (data, data.rows()), false, run)
    }

    /// [`Elbo::estimate`], where `gradient` stays empty unless `in_model` is true.
    pub(super) fn with_parts(
        model: &LowRank,
        q: &Variational,
        (batch, total_rows): (Data<'_>, usize),
        in_model: bool,
        run: &Run,
    ) -> Result<Self> {
        model.prior.check_resolved(batch)?;
        if !model.prior.likelihood.is_gaussian() {
            model.prior.check_observations(batch)?;
        }
        if q.mean.shape() != (model.size(), model.prior.latents(batch)) || model.points().is_none() {
            let (expected, found) = ((model.size(), model.prior.latents(batch)), q.mean.shape());
            let reason = format!(
                "needs a row for each inducing point and a column for each target, {expected:?}, got {found:?}"
            );
            return Err(Error::setting("q", reason));
        }
        let operations = Self::operations(model, batch.rows());
        in_pool(operations, || {
            let (basis, m, targets) = (model.basis(run)?, model.size(), q.mean.ncols());
            let (evaluator, scale) = (model.evaluator(&basis, run), total_rows as f64 / batch.rows() as f64);
            let sum_partition = |rows: Range<usize>| {
                let mut totals = Totals {
                    value: 0.0,
                    adjoint: in_model.then(|| Adjoint::zeros(&evaluator, model.moves_points())),
                    statistics: SufficientStatistics::zeros(m, targets),
                };
                let mut scratch = [(); 2].map(|()| Scratch::new(rows.len(), m));
                for block in blocks_of(rows).map(|rows| batch.block(rows)) {
                    run.check()?;
                    add_block(
                        &evaluator,
                        q,
                        block,
                        scale,
                        scratch.each_mut().map(|scratch| scratch.block(block.rows())),
                        &mut totals,
                    )?;
                }
                Ok(totals)
            };
            let Totals { value, adjoint, statistics: mut target } =
                map_reduce_rows(batch.rows(), operations, sum_partition, |own, other| {
                    own.value += other.value;
                    own.adjoint.iter_mut().zip(other.adjoint).for_each(|(own, other)| own.merge(other));
                    own.statistics.scale_and_add(1.0, &other.statistics, 1.0);
                })?;
            mirror_upper(target.gram.view_mut());
            let mut gradient = Vec::new();
            if let Some(mut adjoint) = adjoint {
                let mut whitened = Mat::zeros(m, m);
                gemm(whitened.as_mut(), Accum::Replace, target.projected.as_ref(), q.mean.transpose(), -0.5, Par::Seq);
                add_upper_product(
                    whitened.as_mut(),
                    target.gram.view(),
                    q.excess.as_ref(),
                    0.5 * targets as f64,
                    all_threads(),
                );
                mirror_upper(whitened.as_mut());
                adjoint.accumulate_kuu_vjp(&evaluator, whitened)?;
                gradient = model.gradient_of(adjoint)?;
            }

            let d_mean = &target.projected - &q.mean;
            gemm(target.projected.as_mut(), Accum::Add, target.gram.view(), q.mean.as_ref(), 1.0, Par::Seq);
            let value = value - q.divergence();
            let finite = value.is_finite() && gradient.iter().all(|derivative| derivative.is_finite());
            if finite { Ok(Self { value, gradient, d_mean, target }) } else { Err(Error::Overflow { what: "ELBO" }) }
        })
    }

    /// About the operations of one estimate and a step of q.
    pub fn operations(model: &LowRank, rows: usize) -> f64 {
        let (m, entry) = (model.size() as f64, model.prior.kernel.entry_operations(model.prior.input_std().len()));
        let integral =
            if model.prior.likelihood.is_gaussian() { 0.0 } else { 3e4 * model.prior.likelihood.latents() as f64 };
        (rows as f64 + m) * m * (5.0 * m + 3.0 * entry) + rows as f64 * integral
    }

    /// The gradient in the lower triangular `factor` from which q was made: 2DF − F + diag(1/F).
    ///
    /// # Panics
    /// If `factor` is not m x m.
    pub fn d_factor(&self, factor: MatRef<'_, f64>) -> Mat<f64> {
        let (m, targets) = (factor.nrows(), self.d_mean.ncols() as f64);
        let mut derivatives = Mat::zeros(m, m);
        let fill = |(strip, out): (Range<usize>, MatMut<'_, f64>)| {
            let (lower, mut out) = (lower_strip(factor, &strip), out.get_mut(strip.start.., ..));
            out.copy_from(-targets * &lower);
            let gram = self.target.gram.view().get(strip.start.., strip.start..);
            gemm(out.as_mut(), Accum::Add, gram, lower.as_ref(), -targets, Par::Seq);
            for j in 0..strip.len() {
                out.as_mut().col_mut(j).subrows_mut(0, j).fill(0.0);
                out[(j, j)] += targets / lower[(j, j)];
            }
        };
        map_tasks(split_columns(derivatives.as_mut(), strips(m)), fill);
        derivatives
    }
}
