use std::ops::Range;

use sparsegp_core::faer::MatRef;
use sparsegp_core::record::ensure_intact;
use sparsegp_core::{Data, Error, Mean, Param, Parameters, Result, Role, Run, Scales};
use sparsegp_kernel::AnyKernel;

use crate::likelihood::AnyLikelihood;

/// A GP before it sees data: y = mean(x) + f(x) + ε, with f drawn from `kernel` and ε of variance `noise`.
///
/// Another `likelihood` takes the place of ε. Its parameters are the kernel's, then the noise.
#[derive(Clone, Debug, Default)]
pub struct Prior {
    /// The covariance of f.
    pub kernel: AnyKernel,
    /// The mean function.
    pub mean: Mean,
    /// The noise variance that all rows share; under the negative binomial likelihood, the dispersion.
    pub noise: Param,
    /// How y depends on mean(x) + f(x). Resolving fixes the noise at zero if the likelihood has none.
    pub likelihood: AnyLikelihood,
    /// For each categorical input, the consecutive inputs that are its 0/1 indicators. They learn one lengthscale.
    pub indicator_groups: Vec<Range<usize>>,
    /// The standard deviation of each training input; empty until resolved.
    input_std: Vec<f64>,
}

impl Prior {
    /// This kernel, a constant mean, and noise started from the data.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Self { kernel: kernel.into(), ..Self::default() }
    }

    /// A copy that is checked against the data, with everything unset started from them.
    ///
    /// It takes no context and cannot be cancelled. A fit resolves its prior under its own context.
    pub fn resolve(&self, data: Data<'_>) -> Result<Self> {
        self.resolve_with_floor(data, crate::Learning::default().noise_floor, &Run::default())
    }

    /// [`Prior::resolve`] with the [noise floor](crate::Learning::noise_floor) and context of a fit.
    pub fn resolve_with_floor(&self, data: Data<'_>, noise_floor: f64, run: &Run) -> Result<Self> {
        self.check_exposure(data)?;
        if !self.likelihood.is_gaussian() {
            return self.resolve_on_pseudo_targets(data, noise_floor, run);
        }
        let mean = self.mean.resolve(data, run)?;
        let scales = Scales::of(data, &mean).with_indicator_groups(&self.indicator_groups)?;
        let mut prior = Self { mean, ..self.clone() };
        prior.resolve_params(&scales)?;
        prior.noise.set_floor(noise_floor * scales.target_variance);
        Ok(prior)
    }

    fn resolve_params(&mut self, scales: &Scales<'_>) -> Result<()> {
        self.input_std.clone_from(&scales.input_std);
        self.kernel.resolve(scales)?;
        self.noise.resolve("noise", Role::Noise, scales.target_variance, 0.1 * scales.target_variance)
    }

    /// A copy for use at `x` without targets; what is unset starts from the standard deviations of `x`.
    pub fn resolve_at(&self, x: MatRef<'_, f64>) -> Result<Self> {
        sparsegp_core::check_inputs("inputs", x)?;
        let mut prior = self.clone();
        prior.mean.check(x.ncols(), self.targets())?;
        prior.resolve_params(&Scales::of_inputs(x).with_indicator_groups(&self.indicator_groups)?)?;
        Ok(prior)
    }

    /// Checks a prior read from a saved model, and makes it ready for use.
    pub(crate) fn restore(mut self, input_std: Vec<f64>, inputs: usize, targets: usize) -> Result<Self> {
        let has_scales = input_std.len() == inputs && input_std.iter().all(|std| (0.0..1e101).contains(std));
        ensure_intact(has_scales && self.params().iter().all(|param| param.is_set()), "hyperparameters")?;
        ensure_intact(self.likelihood.is_gaussian() || self.likelihood.latents() == targets, "likelihood")?;
        self.mean.check(inputs, targets)?;
        let (count, mut scales) = (self.params().len(), Scales::unit(inputs));
        scales.input_std = input_std;
        self.resolve_params(&scales)?;
        ensure_intact(self.params().len() == count, "hyperparameters")?;
        Ok(self)
    }

    /// Fails unless this prior was resolved against data of the same shape.
    pub fn check_resolved(&self, data: Data<'_>) -> Result<()> {
        if self.input_std.is_empty() || !self.params().iter().all(|param| param.step() > 0.0) {
            return Err(Error::setting("prior", "call `Prior::resolve` on the data first"));
        }
        if self.input_std.len() != data.inputs() {
            return Err(Error::ColumnCount { what: "inputs", expected: self.input_std.len(), found: data.inputs() });
        }
        self.mean.check(data.inputs(), self.latents(data))
    }

    /// The number of latent functions behind the targets of `data`.
    pub fn latents(&self, data: Data<'_>) -> usize {
        data.targets() * self.likelihood.latents()
    }

    /// The number of targets that the mean is known to have.
    pub(crate) fn targets(&self) -> usize {
        if let Mean::Planes(planes) = &self.mean { planes.len().max(1) } else { 1 }
    }

    /// The standard deviation of each training input.
    pub fn input_std(&self) -> &[f64] {
        &self.input_std
    }

    /// For each input, the distance over which the kernel changes much.
    pub fn input_distances(&self) -> Vec<f64> {
        self.kernel.input_distances(&self.input_std)
    }

    /// Each input's standard deviation in lengthscales. Near zero, the input has little effect.
    pub fn relevance(&self) -> Vec<f64> {
        self.input_std.iter().zip(self.input_distances()).map(|(input_std, distance)| input_std / distance).collect()
    }

    /// The number of inputs, with each categorical one counted once.
    pub fn count_distinct_inputs(&self) -> usize {
        self.input_std.len() - self.indicator_groups.iter().map(|group| group.len() - 1).sum::<usize>()
    }

    /// Whether learning has anything to change.
    pub fn has_free_params(&self) -> bool {
        self.params().iter().any(|param| !param.is_fixed())
    }

    /// The variance that an observation at each row of `x` adds to f: the noise and any white kernel.
    pub fn noise_at(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        let mut noise = self.kernel.white(x).unwrap_or_else(|| vec![0.0; x.nrows()]);
        noise.iter_mut().for_each(|variance| *variance += self.noise.value());
        noise
    }

    /// [`Prior::noise_at`] plus each row's known noise.
    pub fn row_noise(&self, data: Data<'_>) -> Vec<f64> {
        let mut noise = self.noise_at(data.x());
        noise.iter_mut().zip(data.noise().unwrap_or_default()).for_each(|(variance, known)| *variance += known);
        noise
    }

    /// Adds the gradient of Σᵢ `weights[i]` times the noise of row i.
    pub fn noise_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        if let Some((noise, kernel)) = gradient.split_last_mut() {
            self.kernel.white_vjp(x, weights, kernel);
            *noise += self.noise.value() * weights.iter().sum::<f64>();
        }
    }
}

impl Parameters for Prior {
    fn params(&self) -> Vec<&Param> {
        let mut params = self.kernel.params();
        params.push(&self.noise);
        params
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        let mut params = self.kernel.params_mut();
        params.push(&mut self.noise);
        params
    }
}
