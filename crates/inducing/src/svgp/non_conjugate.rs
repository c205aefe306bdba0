//! SVGP's training under a likelihood that is not Gaussian.

use sparsegp_core::Result;
use sparsegp_core::learn::Stop;
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_lowrank::{Approximation, LowRank, LowRankGp, LowRankTrainer};
use sparsegp_model::Size;
use sparsegp_model::training::Training;

use super::learning::Iterate;
use super::natural_gradient::{converge_variational, initialize_variational};
use super::{Elbo, Svgp, large_counts, learning};

/// The passes that q gets at the end however costly they are.
const MIN_PASSES: usize = 12;
const MAX_PASSES: usize = 300;
/// The gain per row at which q has converged at the end of a fit.
pub(super) const FINAL_TOLERANCE: f64 = 1e-8;
/// The same when sizes are compared.
pub(super) const COMPARISON_TOLERANCE: f64 = 1e-4;
/// A larger m is tried only if the budget pays for this many steps with it.
const MIN_ENLARGED_STEPS: usize = 600;
/// An automatic m is not halved below this.
const MIN_REDUCED_SIZE: usize = 32;

/// The passes of `operations` each that q gets from `budget`.
pub(super) fn count_passes(budget: f64, operations: f64) -> usize {
    ((budget / (4.0 * operations)) as usize).clamp(MIN_PASSES, MAX_PASSES)
}

/// q at its optimum for all rows, with the ELBO and whether it converged.
pub(super) fn optimize_variational(
    model: &LowRank,
    training: &mut Training<'_>,
    tolerance: f64,
) -> Result<(SufficientStatistics, f64, bool)> {
    let (data, run) = (training.data, training.run());
    let operations = Elbo::operations(model, data.rows());
    let passes = count_passes(training.settings.learning.budget, operations);
    let mut natural = initialize_variational(model, data, run)?;
    let (value, converged) = converge_variational(model, &mut natural, data, (passes, tolerance), run)?;
    training.record_cost(0, MIN_PASSES as f64 * operations);
    Ok((natural, value, converged))
}

/// The ELBO at the optimal q, to the precision at which sizes are compared.
fn estimate_elbo(model: &LowRank, training: &mut Training<'_>) -> Result<f64> {
    Ok(optimize_variational(model, training, COMPARISON_TOLERANCE)?.1)
}

/// The gain in the ELBO that twice the points must bring.
fn compute_min_gain(training: &Training<'_>) -> f64 {
    training.settings.learning.size_tolerance * training.data.rows() as f64
}

/// Halves the points while the ELBO hardly falls. Regression on labels spends points on the steps between classes, which
/// a link function makes without them, so the m that it chose can be too large.
fn reduce_size(trainer: &LowRankTrainer<'_>, mut model: LowRank, training: &mut Training<'_>) -> Result<LowRank> {
    let mut elbo = None;
    while model.size() >= 2 * MIN_REDUCED_SIZE {
        let smaller = trainer.model_on_pseudo_targets(training, &model.prior, model.size() / 2)?;
        let larger_elbo = elbo.map_or_else(|| estimate_elbo(&model, training), Ok)?;
        if larger_elbo - *elbo.insert(estimate_elbo(&smaller, training)?) > compute_min_gain(training) {
            break;
        }
        model = smaller;
    }
    Ok(model)
}

/// Twice the points, if that raises the ELBO enough. Regression on the pseudo-targets takes outliers and the scatter of
/// small counts for noise, so the m that it chose can be too small.
fn try_enlarge(
    svgp: &Svgp,
    trainer: &LowRankTrainer<'_>,
    model: &LowRank,
    training: &mut Training<'_>,
) -> Result<Option<LowRank>> {
    let n = training.data.rows();
    let steps = training.remaining_evaluations(4.0 * Elbo::operations(model, svgp.batch.min(n)));
    if model.size() >= n || steps.min(training.evaluations_left()) < MIN_ENLARGED_STEPS {
        return Ok(None);
    }
    let larger = trainer.model_on_pseudo_targets(training, &model.prior, n.min(2 * model.size()))?;
    if larger.size() <= model.size() {
        return Ok(None);
    }
    let gain = estimate_elbo(&larger, training)? - estimate_elbo(model, training)?;
    let min_gain = compute_min_gain(training) + large_counts::estimate_jitter_penalty(&model.prior, training.data);
    Ok((gain > min_gain).then_some(larger))
}

pub(super) fn train(
    svgp: &Svgp,
    trainer: &LowRankTrainer<'_>,
    mut model: LowRank,
    training: &mut Training<'_>,
) -> Result<LowRankGp> {
    let is_automatic = svgp.points.size == Size::Auto && svgp.points.given.is_none();
    if is_automatic && model.prior.likelihood.target().classes().is_some() {
        model = reduce_size(trainer, model, training)?;
    }
    let iterate = loop {
        let mut iterate = if large_counts::is_needed(svgp, &model.prior, training.data) {
            Iterate::new(svgp, model, training.data)
        } else {
            learning::learn(svgp, trainer, model, training)?
        };
        // Minibatch steps end early if they lower the dispersion enough for this to hold.
        if training.learns && large_counts::is_needed(svgp, &iterate.model.prior, training.data) {
            iterate.model = large_counts::learn(trainer, iterate.model, training)?;
        }
        let larger = is_automatic.then(|| try_enlarge(svgp, trainer, &iterate.model, training));
        let Some(larger) = larger.transpose()?.flatten() else { break iterate };
        model = larger;
    };
    if !svgp.config.has_closing_pass() {
        return iterate.build_gp(training.data, training.finish(&iterate.model.prior), training.run());
    }
    let model = iterate.model;
    let (natural, value, converged) = optimize_variational(&model, training, FINAL_TOLERANCE)?;
    let (mut report, basis) = (training.finish(&model.prior), model.basis(training.run())?);
    (report.objective, report.stop) = (value, if converged { report.stop } else { Stop::Unsettled });
    LowRankGp::from_statistics(model.prior, Approximation::Vfe, basis, natural, true, report, training.run())
}
