//! Fitting, predicting, scoring, sampling and updating on the rows of tables.

use sparsegp_core::{Error, Result, Run};
use sparsegp_model::{Estimator, Hyperparameters, Labels, Prior};

use super::{Column, ResultColumns, Schema, TableError, TableRows, TrainingTable};
use crate::observations::draw_functions;
use crate::{FitSummary, Gp, Model, ModelFile, Observations, ScoreSummary, Validation};

/// A model fitted to a table.
#[derive(Clone, Debug)]
pub struct TableFit {
    /// The model with its schema.
    pub file: ModelFile,
    /// How the fit went.
    pub summary: FitSummary,
}

impl Gp {
    /// These settings with the likelihood and the categorical inputs of `table`.
    fn apply_table(&self, table: &TrainingTable<'_>) -> Self {
        self.clone().likelihood(table.likelihood.clone()).indicator_groups(table.schema.list_indicator_groups())
    }

    /// Fits a table under its likelihood, which replaces the one in the settings. Under MPI every rank must call it.
    pub fn fit_table(
        &self,
        table: &TrainingTable<'_>,
        hyperparameters: Hyperparameters,
    ) -> Result<TableFit, TableError> {
        let gp = self.apply_table(table);
        if let (Err(cause), true) = (gp.check_likelihood(&table.likelihood), table.is_likelihood_inferred) {
            return Err(TableError::InferredClasses { target: table.schema.targets[0].name.clone(), cause });
        }
        let (data, lines) = (table.rows.data()?.among(table.communicator), &*table.rows.dataset().lines);
        let fit = gp.fit_and_summarize(data, table.schema.clone(), Some(lines), hyperparameters);
        let TableFit { file, mut summary } = fit.map_err(|error| table.rows.locate_error(error))?;
        summary.notes.clone_from(&table.rows.dataset().notes);
        Ok(TableFit { file, summary })
    }

    /// The cross-validation of a Gaussian model that these settings fitted to `table` and, if the rows are a series, the
    /// forecast of its last rows.
    pub fn validate_table(&self, table: &TrainingTable<'_>, model: &Model) -> Result<Vec<Validation>> {
        let (gp, data) = (self.apply_table(table), table.rows.data()?);
        let forecast = match table.schema.find_time_input(data.x()).map(|it| gp.validate_forecast(model, data, it)) {
            // A grid method refuses a grid that lacks its last rows.
            Some(Err(Error::Unsupported(_))) => None,
            forecast => forecast.transpose()?.flatten(),
        };
        Ok(std::iter::once(gp.validate(model, data)?).chain(forecast).collect())
    }
}

impl ModelFile {
    /// The same file, whose model reports its progress to `run` and can be cancelled through it.
    pub fn with_run(&self, run: &Run) -> Self {
        Self { model: self.model.with_run(run), schema: self.schema.clone() }
    }

    /// The labels of a classifier. One that was saved without any has its classes' numbers.
    pub fn labels(&self) -> Option<Labels> {
        let class_count = self.model.prior().likelihood.target().classes()?;
        let numbered = || Some(Labels::encode((0..class_count).map(|class| class.to_string())).ok()?.0);
        self.schema.targets[0].labels.clone().or_else(numbered)
    }

    /// For numbers, each target's `mean`, `sd`, `sd_observed`, `lower` and `upper`. For classes, `p_LABEL` for each,
    /// the likeliest `label` and the `entropy`. Counts are over each query's exposure, or else over one unit of it.
    pub fn predict_rows(&self, queries: &TableRows) -> Result<ResultColumns, TableError> {
        let observations = match &queries.dataset().exposure {
            Some(exposure) => self.model.forecast_with_exposure(&queries.x(), exposure).map(Observations::Numeric),
            None => self.model.predict_observations(&queries.x(), queries.dataset().noise.as_deref()),
        };
        Ok(match observations.map_err(|error| queries.locate_error(error))? {
            Observations::Numeric(forecasts) => ResultColumns::from_forecasts(&self.schema.targets, forecasts),
            Observations::Classes(classes) => {
                ResultColumns::from_classes(self.labels().expect("a classifier has two classes or more"), classes)
            }
        })
    }

    /// The targets or, under softmax, the classes.
    fn list_latent_functions(&self) -> Vec<Column> {
        let classes = self.labels().filter(|_| self.model.prior().likelihood.latents() > 1);
        classes.map_or(self.schema.targets.clone(), |it| it.names().iter().map(Column::new).collect())
    }

    /// The `results` of these queries, and then `component_1_mean`, `component_1_sd` and so on for each of the model's
    /// [components](crate::Posterior::components).
    pub fn add_components(&self, queries: &TableRows, results: ResultColumns) -> Result<ResultColumns, TableError> {
        let components = self.model.components(&queries.x()).map_err(|error| queries.locate_error(error))?;
        Ok(results.with_components(&self.list_latent_functions(), components))
    }

    /// Each target's `mean` alone, at O(m) a row. It needs the Gaussian likelihood, since the mean of any other
    /// depends on the variance.
    pub fn predict_row_means(&self, queries: &TableRows) -> Result<ResultColumns, TableError> {
        self.model.prior().likelihood.require_gaussian_for("predicting the mean only")?;
        let means = self.model.predict_mean(&queries.x()).map_err(|error| queries.locate_error(error))?;
        Ok(ResultColumns::from_means(&self.schema.targets, &means))
    }

    /// Scores the model on rows with known targets.
    pub fn score_rows(&self, rows: &TableRows) -> Result<ScoreSummary, TableError> {
        rows.check_targets(&self.model.prior().likelihood)?;
        self.score_data(rows.data()?).map_err(|error| rows.locate_error(error))
    }

    /// `count` draws of each latent function, as `sample_1` and so on: from the posterior or, if `from_prior`, from
    /// the model's kernel and mean before they see the data.
    pub fn sample_rows(
        &self,
        queries: &TableRows,
        count: usize,
        seed: u64,
        from_prior: bool,
    ) -> Result<ResultColumns, TableError> {
        let samples = self.model.draw_samples(queries.x(), count, seed, from_prior);
        let samples = samples.map_err(|error| queries.locate_error(error))?;
        Ok(ResultColumns::from_samples(&self.list_latent_functions(), samples))
    }

    /// The model with more rows and the same hyperparameters, and the schema with their ranges. A level that training
    /// did not have is an error, since its rows would stand in for every other unseen level.
    pub fn update_rows(&self, rows: &TableRows) -> Result<Self, TableError> {
        rows.require_known_levels()?;
        self.update_data(rows.data()?).map_err(|error| rows.locate_error(error))
    }
}

/// `count` draws from a prior that no model has, at rows of a schema from [`Schema::from_inputs`]. `run` gives the seed.
pub fn sample_prior(
    prior: &Prior,
    schema: &Schema,
    queries: &TableRows,
    count: usize,
    run: &Run,
) -> Result<ResultColumns> {
    let mut prior = prior.clone();
    prior.indicator_groups = schema.list_indicator_groups();
    Ok(ResultColumns::from_samples(&schema.targets, draw_functions(&prior, None, queries.x(), count, run)?))
}
