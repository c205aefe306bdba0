//! The points of training curves.

use serde::{Deserialize, Serialize};

/// A run's scores at one moment of its training.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TracePoint {
    pub seconds: f64,
    pub epochs: Option<f64>,
    pub objective: Option<f64>,
    pub rmse: Option<f64>,
    pub nlpd: Option<f64>,
    pub error: Option<f64>,
}

/// A line of `traces.csv`. `docs/experiments.md` defines each column; a value that does not apply is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the manual's table of columns is their one definition")]
pub struct TraceRow {
    pub label: String,
    pub m: Option<usize>,
    pub repeat: usize,
    pub seconds: f64,
    pub epochs: Option<f64>,
    pub objective: Option<f64>,
    pub rmse: Option<f64>,
    pub nlpd: Option<f64>,
    pub error: Option<f64>,
    pub dataset: String,
    pub kernel: String,
    pub n: usize,
}
