//! Whether a saved run can be reused, and its comparison with the baseline.

use sparsegp::{ClassPrediction, Prediction};

use super::{Problem, Requirements, Row, SavedClasses, SavedPrediction, SavedRun};
use crate::metrics;
use crate::stats::{finite, mean};

impl From<Prediction> for SavedPrediction {
    fn from(Prediction { mean, variance, noisy_variance }: Prediction) -> Self {
        Self { mean, variance, noisy_variance }
    }
}

impl From<SavedPrediction> for Prediction {
    fn from(SavedPrediction { mean, variance, noisy_variance }: SavedPrediction) -> Self {
        Self { mean, variance, noisy_variance }
    }
}

impl From<&ClassPrediction> for SavedClasses {
    fn from(classes: &ClassPrediction) -> Self {
        Self(classes.log_probabilities.row_iter().map(|logs| logs.iter().copied().collect()).collect())
    }
}

impl SavedRun {
    pub fn failed(reason: String) -> Self {
        Self { row: Row { status: reason, ..Row::default() }, ..Self::default() }
    }

    /// Whether it failed for a reason other than its budget, so that a retry may succeed.
    pub fn is_retryable_failure(&self) -> bool {
        !self.row.is_ok() && self.spent_budget.is_none()
    }

    pub fn satisfies(&self, requirements: Requirements) -> bool {
        let budget = requirements.budget.unwrap_or(f64::INFINITY);
        match self.row.fit_seconds.filter(|_| self.row.is_ok()) {
            Some(seconds) => {
                seconds <= budget
                    && (requirements.exact || self.predictions.is_some())
                    && (self.detail.is_some() || !requirements.detail)
            }
            None => self.spent_budget == Some(budget),
        }
    }

    /// Fills the columns that need the exact GP, if both have predictions, and then drops its own predictions.
    pub fn compare_with_baseline(mut self, exact: Option<&Self>, problem: &Problem) -> Self {
        let Some(Self { predictions: Some(exact), classes, row: exact_row, .. }) = exact else { return self };
        let Some(own) = self.predictions.take() else { return self };
        let (own, exact) = (&Prediction::from(own), &exact.clone().into());
        let row = &mut self.row;
        if !own.variance.is_empty() {
            let floor = f64::EPSILON * problem.target_sd.powi(2);
            let (sd_error, sd_ratio) = metrics::sd_error_and_ratio(own, exact, floor);
            (row.sd_error, row.sd_ratio) = (finite(sd_error), finite(sd_ratio));
        }
        if let Some((own, baseline)) = self.classes.take().zip(classes.as_ref()) {
            own.compare(baseline, problem.target_sd, row);
        } else {
            row.mean_error = finite(metrics::mean_distance(own, exact) / problem.target_sd);
            row.kl = finite(metrics::kl(own, exact));
        }
        row.objective_gap =
            exact_row.objective.zip(row.objective).map(|(exact, own)| (exact - own) / problem.id.n as f64);
        self
    }
}

impl SavedClasses {
    /// Fills the row's distances from the baseline. For two classes the probability is the predictive mean, so
    /// `mean_error` keeps its meaning.
    fn compare(&self, baseline: &Self, target_sd: f64, row: &mut Row) {
        let average = |term: fn(f64, f64) -> f64| {
            let of_row =
                |(own, theirs): (&Vec<f64>, &Vec<f64>)| own.iter().zip(theirs).map(|(&a, &b)| term(a, b)).sum();
            mean(self.0.iter().zip(&baseline.0).map(of_row))
        };
        row.probability_error = finite(average(|own, theirs| 0.5 * (own.exp() - theirs.exp()).abs()));
        row.mean_error = finite(average(|own, theirs| 0.5 * (own.exp() - theirs.exp()).powi(2)).sqrt() / target_sd);
        row.kl = finite(average(|own, theirs| theirs.exp() * (theirs - own)).max(0.0));
    }
}
