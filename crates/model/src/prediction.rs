use std::f64::consts::TAU;

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{AsMatrix, Error, Result, check_queries};

use crate::Prior;
use crate::likelihood::Forecast;
use crate::transform::Transform;

/// The name of the stage in which predictions report their progress.
pub const PREDICTING: &str = "predicting";

/// The marginal posterior at q queries. With several targets the variances are the first's, and
/// [`Posterior::predict_each`](crate::Posterior::predict_each) has each one's own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prediction {
    /// The mean: q values for the first target, then q for the next.
    pub mean: Vec<f64>,
    /// The variance of the latent function.
    pub variance: Vec<f64>,
    /// The variance of a new observation, noise included.
    pub noisy_variance: Vec<f64>,
}

/// How well predictions match targets, averaged over rows and target columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scores {
    /// Root mean squared error.
    pub rmse: f64,
    /// Mean negative log predictive density.
    pub nlpd: f64,
    /// The fraction of targets inside their 95% interval.
    pub coverage: f64,
    /// Mean continuous ranked probability score, in the targets' units. It is NaN under a user's likelihood that
    /// does not compute it.
    pub crps: f64,
}

/// A forecast beside the value that was observed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoredForecast {
    /// The value.
    pub observed: f64,
    /// Its forecast.
    pub forecast: Forecast,
    /// Its log density; `None` if it lies outside the domain of the target's logarithm.
    pub log_density: Option<f64>,
    /// The forecast's continuous ranked probability score.
    pub crps: f64,
}

/// The log density of a normal error.
pub(crate) fn compute_log_density(error: f64, variance: f64) -> f64 {
    let variance = variance.max(1e-300);
    -0.5 * ((TAU * variance).ln() + error * error / variance)
}

impl Prediction {
    /// The half-width of a 95% interval, in standard deviations.
    pub const Z_95: f64 = 1.959_963_984_540_054;

    /// Assembles a prediction at `x` from the latent `mean`, with a column per target, and `variance`.
    pub fn from_latent(prior: &Prior, x: MatRef<'_, f64>, mean: MatRef<'_, f64>, variance: &[f64]) -> Result<Self> {
        check_finite_rows(mean)?;
        check_finite_rows(variance.as_matrix())?;
        let variance: Vec<f64> = variance.iter().map(|variance| variance.max(0.0)).collect();
        let noisy_variance = prior.noise_at(x).iter().zip(&variance).map(|(noise, latent)| noise + latent).collect();
        Ok(Self { mean: flatten(mean), variance, noisy_variance })
    }

    /// Adds each query's known noise variance, if there is any, to the variance of its observation.
    pub fn with_known_noise(mut self, variances: Option<&[f64]>) -> Self {
        self.noisy_variance.iter_mut().zip(variances.unwrap_or_default()).for_each(|(sum, known)| *sum += known);
        self
    }

    /// The mean of one target column.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn mean_of(&self, target: usize) -> &[f64] {
        &self.mean[target * self.variance.len()..][..self.variance.len()]
    }

    /// Scores against the true targets.
    pub fn score(&self, y: &(impl AsMatrix + ?Sized)) -> Result<Scores> {
        let (y, rows) = (y.as_matrix(), self.noisy_variance.len());
        if y.nrows() != rows {
            return Err(Error::RowCount { what: "targets", expected: rows, found: y.nrows() });
        }
        check_queries("targets", y, self.mean.len().checked_div(rows).ok_or(Error::Empty { what: "targets" })?)?;
        let targets = y.col_iter().flat_map(|column| column.iter());
        let cases = targets.zip(&self.mean).zip(self.noisy_variance.iter().cycle());
        Ok(Scores::of(cases.map(|((y, mean), variance)| (y - mean, *variance))))
    }
}

/// Results can overflow at queries far beyond the data, or through a user's mean or kernel.
pub(crate) fn check_finite_rows(values: MatRef<'_, f64>) -> Result<()> {
    let row = values.col_iter().filter_map(|column| column.iter().position(|value| !value.is_finite())).min();
    row.map_or(Ok(()), |row| Err(Error::setting("queries", format!("the model is not finite at row {row}"))))
}

pub(crate) fn flatten(matrix: MatRef<'_, f64>) -> Vec<f64> {
    let mut values = Vec::with_capacity(matrix.nrows() * matrix.ncols());
    matrix.col_iter().for_each(|column| values.extend(column.iter()));
    values
}

impl Scores {
    /// The scores of errors, each with its predicted variance.
    pub fn of(errors: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::of_forecasts(errors.into_iter().map(|(error, variance)| ScoredForecast {
            observed: error,
            forecast: Transform::Identity.forecast(0.0, variance, variance),
            log_density: Some(compute_log_density(error, variance)),
            crps: Transform::Identity.compute_crps(error, 0.0, variance),
        }))
    }

    /// The scores of forecasts. The NLPD is over those that have a density.
    pub fn of_forecasts(forecasts: impl IntoIterator<Item = ScoredForecast>) -> Self {
        let (mut count, mut density_count, mut squares, mut nlpd, mut inside) = (0.0, 0.0, 0.0, 0.0, 0.0);
        let mut crps_sum = 0.0;
        for ScoredForecast { observed, forecast: Forecast { mean, interval, .. }, log_density, crps } in forecasts {
            crps_sum += crps;
            count += 1.0;
            density_count += f64::from(log_density.is_some());
            squares += (observed - mean).powi(2);
            nlpd -= log_density.unwrap_or(0.0);
            inside += f64::from((interval.0..=interval.1).contains(&observed));
        }
        Self {
            rmse: f64::sqrt(squares / count),
            nlpd: nlpd / density_count,
            coverage: inside / count,
            crps: crps_sum / count,
        }
    }
}

pub(crate) fn require_finite(values: Mat<f64>) -> Result<Mat<f64>> {
    check_finite_rows(values.as_ref()).map(|()| values)
}
