use sparsegp_core::faer::Mat;

use super::normal::LOG_ROOT_TAU;
use super::{Expectation, Forecast, Likelihood, LogDensity, Target, Tilted};
use crate::transform::Transform;

/// y = f + ε, where ε is normal and its variance is the prior's noise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gaussian;

impl std::fmt::Display for Gaussian {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("gaussian")
    }
}

impl Likelihood for Gaussian {
    fn target(&self) -> Target {
        Target::Real
    }

    fn log_density(&self, y: f64, f: &[f64], noise: f64) -> LogDensity {
        let (derivative, curvature) = ((y - f[0]) / noise, noise.recip());
        let value = -0.5 * ((y - f[0]) * derivative + noise.ln()) - LOG_ROOT_TAU;
        LogDensity {
            value,
            derivative,
            curvature,
            d_curvature: 0.0,
            d_noise: 0.5 * (derivative * derivative - curvature),
        }
    }

    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64> {
        Mat::from_fn(y.len(), 1, |i, _| y[i])
    }

    fn has_noise(&self) -> bool {
        true
    }

    fn is_log_concave(&self) -> bool {
        true
    }

    fn is_gaussian(&self) -> bool {
        true
    }

    fn expectation(&self, y: f64, mean: &[f64], variance: f64, noise: f64, d_mean: &mut [f64]) -> Expectation {
        let (point, excess) = (self.log_density(y, mean, noise), 0.5 * variance / noise);
        d_mean[0] = point.derivative;
        Expectation { value: point.value - excess, d_variance: -0.5 / noise, d_noise: point.d_noise + excess / noise }
    }

    fn tilted(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Tilted {
        let LogDensity { value, derivative, curvature, .. } = self.log_density(y, &[mean], variance + noise);
        Tilted { log_mass: value, derivative, curvature }
    }

    fn forecast(&self, mean: f64, variance: f64, noise: f64) -> Option<Forecast> {
        Some(Transform::Identity.forecast(mean, variance, variance + noise))
    }

    fn compute_crps(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Option<f64> {
        Some(super::normal::compute_crps(y - mean, (variance + noise).sqrt()))
    }
}
