//! A model's scores on the test targets.

use sparsegp::{ClassPrediction, ClassScores, Prediction, Scores};

use super::classes;
use crate::approximation::Fitted;
use crate::data::Rows;
use crate::error::Result;
use crate::metrics;
use crate::results::{Problem, Row};
use crate::stats::finite;

impl From<Scores> for Row {
    fn from(Scores { rmse, nlpd, coverage, crps }: Scores) -> Self {
        Self { rmse: finite(rmse), nlpd: finite(nlpd), coverage: Some(coverage), crps: finite(crps), ..Self::default() }
    }
}

/// A row with the scores of class probabilities.
pub fn score_classes(classes: &ClassPrediction, test: &Rows) -> Result<Row> {
    let ClassScores { error, nlpd, calibration_error } = classes.score(&test.y)?;
    Ok(Row { error: Some(error), nlpd: finite(nlpd), calibration_error: Some(calibration_error), ..Row::default() })
}

/// A row with the scores of a model whose checked `predictions` are at hand.
pub fn score_numbers(fitted: &Fitted, predictions: &Prediction, test: &Rows) -> Result<Row> {
    Ok(match fitted.posterior.as_ref().filter(|posterior| !posterior.prior().likelihood.is_gaussian()) {
        Some(posterior) => posterior.score(&test.x, &test.y)?.into(),
        None => predictions.score(&test.y)?.into(),
    })
}

/// Predicts the test rows, and gives a row with the scores.
pub fn predict_and_score(fitted: &Fitted, problem: &Problem, test: &Rows) -> Result<Row> {
    if let Some(classes) = classes::classify(fitted, problem, test.x.as_ref())? {
        return score_classes(&classes, test);
    }
    let predictions = (fitted.predict)(test.x.as_ref())?;
    metrics::check(&predictions, test.y.len())?;
    score_numbers(fitted, &predictions, test)
}
