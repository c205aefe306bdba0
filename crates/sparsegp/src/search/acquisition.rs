//! How good a point is to measure. Every acquisition function is free of units, and higher is better.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use sparsegp_core::choices;

use super::pending::Pending;
use super::region::AcquisitionObjective;
use crate::{MatRef, Paths, Posterior, Result};

choices! {
    /// How a [`Search`](crate::Search) rates a point with latent mean μ and standard deviation σ, when minimising.
    #[derive(Default)]
    Acquisition as "acquisition" {
        /// The expected amount by which the function there is below the best mean so far within the bounds. Its
        /// logarithm is maximised, which keeps a derivative where the improvement itself underflows.
        #[default]
        ExpectedImprovement = "ei",
        /// The lowest μ − width · σ.
        ConfidenceBound = "ucb",
        /// The minimum of a function drawn from the posterior.
        Thompson = "thompson",
        /// The largest σ, to learn the function everywhere.
        Variance = "variance",
    }
}

/// Variances below this fraction of the prior's are rounding errors.
const MIN_VARIANCE: f64 = 1e-15;

/// log h(z) and its derivative, for the expected improvement h(z) = φ(z) + z Φ(z) of a standard normal.
fn log_improvement(z: f64) -> (f64, f64) {
    let log_density = -0.5 * (z * z + TAU.ln());
    if z > -25.0 {
        let below = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
        let improvement = log_density.exp() + z * below;
        return (improvement.ln(), below / improvement);
    }
    // The asymptotic series of z² h / φ and of −z Φ / φ.
    let u = (z * z).recip();
    let improvement = 1.0 - 3.0 * u * (1.0 - 5.0 * u * (1.0 - 7.0 * u * (1.0 - 9.0 * u)));
    let below = 1.0 - u * (1.0 - 3.0 * u * (1.0 - 5.0 * u * (1.0 - 7.0 * u)));
    (log_density + (u * improvement).ln(), -z * below / improvement)
}

/// A function of the gain, which is the mean with the sign that makes more better, and the standard deviation.
#[derive(Clone, Copy)]
pub enum Rule {
    /// The log expected improvement on this gain.
    Improvement(f64),
    /// The gain plus this many standard deviations.
    Bound(f64),
    Uncertainty,
}

impl Rule {
    /// The value, and its derivatives in the gain and in the standard deviation.
    fn at(self, gain: f64, sd: f64, scale: f64) -> [f64; 3] {
        match self {
            Self::Improvement(best) => {
                let z = (gain - best) / sd;
                let (value, derivative) = log_improvement(z);
                [(sd / scale).ln() + value, derivative / sd, (1.0 - z * derivative) / sd]
            }
            Self::Bound(width) => [gain + width * sd, 1.0, width].map(|value| value / scale),
            Self::Uncertainty => [(sd / scale).ln(), 0.0, sd.recip()],
        }
    }
}

/// An acquisition function by the mean and variance at the point.
pub struct Marginal<'a> {
    pub posterior: &'a Posterior,
    pub target: usize,
    pub sign: f64,
    pub rule: Rule,
    pub pending: Option<Pending<'a>>,
    /// A typical prior standard deviation.
    pub scale: f64,
}

impl Marginal<'_> {
    /// The highest gain among the rows of `x`, and its row.
    pub fn best_of(&self, x: MatRef<'_, f64>) -> Result<(f64, Vec<f64>)> {
        let means = self.posterior.predict_mean(&x)?;
        let gains = means[self.target * x.nrows()..].iter().map(|mean| self.sign * mean).zip(x.row_iter());
        let best = gains.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a row");
        Ok((best.0, best.1.iter().copied().collect()))
    }

    fn least_variance(&self) -> f64 {
        MIN_VARIANCE * self.scale * self.scale
    }

    fn rate(&self, mean: f64, variance: f64) -> [f64; 3] {
        self.rule.at(self.sign * mean, variance.max(self.least_variance()).sqrt(), self.scale)
    }
}

impl AcquisitionObjective for Marginal<'_> {
    fn values(&self, x: MatRef<'_, f64>) -> Result<Vec<f64>> {
        let mut prediction = self.posterior.predict(&x)?;
        if let Some(pending) = &self.pending {
            prediction.variance.iter_mut().zip(pending.explained(x)?).for_each(|(variance, part)| *variance -= part);
        }
        let moments = prediction.mean_of(self.target).iter().zip(&prediction.variance);
        Ok(moments.map(|(&mean, &variance)| self.rate(mean, variance)[0]).collect())
    }

    fn value_and_gradient(&self, point: MatRef<'_, f64>) -> Result<(f64, Vec<f64>)> {
        let (prediction, derivatives) = (self.posterior.predict(&point)?, self.posterior.gradients(&point)?);
        let (explained, explained_derivatives) = match &self.pending {
            Some(pending) => pending.explained_with_gradient(point)?,
            None => (0.0, vec![0.0; point.ncols()]),
        };
        let variance = prediction.variance[0] - explained;
        let [value, by_gain, by_sd] = self.rate(prediction.mean[self.target], variance);
        let by_variance = if variance > self.least_variance() { 0.5 * by_sd / variance.sqrt() } else { 0.0 };
        let derivative = |(k, explained): (usize, f64)| {
            by_gain * self.sign * derivatives.mean[self.target][(0, k)]
                + by_variance * (derivatives.variance[(0, k)] - explained)
        };
        Ok((value, explained_derivatives.into_iter().enumerate().map(derivative).collect()))
    }
}

/// An acquisition function by one sampled function for each target.
pub struct Sampled {
    pub paths: Paths,
    pub target: usize,
    /// Gives the function its sign and removes its units.
    pub factor: f64,
}

impl AcquisitionObjective for Sampled {
    fn values(&self, x: MatRef<'_, f64>) -> Result<Vec<f64>> {
        Ok(self.paths.at(&x)?.col(self.target).iter().map(|value| self.factor * value).collect())
    }

    fn value_and_gradient(&self, point: MatRef<'_, f64>) -> Result<(f64, Vec<f64>)> {
        let gradient = self.paths.gradient(self.target, &point)?;
        Ok((self.values(point)?[0], gradient.row(0).iter().map(|derivative| self.factor * derivative).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn log_improvement_matches_quadrature_on_both_branches() {
        for z in [3.0, 0.0, -1.0, -8.0, -24.9, -25.1, -60.0_f64] {
            // h(z) / φ(z) = ∫ t exp(z t − t²/2) dt, and Φ(z) / φ(z) is the same without the factor t.
            let step = 1e-4 / z.abs().max(1.0);
            let nodes = (0..400_000).map(|i| (f64::from(i) + 0.5) * step).map(|t| (t, (z * t - 0.5 * t * t).exp()));
            let (h, below) = nodes.fold((0.0, 0.0), |(h, below), (t, weight)| (h + t * weight, below + weight));
            let (value, derivative) = log_improvement(z);
            assert!((value - (h * step).ln() + 0.5 * (z * z + TAU.ln())).abs() < 1e-8, "at {z}");
            assert!((derivative * h / below - 1.0).abs() < 1e-8, "at {z}");
        }
    }
}
