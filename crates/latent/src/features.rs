use sparsegp_core::learn::{Evaluation, Objective, Stop};
use sparsegp_core::{Error, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::Frequencies;
use sparsegp_lowrank::{
    Approximation, BasisConfig, LowRank, LowRankGp, LowRankTrainer, Placement, Points, Select, WithPoints,
};
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::training::{Trainer, Training};
use sparsegp_model::{Estimator, Prior, Settings, Size};

use crate::FeatureEvidence;
use crate::method::check_sites;

/// Laplace's method on m Nyström or random Fourier features, for any number of rows.
///
/// Each factorisation is one pass of 2nm² operations over the rows. On landmarks, predictions add back the prior
/// variance that the features miss, and [`WithPoints`] sets how the landmarks are chosen.
#[derive(Clone, Debug)]
pub struct LowRankLaplace {
    settings: Settings,
    points: Points,
    frequencies: Option<Frequencies>,
}

impl From<Settings> for LowRankLaplace {
    /// On Nyström features.
    fn from(settings: Settings) -> Self {
        Self { settings, points: Points::new(Select::RpCholesky, Placement::Reselect), frequencies: None }
    }
}

impl LowRankLaplace {
    /// On Nyström features, whose landmarks come from randomly pivoted Cholesky.
    pub fn nystrom(kernel: impl Into<AnyKernel>, likelihood: impl Into<AnyLikelihood>) -> Self {
        Self::from(Settings::new(kernel)).likelihood(likelihood)
    }

    /// On random Fourier features, with orthogonal frequencies.
    pub fn rff(kernel: impl Into<AnyKernel>, likelihood: impl Into<AnyLikelihood>) -> Self {
        Self::nystrom(kernel, likelihood).frequencies(Frequencies::default())
    }

    /// Uses Fourier features whose frequencies are sampled in this way.
    pub fn frequencies(self, frequencies: Frequencies) -> Self {
        Self { frequencies: Some(frequencies), ..self }
    }

    /// Sets the number of features, m. By default it is what regression on the likelihood's pseudo-targets would
    /// choose.
    pub fn features(self, m: impl Into<Size>) -> Self {
        self.inducing(m)
    }

    fn learn(&self, training: &mut Training<'_>) -> Result<FeatureEvidence> {
        let basis = match self.frequencies {
            Some(_) if self.points.given.is_some() => return Err(Error::setting("inducing points", "rff has none")),
            Some(frequencies) => BasisConfig::Fourier(self.points.size, frequencies),
            None => BasisConfig::Points(&self.points),
        };
        let low_rank = LowRankTrainer { approximation: Approximation::Dtc, basis };
        let start = low_rank.start_on_pseudo_targets(training)?;
        training.learn(&FeatureTrainer { low_rank, start })
    }
}

/// Learns Laplace's evidence from the model that regression on the pseudo-targets found.
struct FeatureTrainer<'a> {
    low_rank: LowRankTrainer<'a>,
    start: LowRank,
}

impl Trainer for FeatureTrainer<'_> {
    type Objective = FeatureEvidence;

    fn build_objective(&self, _training: &mut Training<'_>, prior: &Prior) -> Result<FeatureEvidence> {
        let mut model = self.start.clone();
        model.prior = prior.clone();
        Ok(FeatureEvidence::new(model))
    }

    /// The evidence of a few features has many local optima, so the given start competes with the one that regression found.
    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        let given = (training.settings.learning.restarts > 1).then(|| training.prior.clone());
        Ok(std::iter::once(self.start.prior.clone()).chain(given).collect())
    }

    fn refine(
        &self,
        training: &mut Training<'_>,
        mut evidence: FeatureEvidence,
        max_evaluations: usize,
    ) -> Result<FeatureEvidence> {
        let (m, stage) = (self.start.size(), "learning");
        if self.low_rank.moves_points(training, m) {
            evidence.model = evidence.model.with_free_points();
        }
        if !self.low_rank.reselects_points() || max_evaluations < 4 {
            training.optimize(&mut evidence, max_evaluations, stage)?;
            return Ok(evidence);
        }
        let first = training.optimize(&mut evidence, max_evaluations / 2, stage)?;
        let mut again =
            FeatureEvidence::new(self.low_rank.model_on_pseudo_targets(training, &evidence.model.prior, m)?);
        let before = training.report.clone();
        if training.optimize(&mut again, max_evaluations - max_evaluations / 2, stage)? > first {
            return Ok(again);
        }
        (training.report.trace, training.report.stop) = (before.trace, before.stop);
        Ok(evidence)
    }
}

impl WithPoints for LowRankLaplace {
    fn points_mut(&mut self) -> &mut Points {
        &mut self.points
    }
}

impl Estimator for LowRankLaplace {
    type Fitted = LowRankGp;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, likelihood: &AnyLikelihood) -> Result<()> {
        let method = "laplace on features";
        if likelihood.is_gaussian() { Err(likelihood.unsupported(method)) } else { check_sites(method, likelihood) }
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
        let mut evidence = self.learn(training)?;
        let (mut report, run) = (training.finish(&evidence.model.prior), training.run());
        evidence.at_mode(training.data, run, |model, system, mode| {
            report.objective = mode.evidence(system);
            report.stop = if mode.converged { report.stop } else { Stop::Unsettled };
            let (prior, statistics) = (model.prior.clone(), system.compute_statistics(mode));
            LowRankGp::from_statistics(prior, Approximation::Dtc, model.basis(run)?, statistics, true, report, run)
        })
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.learn(training)?.differentiate(training.data, training.run())
    }
}
