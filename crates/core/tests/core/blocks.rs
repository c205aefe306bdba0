use std::ops::Range;

use sparsegp_core::Error;
use sparsegp_core::blocks::{BLOCK_ROWS, blocks_of, fill_rows, map_reduce_rows, partition_rows, ranges, try_fill_rows};
use sparsegp_core::faer::{Mat, MatMut};

use crate::support::{assert_close, for_each_pool};

/// Enough operations for a task on every thread.
const LARGE_JOB: f64 = 1e12;

fn list_row_counts() -> impl Iterator<Item = usize> {
    [1, 8, 24, BLOCK_ROWS, 2 * BLOCK_ROWS, 3 * BLOCK_ROWS].into_iter().flat_map(|edge| edge - 1..=edge + 1)
}

#[track_caller]
fn assert_covers(parts: &[Range<usize>], rows: Range<usize>) {
    assert!(parts.iter().all(|part| !part.is_empty()), "{parts:?}");
    assert!(parts.iter().cloned().flatten().eq(rows.clone()), "{parts:?} for {rows:?}");
}

#[test]
fn ranges_cover_each_row_once() {
    for row_count in list_row_counts() {
        for size in [0, 1, 7, 8, BLOCK_ROWS] {
            let parts: Vec<_> = ranges(5..5 + row_count, size).collect();
            assert_covers(&parts, 5..5 + row_count);
            assert!(parts.iter().all(|part| part.len() <= size.max(1)));
        }
    }
}

#[test]
fn partitions_cover_each_row_once_and_start_on_whole_vectors() {
    for row_count in 0..=3 * BLOCK_ROWS + 1 {
        for task_count in 1..=5 {
            let parts: Vec<_> = partition_rows(row_count, task_count).collect();
            assert_covers(&parts, 0..row_count);
            assert!(parts.len() <= task_count, "{parts:?} for {task_count} tasks");
            assert!(parts.iter().all(|part| part.start % 8 == 0));
        }
    }
}

#[test]
fn blocks_cover_a_partition_with_the_fewest_that_fit() {
    for row_count in 0..=3 * BLOCK_ROWS + 1 {
        let blocks: Vec<_> = blocks_of(8..8 + row_count).collect();
        assert_covers(&blocks, 8..8 + row_count);
        assert_eq!(blocks.len(), row_count.div_ceil(BLOCK_ROWS));
        assert!(blocks.iter().all(|block| block.len() <= BLOCK_ROWS));
    }
}

#[test]
fn map_reduce_merges_every_partition_in_order() {
    for_each_pool(|| {
        for row_count in list_row_counts() {
            let list_partitions =
                |operations| map_reduce_rows(row_count, operations, |rows| Ok(vec![rows]), Vec::extend).unwrap();
            let partitions = list_partitions(LARGE_JOB);
            assert!(partitions.iter().cloned().flatten().eq(0..row_count), "{partitions:?}");
            assert!(row_count < BLOCK_ROWS || partitions.len() == rayon::current_num_threads());
            assert_eq!(list_partitions(1.0), std::slice::from_ref(&(0..row_count)));
        }
    });
}

#[test]
fn map_reduce_returns_the_error_of_any_partition() {
    for_each_pool(|| {
        for failing_row in [0, 50, 99] {
            let sum = |rows: Range<usize>| if rows.contains(&failing_row) { Err(Error::Cancelled) } else { Ok(()) };
            assert_eq!(map_reduce_rows(100, LARGE_JOB, sum, |(), ()| ()), Err(Error::Cancelled));
        }
    });
}

/// Adds a value that identifies the entry, so that a skipped or repeated row shows.
fn add_entry_codes(rows: Range<usize>, mut block: MatMut<'_, f64>, (): &mut ()) {
    assert!(rows.len() == block.nrows() && rows.len() <= BLOCK_ROWS);
    for (i, row) in rows.enumerate() {
        (0..2).for_each(|j| block[(i, j)] += (1 + 2 * row + j) as f64);
    }
}

#[test]
fn fill_rows_writes_each_row_once_in_either_layout() {
    for_each_pool(|| {
        for row_count in list_row_counts() {
            let expected = Mat::from_fn(row_count, 2, |i, j| (1 + 2 * i + j) as f64);
            let (mut by_columns, mut by_rows) = (Mat::zeros(row_count, 2), Mat::zeros(2, row_count));
            fill_rows(by_columns.as_mut(), LARGE_JOB, || (), add_entry_codes);
            fill_rows(by_rows.as_mut().transpose_mut(), LARGE_JOB, || (), add_entry_codes);
            assert_close(by_columns.as_ref(), expected.as_ref(), 0.0);
            assert_close(by_rows.transpose(), expected.as_ref(), 0.0);
        }
    });
}

#[test]
fn try_fill_rows_stops_each_thread_at_its_first_error() {
    for_each_pool(|| {
        let mut out = Mat::zeros(6 * BLOCK_ROWS, 1);
        let fail = |rows: Range<usize>, mut block: MatMut<'_, f64>, (): &mut ()| {
            block.fill(1.0);
            Err(rows.start)
        };
        assert_eq!(try_fill_rows(out.as_mut(), LARGE_JOB, || (), fail), Err(0));
        let filled_count = out.col_as_slice(0).iter().filter(|&&value| value == 1.0).count();
        assert_eq!(filled_count, rayon::current_num_threads() * BLOCK_ROWS);
    });
}
