use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularUpper};
use faer::linalg::matmul::{matmul as faer_matmul, triangular};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::transposed;
use crate::blocks::{map_tasks, partition_rows, ranges, split_columns, split_rows, task_count};

/// Columns of a right-hand side that are repacked at a time.
const PACKED_COLUMNS: usize = 256;
/// Operations per task past which a job is cut finer than one piece per thread, to even out slow cores.
const LONG_TASK: f64 = 2e9;

/// Whether faer would gain more from contiguous columns in `rhs` than the copy costs.
fn worth_packing(rows: usize, rhs: MatRef<'_, f64>) -> bool {
    rhs.row_stride() != 1 && rows >= 96 && rhs.nrows() >= 96
}

fn sequential_gemm(to: MatMut<'_, f64>, accum: Accum, lhs: MatRef<'_, f64>, rhs: MatRef<'_, f64>, scale: f64) {
    if !worth_packing(to.nrows(), rhs) {
        return faer_matmul(to, accum, lhs, rhs, scale, Par::Seq);
    }
    for (columns, to) in split_columns(to, ranges(0..rhs.ncols(), PACKED_COLUMNS)) {
        let packed = transposed(rhs.subcols(columns.start, columns.len()).transpose());
        sequential_gemm(to, accum, lhs, packed.as_ref(), scale);
    }
}

/// Replaces `to` by, or adds to it, `scale · lhs · rhs`.
pub fn gemm(to: MatMut<'_, f64>, accum: Accum, lhs: MatRef<'_, f64>, rhs: MatRef<'_, f64>, scale: f64, par: Par) {
    let (rows, columns) = to.shape();
    let tasks = task_count(2.0 * (rows * columns) as f64 * lhs.ncols() as f64, par);
    if tasks == 1 {
        sequential_gemm(to, accum, lhs, rhs, scale);
    } else if rows >= columns {
        map_tasks(split_rows(to, partition_rows(rows, tasks)), |(part, to)| {
            sequential_gemm(to, accum, lhs.subrows(part.start, part.len()), rhs, scale);
        });
    } else {
        map_tasks(split_columns(to, partition_rows(columns, tasks)), |(part, to)| {
            sequential_gemm(to, accum, lhs, rhs.subcols(part.start, part.len()), scale);
        });
    }
}

/// `lhs · rhs` as a new matrix.
pub fn matmul(lhs: MatRef<'_, f64>, rhs: MatRef<'_, f64>, par: Par) -> Mat<f64> {
    let mut result = Mat::zeros(lhs.nrows(), rhs.ncols());
    gemm(result.as_mut(), Accum::Replace, lhs, rhs, 1.0, par);
    result
}

/// Sets `to` to `lhs` times the upper triangle of `upper`, in half the operations of a full product.
pub fn matmul_upper(to: MatMut<'_, f64>, lhs: MatRef<'_, f64>, upper: MatRef<'_, f64>, par: Par) {
    let tasks = task_count(lhs.nrows() as f64 * (upper.nrows() as f64).powi(2), par);
    map_tasks(split_rows(to, partition_rows(lhs.nrows(), tasks)), |(rows, to)| {
        let lhs = lhs.subrows(rows.start, rows.len());
        triangular::matmul(to, Rectangular, Accum::Replace, lhs, Rectangular, upper, TriangularUpper, 1.0, Par::Seq);
    });
}

/// Adds the upper triangle of `scale · lhs · rhs` to that of `to`, in half the operations of a full product.
pub fn add_upper_product(to: MatMut<'_, f64>, lhs: MatRef<'_, f64>, rhs: MatRef<'_, f64>, scale: f64, par: Par) {
    let n = to.nrows();
    let operations = (n as f64).powi(2) * lhs.ncols() as f64;
    let tasks = task_count(operations, par);
    let packs = worth_packing(n, rhs);
    let pieces =
        tasks * if packs { n.div_ceil(tasks * PACKED_COLUMNS) } else { 1 + (operations / LONG_TASK) as usize / tasks };
    // Cuts at square roots give every strip of columns the same area.
    let cut = |piece: usize| ((n as f64 * (piece as f64 / pieces as f64).sqrt()) as usize).next_multiple_of(8).min(n);
    let strips =
        split_columns(to, (0..pieces).map(|piece| cut(piece)..cut(piece + 1)).filter(|strip| !strip.is_empty()));
    let update = |(strip, to): (std::ops::Range<usize>, MatMut<'_, f64>)| {
        let rhs = rhs.subcols(strip.start, strip.len());
        let packed = packs.then(|| transposed(rhs.transpose()));
        let rhs = packed.as_ref().map_or(rhs, Mat::as_ref);
        let (above, corner) = to.subrows_mut(0, strip.end).split_at_row_mut(strip.start);
        sequential_gemm(above, Accum::Add, lhs.subrows(0, strip.start), rhs, scale);
        let lhs = lhs.subrows(strip.start, strip.len());
        triangular::matmul(corner, TriangularUpper, Accum::Add, lhs, Rectangular, rhs, Rectangular, scale, Par::Seq);
    };
    if tasks == 1 {
        strips.into_iter().for_each(update);
    } else {
        map_tasks(strips, update);
    }
}

/// Makes the columns orthonormal by Gram-Schmidt, which keeps Gaussian columns uniformly oriented.
pub fn orthonormal_columns(mut matrix: MatMut<'_, f64>) {
    for j in 0..matrix.ncols() {
        let (earlier, mut next) = matrix.as_mut().subcols_mut(0, j + 1).split_at_col_mut(j);
        let overlap = matmul(earlier.as_ref().transpose(), next.as_ref(), Par::Seq);
        sequential_gemm(next.as_mut(), Accum::Add, earlier.as_ref(), overlap.as_ref(), -1.0);
        let length = next.norm_l2();
        next /= length;
    }
}
