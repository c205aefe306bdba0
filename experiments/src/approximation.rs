//! The one trait that a method implements to be swept.

use std::sync::Arc;
use std::time::{Duration, Instant};

use faer::{Mat, MatRef};
use sparsegp::{ClassPrediction, Posterior, Prediction, Prior, Run};

use crate::error::Result;

/// A way to approximate GP regression at a size m. `examples/own_method.rs` has a whole one.
///
/// It is `Send + Sync`, so that a [`Plan`](crate::Plan) can run on another thread.
pub trait Approximation: Send + Sync {
    /// Its name in a config's `methods` and in `results.csv`.
    fn name(&self) -> String;

    /// Everything else that its results depend on. Saved runs are reused only while this stays the same,
    /// so give its options here, and a revision number that goes up when its code changes.
    fn settings(&self) -> String;

    /// Fits a model. The sweep times this call, and records an error or a panic as a failed run.
    /// [`Error::method`](crate::Error::method) wraps an error of your own.
    fn fit(&self, job: &Job) -> Result<Fitted>;

    /// Whether m matters to it. If not, it runs once in each repeat, and is listed at m = n.
    fn has_size(&self) -> bool {
        true
    }

    /// Whether its saved runs can stand for new ones. Return false if [`Approximation::settings`] cannot tell when
    /// its code changes.
    fn is_reusable(&self) -> bool {
        true
    }

    /// Whether its memory comes from Rust's allocator. If not, its `peak_mb` is left empty.
    fn is_memory_counted(&self) -> bool {
        true
    }
}

/// What one run asks of a method.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Job<'a> {
    /// The training inputs, a row per point, in random order.
    pub x: MatRef<'a, f64>,
    /// The training targets; classes are numbered from 0.
    pub y: &'a [f64],
    /// The size of the approximation.
    pub m: usize,
    /// The kernel, mean, noise and likelihood.
    pub prior: &'a Prior,
    /// Whether to learn the hyperparameters, starting from `prior`, or to keep them.
    pub learn: bool,
    /// The same for every method in a repeat.
    pub seed: u64,
    /// When the time budget runs out. A fit that ends later counts as failed, so it may as well stop.
    pub deadline: Option<Instant>,
    pub(crate) tracer: Option<&'a Arc<dyn Tracer>>,
    /// Cancels the sweep.
    pub(crate) run: &'a Run,
}

impl Job<'_> {
    /// Offers the model as it stands after `epochs` passes over the rows, for the training curves of `trace = true`.
    /// Call it after every step: `build_model` runs only now and then, outside the clock.
    pub fn checkpoint(&self, epochs: f64, build_model: impl Fn() -> Result<Fitted>) {
        self.tracer.inspect(|tracer| tracer.record(epochs, false, &build_model));
    }

    /// Returns true if the sweep has been [cancelled](crate::Sweep::with_run), so that this run will not be saved.
    pub fn is_cancelled(&self) -> bool {
        self.run.check().is_err()
    }

    /// Returns true if the time budget has run out. Unlike `deadline`, it allows for the time in checkpoints.
    pub fn is_over_budget(&self) -> bool {
        self.deadline.is_some_and(|deadline| is_past(deadline, self.tracer))
    }
}

/// Scores a run's models while it learns.
pub(crate) trait Tracer: Send + Sync {
    /// Scores the model if a point is due. With `is_last` one is, and the curve ends there.
    fn record(&self, epochs: f64, is_last: bool, build_model: &dyn Fn() -> Result<Fitted>);

    /// The time spent on that so far.
    fn get_paused_time(&self) -> Duration;
}

pub(crate) fn is_past(deadline: Instant, tracer: Option<&Arc<dyn Tracer>>) -> bool {
    deadline.elapsed() > tracer.map_or(Duration::ZERO, |tracer| tracer.get_paused_time())
}

/// Something that a fitted model computes at given inputs.
pub type AtInputs<T> = Box<dyn Fn(MatRef<f64>) -> Result<T>>;

/// A fitted model. Only `predict` is needed; the other fields fill more columns and figures.
#[non_exhaustive]
pub struct Fitted {
    /// Predicts at the rows of a matrix: the target or, for classes, the latent function.
    pub predict: AtInputs<Prediction>,
    /// Whether the `variance` of its predictions is that of the latent function. If not, `sd_error` and `sd_ratio` are
    /// left empty.
    pub has_latent_variance: bool,
    /// The probability of each class, which a sweep of classes needs.
    pub classify: Option<AtInputs<ClassPrediction>>,
    /// The matrix A whose AAᵀ stands in for the kernel matrix.
    pub features: Option<AtInputs<Mat<f64>>>,
    /// The hyperparameters in use, if they are not the job's.
    pub prior: Option<Prior>,
    /// The inducing points, a row each.
    pub inducing_points: Option<Mat<f64>>,
    /// The method's stand-in for the log marginal likelihood, summed over rows.
    pub objective: Option<f64>,
    /// Whether its optimiser converged.
    pub converged: Option<bool>,
    /// How often the objective was evaluated.
    pub evaluations: Option<usize>,
    /// The objective as learning went on: the passes over the rows so far, and its value.
    pub trace: Vec<(f64, f64)>,
    /// The jitter that was needed, relative to the kernel's diagonal.
    pub jitter: Option<f64>,
    /// The part of the fit spent choosing inducing points.
    pub select_seconds: Option<f64>,
    /// The library's own model, which can also draw samples and bound the evidence.
    pub(crate) model: Option<sparsegp::Model>,
    /// The library's own posterior, which scores through its likelihood.
    pub(crate) posterior: Option<Posterior>,
}

impl Fitted {
    /// A model that only predicts.
    pub fn new(predict: impl Fn(MatRef<f64>) -> Result<Prediction> + 'static) -> Self {
        Self {
            predict: Box::new(predict),
            has_latent_variance: true,
            classify: None,
            features: None,
            prior: None,
            inducing_points: None,
            objective: None,
            converged: None,
            evaluations: None,
            trace: Vec::new(),
            jitter: None,
            select_seconds: None,
            model: None,
            posterior: None,
        }
    }
}
