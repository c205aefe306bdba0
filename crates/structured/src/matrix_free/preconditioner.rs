//! P = A Aᵀ + D, where A is a partial Cholesky factor of the kernel matrix.
//!
//! D is the noise plus the mean residual variance, diag(K − A Aᵀ). With the noise alone, the directions that A captures
//! would get eigenvalues of 1 in P⁻¹C, far below all the rest; this puts them in the middle.

use rand::RngExt;
use rand_distr::StandardNormal;
use sparsegp_core::blocks::all_threads;
use sparsegp_core::faer::{Accum, Mat, MatRef};
use sparsegp_core::linalg::{Cholesky, add_upper_product, gemm, matmul, scale_rows};
use sparsegp_core::{Data, Random, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::Select;
use sparsegp_model::{Basis, Prior};

/// The rank whose 3nk² operations equal about fifteen steps, within 512 MB.
pub fn default_rank(rows: usize) -> usize {
    ((200.0 * rows as f64).sqrt() as usize).min(((1 << 26) / rows.max(1)).max(64)).min(rows)
}

/// At most `rank` rows, by randomly pivoted Cholesky.
pub fn select_pivots(prior: &Prior, data: Data<'_>, rank: usize, run: &Run) -> Result<Mat<f64>> {
    match rank {
        0 => Ok(Mat::zeros(0, data.inputs())),
        _ => Select::RpCholesky.choose(prior, data, rank, run),
    }
}

#[derive(Debug)]
pub struct Preconditioner {
    /// D^-½.
    scales: Vec<f64>,
    /// S = D^-½ A.
    features: Mat<f64>,
    /// Of I + SᵀS.
    inner: Cholesky,
}

impl Preconditioner {
    pub fn new(kernel: &AnyKernel, x: MatRef<'_, f64>, pivots: Mat<f64>, noise: &[f64], run: &Run) -> Result<Self> {
        let rank = pivots.nrows();
        let mut features = match rank {
            0 => Mat::zeros(x.nrows(), 0),
            _ => Basis::at_points(kernel, pivots, run)?.features(kernel, x, run)?,
        };
        let residual_variance =
            (kernel.diagonal(x).iter().sum::<f64>() - features.squared_norm_l2()).max(0.0) / x.nrows() as f64;
        let scales: Vec<f64> = noise.iter().map(|noise| (noise + residual_variance).sqrt().recip()).collect();
        scale_rows(features.as_mut(), &scales);
        let mut inner = Mat::identity(rank, rank);
        add_upper_product(inner.as_mut(), features.transpose(), features.as_ref(), 1.0, all_threads());
        Ok(Self { scales, features, inner: Cholesky::of(inner.as_ref(), "preconditioner", 0.0, None, run)? })
    }

    /// P⁻¹b = D^-½ (I − S (I + SᵀS)⁻¹ Sᵀ) D^-½ b.
    pub fn solve(&self, columns: MatRef<'_, f64>) -> Mat<f64> {
        let mut solved = columns.to_owned();
        scale_rows(solved.as_mut(), &self.scales);
        let mut inner = matmul(self.features.transpose(), solved.as_ref(), all_threads());
        self.inner.solve(inner.as_mut());
        gemm(solved.as_mut(), Accum::Add, self.features.as_ref(), inner.as_ref(), -1.0, all_threads());
        scale_rows(solved.as_mut(), &self.scales);
        solved
    }

    pub fn log_determinant(&self) -> f64 {
        self.inner.log_determinant() - 2.0 * self.scales.iter().map(|scale| scale.ln()).sum::<f64>()
    }

    /// Normal columns with covariance P.
    pub fn sample(&self, count: usize, random: &mut Random) -> Mat<f64> {
        let mut normals = |rows| Mat::<f64>::from_fn(rows, count, |_, _| random.sample(StandardNormal));
        let (mut columns, weights) = (normals(self.scales.len()), normals(self.features.ncols()));
        gemm(columns.as_mut(), Accum::Add, self.features.as_ref(), weights.as_ref(), 1.0, all_threads());
        scale_rows(columns.as_mut(), &self.scales.iter().map(|scale| scale.recip()).collect::<Vec<_>>());
        columns
    }
}
