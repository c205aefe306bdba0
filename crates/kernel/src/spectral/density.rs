//! Spectral densities in closed form, for the terms of a sum of RBF, Matérn and constant kernels.

use std::f64::consts::TAU;

use sparsegp_core::{Error, Result};

use super::terms::{Factor, expand};
use crate::profiles::{MaternProfile, RbfProfile};
use crate::{AnyKernel, Family, Kernel, Profile, Stationary, Structure};

/// The lengthscale of a [`DensityTerm`] along one input.
#[derive(Clone, Copy, Debug)]
pub struct TermLengthscale {
    /// The index of the input.
    pub input: usize,
    /// The value.
    pub value: f64,
    /// The index of the parameter in the whole kernel.
    pub param_index: usize,
}

/// One term of a sum, with its spectral density over the inputs that it depends on. A constant depends on none.
#[derive(Clone, Debug)]
pub struct DensityTerm {
    /// k(x, x).
    pub variance: f64,
    /// The index of the variance among the parameters of the whole kernel.
    pub variance_index: usize,
    /// One for each input that the term depends on.
    pub lengthscales: Vec<TermLengthscale>,
    /// Matérn's ν; infinite for the RBF.
    smoothness: f64,
    /// The logarithm of the density at frequency zero.
    log_peak: f64,
}

fn get_smoothness(family: Family) -> Option<f64> {
    match family {
        Family::Matern12 => Some(0.5),
        Family::Matern32 => Some(1.5),
        Family::Matern52 => Some(2.5),
        Family::Rbf | Family::Constant => Some(f64::INFINITY),
        _ => None,
    }
}

impl DensityTerm {
    /// The lengthscale from which a kernel ignores an input.
    pub const IGNORED_LENGTHSCALE: f64 = 1e30;

    /// The terms of a resolved kernel on `inputs` inputs, without the white ones, which are noise.
    pub fn list(kernel: &dyn Kernel, inputs: usize) -> Result<Vec<Self>> {
        let is_supported = |family| family == Family::White || get_smoothness(family).is_some();
        let has_supported_leaves = kernel.list_leaves().iter().all(|(_, leaf)| is_supported(leaf.family));
        let terms = has_supported_leaves.then(|| expand(kernel, inputs)).transpose()?.unwrap_or_default();
        let terms: Option<Vec<Self>> = terms.iter().map(|factors| Self::from_factors(factors)).collect();
        terms.filter(|terms| !terms.is_empty()).ok_or_else(|| {
            Error::Unsupported(format!(
                "hsgp has no known spectrum for `{kernel:.3}`: it takes rbf, matern12, matern32, matern52 and \
                 constant, and sums of them and white; use vfe or vecchia, which take any kernel"
            ))
        })
    }

    fn from_factors(factors: &[Factor<'_>]) -> Option<Self> {
        let [Factor { kernel, columns, params }] = factors else { return None };
        let Structure::Leaf(leaf) = kernel.structure() else { return None };
        let (variance, smoothness) = (leaf.get_value("variance", 0)?, get_smoothness(leaf.family)?);
        // The parameters are one lengthscale or one per column, and then the variance.
        let describe = |(k, &input): (usize, &usize)| {
            let value = leaf.get_value("lengthscale", k).filter(|&value| value < Self::IGNORED_LENGTHSCALE)?;
            Some(TermLengthscale { input, value, param_index: params.start + k.min(params.len() - 2) })
        };
        let lengthscales: Vec<_> = columns.iter().enumerate().filter_map(describe).collect();
        let half_dimension = 0.5 * lengthscales.len() as f64;
        let mut log_peak = variance.ln() + half_dimension * TAU.ln();
        log_peak += lengthscales.iter().map(|lengthscale| lengthscale.value.ln()).sum::<f64>();
        if smoothness.is_finite() {
            log_peak += puruspe::ln_gamma(smoothness + half_dimension) - puruspe::ln_gamma(smoothness);
            log_peak -= half_dimension * smoothness.ln();
        }
        Some(Self { variance, variance_index: params.end - 1, lengthscales, smoothness, log_peak })
    }

    /// The log density at an angular `frequency`, and its derivative in the squared norm of frequency times lengthscale.
    fn evaluate_spectrum(&self, frequency: &[f64]) -> (f64, f64) {
        let squared_norm: f64 = self.lengthscales.iter().map(|it| (frequency[it.input] * it.value).powi(2)).sum();
        if self.smoothness.is_infinite() {
            return (self.log_peak - 0.5 * squared_norm, -0.5);
        }
        let (exponent, scale) = (self.smoothness + 0.5 * self.lengthscales.len() as f64, 2.0 * self.smoothness);
        (self.log_peak - exponent * (squared_norm / scale).ln_1p(), -exponent / (scale + squared_norm))
    }

    /// The logarithm of the spectral density at an angular `frequency`, which has an entry for every input.
    pub fn compute_log_density(&self, frequency: &[f64]) -> f64 {
        self.evaluate_spectrum(frequency).0
    }

    /// Adds `weight` times the gradient of [`DensityTerm::compute_log_density`] to that of the whole kernel.
    pub fn log_density_vjp(&self, frequency: &[f64], weight: f64, gradient: &mut [f64]) {
        let derivative = self.evaluate_spectrum(frequency).1;
        gradient[self.variance_index] += weight;
        for TermLengthscale { input, value, param_index } in &self.lengthscales {
            gradient[*param_index] += weight * (1.0 + 2.0 * derivative * (frequency[*input] * value).powi(2));
        }
    }

    /// The correlation at a `distance` in lengthscales.
    pub fn compute_correlation(&self, distance: f64) -> f64 {
        let profile = match self.smoothness {
            0.5 => MaternProfile::<1>::at,
            1.5 => MaternProfile::<3>::at,
            2.5 => MaternProfile::<5>::at,
            _ => RbfProfile::at,
        };
        profile(distance * distance, 0.0).value
    }

    /// The term with a variance of 1, as a kernel on all `inputs` inputs.
    pub fn build_correlation_kernel(&self, inputs: usize) -> AnyKernel {
        fn build<P: Profile>(lengthscales: Vec<f64>) -> AnyKernel {
            Stationary::<P>::default().lengthscale(lengthscales).variance(1.0).into()
        }
        let mut lengthscales = vec![Self::IGNORED_LENGTHSCALE; inputs];
        self.lengthscales.iter().for_each(|it| lengthscales[it.input] = it.value);
        match self.smoothness {
            0.5 => build::<MaternProfile<1>>(lengthscales),
            1.5 => build::<MaternProfile<3>>(lengthscales),
            2.5 => build::<MaternProfile<5>>(lengthscales),
            _ => build::<RbfProfile>(lengthscales),
        }
    }
}
