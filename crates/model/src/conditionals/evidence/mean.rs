//! The mean's coefficients by generalized least squares.

use sparsegp_core::faer::{Accum, Mat, Par};
use sparsegp_core::linalg::{Cholesky, gemm, matmul};
use sparsegp_core::{Mean, Result, Run};

use super::VecchiaEvidence;

/// Divides a slope evenly among collinear inputs.
const REGRESSOR_JITTER: f64 = 1e-12;

impl VecchiaEvidence {
    /// Moves the level of each plane of the mean, and any slopes, to where the evidence is greatest.
    pub fn fit_mean(&mut self, run: &Run) -> Result<()> {
        self.update_features(run)?;
        let Mean::Planes(mut planes) = self.prior.mean.clone() else { return Ok(()) };
        let (x, targets, origin) = (self.ordered.view().x(), planes.len(), planes[0].origin.clone());
        let scales: Vec<f64> =
            self.prior.input_std().iter().map(|&std| if std > 0.0 { std.recip() } else { 0.0 }).collect();
        // The residuals, a constant, and the standardised inputs if the planes have slopes.
        let columns =
            Mat::from_fn(x.nrows(), targets + 1 + origin.len(), |i, column| match column.checked_sub(targets + 1) {
                Some(k) => (x[(i, k)] - origin[k]) * scales[k],
                None if column == targets => 1.0,
                None => self.residuals[(i, column)],
            });
        let chunks = self.standardize(&columns, run)?;
        let statistics = self.sum_statistics(&chunks, run)?;
        // The columns' inner products under C⁻¹, by the Woodbury identity.
        let mut products = -matmul(statistics.projected.transpose(), statistics.solve(run)?.weights.as_ref(), Par::Seq);
        for chunk in &chunks {
            gemm(products.as_mut(), Accum::Add, chunk.values.transpose(), chunk.values.as_ref(), 1.0, Par::Seq);
        }
        let mut steps = products.get(targets.., ..targets).to_owned();
        match Cholesky::of(products.get(targets.., targets..), "regressors' covariance", REGRESSOR_JITTER, None, run) {
            Ok(factor) => factor.solve(steps.as_mut()),
            // The kernel explains these regressors to rounding, so that any coefficients serve.
            Err(error) if error.is_numerical() => return Ok(()),
            Err(error) => return Err(error),
        }
        for (plane, steps) in planes.iter_mut().zip(steps.col_iter()) {
            plane.level += steps[0];
            plane.slopes.iter_mut().enumerate().for_each(|(k, slope)| *slope += steps[k + 1] * scales[k]);
        }
        self.prior.mean = Mean::Planes(planes);
        self.residuals = self.prior.mean.residual(self.ordered.view());
        Ok(())
    }
}
