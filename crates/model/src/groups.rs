//! Rows with equal inputs.

use std::hash::{DefaultHasher, Hash, Hasher};

use rayon::slice::ParallelSliceMut;
use sparsegp_core::faer::MatRef;

/// The bits of a row, equal exactly when the values are.
pub fn row_key(x: MatRef<'_, f64>, row: usize) -> impl Iterator<Item = u64> {
    // Adding zero turns −0 into 0.
    x.row(row).iter().map(|value| (value + 0.0).to_bits())
}

pub(crate) fn hash(key: impl Iterator<Item = u64>) -> u64 {
    let mut hasher = DefaultHasher::new();
    key.for_each(|bits| bits.hash(&mut hasher));
    hasher.finish()
}

/// The weights in the precision-weighted mean of observations with these noise variances, and that mean's noise
/// variance. Observations without noise share all the weight.
pub fn pool_replicates(variances: &[f64]) -> (Vec<f64>, f64) {
    let least = variances.iter().fold(f64::INFINITY, |least, &variance| variance.min(least));
    let mut weights: Vec<f64> =
        variances.iter().map(|&variance| if variance > least { least / variance } else { 1.0 }).collect();
    let total: f64 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight /= total);
    (weights, least / total)
}

/// The rows of a matrix, grouped by equal values.
#[derive(Clone, Debug)]
pub struct InputGroups {
    /// Rows in ascending order within each group.
    rows: Vec<usize>,
    starts: Vec<usize>,
}

impl InputGroups {
    /// Groups the rows in O(n log n). Groups come in the order of their first rows.
    pub fn new(x: MatRef<'_, f64>) -> Self {
        let mix = |state: u64, bits: u64| (state.rotate_left(32) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut keyed: Vec<(u64, usize)> = (0..x.nrows()).map(|row| (row_key(x, row).fold(0, mix), row)).collect();
        keyed.par_sort_unstable();
        let (compare, mut repeated) =
            (|a: &(u64, usize), b: &(u64, usize)| row_key(x, a.1).cmp(row_key(x, b.1)), Vec::new());
        for candidates in keyed.chunk_by_mut(|a, b| a.0 == b.0).filter(|candidates| candidates.len() > 1) {
            candidates.sort_by(compare);
            repeated.extend(candidates.chunk_by(|a, b| compare(a, b).is_eq()).filter(|group| group.len() > 1));
        }
        repeated.sort_unstable_by_key(|group| group[0].1);
        let mut is_repeat = vec![false; x.nrows()];
        repeated.iter().flat_map(|group| &group[1..]).for_each(|&(_, row)| is_repeat[row] = true);
        let mut repeated = repeated.into_iter().peekable();
        Self::from_runs((0..x.nrows()).filter(|&row| !is_repeat[row]).map(|first| {
            let later = repeated.next_if(|group| group[0].1 == first).map_or(&[][..], |group| &group[1..]);
            std::iter::once(first).chain(later.iter().map(|&(_, row)| row))
        }))
    }

    /// Each row as a group of its own.
    pub fn of_single_rows(row_count: usize) -> Self {
        Self { rows: (0..row_count).collect(), starts: (0..=row_count).collect() }
    }

    /// Groups that are already known, each with its rows in ascending order.
    pub fn from_runs(runs: impl Iterator<Item = impl Iterator<Item = usize>>) -> Self {
        let mut groups = Self { rows: Vec::new(), starts: vec![0] };
        for run in runs {
            groups.rows.extend(run);
            groups.starts.push(groups.rows.len());
        }
        groups
    }

    /// The rows of one group.
    pub fn get(&self, group: usize) -> &[usize] {
        &self.rows[self.starts[group]..self.starts[group + 1]]
    }

    /// The rows of each group.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[usize]> {
        self.starts.array_windows().map(|&[start, end]| &self.rows[start..end])
    }
}
