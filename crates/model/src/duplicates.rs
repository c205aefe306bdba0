//! Rows that duplicate another, and would otherwise prove that there is no noise.

use std::collections::HashMap;

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Data, OwnedData, Quantiles, list_other_rows};

use crate::groups::{InputGroups, hash, row_key};

/// The groups in one message, from all ranks together.
const MESSAGE_GROUPS: usize = 1 << 15;

/// A target that more than this fraction of distinct rows share is so common that ties in it may be chance.
const COMMON_FRACTION: f64 = 0.02;
/// Such ties are chance if at least this many rows at repeated inputs disagree, for each one that ties.
const MIN_REPLICATES_PER_TIE: f64 = 0.05;
/// With this many copies for each row at an input whose rows disagree, ties among those rows are copies too.
const MIN_COPIES_PER_REPLICATE: f64 = 0.5;
/// Near copies agree in each input to this fraction of the rows' usual spacing, and in each target to this fraction of
/// its interquartile range.
const INPUT_TOLERANCE: f64 = 0.03;
const TARGET_TOLERANCE: f64 = 1e-4;
/// Fewer near copies than this fraction of the rows may be chance, and cannot collapse the noise.
const MIN_NEAR_COPY_FRACTION: f64 = 0.03;

/// The status of a rank's rows at one input.
#[derive(Clone, Copy, PartialEq)]
enum DuplicateStatus {
    /// They are all equal, and the first stands for them.
    Representative,
    /// They differ, so the noise shows and ties may be chance. All stay.
    Replicates,
    /// They equal an earlier row on another rank.
    Duplicates,
}

/// The bits of a row's targets and known noise.
fn outcome(data: Data<'_>, row: usize) -> impl Iterator<Item = u64> {
    row_key(data.y(), row).chain(data.noise().map(|noise| (noise[row] + 0.0).to_bits()))
}

/// The fraction of distinct rows that has each common target, by the hash of that target.
fn find_common_targets(sample: &OwnedData) -> HashMap<u64, f64> {
    let (groups, mut counts) = (InputGroups::new(sample.view().x()), HashMap::new());
    groups.iter().for_each(|rows| *counts.entry(hash(row_key(sample.view().y(), rows[0]))).or_insert(0) += 1);
    let to_fraction = |count: usize| count as f64 / groups.iter().len() as f64;
    let repeated = counts.into_iter().filter(|&(_, count)| count > 2).map(|(key, count)| (key, to_fraction(count)));
    repeated.filter(|&(_, fraction)| fraction > COMMON_FRACTION).collect()
}

/// For each row, a hash of the cell that it lies in. A cell's width in each column is `tolerance` times the interquartile
/// range in `sample`, which no outlier can widen.
fn hash_cells(values: MatRef<'_, f64>, sample: MatRef<'_, f64>, tolerance: f64) -> Mat<f64> {
    let measure = |column: Quantiles| (column.get(0.5), tolerance * (column.get(0.75) - column.get(0.25)));
    let cells: Vec<(f64, f64)> = sample.col_iter().map(Quantiles::of_column).map(measure).collect();
    let locate = |(&value, &(median, width)): (&f64, &(f64, f64))| {
        (if width > 0.0 { ((value - median) / width).round() } else { value } + 0.0).to_bits()
    };
    Mat::from_fn(values.nrows(), 1, |row, _| (hash(values.row(row).iter().zip(&cells).map(locate)) >> 11) as f64)
}

/// The rows to keep, if some are copies of others, exactly or up to rounding.
pub(crate) fn find_distinct_rows(data: Data<'_>) -> Option<Vec<usize>> {
    let (sample, communicator) = (data.gather_sample(), data.communicator());
    let common = find_common_targets(&sample);
    let get_fraction =
        |row| if common.is_empty() { 0.0 } else { common.get(&hash(row_key(data.y(), row))).copied().unwrap_or(0.0) };
    let exact = find_copies(data, &get_fraction);
    let spacing = INPUT_TOLERANCE * (data.total_rows() as f64).powf(-1.0 / data.inputs() as f64);
    let x = hash_cells(data.x(), sample.view().x(), spacing);
    let y = hash_cells(data.y(), sample.view().y(), TARGET_TOLERANCE);
    // A near tie in a common target says nothing.
    let near = find_copies(data.with_columns(x.as_ref(), y.as_ref()), &|row| get_fraction(row).ceil());
    let [exact_count, near_count] = [&exact, &near].map(|rows| communicator.sum_count(data.rows() - rows.0.len()));
    let min_count = (MIN_NEAR_COPY_FRACTION * data.total_rows() as f64).max(near.1 as f64).max(1.0);
    if near_count as f64 > exact_count as f64 + min_count {
        return Some(near.0.into_iter().filter(|row| exact.0.binary_search(row).is_ok()).collect());
    }
    (exact_count > 0).then_some(exact.0)
}

/// The rows that equal an earlier one at an input whose rows all agree, and the number of rows at other repeated inputs.
fn list_ties(data: Data<'_>) -> (Vec<usize>, usize) {
    let groups = InputGroups::new(data.x());
    let agrees = |group: &[usize]| group[1..].iter().all(|&row| outcome(data, row).eq(outcome(data, group[0])));
    let mut statuses: Vec<DuplicateStatus> = groups
        .iter()
        .map(|rows| if agrees(rows) { DuplicateStatus::Representative } else { DuplicateStatus::Replicates })
        .collect();
    if data.communicator().ranks() > 1 {
        compare_with_other_ranks(data, &groups, &mut statuses);
    }
    let (mut ties, mut replicates) = (Vec::new(), 0);
    for (group, status) in groups.iter().zip(statuses) {
        match status {
            DuplicateStatus::Representative => ties.extend(&group[1..]),
            DuplicateStatus::Replicates => replicates += group.len(),
            DuplicateStatus::Duplicates => ties.extend(group),
        }
    }
    (ties, replicates)
}

/// The rows that are not copies, and the number of replicates on all ranks. A copy is equal in inputs, targets and
/// known noise to all other rows at its input, and not by chance. `get_fraction` tells how common a row's target is.
///
/// If most rows are replicates, the data are a replicated design, and every tie is taken for chance.
fn find_copies(data: Data<'_>, get_fraction: &dyn Fn(usize) -> f64) -> (Vec<usize>, usize) {
    let ((mut ties, replicates), communicator) = (list_ties(data), data.communicator());
    let (replicates, tie_count) = (communicator.sum_count(replicates), communicator.sum_count(ties.len()));
    // A tie in a target that most rows share is never evidence of a copy.
    let max_fraction = if replicates as f64 >= MIN_REPLICATES_PER_TIE * tie_count as f64 { 0.0 } else { 0.5 };
    ties.retain(|&row| 2 * replicates <= data.total_rows() && get_fraction(row) <= max_fraction);
    // Where copying is this evident, an uncommon tie among replicates is a copy too.
    if replicates > 0 && communicator.sum_count(ties.len()) as f64 >= MIN_COPIES_PER_REPLICATE * replicates as f64 {
        let hash_row = |row: usize, _| (hash(row_key(data.x(), row).chain(outcome(data, row))) >> 11) as f64;
        let keys = Mat::from_fn(data.rows(), 1, hash_row);
        let (repeated, _) = list_ties(data.with_columns(keys.as_ref(), data.y()));
        ties.extend(repeated.into_iter().filter(|&row| get_fraction(row) == 0.0));
    }
    ties.sort_unstable();
    (list_other_rows(data.rows(), &ties), replicates)
}

/// The ranks exchange two hashes and a global index for each group. A row counts as a duplicate only if all 106
/// bits agree.
fn compare_with_other_ranks(data: Data<'_>, groups: &InputGroups, statuses: &mut [DuplicateStatus]) {
    const DISAGREE: f64 = -1.0;
    let exact = |hash: u64| (hash >> 11) as f64;
    let summary = |(group, status): (&[usize], &DuplicateStatus)| {
        let inputs = || row_key(data.x(), group[0]);
        let whole = if *status == DuplicateStatus::Representative {
            exact(hash(inputs().chain(outcome(data, group[0]))))
        } else {
            DISAGREE
        };
        [exact(hash(inputs())), whole, data.global_index(group[0]) as f64]
    };
    let own: Vec<[f64; 3]> = groups.iter().zip(&*statuses).map(summary).collect();
    let by_inputs: HashMap<u64, usize> = own.iter().enumerate().map(|(group, own)| (own[0] as u64, group)).collect();
    let (communicator, mut unsent) =
        (data.communicator(), own.chunks(MESSAGE_GROUPS.div_ceil(data.communicator().ranks())));
    while !communicator.all(unsent.len() == 0) {
        for &[inputs, whole, global_index] in
            communicator.all_gather(unsent.next().unwrap_or_default().concat()).as_chunks().0
        {
            let Some(&group) = by_inputs.get(&(inputs as u64)) else { continue };
            if whole != own[group][1] {
                statuses[group] = DuplicateStatus::Replicates;
            } else if global_index < own[group][2] && statuses[group] == DuplicateStatus::Representative {
                statuses[group] = DuplicateStatus::Duplicates;
            }
        }
    }
}
