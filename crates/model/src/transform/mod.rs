//! Maps between the units of the data and those in which a GP models them. The engines know nothing of these.

mod predictor;

pub use predictor::{Part, TransformedPredictor};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Data, Error, OwnedData, Result};

use crate::likelihood::{Forecast, normal};
use crate::{Prediction, ScoredForecast, TargetGradients};

/// The map from one column's values to the latent ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Transform {
    /// The value itself.
    #[default]
    Identity,
    /// The value divided by this positive number.
    Scale(f64),
    /// The logarithm of the value plus this shift. A model with it expects no negative value.
    Log(f64),
}

impl Transform {
    /// The latent value.
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::Identity => value,
            Self::Scale(scale) => value / scale,
            Self::Log(shift) => (value + shift).ln(),
        }
    }

    /// The value in the data's units.
    pub fn invert(self, latent: f64) -> f64 {
        match self {
            Self::Identity => latent,
            Self::Scale(scale) => latent * scale,
            Self::Log(shift) => latent.exp() - shift,
        }
    }

    /// The derivative of the latent value in `value`.
    pub fn differentiate(self, value: f64) -> f64 {
        match self {
            Self::Identity => 1.0,
            Self::Scale(scale) => scale.recip(),
            Self::Log(shift) => (value + shift).recip(),
        }
    }

    /// The number that values must be above.
    pub fn get_limit(self) -> f64 {
        if let Self::Log(shift) = self { 0.0 - shift } else { f64::NEG_INFINITY }
    }

    /// The mean in the data's units of a normal latent value with this mean and variance, and its derivative in `mean`.
    pub fn compute_mean(self, mean: f64, variance: f64) -> (f64, f64) {
        match self {
            Self::Identity => (mean, 1.0),
            Self::Scale(scale) => (mean * scale, scale),
            Self::Log(shift) => {
                let shifted = (mean + 0.5 * variance).exp();
                (shifted - shift, shifted)
            }
        }
    }

    /// The distribution of an observation, given the latent mean and the latent variances without and with noise.
    pub fn forecast(self, mean: f64, variance: f64, noisy_variance: f64) -> Forecast {
        let ((expected, slope), half_width) =
            (self.compute_mean(mean, noisy_variance), Prediction::Z_95 * noisy_variance.sqrt());
        let is_log = matches!(self, Self::Log(_));
        let convert = |variance: f64| slope * slope * if is_log { variance.exp_m1() } else { variance };
        let ends = [mean - half_width, mean + half_width].map(|end| self.invert(end));
        let [lower, upper] = if is_log { ends.map(|end| end.max(expected.min(0.0))) } else { ends };
        Forecast {
            mean: expected,
            variance: convert(variance),
            observed_variance: convert(noisy_variance),
            interval: (lower, upper),
        }
    }

    /// The CRPS at `observed`, in the data's units, given the latent mean and the latent variance with noise.
    pub fn compute_crps(self, observed: f64, mean: f64, noisy_variance: f64) -> f64 {
        let (sd, (expected, slope)) = (noisy_variance.max(1e-300).sqrt(), self.compute_mean(mean, noisy_variance));
        let Self::Log(shift) = self else { return normal::compute_crps(observed - expected, slope * sd) };
        // The closed form for a log-normal, whose mean is `slope`. At or below its support, z is minus infinity.
        let z = ((observed + shift).max(0.0).ln() - mean) / sd;
        let mass = normal::cdf(z - sd) - normal::cdf(-sd * std::f64::consts::FRAC_1_SQRT_2);
        (observed + shift) * (2.0 * normal::cdf(z) - 1.0) - 2.0 * slope * mass
    }
}

impl std::fmt::Display for Transform {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Identity => f.write_str("none"),
            Self::Scale(scale) => write!(f, "scale={scale:?}"),
            Self::Log(0.0) => f.write_str("log"),
            Self::Log(shift) => write!(f, "log+{shift:?}"),
        }
    }
}

impl std::str::FromStr for Transform {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let plain = text.to_lowercase().replace(' ', "");
        let parse_number =
            |prefix: &str| plain.strip_prefix(prefix)?.parse().ok().filter(|it| (1e-200..=1e200).contains(it));
        let transform = match plain.as_str() {
            "none" => Some(Self::Identity),
            "log" => Some(Self::Log(0.0)),
            _ => parse_number("log+").map(Self::Log).or_else(|| parse_number("scale=").map(Self::Scale)),
        };
        let reason =
            || format!("must be auto, none, log, log+SHIFT or scale=DIVISOR, with a positive number, got {text:?}");
        transform.ok_or_else(|| Error::setting("transform", reason()))
    }
}

/// The transform of each input and of each target.
#[derive(Clone, Debug, PartialEq)]
pub struct Transforms {
    /// Of the inputs.
    pub inputs: Vec<Transform>,
    /// Of the targets.
    pub targets: Vec<Transform>,
}

fn check_domain(what: &'static str, transforms: &[Transform], values: MatRef<'_, f64>) -> Result<()> {
    let find_invalid = |(column, transform): (usize, &Transform)| {
        let limit = Some(transform.get_limit()).filter(|limit| limit.is_finite())?;
        let row = values.col(column).iter().position(|&value| value <= limit)?;
        Some(Error::OutsideDomain { what, row, column, value: values[(row, column)], limit })
    };
    transforms.iter().enumerate().find_map(find_invalid).map_or(Ok(()), Err)
}

impl Transforms {
    /// No transform for any column of `data`.
    pub fn identity(data: Data<'_>) -> Self {
        Self { inputs: vec![Transform::Identity; data.inputs()], targets: vec![Transform::Identity; data.targets()] }
    }

    /// Returns true if nothing is transformed.
    pub fn is_identity(&self) -> bool {
        self.inputs.iter().chain(&self.targets).all(|transform| *transform == Transform::Identity)
    }

    /// The latent inputs.
    pub fn apply_to_inputs(&self, x: MatRef<'_, f64>) -> Result<Mat<f64>> {
        check_domain("inputs", &self.inputs, x)?;
        Ok(Mat::from_fn(x.nrows(), x.ncols(), |i, k| self.inputs[k].apply(x[(i, k)])))
    }

    /// The inputs in the data's units.
    pub fn invert_inputs(&self, latent: MatRef<'_, f64>) -> Mat<f64> {
        Mat::from_fn(latent.nrows(), latent.ncols(), |i, k| self.inputs[k].invert(latent[(i, k)]))
    }

    /// Fails at the first value that lies outside the domain of a logarithm.
    pub fn check(&self, data: Data<'_>) -> Result<()> {
        check_domain("inputs", &self.inputs, data.x())?;
        check_domain("targets", &self.targets, data.y())
    }

    /// The latent rows. Known noise is carried over to first order.
    pub fn apply(&self, data: Data<'_>) -> Result<OwnedData> {
        self.check(data)?;
        let latent = data.map_values(|k, value| self.inputs[k].apply(value), |t, value| self.targets[t].apply(value));
        let (Some(known), true) = (data.noise(), self.targets.iter().any(|it| *it != Transform::Identity)) else {
            return Ok(latent);
        };
        if data.targets() > 1 {
            return Err(Error::Unsupported(
                "targets that share a model at different scales take no known noise".into(),
            ));
        }
        let convert = |(variance, &value): (&f64, &f64)| variance * self.targets[0].differentiate(value).powi(2);
        let noise: Vec<f64> = known.iter().zip(data.y().col(0).iter()).map(convert).collect();
        Ok(latent.view().with_noise(&noise)?.to_owned())
    }

    /// What turns the log density of the latent targets into that of the targets `y`.
    pub fn sum_log_derivatives(&self, y: MatRef<'_, f64>) -> f64 {
        let sum = |(transform, column): (&Transform, sparsegp_core::faer::ColRef<'_, f64>)| {
            column.iter().map(|&value| transform.differentiate(value).ln()).sum::<f64>()
        };
        self.targets.iter().zip(y.col_iter()).map(sum).sum()
    }
}

/// The normal latent values of one target at some queries, and their map to its units.
#[derive(Clone, Debug)]
pub struct TargetPrediction {
    /// The latent mean and variances.
    pub latent: Prediction,
    /// The target's transform.
    pub transform: Transform,
}

impl TargetPrediction {
    /// One for each target of `latent`. Those past the end of `transforms` have none.
    pub fn split(latent: &Prediction, target_count: usize, transforms: &[Transform]) -> Vec<Self> {
        let select = |target| {
            let (variance, noisy_variance) = (latent.variance.clone(), latent.noisy_variance.clone());
            let latent = Prediction { mean: latent.mean_of(target).to_vec(), variance, noisy_variance };
            Self { latent, transform: transforms.get(target).copied().unwrap_or_default() }
        };
        (0..target_count).map(select).collect()
    }

    /// Adds each query's known noise variance, in the target's units, if there is any.
    pub fn with_known_noise(mut self, variances: Option<&[f64]>) -> Self {
        let Prediction { mean, noisy_variance, .. } = &mut self.latent;
        for ((sum, &mean), known) in noisy_variance.iter_mut().zip(&*mean).zip(variances.unwrap_or_default()) {
            *sum += known * self.transform.differentiate(self.transform.invert(mean)).powi(2);
        }
        self
    }

    /// The distribution of an observation at each query.
    pub fn list_forecasts(&self) -> impl Iterator<Item = Forecast> {
        let Prediction { mean, variance, noisy_variance } = &self.latent;
        (0..mean.len()).map(|row| self.transform.forecast(mean[row], variance[row], noisy_variance[row]))
    }

    /// The mean and variances in the target's units.
    pub fn to_prediction(&self) -> Prediction {
        let (mean, variance, noisy_variance) =
            self.list_forecasts().map(|it| (it.mean, it.variance, it.observed_variance)).collect();
        Prediction { mean, variance, noisy_variance }
    }

    /// The gradients of the mean and of the variance without noise in the target's units, given the latent ones.
    pub(crate) fn chain_gradients(&self, d_mean: MatRef<'_, f64>, d_variance: MatRef<'_, f64>) -> TargetGradients {
        let (Self { latent, transform }, (row_count, input_count)) = (self, d_mean.shape());
        let is_log = matches!(transform, Transform::Log(_));
        let get_slope = |i: usize| transform.compute_mean(latent.mean[i], latent.noisy_variance[i]).1;
        // The mean of a log-normal value also rises with the latent variance.
        let d_level = |i, k| d_mean[(i, k)] + if is_log { 0.5 * d_variance[(i, k)] } else { 0.0 };
        let chain_variance = |i: usize, k: usize| {
            let variance = latent.variance[i];
            let (by_level, by_variance) = if is_log { (2.0 * variance.exp_m1(), variance.exp()) } else { (0.0, 1.0) };
            get_slope(i).powi(2) * (by_level * d_level(i, k) + by_variance * d_variance[(i, k)])
        };
        TargetGradients {
            mean: Mat::from_fn(row_count, input_count, |i, k| get_slope(i) * d_level(i, k)),
            variance: Mat::from_fn(row_count, input_count, chain_variance),
        }
    }

    /// Each forecast beside the value that was observed.
    pub fn compare(&self, observed: impl IntoIterator<Item = f64>) -> Vec<ScoredForecast> {
        let score = |(row, (forecast, observed)): (usize, (Forecast, f64))| {
            let log_density = (observed > self.transform.get_limit()).then(|| {
                let error = self.transform.apply(observed) - self.latent.mean[row];
                let latent = crate::prediction::compute_log_density(error, self.latent.noisy_variance[row]);
                latent + self.transform.differentiate(observed).ln()
            });
            let crps = self.transform.compute_crps(observed, self.latent.mean[row], self.latent.noisy_variance[row]);
            ScoredForecast { observed, forecast, log_density, crps }
        };
        self.list_forecasts().zip(observed).enumerate().map(score).collect()
    }
}

/// The prediction of several targets in their own units, with the variances of the first.
pub fn join_predictions(targets: &[TargetPrediction]) -> Prediction {
    let mut joined = targets[0].to_prediction();
    joined.mean.extend(targets[1..].iter().flat_map(TargetPrediction::list_forecasts).map(|forecast| forecast.mean));
    joined
}
