use faer::{Mat, MatMut, MatRef};

use crate::blocks::ranges;
use crate::vectorized;

/// A transpose reads and writes this many columns at a time, so that both stay in the cache.
const TRANSPOSE_TILE: usize = 8;

/// Column `j` as a slice.
///
/// # Panics
/// If the matrix is not stored by columns.
#[inline]
pub fn column(matrix: MatRef<'_, f64>, j: usize) -> &[f64] {
    matrix.col(j).try_as_col_major().expect("the matrix is stored by columns").as_slice()
}

/// Column `j` as a mutable slice.
///
/// # Panics
/// If the matrix is not stored by columns.
#[inline]
pub fn column_mut<'a>(matrix: &'a mut MatMut<'_, f64>, j: usize) -> &'a mut [f64] {
    matrix.as_mut().col_mut(j).try_as_col_major_mut().expect("the matrix is stored by columns").as_slice_mut()
}

/// The inner product of column `j` of `a` and of `b`.
#[inline]
pub fn column_dot(a: MatRef<'_, f64>, b: MatRef<'_, f64>, j: usize) -> f64 {
    a.col(j).transpose() * b.col(j)
}

/// Adds `scale` times `values` to `sums`.
#[inline]
pub fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

/// Multiplies each of `values` by its entry in `factors`.
pub fn multiply_entries(values: &mut [f64], factors: &[f64]) {
    vectorized! {
        for (value, factor) in values.iter_mut().zip(factors) {
            *value *= factor;
        }
    }
}

/// Multiplies row i by `factors[i]`.
pub fn scale_rows(mut matrix: MatMut<'_, f64>, factors: &[f64]) {
    vectorized! {
        for j in 0..matrix.ncols() {
            for (value, factor) in column_mut(&mut matrix, j).iter_mut().zip(factors) {
                *value *= factor;
            }
        }
    }
}

/// Sets row i of `to` to `factors[i]` times that of `from`.
pub fn copy_scaled_rows(mut to: MatMut<'_, f64>, from: MatRef<'_, f64>, factors: &[f64]) {
    vectorized! {
        for j in 0..to.ncols() {
            for ((to, from), factor) in column_mut(&mut to, j).iter_mut().zip(column(from, j)).zip(factors) {
                *to = from * factor;
            }
        }
    }
}

/// Adds `scale` times the dot product of row i of `a` and of `b` to `sums[i]`.
pub fn add_row_dots(sums: &mut [f64], a: MatRef<'_, f64>, b: MatRef<'_, f64>, scale: f64) {
    let mut dots = vec![0.0; sums.len()];
    vectorized! {
        for j in 0..a.ncols() {
            for ((dot, a), b) in dots.iter_mut().zip(column(a, j)).zip(column(b, j)) {
                *dot += a * b;
            }
        }
    }
    sums.iter_mut().zip(dots).for_each(|(sum, dot)| *sum += scale * dot);
}

/// The sum of the diagonal.
pub fn trace(matrix: MatRef<'_, f64>) -> f64 {
    matrix.diagonal().column_vector().iter().sum()
}

pub(super) fn copy_transposed(mut to: MatMut<'_, f64>, from: MatRef<'_, f64>) {
    for rows in ranges(0..to.nrows(), TRANSPOSE_TILE) {
        if rows.len() < TRANSPOSE_TILE || from.row_stride() != 1 || to.row_stride() != 1 {
            to.as_mut().subrows_mut(rows.start, rows.len()).copy_from(from.subcols(rows.start, rows.len()).transpose());
            continue;
        }
        let sources: [&[f64]; TRANSPOSE_TILE] = std::array::from_fn(|k| &column(from, rows.start + k)[..to.ncols()]);
        for j in 0..to.ncols() {
            let line = &mut column_mut(&mut to, j)[rows.start..][..TRANSPOSE_TILE];
            line.iter_mut().zip(&sources).for_each(|(to, source)| *to = source[j]);
        }
    }
}

/// The transpose, stored by columns.
pub fn transposed(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(matrix.ncols(), matrix.nrows());
    copy_transposed(result.as_mut(), matrix);
    result
}

/// Copies the upper triangle onto the lower.
pub fn mirror_upper(mut matrix: MatMut<'_, f64>) {
    let n = matrix.nrows();
    if n <= 2 * TRANSPOSE_TILE {
        for j in 0..n {
            for i in j + 1..n {
                matrix[(i, j)] = matrix[(j, i)];
            }
        }
        return;
    }
    let half = (n / 2).next_multiple_of(TRANSPOSE_TILE);
    let (first, above, below, second) = matrix.split_at_mut(half, half);
    copy_transposed(below, above.as_ref());
    mirror_upper(first);
    mirror_upper(second);
}

/// Every entry, column by column.
pub fn entries_mut(matrix: &mut Mat<f64>) -> impl Iterator<Item = &mut f64> {
    matrix.col_iter_mut().flat_map(|column| column.iter_mut())
}
