//! Summaries of a list of numbers.

pub fn finite(value: f64) -> Option<f64> {
    Some(value).filter(|value| value.is_finite())
}

pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The mean and the standard deviation (over n). Equal values give exactly 0.
pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let origin = values.first().copied().unwrap_or_default();
    let centre = origin + mean(values.iter().map(|value| value - origin));
    (centre, root_mean_square(values.iter().map(|value| value - centre)))
}

pub fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    mean(values.map(|value| value * value)).sqrt()
}

/// The mean, and its standard error if there are at least two values.
pub fn compute_mean_and_standard_error(values: &[f64]) -> (f64, Option<f64>) {
    let (mean, sd) = mean_and_sd(values);
    (mean, (values.len() > 1).then(|| sd / ((values.len() - 1) as f64).sqrt()))
}

/// The two-sided p-value of a t-test that paired `differences` have a mean of zero; `None` for fewer than two.
///
/// Splits of one data set overlap, so for them `test_to_train_ratio` is added to 1/k in the variance of the mean of k
/// differences (Nadeau and Bengio 2003).
pub fn compute_paired_p_value(differences: &[f64], test_to_train_ratio: f64) -> Option<f64> {
    let ((mean, standard_error), count) = (compute_mean_and_standard_error(differences), differences.len() as f64);
    let variance = standard_error?.powi(2) * (1.0 + count * test_to_train_ratio);
    let freedom = count - 1.0;
    let x = if mean == 0.0 { 1.0 } else { freedom / (freedom + mean * mean / variance) };
    finite(x).map(|x| puruspe::betai(0.5 * freedom, 0.5, x))
}

/// The least, middle and greatest of some numbers.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub low: f64,
    pub median: f64,
    pub high: f64,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
        values.sort_by(f64::total_cmp);
        let (&low, &high) = values.first().zip(values.last())?;
        Some(Self { low, median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]), high })
    }
}
