//! Adding rows to a dense model, which keeps its rows' sites but not their targets.

use sparsegp_core::blocks::in_pool;
use sparsegp_core::faer::Mat;
use sparsegp_core::learn::Stop;
use sparsegp_core::{Data, Result};

use crate::dense::Dense;
use crate::evidence::{MAX_ITERATIONS, Solution};
use crate::sites::{FixedSite, Observations, as_column};
use crate::{Inference, LatentGp};

impl LatentGp {
    /// The sites, and the logarithm of their integral under the prior.
    fn fix_sites(&self) -> Result<(Vec<FixedSite>, f64)> {
        let basis = self.predictor.basis();
        let (x, factor) = basis.points().zip(basis.factor()).expect("a dense model's basis is its rows");
        let (mean, prior_mean, weights) =
            (self.predict_mean(&x)?, self.prior().mean.at(x, 1), self.predictor.weights());
        let create_site = |(i, variance): (usize, &f64)| FixedSite {
            center: mean[i] - prior_mean[(i, 0)],
            derivative: weights[(i, 0)],
            precision: variance.recip(),
        };
        let sites: Vec<FixedSite> = self.site_variances().iter().enumerate().map(create_site).collect();
        let terms: f64 = sites.iter().map(|site| site.derivative * site.center + site.precision.ln()).sum();
        Ok((sites, -0.5 * (terms + factor.log_determinant())))
    }

    /// The model with more rows and the same hyperparameters, at the cost of conditioning on all of them.
    ///
    /// The old rows' sites stay as they are, where conditioning would revise them; under the Gaussian likelihood they are
    /// exact. The objective rises by the approximate log probability of the new rows under this model.
    pub fn update(&self, more: Data<'_>, inference: Inference) -> Result<Self> {
        more.communicator().require_single_rank("adding rows to a dense model")?;
        self.check_columns(more)?;
        let (prior, old_x) = (self.prior(), self.training_inputs().expect("a dense model's basis is its rows"));
        let ((sites, log_normalizer), n) = (self.fix_sites()?, old_x.nrows());
        let rows = Observations::new(prior, more)?.prepend_sites(&sites, prior.kernel.diagonal(old_x));
        let x =
            Mat::from_fn(rows.rows(), more.inputs(), |i, k| if i < n { old_x[(i, k)] } else { more.x()[(i - n, k)] });
        let solve = || inference.solve(Dense::new(prior, x.as_ref(), self.run())?, &rows, None, MAX_ITERATIONS);
        let (_, Solution { system, alpha, evidence, iterations, converged, .. }) =
            in_pool((rows.rows() as f64).powi(3), solve)?;
        let mut report = self.report().clone();
        report.rows += more.rows();
        report.objective += evidence - log_normalizer;
        report.stop = if converged { report.stop } else { Stop::Unsettled };
        Self::new(prior.clone(), x, system.into_factor(), as_column(&alpha), iterations, report)
    }
}
