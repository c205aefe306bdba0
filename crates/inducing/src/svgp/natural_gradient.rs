//! Natural-gradient steps of q where they are not exact, as under every likelihood but the Gaussian.

use sparsegp_core::linalg::Cholesky;
use sparsegp_core::{Data, Result, Run};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::SufficientStatistics;

use super::{Elbo, Variational};

/// A step that must be shorter than this to help is lost in rounding.
const MIN_STEP: f64 = 1e-4;
/// The fraction of its last move that q repeats under softmax. The classes share one covariance, which makes plain
/// steps far too short for the means of those that are unlikely.
const MOMENTUM: f64 = 0.8;
/// When the passes run out, q has still converged if its last steps, taken whole, would gain less than this a row.
const NEGLIGIBLE: f64 = 1e-6;

/// A first q for the rows of `data`, from the likelihood's pseudo-targets.
pub(super) fn initialize_variational(model: &LowRank, data: Data<'_>, run: &Run) -> Result<SufficientStatistics> {
    model.evaluator(&model.basis(run)?, run).pseudo_target_statistics(data)
}

/// Moves q's `natural` parameters the fraction `length` of the way to `target`.
///
/// Outliers have negative curvature, and can take the precision to zero and the mean to infinity. So the step is
/// halved until one twice as long would leave the precision positive, which keeps half of it in every direction.
pub(super) fn step(
    model: &LowRank,
    natural: &mut SufficientStatistics,
    target: &SufficientStatistics,
    mut length: f64,
    run: &Run,
) {
    let is_safe = |length: f64| {
        let mut precision = (1.0 - 2.0 * length) * natural.gram.view() + 2.0 * length * target.gram.view();
        (0..model.size()).for_each(|j| precision[(j, j)] += 1.0);
        // Starting at the last jitter, which is made negligible, allows a single attempt.
        Cholesky::of(precision.as_ref(), "precision of q", 1e-4, Some(1e-10), run).is_ok()
    };
    while !model.prior.likelihood.is_log_concave() && length > MIN_STEP && !is_safe(length) {
        length *= 0.5;
    }
    natural.scale_and_add(1.0 - length, target, length);
}

/// Maximises the ELBO on all of `data` in q alone, for at most `passes` over the rows or until a whole step would gain
/// under `tolerance` a row. Returns the ELBO, and whether it got there.
pub(super) fn converge_variational(
    model: &LowRank,
    natural: &mut SufficientStatistics,
    data: Data<'_>,
    (passes, tolerance): (usize, f64),
    run: &Run,
) -> Result<(f64, bool)> {
    let estimate = |q: &Variational| Elbo::in_q(model, q, data, run);
    maximize_bound(model, natural, &estimate, (passes, tolerance), data.rows(), run)
}

/// As [`converge_variational`] for any `bound` on `row_count` rows.
pub(super) fn maximize_bound(
    model: &LowRank,
    natural: &mut SufficientStatistics,
    bound: &dyn Fn(&Variational) -> Result<Elbo>,
    (passes, tolerance): (usize, f64),
    row_count: usize,
    run: &Run,
) -> Result<(f64, bool)> {
    let estimate = |natural: &SufficientStatistics| bound(&Variational::from_natural(natural, run)?);
    let (mut elbo, mut length, mut small_gains) = (estimate(natural)?, 0.9, 0);
    let (tolerance, mut before) = (tolerance * row_count as f64, None::<SufficientStatistics>);
    let mut last_gains = [f64::INFINITY; 3];
    for _ in 1..passes {
        let mut trial = natural.clone();
        step(model, &mut trial, &elbo.target, length, run);
        if let Some(before) = before.take() {
            trial.scale_and_add(1.0, natural, MOMENTUM);
            trial.scale_and_add(1.0, &before, -MOMENTUM);
        }
        let next = match estimate(&trial) {
            Err(error) if !error.is_numerical() => return Err(error),
            next => next.ok(),
        };
        let gain = next.as_ref().map_or(f64::NEG_INFINITY, |next| next.value - elbo.value);
        // One small gain may be a step that overshot the optimum by as much as it started short.
        small_gains = if gain.abs() < tolerance * length { small_gains + 1 } else { 0 };
        if gain > 0.0 {
            before = (model.prior.likelihood.latents() > 1).then(|| natural.clone());
            last_gains = [gain / length, last_gains[0], last_gains[1]];
        }
        match next.filter(|_| gain > 0.0) {
            Some(next) => {
                (*natural, elbo, length) =
                    (trial, next, if small_gains > 0 { 0.5 * length } else { (1.2 * length).min(0.9) })
            }
            None => length *= 0.5,
        }
        if small_gains == 2 || length < MIN_STEP {
            return Ok((elbo.value, true));
        }
    }
    Ok((elbo.value, last_gains.iter().all(|&gain| gain < NEGLIGIBLE * row_count as f64)))
}
