//! The interface between a full grid and the treatment of its gaps.

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Result, Run};
use sparsegp_model::Prior;

/// The covariance C = K + noise of all cells, factorised. Matrices have a row for each cell.
pub trait FullGridCovariance: std::fmt::Debug + Send + Sync {
    fn log_determinant(&self) -> f64;

    /// C⁻¹ times each column.
    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// K times each column.
    fn apply_kernel(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// The diagonal of C⁻¹.
    fn precisions(&self) -> Vec<f64>;

    fn log_determinant_gradient(&self, prior: &Prior) -> Vec<f64>;

    /// The gradient of Σⱼ uⱼᵀ C vⱼ.
    fn pair_gradient(&self, prior: &Prior, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>>;

    /// k(x, cells) · `weights`, if there is a faster way than to evaluate the kernel at every cell.
    fn apply_cross_kernel(
        &self,
        _prior: &Prior,
        _x: MatRef<'_, f64>,
        _weights: MatRef<'_, f64>,
        _run: &Run,
    ) -> Result<Option<Mat<f64>>> {
        Ok(None)
    }

    /// k(x, cells) C⁻¹ k(cells, x) for each row of `x`, if there is a faster way than a solve for each.
    fn compute_explained_variances(&self, _prior: &Prior, _x: MatRef<'_, f64>, _run: &Run) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }
}
