use sparsegp_core::faer::Mat;

use super::forecast::{compute_count_crps, forecast_count};
use super::special::{compute_exp_remainder, compute_poisson_maximum};
use super::{MAX_LOG_RATE, compute_rate, estimate_level, estimate_log_rates};
use crate::likelihood::{Expectation, Forecast, Likelihood, LogDensity, Target, Tilted, quadrature};

/// Counts: y is Poisson with rate eᶠ.
#[derive(Clone, Copy, Debug, Default)]
pub struct Poisson;

/// The log density of the count `y` as a function of f.
fn build_log_density(y: f64) -> impl Fn(f64) -> LogDensity {
    let (maximum, log_count) = (compute_poisson_maximum(y), y.ln());
    move |f| {
        let rate = compute_rate(f);
        let half_deviance = if y > 0.0 { y * compute_exp_remainder(f.min(MAX_LOG_RATE) - log_count) } else { rate };
        let value = maximum - half_deviance;
        LogDensity { value, derivative: y - rate, curvature: rate, d_curvature: rate, d_noise: 0.0 }
    }
}

impl std::fmt::Display for Poisson {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("poisson")
    }
}

impl Likelihood for Poisson {
    fn target(&self) -> Target {
        Target::Count
    }

    fn log_density(&self, y: f64, f: &[f64], _noise: f64) -> LogDensity {
        build_log_density(y)(f[0])
    }

    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
        estimate_log_rates(y, None)
    }

    fn level(&self, y: &[f64]) -> Option<f64> {
        Some(estimate_level(y, None))
    }

    fn bend(&self, y: f64, _noise: f64) -> (f64, f64) {
        (y.max(1.0).ln(), (y + 1.0).sqrt().recip())
    }

    fn is_log_concave(&self) -> bool {
        true
    }

    fn expectation(&self, y: f64, mean: &[f64], variance: f64, noise: f64, d_mean: &mut [f64]) -> Expectation {
        let point = self.log_density(y, &[mean[0] + 0.5 * variance], noise);
        d_mean[0] = point.derivative;
        Expectation { value: point.value - 0.5 * y * variance, d_variance: -0.5 * point.curvature, d_noise: 0.0 }
    }

    fn tilted(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Tilted {
        quadrature::tilted(build_log_density(y), self.bend(y, noise), mean, variance).0
    }

    fn forecast(&self, mean: f64, variance: f64, _noise: f64) -> Option<Forecast> {
        Some(forecast_count(mean, variance, 0.0))
    }

    fn compute_crps(&self, y: f64, mean: f64, variance: f64, _noise: f64) -> Option<f64> {
        Some(compute_count_crps(y, mean, variance, 0.0))
    }
}
