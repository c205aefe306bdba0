//! Rows that are split among the ranks of a [`Communicator`].
//!
//! A row's *global index* is its number among all rows, as if they had been assigned to the ranks round-robin. If they
//! were, random choices fall on the same rows however many ranks there are.

use faer::{Mat, MatRef};

use super::{Data, OwnedData};
use crate::Communicator;
use crate::linalg::entries_mut;

/// Where one rank's rows lie among all.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split<'a> {
    communicator: Communicator<'a>,
    total: usize,
    /// Every rank has this many rows. Those past it come last, one rank after another.
    common_rows: usize,
    /// The global index of this rank's first row past `common_rows`.
    surplus_start: usize,
}

impl Split<'_> {
    pub fn whole(rows: usize) -> Self {
        Self { communicator: Communicator::default(), total: rows, common_rows: rows, surplus_start: rows }
    }
}

impl<'a> Data<'a> {
    /// Makes these rows one rank's partition of the rows on `communicator`. Every rank must call it, and then make the
    /// same fit.
    pub fn among(self, communicator: Communicator<'a>) -> Self {
        let counts: Vec<usize> =
            communicator.all_gather(vec![self.rows() as f64]).into_iter().map(|rows| rows as usize).collect();
        let common_rows = counts.iter().copied().fold(self.rows(), usize::min);
        let surplus_start = common_rows * communicator.ranks()
            + counts[..communicator.rank()].iter().map(|rows| rows - common_rows).sum::<usize>();
        Self { split: Split { communicator, total: counts.iter().sum(), common_rows, surplus_start }, ..self }
    }

    /// The ranks that hold the rows. Blocks and copies belong to their rank alone.
    pub fn communicator(&self) -> Communicator<'a> {
        self.split.communicator
    }

    /// The number of rows on all ranks together, n.
    pub fn total_rows(&self) -> usize {
        self.split.total
    }

    /// The global index of one of this rank's rows.
    pub fn global_index(&self, row: usize) -> usize {
        let Split { communicator, common_rows, surplus_start, .. } = self.split;
        if row < common_rows {
            row * communicator.ranks() + communicator.rank()
        } else {
            surplus_start + row - common_rows
        }
    }

    /// The row at a global index, if this rank holds it.
    pub fn find_local_row(&self, global_index: usize) -> Option<usize> {
        let Split { communicator, common_rows, surplus_start, .. } = self.split;
        if global_index < common_rows * communicator.ranks() {
            return (global_index % communicator.ranks() == communicator.rank())
                .then_some(global_index / communicator.ranks());
        }
        Some(common_rows + global_index.checked_sub(surplus_start)?).filter(|&row| row < self.rows())
    }

    /// A copy, on every rank, of the rows at these global indices.
    pub fn all_gather_rows(&self, global_indices: &[usize]) -> OwnedData {
        let rows: Vec<Option<usize>> =
            global_indices.iter().map(|&global_index| self.find_local_row(global_index)).collect();
        let own = |values: MatRef<'_, f64>| {
            Mat::from_fn(rows.len(), values.ncols(), |i, k| rows[i].map_or(0.0, |row| values[(row, k)]))
        };
        let (mut x, mut y) = (own(self.x), own(self.y));
        let [mut noise, mut exposure]: [Option<Vec<f64>>; 2] = [self.noise, self.exposure]
            .map(|values| values.map(|values| rows.iter().map(|row| row.map_or(0.0, |row| values[row])).collect()));
        let per_row = noise.iter_mut().chain(&mut exposure).flatten();
        self.communicator().sum(entries_mut(&mut x).chain(entries_mut(&mut y)).chain(per_row));
        OwnedData { x, y, noise, exposure }
    }

    /// A copy, on every rank, of all rows or of a few thousand. They depend on no seed, and fall in with no period.
    pub fn gather_sample(&self) -> OwnedData {
        const MAX_ROWS: usize = 2048;
        let total = self.total_rows();
        let locate = |index: usize| {
            let (start, end) = (index * total / MAX_ROWS, (index + 1) * total / MAX_ROWS);
            start + ((index as f64 * std::f64::consts::GOLDEN_RATIO).fract() * (end - start) as f64) as usize
        };
        let indices: Vec<usize> =
            if total > MAX_ROWS { (0..MAX_ROWS).map(locate).collect() } else { (0..total).collect() };
        self.all_gather_rows(&indices)
    }
}
