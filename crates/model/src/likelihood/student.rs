use std::f64::consts::PI;

use sparsegp_core::faer::Mat;
use sparsegp_core::{Error, Result};

use super::quadrature::{find_root, log_gamma_rule};
use super::{Forecast, Likelihood, LogDensity, Target, normal};

/// Pseudo-targets are clipped this many median absolute deviations from the median: four standard deviations of a
/// normal.
const CLIP: f64 = 6.0;

/// y = f + √noise · t, where t has Student's distribution: regression that outliers do not bend.
///
/// The prior's noise is the squared scale, and is learnt. The degrees of freedom are fixed, by default at 4.
#[derive(Clone, Debug)]
pub struct StudentT {
    freedom: f64,
    log_peak: f64,
    /// The variances and weights of the normals that t is a mixture of.
    mixture: Vec<(f64, f64)>,
}

impl StudentT {
    /// The likelihood with these degrees of freedom: above 2, so that the variance exists, and at most 1000.
    pub fn new(freedom: f64) -> Result<Self> {
        if freedom > 2.0 && freedom <= 1000.0 {
            return Ok(Self::unchecked(freedom));
        }
        Err(Error::setting("student-t", format!("needs above 2 and at most 1000 degrees of freedom, got {freedom}")))
    }

    fn unchecked(freedom: f64) -> Self {
        let log_peak = libm::lgamma(0.5 * (freedom + 1.0)) - libm::lgamma(0.5 * freedom) - 0.5 * (freedom * PI).ln();
        let mixture = log_gamma_rule(0.5 * freedom).into_iter().map(|(u, weight)| ((-u).exp(), weight));
        Self { freedom, log_peak, mixture: mixture.collect() }
    }

    /// The 97.5% quantile of a normal of variance 1 − `fraction` plus √`fraction` · t.
    fn upper_quantile(&self, fraction: f64) -> f64 {
        let excess_tail = |x: f64| {
            self.mixture.iter().fold((-0.025, 0.0), |(tail, density), (variance, weight)| {
                let sd = (1.0 - fraction + fraction * variance).sqrt();
                (tail + weight * normal::cdf(-x / sd), density + weight * normal::density(x / sd) / sd)
            })
        };
        find_root(excess_tail, 1.96 + 3.0 * fraction / self.freedom, 2.0, 1e-6)
    }
}

impl Default for StudentT {
    fn default() -> Self {
        Self::unchecked(4.0)
    }
}

impl std::fmt::Display for StudentT {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "student-t({})", self.freedom)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

impl Likelihood for StudentT {
    fn target(&self) -> Target {
        Target::Real
    }

    fn log_density(&self, y: f64, f: &[f64], noise: f64) -> LogDensity {
        let (error, core, power) = (y - f[0], self.freedom * noise, self.freedom + 1.0);
        let total = core + error * error;
        let (weight, outlying) = (power / total, error * error / total);
        LogDensity {
            value: self.log_peak - 0.5 * (noise.ln() + power * (total / core).min(f64::MAX).ln()),
            derivative: weight * error,
            curvature: weight * (1.0 - 2.0 * outlying),
            d_curvature: 2.0 * weight * (error / total) * (3.0 - 4.0 * outlying),
            d_noise: 0.5 * (power * outlying - 1.0) / noise,
        }
    }

    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
        let centre = median(y.to_vec());
        let deviations: Vec<f64> = y.iter().map(|y| (y - centre).abs()).filter(|&distance| distance > 0.0).collect();
        let reach = if deviations.is_empty() { 0.0 } else { CLIP * median(deviations) };
        Mat::from_fn(y.len(), 1, |i, _| y[i].clamp(centre - reach, centre + reach))
    }

    fn bend(&self, y: f64, noise: f64) -> (f64, f64) {
        (y, noise.sqrt())
    }

    fn has_noise(&self) -> bool {
        true
    }

    fn is_log_concave(&self) -> bool {
        false
    }

    fn forecast(&self, mean: f64, variance: f64, noise: f64) -> Option<Forecast> {
        let half = (variance + noise).sqrt() * self.upper_quantile(noise / (variance + noise));
        let observed_variance = variance + noise * self.freedom / (self.freedom - 2.0);
        Some(Forecast { mean, variance, observed_variance, interval: (mean - half, mean + half) })
    }

    fn compute_crps(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Option<f64> {
        // y is a mixture of normals with one mean, and so is the difference of two draws.
        let components = || self.mixture.iter().map(|(scale, weight)| (variance + noise * scale, weight));
        let compute_term = |(own, weight): (f64, &f64)| {
            let difference_sd: f64 = components().map(|(other, weight)| weight * (own + other).sqrt()).sum();
            let half_difference = 0.5 * normal::compute_mean_absolute(0.0, difference_sd);
            weight * (normal::compute_mean_absolute(y - mean, own.sqrt()) - half_difference)
        };
        Some(components().map(compute_term).sum())
    }
}
