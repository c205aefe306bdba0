//! Moments, covariances and gradients of each target in its own units, whatever the transform and the likelihood.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{AsMatrix, Data, Result, check_memory};

use super::Posterior;
use crate::Prediction;
use crate::likelihood::{Forecast, Target};
use crate::prediction::{check_finite_rows, require_finite};
use crate::transform::{TargetPrediction, Transform};

/// The inputs to predict at, with what is known of an observation at each.
#[derive(Clone, Copy, Debug)]
pub struct Queries<'a> {
    /// The inputs, a row each.
    pub x: MatRef<'a, f64>,
    /// The known noise variance of each, under the Gaussian likelihood.
    pub noise: Option<&'a [f64]>,
    /// The exposure of each, for counts. The default is 1.
    pub exposure: Option<&'a [f64]>,
}

impl<'a> Queries<'a> {
    /// Queries without known noise or exposure.
    pub fn new(x: &'a (impl AsMatrix + ?Sized)) -> Self {
        Self { x: x.as_matrix(), noise: None, exposure: None }
    }
}

/// The gradients of one target's prediction in the inputs, with a row for each query.
#[derive(Clone, Debug, PartialEq)]
pub struct TargetGradients {
    /// Of the mean.
    pub mean: Mat<f64>,
    /// Of the variance without noise.
    pub variance: Mat<f64>,
}

impl Posterior {
    /// The map from a target without a part to its latent function: the link of counts is a logarithm.
    fn get_link(&self) -> Transform {
        if self.prior().likelihood.target() == Target::Count { Transform::Log(0.0) } else { Transform::Identity }
    }

    fn check_known_values(&self, Queries { x, noise, exposure }: Queries<'_>) -> Result<()> {
        if let Some(variances) = noise {
            self.prior().likelihood.require_gaussian_for("known noise for each row")?;
            Data::from_views(x, x)?.with_noise(variances)?;
        }
        exposure.map_or(Ok(()), |_| self.prior().likelihood.require_counts_for_exposure())
    }

    /// [`Posterior::forecast`], counting the known noise or the exposure of each query.
    pub fn forecast_queries(&self, queries: Queries<'_>) -> Result<Vec<Forecast>> {
        self.check_known_values(queries)?;
        match queries {
            Queries { x, exposure: Some(exposure), .. } => self.forecast_with_exposure(&x, exposure),
            Queries { x, noise: noise @ Some(_), .. } => self.forecast_with_noise(x, noise),
            Queries { x, .. } => self.forecast(&x),
        }
    }

    /// The mean and variances of each target in its own units; for counts, `variance` is that of the rate. Classes
    /// have no units, so there it is each latent function.
    pub fn predict_moments(&self, queries: Queries<'_>) -> Result<Vec<Prediction>> {
        let likelihood = &self.prior().likelihood;
        if !likelihood.is_gaussian() && likelihood.target().classes().is_none() {
            let forecasts = self.forecast_queries(queries)?.into_iter();
            let (mean, variance, noisy_variance) =
                forecasts.map(|it| (it.mean, it.variance, it.observed_variance)).collect();
            return Ok(vec![Prediction { mean, variance, noisy_variance }]);
        }
        self.check_known_values(queries)?;
        if self.parts().is_empty() && self.targets() == 1 {
            return Ok(vec![self.predict(&queries.x)?.with_known_noise(queries.noise)]);
        }
        Ok(self.predict_targets(queries.x, queries.noise)?.iter().map(TargetPrediction::to_prediction).collect())
    }

    /// [`Posterior::predict_moments`], each with the covariance between the queries in the same units. Its diagonal is
    /// `noisy_variance` if `includes_noise`, and otherwise `variance`.
    pub fn predict_covariances(
        &self,
        queries: Queries<'_>,
        includes_noise: bool,
    ) -> Result<Vec<(Prediction, Mat<f64>)>> {
        let (x, row_count) = (queries.x, queries.x.nrows());
        let bytes = 8.0 * (row_count as f64).powi(2) * (self.targets() + 2) as f64;
        check_memory(bytes, || format!("the covariance of {row_count} queries"), "predict fewer rows at a time")?;
        let mut predictions = self.predict_moments(queries)?.into_iter();
        let mut targets = Vec::new();
        let mut convert = |latent: Mat<f64>, transforms: &[Transform]| {
            transforms.iter().zip(&mut predictions).try_for_each(|(transform, prediction)| {
                let Prediction { mean, variance, noisy_variance } = &prediction;
                let diagonal = if includes_noise { noisy_variance } else { variance };
                let covariance = require_finite(Mat::from_fn(row_count, row_count, |i, j| match *transform {
                    _ if i == j => diagonal[i],
                    Transform::Identity => latent[(i, j)],
                    Transform::Scale(scale) => scale * scale * latent[(i, j)],
                    Transform::Log(shift) => (mean[i] + shift) * (mean[j] + shift) * latent[(i, j)].exp_m1(),
                }))?;
                targets.push((prediction, covariance));
                Ok(())
            })
        };
        if self.parts().is_empty() {
            convert(self.covariance(&x)?, &vec![self.get_link(); self.targets()])?;
        }
        for part in self.parts() {
            let latent = part.posterior.with_run(&self.run).covariance(&part.transforms.apply_to_inputs(x)?)?;
            convert(latent, &part.transforms.targets)?;
        }
        Ok(targets)
    }

    /// The gradients of the means and variances of [`Posterior::predict_moments`], for counts at an exposure of 1.
    pub fn differentiate_moments(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<TargetGradients>> {
        let (x, mut targets) = (self.check_queries(x.as_matrix())?, Vec::new());
        for part in self.parts() {
            targets.extend(part.compute_gradients(x, &self.run)?);
        }
        if self.parts().is_empty() {
            let (gradients, transform) = (self.gradients(&x)?, self.get_link());
            if transform == Transform::Identity {
                let pair = |mean| TargetGradients { mean, variance: gradients.variance.clone() };
                return Ok(gradients.mean.into_iter().map(pair).collect());
            }
            // A dispersion is no part of the rate.
            let mut latent = self.predict(&x)?;
            latent.noisy_variance.clone_from(&latent.variance);
            let rate = TargetPrediction { latent, transform };
            targets.push(rate.chain_gradients(gradients.mean[0].as_ref(), gradients.variance.as_ref()));
        }
        targets.iter().flat_map(|it| [&it.mean, &it.variance]).try_for_each(|it| check_finite_rows(it.as_ref()))?;
        Ok(targets)
    }

    /// Turns draws of [`Posterior::sample`] or of [`Posterior::paths`] into the units of
    /// [`Posterior::predict_moments`]: those of counts become rates, and others are in those units already.
    pub fn convert_samples(&self, mut samples: Mat<f64>) -> Result<Mat<f64>> {
        let link = self.get_link();
        samples.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|value| *value = link.invert(*value));
        require_finite(samples)
    }
}
