//! With dispersion φ, shape r = 1/φ, mean μ = eᶠ and Stirling's remainder δ:
//!
//! ```text
//! log p(y | f) = log Poisson(y | y) − ½ ln(1 + φy) + δ(y + r) − δ(r) − D
//! D            = y ln(y/μ) − (y + r) ln((y + r)/(μ + r))
//! ```

use sparsegp_core::faer::Mat;

use super::forecast::{compute_count_crps, forecast_count};
use super::special::{
    compute_exp_remainder, compute_poisson_maximum, compute_stirling_remainder, differentiate_stirling_remainder,
};
use super::{MAX_LOG_RATE, compute_rate, estimate_level, estimate_log_rates};
use crate::likelihood::{Expectation, Forecast, Likelihood, LogDensity, NoiseDerivatives, Target, Tilted, quadrature};

/// A dispersion of zero is computed as this one, which is Poisson's to rounding for every valid count.
const MIN_DISPERSION: f64 = 1e-32;
/// Exponentials of larger arguments could overflow.
const MAX_EXPONENT: f64 = 600.0;

/// Overdispersed counts: y has mean μ = eᶠ and variance μ + φμ².
///
/// The prior's noise is the dispersion φ, and is learnt. At zero this is [`Poisson`](super::Poisson).
#[derive(Clone, Copy, Debug, Default)]
pub struct NegativeBinomial;

/// Half the deviance D of a positive `count`, as a function of u = f − ln(`count`).
///
/// With p = y/(y + r) and q = 1 − p it is (y + r) ln(q e⁻ᵖᵘ + p eᑫᵘ), whose terms that are linear in u cancel exactly.
pub(super) fn build_half_deviance(count: f64, dispersion: f64) -> impl Fn(f64) -> f64 {
    let dispersion = dispersion.max(MIN_DISPERSION);
    let (scale, q) = (count + dispersion.recip(), (1.0 + dispersion * count).recip());
    let p = dispersion * count * q;
    move |u| {
        let (left, right) = (-p * u, q * u);
        if left.max(right) < MAX_EXPONENT {
            return scale * (q * compute_exp_remainder(left) + p * compute_exp_remainder(right)).ln_1p();
        }
        scale * (q.ln() + left).max(p.ln() + right)
    }
}

/// The log density of the count `y` as a function of f.
fn build_log_density(y: f64, dispersion: f64) -> impl Fn(f64) -> LogDensity {
    let dispersion = dispersion.max(MIN_DISPERSION);
    let (shape, count_factor, log_count) = (dispersion.recip(), 1.0 + dispersion * y, y.ln());
    let remainders = compute_stirling_remainder(y + shape) - compute_stirling_remainder(shape);
    let maximum = compute_poisson_maximum(y) - 0.5 * (dispersion * y).ln_1p() + remainders;
    let d_remainders = differentiate_stirling_remainder(y + shape) - differentiate_stirling_remainder(shape);
    let d_maximum = -0.5 * y / count_factor - shape * shape * d_remainders;
    let half_deviance = build_half_deviance(y, dispersion);
    move |f| {
        let mean = compute_rate(f);
        let (mean_factor, change) = (1.0 + dispersion * mean, dispersion * (mean - y) / count_factor);
        // ln((μ + r)/(y + r)), which stays linear in f beyond the limit on μ.
        let log_ratio = if change > -0.5 { change.ln_1p() } else { (mean_factor / count_factor).ln() };
        let log_ratio = log_ratio + (f - MAX_LOG_RATE).max(0.0);
        let curvature = (mean / mean_factor) * (count_factor / mean_factor);
        LogDensity {
            value: maximum - if y > 0.0 { half_deviance(f - log_count) } else { shape * log_ratio },
            derivative: (y - mean) / mean_factor,
            curvature,
            d_curvature: curvature * (1.0 - dispersion * mean) / mean_factor,
            d_noise: d_maximum + shape * shape * compute_exp_remainder(-log_ratio),
        }
    }
}

impl std::fmt::Display for NegativeBinomial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("negative-binomial")
    }
}

impl Likelihood for NegativeBinomial {
    fn target(&self) -> Target {
        Target::Count
    }

    fn log_density(&self, y: f64, f: &[f64], noise: f64) -> LogDensity {
        build_log_density(y, noise)(f[0])
    }

    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
        estimate_log_rates(y, None)
    }

    fn level(&self, y: &[f64]) -> Option<f64> {
        Some(estimate_level(y, None))
    }

    /// Above a dispersion of 1 the peak is flat, and the density falls off sharply below μ = y/φ.
    fn bend(&self, y: f64, noise: f64) -> (f64, f64) {
        ((y.max(1.0) / noise.max(1.0)).ln(), ((y + 1.0).recip() + noise).sqrt().min(1.0))
    }

    fn has_noise(&self) -> bool {
        true
    }

    fn is_log_concave(&self) -> bool {
        true
    }

    fn expectation(&self, y: f64, mean: &[f64], variance: f64, noise: f64, d_mean: &mut [f64]) -> Expectation {
        let (expectation, derivative) = quadrature::expectation(build_log_density(y, noise), mean[0], variance);
        d_mean[0] = derivative;
        expectation
    }

    fn tilted(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Tilted {
        quadrature::tilted(build_log_density(y, noise), self.bend(y, noise), mean, variance).0
    }

    fn differentiate_in_noise(&self, y: f64, f: f64, noise: f64) -> NoiseDerivatives {
        let mean = compute_rate(f);
        let (mean_factor, count_factor) = (1.0 + noise * mean, 1.0 + noise * y);
        let weight = mean / mean_factor;
        NoiseDerivatives {
            derivative: weight * (mean - y) / mean_factor,
            curvature: weight * (y - 2.0 * weight * count_factor) / mean_factor,
        }
    }

    fn forecast(&self, mean: f64, variance: f64, noise: f64) -> Option<Forecast> {
        Some(forecast_count(mean, variance, noise))
    }

    fn compute_crps(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Option<f64> {
        Some(compute_count_crps(y, mean, variance, noise))
    }
}
