//! A Python model as a method of a sweep.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use sparsegp::{ClassPrediction, MatRef, Observer, Prediction};
use sparsegp_experiments::{Approximation, Error, Fitted, Job, Result};

use crate::arrays::{borrow_matrix, copy_matrix};
use crate::context::Monitor;
use crate::description::{LeafDescription, describe_leaves};

/// A `sparsegp._external.ExternalMethod`.
#[derive(FromPyObject)]
pub struct MethodAdapter {
    name: String,
    revision: Option<String>,
    has_size: bool,
    fit: Py<PyAny>,
}

/// The fields of a `sparsegp.Job`.
#[derive(IntoPyObject)]
struct JobDescription {
    m: usize,
    seed: u64,
    learn: bool,
    kernel: String,
    leaves: Vec<LeafDescription>,
    noise: f64,
    likelihood: String,
    class_count: Option<usize>,
}

pub struct ExternalMethod {
    pub adapter: Arc<MethodAdapter>,
    pub monitor: Arc<Monitor>,
}

/// An `Exception` fails the run. Any other, such as a `KeyboardInterrupt`, ends the sweep.
fn call_model<T: Send + 'static>(
    monitor: &Arc<Monitor>,
    call: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
) -> Result<T> {
    let shared = monitor.clone();
    monitor.call_python(move |py| {
        if shared.cancelled() {
            return Err(sparsegp::Error::Cancelled.into());
        }
        call(py).map_err(|error| {
            let failure = Error::method(error.to_string());
            if !error.is_instance_of::<PyException>(py) {
                shared.interrupt(error);
            }
            failure
        })
    })
}

/// Calls a method of a `sparsegp._external.ExternalModel` that takes a matrix and returns one.
fn bind_query(
    monitor: &Arc<Monitor>,
    model: &Arc<Py<PyAny>>,
    method: &'static str,
) -> impl Fn(MatRef<f64>) -> Result<sparsegp::Mat<f64>> + 'static {
    let (monitor, model) = (monitor.clone(), model.clone());
    move |x| {
        let (model, x) = (model.clone(), x.to_owned());
        call_model(&monitor, move |py| {
            let result = model.bind(py).call_method1(method, (copy_matrix(py, x.as_ref()),))?;
            Ok(borrow_matrix(&result.extract::<PyReadonlyArray2<f64>>()?).to_owned())
        })
    }
}

impl Approximation for ExternalMethod {
    fn name(&self) -> String {
        self.adapter.name.clone()
    }

    fn settings(&self) -> String {
        format!("python {:?}", self.adapter.revision)
    }

    fn has_size(&self) -> bool {
        self.adapter.has_size
    }

    fn is_reusable(&self) -> bool {
        self.adapter.revision.is_some()
    }

    fn is_memory_counted(&self) -> bool {
        false
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        let prior = job.prior.resolve(sparsegp::Data::new(&job.x, job.y)?)?;
        let description = JobDescription {
            m: job.m,
            seed: job.seed,
            learn: job.learn,
            kernel: prior.kernel.to_string(),
            leaves: describe_leaves(&prior.kernel),
            noise: prior.noise.value(),
            likelihood: prior.likelihood.to_string(),
            class_count: prior.likelihood.target().classes(),
        };
        let (adapter, x, y) = (self.adapter.clone(), job.x.to_owned(), job.y.to_vec());
        let model = Arc::new(call_model(&self.monitor, move |py| {
            adapter.fit.call1(py, (copy_matrix(py, x.as_ref()), PyArray1::from_vec(py, y), description))
        })?);
        let predict = bind_query(&self.monitor, &model, "predict_moments");
        let mut fitted = Fitted::new(move |x| {
            let moments = predict(x)?;
            let [mean, variance, noisy_variance] = [0, 1, 1].map(|column| moments.col_as_slice(column).to_vec());
            Ok(Prediction { mean, variance, noisy_variance })
        });
        let classify = bind_query(&self.monitor, &model, "predict_log_probabilities");
        fitted.classify = Some(Box::new(move |x| Ok(ClassPrediction { log_probabilities: classify(x)? })));
        fitted.has_latent_variance = false;
        Ok(fitted)
    }
}
