//! Adding rows under a likelihood that is not Gaussian, by streaming variational inference: the old rows keep their
//! sites, so the old posterior is the prior of the new rows.

use sparsegp_core::blocks::in_pool;
use sparsegp_core::learn::Stop;
use sparsegp_core::linalg::mirror_upper;
use sparsegp_core::{Data, Result};
use sparsegp_lowrank::LowRankGp;
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_model::Learning;

use super::natural_gradient::{initialize_variational, maximize_bound};
use super::non_conjugate::count_passes;
use super::{Elbo, Svgp, Variational};

/// The gain per new row at which q has converged. The error of fixed sites is far larger.
const TOLERANCE: f64 = 1e-6;

/// The expectation under `q` of the logarithm of `sites`, whose Gram matrix has both triangles, up to a constant.
fn expect_log_sites(sites: &SufficientStatistics, q: &Variational) -> f64 {
    let (gram, mean) = (sites.gram.view(), q.mean.as_ref());
    let residual = &sites.projected - 0.5 * (gram * mean);
    let of_mean: f64 = (0..mean.ncols()).map(|latent| mean.col(latent).transpose() * residual.col(latent)).sum();
    let trace: f64 = (0..gram.ncols()).map(|j| gram[(j, j)] + gram.col(j).transpose() * q.excess.col(j)).sum();
    of_mean - 0.5 * mean.ncols() as f64 * trace
}

impl Svgp {
    /// `gp` with k more rows and the same hyperparameters, in O(km² + m³) for each of some tens of passes. Under the
    /// Gaussian likelihood it is [`LowRankGp::update`].
    ///
    /// Otherwise the old rows' Gaussian sites stay as they are, where conditioning on all rows would revise them. The
    /// objective rises by a lower bound on the log probability of the new rows under `gp`.
    pub fn update(gp: &LowRankGp, more: Data<'_>) -> Result<LowRankGp> {
        if gp.prior().likelihood.is_gaussian() {
            return gp.update(more);
        }
        let run = gp.run();
        in_pool(more.rows() as f64 * (gp.size() as f64).powi(2), || {
            gp.update_sites(more, |model, old_sites, report| {
                let mut old_sites = old_sites.clone();
                mirror_upper(old_sites.gram.view_mut());
                let old_q = Variational::from_natural(&old_sites, run)?;
                let normalizer = expect_log_sites(&old_sites, &old_q) - old_q.divergence();
                let bound = |q: &Variational| {
                    let mut elbo = Elbo::in_q(model, q, more, run)?;
                    elbo.value += expect_log_sites(&old_sites, q) - normalizer;
                    elbo.target.scale_and_add(1.0, &old_sites, 1.0);
                    Ok(elbo)
                };
                let mut natural = initialize_variational(model, more, run)?;
                natural.scale_and_add(1.0, &old_sites, 1.0);
                let passes = count_passes(Learning::default().budget, Elbo::operations(model, more.rows()));
                let (value, converged) =
                    maximize_bound(model, &mut natural, &bound, (passes, TOLERANCE), more.rows(), run)?;
                report.objective += value;
                report.stop = if converged { report.stop } else { Stop::Unsettled };
                Ok(natural)
            })
        })
    }
}
