use std::sync::Arc;

use sparsegp_core::Result;
use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::Cholesky;
use sparsegp_model::predictor::{BasisPredictor, PosteriorCovariance};
use sparsegp_model::{Basis, Posterior, Prior, Report, fitted_model};

/// A dense model from [`Laplace`](crate::Laplace) or [`Ep`](crate::Ep). It classifies, forecasts, predicts and samples
/// through [`Posterior`], whose [report](Posterior::report) has the approximate evidence and whether it converged.
///
/// With serde it is saved as its inputs and sites, and factorised again on loading.
#[derive(Clone, Debug)]
pub struct LatentGp {
    posterior: Posterior,
    pub(crate) predictor: Arc<BasisPredictor>,
    iterations: usize,
}

fitted_model!(LatentGp, crate::LatentRecord);

impl LatentGp {
    pub(crate) fn new(
        prior: Prior,
        points: Mat<f64>,
        (factor, noise): (Cholesky, Vec<f64>),
        weights: Mat<f64>,
        iterations: usize,
        mut report: Report,
    ) -> Result<Self> {
        report.jitter = factor.jitter();
        let (basis, covariance) = (Basis::Points { points, factor }, PosteriorCovariance::Rows { noise });
        let predictor = Arc::new(BasisPredictor::new(prior, basis, weights, covariance)?);
        Ok(Self { posterior: Posterior::new(predictor.clone(), report)?, predictor, iterations })
    }

    /// Newton's factorisations, or EP's sweeps, at the final hyperparameters.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The variance of each row's site: the noise under which an exact GP would have the same uncertainty.
    pub fn site_variances(&self) -> &[f64] {
        self.predictor.row_noise().unwrap_or_default()
    }
}
