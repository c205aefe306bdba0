//! The files in `saved/`, from which a sweep resumes and shards merge.

use serde::{Deserialize, Serialize};

use super::{Detail, Extrapolation, Machine, Manifest, Row, TracePoint};

/// A finished run. Names and labels are filled in when it is loaded, so that changing them repeats no run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SavedRun {
    pub row: Row,
    pub detail: Option<Detail>,
    /// Kept by the exact GP, and by any other run until it has been compared with that.
    pub predictions: Option<SavedPrediction>,
    /// Kept beside `predictions`, for classes.
    pub classes: Option<SavedClasses>,
    /// The budget in seconds, if the run exceeded it.
    pub spent_budget: Option<f64>,
    /// What an exact GP that was not run would cost.
    pub extrapolation: Option<Extrapolation>,
    pub machine: Machine,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<TracePoint>,
}

/// Predictive moments at the test rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedPrediction {
    pub mean: Vec<f64>,
    /// Empty if the method has no latent variance.
    pub variance: Vec<f64>,
    pub noisy_variance: Vec<f64>,
}

/// Log probabilities at the test rows, a list for each row.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedClasses(pub Vec<Vec<f64>>);

/// The runs of a sweep, which is enough to collect their results with neither config nor data.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunManifest {
    pub manifest: Manifest,
    /// The key of each problem's hyperparameters.
    #[serde(rename = "priors")]
    pub prior_keys: Vec<String>,
    /// Each problem's exact GP, then a whole repeat at a time, so that an interrupted sweep has whole curves.
    #[serde(rename = "slots")]
    pub runs: Vec<PlannedRun>,
}

/// One method at one m, on one problem and in one repeat.
#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedRun {
    /// A hash of everything but the machine that its results depend on.
    pub key: String,
    /// The index in the manifest's `problems`.
    #[serde(rename = "task")]
    pub problem_index: usize,
    /// The index in the manifest's `methods`.
    #[serde(rename = "contender")]
    pub method_index: usize,
    /// `None` for the exact GP.
    pub m: Option<usize>,
    pub repeat: usize,
    pub shard: usize,
    #[serde(rename = "needs")]
    pub requirements: Requirements,
    /// Whether figures show its fit.
    pub is_pictured: bool,
}

/// What a saved run must satisfy to be reused for a planned one.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Requirements {
    /// Whether it may have been compared with the exact GP.
    pub exact: bool,
    /// Whether it must have a [`Detail`].
    pub detail: bool,
    /// The time limit of the fit, in seconds.
    pub budget: Option<f64>,
}
