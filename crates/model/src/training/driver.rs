//! The one training loop: screen starting points, compare the best on all rows, and optimise the winner.

use sparsegp_core::learn::{Evaluation, Objective, OptimizationResult, Stop, StoppingCriteria, optimize_with_callback};
use sparsegp_core::{Error, Parameters, Result};

use super::starts::TIE;
use super::{ModelObjective, Snapshot, Training};
use crate::Prior;

/// What a method supplies to [`Training::learn`].
pub trait Trainer {
    /// The function that the method maximises.
    type Objective: ModelObjective;

    /// The most evaluations that each candidate start gets on all rows.
    const COMPARISON_EVALUATIONS: usize = 8;

    /// The objective at a resolved prior.
    fn build_objective(&self, training: &mut Training<'_>, prior: &Prior) -> Result<Self::Objective>;

    /// The candidate starts, at least one.
    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        training.screen_starts(usize::MAX)
    }

    /// The final optimisation, within `max_evaluations`.
    fn refine(
        &self,
        training: &mut Training<'_>,
        mut objective: Self::Objective,
        max_evaluations: usize,
    ) -> Result<Self::Objective> {
        if objective.params().iter().any(|param| !param.is_fixed()) {
            training.optimize(&mut objective, max_evaluations, "learning")?;
        }
        Ok(objective)
    }
}

/// An objective at the start that won a comparison.
#[derive(Debug)]
pub struct BestStart<O> {
    /// The objective.
    pub objective: O,
    /// Whether the comparison already optimised it as far as its stochastic estimates resolve.
    pub reached_resolution: bool,
}

impl Training<'_> {
    /// The trainer's objective at the learnt hyperparameters, or at the given ones if the fit does not learn.
    pub fn learn<T: Trainer>(&mut self, trainer: &T) -> Result<T::Objective> {
        let BestStart { objective, reached_resolution } = self.initialize(trainer)?;
        if reached_resolution {
            self.report.stop = Stop::Converged;
        }
        if !self.learns || reached_resolution {
            return Ok(objective);
        }
        let max_evaluations = self.final_evaluations(objective.operations(self.data));
        trainer.refine(self, objective, max_evaluations)
    }

    /// The value and gradient, on all rows, of the objective that [`Training::learn`] returns.
    pub fn differentiate(&mut self, trainer: &impl Trainer) -> Result<Evaluation> {
        self.learn(trainer)?.differentiate(self.data, self.run())
    }

    /// [`Training::learn`] without the final optimisation, for a method that has an optimiser of its own.
    pub fn initialize<T: Trainer>(&mut self, trainer: &T) -> Result<BestStart<T::Objective>> {
        let starts = if self.learns_prior() { trainer.propose_starts(self)? } else { vec![self.prior.clone()] };
        let build = |training: &mut Self, start: &Prior| trainer.build_objective(training, start);
        self.select_best_start(&starts, T::COMPARISON_EVALUATIONS, build)
    }

    /// Optimises briefly from each start, on all rows and the method's own objective, and returns the best.
    /// Each gets at most `max_evaluations`, and fewer where they are costly.
    pub fn select_best_start<O: ModelObjective>(
        &mut self,
        starts: &[Prior],
        max_evaluations: usize,
        mut build: impl FnMut(&mut Self, &Prior) -> Result<O>,
    ) -> Result<BestStart<O>> {
        let max_evaluations = max_evaluations.min(self.evaluations_left() / (3 * starts.len()));
        if starts.len() == 1 || max_evaluations == 0 {
            return Ok(BestStart { objective: build(self, &starts[0])?, reached_resolution: false });
        }
        let budget = self.settings.learning.budget / (8 * starts.len()) as f64;
        let (mut best, mut failure) = (None::<(O, OptimizationResult)>, Error::Overflow { what: "objective" });
        for start in starts {
            let attempt = build(self, start).and_then(|mut objective| {
                let evaluations = ((budget / objective.operations(self.data)) as usize).clamp(1, max_evaluations);
                let limits = (evaluations, self.compute_tolerance(&objective));
                let result = self.optimize_on_rows(&mut objective, limits, "comparing starts", false)?;
                Ok((objective, result))
            });
            match attempt {
                // Rounding must not choose between starts that reached the same optimum.
                Ok(entry) if best.as_ref().is_none_or(|best| entry.1.value > best.1.value + TIE) => best = Some(entry),
                Ok(_) => {}
                Err(error) if error.is_numerical() => failure = error,
                Err(error) => return Err(error),
            }
        }
        let (objective, result) = best.ok_or(failure)?;
        self.report.trace.extend(result.trace);
        Ok(BestStart { objective, reached_resolution: result.reached_resolution })
    }

    /// Optimises on all rows, and records the trace and the reason for stopping. Returns the value reached, or minus
    /// infinity if no evaluation was left.
    pub fn optimize(&mut self, objective: &mut dyn ModelObjective, max_evaluations: usize, stage: &str) -> Result<f64> {
        if objective.params().iter().all(|param| param.is_fixed()) {
            self.report.stop = Stop::NothingToLearn;
            return objective.evaluate(self.data, None, self.run());
        }
        let limits = (max_evaluations, self.compute_tolerance(objective));
        let OptimizationResult { value, stop, trace, .. } = self.optimize_on_rows(objective, limits, stage, true)?;
        self.report.stop = stop;
        self.report.trace.extend(trace);
        Ok(value)
    }

    /// Optimises on all rows, and counts the work against the budget.
    fn optimize_on_rows(
        &mut self,
        objective: &mut dyn ModelObjective,
        (max_evaluations, tolerance): (usize, f64),
        stage: &str,
        has_checkpoints: bool,
    ) -> Result<OptimizationResult> {
        let data = self.data;
        let criteria = StoppingCriteria {
            max_evaluations: max_evaluations.min(self.evaluations_left()),
            tolerance,
            observation_count: data.total_rows() * data.targets(),
        };
        let (sink, run, mut best) = (self.checkpoints.filter(|_| has_checkpoints), self.run(), None::<(f64, Snapshot)>);
        let result = optimize_with_callback(objective, data, criteria, stage, run, &mut |objective, value| {
            let Some(sink) = sink.filter(|_| value.is_finite()) else { return };
            // A trial point of the line search is not where learning would end.
            let kept = best.take().filter(|best| best.0 > value);
            let (value, snapshot) = best.insert(kept.unwrap_or_else(|| (value, objective.take_snapshot())));
            self.report_checkpoint(objective.count_evaluated_rows(data), *value, false, &|| (sink.condition)(snapshot));
        })?;
        self.record_cost(result.trace.len(), result.trace.len() as f64 * objective.operations(data));
        Ok(result)
    }

    /// The gain per row below which an optimisation ends. It is tight where evaluations are cheap, and where parameters
    /// are few, since L-BFGS then ends in a few more steps.
    fn compute_tolerance(&self, objective: &dyn Objective) -> f64 {
        let per_operation = if objective.params().len() <= 16 { 1e-16 } else { 1e-14 };
        (per_operation * objective.operations(self.data)).clamp(1e-10, 1e-4)
    }
}
