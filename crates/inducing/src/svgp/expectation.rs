//! The one place where SVGP meets the likelihood.

use std::f64::consts::TAU;

use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::{add_row_dots, scale_rows};
use sparsegp_core::{Data, Result};
use sparsegp_lowrank::engine::BlockEvaluator;

/// Latent variances below this fraction of the prior's are rounding error.
const MIN_VARIANCE: f64 = 1e-13;

/// The likelihood's expectation for a block, and its derivatives in each row's mean, variance and noise.
pub(super) struct Expectation {
    pub value: f64,
    pub d_mean: Mat<f64>,
    pub d_variance: Vec<f64>,
    pub d_noise: Vec<f64>,
}

impl Expectation {
    /// `scale` times E[log p(y | mean + f)], for f with the `fitted` means and this variance.
    pub fn new(
        evaluator: &BlockEvaluator<'_>,
        block: Data<'_>,
        fitted: Mat<f64>,
        variance: &[f64],
        scale: f64,
    ) -> Result<Self> {
        let prior = evaluator.prior;
        if prior.likelihood.is_gaussian() {
            return Ok(Self::gaussian(prior.mean.residual(block) - fitted, variance, &evaluator.noise(block)?, scale));
        }
        let (mut d_mean, mut d_noise) = (prior.compute_offsets(block, fitted.ncols()), prior.likelihood_noise(block)?);
        let (mut value, mut d_variance) = (0.0, prior.kernel.diagonal(block.x()));
        let (mut mean, mut derivatives) = (vec![0.0; fitted.ncols()], vec![0.0; fitted.ncols()]);
        // Each buffer holds a row's input until it takes the derivative.
        for i in 0..block.rows() {
            mean.iter_mut().enumerate().for_each(|(t, mean)| *mean = d_mean[(i, t)] + fitted[(i, t)]);
            let variance = variance[i].max(MIN_VARIANCE * d_variance[i]);
            let row = prior.likelihood.expectation(block.y()[(i, 0)], &mean, variance, d_noise[i], &mut derivatives);
            derivatives.iter().enumerate().for_each(|(t, derivative)| d_mean[(i, t)] = scale * derivative);
            (d_variance[i], d_noise[i]) = (scale * row.d_variance, scale * row.d_noise);
            value += scale * row.value;
        }
        Ok(Self { value, d_mean, d_variance, d_noise })
    }

    /// The closed form for a whole block and any number of targets, where the means leave `errors`.
    fn gaussian(mut errors: Mat<f64>, variance: &[f64], noise: &[f64], scale: f64) -> Self {
        let targets = errors.ncols() as f64;
        let mut squares: Vec<f64> = variance.iter().map(|variance| targets * variance).collect();
        add_row_dots(&mut squares, errors.as_ref(), errors.as_ref(), 1.0);
        scale_rows(errors.as_mut(), &noise.iter().map(|noise| scale / noise).collect::<Vec<_>>());
        let rows = || squares.iter().zip(noise);
        Self {
            value: -0.5
                * scale
                * rows().map(|(squares, noise)| targets * (TAU * noise).ln() + squares / noise).sum::<f64>(),
            d_mean: errors,
            d_variance: noise.iter().map(|noise| -0.5 * scale * targets / noise).collect(),
            d_noise: rows().map(|(squares, noise)| 0.5 * scale * (squares / noise - targets) / noise).collect(),
        }
    }
}
