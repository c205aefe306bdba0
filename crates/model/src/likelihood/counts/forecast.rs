//! The distribution of a count whose log mean f is Gaussian. A dispersion of zero gives Poisson's.

use super::negative_binomial::build_half_deviance;
use super::{MAX_LOG_RATE, NegativeBinomial, compute_rate};
use crate::Prediction;
use crate::likelihood::quadrature::{Feature, REACH, build_panel_rule, panels};
use crate::likelihood::{Forecast, Likelihood, normal};

/// After this many of Newton's steps, the search for a quantile bisects.
const MAX_NEWTON_STEPS: usize = 12;
/// The precision of a quantile, in standard deviations, where that is more than one count.
const QUANTILE_TOLERANCE: f64 = 1e-7;
/// The CRPS takes the CDF as 0 or 1 beyond this many standard deviations of a normal.
const CRPS_REACH: f64 = 5.0;
/// A sum over more counts than this is an integral.
const MAX_SUMMED_COUNTS: f64 = 24.0;
/// Counts below this are summed in any case, since the CDF can change much from one to the next.
const MIN_INTEGRATED_COUNT: f64 = 8.0;

struct CountDistribution {
    /// The mean and standard deviation of f.
    mean: f64,
    sd: f64,
    dispersion: f64,
}

impl CountDistribution {
    fn new(mean: f64, variance: f64, dispersion: f64) -> Self {
        Self { mean, sd: variance.sqrt().max(1e-12), dispersion: dispersion.max(0.0) }
    }

    /// P(y ≤ `count`), and minus its derivative in the mean of f.
    ///
    /// ∂P(y ≤ k | f)/∂f = −(k + 1) p(k + 1 | f), so by parts P is the mean of f's CDF under that density in f.
    fn compute_cdf(&self, count: f64) -> (f64, f64) {
        let Self { mean, sd, dispersion } = *self;
        let (next, log_next) = (count + 1.0, count.ln_1p());
        let (bend, width) = NegativeBinomial.bend(next, dispersion);
        // Away from its peak the density falls exponentially, at the rates k + 1 and 1/φ.
        let reach = REACH * (next.recip() + dispersion).sqrt() + 16.0 * (next.recip() + dispersion);
        let own = Feature { centre: bend - log_next, width, reach };
        let step = Feature { centre: mean - log_next, width: sd, reach: REACH * sd };
        let is_step_sharp = step.centre.abs() < reach + step.reach && sd < reach / REACH;
        let half_deviance = build_half_deviance(next, dispersion);
        let (mut mass, mut cdf, mut density) = (0.0, 0.0, 0.0);
        for (u, weight) in panels(&[own, if is_step_sharp { step } else { own }]) {
            let (weight, z) = (weight * (-half_deviance(u)).exp(), (u - step.centre) / sd);
            (mass, cdf, density) =
                (mass + weight, cdf + weight * normal::cdf(z), density + weight * normal::density(z));
        }
        (cdf / mass, density / (mass * sd))
    }

    /// The least count whose cumulative probability reaches Φ(`z`), by Newton's method on its logarithm within a bracket.
    fn find_quantile(&self, z: f64) -> f64 {
        let (level, max_count) = (normal::cdf(z), compute_rate(MAX_LOG_RATE));
        let log_sd = (self.sd * self.sd + self.dispersion.ln_1p()).sqrt();
        let typical = compute_rate(self.mean - 0.5 * self.dispersion.ln_1p() + z * log_sd);
        let guess = typical + z * ((typical * log_sd).hypot(typical.sqrt()) - typical * log_sd);
        let (mut count, mut below, mut above) = (guess.clamp(0.0, max_count).round(), -1.0, max_count);
        for step in 0.. {
            let (cdf, derivative) = self.compute_cdf(count);
            *(if cdf >= level { &mut above } else { &mut below }) = count;
            let resolution = (count * (QUANTILE_TOLERANCE * log_sd.min(1.0)).max(1e-13)).max(1.0).floor();
            if above - below <= resolution {
                break;
            }
            let newton = (count + 1.0) * ((level - cdf) / derivative).clamp(-3.0, 3.0).exp() - 1.0;
            count = if step < MAX_NEWTON_STEPS && newton.is_finite() {
                // A step of at least the resolution closes the bracket from the other side.
                if cdf >= level { newton.min(count - resolution) } else { newton.max(count + resolution) }.ceil()
            } else {
                ((below + 2.0).sqrt() * (above + 2.0).sqrt() - 2.0).round()
            };
            count = count.clamp(below + 1.0, (above - 1.0).max(below + 1.0));
        }
        above.abs()
    }
}

/// The forecast of a count with this `dispersion`, where f has this `mean` and `variance`.
pub(super) fn forecast_count(mean: f64, variance: f64, dispersion: f64) -> Forecast {
    let distribution = CountDistribution::new(mean, variance, dispersion);
    let (expected, dispersion) = (compute_rate(mean + 0.5 * variance), distribution.dispersion);
    let variance = expected * expected * variance.min(MAX_LOG_RATE).exp_m1();
    Forecast {
        mean: expected,
        variance,
        observed_variance: variance + expected + dispersion * (variance + expected * expected),
        interval: [-1.0, 1.0].map(|sign| distribution.find_quantile(sign * Prediction::Z_95)).into(),
    }
}

/// The sum of a smooth `term` over the counts from `start` up to but not including `end`.
fn sum_over_counts(start: f64, end: f64, term: impl Fn(f64) -> f64) -> f64 {
    let split = if end - start <= MAX_SUMMED_COUNTS { end } else { start.max(MIN_INTEGRATED_COUNT) };
    let summed: f64 = (0..(split - start) as usize).map(|offset| term(start + offset as f64)).sum();
    if split >= end {
        return summed;
    }
    // The midpoint form of the Euler-Maclaurin formula, with its integral in the logarithm of the count over `origin`.
    let (origin, length) = (split - 0.5, ((end - split) / (split - 0.5)).ln_1p());
    let panel_count = (length / 1.5).ceil().max(2.0);
    let edges: Vec<f64> = (0..=panel_count as usize).map(|index| length * index as f64 / panel_count).collect();
    let integrate = |(u, weight): (f64, f64)| weight * origin * u.exp() * term(origin * u.exp());
    let differentiate = |count: f64| term(count) - term(count - 1.0);
    summed + build_panel_rule(&edges).into_iter().map(integrate).sum::<f64>()
        - (differentiate(end) - differentiate(split)) / 24.0
}

/// The CRPS of that forecast at the count `y`: Σₖ (P(count ≤ k) − [y ≤ k])².
pub(super) fn compute_count_crps(y: f64, mean: f64, variance: f64, dispersion: f64) -> f64 {
    let distribution = CountDistribution::new(mean, variance, dispersion);
    let [lowest, highest] = [-CRPS_REACH, CRPS_REACH].map(|z| distribution.find_quantile(z));
    let (nearest, compute_cdf) = (y.min(highest).max(lowest), |count| distribution.compute_cdf(count).0);
    (y - nearest).abs()
        + sum_over_counts(lowest, nearest, |count| compute_cdf(count).powi(2))
        + sum_over_counts(nearest, highest + 1.0, |count| (1.0 - compute_cdf(count)).powi(2))
}
