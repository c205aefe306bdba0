//! Maximising an objective over its free parameters: argmin's L-BFGS for exact gradients, Adam for noisy ones.
//!
//! Both work in coordinates that do not depend on the units of the data, keep values within their bounds and
//! add the log priors.

mod adam;
mod coordinates;
mod lbfgs;
mod line_search;

pub use adam::{Adam, AdamMoments};
pub use lbfgs::optimize;

use crate::{Data, Param, Parameters, Result, Run};

/// A log marginal likelihood, or a stand-in for one.
pub trait Objective: Parameters + Send {
    /// The value, summed over rows. `gradient`, if given, is overwritten with one entry per parameter.
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64>;

    /// About how many floating-point operations a value and gradient take. Budgets count these, not
    /// seconds, so that a fit does not depend on the speed of the machine.
    fn operations(&self, data: Data<'_>) -> f64;

    /// The [resolution](Evaluation::resolution) of the last evaluation.
    fn resolution(&self) -> f64 {
        0.0
    }

    /// The value, and the gradient in the order of [`Parameters::params`].
    fn value_and_gradient(&mut self, data: Data<'_>, run: &Run) -> Result<(f64, Vec<f64>)> {
        let mut gradient = vec![0.0; self.params().len()];
        Ok((self.evaluate(data, Some(&mut gradient), run)?, gradient))
    }

    /// [`Objective::value_and_gradient`], with their resolution.
    fn differentiate(&mut self, data: Data<'_>, run: &Run) -> Result<Evaluation> {
        let (value, gradient) = self.value_and_gradient(data, run)?;
        Ok(Evaluation { value, gradient, resolution: self.resolution() })
    }
}

/// Why learning ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The hyperparameters were kept as given.
    #[default]
    NothingToLearn,
    /// The objective stopped improving.
    Converged,
    /// No step improved the objective although its gradient is not small, as happens at the limit of precision.
    Stalled,
    /// The evaluations or operations ran out.
    Budget,
    /// The approximation itself did not converge: Newton's method, EP's sweeps, SVGP's q or the chains of NUTS.
    Unsettled,
}

impl Stop {
    /// Whether more work would change nothing.
    pub fn converged(self) -> bool {
        matches!(self, Self::NothingToLearn | Self::Converged)
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::NothingToLearn => "nothing to learn",
            Self::Converged => "converged",
            Self::Stalled => "stalled at the limit of precision",
            Self::Budget => "out of budget",
            Self::Unsettled => "the approximate posterior did not settle",
        })
    }
}

/// The value and gradient of the function that [`optimize`] maximises.
#[derive(Clone, Debug)]
pub struct Evaluation {
    /// The value.
    pub value: f64,
    /// The gradient, with an entry for every parameter, as in [`Parameters`].
    pub gradient: Vec<f64>,
    /// The smallest gain that the value can confirm, where value and gradient are separate stochastic estimates; zero
    /// where they are exact. The search ends when a step fails and the next predicts a gain below this.
    pub resolution: f64,
}

/// When one call of [`optimize`] ends.
#[derive(Clone, Copy, Debug)]
pub struct StoppingCriteria {
    /// The most evaluations of the function.
    pub max_evaluations: usize,
    /// The search has converged when five iterations together gain less than this per observation.
    pub tolerance: f64,
    /// The number of observations that the value is a sum over.
    pub observation_count: usize,
}

/// What one call of [`optimize`] reached.
#[derive(Clone, Debug)]
pub struct OptimizationResult {
    /// The value plus log prior at the final point; minus infinity if nothing was evaluated.
    pub value: f64,
    /// Why it ended.
    pub stop: Stop,
    /// Whether it ended at the [resolution](Evaluation::resolution). `value` is then a first-order estimate.
    pub reached_resolution: bool,
    /// The best value so far after each evaluation.
    pub trace: Vec<f64>,
}

/// [`optimize`] for an objective on `data`, which is left at the best point found.
pub fn optimize_objective(
    objective: &mut dyn Objective,
    data: Data<'_>,
    criteria: StoppingCriteria,
    stage: &str,
    run: &Run,
) -> Result<OptimizationResult> {
    optimize_with_callback(objective, data, criteria, stage, run, &mut |_, _| {})
}

/// [`optimize_objective`], which calls `on_evaluation` with the objective and its value after each evaluation that succeeds.
pub fn optimize_with_callback<O: Objective + ?Sized>(
    objective: &mut O,
    data: Data<'_>,
    criteria: StoppingCriteria,
    stage: &str,
    run: &Run,
    on_evaluation: &mut dyn FnMut(&O, f64),
) -> Result<OptimizationResult> {
    let assign = |objective: &mut O, params: &[Param]| {
        objective.params_mut().into_iter().zip(params).for_each(|(target, param)| *target = *param);
    };
    let mut params: Vec<Param> = objective.params().into_iter().copied().collect();
    let mut evaluate = |params: &[Param]| {
        assign(objective, params);
        objective.differentiate(data, run).inspect(|evaluation| on_evaluation(objective, evaluation.value))
    };
    let result = optimize(&mut params, &mut evaluate, criteria, stage, run);
    assign(objective, &params);
    result
}
