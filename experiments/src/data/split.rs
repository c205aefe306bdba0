//! Divides rows into training and test rows.

use std::collections::HashMap;
use std::ops::Range;

use faer::Mat;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use sparsegp::likelihood::Target;

use super::{Rows, Source};
use crate::config::{Data, Holdout};
use crate::error::{Result, ensure};
use crate::stats::mean_and_sd;

/// Training and test rows. Training rows are in random order, so the first n are a random sample.
#[derive(Clone, Debug)]
pub struct Split {
    /// The rows that models see.
    pub train: Rows,
    /// The rows that they are scored on.
    pub test: Rows,
}

const DEFAULT_TEST_ROWS: usize = 2000;

pub(super) fn split(source: &Source, data: &Data, rng: &mut impl Rng) -> Result<Split> {
    let (rows, total) = (&source.rows, source.rows.y.len());
    let indicators = source.list_indicator_groups();
    let (train_rows, test_rows) = (data.train_rows.map(usize::from), data.test_rows.map(usize::from));
    let (mut train, test) = if let Some(file) = &source.test {
        let (row_count, found) = (test_rows.unwrap_or(file.y.len()), file.y.len());
        ensure!(row_count <= found, Data, "`test_rows` is {row_count}, but the test file has {found} rows");
        ((0..total).collect(), file.take(&shuffled(found, rng)[..row_count]))
    } else {
        let spare = train_rows.map_or(total / 5, |train_rows| total.saturating_sub(train_rows));
        let row_count = test_rows.unwrap_or(spare.clamp(1, DEFAULT_TEST_ROWS));
        let needed = row_count.saturating_add(train_rows.unwrap_or(2));
        ensure!(
            needed <= total,
            Data,
            "{} training and {row_count} test rows need more than the {total} rows that there are",
            needed - row_count
        );
        let (order, row_count) = match data.split {
            Holdout::Random => (shuffled(total, rng), row_count),
            Holdout::Region => (by_distance(rows, rng.random_range(0..total), &indicators), row_count),
            Holdout::Last => order_by_recency(source, row_count)?,
        };
        let (train, test) = hold_out(rows, &order, row_count);
        ensure!(
            !test.is_empty(),
            Data,
            "every row has more than {row_count} copies, so none can be held out; raise `test_rows`"
        );
        (train, rows.take(&test))
    };
    train.shuffle(rng);
    let row_count = train_rows.unwrap_or(train.len());
    ensure!(row_count <= train.len(), Data, "`train_rows` is {row_count}, but there are {} rows", train.len());
    let mut split = Split { train: rows.take(&train[..row_count]), test };
    if data.standardize {
        split.standardize(source.likelihood.target() == Target::Real, &indicators);
    }
    Ok(split)
}

fn shuffled(count: usize, rng: &mut impl Rng) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(rng);
    order
}

/// All rows, nearest to `centre` first, with each input measured in its standard deviations.
fn by_distance(rows: &Rows, centre: usize, indicators: &[Range<usize>]) -> Vec<usize> {
    let mut distances = vec![0.0; rows.y.len()];
    for (j, (_, scale)) in list_input_scales(&rows.x, indicators).into_iter().enumerate() {
        let column = rows.x.col_as_slice(j);
        distances.iter_mut().zip(column).for_each(|(sum, x)| *sum += ((x - column[centre]) / scale).powi(2));
    }
    let mut order: Vec<usize> = (0..distances.len()).collect();
    order.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
    order
}

/// All rows, the latest first, and how many of them to hold out: `row_count`, less any whose time a training row has.
fn order_by_recency(source: &Source, row_count: usize) -> Result<(Vec<usize>, usize)> {
    let mut order: Vec<usize> = (0..source.rows.y.len()).rev().collect();
    let Some(column) = source.find_time_column()? else { return Ok((order, row_count)) };
    let times = source.rows.x.col_as_slice(column);
    order.sort_by(|&a, &b| times[b].total_cmp(&times[a]));
    let later_count = order.partition_point(|&row| times[row] > times[order[row_count]]);
    let name = &source.inputs[column];
    ensure!(later_count > 0, Data, "more than {row_count} rows have the latest {name:?}; raise `test_rows`");
    Ok((order, later_count))
}

/// Holds out up to `row_count` rows from the front of `order`.
/// Copies of a row stay together, since a test row that was also trained on would flatter every method.
fn hold_out(rows: &Rows, order: &[usize], row_count: usize) -> (Vec<usize>, Vec<usize>) {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut group_of: HashMap<Vec<u64>, usize> = HashMap::with_capacity(order.len());
    for &row in order {
        let values = rows.x.row(row).iter().chain([&rows.y[row]]).map(|value| (value + 0.0).to_bits()).collect();
        let group = *group_of.entry(values).or_insert(groups.len());
        if group == groups.len() {
            groups.push(Vec::new());
        }
        groups[group].push(row);
    }
    let (mut train, mut test) = (Vec::new(), Vec::new());
    for group in groups {
        if test.len() + group.len() <= row_count { &mut test } else { &mut train }.extend(group);
    }
    (train, test)
}

/// The mean, and the standard deviation or 1 for a constant column.
fn scale_of(column: &[f64]) -> (f64, f64) {
    let (mean, sd) = mean_and_sd(column);
    (mean, if sd > 0.0 { sd } else { 1.0 })
}

/// The mean and scale of each column. Indicators stay 0 and 1, so that all levels stay equally far apart.
fn list_input_scales(x: &Mat<f64>, indicators: &[Range<usize>]) -> Vec<(f64, f64)> {
    let is_indicator = |j: usize| indicators.iter().any(|group| group.contains(&j));
    (0..x.ncols()).map(|j| if is_indicator(j) { (0.0, 1.0) } else { scale_of(x.col_as_slice(j)) }).collect()
}

impl Split {
    fn standardize(&mut self, with_target: bool, indicators: &[Range<usize>]) {
        let inputs = list_input_scales(&self.train.x, indicators);
        let (centre, scale) = if with_target { scale_of(&self.train.y) } else { (0.0, 1.0) };
        for rows in [&mut self.train, &mut self.test] {
            rows.x = Mat::from_fn(rows.y.len(), inputs.len(), |i, j| (rows.x[(i, j)] - inputs[j].0) / inputs[j].1);
            rows.y.iter_mut().for_each(|y| *y = (*y - centre) / scale);
        }
    }
}
