//! The exact GP as model files store it.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, Run};
use sparsegp_model::DenseSolution;
use sparsegp_model::record::{PriorRecord, ReportRecord, open_rows};

use crate::gp::{ExactGp, extend};

/// An [`ExactGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExactRecord {
    prior: PriorRecord,
    report: ReportRecord,
    x: MatrixRecord,
    y: MatrixRecord,
    known_noise: Option<Vec<f64>>,
    earlier_sizes: Vec<usize>,
}

impl ExactRecord {
    /// Copies the model's rows and hyperparameters.
    pub fn new(gp: &ExactGp) -> Result<Self> {
        let data = gp.data();
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            x: MatrixRecord::new(data.x()),
            y: MatrixRecord::new(data.y()),
            known_noise: data.noise().map(<[f64]>::to_vec),
            earlier_sizes: gp.earlier_sizes.clone(),
        })
    }

    /// Checks the record and factorises the model again, in O(n³).
    pub fn open(self, run: &Run) -> Result<ExactGp> {
        let rows = open_rows(&self.x, &self.y, self.known_noise.as_deref())?;
        let data = rows.view();
        let prior = self.prior.open(data.inputs(), data.targets())?;
        let sizes = [&self.earlier_sizes[..], &[data.rows()]].concat();
        ensure_intact(sizes[0] > 0 && sizes.is_sorted_by(|a, b| a < b), "history of updates")?;
        let mut factor = Some(DenseSolution::new(&prior, data.block(0..sizes[0]), run)?.factor);
        for &size in &sizes[1..] {
            factor = factor.map(|factor| extend(&factor, &prior, data.block(0..size), run)).transpose()?.flatten();
        }
        // Another processor rounds differently, and may need more jitter than the one that saved the model.
        let solution = factor.map_or_else(
            || DenseSolution::new(&prior, data, run),
            |factor| DenseSolution::from_factor(factor, &prior, data),
        )?;
        ExactGp::new(solution, prior, rows, self.earlier_sizes, self.report.into())
    }
}
