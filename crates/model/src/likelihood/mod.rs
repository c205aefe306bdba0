//! How observations depend on the latent function: [`Gaussian`], [`Logit`], [`Probit`], [`Softmax`], [`Poisson`],
//! [`NegativeBinomial`] and [`StudentT`], behind the one trait [`Likelihood`].

mod any;
mod bernoulli;
mod counts;
mod gaussian;
pub mod normal;
pub mod quadrature;
mod softmax;
mod student;
mod target;
mod ziggurat;

use std::fmt::{Debug, Display};

pub use any::AnyLikelihood;
pub use bernoulli::{Logit, Probit};
pub use counts::{NegativeBinomial, Poisson};
pub(crate) use counts::{estimate_level, estimate_log_rates};
pub use gaussian::Gaussian;
pub use softmax::Softmax;
use sparsegp_core::faer::Mat;
pub use student::StudentT;
pub use target::{MAX_CLASSES, Target};

/// l = log p(y | f) at one point, with its derivatives in the first latent value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogDensity {
    /// l.
    pub value: f64,
    /// ∂l/∂f.
    pub derivative: f64,
    /// W = −∂²l/∂f².
    pub curvature: f64,
    /// ∂W/∂f.
    pub d_curvature: f64,
    /// ∂l/∂noise.
    pub d_noise: f64,
}

/// The derivatives in the noise of two fields of a [`LogDensity`], with which Laplace's method learns a dispersion.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NoiseDerivatives {
    /// ∂²l/∂f∂noise.
    pub derivative: f64,
    /// ∂W/∂noise.
    pub curvature: f64,
}

/// The expectation of log p(y | f) under a Gaussian f, which variational inference maximises.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Expectation {
    /// The expectation.
    pub value: f64,
    /// Its derivative in the variance of f.
    pub d_variance: f64,
    /// Its derivative in the noise.
    pub d_noise: f64,
}

/// log Z, where Z = ∫ p(y | f) N(f | mean, variance) df. Its derivatives give the moments that EP matches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tilted {
    /// log Z.
    pub log_mass: f64,
    /// ∂ log Z / ∂mean.
    pub derivative: f64,
    /// −∂² log Z / ∂mean².
    pub curvature: f64,
}

/// The distribution of a new observation, in the units of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    /// Its mean; for counts, the expected rate.
    pub mean: f64,
    /// The variance of its noise-free value; for counts, of the rate.
    pub variance: f64,
    /// The variance of the observation itself.
    pub observed_variance: f64,
    /// Its 2.5% and 97.5% quantiles.
    pub interval: (f64, f64),
}

/// The distribution of one observation y given the latent values f at its input.
///
/// A likelihood holds no parameters. If it [has noise](Self::has_noise), that is the [`Prior`](crate::Prior)'s, and
/// is passed to each call. The provided methods integrate over a single latent value by quadrature; a likelihood
/// with several must replace them. Every result must stay finite however far f is from y.
pub trait Likelihood: Debug + Display + Send + Sync + 'static {
    /// What y may be.
    fn target(&self) -> Target;

    /// The log density, for one value of each latent function.
    fn log_density(&self, y: f64, f: &[f64], noise: f64) -> LogDensity;

    /// Rough values of the latent functions at the training rows, a column each. Regression on them gives the
    /// prior mean, starting values and inducing points.
    fn pseudo_targets(&self, y: &[f64]) -> Mat<f64>;

    /// The constant prior mean that suits the training rows, where the mean of the pseudo-targets would not.
    fn level(&self, _y: &[f64]) -> Option<f64> {
        None
    }

    /// Where in f the density bends most sharply, and over what distance, so that quadrature can look there.
    fn bend(&self, _y: f64, _noise: f64) -> (f64, f64) {
        (0.0, 1.0)
    }

    /// The number of latent functions.
    fn latents(&self) -> usize {
        1
    }

    /// Whether it uses the prior's noise. For counts, that is the dispersion.
    fn has_noise(&self) -> bool {
        false
    }

    /// Whether the curvature is never negative, as Laplace's method and EP need.
    fn is_log_concave(&self) -> bool;

    /// Whether this is [`Gaussian`], for which every method has closed forms.
    fn is_gaussian(&self) -> bool {
        false
    }

    /// E log p(y | f) for independent latent values of one `variance`, with its derivative in each mean written to
    /// `d_mean`. At a variance of zero it is the log density.
    fn expectation(&self, y: f64, mean: &[f64], variance: f64, noise: f64, d_mean: &mut [f64]) -> Expectation {
        let (expectation, derivative) =
            quadrature::expectation(|f| self.log_density(y, &[f], noise), mean[0], variance);
        d_mean[0] = derivative;
        expectation
    }

    /// The density of y when the single latent value is Gaussian.
    fn tilted(&self, y: f64, mean: f64, variance: f64, noise: f64) -> Tilted {
        quadrature::tilted(|f| self.log_density(y, &[f], noise), self.bend(y, noise), mean, variance).0
    }

    /// The derivative of [`Tilted::log_mass`] in the noise.
    fn differentiate_tilted_in_noise(&self, y: f64, mean: f64, variance: f64, noise: f64) -> f64 {
        quadrature::tilted(|f| self.log_density(y, &[f], noise), self.bend(y, noise), mean, variance).1
    }

    /// The mixed derivatives of the log density at a single latent value. The default takes central differences.
    fn differentiate_in_noise(&self, y: f64, f: f64, noise: f64) -> NoiseDerivatives {
        let step = (1e-5 * noise).max(f64::MIN_POSITIVE);
        let [above, below] = [noise + step, noise - step].map(|noise| self.log_density(y, &[f], noise));
        NoiseDerivatives {
            derivative: (above.derivative - below.derivative) / (2.0 * step),
            curvature: (above.curvature - below.curvature) / (2.0 * step),
        }
    }

    /// For classes: the log probability of each, integrated over the latent values.
    fn log_probabilities(&self, mean: &[f64], variance: f64, out: &mut [f64]) {
        // The rarer class is integrated, since one minus the other would lose its digits.
        let rare = usize::from(mean[0] < 0.0);
        out[rare] = self.tilted(rare as f64, mean[0], variance, 0.0).log_mass;
        out[1 - rare] = (-out[rare].exp()).ln_1p();
    }

    /// The same under one of many posterior draws. An estimate may be coarser here, if its errors cancel over `draw`.
    fn log_probabilities_of_draw(&self, _draw: usize, mean: &[f64], variance: f64, out: &mut [f64]) {
        self.log_probabilities(mean, variance, out);
    }

    /// For numbers: the distribution of y, integrated over the latent value.
    fn forecast(&self, _mean: f64, _variance: f64, _noise: f64) -> Option<Forecast> {
        None
    }

    /// For numbers: the continuous ranked probability score of that distribution at `y`.
    fn compute_crps(&self, _y: f64, _mean: f64, _variance: f64, _noise: f64) -> Option<f64> {
        None
    }
}
