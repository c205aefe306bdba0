//! Matrices taken as lists of long vectors.

use std::ops::Range;

use sparsegp_core::blocks::{all_threads, map_tasks, ranges, split_columns, task_count};
use sparsegp_core::faer::{Mat, MatRef, Par, concat};
use sparsegp_core::linalg::{column, column_mut};
use sparsegp_core::{Result, Run};

/// The columns of `left`, then those of `right`.
pub fn hstack(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    concat![[left, right]]
}

/// Cuts `count` columns of `height` numbers into blocks of at most 32 MB, or of eight columns.
pub fn column_blocks(count: usize, height: usize) -> impl Iterator<Item = Range<usize>> {
    let max_width = ((1 << 22) / height).clamp(8, 512);
    ranges(0..count, count.div_ceil(count.div_ceil(max_width).max(1)))
}

/// Cuts `count` columns that take `operations` each into a range for each thread that is worth using.
pub fn partition_columns(count: usize, operations: f64) -> impl Iterator<Item = Range<usize>> {
    ranges(0..count, count.div_ceil(task_count(count as f64 * operations, all_threads())))
}

/// Maps the columns in parallel, and checks `run` before each. With fewer columns than threads, `transform` may use
/// threads too.
pub fn map_columns(
    columns: MatRef<'_, f64>,
    operations: f64,
    run: &Run,
    transform: impl Fn(&[f64], Par) -> Vec<f64> + Sync,
) -> Result<Mat<f64>> {
    let (mut out, count) = (Mat::zeros(columns.nrows(), columns.ncols()), columns.ncols());
    let par = if count < all_threads().degree() { all_threads() } else { Par::Seq };
    let results =
        map_tasks(split_columns(out.as_mut(), partition_columns(count, operations)), |(partition, mut out)| {
            for (index, j) in partition.enumerate() {
                run.check()?;
                column_mut(&mut out, index).copy_from_slice(&transform(column(columns, j), par));
            }
            Ok(())
        });
    results.into_iter().collect::<Result<()>>().map(|()| out)
}
