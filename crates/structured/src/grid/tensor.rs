//! Products with a Kronecker product of matrices, without forming it.
//!
//! A vector over the cells is a matrix with a row for each value of the first axis. Multiplying its transpose by that
//! axis's matrix also moves the axis to the back, so doing this for each in turn applies the Kronecker product.

use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::gemm;

/// `values` as a matrix of `rows` rows.
pub fn unfold(values: &[f64], rows: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, rows, values.len() / rows)
}

/// Multiplies by ⊗ᵢ Mᵢᵀ.
pub fn apply_kronecker<'a>(
    matrices: impl Iterator<Item = MatRef<'a, f64>>,
    mut values: Vec<f64>,
    par: Par,
) -> Vec<f64> {
    let mut next = vec![0.0; values.len()];
    for matrix in matrices {
        let from = unfold(&values, matrix.nrows()).transpose();
        gemm(
            MatMut::from_column_major_slice_mut(&mut next, from.nrows(), from.ncols()),
            Accum::Replace,
            from,
            matrix,
            1.0,
            par,
        );
        std::mem::swap(&mut values, &mut next);
    }
    values
}

pub fn square_entries(matrix: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)].powi(2))
}
