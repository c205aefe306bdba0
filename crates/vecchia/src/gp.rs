use std::sync::Arc;

use rand::seq::index;
use sparsegp_core::faer::Mat;
use sparsegp_core::neighbors::Candidates;
use sparsegp_core::{Data, OwnedData, Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_model::{GroupFit, HeldOut, InputGroups, Posterior, Prior, Report, fitted_model, leave_groups_out};

use crate::config::Conditioning;
use crate::learning::count_conditionals;
use crate::predictor::NeighborPredictor;
use sparsegp_model::conditionals::count_operations;

/// Vecchia's predictions do not need its evidence. Past this many operations, that is estimated from a sample.
const MAX_EVIDENCE_OPERATIONS: f64 = 4e11;
/// The operations of a spot check: a second or two.
const SPOT_CHECK_OPERATIONS: f64 = 5e10;
const MIN_SPOT_CHECK_INPUTS: usize = 256;

/// The number of conditionals in the evidence that a model reports, and about the operations for each.
pub(crate) fn plan_evidence(
    conditioning: &Conditioning,
    kernel: &AnyKernel,
    (rows, inputs): (usize, usize),
    features: usize,
) -> (usize, f64) {
    let neighbors = conditioning.neighbors.min(rows);
    // A search measures a multiple of its neighbors that grows with the dimension, up to all earlier rows.
    let measured = (8.0 * (neighbors + 8) as f64 * 1.6_f64.powi(inputs.min(100) as i32)).min(0.5 * rows as f64);
    let operations = count_operations(kernel, inputs, neighbors, features) + measured * (3.0 * inputs as f64 + 10.0);
    let is_complete =
        features > 0 || conditioning.conditionals.is_none() && rows as f64 * operations <= MAX_EVIDENCE_OPERATIONS;
    (if is_complete { rows } else { count_conditionals(conditioning, kernel, inputs).min(rows) }, operations)
}

/// What a model is made from, besides its prior and rows.
#[derive(Clone, Debug)]
pub(crate) struct ModelConfig {
    pub conditioning: Conditioning,
    pub inducing_points: Option<Mat<f64>>,
    pub seed: u64,
}

/// A fitted Vecchia or VIF model. It predicts and samples through [`Posterior`].
///
/// It holds its rows. With serde it is saved as those, the hyperparameters and the statistics of any inducing points.
#[derive(Clone, Debug)]
pub struct VecchiaGp {
    posterior: Posterior,
    predictor: Arc<NeighborPredictor>,
    pub(crate) config: Arc<ModelConfig>,
    pub(crate) statistics: Arc<SufficientStatistics>,
}

fitted_model!(VecchiaGp, crate::VecchiaRecord);

impl VecchiaGp {
    /// Conditions on `data`, after generalized least squares for the mean if `fits_mean`.
    pub(crate) fn condition(
        config: ModelConfig,
        prior: Prior,
        data: OwnedData,
        fits_mean: bool,
        mut report: Report,
        run: &Run,
    ) -> Result<Self> {
        let (ModelConfig { conditioning, inducing_points, seed }, rows) = (&config, data.view());
        let (run, features) = (&run.with_seed(*seed), inducing_points.as_ref().map_or(0, Mat::nrows));
        let count = plan_evidence(conditioning, &prior.kernel, rows.x().shape(), features).0;
        let mut evidence = conditioning.sample_evidence(prior, (rows, count), inducing_points.clone(), run)?;
        if fits_mean {
            evidence.fit_mean(run)?;
        }
        let statistics;
        (statistics, report.objective_error) = evidence.compute_statistics(run)?;
        (report.objective, report.rows) = (statistics.solve(run)?.objective, rows.rows());
        report.jitter =
            if features > 0 { sparsegp_model::Basis::POINT_JITTER } else { sparsegp_model::conditionals::JITTER };
        // The neighbors of the training rows are freed before the predictor is built.
        let prior = { evidence }.prior;
        Self::from_statistics(config, prior, data, statistics, report, run)
    }

    pub(crate) fn from_statistics(
        config: ModelConfig,
        prior: Prior,
        data: OwnedData,
        statistics: SufficientStatistics,
        report: Report,
        run: &Run,
    ) -> Result<Self> {
        let ModelConfig { conditioning, inducing_points, .. } = config.clone();
        let size = inducing_points.as_ref().map_or(conditioning.neighbors.min(data.view().rows()), Mat::nrows);
        let sizes = (size, conditioning.count_prediction_neighbors());
        let predictor = Arc::new(NeighborPredictor::new(
            prior,
            Arc::new(data),
            sizes,
            inducing_points,
            statistics.solve(run)?,
            run,
        )?);
        let posterior = Posterior::new(predictor.clone(), report)?;
        Ok(Self { posterior, predictor, config: Arc::new(config), statistics: Arc::new(statistics) })
    }

    /// The rows that the model is conditioned on, in the order in which they were given.
    pub fn data(&self) -> Data<'_> {
        self.predictor.data.view()
    }

    /// Its neighbors and ordering.
    pub fn conditioning(&self) -> Conditioning {
        self.config.conditioning
    }

    /// The model with more rows and the same hyperparameters, mean and inducing points, at the cost of conditioning on
    /// them all.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.check_columns(more)?;
        let (config, data) = ((*self.config).clone(), self.data().followed_by(more));
        Self::condition(config, self.prior().clone(), data, false, self.report().clone(), self.run())
    }

    /// Predicts each row of [`VecchiaGp::data`] from its nearest rows with other inputs, at the cost of a query each.
    pub fn leave_one_out(&self) -> Result<HeldOut> {
        self.leave_out(self.data(), &(0..self.predictor.table.x().nrows()).collect::<Vec<_>>())
    }

    /// As [`VecchiaGp::leave_one_out`], for as many random inputs as take a second or two. It returns their rows too.
    pub fn spot_check(&self) -> Result<(OwnedData, HeldOut)> {
        let count =
            ((SPOT_CHECK_OPERATIONS / self.predictor.count_query_operations()) as usize).max(MIN_SPOT_CHECK_INPUTS);
        let input_count = self.predictor.table.x().nrows();
        if count >= input_count {
            return Ok((self.data().to_owned(), self.leave_one_out()?));
        }
        let inputs =
            index::sample(&mut self.run().with_seed(self.config.seed).random("spot check"), input_count, count)
                .into_vec();
        let groups = InputGroups::new(self.data().x());
        let data = self.data().gather(&inputs.iter().flat_map(|&input| groups.get(input)).copied().collect::<Vec<_>>());
        self.leave_out(data.view(), &inputs).map(|held_out| (data, held_out))
    }

    /// `data` holds all rows of these distinct `inputs`, which first appear in this order.
    fn leave_out(&self, data: Data<'_>, inputs: &[usize]) -> Result<HeldOut> {
        let (predictor, groups, noise) = (&self.predictor, InputGroups::new(data.x()), self.prior().row_noise(data));
        let x = gather_rows(predictor.table.x(), inputs);
        let (prior_variances, mut fits) = (self.prior().kernel.diagonal(x.as_ref()), vec![None; inputs.len()]);
        let queries = (x.as_ref(), &(|query: usize| Candidates::Except(inputs[query] as u32)) as _);
        predictor.visit_marginals(queries, self.run(), |query, (means, local, global)| {
            let (input, pooled_noise) = (inputs[query], predictor.table.get_noise(inputs[query]));
            let variance = local + pooled_noise;
            // The row also informed the features' weights, and the Woodbury identity takes that back out. No
            // prediction is less certain than the prior.
            let precision =
                ((1.0 - global / variance) / variance).max((prior_variances[query].max(local) + pooled_noise).recip());
            let weights = means
                .iter()
                .enumerate()
                .map(|(t, mean)| (predictor.get_residual(input, t) - mean) / variance)
                .collect();
            let row_variances = groups.get(query).iter().map(|&row| noise[row]).collect();
            fits[query] = Some(GroupFit { precision, weights, row_variances, unexplained: 0.0 });
        })?;
        leave_groups_out(self.prior(), data, &groups, fits.into_iter().flatten())
    }
}
