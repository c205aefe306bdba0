//! The points that a search must not propose again: those of its batch, and those measured without noise.

use std::sync::OnceLock;

use sparsegp_core::Scales;

use super::domain::AxisKind;
use super::region::Region;
use crate::{AsMatrix, Mat, Posterior, Result};

/// A point is known exactly if a new observation's variance is below this fraction of the measured values'.
const NOISE_FREE_FRACTION: f64 = 1e-5;
/// The same for a noise at its floor, as a multiple of that noise.
const NOISE_FLOOR_MULTIPLE: f64 = 3.0;

pub struct Repeats<'a> {
    posterior: &'a Posterior,
    region: &'a Region<'a>,
    /// The model's rows within the bounds. A grid lists its gaps too, which their variance tells apart.
    measured: Mat<f64>,
    /// For each of those, whether measuring it again would reveal nothing. A variance can cost a solve, so it is lazy.
    is_known: Vec<OnceLock<Result<bool>>>,
    max_known_variance: f64,
    pub batch: Vec<Vec<f64>>,
}

impl<'a> Repeats<'a> {
    pub fn new(posterior: &'a Posterior, region: &'a Region<'a>, target: usize) -> Result<Self> {
        // A low-rank model keeps no rows, but knows its function best at its inducing points.
        let rows = posterior.training_inputs().or(posterior.inducing_points());
        let (measured, mut max_known_variance) = (region.select_rows_within(rows), 0.0);
        if let Some(rows) = rows.filter(|_| measured.nrows() > 0) {
            let stride = rows.nrows().div_ceil(256);
            let sample = Mat::from_fn(rows.nrows() / stride, rows.ncols(), |i, k| rows[(i * stride, k)]);
            let means = &posterior.predict_mean(&sample)?[target * sample.nrows()..][..sample.nrows()];
            let variance = Scales::of_inputs(means.as_matrix()).input_std[0].powi(2);
            let floor = if posterior.report().noise_at_floor { posterior.prior().noise.value() } else { 0.0 };
            max_known_variance = (NOISE_FREE_FRACTION * variance).max(NOISE_FLOOR_MULTIPLE * floor);
        }
        // Measurements repeat exactly, whatever noise was learnt. Another copy would leave the model as it is.
        if posterior.report().duplicates > 0 {
            max_known_variance = f64::INFINITY;
        }
        let is_known = vec![OnceLock::new(); measured.nrows()];
        Ok(Self { posterior, region, measured, is_known, max_known_variance, batch: Vec::new() })
    }

    /// The most points that can be excluded.
    pub fn count_points(&self) -> usize {
        self.measured.nrows() + self.batch.len()
    }

    /// Returns true if `point` has the discrete values of an excluded one, and each continuous value within `separation`
    /// of its, as a fraction of the region's distance for that input.
    pub fn contains(&self, point: &[f64], separation: f64) -> Result<bool> {
        // However many points are excluded, most of a continuous input stays free.
        let separation = separation.min(0.2 / self.count_points() as f64);
        let is_close = |k: usize, other: f64| match &self.region.domain.axes[k] {
            axis if axis.kind == AxisKind::Continuous => {
                (point[k] - other).abs() <= separation * self.region.distances[k]
            }
            _ => point[k] == other,
        };
        if self.batch.iter().any(|other| (0..point.len()).all(|k| is_close(k, other[k]))) {
            return Ok(true);
        }
        for (row, is_known) in self.is_known.iter().enumerate() {
            let check_variance = || {
                let prediction = self.posterior.predict(&self.measured.subrows(row, 1))?;
                Ok(prediction.noisy_variance[0] <= self.max_known_variance)
            };
            if (0..point.len()).all(|k| is_close(k, self.measured[(row, k)]))
                && is_known.get_or_init(check_variance).clone()?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
