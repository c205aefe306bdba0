//! Inverting a Cholesky factor in place; faer's own routine needs two more n x n buffers.

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower, TriangularUpper};
use faer::linalg::matmul::triangular::matmul;
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::triangular::{divide_by_lower, divide_by_upper};
use super::{add_upper_product, gemm, transposed};
use crate::blocks::{map_tasks, partition_rows, ranges, split_rows, task_count};

/// Blocks up to this size are handled through a copy.
const LEAF: usize = 48;

fn half(n: usize) -> usize {
    (n / 2).next_multiple_of(24)
}

/// U ← U⁻¹, by [A B; 0 C]⁻¹ = [A⁻¹, −A⁻¹BC⁻¹; 0, C⁻¹].
pub(super) fn invert_upper(mut upper: MatMut<'_, f64>, par: Par) {
    let n = upper.nrows();
    if n <= LEAF {
        let copy = upper.to_owned();
        return invert_upper_triangular(upper.as_mut(), copy.as_ref(), Par::Seq);
    }
    let (a, mut b, _, c) = upper.split_at_mut(half(n), half(n));
    divide_by_upper(b.as_mut(), c.as_ref(), par);
    divide_by_lower(b.as_mut().transpose_mut(), a.as_ref().transpose(), par);
    b *= -1.0;
    if task_count((n as f64).powi(3) / 6.0, par) > 1 {
        let each = if par.degree() < 4 { Par::Seq } else { Par::rayon(par.degree() / 2) };
        rayon::join(|| invert_upper(a, each), || invert_upper(c, each));
    } else {
        invert_upper(a, Par::Seq);
        invert_upper(c, Par::Seq);
    }
}

/// U ← the upper triangle of U Uᵀ, by [A B; 0 C] → [AAᵀ + BBᵀ, BCᵀ; ·, CCᵀ].
pub(super) fn multiply_by_own_transpose(upper: MatMut<'_, f64>, par: Par) {
    let n = upper.nrows();
    if n <= LEAF {
        let copy = upper.to_owned();
        let (u, u_t) = (copy.as_ref(), copy.transpose());
        return matmul(upper, TriangularUpper, Accum::Replace, u, TriangularUpper, u_t, TriangularLower, 1.0, Par::Seq);
    }
    let (mut a, mut b, _, c) = upper.split_at_mut(half(n), half(n));
    multiply_by_own_transpose(a.as_mut(), par);
    add_upper_product(a, b.as_ref(), b.as_ref().transpose(), 1.0, par);
    let parts = partition_rows(b.nrows(), task_count(b.nrows() as f64 * (c.nrows() as f64).powi(2), par));
    map_tasks(split_rows(b.as_mut(), parts), |(_, rows)| multiply_by_transposed_upper(rows, c.as_ref()));
    multiply_by_own_transpose(c, par);
}

/// B ← B Cᵀ for an upper triangular C, left to right so that each strip reads only columns not yet changed.
fn multiply_by_transposed_upper(mut b: MatMut<'_, f64>, c: MatRef<'_, f64>) {
    let n = c.nrows();
    for strip in ranges(0..n, 4 * LEAF) {
        let (mut current, later) = b.as_mut().subcols_mut(strip.start, n - strip.start).split_at_col_mut(strip.len());
        let corner = transposed(c.submatrix(strip.start, strip.start, strip.len(), strip.len()));
        let old: Mat<f64> = current.to_owned();
        matmul(current.as_mut(), Rectangular, Accum::Replace, old, Rectangular, corner, TriangularLower, 1.0, Par::Seq);
        let off_diagonal = c.submatrix(strip.start, strip.end, strip.len(), n - strip.end);
        gemm(current, Accum::Add, later.as_ref(), off_diagonal.transpose(), 1.0, Par::Seq);
    }
}
