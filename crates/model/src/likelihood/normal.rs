//! The standard normal distribution, with tails that stay finite.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::LogDensity;

/// ln √2π.
pub const LOG_ROOT_TAU: f64 = 0.918_938_533_204_672_8;
/// Below this, Laplace's continued fraction for Mills's ratio is exact to rounding within `FRACTION_TERMS`.
const FAR_TAIL: f64 = -8.0;
const FRACTION_TERMS: u32 = 24;

/// φ(z).
pub fn density(z: f64) -> f64 {
    (-0.5 * z * z - LOG_ROOT_TAU).exp()
}

/// Φ(z).
pub fn cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-FRAC_1_SQRT_2 * z)
}

/// E|X| for a normal X with this `mean` and standard deviation.
pub fn compute_mean_absolute(mean: f64, sd: f64) -> f64 {
    if sd > 0.0 { mean * libm::erf(FRAC_1_SQRT_2 * mean / sd) + 2.0 * sd * density(mean / sd) } else { mean.abs() }
}

/// The CRPS, E|X − y| − ½ E|X − X′|, of a normal forecast whose mean misses y by `error`.
pub fn compute_crps(error: f64, sd: f64) -> f64 {
    compute_mean_absolute(error, sd) - 0.5 * FRAC_2_SQRT_PI * sd
}

/// ln Φ(z) and its derivatives; the first is φ(z)/Φ(z).
pub fn log_cdf(z: f64) -> LogDensity {
    let (value, derivative, excess) = if z < FAR_TAIL {
        let excess = (1..=FRACTION_TERMS).rev().fold(0.0, |rest, k| f64::from(k) / (rest - z));
        (-0.5 * z * z - LOG_ROOT_TAU - (excess - z).ln(), excess - z, excess)
    } else {
        let tail = cdf(-z.abs());
        let (value, mass) = if z < 0.0 { (tail.ln(), tail) } else { ((-tail).ln_1p(), 1.0 - tail) };
        let derivative = density(z) / mass;
        (value, derivative, derivative + z)
    };
    let curvature = derivative * excess;
    LogDensity {
        value,
        derivative,
        curvature,
        d_curvature: derivative * (1.0 - curvature) - curvature * excess,
        d_noise: 0.0,
    }
}
