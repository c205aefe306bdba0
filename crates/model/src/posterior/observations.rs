//! What the latent function says of new observations, through the likelihood.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{AsMatrix, Data, Error, Result, Run, check_exposure};

use super::Posterior;
use crate::likelihood::{Forecast, Likelihood};
use crate::predictor::{Fold, Marginal, fold_rows};
use crate::{ClassPrediction, Prediction, Scores};

/// log(eᵃ + eᵇ).
fn log_add(a: f64, b: f64) -> f64 {
    if a == f64::NEG_INFINITY { b } else { a.max(b) + (-(a - b).abs()).exp().ln_1p() }
}

fn compute_forecasts(likelihood: &dyn Likelihood, latent: &Prediction, run: &Run) -> Result<Vec<Forecast>> {
    if likelihood.forecast(0.0, 1.0, 1.0).is_none() {
        let advice = if likelihood.target().classes().is_some() { "; use `classify`" } else { "" };
        return Err(Error::Unsupported(format!("the {likelihood} likelihood forecasts no numbers{advice}")));
    }
    let mut values = vec![0.0; 5 * latent.mean.len()];
    let store = |at: Marginal<'_>, out: &mut [f64]| {
        if let Some(Forecast { mean, variance, observed_variance, interval }) =
            likelihood.forecast(at.mean[0], at.variance, at.noise)
        {
            out.copy_from_slice(&[mean, variance, observed_variance, interval.0, interval.1]);
        }
    };
    fold_rows(latent, 1, 0, &mut values, &store, run)?;
    let forecast = |&[mean, variance, observed_variance, low, high]: &[f64; 5]| Forecast {
        mean,
        variance,
        observed_variance,
        interval: (low, high),
    };
    Ok(values.as_chunks().0.iter().map(forecast).collect())
}

impl Posterior {
    /// The log of the mean over components of `width` values per query, which `logs` gives as logarithms.
    fn log_average(&self, x: MatRef<'_, f64>, width: usize, logs: Fold<'_>) -> Result<Vec<f64>> {
        let mut values = vec![f64::NEG_INFINITY; x.nrows() * width];
        let component_count = self.predictor.component_count();
        if component_count == 1 {
            self.predictor.fold_marginals(x, &mut values, logs, &self.run)?;
            return Ok(values);
        }
        let accumulate = |marginal: Marginal<'_>, sums: &mut [f64]| {
            let mut own = vec![0.0; width];
            logs(marginal, &mut own);
            sums.iter_mut().zip(own).for_each(|(sum, own)| *sum = log_add(*sum, own));
        };
        self.predictor.fold_marginals(x, &mut values, &accumulate, &self.run)?;
        let log_count = (component_count as f64).ln();
        Ok(values.into_iter().map(|sum| sum - log_count).collect())
    }

    /// The probability of each class at each row of `x`, integrated over the latent variance.
    pub fn classify(&self, x: &(impl AsMatrix + ?Sized)) -> Result<ClassPrediction> {
        let (x, likelihood) = (self.check_queries(x.as_matrix())?, &self.prior().likelihood);
        let no_classes = || Error::Unsupported(format!("a model with the {likelihood} likelihood has no classes"));
        let classes = likelihood.target().classes().ok_or_else(no_classes)?;
        let logs = self.log_average(x, classes, &|at, out| match self.predictor.component_count() {
            1 => likelihood.log_probabilities(at.mean, at.variance, out),
            _ => likelihood.log_probabilities_of_draw(at.component, at.mean, at.variance, out),
        })?;
        let log_probabilities = Mat::from_fn(x.nrows(), classes, |row, class| logs[row * classes + class].min(0.0));
        Ok(ClassPrediction { log_probabilities })
    }

    /// The distribution of a new observation at each row of `x`, laid out as [`Prediction::mean`], for any
    /// likelihood of numbers. With draws, it follows from their mean and variance at each query.
    pub fn forecast(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<Forecast>> {
        if self.prior().likelihood.is_gaussian() {
            return self.forecast_with_noise(x.as_matrix(), None);
        }
        compute_forecasts(&*self.prior().likelihood, &self.predict(x)?, &self.run)
    }

    /// [`Posterior::forecast`] of counts over the `exposure` of each query, where `forecast` takes an exposure of 1.
    pub fn forecast_with_exposure(&self, x: &(impl AsMatrix + ?Sized), exposure: &[f64]) -> Result<Vec<Forecast>> {
        compute_forecasts(&*self.prior().likelihood, &self.predict_with_exposure(x, exposure)?, &self.run)
    }

    fn predict_with_exposure(&self, x: &(impl AsMatrix + ?Sized), exposure: &[f64]) -> Result<Prediction> {
        self.prior().likelihood.require_counts_for_exposure()?;
        check_exposure(exposure, x.as_matrix().nrows())?;
        let mut latent = self.predict(x)?;
        latent.mean.iter_mut().zip(exposure).for_each(|(mean, exposure)| *mean += exposure.ln());
        Ok(latent)
    }

    /// [`Posterior::forecast`] for the Gaussian likelihood, counting any known noise of each query.
    pub fn forecast_with_noise(&self, x: MatRef<'_, f64>, known_noise: Option<&[f64]>) -> Result<Vec<Forecast>> {
        Ok(self.predict_targets(x, known_noise)?.iter().flat_map(|it| it.list_forecasts()).collect())
    }

    pub(super) fn score_through_likelihood(&self, data: Data<'_>) -> Result<Scores> {
        let (likelihood, y) = (&self.prior().likelihood, data.y());
        self.prior().check_observations(data)?;
        let latent = match data.exposure() {
            Some(exposure) => self.predict_with_exposure(&data.x(), exposure)?,
            None => self.predict(&data.x())?,
        };
        let (forecasts, mut crps) = (compute_forecasts(&**likelihood, &latent, &self.run)?, vec![0.0; data.rows()]);
        let store_crps = |at: Marginal<'_>, out: &mut [f64]| {
            out[0] = likelihood.compute_crps(y[(at.row, 0)], at.mean[0], at.variance, at.noise).unwrap_or(f64::NAN);
        };
        fold_rows(&latent, 1, 0, &mut crps, &store_crps, &self.run)?;
        let densities = self.log_average(data.x(), 1, &|at, out| {
            let mean = at.mean[0] + data.get_log_exposure(at.row);
            out[0] = likelihood.tilted(y[(at.row, 0)], mean, at.variance, at.noise).log_mass;
        })?;
        let average = |of: &dyn Fn(f64, &Forecast) -> f64| {
            y.col(0).iter().zip(&forecasts).map(|(&y, forecast)| of(y, forecast)).sum::<f64>() / data.rows() as f64
        };
        Ok(Scores {
            rmse: average(&|y, forecast| (y - forecast.mean).powi(2)).sqrt(),
            nlpd: -densities.iter().sum::<f64>() / data.rows() as f64,
            coverage: average(&|y, Forecast { interval, .. }| f64::from(interval.0 <= y && y <= interval.1)),
            crps: crps.iter().sum::<f64>() / data.rows() as f64,
        })
    }
}
