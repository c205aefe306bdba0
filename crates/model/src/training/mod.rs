//! What a method works with while it trains: the data, the prior, the starts and the budget.

mod checkpoints;
mod comparison;
mod driver;
mod on_pseudo_targets;
mod screen;
mod starts;

pub use checkpoints::{ModelObjective, Snapshot};
pub use comparison::StartComparison;
pub use driver::{BestStart, Trainer};
pub use screen::{Optimum, ScreeningSet, summarize_gains};
use sparsegp_core::faer::MatRef;
use sparsegp_core::{Data, OwnedData, Result, Run, list_other_rows};
pub use starts::TIE;

use self::checkpoints::CheckpointSink;
use crate::duplicates::find_distinct_rows;
use crate::{Hyperparameters, Learning, Prior, Report, Settings};

/// Evaluations that the final optimisation gets however costly they are.
const MIN_FINAL_EVALUATIONS: usize = 30;
const MAX_FINAL_EVALUATIONS: usize = 3000;

/// One fit in progress.
#[derive(Debug)]
pub struct Training<'a> {
    /// The rows, without duplicates if hyperparameters are learnt.
    pub data: Data<'a>,
    /// The resolved prior, at its starting values.
    pub prior: Prior,
    /// The user's settings.
    pub settings: &'a Settings,
    /// Whether to learn at all.
    pub learns: bool,
    /// The report so far.
    pub report: Report,
    /// The index of each row among those given, if duplicates were left out.
    pub row_indices: Option<&'a [usize]>,
    /// Inducing points that replace the method's own, while it is conditioned for a checkpoint.
    pub points: Option<MatRef<'a, f64>>,
    operations: f64,
    checkpoints: Option<CheckpointSink<'a>>,
    /// The rows that the steps with checkpoints have evaluated.
    evaluated_rows: usize,
}

/// Checks the settings, prepares the data, and runs `train`.
pub fn with_training<T>(
    settings: &Settings,
    data: Data<'_>,
    hyperparameters: Hyperparameters,
    train: impl FnOnce(&mut Training<'_>) -> Result<T>,
) -> Result<T> {
    let Learning { noise_floor, keep_duplicates, drop_duplicates, .. } = settings.learning;
    settings.learning.check()?;
    let learns = hyperparameters == Hyperparameters::Learn;
    let mut prior = settings.prior.resolve_with_floor(data, noise_floor, &settings.run)?;
    // Equal classes and counts are no sign of duplication, and no noise is there to collapse.
    let keep_duplicates = keep_duplicates || !prior.likelihood.has_additive_noise();
    let kept = (!keep_duplicates && (drop_duplicates || learns && prior.has_free_params()))
        .then(|| find_distinct_rows(data))
        .flatten();
    let distinct = kept.as_ref().map(|rows| data.gather(rows));
    let used = distinct.as_ref().map_or(data, |distinct| distinct.view().among(data.communicator()));
    if distinct.is_some() {
        prior = settings.prior.resolve_with_floor(used, noise_floor, &settings.run)?;
    }
    if learns {
        prior.shrink_lengthscales(&settings.prior.kernel, used.total_rows() * used.targets());
    }
    let report = Report { duplicates: data.total_rows() - used.total_rows(), ..Report::default() };
    train(&mut Training {
        data: used,
        prior,
        settings,
        learns,
        report,
        row_indices: kept.as_deref(),
        points: None,
        operations: 0.0,
        checkpoints: None,
        evaluated_rows: 0,
    })
}

impl Report {
    /// The rows that the fit used, if `data` has more: those that are neither duplicates nor outliers.
    pub fn select_rows(&self, data: Data<'_>) -> Option<OwnedData> {
        (data.rows() > self.rows).then(|| {
            let mut rows = list_other_rows(data.rows(), &self.outliers);
            if let Some(distinct) = (self.duplicates > 0).then(|| find_distinct_rows(data)).flatten() {
                rows.retain(|row| distinct.binary_search(row).is_ok());
            }
            data.gather(&rows)
        })
    }
}

impl<'a> Training<'a> {
    /// The seed and observer.
    pub fn run(&self) -> &'a Run {
        &self.settings.run
    }

    /// Returns true if the fit learns and the prior has a free hyperparameter.
    pub fn learns_prior(&self) -> bool {
        self.learns && self.prior.has_free_params()
    }

    /// The same fit on other rows.
    pub fn on_rows<'b>(&self, data: Data<'b>) -> Training<'b>
    where
        'a: 'b,
    {
        Training { data, prior: self.prior.clone(), report: self.report.clone(), ..*self }
    }

    /// Runs `job` as a part of this fit with other rows, prior and settings, and counts its work. It has no checkpoints,
    /// since its models are not of the fit's data.
    pub fn run_part<T>(
        &mut self,
        (data, prior): (Data<'_>, Prior),
        settings: &Settings,
        job: impl FnOnce(&mut Training<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut part = Training { prior, settings, checkpoints: None, ..self.on_rows(data) };
        let result = job(&mut part)?;
        (self.operations, self.report.evaluations, self.report.select_seconds) =
            (part.operations, part.report.evaluations, part.report.select_seconds);
        Ok(result)
    }

    /// Runs `job` with the budget that is left, and does not charge its operations to what follows.
    pub fn with_own_budget<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let operations = self.operations;
        let result = job(self);
        self.operations = operations;
        result
    }

    /// The evaluations that `max_evals` still allows.
    pub fn evaluations_left(&self) -> usize {
        self.settings.learning.max_evals.map_or(usize::MAX, |limit| limit.saturating_sub(self.report.evaluations))
    }

    /// How many steps of this many operations the rest of the budget pays for.
    pub fn remaining_evaluations(&self, operations: f64) -> usize {
        ((self.settings.learning.budget - self.operations) / operations) as usize
    }

    /// The evaluations for the final optimisation of a fit whose size the user chose.
    pub fn final_evaluations(&self, operations: f64) -> usize {
        match self.settings.learning.max_evals {
            Some(_) => self.evaluations_left(),
            None => self.remaining_evaluations(operations).clamp(MIN_FINAL_EVALUATIONS, MAX_FINAL_EVALUATIONS),
        }
    }

    /// Counts work against the budget.
    pub fn record_cost(&mut self, evaluations: usize, operations: f64) {
        self.report.evaluations += evaluations;
        self.operations += operations;
    }

    /// The report for a model with this prior.
    pub fn finish(&self, prior: &Prior) -> Report {
        let noise = &prior.noise;
        let is_learnt = self.learns || self.report.evaluations > 0;
        let noise_at_floor = is_learnt && !noise.is_fixed() && noise.value() < 2.0 * noise.bounds().0;
        Report { rows: self.data.total_rows(), noise_at_floor, ..self.report.clone() }
    }
}
