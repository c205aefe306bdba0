//! The evidence as a function of the hyperparameters.

use std::sync::Arc;

use sparsegp_core::learn::Objective;
use sparsegp_core::linalg::add_scaled;
use sparsegp_core::{Data, Error, OwnedData, Param, Parameters, Result, Run};
use sparsegp_model::Prior;
use sparsegp_model::training::{ModelObjective, Snapshot};

use super::chunk::{Chunk, StoredOutput};
use super::form::Form;
use super::series::{Residuals, Series, sort_rows};

/// The time of a value and gradient, over that of a value.
pub const GRADIENT_COST_RATIO: f64 = 4.0;

/// The exact evidence on one input as an [`Objective`], in O(n) time.
#[derive(Clone, Debug)]
pub struct StateSpaceEvidence {
    /// The resolved prior.
    pub prior: Prior,
    /// The rows in the order of time, unless they were given in it.
    sorted: Option<Arc<OwnedData>>,
    row_operations: f64,
}

impl StateSpaceEvidence {
    /// The objective of a prior from [`Prior::resolve`]. It must be evaluated on the same `data`.
    pub fn new(prior: Prior, data: Data<'_>) -> Result<Self> {
        prior.check_resolved(data)?;
        prior.likelihood.require_gaussian("state-space")?;
        data.communicator().require_single_rank("state-space")?;
        let row_operations = Form::new(&prior.kernel, data.inputs(), 0.0)?.count_row_operations();
        Ok(Self { prior, sorted: sort_rows(data).map(Arc::new), row_operations })
    }

    /// The objective of another prior on the same rows.
    pub(super) fn with_prior(&self, prior: &Prior) -> Result<Self> {
        let row_operations = Form::new(&prior.kernel, 1, 0.0)?.count_row_operations();
        Ok(Self { prior: prior.clone(), sorted: self.sorted.clone(), row_operations })
    }
}

impl Parameters for StateSpaceEvidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for StateSpaceEvidence {
    fn take_snapshot(&self) -> Snapshot {
        (&self.prior).into()
    }
}

impl Objective for StateSpaceEvidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        // The form was valid at the start, so learning has made the state too large and must step back.
        let form = Form::new(&self.prior.kernel, 1, data.x()[(data.rows() / 2, 0)])
            .map_err(|_| Error::Overflow { what: "state" })?;
        let (prior, data) = (&self.prior, self.sorted.as_ref().map_or(data, |sorted| sorted.view()));
        let series = Series { form: &form, times: data.x().col(0), residuals: Residuals::Computed(prior, data) };
        let (filtered, evidence) = series.filter(run)?;
        let Some(gradient) = gradient else { return Ok(evidence) };
        let parameter_count = gradient.len();
        let (_, parts) = series.smooth((&filtered, StoredOutput::Adjoints), run, |rows, chunk: &Chunk| {
            let (mut part, mut d_noise) = (vec![0.0; parameter_count], vec![0.0; rows.len()]);
            chunk.add_gradient(&form, &mut part);
            for (_, target) in &chunk.targets {
                for ((sum, weight), precision) in d_noise.iter_mut().zip(&target.weights).zip(&chunk.smoothed.weights) {
                    *sum += 0.5 * (weight * weight - precision);
                }
            }
            prior.noise_vjp(data.x().get(rows, ..), &d_noise, &mut part);
            part
        })?;
        gradient.fill(0.0);
        parts.iter().for_each(|part| add_scaled(gradient, 1.0, part));
        Ok(evidence)
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        GRADIENT_COST_RATIO * data.rows() as f64 * self.row_operations
    }
}
