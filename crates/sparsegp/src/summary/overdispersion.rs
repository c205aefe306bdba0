//! A likelihood-ratio test of the Poisson likelihood against the negative binomial.
//!
//! Residuals cannot show overdispersion, since a kernel absorbs it by a lengthscale below the spacing of the rows. So
//! both likelihoods learn a kernel, briefly and on few rows, and their evidences are compared.

use sparsegp_core::{Data, Param, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_latent::{Laplace, LatentGp};
use sparsegp_model::likelihood::{AnyLikelihood, NegativeBinomial, Poisson, Target};
use sparsegp_model::{Estimator, Hyperparameters, Settings};

use crate::{Gp, Model, Warning};

/// The test uses at most this many clusters of rows, of this size.
const CLUSTER_COUNT: usize = 8;
const CLUSTER_ROWS: usize = 32;
/// The evaluations of each fit.
const MAX_EVALUATIONS: usize = 20;
/// The gain in log evidence that counts as overdispersion. Under ½χ²₁, its p-value is 0.0008.
const MIN_GAIN: f64 = 5.0;
/// A smaller dispersion only stands in for jitter on the kernel matrix.
const MIN_DISPERSION: f64 = 1e-10;

/// The indices of all rows, or of clusters of neighbors. In a sparser sample, fine structure would look like noise.
fn select_rows(data: Data<'_>, input_std: &[f64]) -> Vec<usize> {
    let (x, mut remaining) = (data.x(), Vec::from_iter(0..data.rows()));
    if data.rows() <= CLUSTER_COUNT * CLUSTER_ROWS {
        return remaining;
    }
    let mut selected = Vec::new();
    for cluster in 0..CLUSTER_COUNT {
        let center = (2 * cluster + 1) * data.rows() / (2 * CLUSTER_COUNT);
        let measure_distance = |row: usize| {
            let varying = input_std.iter().enumerate().filter(|(_, std)| **std > 0.0);
            varying.map(|(k, std)| ((x[(row, k)] - x[(center, k)]) / std).powi(2)).sum::<f64>()
        };
        let distances: Vec<f64> = (0..data.rows()).map(measure_distance).collect();
        remaining.select_nth_unstable_by(CLUSTER_ROWS, |&a, &b| distances[a].total_cmp(&distances[b]));
        selected.extend(remaining.drain(..CLUSTER_ROWS));
    }
    selected
}

impl Gp {
    /// A warning if the counts in `data`, to which these settings fitted the Poisson `model`, are overdispersed.
    pub fn check_overdispersion(&self, model: &Model, data: Data<'_>) -> Result<Option<Warning>> {
        let likelihood = &model.prior().likelihood;
        if likelihood.target() != Target::Count || likelihood.has_dispersion() {
            return Ok(None);
        }
        model.check_columns(data)?;
        match self.estimate_overdispersion(model, data.gather(&select_rows(data, model.prior().input_std())).view()) {
            // A numerical failure of the test says nothing about the model.
            Err(error) if error.is_numerical() => Ok(None),
            result => Ok(result?.map(|dispersion| Warning::Overdispersed { dispersion })),
        }
    }

    /// The dispersion of `rows`, if the negative binomial is significantly better there.
    fn estimate_overdispersion(&self, model: &Model, rows: Data<'_>) -> Result<Option<f64>> {
        let fit = |kernel: &AnyKernel, likelihood: AnyLikelihood| {
            let mut prior = self.settings.prior.clone();
            (prior.kernel, prior.mean, prior.noise) = (kernel.clone(), model.prior().mean.clone(), Param::default());
            let settings = Settings { prior, run: self.settings.run.without_progress(), ..Settings::default() };
            let laplace = Laplace::from(settings).likelihood(likelihood).restarts(1).max_evals(MAX_EVALUATIONS);
            laplace.fit_data(rows, Hyperparameters::Learn)
        };
        let get_evidence = |gp: &LatentGp| gp.report().objective;
        let (learnt, given) = (&model.prior().kernel, &self.settings.prior.kernel);
        let poisson_evidence = get_evidence(&fit(learnt, Poisson.into())?);
        for start in [given, learnt] {
            let alternative = fit(start, NegativeBinomial.into())?;
            let dispersion = alternative.prior().noise.value();
            let is_significant = |evidence: f64| get_evidence(&alternative) > evidence + MIN_GAIN;
            // The gain may be that of a better kernel, which the Poisson likelihood can use too.
            if dispersion > MIN_DISPERSION
                && is_significant(poisson_evidence)
                && is_significant(get_evidence(&fit(&alternative.prior().kernel, Poisson.into())?))
            {
                return Ok(Some(dispersion));
            }
        }
        Ok(None)
    }
}
