//! Learning a low-rank model, at a given m or an automatic one.

use sparsegp_core::Result;
use sparsegp_core::learn::Evaluation;
use sparsegp_core::learn::{Objective, Stop};
use sparsegp_model::training::{Trainer, Training};
use sparsegp_model::{Prior, Size};

use crate::trainer::MAX_SCREEN_ROWS;
use crate::{BasisConfig, LowRank, LowRankTrainer, Points, rank};

/// The most rounds of learning and choosing points again.
const RESELECT_ROUNDS: usize = 6;
/// The most Fourier features that an automatic m gives.
const MAX_AUTO_FEATURES: usize = 2048;
/// The evaluations that the budget must pay for with an automatic number of Fourier features.
const MIN_FEATURE_EVALUATIONS: usize = 50;

impl LowRankTrainer<'_> {
    /// The m that the settings give, or `None` if it must be grown.
    fn size(&self, training: &Training<'_>) -> Result<Option<usize>> {
        if let Some(points) = training.points {
            return Ok(Some(points.nrows()));
        }
        match self.basis {
            BasisConfig::Points(points) => {
                points.given.as_ref().map_or_else(|| points.size.given(), |given| Ok(Some(given.nrows())))
            }
            // Fourier features have no bound to select m by, so they take the largest m within the budget.
            BasisConfig::Fourier(size, _) => Ok(size.given()?.or_else(|| {
                let max_features = MAX_AUTO_FEATURES.min((4 * training.data.total_rows()).next_power_of_two().max(512));
                let sizes = std::iter::successors(Some(max_features), |m| (*m > 64).then_some(m / 2));
                sizes.into_iter().find(|&m| {
                    m <= 64
                        || training.remaining_evaluations(self.gradient_operations(training, m))
                            >= MIN_FEATURE_EVALUATIONS
                })
            })),
        }
    }

    /// The trainer at the m that the settings give; `None` if m must be selected.
    fn fix_rank(&self, training: &mut Training<'_>) -> Result<Option<FixedRank<'_>>> {
        self.approximation.check()?;
        let Some(m) = self.size(training)? else { return Ok(None) };
        // A kernel without a spectrum, or points of the wrong shape, should fail before the screening.
        match self.basis {
            _ if !training.learns => {}
            BasisConfig::Points(Points { given: None, .. }) => LowRank::check_fits(m.min(training.data.total_rows()))?,
            _ => drop(self.model(training, training.prior.clone(), m)?),
        }
        Ok(Some(FixedRank { trainer: *self, m }))
    }

    /// The model from which the final optimisation begins: of the right size, at the best start.
    pub fn start(&self, training: &mut Training<'_>) -> Result<LowRank> {
        match self.fix_rank(training)? {
            Some(trainer) => Ok(training.initialize(&trainer)?.objective),
            None => rank::select_rank(self, training),
        }
    }

    /// The model after learning, or at the given values if the training does not learn.
    pub fn learn(&self, training: &mut Training<'_>) -> Result<LowRank> {
        if let BasisConfig::Fourier(Size::Fixed(m), _) = self.basis {
            LowRank::check_fits(m)?;
        }
        if let Some(trainer) = self.fix_rank(training)? {
            return training.learn(&trainer);
        }
        let model = rank::select_rank(self, training)?;
        if !training.learns {
            return Ok(model);
        }
        let max_evaluations = rank::final_evaluations(training, model.operations(training.data));
        FixedRank { trainer: *self, m: model.size() }.refine(training, model, max_evaluations)
    }

    /// The value and gradient, on all rows, of the model that [`LowRankTrainer::learn`] returns.
    pub fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.learn(training)?.differentiate(training.data, training.run())
    }

    /// Alternates learning and choosing points (Burt et al. 2020), until new points no longer help.
    fn learn_in_rounds(
        &self,
        training: &mut Training<'_>,
        (mut model, m): (LowRank, usize),
        evaluations: usize,
        stage: &str,
    ) -> Result<LowRank> {
        let end = training.report.evaluations.saturating_add(evaluations);
        let remaining =
            |training: &Training<'_>| end.saturating_sub(training.report.evaluations).min(training.evaluations_left());
        let mut value = training.optimize(&mut model, evaluations.div_ceil(2), stage)?;
        for _ in 1..RESELECT_ROUNDS {
            if remaining(training) < 4 {
                break;
            }
            let (mut next, before) = (self.model(training, model.prior.clone(), m)?, training.report.clone());
            let reached = training.optimize(&mut next, remaining(training).div_ceil(2), stage)?;
            if reached <= value + 1e-4 * training.data.total_rows() as f64 {
                (training.report.trace, training.report.stop) = (before.trace, before.stop);
                break;
            }
            (model, value) = (next, reached);
        }
        if training.report.stop == Stop::Budget {
            training.optimize(&mut model, remaining(training), stage)?;
        }
        Ok(model)
    }
}

/// A low-rank method at a given m.
struct FixedRank<'a> {
    trainer: LowRankTrainer<'a>,
    m: usize,
}

impl Trainer for FixedRank<'_> {
    type Objective = LowRank;

    fn build_objective(&self, training: &mut Training<'_>, prior: &Prior) -> Result<LowRank> {
        self.trainer.model_from_screening(training, prior, self.m)
    }

    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        training.screen_starts(MAX_SCREEN_ROWS)
    }

    fn refine(&self, training: &mut Training<'_>, model: LowRank, max_evaluations: usize) -> Result<LowRank> {
        let stage = format!("learning, m = {}", model.size());
        if self.trainer.reselects_points() {
            return self.trainer.learn_in_rounds(training, (model, self.m), max_evaluations, &stage);
        }
        Ok(self.trainer.optimize(training, model, max_evaluations, &stage)?.0)
    }
}
