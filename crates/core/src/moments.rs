//! Ranges, means and variances of columns, over all ranks.

use std::ops::Range;

use faer::MatRef;

use crate::blocks::{all_threads, iterate_row_blocks, map_tasks, partition_rows, ranges, task_count};
use crate::{Communicator, Data, Quantiles};

/// A standard deviation is inflated if it is this many times the width between the 10% and 90% quantiles.
const MAX_STD_IN_WIDTHS: f64 = 2.0;

/// For each column, the sum of `term(column, value)` over every rank's rows.
fn column_sums(
    values: MatRef<'_, f64>,
    communicator: Communicator<'_>,
    term: impl Fn(usize, f64) -> f64 + Sync,
) -> Vec<f64> {
    let tasks = task_count(10.0 * (values.nrows() * values.ncols()) as f64, all_threads());
    let groups = ranges(0..values.ncols(), values.ncols().div_ceil(tasks)).collect();
    let sum_group = |group: Range<usize>| {
        let mut sums = vec![0.0; group.len()];
        for block in iterate_row_blocks(values) {
            for (sum, k) in sums.iter_mut().zip(group.clone()) {
                *sum = block.col(k).iter().fold(*sum, |sum, &value| sum + term(k, value));
            }
        }
        sums
    };
    let mut sums = map_tasks(groups, sum_group).concat();
    communicator.sum(&mut sums);
    sums
}

/// The least and the greatest value of each column of finite `values`.
pub fn compute_column_ranges(values: MatRef<'_, f64>, communicator: Communicator<'_>) -> Vec<(f64, f64)> {
    let empty = vec![(f64::INFINITY, f64::NEG_INFINITY); values.ncols()];
    // `min` and `max` would also test for NaN.
    let include = |(low, high): (f64, f64), (own_low, own_high): (f64, f64)| {
        (if own_low < low { own_low } else { low }, if own_high > high { own_high } else { high })
    };
    let scan = |rows: Range<usize>| {
        let mut ends = empty.clone();
        for block in iterate_row_blocks(values.get(rows, ..)) {
            for (ends, column) in ends.iter_mut().zip(block.col_iter()) {
                *ends = column.iter().fold(*ends, |ends, &value| include(ends, (value, value)));
            }
        }
        ends.into_iter().flat_map(<[f64; 2]>::from).collect::<Vec<f64>>()
    };
    let tasks = task_count(10.0 * (values.nrows() * values.ncols()) as f64, all_threads());
    let partitions = communicator.all_gather(map_tasks(partition_rows(values.nrows(), tasks).collect(), scan).concat());
    let mut ends = empty.clone();
    for (index, &pair) in partitions.as_chunks::<2>().0.iter().enumerate() {
        ends[index % values.ncols()] = include(ends[index % values.ncols()], pair.into());
    }
    ends
}

/// The means and the variances of the columns. A constant column gives exactly its value and exactly zero.
pub(crate) fn moments(values: MatRef<'_, f64>, communicator: Communicator<'_>) -> (Vec<f64>, Vec<f64>) {
    let n = communicator.sum_count(values.nrows()) as f64;
    let first = communicator.all_gather(values.row_iter().take(1).flat_map(|row| row.iter().copied()).collect());
    let excess = column_sums(values, communicator, |k, value| value - first[k]);
    let means: Vec<f64> = excess.iter().zip(&first).map(|(excess, first)| first + excess / n).collect();
    let squares = column_sums(values, communicator, |k, value| (value - means[k]).powi(2));
    (means, squares.iter().map(|squares| squares / n).collect())
}

/// The means and variances of the inputs. Where a few far values inflate a variance, they count as one width beyond
/// the bulk of the column.
pub(crate) fn compute_robust_moments(data: Data<'_>) -> (Vec<f64>, Vec<f64>) {
    let ((mut means, mut variances), sample) = (moments(data.x(), data.communicator()), data.gather_sample());
    for (k, column) in sample.view().x().col_iter().enumerate().filter(|(_, column)| column.nrows() >= 8) {
        let quantiles = Quantiles::of_column(column);
        let (low, high) = (quantiles.get(0.1), quantiles.get(0.9));
        let width = high - low;
        if width > 0.0 && variances[k] > (MAX_STD_IN_WIDTHS * width).powi(2) {
            let clamped = faer::Mat::from_fn(column.nrows(), 1, |i, _| column[i].clamp(low - width, high + width));
            let (mean, variance) = moments(clamped.as_ref(), Communicator::default());
            (means[k], variances[k]) = (mean[0], variance[0]);
        }
    }
    (means, variances)
}
