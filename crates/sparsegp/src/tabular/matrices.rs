//! Fitting, scoring and updating with a schema, on rows that are matrices already.

use std::time::Instant;

use sparsegp_core::faer::MatRef;
use sparsegp_core::{Data, OwnedData, Result, check_queries};
use sparsegp_model::transform::Transform;
use sparsegp_model::{Estimator, Hyperparameters};

use super::{Schema, TableFit};
use crate::{FitSummary, Gp, ModelFile, ScoreSummary};

impl Gp {
    /// As [`Gp::fit_table`], for borrowed rows whose columns `schema` describes, under the likelihood of the settings.
    /// The summary counts rows from 0.
    pub fn fit_with_schema(
        &self,
        data: Data<'_>,
        mut schema: Schema,
        hyperparameters: Hyperparameters,
    ) -> Result<TableFit> {
        schema.check_columns(data)?;
        schema.extend_ranges(data);
        self.clone().indicator_groups(schema.list_indicator_groups()).fit_and_summarize(
            data,
            schema,
            None,
            hyperparameters,
        )
    }

    /// `lines` has the line of each row, if they are from a file.
    pub(super) fn fit_and_summarize(
        &self,
        data: Data<'_>,
        schema: Schema,
        lines: Option<&[usize]>,
        hyperparameters: Hyperparameters,
    ) -> Result<TableFit> {
        let started = Instant::now();
        let model = self.fit_data(data, hyperparameters)?;
        let overdispersion = self.check_overdispersion(&model, data)?;
        let file = ModelFile { model, schema };
        let mut summary = match lines {
            Some(lines) => FitSummary::new(self, &file, (data.total_rows(), lines), started.elapsed().as_secs_f64()),
            None => file.summarize(),
        };
        (summary.row_count, summary.seconds) = (data.total_rows(), started.elapsed().as_secs_f64());
        summary.warnings.extend(overdispersion);
        Ok(TableFit { file, summary })
    }
}

impl Schema {
    fn check_columns(&self, data: Data<'_>) -> Result<()> {
        check_queries("inputs", data.x().subrows(0, 0), self.count_matrix_columns())?;
        check_queries("targets", data.y().subrows(0, 0), self.targets.len())
    }
}

impl ModelFile {
    /// Scores the model on rows with known targets. Classes are numbered from 0.
    pub fn score_data(&self, data: Data<'_>) -> Result<ScoreSummary> {
        self.schema.check_columns(data)?;
        let parts = self.model.parts();
        let is_inside = |values: MatRef<'_, f64>, row: usize, column: usize, transform: &Transform| {
            values[(row, column)] > transform.get_limit()
        };
        let has_valid_inputs = |&row: &usize| {
            parts
                .iter()
                .flat_map(|part| part.transforms.inputs.iter().enumerate())
                .all(|(k, it)| is_inside(data.x(), row, k, it))
        };
        let has_valid_targets = |&&row: &&usize| {
            parts
                .iter()
                .flat_map(|part| &part.transforms.targets)
                .enumerate()
                .all(|(t, it)| is_inside(data.y(), row, t, it))
        };
        let scored: Vec<usize> = (0..data.rows()).filter(has_valid_inputs).collect();
        let valid_count = scored.iter().filter(has_valid_targets).count();
        if valid_count == 0 {
            // Nothing has a density, so the first such value is an error.
            for (targets, part) in self.model.list_parts() {
                part.transform_rows(data, targets)?;
            }
        }
        let copy = (scored.len() < data.rows()).then(|| data.gather(&scored));
        let (overall, scores) = self.model.score_targets(copy.as_ref().map_or(data, OwnedData::view))?;
        let targets = self.schema.targets.iter().map(|target| target.name.clone()).zip(scores).collect();
        Ok(ScoreSummary { row_count: scored.len(), outside_domain_count: data.rows() - valid_count, overall, targets })
    }

    /// The model with more rows and the same hyperparameters, and the schema with their ranges.
    pub fn update_data(&self, data: Data<'_>) -> Result<Self> {
        let (model, mut schema) = (self.model.update(data)?, self.schema.clone());
        // An unknown range stays unknown: the new rows alone would make it too narrow.
        if schema.inputs.iter().all(|input| input.range.is_some() || input.levels.is_some()) {
            schema.extend_ranges(data);
        }
        Ok(Self { model, schema })
    }
}
