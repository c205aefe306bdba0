use std::sync::Arc;

use sparsegp_core::faer::{ColRef, Mat};
use sparsegp_core::{Data, OwnedData, Result, Run};
use sparsegp_model::{
    GroupFit, HeldOut, InputGroups, Posterior, Prior, Report, fitted_model, leave_groups_out, pool_replicates,
};

use super::chunk::StoredOutput;
use super::predictor::StateSpacePredictor;
use super::series::{Residuals, Series, sort_times};
use super::smoother::Smoother;

/// A fitted GP of [`StateSpace`](crate::StateSpace). It predicts and samples through [`Posterior`].
///
/// With serde it is saved as its rows and hyperparameters, and smoothed again on loading.
#[derive(Clone, Debug)]
pub struct StateSpaceGp {
    posterior: Posterior,
    predictor: Arc<StateSpacePredictor>,
}

fitted_model!(StateSpaceGp, crate::StateSpaceRecord);

impl StateSpaceGp {
    pub(super) fn condition(prior: Prior, data: OwnedData, mut report: Report, run: &Run) -> Result<Self> {
        let predictor = Arc::new(StateSpacePredictor::new(prior, data, run)?);
        (report.objective, report.rows) = (predictor.smoother.evidence, predictor.data.view().rows());
        Ok(Self { posterior: Posterior::new(predictor.clone(), report)?, predictor })
    }

    /// The rows that the model is conditioned on, in the order in which they were given.
    pub fn data(&self) -> Data<'_> {
        self.predictor.data.view()
    }

    /// The model with more rows, at any times, and the same hyperparameters and mean. It smooths all rows again.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.check_columns(more)?;
        Self::condition(self.prior().clone(), self.data().followed_by(more), self.report().clone(), self.run())
    }

    /// Predicts each row of [`StateSpaceGp::data`] from those at other times, in one pass in each direction.
    pub fn leave_one_out(&self) -> Result<HeldOut> {
        let (Smoother { form, residuals, noise, .. }, order) =
            (&self.predictor.smoother, sort_times(self.data().x().col(0)));
        let groups = InputGroups::from_runs(order.chunk_by(|a, b| a.0 == b.0).map(|run| run.iter().map(|it| it.1)));
        // Rows with equal times are left out together, so each group becomes one row.
        let mut pooled = Mat::zeros(groups.iter().len(), residuals.ncols());
        let (mut starts, mut times, mut pooled_noise) = (vec![0], Vec::new(), Vec::new());
        for (index, group) in groups.iter().enumerate() {
            let start = starts[index];
            let (weights, variance) = pool_replicates(&noise[start..start + group.len()]);
            for target in 0..residuals.ncols() {
                let values = &residuals.col_as_slice(target)[start..];
                pooled[(index, target)] = weights.iter().zip(values).map(|(weight, value)| weight * value).sum();
            }
            starts.push(start + group.len());
            times.push(order[start].0);
            pooled_noise.push(variance);
        }
        let series = Series {
            form,
            times: ColRef::from_slice(&times),
            residuals: Residuals::Stored(pooled.as_ref(), &pooled_noise),
        };
        let (filtered, _) = series.filter(self.run())?;
        let (_, chunks) = series.smooth((&filtered, StoredOutput::Weights), self.run(), |rows, chunk| {
            let weights =
                Mat::from_fn(rows.len(), chunk.targets.len(), |row, target| chunk.targets[target].1.weights[row]);
            (chunk.smoothed.weights.clone(), weights)
        })?;
        let solved = chunks.iter().flat_map(|(precisions, weights)| precisions.iter().zip(weights.row_iter()));
        let fits = solved.zip(starts.array_windows()).map(|((&precision, weights), &[start, end])| GroupFit {
            precision,
            weights: weights.iter().copied().collect(),
            row_variances: noise[start..end].to_vec(),
            unexplained: 0.0,
        });
        leave_groups_out(self.prior(), self.data(), &groups, fits)
    }
}
