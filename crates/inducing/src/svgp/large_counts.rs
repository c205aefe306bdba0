//! Learning from counts so large that minibatch steps fail.
//!
//! A step of the hyperparameters at a fixed whitened q moves f by many posterior standard deviations, so the gradient
//! only points back. Instead, q's Gaussian sites are held fixed: VFE's collapsed bound
//! on them has the gradient of the ELBO, and the sites of large counts hardly depend on the hyperparameters.

use sparsegp_core::learn::{Objective, Stop};
use sparsegp_core::{Data, Result, Scales};
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_lowrank::{Approximation, LowRank, LowRankGp, LowRankTrainer};
use sparsegp_model::likelihood::{AnyLikelihood, Target};
use sparsegp_model::training::Training;
use sparsegp_model::{Basis, Prior, Report};

use super::Svgp;
use super::non_conjugate::{COMPARISON_TOLERANCE, optimize_variational};

/// Counts are large if the variance of their logarithms, times a row's mean precision, exceeds this.
const MIN_SIGNAL_TO_NOISE: f64 = 3e3;
/// The most rounds of updating the sites and then the hyperparameters.
const MAX_ROUNDS: usize = 10;
/// The most evaluations of one optimisation.
const MAX_EVALUATIONS: usize = 60;
/// The gain in the ELBO per row below which a round ends learning.
const TOLERANCE: f64 = 5e-4;
/// The least precision of a site, so that its variance is finite.
const MIN_PRECISION: f64 = 1e-12;

/// The sum over rows of the likelihood's curvature at its maximum; zero unless they are counts.
fn sum_precisions(prior: &Prior, data: Data<'_>) -> f64 {
    if prior.likelihood.target() != Target::Count {
        return 0.0;
    }
    let compute_precision = |&y: &f64| prior.likelihood.log_density(y, &[y.ln()], prior.noise.value()).curvature;
    data.y().col(0).iter().filter(|&&y| y > 0.0).map(compute_precision).sum()
}

/// Returns true if the rows are counts that need [`learn`], and `svgp` has no setting for its minibatch steps.
pub(super) fn is_needed(svgp: &Svgp, prior: &Prior, data: Data<'_>) -> bool {
    let precision = sum_precisions(prior, data) / data.rows() as f64;
    let compute_variance = || Scales::of_inputs(prior.pseudo_targets(data).as_ref()).input_std[0].powi(2);
    svgp.config.is_default() && precision > 0.0 && precision * compute_variance() > MIN_SIGNAL_TO_NOISE
}

/// About the most that the jitter on K_uu takes from the ELBO of counts. More points recover it without fitting better.
pub(super) fn estimate_jitter_penalty(prior: &Prior, data: Data<'_>) -> f64 {
    0.5 * Basis::POINT_JITTER * prior.kernel.diagonal(data.x().subrows(0, 1))[0] * sum_precisions(prior, data)
}

/// The mean and variance of each row's site under q. The variance leaves out the dispersion, which regression then
/// learns as its noise: the logarithm of a large count y has the variance 1/y + dispersion.
fn compute_sites(
    model: &LowRank,
    natural: SufficientStatistics,
    training: &Training<'_>,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let (data, run, prior) = (training.data, training.run(), &model.prior);
    let (basis, report, dispersion) = (model.basis(run)?, Report::default(), prior.noise.value());
    let posterior = LowRankGp::from_statistics(prior.clone(), Approximation::Vfe, basis, natural, true, report, run)?;
    let latent = posterior.with_run(&run.without_progress()).predict(&data.x())?;
    let compute_site = |row: usize| {
        let (mean, mut derivative) = ([latent.mean[row] + data.get_log_exposure(row)], [0.0]);
        let y = data.y()[(row, 0)];
        let expectation = prior.likelihood.expectation(y, &mean, latent.variance[row], dispersion, &mut derivative);
        let variance = (-2.0 * expectation.d_variance).max(MIN_PRECISION).recip();
        (latent.mean[row] + variance * derivative[0], (variance - dispersion).max(0.0))
    };
    Ok((0..data.rows()).map(compute_site).unzip())
}

/// `model` with `prior`, and with its points held fixed.
fn fix_points(model: &LowRank, prior: Prior) -> Result<LowRank> {
    LowRank::on_points(prior, Approximation::Vfe, model.points().expect("SVGP has inducing points").as_ref())
}

/// The model that maximises the collapsed bound on the sites of q, and why that optimisation ended. If
/// `updates_points`, the points first move or are chosen again, as the trainer's placement says.
fn optimize_on_sites(
    trainer: &LowRankTrainer<'_>,
    (model, natural): (&LowRank, SufficientStatistics),
    updates_points: bool,
    training: &mut Training<'_>,
) -> Result<(LowRank, Stop)> {
    let (means, variances) = compute_sites(model, natural, training)?;
    let (x, settings, mut gaussian) = (training.data.x(), training.settings, model.prior.clone());
    gaussian.likelihood = AnyLikelihood::default();
    let sites = Data::new(&x, &means)?.with_noise(&variances)?;
    let (mut learnt, stop) = training.run_part((sites, gaussian.clone()), settings, |part| {
        let (mut regression, m) = (fix_points(model, gaussian)?, model.size());
        let evaluations = part.final_evaluations(regression.operations(sites)).min(MAX_EVALUATIONS);
        let stage = format!("SVGP, m = {m}");
        part.optimize(&mut regression, evaluations, &stage)?;
        if updates_points && trainer.moves_points(part, m) {
            regression = regression.with_free_points();
            part.optimize(&mut regression, evaluations, &stage)?;
        } else if updates_points && trainer.reselects_points() {
            regression = trainer.model(part, regression.prior, m)?;
        }
        Ok((regression, part.report.stop))
    })?;
    learnt.prior.likelihood = model.prior.likelihood.clone();
    Ok((learnt, stop))
}

/// Alternates between q's sites and the hyperparameters, until the ELBO stops rising.
pub(super) fn learn(trainer: &LowRankTrainer<'_>, mut model: LowRank, training: &mut Training<'_>) -> Result<LowRank> {
    let (mut natural, mut elbo, _) = optimize_variational(&model, training, COMPARISON_TOLERANCE)?;
    for round in 0..MAX_ROUNDS {
        let (next, stop) = optimize_on_sites(trainer, (&model, natural.clone()), round == 0, training)?;
        let (next_natural, next_elbo, _) = optimize_variational(&next, training, COMPARISON_TOLERANCE)?;
        let gain = next_elbo - elbo;
        if gain > 0.0 {
            (model, natural, elbo) = (next, next_natural, next_elbo);
            training.report.trace.push(elbo);
        }
        if round > 0 && gain < TOLERANCE * training.data.rows() as f64 {
            training.report.stop = match stop {
                _ if training.evaluations_left() == 0 => Stop::Budget,
                // A whole round gained nothing, so its line searches spent their evaluations on rounding error.
                Stop::Budget => Stop::Converged,
                stop => stop,
            };
            return Ok(model);
        }
    }
    training.report.stop = Stop::Budget;
    Ok(model)
}
