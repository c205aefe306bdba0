//! A sparse approximation P = RᵀR to G, the precision of the gaps given the rows (Vecchia's approximation).
//!
//! Take the gaps in order, and predict each from some rows and earlier gaps nearby. Its error over that error's
//! standard deviation is nearly independent of the others, and its weights on the gaps are a row of the triangular R.
//! The ordering goes from the coarsest lattice of every 2ᵏth cell to the finest, so that a few neighbours span a gap of
//! any width. It depends on the layout alone, which keeps P smooth in the hyperparameters.

use std::cmp::Reverse;

use sparsegp_core::blocks::{map_tasks, ranges};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::Cholesky;
use sparsegp_core::{Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;

use super::layout::Layout;
use crate::columns::map_columns;

/// The number of nearest cells that are candidates on a gap's own lattice.
const OWN_LATTICE_NEIGHBOURS: usize = 48;
/// The same on each finer lattice.
const FINER_LATTICE_NEIGHBOURS: usize = 12;
/// Gaps in one task.
const TASK_GAPS: usize = 256;

#[derive(Debug)]
struct Row {
    /// The index among the layout's gaps.
    gap: usize,
    diagonal: f64,
    /// The entries at earlier gaps.
    earlier: Vec<(usize, f64)>,
}

/// The rows of R, in elimination order.
#[derive(Debug)]
pub struct Neighbours(Vec<Row>);

/// The shortest `count` offsets between cells, shortest first, in steps along each axis.
fn find_shortest_offsets(layout: &Layout, count: usize) -> Vec<Vec<isize>> {
    let mut offsets = vec![Vec::new()];
    for axis in &layout.axes {
        let max_step = count.min(axis.values.len() - 1) as isize;
        offsets =
            offsets.iter().flat_map(|known| (-max_step..=max_step).map(|step| [known, &[step][..]].concat())).collect();
        offsets.sort_by_key(|steps| steps.iter().map(|step| step * step).sum::<isize>());
        offsets.truncate(count + 1);
    }
    offsets.split_off(1)
}

/// The greatest k for which the cell is on the lattice of every 2ᵏth value of each axis.
fn coarseness(layout: &Layout, cell: usize) -> u32 {
    layout.axis_indices(cell).map(usize::trailing_zeros).fold(layout.axes[0].values.len().ilog2(), u32::min)
}

impl Neighbours {
    pub fn new(kernel: &AnyKernel, noise: f64, layout: &Layout, run: &Run) -> Result<Self> {
        let mut order: Vec<usize> = (0..layout.gaps.len()).collect();
        order.sort_by_cached_key(|&gap| (Reverse(coarseness(layout, layout.gaps[gap])), layout.gaps[gap]));
        let mut positions = vec![None; layout.size()];
        order.iter().enumerate().for_each(|(position, &gap)| positions[layout.gaps[gap]] = Some(position));

        let offsets = find_shortest_offsets(layout, OWN_LATTICE_NEIGHBOURS);
        let row = |position: usize| {
            let (gap, cell) = (order[position], layout.gaps[order[position]]);
            let (level, indices) = (coarseness(layout, cell), layout.axis_indices(cell).collect::<Vec<_>>());
            let mut cells = Vec::new();
            for k in 0..=level {
                let offsets =
                    offsets.iter().take(if k == level { OWN_LATTICE_NEIGHBOURS } else { FINER_LATTICE_NEIGHBOURS });
                let near = offsets.filter_map(|steps| layout.offset_cell(&indices, steps, 1 << k));
                cells.extend(near.filter(|&other| positions[other] < Some(position)));
            }
            cells.sort_unstable();
            cells.dedup();
            cells.push(cell);

            // The last row of L⁻¹ gives the last cell's standardised error.
            let (points, size) = (gather_rows(layout.points.as_ref().as_ref(), &cells), cells.len());
            let mut covariance = Mat::zeros(size, size);
            kernel.cross(points.as_ref(), points.as_ref(), covariance.as_mut());
            (0..size).for_each(|i| covariance[(i, i)] += noise);
            let mut weights = Mat::from_fn(size, 1, |i, _| f64::from(i == size - 1));
            Cholesky::of(covariance.as_ref(), "covariance near a gap", 0.0, None, run)?.solve_upper(weights.as_mut());
            let earlier = (0..size - 1).filter_map(|i| Some((order[positions[cells[i]]?], weights[(i, 0)])));
            Ok(Row { gap, diagonal: weights[(size - 1, 0)], earlier: earlier.collect() })
        };
        let parts = map_tasks(ranges(0..order.len(), TASK_GAPS).collect(), |range| range.map(&row).collect());
        Ok(Self(parts.into_iter().collect::<Result<Vec<Vec<Row>>>>()?.into_iter().flatten().collect()))
    }

    /// log |P|.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.iter().map(|row| row.diagonal.ln()).sum::<f64>()
    }

    fn transform_columns(
        &self,
        columns: MatRef<'_, f64>,
        run: &Run,
        change: impl Fn(&mut [f64]) + Sync,
    ) -> Result<Mat<f64>> {
        // An entry that is looked up takes as long as a hundred operations of a matrix product.
        map_columns(columns, (100 * OWN_LATTICE_NEIGHBOURS * self.0.len()) as f64, run, |column, _| {
            let mut values = column.to_vec();
            change(&mut values);
            values
        })
    }

    /// P⁻¹ times each column.
    pub fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.transform_columns(columns, run, |x| {
            for Row { gap, diagonal, earlier } in self.0.iter().rev() {
                x[*gap] /= diagonal;
                let own = x[*gap];
                earlier.iter().for_each(|&(other, weight)| x[other] -= weight * own);
            }
            for Row { gap, diagonal, earlier } in &self.0 {
                x[*gap] = (x[*gap] - earlier.iter().map(|&(other, weight)| weight * x[other]).sum::<f64>()) / diagonal;
            }
        })
    }

    /// Rᵀ times each column, which gives independent signs the covariance P.
    pub fn correlate(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.transform_columns(columns, run, |x| {
            for Row { gap, diagonal, earlier } in &self.0 {
                let own = x[*gap];
                x[*gap] *= diagonal;
                earlier.iter().for_each(|&(other, weight)| x[other] += weight * own);
            }
        })
    }
}
