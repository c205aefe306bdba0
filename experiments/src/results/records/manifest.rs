//! What a sweep was, and where it ran.

use serde::{Deserialize, Serialize};

use super::Row;
use crate::config::Protocol;

/// The contents of `manifest.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the result directory's format.
    pub format: u32,
    /// The version of sparsegp that ran the sweep.
    pub version: String,
    /// The report's heading.
    pub title: String,
    /// Where the sweep, or its latest shard, ran. Each row names the machine that timed it.
    pub machine: Machine,
    /// How many shards it was divided into, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shards: Option<usize>,
    /// Where the hyperparameters came from.
    pub protocol: Protocol,
    /// The report's tolerances on `mean_error` and `kl`.
    pub tolerances: Vec<f64>,
    /// How many rows a finished sweep has.
    pub runs: usize,
    /// The baseline, and then the methods in the config's order.
    pub methods: Vec<Variant>,
    /// The regression problems.
    pub problems: Vec<Problem>,
    /// The config with its defaults filled in.
    pub config: serde_json::Value,
    /// The runs that had no row when this was written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Missing>,
    /// Which of `references.csv` and `traces.csv` the sweep writes. Any other file of those names is a user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub optional_files: Vec<String>,
}

impl Manifest {
    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.optional_files.iter().any(|file| file == name)
    }

    /// The data set's name, and the kernel's if there are several.
    pub fn name(&self, problem_id: &ProblemId) -> String {
        let several = self.problems.iter().any(|other| other.id.kernel != problem_id.kernel);
        if several { format!("{}, {}", problem_id.dataset, problem_id.kernel) } else { problem_id.dataset.clone() }
    }
}

/// A run that has not been made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Missing {
    /// Its data set, kernel and size.
    #[serde(flatten)]
    pub problem_id: ProblemId,
    /// Its method's label.
    pub label: String,
    /// `None` for the exact GP.
    pub m: Option<usize>,
    /// Its repeat, from 1.
    pub repeat: usize,
    /// The shard that is to make it, from 1.
    pub shard: usize,
}

/// The hardware that timings belong to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Machine {
    /// The processor's model.
    pub cpu: String,
    /// The threads in use.
    pub threads: usize,
    /// The operating system and architecture.
    pub system: String,
}

/// A method with its options.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Variant {
    /// The method's name.
    pub name: String,
    /// What results call it.
    pub label: String,
    /// How it chooses inducing points, if it has any.
    pub select: Option<String>,
    /// The options that differ from the method's defaults, by value.
    pub options: Vec<String>,
}

/// What identifies a problem in `results.csv`, other than the split.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProblemId {
    /// The data set's name.
    pub dataset: String,
    /// The kernel as the config wrote it.
    pub kernel: String,
    /// Training rows.
    pub n: usize,
}

impl ProblemId {
    /// Whether `row` is a run on this problem.
    pub fn matches(&self, row: &Row) -> bool {
        row.n == self.n && row.dataset == self.dataset && row.kernel == self.kernel
    }
}

/// One split of a data set, with a kernel and a number of training rows. It has one exact GP.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Problem {
    /// Its data set, kernel and size.
    #[serde(flatten)]
    pub id: ProblemId,
    /// Which split, from 1.
    pub split: usize,
    /// Test rows.
    pub test_rows: usize,
    /// The inputs' names.
    pub inputs: Vec<String>,
    /// The target's name.
    pub target: String,
    /// The likelihood, as a config writes it.
    #[serde(default = "default_likelihood")]
    pub likelihood: String,
    /// For classes, the label of each.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labels: Option<Vec<String>>,
    /// The SHA-256 of the numbers in the training rows.
    pub train_sha256: String,
    /// The SHA-256 of the numbers in the test rows.
    pub test_sha256: String,
    /// The standard deviation of the training targets; for classes, of their indicators.
    pub target_sd: f64,
    /// What all runs used; `None` when each learnt its own.
    pub hyperparameters: Option<Hyperparameters>,
    /// Where the exact GP was not run, what it would cost.
    pub exact_extrapolated: Option<Extrapolation>,
}

const GAUSSIAN: &str = "gaussian";

fn default_likelihood() -> String {
    GAUSSIAN.into()
}

impl Problem {
    /// Whether the likelihood is Gaussian.
    pub fn is_gaussian(&self) -> bool {
        self.likelihood == GAUSSIAN
    }
}

/// A kernel and a noise variance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hyperparameters {
    /// The kernel's expression, with all its values.
    pub kernel: String,
    /// The noise variance.
    pub noise: f64,
    /// How many rows they were learnt from; `None` if they were fixed.
    pub learnt_from_rows: Option<usize>,
    /// Whether that learning converged.
    pub converged: Option<bool>,
}

/// The exact GP's cost, scaled up from a smaller run by the count of operations.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extrapolation {
    /// The rows of the run that was timed.
    pub from_rows: usize,
    /// To fit.
    pub fit_seconds: f64,
    /// To predict at the test rows.
    pub predict_seconds: f64,
    /// Peak memory.
    pub peak_mb: f64,
}
