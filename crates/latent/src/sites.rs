use sparsegp_core::blocks::{all_threads, map_tasks, partition_rows, task_count};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{AsMatrix, Data, Result};
use sparsegp_model::Prior;
use sparsegp_model::likelihood::{Likelihood, LogDensity, NoiseDerivatives, Tilted};

/// The least precision of a site, relative to the prior's, so that its variance can stand as noise.
const MIN_PRECISION: f64 = 1e-14;

/// Rounding errors in the evidence below the first are ignored, and the optimiser is never told of more than the second.
const MIN_RESOLUTION: f64 = 1e-6;
const MAX_RESOLUTION: f64 = 0.5;

/// A Gaussian stand-in exp(νf − ½τf²) for each row's likelihood, with f measured from the prior mean.
#[derive(Clone, Debug)]
pub(crate) struct Sites {
    /// τ.
    pub precisions: Vec<f64>,
    /// ν.
    pub shifts: Vec<f64>,
}

/// The site of a row that is no longer at hand, exp(α(f − μ) − ½τ(f − μ)²), as its likelihood. Centring it at the row's
/// posterior mean μ keeps every term small.
#[derive(Clone, Copy)]
pub(crate) struct FixedSite {
    /// μ, measured from the prior mean.
    pub center: f64,
    /// α.
    pub derivative: f64,
    /// τ.
    pub precision: f64,
}

impl FixedSite {
    fn log_density(self, f: f64) -> LogDensity {
        let offset = f - self.center;
        let derivative = self.derivative - self.precision * offset;
        let value = 0.5 * (self.derivative + derivative) * offset;
        LogDensity { value, derivative, curvature: self.precision, ..LogDensity::default() }
    }

    fn tilted(self, mean: f64, variance: f64) -> Tilted {
        let (at, widening) = (self.log_density(mean), self.precision * variance);
        let derivative = at.derivative / (1.0 + widening);
        let log_mass = at.value + 0.5 * (at.derivative * derivative * variance - widening.ln_1p());
        Tilted { log_mass, derivative, curvature: self.precision / (1.0 + widening) }
    }
}

/// Each row's likelihood as a function of the latent value less its prior mean.
pub(crate) struct Observations<'a> {
    /// The first rows. `y`, `mean` and `noise` are of the others.
    fixed: &'a [FixedSite],
    likelihood: &'a dyn Likelihood,
    y: MatRef<'a, f64>,
    /// The prior mean, with the logarithm of any exposure.
    mean: Mat<f64>,
    noise: Vec<f64>,
    /// The prior variance of each row.
    pub variances: Vec<f64>,
    pub min_precision: f64,
}

impl<'a> Observations<'a> {
    pub fn new(prior: &'a Prior, data: Data<'a>) -> Result<Self> {
        prior.check_resolved(data)?;
        prior.check_observations(data)?;
        if !prior.likelihood.has_gaussian_sites() {
            return Err(prior.likelihood.unsupported("an approximation by sites"));
        }
        let variances = prior.kernel.diagonal(data.x());
        let min_precision = MIN_PRECISION / variances.iter().copied().fold(1e-250, f64::max);
        let (mean, noise) = (prior.compute_offsets(data, 1), prior.likelihood_noise(data)?);
        Ok(Self { fixed: &[], likelihood: &*prior.likelihood, y: data.y(), mean, noise, variances, min_precision })
    }

    /// These rows after others, which have `fixed` sites and these prior `variances`. They have no derivative in the noise.
    pub fn prepend_sites(mut self, fixed: &'a [FixedSite], variances: Vec<f64>) -> Self {
        self.variances.splice(..0, variances);
        Self { fixed, ..self }
    }

    pub fn rows(&self) -> usize {
        self.variances.len()
    }

    /// Maps the rows on all cores; each takes about as long as `operations` in a matrix product.
    pub fn map<T: Send>(&self, operations: f64, of: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let parts = partition_rows(self.rows(), task_count(0.1 * operations * self.rows() as f64, all_threads()));
        map_tasks(parts.collect(), |rows| rows.map(&of).collect::<Vec<_>>()).into_iter().flatten().collect()
    }

    /// The log density of each row at the latent value that `f` gives it.
    pub fn densities(&self, f: impl Fn(usize) -> f64 + Sync) -> Vec<LogDensity> {
        self.map(3e3, |row| match row.checked_sub(self.fixed.len()) {
            Some(i) => self.likelihood.log_density(self.y[(i, 0)], &[self.mean[(i, 0)] + f(row)], self.noise[i]),
            None => self.fixed[row].log_density(f(row)),
        })
    }

    pub fn tilted(&self, row: usize, mean: f64, variance: f64) -> Tilted {
        match row.checked_sub(self.fixed.len()) {
            Some(i) => self.likelihood.tilted(self.y[(i, 0)], self.mean[(i, 0)] + mean, variance, self.noise[i]),
            None => self.fixed[row].tilted(mean, variance),
        }
    }

    /// The derivative in the noise of the log mass of [`Observations::tilted`].
    pub fn differentiate_tilted_in_noise(&self, row: usize, mean: f64, variance: f64) -> f64 {
        let (y, mean) = (self.y[(row, 0)], self.mean[(row, 0)] + mean);
        self.likelihood.differentiate_tilted_in_noise(y, mean, variance, self.noise[row])
    }

    pub fn differentiate_in_noise(&self, row: usize, f: f64) -> NoiseDerivatives {
        self.likelihood.differentiate_in_noise(self.y[(row, 0)], self.mean[(row, 0)] + f, self.noise[row])
    }

    /// The change of the evidence that rounding of the kernel matrix can cause, under sites of these `precisions`. It
    /// matters for large counts, whose site variances are a few digits above that rounding.
    pub fn estimate_resolution(&self, precisions: &[f64]) -> f64 {
        let error = f64::EPSILON * dot(&self.variances, precisions);
        if error < MIN_RESOLUTION { 0.0 } else { error.min(MAX_RESOLUTION) }
    }
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The values as a matrix of one column.
pub(crate) fn as_column(values: &[f64]) -> Mat<f64> {
    values.as_matrix().to_owned()
}
