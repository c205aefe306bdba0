//! Corrections of intervals that would be too narrow. All variances grow by one factor, so the means stay as they are.

use sparsegp_core::{Param, Parameters, Role};
use sparsegp_model::training::summarize_gains;
use sparsegp_model::{Prior, ScoredForecast};

/// The degrees of freedom of a parameter that is wholly pooled.
const MIN_POOLED_FREEDOM: f64 = 0.15;
const MAX_FACTOR: f64 = 1.5;
/// The standard errors by which the held-out errors must exceed their predicted size.
const SIGNIFICANT_DEVIATIONS: f64 = 2.0;

fn multiply_variances(prior: &mut Prior, factor: f64) {
    let is_variance = |param: &&mut Param| matches!(param.role(), Role::Variance | Role::Noise) && !param.is_fixed();
    prior.params_mut().into_iter().filter(is_variance).for_each(|param| param.set(factor * param.value()));
}

/// Widens by n / (n − p) for the p degrees of freedom that the fit has used, as the unbiased estimate of a variance does.
/// That matters on a few dozen rows.
pub fn widen_for_freedom(prior: &mut Prior, row_count: usize) {
    let learnt = prior.params().into_iter().filter(|param| param.is_independent());
    // The mean and the choice of the structure are two more.
    let freedom = 2.0 + learnt.map(|param| (1.0 - param.pooling()).max(MIN_POOLED_FREEDOM)).sum::<f64>();
    let factor = (1.0 - freedom / row_count as f64).recip();
    multiply_variances(prior, if (1.0..MAX_FACTOR).contains(&factor) { factor } else { MAX_FACTOR });
}

/// Widens by the mean square of the standardized errors, if that is clearly above 1. Values that were learnt from a few
/// neighbors can be too confident when a query has many.
pub fn widen_for_held_out_errors(prior: &mut Prior, held_out: &[ScoredForecast]) {
    let square = |it: &ScoredForecast| (it.observed - it.forecast.mean).powi(2) / it.forecast.observed_variance;
    let (factor, standard_error) = summarize_gains(held_out.iter().map(square));
    if factor > 1.0 + SIGNIFICANT_DEVIATIONS * standard_error {
        multiply_variances(prior, factor.min(MAX_FACTOR));
    }
}
