//! A state-space GP as model files store it.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, Run};
use sparsegp_model::record::{PriorRecord, ReportRecord, open_rows};

use super::StateSpaceGp;

/// A [`StateSpaceGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateSpaceRecord {
    prior: PriorRecord,
    report: ReportRecord,
    x: MatrixRecord,
    y: MatrixRecord,
    known_noise: Option<Vec<f64>>,
}

impl StateSpaceRecord {
    /// Copies the model's rows and hyperparameters.
    pub fn new(gp: &StateSpaceGp) -> Result<Self> {
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            x: MatrixRecord::new(gp.data().x()),
            y: MatrixRecord::new(gp.data().y()),
            known_noise: gp.data().noise().map(<[f64]>::to_vec),
        })
    }

    /// Checks the record, and smooths the rows again.
    pub fn open(self, run: &Run) -> Result<StateSpaceGp> {
        let rows = open_rows(&self.x, &self.y, self.known_noise.as_deref())?;
        let prior = self.prior.open(rows.view().inputs(), rows.view().targets())?;
        ensure_intact(prior.likelihood.is_gaussian(), "likelihood")?;
        StateSpaceGp::condition(prior, rows, self.report.into(), run)
    }
}
