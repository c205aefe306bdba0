//! An automatic m: double it until the variational bound stops improving.

use sparsegp_core::Result;
use sparsegp_core::learn::Objective;
use sparsegp_model::training::{StartComparison, Training};
use sparsegp_model::{Growth, GrowthEnd, Learning, Prior};

use crate::trainer::MAX_SCREEN_ROWS;
use crate::{Approximation, BasisConfig, LowRank, LowRankTrainer, Placement, Points, Select};

const FIRST_SIZE: usize = 32;
/// Evaluations at each size.
const STAGE_EVALUATIONS: usize = 20;
/// Evaluations for each start that competes at a size.
const COMPARISON_EVALUATIONS: usize = 4;
/// The most evaluations of the final optimisation.
const FINAL_EVALUATIONS: usize = 200;
/// Up to this many rows the default budget never ends the growth.
const MAX_UNBUDGETED_ROWS: usize = 2000;
/// How much better, as a multiple of `size_tolerance`, a screened start must predict to keep m growing.
pub(crate) const CANDIDATE_MARGIN: f64 = 4.0;

fn has_budget(training: &Training<'_>) -> bool {
    training.data.total_rows() > MAX_UNBUDGETED_ROWS || training.settings.learning.budget != Learning::default().budget
}

pub(crate) fn final_evaluations(training: &Training<'_>, operations: f64) -> usize {
    let minimum = if has_budget(training) { 5 } else { STAGE_EVALUATIONS };
    training.remaining_evaluations(operations).clamp(minimum, FINAL_EVALUATIONS)
}

/// `model`, or the same on greedy points if they give a better bound. k-means leaves outlying rows uncovered, and
/// no gradient then draws a point to them.
fn best_points(
    search: &LowRankTrainer<'_>,
    training: &mut Training<'_>,
    mut model: LowRank,
    m: usize,
) -> Result<LowRank> {
    let BasisConfig::Points(points @ Points { select: Select::KMeans, placement: Placement::Optimize, .. }) =
        search.basis
    else {
        return Ok(model);
    };
    if m >= training.data.total_rows() || training.evaluations_left() < 8 {
        return Ok(model);
    }
    let greedy = Points { select: Select::Greedy, ..points.clone() };
    let mut other =
        LowRankTrainer { basis: BasisConfig::Points(&greedy), ..*search }.model(training, model.prior.clone(), m)?;
    training.record_cost(2, model.operations(training.data));
    let bound = |model: &mut LowRank| model.evaluate(training.data, None, training.run());
    Ok(if bound(&mut other)? > bound(&mut model)? { other } else { model })
}

/// The best model of size m from the last stage's values and from `starts`, with its bound.
fn fit_at_size(
    search: &LowRankTrainer<'_>,
    training: &mut Training<'_>,
    last: Option<&Prior>,
    starts: &[Prior],
    m: usize,
) -> Result<(LowRank, f64)> {
    let (priors, mut is_last): (Vec<Prior>, _) = (last.into_iter().chain(starts).cloned().collect(), last.is_some());
    let mut model = training
        .select_best_start(&priors, COMPARISON_EVALUATIONS, |training, start| {
            if std::mem::take(&mut is_last) {
                search.model(training, start.clone(), m)
            } else {
                search.model_from_screening(training, start, m)
            }
        })?
        .objective;
    let evaluations = if training.learns { STAGE_EVALUATIONS.min(training.evaluations_left() / 2) } else { 0 };
    if evaluations == 0 {
        training.record_cost(0, 0.5 * model.operations(training.data));
        let value = model.evaluate(training.data, None, training.run())?;
        return Ok((model, value));
    }
    let model = best_points(search, training, model, m)?;
    search.optimize(training, model, evaluations, &format!("growing, m = {m}"))
}

/// Grows a variational model, records how in the report, and returns it with the trainer's own approximation.
pub(crate) fn select_rank(trainer: &LowRankTrainer<'_>, training: &mut Training<'_>) -> Result<LowRank> {
    let approximation =
        if trainer.approximation == Approximation::VfeTight { trainer.approximation } else { Approximation::Vfe };
    let (search, data) = (LowRankTrainer { approximation, ..*trainer }, training.data);
    let (n, tolerance) =
        (data.total_rows(), training.settings.learning.size_tolerance * (data.total_rows() * data.targets()) as f64);
    let starts = training.screen_starts(MAX_SCREEN_ROWS)?;
    let margin = CANDIDATE_MARGIN * training.settings.learning.size_tolerance;
    let mut comparison = training.learns_prior().then(|| StartComparison::new(&starts, MAX_SCREEN_ROWS, training));
    let mut m = FIRST_SIZE.min(n);
    let (mut model, mut bound) = fit_at_size(&search, training, None, &starts, m)?;
    let (mut steps, mut gain) = (vec![(model.size(), bound)], f64::INFINITY);
    let end = loop {
        if m >= n {
            break GrowthEnd::AllRows;
        }
        // A small m cannot show fine structure, so its best bound may call everything noise, and stay flat as m doubles.
        // While a start predicts clearly better than the learnt values do, flatness proves nothing.
        let better = comparison.as_mut().map(|it| it.list_better_starts(&model.prior, margin, training));
        let better = better.transpose()?.unwrap_or_default();
        if gain < tolerance
            && better.is_empty()
            && (training.learns_prior() || has_small_residual_variance(&model, training, tolerance)?)
        {
            break GrowthEnd::Tolerance;
        }
        let Some(next) = next_size(trainer, &search, training, m, better.len()) else { break GrowthEnd::Budget };
        let (candidate, reached) = fit_at_size(&search, training, Some(&model.prior), &better, next)?;
        steps.push((candidate.size(), reached));
        // Less than a doubling is held to a smaller gain.
        (gain, m) = ((reached - bound) / (next as f64 / m as f64).log2(), next);
        if reached > bound {
            (model, bound) = (candidate, reached);
        }
    };
    let bracket =
        model.first_pass(data, training.run())?.1.bracket(approximation == Approximation::VfeTight, training.run())?;
    training.report.growth = Some(Growth { end, steps, bracket });
    model.approximation = trainer.approximation;
    Ok(model)
}

/// With fixed short lengthscales the bound rises slowly at first, though nearly all the variance is still residual.
fn has_small_residual_variance(model: &LowRank, training: &Training<'_>, tolerance: f64) -> Result<bool> {
    let (_, statistics, _) = model.first_pass(training.data, training.run())?;
    Ok(training.data.communicator().all(statistics.residual_variance < 20.0 * tolerance.max(1e-6)))
}

/// Twice m or, if the budget cannot pay for that, one and a half times.
fn next_size(
    trainer: &LowRankTrainer<'_>,
    search: &LowRankTrainer<'_>,
    training: &Training<'_>,
    m: usize,
    candidates: usize,
) -> Option<usize> {
    let comparing = if candidates > 0 { 2 * (candidates + 1) } else { 0 };
    let searching = if training.learns { STAGE_EVALUATIONS + comparing + 6 } else { 2 };
    // Another objective than the one searched with still has its own optimum to find.
    let own = if training.learns && trainer.approximation != search.approximation { STAGE_EVALUATIONS } else { 0 };
    let is_within_budget = |&size: &usize| {
        let operations = searching as f64 * search.gradient_operations(training, size)
            + own as f64 * trainer.gradient_operations(training, size);
        let fits = training.data.communicator().all(LowRank::check_fits(size).is_ok());
        fits && (!has_budget(training) || training.remaining_evaluations(operations) >= 1)
    };
    let has_evaluations = !training.learns || training.evaluations_left() >= 4;
    [2 * m, 3 * m / 2]
        .into_iter()
        .map(|size| size.min(training.data.total_rows()))
        .find(is_within_budget)
        .filter(|_| has_evaluations)
}
