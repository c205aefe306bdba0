//! A fitted model with its schema.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyType;
use sparsegp::method::Engine;
use sparsegp::summary::OptionStyle;
use sparsegp::tabular::TableFit;
use sparsegp::{AnyLikelihood, Estimator, FitSummary, Hyperparameters, Labels, MatRef, ModelFile, Prediction, Schema};

use crate::arrays::{Matrix, RowArrays, Vector, borrow_matrix, build_data, copy_matrix, wrap_columns};
use crate::context::Context;
use crate::description::ModelDescription;
use crate::encoder::{Encoder, number_columns};
use crate::error::{Error, Result};
use crate::parameters::Parameters;
use crate::pickle::{Pickle, build_pickle};

/// A call on this many queries needs no way to be interrupted, unless each takes a solve or many factorisations.
pub const MAX_SHORT_QUERIES: usize = 16;
const MAX_SHORT_MINUTES: f64 = 1e-3;
/// Nor does conditioning in closed form within these limits.
const MAX_SHORT_ROWS: usize = 1000;
const MAX_SHORT_OPERATIONS: f64 = 1e8;

/// The kind and the message of each warning.
type Warnings = Vec<(&'static str, String)>;

fn list_warnings(summary: &FitSummary) -> Warnings {
    let omissions = summary.describe_omitted_rows(OptionStyle::Keyword).map(|message| ("omitted-rows", message));
    omissions.chain(summary.warnings.iter().map(|warning| (warning.kind(), warning.to_string()))).collect()
}

fn choose_likelihood(given: Option<AnyLikelihood>, labels: Option<&Labels>) -> Result<AnyLikelihood> {
    let refuse = |reason: String| Error::from_message(format!("likelihood: {reason}"));
    match (given, labels) {
        (None, None) => Ok(AnyLikelihood::default()),
        (None, Some(labels)) => Ok(labels.likelihood()?),
        (Some(given), None) if given.target().classes().is_none() => Ok(given),
        (Some(given), None) => Err(refuse(format!("{given} is for classes; use GPClassifier"))),
        (Some(given), Some(labels)) => labels.adapt_likelihood(&given).ok_or_else(|| {
            refuse(format!(
                "{given} cannot fit {} classes; use softmax, or for two probit or logit",
                labels.names().len()
            ))
        }),
    }
}

#[pyclass(frozen, module = "sparsegp._native")]
pub struct Model(ModelFile);

impl Model {
    /// Runs `query` on the model, for the rows of `x`.
    fn query<T: Send>(
        &self,
        py: Python<'_>,
        (x, context): (MatRef<'_, f64>, &Context),
        query: impl FnOnce(&sparsegp::Model) -> sparsegp::Result<T> + Send,
    ) -> Result<T> {
        let (model, row_count) = (&self.0.model, x.nrows());
        let is_short = row_count <= MAX_SHORT_QUERIES
            && model.engine() != Engine::Nuts
            && !model.has_slow_variances(row_count, MAX_SHORT_MINUTES);
        context.run_in_place_if(py, is_short, |run| Ok(query(&model.with_run(run))?))
    }
}

#[pymethods]
impl Model {
    /// Returns the model, its summary and its warnings. `column_names` are those of the targets, and then of any known
    /// noise and exposure. `labels` name the classes that `y` numbers.
    #[staticmethod]
    fn fit(
        parameters: Parameters<'_>,
        encoder: &Encoder,
        rows: RowArrays<'_>,
        y: PyReadonlyArray2<'_, f64>,
        column_names: Vec<String>,
        labels: Option<Vec<String>>,
        context: &Context,
    ) -> Result<(Self, String, Warnings)> {
        let (py, rows, y) = (y.py(), rows.as_queries()?, borrow_matrix(&y));
        let (inputs, labels) = (encoder.schema.inputs.clone(), labels.map(Labels::from_names).transpose()?);
        let mut columns = number_columns(column_names, inputs.len() + 1);
        let mut schema = Schema::new(inputs, columns.by_ref().take(y.ncols()));
        schema.targets.iter_mut().for_each(|target| target.labels = labels.clone());
        schema.noise = rows.noise.and_then(|_| columns.next());
        schema.exposure = rows.exposure.and_then(|_| columns.next());
        let likelihood = choose_likelihood(parameters.get_likelihood()?, labels.as_ref())?;
        let mut gp = parameters.build_gp(&schema)?.likelihood(likelihood);
        let hyperparameters = parameters.get_hyperparameters()?;
        let is_short = hyperparameters == Hyperparameters::Keep
            && gp.settings.prior.likelihood.is_gaussian()
            && gp.options.is_empty()
            && gp.method.descriptor().engine != Some(Engine::Nuts)
            && rows.x.nrows() <= MAX_SHORT_ROWS
            && gp.cost(rows.x.nrows(), rows.x.ncols()).operations <= MAX_SHORT_OPERATIONS;
        context.run_in_place_if(py, is_short, |run| {
            gp.settings.run = run.with_seed(gp.settings.run.seed);
            let TableFit { file, summary } = gp.fit_with_schema(build_data(rows, y)?, schema, hyperparameters)?;
            Ok((Self(file), summary.to_string(), list_warnings(&summary)))
        })
    }

    /// Returns the model with more rows, its summary and any warning that they lie far from its inducing points.
    fn update(
        &self,
        rows: RowArrays<'_>,
        y: PyReadonlyArray2<'_, f64>,
        context: &Context,
    ) -> Result<(Self, String, Warnings)> {
        let (py, rows, y) = (y.py(), rows.as_queries()?, borrow_matrix(&y));
        context.run(py, |run| {
            let file = self.0.with_run(run).update_data(build_data(rows, y)?)?;
            let warning = file.model.check_coverage(rows.x)?.map(|warning| (warning.kind(), warning.to_string()));
            let summary = file.summarize().to_string();
            Ok((Self(file), summary, warning.into_iter().collect()))
        })
    }

    /// Returns the model, its summary and any warning that it had not converged.
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, context: &Context) -> Result<(Self, String, Warnings)> {
        let file = context.run(py, |run| Ok(ModelFile::load_with_run(path, run)?))?;
        let warning = file.model.check_convergence().map(|warning| (warning.kind(), warning.to_string()));
        let summary = file.summarize().to_string();
        Ok((Self(file), summary, warning.into_iter().collect()))
    }

    fn save(&self, py: Python<'_>, path: PathBuf, context: &Context) -> Result<()> {
        context.run(py, |_| Ok(self.0.save(path)?))
    }

    #[classmethod]
    fn from_bytes(class: &Bound<'_, PyType>, bytes: &[u8]) -> Result<Self> {
        Context::default().run(class.py(), |run| Ok(Self(ModelFile::read(bytes, run)?)))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Pickle<'py>> {
        let mut bytes = Vec::new();
        Context::default().run(py, |_| Ok(self.0.write(&mut bytes)?))?;
        build_pickle::<Self>(py, bytes)
    }

    fn create_encoder(&self) -> Encoder {
        Encoder::from_inputs(self.0.schema.inputs.clone())
    }

    fn describe(&self) -> ModelDescription {
        (&self.0).into()
    }

    /// Those of each target's model, in the units of the inputs.
    fn list_inducing_points<'py>(&self, py: Python<'py>) -> Vec<Option<Matrix<'py>>> {
        let parts = self.0.model.list_parts();
        let targets = parts.iter().flat_map(|(targets, part)| std::iter::repeat_n(part, targets.len()));
        let points = targets.map(|part| Some(part.transforms.invert_inputs(part.model.inducing_points()?)));
        points.map(|points| Some(copy_matrix(py, points?.as_ref()))).collect()
    }

    /// A column for each target.
    fn predict_mean<'py>(&self, py: Python<'py>, rows: RowArrays<'_>, context: &Context) -> Result<Matrix<'py>> {
        let queries = rows.as_queries()?;
        let is_latent_mean =
            self.0.model.prior().likelihood.is_gaussian() && queries.noise.is_none() && queries.exposure.is_none();
        let means = self.query(py, (queries.x, context), |model| match is_latent_mean {
            true => model.predict_mean(&queries.x),
            false => Ok(model.predict_moments(queries)?.into_iter().flat_map(|target| target.mean).collect()),
        })?;
        Ok(wrap_columns(py, means, self.0.model.targets()))
    }

    /// The mean and the standard deviation of each target.
    fn predict_std<'py>(
        &self,
        py: Python<'py>,
        rows: RowArrays<'_>,
        include_noise: bool,
        context: &Context,
    ) -> Result<Vec<(Vector<'py>, Vector<'py>)>> {
        let queries = rows.as_queries()?;
        let convert = |Prediction { mean, variance, noisy_variance }| {
            let mut deviations = if include_noise { noisy_variance } else { variance };
            deviations.iter_mut().for_each(|value| *value = value.sqrt());
            (mean.into_pyarray(py), deviations.into_pyarray(py))
        };
        Ok(self
            .query(py, (queries.x, context), |model| model.predict_moments(queries))?
            .into_iter()
            .map(convert)
            .collect())
    }

    /// The mean and the covariance of each target.
    fn predict_covariance<'py>(
        &self,
        py: Python<'py>,
        rows: RowArrays<'_>,
        include_noise: bool,
        context: &Context,
    ) -> Result<Vec<(Vector<'py>, Matrix<'py>)>> {
        let queries = rows.as_queries()?;
        let targets =
            self.query(py, (queries.x, context), |model| model.predict_covariances(queries, include_noise))?;
        Ok(targets
            .into_iter()
            .map(|(it, matrix)| (it.mean.into_pyarray(py), copy_matrix(py, matrix.as_ref())))
            .collect())
    }

    /// The lower and the upper ends of the 95% intervals, with a column for each target.
    fn predict_interval<'py>(
        &self,
        py: Python<'py>,
        rows: RowArrays<'_>,
        context: &Context,
    ) -> Result<(Matrix<'py>, Matrix<'py>)> {
        let queries = rows.as_queries()?;
        let forecasts = self.query(py, (queries.x, context), |model| model.forecast_queries(queries))?;
        let (lower, upper) = forecasts.iter().map(|forecast| forecast.interval).unzip();
        Ok([lower, upper].map(|ends| wrap_columns(py, ends, self.0.model.targets())).into())
    }

    /// A column for each class.
    fn predict_log_probabilities<'py>(&self, x: PyReadonlyArray2<'py, f64>, context: &Context) -> Result<Matrix<'py>> {
        let (py, x) = (x.py(), borrow_matrix(&x));
        Ok(copy_matrix(py, self.query(py, (x, context), |model| model.classify(&x))?.log_probabilities.as_ref()))
    }

    /// The target, the kernel, the mean and the variance of each component.
    fn predict_components<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        context: &Context,
    ) -> Result<Vec<(usize, String, Vector<'py>, Vector<'py>)>> {
        let (py, x) = (x.py(), borrow_matrix(&x));
        let components = self.query(py, (x, context), |model| model.components(&x))?.into_iter();
        Ok(components
            .map(|it| (it.target, it.kernel.to_string(), it.mean.into_pyarray(py), it.variance.into_pyarray(py)))
            .collect())
    }

    /// The gradients of the mean and of the variance of each target.
    fn predict_gradients<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        context: &Context,
    ) -> Result<Vec<(Matrix<'py>, Matrix<'py>)>> {
        let (py, x) = (x.py(), borrow_matrix(&x));
        let targets = self.query(py, (x, context), |model| model.differentiate_moments(&x))?;
        Ok(targets
            .iter()
            .map(|it| (copy_matrix(py, it.mean.as_ref()), copy_matrix(py, it.variance.as_ref())))
            .collect())
    }

    /// `count` columns for each target in turn.
    fn draw_samples<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        count: usize,
        seed: u64,
        context: &Context,
    ) -> Result<Matrix<'py>> {
        let (py, x) = (x.py(), borrow_matrix(&x));
        let samples = context.run(py, |run| {
            let model = self.0.model.with_run(run);
            Ok(model.convert_samples(model.draw_samples(x, count, seed, false)?)?)
        })?;
        Ok(copy_matrix(py, samples.as_ref()))
    }

    /// The JSON of `sparsegp score --json`.
    fn compute_scores(&self, rows: RowArrays<'_>, y: PyReadonlyArray2<'_, f64>, context: &Context) -> Result<String> {
        let (py, rows, y) = (y.py(), rows.as_queries()?, borrow_matrix(&y));
        let scores = context.run(py, |run| Ok(self.0.with_run(run).score_data(build_data(rows, y)?)?))?;
        serde_json::to_string(&scores).map_err(Error::from_message)
    }
}
