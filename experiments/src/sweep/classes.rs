//! Class probabilities, and the spread of class labels.

use faer::MatRef;
use sparsegp::ClassPrediction;

use crate::approximation::Fitted;
use crate::error::{Error, Result, ensure};
use crate::results::Problem;

/// √((1 − Σ share²)/2), which for two classes is the standard deviation of 0 and 1.
pub fn indicator_sd(y: &[f64]) -> f64 {
    let mut counts = [0.0; sparsegp::likelihood::MAX_CLASSES];
    y.iter().for_each(|&class| counts[class as usize] += 1.0);
    (0.5 - 0.5 * counts.iter().map(|count| (count / y.len() as f64).powi(2)).sum::<f64>()).sqrt()
}

/// A method's checked probabilities at `x`, if the problem has classes.
pub fn classify(fitted: &Fitted, problem: &Problem, x: MatRef<f64>) -> Result<Option<ClassPrediction>> {
    let Some(labels) = &problem.labels else { return Ok(None) };
    let classes = fitted.classify.as_ref().ok_or_else(|| Error::method("gave no `classify`, which classes need"))?(x)?;
    let (logs, expected) = (&classes.log_probabilities, (x.nrows(), labels.len()));
    ensure!(
        logs.shape() == expected,
        Method,
        "gave {:?} probabilities for {expected:?} rows and classes",
        logs.shape()
    );
    ensure!(logs.is_all_finite(), Method, "predicted a log probability that is not finite");
    Ok(Some(classes))
}
