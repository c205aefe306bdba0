//! Working through rows in blocks, on all cores, with sums that do not depend on scheduling.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::Once;

use faer::{MatMut, MatRef, Par};
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use crate::Result;

/// Rows per block: a multiple of the matrix product's register tiles, and no power of two, which would
/// make columns collide in the cache.
pub const BLOCK_ROWS: usize = 432;

/// Fewer operations than this are not worth another thread.
const TASK_OPERATIONS: f64 = 5e5;

/// Permission to use every thread of the current rayon pool.
pub fn all_threads() -> Par {
    Par::rayon(0)
}

/// Into how many tasks a job of this many operations should be cut.
pub fn task_count(operations: f64, par: Par) -> usize {
    ((operations / TASK_OPERATIONS) as usize).clamp(1, par.degree())
}

static ALLOCATOR_TUNING: Once = Once::new();

/// Keeps later fits from raising the thresholds of glibc's allocator, for a library in another program's process.
pub fn disable_allocator_tuning() {
    ALLOCATOR_TUNING.call_once(|| ());
}

/// Runs a job with many parallel steps on a pool thread, where each fork is far cheaper than from outside.
pub fn in_pool<T: Send>(operations: f64, job: impl FnOnce() -> T + Send) -> T {
    if operations < 8.0 * TASK_OPERATIONS {
        return job();
    }
    // glibc hands freed memory back to the system unless it has seen a larger block freed, and every step of a
    // fit would then fault its m x m matrices in again. This block is never touched.
    ALLOCATOR_TUNING.call_once(|| drop(std::hint::black_box(Vec::<u8>::with_capacity(30 << 20))));
    rayon::scope(|_| job())
}

/// Maps `items` in parallel and in order; a single item stays on this thread.
pub fn map_tasks<I: Send, T: Send>(items: Vec<I>, task: impl Fn(I) -> T + Sync + Send) -> Vec<T> {
    if items.len() <= 1 {
        items.into_iter().map(task).collect()
    } else {
        items.into_par_iter().with_max_len(1).map(task).collect()
    }
}

/// Cuts `rows` into consecutive ranges of at most `size`.
pub fn ranges(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(size.max(1)).map(move |start| start..end.min(start + size.max(1)))
}

/// Consecutive rows of `matrix` that stay in the cache, so that a pass column by column reads rows that are stored one
/// after the other, as NumPy's are, only once.
pub fn iterate_row_blocks(matrix: MatRef<'_, f64>) -> impl Iterator<Item = MatRef<'_, f64>> {
    let size = if matrix.row_stride() == 1 { matrix.nrows() } else { BLOCK_ROWS };
    ranges(0..matrix.nrows(), size).map(move |rows| matrix.get(rows, ..))
}

/// Cuts `0..rows` into at most `tasks` ranges of nearly equal size, in whole vectors.
pub fn partition_rows(rows: usize, tasks: usize) -> impl Iterator<Item = Range<usize>> {
    ranges(0..rows, rows.div_ceil(tasks).next_multiple_of(8))
}

/// Splits a matrix at consecutive row ranges that start from 0.
pub fn split_rows<'a>(
    mut matrix: MatMut<'a, f64>,
    parts: impl Iterator<Item = Range<usize>>,
) -> Vec<(Range<usize>, MatMut<'a, f64>)> {
    let mut pieces = Vec::new();
    for rows in parts {
        let (top, rest) = matrix.split_at_row_mut(rows.len());
        pieces.push((rows, top));
        matrix = rest;
    }
    pieces
}

/// Splits a matrix at consecutive column ranges that start from 0.
pub fn split_columns<'a>(
    matrix: MatMut<'a, f64>,
    parts: impl Iterator<Item = Range<usize>>,
) -> Vec<(Range<usize>, MatMut<'a, f64>)> {
    let pieces = split_rows(matrix.transpose_mut(), parts);
    pieces.into_iter().map(|(columns, piece)| (columns, piece.transpose_mut())).collect()
}

/// Sums over rows. Each thread runs `sum` on its partition, and the results are merged as a tree.
pub fn map_reduce_rows<T: Send>(
    rows: usize,
    operations: f64,
    sum: impl Fn(Range<usize>) -> Result<T> + Sync,
    merge: impl Fn(&mut T, T) + Sync,
) -> Result<T> {
    type Sum<'a, T> = &'a (dyn Fn(Range<usize>) -> Result<T> + Sync);
    fn tree<T: Send>(parts: &[Range<usize>], sum: Sum<'_, T>, merge: &(dyn Fn(&mut T, T) + Sync)) -> Result<T> {
        if parts.len() <= 1 {
            return sum(parts.first().cloned().unwrap_or(0..0));
        }
        let (left, right) = parts.split_at(parts.len() / 2);
        let (left, right) = rayon::join(|| tree(left, sum, merge), || tree(right, sum, merge));
        let mut total = left?;
        merge(&mut total, right?);
        Ok(total)
    }
    tree(&partition_rows(rows, task_count(operations, all_threads())).collect::<Vec<_>>(), &sum, &merge)
}

/// Cuts a thread's partition into equal blocks of at most [`BLOCK_ROWS`], so that none is a thin remainder.
pub fn blocks_of(partition: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let count = partition.len().div_ceil(BLOCK_ROWS).max(1);
    ranges(partition.clone(), partition.len().div_ceil(count).next_multiple_of(24))
}

/// Fills `out` block by block on all threads. Each thread makes one `scratch` and reuses it.
pub fn fill_rows<S>(
    out: MatMut<'_, f64>,
    operations: f64,
    scratch: impl Fn() -> S + Sync,
    fill: impl Fn(Range<usize>, MatMut<'_, f64>, &mut S) + Sync,
) {
    let Ok(()) = try_fill_rows::<S, Infallible>(out, operations, scratch, |rows, block, scratch| {
        fill(rows, block, scratch);
        Ok(())
    });
}

/// As [`fill_rows`], where each thread stops at its first error.
pub fn try_fill_rows<S, E: Send>(
    out: MatMut<'_, f64>,
    operations: f64,
    scratch: impl Fn() -> S + Sync,
    fill: impl Fn(Range<usize>, MatMut<'_, f64>, &mut S) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let parts = partition_rows(out.nrows(), task_count(operations, all_threads()));
    let results = map_tasks(split_rows(out, parts), |(partition, out)| {
        let mut scratch = scratch();
        split_rows(out, blocks_of(0..partition.len())).into_iter().try_for_each(|(rows, block)| {
            fill(partition.start + rows.start..partition.start + rows.end, block, &mut scratch)
        })
    });
    results.into_iter().collect()
}
