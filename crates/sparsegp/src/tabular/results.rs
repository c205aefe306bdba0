//! Results as named columns, with a row for each query.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_model::likelihood::Forecast;
use sparsegp_model::{ClassPrediction, Component, Labels};
use sparsegp_table::Cell;

use super::Column;

const FORECAST_NAMES: [&str; 5] = ["mean", "sd", "sd_observed", "lower", "upper"];

#[derive(Clone, Debug)]
enum Values {
    Numbers(Mat<f64>),
    Forecasts(Vec<Forecast>),
    Classes { prediction: ClassPrediction, labels: Labels, likeliest: Vec<usize>, entropy: Vec<f64> },
}

/// Predictions or samples as named columns, with a row for each query.
#[derive(Clone, Debug)]
pub struct ResultColumns {
    names: Vec<String>,
    row_count: usize,
    values: Values,
    /// The last columns, after those of `values`.
    components: Vec<Vec<f64>>,
}

/// Each result's name for each target in turn. With several targets it starts with the target's name.
fn name_results(targets: &[Column], results: &[impl AsRef<str>]) -> Vec<String> {
    let prefix = |target: &Column| if targets.len() == 1 { String::new() } else { format!("{}_", target.name) };
    targets.iter().flat_map(|target| results.iter().map(move |result| prefix(target) + result.as_ref())).collect()
}

impl ResultColumns {
    /// The names that the means of `targets` have.
    pub fn list_mean_names(targets: &[Column]) -> Vec<String> {
        name_results(targets, &FORECAST_NAMES[..1])
    }

    pub(super) fn from_means(targets: &[Column], means: &[f64]) -> Self {
        let row_count = means.len() / targets.len();
        let values = Values::Numbers(MatRef::from_column_major_slice(means, row_count, targets.len()).to_owned());
        Self { names: Self::list_mean_names(targets), row_count, values, components: Vec::new() }
    }

    pub(super) fn from_forecasts(targets: &[Column], forecasts: Vec<Forecast>) -> Self {
        let row_count = forecasts.len() / targets.len();
        Self {
            names: name_results(targets, &FORECAST_NAMES),
            row_count,
            values: Values::Forecasts(forecasts),
            components: Vec::new(),
        }
    }

    pub(super) fn from_classes(labels: Labels, prediction: ClassPrediction) -> Self {
        let probabilities = labels.names().iter().map(|label| format!("p_{label}"));
        let names = probabilities.chain(["label".into(), "entropy".into()]).collect();
        let (row_count, likeliest, entropy) = (prediction.rows(), prediction.likeliest(), prediction.entropy());
        Self {
            names,
            row_count,
            values: Values::Classes { prediction, labels, likeliest, entropy },
            components: Vec::new(),
        }
    }

    /// `samples` has equally many columns for each of the `functions` in turn.
    pub(super) fn from_samples(functions: &[Column], samples: Mat<f64>) -> Self {
        let results: Vec<_> =
            (1..=samples.ncols() / functions.len()).map(|number| format!("sample_{number}")).collect();
        Self {
            names: name_results(functions, &results),
            row_count: samples.nrows(),
            values: Values::Numbers(samples),
            components: Vec::new(),
        }
    }

    /// The same with each component's mean and sd as further columns. `functions` names their targets.
    pub(super) fn with_components(mut self, functions: &[Column], components: Vec<Component>) -> Self {
        for Component { target, term, mean, variance, .. } in components {
            let names = ["mean", "sd"].map(|moment| format!("component_{}_{moment}", term + 1));
            self.names.extend(name_results(functions, &names).drain(2 * target..2 * target + 2));
            self.components.extend([mean, variance.into_iter().map(f64::sqrt).collect()]);
        }
        self
    }

    /// The name of each column.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of queries.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// One result: a number, or the label of a class.
    ///
    /// # Panics
    /// If `row` or `column` is out of range.
    pub fn get_cell(&self, row: usize, column: usize) -> Cell<'_> {
        assert!(row < self.row_count && column < self.names.len(), "there is no cell ({row}, {column})");
        if let Some(index) = (column + self.components.len()).checked_sub(self.names.len()) {
            return Cell::Number(self.components[index][row]);
        }
        Cell::Number(match &self.values {
            Values::Numbers(values) => values[(row, column)],
            Values::Forecasts(forecasts) => {
                let forecast = &forecasts[column / FORECAST_NAMES.len() * self.row_count + row];
                let Forecast { mean, variance, observed_variance, interval } = *forecast;
                [mean, variance.sqrt(), observed_variance.sqrt(), interval.0, interval.1][column % FORECAST_NAMES.len()]
            }
            Values::Classes { prediction, labels, likeliest, entropy } => {
                match column.checked_sub(prediction.classes()) {
                    None => prediction.log_probabilities[(row, column)].exp(),
                    Some(0) => return Cell::Text(&labels.names()[likeliest[row]]),
                    Some(_) => entropy[row],
                }
            }
        })
    }
}
