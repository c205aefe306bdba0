//! Summaries of fits and scores: as values, as text, and through serde as the JSON of the command line.

mod overdispersion;
mod record;
mod target;
mod text;
mod warning;

use sparsegp_core::Scales;
use sparsegp_latent::{Diagnostics, NutsGp};
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::{Report, ScoredForecast, Scores};
use sparsegp_table::Note;
pub use target::TargetSummary;
pub use text::format_sections;
pub use warning::{OptionStyle, Warning};

use self::target::{Reproduction, list_arguments};
use crate::tabular::Column;
use crate::{AsMatrix, Gp, ModelFile, Schema, TargetScores, Validation, ValidationKind};

/// A fitted model in brief. It displays as the text that `sparsegp fit` prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FitSummary {
    /// The rows that were given, duplicates included.
    pub row_count: usize,
    /// The columns.
    pub schema: Schema,
    /// The model of each target.
    pub targets: Vec<TargetSummary>,
    /// The lines of the table whose rows were left out as gross outliers; without a table, their indices.
    pub outlier_lines: Vec<usize>,
    /// The likelihood.
    pub likelihood: AnyLikelihood,
    /// The objective, and how learning went.
    pub report: Report,
    /// The chains' diagnostics, for a sampled model.
    pub sampling: Option<Diagnostics>,
    /// Whether the hyperparameters were sampled, so that those here are geometric means.
    pub has_sampled_hyperparameters: bool,
    /// The time of the fit.
    pub seconds: f64,
    /// How the table was read.
    pub notes: Vec<Note>,
    /// The scores of each call of [`FitSummary::add_validation`].
    pub validations: Vec<ValidationSummary>,
    /// Warnings about convergence, jitter, the noise floor and overdispersion.
    pub warnings: Vec<Warning>,
    /// Whether `outlier_lines` are those of a file, and not the indices of rows.
    has_lines: bool,
    reproduction: Option<Reproduction>,
}

/// The scores of a [`Validation`].
#[derive(Clone, Debug, PartialEq)]
pub struct ValidationSummary {
    /// How rows were held out.
    pub kind: ValidationKind,
    /// The rows that were predicted.
    pub row_count: usize,
    /// Each target's scores, and its standard deviation on those rows.
    pub targets: Vec<(Scores, f64)>,
}

impl ModelFile {
    /// The summary that follows from the model and its schema alone. It counts rows from 0, and its `seconds` are NaN.
    pub fn summarize(&self) -> FitSummary {
        let (Self { model, schema }, report) = (self, self.model.report());
        let describe_input = |input: &Column| match &input.levels {
            Some(levels) => Some(Note::Categorical(input.name.clone(), levels.clone())),
            None => input.is_date().then(|| Note::Dates(input.name.clone())),
        };
        FitSummary {
            row_count: report.rows + report.duplicates + report.outliers.len(),
            schema: schema.clone(),
            targets: TargetSummary::list(model, schema),
            outlier_lines: report.outliers.clone(),
            likelihood: model.prior().likelihood.clone(),
            report: report.clone(),
            sampling: model.as_nuts().map(NutsGp::diagnostics),
            has_sampled_hyperparameters: model.as_nuts().is_some_and(|gp| !gp.draws().priors.is_empty()),
            seconds: f64::NAN,
            notes: schema.inputs.iter().filter_map(describe_input).collect(),
            validations: Vec::new(),
            warnings: model.list_warnings(),
            has_lines: false,
            reproduction: None,
        }
    }
}

impl FitSummary {
    /// The summary of a model that `gp` fitted to `row_count` rows in `seconds`. `lines` has the line of each row.
    pub fn new(gp: &Gp, file: &ModelFile, (row_count, lines): (usize, &[usize]), seconds: f64) -> Self {
        Self {
            row_count,
            outlier_lines: file.model.report().outliers.iter().map(|&row| lines[row]).collect(),
            seconds,
            notes: Vec::new(),
            has_lines: true,
            reproduction: Reproduction::new(gp, &file.model),
            ..file.summarize()
        }
    }

    /// Adds the scores of a validation.
    pub fn add_validation(&mut self, Validation { kind, targets }: &Validation) {
        let score = |forecasts: &Vec<ScoredForecast>| {
            let observed: Vec<f64> = forecasts.iter().map(|it| it.observed).collect();
            (Scores::of_forecasts(forecasts.iter().copied()), Scales::of_inputs(observed.as_matrix()).input_std[0])
        };
        self.validations.push(ValidationSummary {
            kind: *kind,
            row_count: targets[0].len(),
            targets: targets.iter().map(score).collect(),
        });
    }

    /// If `auto` chose the model, the arguments with which `sparsegp fit` makes that of one target again, without a
    /// search. Values have `digits` significant digits, or else all.
    pub fn list_arguments(&self, target: usize, digits: Option<usize>) -> Option<Vec<String>> {
        let target = (target, self.targets.get(target)?);
        Some(list_arguments(self.reproduction.as_ref()?.list_options(
            target,
            &self.schema,
            &self.outlier_lines,
            digits,
        )))
    }
}

/// A model's scores on a table. It displays as a line for each target.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScoreSummary {
    /// The rows that were scored.
    pub row_count: usize,
    /// The rows with a value outside the domain of a logarithm. One with such an input is not scored, and one with such
    /// a target has no part in the NLPD.
    pub outside_domain_count: usize,
    /// The scores over all targets together.
    pub overall: TargetScores,
    /// Each target's name and scores.
    pub targets: Vec<(String, TargetScores)>,
}
