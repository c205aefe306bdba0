//! SVGP's training loop, and when it ends.

use std::time::Instant;

use sparsegp_core::learn::{Adam, Stop};
use sparsegp_core::{Data, Parameters, Result, Run};
use sparsegp_lowrank::{LowRank, LowRankGp, LowRankTrainer};
use sparsegp_model::training::Training;
use sparsegp_model::{Posterior, Report};

use super::batches::Batches;
use super::natural_gradient::{converge_variational, initialize_variational};
use super::schedule::{MAX_PLATEAUS, Schedule, StepPosition};
use super::state::VariationalState;
use super::{Elbo, Svgp, large_counts};

/// Steps over which the ELBO is averaged, rounded to whole epochs where those are short.
const WINDOW: usize = 40;
/// A window that gains less than this per row is a plateau.
const TOLERANCE: f64 = 5e-4;
/// The fewest steps that the budget allows.
const MIN_STEPS: usize = 200;
const MAX_STEPS: usize = 20_000;
/// Where q has no closed form, the most passes that update it after each step of the hyperparameters.
const INNER_PASSES: usize = 6;
/// The gain per row that ends those passes.
const INNER_TOLERANCE: f64 = 1e-4;

struct StepLimits {
    /// The steps before which convergence does not end learning.
    min_count: usize,
    max_count: usize,
}

/// A model with its q.
pub(super) struct Iterate {
    pub model: LowRank,
    q: VariationalState,
}

impl Iterate {
    /// `model` with q equal to the prior.
    pub fn new(svgp: &Svgp, model: LowRank, data: Data<'_>) -> Self {
        Self { q: VariationalState::at_prior(svgp.config.optimizer, model.size(), model.prior.latents(data)), model }
    }

    /// The fitted model with q as it is. Its objective is the ELBO on all of `data`.
    pub fn build_gp(&self, data: Data<'_>, mut report: Report, run: &Run) -> Result<LowRankGp> {
        let (model, started) = (&self.model, Instant::now());
        report.objective = Elbo::in_q(model, &self.q.to_variational(run)?, data, run)?.value;
        report.objective_seconds = started.elapsed().as_secs_f64();
        LowRankGp::from_variational(model.prior.clone(), model.basis(run)?, self.q.to_natural(run)?, report, run)
    }

    fn report_checkpoint(&self, row_count: usize, objective: f64, is_last: bool, training: &mut Training<'_>) {
        let (data, run) = (training.data, training.run());
        let build_model = || Ok(Posterior::clone(&*self.build_gp(data, Report::default(), &run.without_progress())?));
        training.report_checkpoint(row_count, objective, is_last, &build_model);
    }

    /// The ELBO and its gradients from `batch`, of `total_rows`.
    fn estimate(&mut self, svgp: &Svgp, batch: Data<'_>, total_rows: usize, learns: bool, run: &Run) -> Result<Elbo> {
        let model = &self.model;
        // One batch is all the data, so q can be optimal and nothing lags.
        if let VariationalState::Natural(natural) = &mut self.q
            && batch.rows() == total_rows
            && svgp.config.has_adaptive_natural_steps()
        {
            if model.prior.likelihood.is_gaussian() {
                *natural = model.evaluator(&model.basis(run)?, run).compute_statistics(batch, false)?;
            } else {
                converge_variational(model, natural, batch, (INNER_PASSES, INNER_TOLERANCE), run)?;
            }
        }
        Elbo::with_parts(model, &self.q.to_variational(run)?, (batch, total_rows), learns, run)
    }
}

/// Takes the minibatch steps, if anything depends on them.
pub(super) fn learn(
    svgp: &Svgp,
    trainer: &LowRankTrainer<'_>,
    model: LowRank,
    training: &mut Training<'_>,
) -> Result<Iterate> {
    let moves_points = training.learns && trainer.moves_points(training, model.size());
    let are_steps_observable =
        !svgp.config.has_closing_pass() || svgp.config.steps.is_some() || training.has_checkpoints();
    if !(moves_points || training.learns_prior() || are_steps_observable) {
        training.report.stop = Stop::NothingToLearn;
        return Ok(Iterate::new(svgp, model, training.data));
    }
    let mut batches = Batches::new(training.data, svgp.batch, training.run().random("batches"));
    let budgeted = match training.settings.learning.max_evals {
        Some(_) => usize::MAX,
        None => training.remaining_evaluations(Elbo::operations(&model, batches.size())).clamp(MIN_STEPS, MAX_STEPS),
    };
    let given = svgp.config.epochs.map(|epochs| epochs.saturating_mul(batches.per_epoch()));
    let steps = given.into_iter().chain(svgp.config.steps).min().unwrap_or(budgeted).min(training.evaluations_left());
    // Runs of equal `epochs` are compared, so convergence does not end those that the budget pays for.
    let min_count = svgp.config.steps.or(given.map(|_| budgeted)).unwrap_or(0);
    let limit = |max_count: usize| StepLimits { min_count, max_count };
    if moves_points {
        return optimize(svgp, model.with_point_steps(0.5), &mut batches, limit(steps), training);
    }
    if !(training.learns_prior() && trainer.reselects_points()) {
        return optimize(svgp, model, &mut batches, limit(steps), training);
    }
    let first = optimize(svgp, model, &mut batches, limit(steps / 2), training)?.model;
    let again = if first.prior.likelihood.is_gaussian() {
        trainer.model(training, first.prior.clone(), first.size())?
    } else {
        trainer.model_on_pseudo_targets(training, &first.prior, first.size())?
    };
    optimize(svgp, again, &mut batches, limit(steps - steps / 2), training)
}

fn optimize(
    svgp: &Svgp,
    model: LowRank,
    batches: &mut Batches<'_>,
    StepLimits { min_count, max_count: step_count }: StepLimits,
    training: &mut Training<'_>,
) -> Result<Iterate> {
    let (config, data, run, per_epoch) = (&svgp.config, training.data, training.run(), batches.per_epoch());
    let (n, observations) = (data.rows(), (data.rows() * data.targets()) as f64);
    let learns = training.learns && model.params().iter().any(|param| !param.is_fixed());
    let window = if per_epoch <= 4 * WINDOW { WINDOW.next_multiple_of(per_epoch) } else { 4 * WINDOW };
    let (mut adam, mut last_good, stage) = (Adam::new(&model), model.clone(), format!("SVGP, m = {}", model.size()));
    let (mut plateau_count, mut recent, mut best, mut moving_average) = (0, Vec::new(), f64::NEG_INFINITY, 0.0);
    let (mut iterate, mut seen) = (Iterate::new(svgp, model, data), 0);
    if let VariationalState::Natural(natural) = &mut iterate.q
        && !iterate.model.prior.likelihood.is_gaussian()
    {
        // A natural step from the prior can overshoot without limit, so q starts near its optimum.
        (*natural, seen) = (initialize_variational(&iterate.model, data, run)?, n);
        if learns {
            converge_variational(&iterate.model, natural, data, (INNER_PASSES, INNER_TOLERANCE), run)?;
        }
    }
    training.report.stop = Stop::Budget;
    for index in 0..step_count {
        let batch = batches.draw();
        let rows = batch.view().rows();
        training.record_cost(1, Elbo::operations(&iterate.model, rows));
        let elbo = match iterate.estimate(svgp, batch.view(), n, learns, run) {
            Err(error) if error.is_numerical() && index > 0 => {
                iterate.model = last_good.clone();
                let is_stalled = config.schedule != Schedule::Adaptive || plateau_count == MAX_PLATEAUS;
                iterate.report_checkpoint(rows, moving_average, is_stalled || index + 1 == step_count, training);
                if is_stalled {
                    training.report.stop = Stop::Stalled;
                    break;
                }
                (adam, plateau_count) = (Adam::new(&iterate.model), plateau_count + 1);
                continue;
            }
            elbo => elbo?,
        };
        seen += rows;
        let (batch_fraction, averaging_rate) = (rows as f64 / n as f64, rows as f64 / seen as f64);
        let rates =
            config.compute_rates(StepPosition { index, step_count, plateau_count, batch_fraction, averaging_rate });
        iterate.q.step(&iterate.model, &elbo, rates, run);
        let mut is_last = index + 1 == step_count;
        if !rates.is_warmup {
            if learns {
                adam.step(&mut iterate.model, &elbo.gradient, rates.adam);
            }
            recent.push(elbo.value);
            run.report(&stage, index + 1, step_count, Some(best.max(recent[0]) / observations));
        }
        if !rates.is_warmup && (index + 1) % window == 0 {
            let mean = recent.iter().sum::<f64>() / recent.len() as f64;
            training.report.trace.push(mean);
            plateau_count = MAX_PLATEAUS.min(plateau_count + i32::from(mean < best + TOLERANCE * observations));
            (best, last_good, recent) = (best.max(mean), iterate.model.clone(), Vec::new());
            // At rates that do not fall in response, a plateau may be only the noise of the steps.
            if plateau_count == MAX_PLATEAUS && config.schedule == Schedule::Adaptive {
                training.report.stop = Stop::Converged;
                is_last |= index + 1 >= min_count;
            }
            let prior = &iterate.model.prior;
            is_last |= learns && prior.likelihood.has_dispersion() && large_counts::is_needed(svgp, prior, data);
        }
        // The weights grow with the index, so that the very low estimates near the prior decay quickly.
        moving_average += (8.0 / (index + 1) as f64).clamp(1.0 / window as f64, 1.0) * (elbo.value - moving_average);
        iterate.report_checkpoint(rows, moving_average, is_last, training);
        if is_last {
            break;
        }
    }
    training.report.trace.extend((!recent.is_empty()).then(|| recent.iter().sum::<f64>() / recent.len() as f64));
    if !learns && config.has_closing_pass() {
        training.report.stop = Stop::NothingToLearn;
    }
    Ok(iterate)
}
