//! What figures need beyond `results.csv`. It is kept for the first repeat at the largest n.

use serde::{Deserialize, Serialize};

use super::ProblemId;

/// A line of `details.jsonl`: one run's curves. The exact GP's line also describes its problem.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Detail {
    /// The run's problem.
    #[serde(rename = "place")]
    pub problem_id: ProblemId,
    /// The run's label.
    pub label: String,
    /// The run's size; `None` for the exact GP.
    pub m: Option<usize>,
    /// Pairs of an interval's probability and the fraction of test targets inside it; for classes, of confidence and
    /// accuracy.
    pub calibration: Vec<(f64, f64)>,
    /// Pairs of epochs so far and the objective.
    pub trace: Vec<(f64, f64)>,
    /// The fit over a grid, when there are one or two inputs.
    pub picture: Option<Picture>,
    /// The eigenvalues of the kernel matrix on a sample of rows, largest first.
    pub spectrum: Vec<f64>,
    /// What pictures are drawn over.
    #[serde(rename = "scene")]
    pub plot_data: Option<PlotData>,
}

/// A fit at the points of a [`PlotData`]'s grid.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Picture {
    /// The predictive mean. For two classes, the probability of the second; for more, of the likeliest.
    pub mean: Vec<f64>,
    /// The latent standard deviation.
    pub sd: Vec<f64>,
    /// The standard deviation of an observation.
    pub observed_sd: Vec<f64>,
    /// The 95% interval for an observation, where it does not follow from the mean and `observed_sd`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub interval: Vec<(f64, f64)>,
    /// For classes, the predictive entropy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entropy: Vec<f64>,
    /// The inducing points.
    pub inducing_points: Vec<Vec<f64>>,
}

/// A problem with one or two inputs, as its exact GP sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PlotData {
    /// The grid's values along each input. The first input varies fastest.
    pub axes: Vec<Vec<f64>>,
    /// With one input, a sample of the training rows.
    pub data: Vec<(f64, f64)>,
    /// Draws from the prior, on the grid.
    pub prior_samples: Vec<Vec<f64>>,
    /// Draws from the posterior, on the grid.
    pub posterior_samples: Vec<Vec<f64>>,
    /// The evidence around the hyperparameters in use, if the kernel has a lengthscale.
    pub evidence: Option<Surface>,
}

/// The log marginal likelihood over lengthscale and noise.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Surface {
    /// How many training rows it is for.
    pub rows: usize,
    /// What every lengthscale is multiplied by.
    pub stretches: Vec<f64>,
    /// Noise variances; the middle one is in use.
    pub noises: Vec<f64>,
    /// The data fit, complexity and constant terms at each pair, with the stretch varying fastest.
    pub terms: Vec<Option<[f64; 3]>>,
}
