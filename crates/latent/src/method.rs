//! The two dense Gaussian approximations.

use sparsegp_core::blocks::in_pool;
use sparsegp_core::learn::{Evaluation, Objective, Stop};
use sparsegp_core::{Error, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::training::{Trainer, Training};
use sparsegp_model::{Estimator, Prior, Settings};

use crate::evidence::{MAX_ITERATIONS, Solution};
use crate::sites::as_column;
use crate::{Inference, LatentGp, SiteEvidence, dense};

struct SiteTrainer {
    inference: Inference,
    max_iterations: usize,
}

impl Trainer for SiteTrainer {
    type Objective = SiteEvidence;

    fn build_objective(&self, _training: &mut Training<'_>, prior: &Prior) -> Result<SiteEvidence> {
        Ok(SiteEvidence::new(prior.clone(), self.inference).with_max_iterations(self.max_iterations))
    }

    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        let given = training.prior.clone();
        let mut starts = vec![given.clone()];
        if training.settings.learning.restarts > 1 {
            let screened = training.on_pseudo_targets(&given, |regression| regression.screen_starts(usize::MAX))?;
            starts.extend(screened.iter().map(|regression| given.adopting(regression)));
        }
        Ok(starts)
    }
}

/// The evidence at the learnt hyperparameters, or at the given ones if the training does not learn.
pub(crate) fn learn(training: &mut Training<'_>, inference: Inference, max_iterations: usize) -> Result<SiteEvidence> {
    if max_iterations == 0 {
        return Err(Error::setting("iterations", "must be at least 1, got 0"));
    }
    dense::check_fits(training.data.rows())?;
    training.learn(&SiteTrainer { inference, max_iterations })
}

fn train(training: &mut Training<'_>, inference: Inference, max_iterations: usize) -> Result<LatentGp> {
    let (mut objective, data) = (learn(training, inference, max_iterations)?, training.data);
    let Solution { system, alpha, evidence, iterations, converged, .. } =
        in_pool(objective.operations(data), || objective.solve(data, training.run()))?;
    let mut report = training.finish(&objective.prior);
    (report.objective, report.stop) = (evidence, if converged { report.stop } else { Stop::Unsettled });
    LatentGp::new(objective.prior, data.x().to_owned(), system.into_factor(), as_column(&alpha), iterations, report)
}

pub(crate) fn check_sites(method: &str, likelihood: &AnyLikelihood) -> Result<()> {
    likelihood.has_gaussian_sites().ok_or_else(|| likelihood.unsupported(method))
}

/// Laplace's method: a Gaussian at the mode of the posterior, with the curvature there.
///
/// It takes a few factorisations of n³/3 operations each. For classes it is underconfident where the signal is
/// strong; [`Ep`] is not.
#[derive(Clone, Debug)]
pub struct Laplace {
    settings: Settings,
    iterations: usize,
}

impl From<Settings> for Laplace {
    fn from(settings: Settings) -> Self {
        Self { settings, iterations: MAX_ITERATIONS }
    }
}

impl Laplace {
    /// The method with this kernel and likelihood.
    pub fn new(kernel: impl Into<AnyKernel>, likelihood: impl Into<AnyLikelihood>) -> Self {
        Self::from(Settings::new(kernel)).likelihood(likelihood)
    }

    /// Caps the factorisations in a search for the mode. The default is 200.
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }
}

impl Estimator for Laplace {
    type Fitted = LatentGp;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, likelihood: &AnyLikelihood) -> Result<()> {
        check_sites("laplace", likelihood)
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LatentGp> {
        train(training, Inference::Laplace, self.iterations)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        learn(training, Inference::Laplace, self.iterations)?.differentiate(training.data, training.run())
    }
}

/// Expectation propagation (Minka 2001), which matches the mean and variance at every row.
///
/// All sites are updated at once, with damping, in 2n³/3 operations a sweep.
#[derive(Clone, Debug)]
pub struct Ep {
    settings: Settings,
    sweeps: usize,
    damping: Option<f64>,
}

impl From<Settings> for Ep {
    fn from(settings: Settings) -> Self {
        Self { settings, sweeps: MAX_ITERATIONS, damping: None }
    }
}

impl Ep {
    /// The method with this kernel and likelihood.
    pub fn new(kernel: impl Into<AnyKernel>, likelihood: impl Into<AnyLikelihood>) -> Self {
        Self::from(Settings::new(kernel)).likelihood(likelihood)
    }

    /// Caps the sweeps at each setting of the hyperparameters. The default is 200.
    pub fn sweeps(self, sweeps: usize) -> Self {
        Self { sweeps, ..self }
    }

    /// Takes this fraction of each update, above 0 and at most 1. By default the fraction adapts to the overshoot.
    pub fn damping(self, fraction: f64) -> Self {
        Self { damping: Some(fraction), ..self }
    }

    fn build_inference(&self) -> Result<Inference> {
        if let Some(damping) = self.damping.filter(|&damping| !(damping > 0.0 && damping <= 1.0)) {
            return Err(Error::setting("damping", format!("must be above 0 and at most 1, got {damping}")));
        }
        Ok(Inference::Ep { damping: self.damping })
    }
}

impl Estimator for Ep {
    type Fitted = LatentGp;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, likelihood: &AnyLikelihood) -> Result<()> {
        check_sites("ep", likelihood)
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LatentGp> {
        train(training, self.build_inference()?, self.sweeps)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        learn(training, self.build_inference()?, self.sweeps)?.differentiate(training.data, training.run())
    }
}
