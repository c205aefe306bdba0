//! A dense prior with sites, which is the exact GP whose row i has noise 1/τᵢ.

use sparsegp_core::blocks::{all_threads, in_pool};
use sparsegp_core::faer::{MatMut, MatRef};
use sparsegp_core::linalg::{Cholesky, SquareMatrix, column, matmul, mirror_upper};
use sparsegp_core::{Result, Run, check_memory, vectorized};
use sparsegp_model::Prior;
use sparsegp_model::dense::fill_upper;

use crate::newton::{NewtonSystem, Step};
use crate::sites::{as_column, dot};

/// Three n x n buffers, for K, the factor and its inverse.
pub(crate) fn bytes(rows: usize) -> f64 {
    24.0 * (rows as f64).powi(2)
}

pub(crate) fn check_fits(rows: usize) -> Result<()> {
    let advice = "use the svgp method, whose memory does not grow with n";
    check_memory(bytes(rows), || format!("a dense approximation on {rows} rows"), advice)
}

/// The factor of C = K + diag(`noise`), where `fill` writes the upper triangle of K.
pub(crate) fn factor_with_noise(
    buffer: SquareMatrix,
    noise: &[f64],
    prior_variances: &[f64],
    run: &Run,
    fill: &(dyn Fn(MatMut<'_, f64>) + Sync),
) -> Result<Cholesky> {
    let fill = |mut matrix: MatMut<'_, f64>| {
        fill(matrix.as_mut());
        noise.iter().enumerate().for_each(|(i, noise)| matrix[(i, i)] += noise);
    };
    // Weak sites have huge variances, which must not set the size of any jitter.
    let scale = prior_variances.iter().sum::<f64>() / noise.len() as f64;
    in_pool((noise.len() as f64).powi(3), || {
        Cholesky::factorize(buffer, "covariance of the sites", 0.0, Some(scale), run, &fill)
    })
}

/// The sum of squares, in lanes so that it vectorises.
#[inline(always)]
fn squares(values: &[f64]) -> f64 {
    let ((chunks, rest), mut lanes) = (values.as_chunks::<8>(), [0.0; 8]);
    for chunk in chunks {
        for (lane, value) in lanes.iter_mut().zip(chunk) {
            *lane += value * value;
        }
    }
    lanes.iter().sum::<f64>() + rest.iter().map(|value| value * value).sum::<f64>()
}

/// Any jitter of the factor counts as a part of K.
pub(crate) struct Dense<'a> {
    kernel: SquareMatrix,
    prior_variances: Vec<f64>,
    factor: Option<Cholesky>,
    /// 1/τ.
    noise: Vec<f64>,
    run: &'a Run,
}

impl<'a> Dense<'a> {
    pub fn new(prior: &Prior, x: MatRef<'_, f64>, run: &'a Run) -> Result<Self> {
        check_fits(x.nrows())?;
        let mut kernel = SquareMatrix::zeros(x.nrows());
        fill_upper(&prior.kernel, x, kernel.view_mut());
        mirror_upper(kernel.view_mut());
        Ok(Self { kernel, prior_variances: prior.kernel.diagonal(x), factor: None, noise: Vec::new(), run })
    }

    fn factor(&self) -> &Cholesky {
        self.factor.as_ref().expect("a system is factorised before it is used")
    }

    /// The factor of C, and the noise in it.
    pub fn into_factor(self) -> (Cholesky, Vec<f64>) {
        (self.factor.expect("a system is factorised before it is used"), self.noise)
    }

    /// The variance of each fᵢ given every site but its own, 1/C⁻¹ᵢᵢ − 1/τᵢ, in n³/3 operations.
    ///
    /// For a weak site those two terms cancel. With p the variance given the earlier rows, u = p + 1/τ the squared
    /// pivot, and t the rest of C⁻¹ᵢᵢ beyond 1/u, it is (p − ut/τ)/(1 + ut), in which they do not.
    pub fn cavity_variances(&self) -> Vec<f64> {
        let (upper, inverse, n) = (self.factor().upper(), self.factor().inverse_upper(), self.noise.len());
        let (mut explained, mut later, inverse) = (vec![0.0; n], vec![0.0; n], inverse.view());
        vectorized! {
            for (j, explained) in explained.iter_mut().enumerate() {
                *explained = squares(&column(upper, j)[..j]);
                for (sum, value) in later.iter_mut().zip(&column(inverse, j)[..j]) {
                    *sum += value * value;
                }
            }
        }
        let variance = |i: usize| {
            let (prior, ut) = (self.prior_variances[i] + self.factor().added(), upper[(i, i)].powi(2) * later[i]);
            ((prior - explained[i] - ut * self.noise[i]) / (1.0 + ut)).max(1e-16 * prior)
        };
        (0..n).map(variance).collect()
    }
}

impl NewtonSystem for Dense<'_> {
    fn factorize(&mut self, precisions: &[f64]) -> Result<()> {
        let buffer = self.factor.take().map_or_else(|| SquareMatrix::zeros(precisions.len()), Cholesky::into_buffer);
        self.noise = precisions.iter().map(|precision| precision.recip()).collect();
        let fill = |mut matrix: MatMut<'_, f64>| matrix.copy_from_triangular_upper(self.kernel.view());
        self.factor = Some(factor_with_noise(buffer, &self.noise, &self.prior_variances, self.run, &fill)?);
        Ok(())
    }

    fn solve(&self, residual: &[f64]) -> Result<Step> {
        self.run.check()?;
        let mut alpha = as_column(&residual.iter().zip(&self.noise).map(|(r, noise)| r * noise).collect::<Vec<_>>());
        self.factor().solve(alpha.as_mut());
        let (product, alpha) =
            (matmul(self.kernel.view().transpose(), alpha.as_ref(), all_threads()), alpha.col_as_slice(0));
        // Kα = (ρ − α)/τ. The rounding of the first can exceed a strong site's sd, and the second cancels at a weak site.
        let compute_f = |i: usize| match self.noise[i] < self.prior_variances[i] {
            true => (residual[i] - alpha[i]) * self.noise[i],
            false => product[(i, 0)] + self.factor().added() * alpha[i],
        };
        Ok(Step { f: (0..alpha.len()).map(compute_f).collect(), weights: alpha.to_vec() })
    }

    fn solve_newton(&self, derivatives: &[f64], position: &Step) -> Result<Step> {
        self.solve(&derivatives.iter().zip(&position.weights).map(|(g, alpha)| g - alpha).collect::<Vec<_>>())
    }

    fn compute_prior_product(&self, left: &Step, right: &Step) -> f64 {
        dot(&left.weights, &right.f)
    }

    fn count_weights(&self) -> usize {
        self.prior_variances.len()
    }

    fn log_determinant(&self) -> f64 {
        let pivots = self.factor().upper().diagonal().column_vector().iter();
        pivots.zip(&self.noise).map(|(pivot, noise)| (pivot * pivot / noise).ln()).sum()
    }
}
