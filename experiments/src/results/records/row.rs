//! A line of `results.csv`.

use serde::{Deserialize, Serialize};

/// One run. `docs/experiments.md` defines each column; a value that does not apply is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the manual's table of columns is their one definition")]
pub struct Row {
    pub method: String,
    pub label: String,
    pub select: Option<String>,
    pub m: Option<usize>,
    pub n: usize,
    pub repeat: usize,
    pub status: String,
    pub converged: Option<bool>,
    pub objective: Option<f64>,
    pub objective_gap: Option<f64>,
    pub mean_error: Option<f64>,
    pub sd_error: Option<f64>,
    pub sd_ratio: Option<f64>,
    pub kl: Option<f64>,
    pub kernel_error: Option<f64>,
    pub rmse: Option<f64>,
    pub nlpd: Option<f64>,
    pub coverage: Option<f64>,
    pub fit_seconds: Option<f64>,
    pub select_seconds: Option<f64>,
    pub predict_seconds: Option<f64>,
    pub peak_mb: Option<f64>,
    pub dataset: String,
    pub kernel: String,
    pub lower_bound: Option<f64>,
    pub upper_bound: Option<f64>,
    pub evaluations: Option<usize>,
    pub jitter: Option<f64>,
    pub noise: Option<f64>,
    pub learnt_kernel: Option<String>,
    pub machine: Option<String>,
    pub probability_error: Option<f64>,
    pub error: Option<f64>,
    pub calibration_error: Option<f64>,
    pub crps: Option<f64>,
}

impl Row {
    /// The `status` of a run that worked.
    pub const OK: &str = "ok";

    /// Whether the run worked.
    pub fn is_ok(&self) -> bool {
        self.status == Self::OK
    }

    /// The time to fit and then to predict at the test rows.
    pub fn seconds(&self) -> Option<f64> {
        Some(self.fit_seconds? + self.predict_seconds?)
    }
}
