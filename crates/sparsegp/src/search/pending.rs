//! What the earlier points of a batch will reveal.
//!
//! Updating the model would not do: new rows leave the variance that a low-rank basis misses as it was, so the same
//! point would win again.

use sparsegp_core::blocks::ranges;
use sparsegp_core::faer::Par;
use sparsegp_core::linalg::Cholesky;

use super::region::Region;
use crate::{Mat, MatRef, Posterior, Result};

/// Relative to the prior variance, which sets the size of rounding errors in the posterior's.
const JITTER: f64 = 1e-13;
/// The step of central differences, relative to the distance over which an acquisition function changes.
const STEP: f64 = 1e-4;

pub struct Pending<'a> {
    posterior: &'a Posterior,
    points: Mat<f64>,
    /// Of the posterior covariance C among the points.
    factor: Cholesky,
    distances: Vec<f64>,
}

impl<'a> Pending<'a> {
    pub fn new(posterior: &'a Posterior, points: MatRef<'_, f64>, region: &Region<'_>) -> Result<Self> {
        let (covariance, scale) = (posterior.covariance(&points)?, Some(region.prior_sd.powi(2)));
        let factor = Cholesky::of(covariance.as_ref(), "covariance of the batch", JITTER, scale, posterior.run())?;
        Ok(Self { posterior, points: points.to_owned(), factor, distances: region.distances.clone() })
    }

    /// The variance at each row of `x` that the function's values at the points explain: c C⁻¹ cᵀ.
    pub fn explained(&self, x: MatRef<'_, f64>) -> Result<Vec<f64>> {
        let (p, mut explained) = (self.points.nrows(), Vec::with_capacity(x.nrows()));
        for rows in ranges(0..x.nrows(), p.max(128)) {
            let entry = |i, k| if i < p { self.points[(i, k)] } else { x[(rows.start + i - p, k)] };
            let joint = self.posterior.covariance(&Mat::from_fn(p + rows.len(), x.ncols(), entry))?;
            let mut cross = joint.get(p.., ..p).to_owned();
            self.factor.whiten_rows(cross.as_mut(), Par::Seq);
            explained.extend(cross.row_iter().map(|row| row.squared_norm_l2()));
        }
        Ok(explained)
    }

    /// The same at one point, with its gradient by central differences.
    pub fn explained_with_gradient(&self, point: MatRef<'_, f64>) -> Result<(f64, Vec<f64>)> {
        let d = point.ncols();
        let mut stencil = Mat::from_fn(2 * d + 1, d, |_, k| point[(0, k)]);
        for (k, distance) in self.distances.iter().enumerate() {
            stencil[(2 * k, k)] = (point[(0, k)] + STEP * distance).next_up();
            stencil[(2 * k + 1, k)] = (point[(0, k)] - STEP * distance).next_down();
        }
        let values = self.explained(stencil.as_ref())?;
        let derivative = |k: usize| match self.distances[k] {
            0.0 => 0.0,
            _ => (values[2 * k] - values[2 * k + 1]) / (stencil[(2 * k, k)] - stencil[(2 * k + 1, k)]),
        };
        Ok((values[2 * d], (0..d).map(derivative).collect()))
    }
}
