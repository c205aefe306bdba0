//! Passes over the kernel matrix, a tile at a time. Each tile above the diagonal also serves for its mirror image.

use std::ops::Range;

use sparsegp_core::blocks::{all_threads, map_tasks, ranges, task_count};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{add_row_dots, add_scaled, gemm};
use sparsegp_core::{Parameters, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::{BasisFunctions, Prior};

use crate::columns::hstack;

/// The side of a tile, which stays in the second-level cache.
const TILE: usize = 240;
/// With more columns than this the kernel is the lesser cost, and not worth a copy of the result for each thread.
const MAX_MIRRORED_COLUMNS: usize = 40;

/// Visits the tiles on and above the diagonal. It checks `run` before each. A task has its own sum and
/// buffer, and a fixed set of tiles, so the sums do not depend on scheduling.
fn sum_upper_tiles<T: Send>(
    (rows, entry_operations): (usize, f64),
    run: &Run,
    zero: impl Fn() -> T + Sync,
    visit: impl Fn(Range<usize>, Range<usize>, MatMut<'_, f64>, &mut T) + Sync,
) -> Result<Vec<T>> {
    let tasks = task_count(0.5 * (rows as f64).powi(2) * entry_operations, all_threads());
    let sums = map_tasks((0..tasks).collect(), |task| {
        let (mut sum, mut tile) = (zero(), Mat::zeros(rows.min(TILE), rows.min(TILE)));
        let tiles = ranges(0..rows, TILE).flat_map(|j| ranges(0..j.end, TILE).map(move |i| (i, j.clone())));
        for (i, j) in tiles.skip(task).step_by(tasks) {
            run.check()?;
            let tile = tile.get_mut(..i.len(), ..j.len());
            visit(i, j, tile, &mut sum);
        }
        Ok(sum)
    });
    sums.into_iter().collect()
}

/// Adds K · `columns` to `out`, where K is the kernel matrix of `x`.
pub fn add_kernel_product(
    kernel: &AnyKernel,
    x: MatRef<'_, f64>,
    columns: MatRef<'_, f64>,
    mut out: MatMut<'_, f64>,
    run: &Run,
) -> Result<()> {
    if columns.ncols() > MAX_MIRRORED_COLUMNS {
        // The caller reports the steps of the solve, which the progress of one product would hide.
        return BasisFunctions::at_points(kernel, x).add_weighted(x, columns, out, &run.without_progress());
    }
    let zero = || Mat::zeros(x.nrows(), columns.ncols());
    let parts = sum_upper_tiles((x.nrows(), kernel.entry_operations(x.ncols())), run, zero, |i, j, mut tile, sum| {
        kernel.cross(x.get(i.clone(), ..), x.get(j.clone(), ..), tile.as_mut());
        gemm(sum.get_mut(i.clone(), ..), Accum::Add, tile.as_ref(), columns.get(j.clone(), ..), 1.0, Par::Seq);
        if i != j {
            gemm(sum.get_mut(j, ..), Accum::Add, tile.as_ref().transpose(), columns.get(i, ..), 1.0, Par::Seq);
        }
    })?;
    parts.into_iter().for_each(|part| out += part);
    Ok(())
}

/// The gradient of Σⱼ uⱼᵀ (K + noise) vⱼ in the prior's parameters.
pub fn pair_gradient(
    prior: &Prior,
    x: MatRef<'_, f64>,
    u: MatRef<'_, f64>,
    v: MatRef<'_, f64>,
    run: &Run,
) -> Result<Vec<f64>> {
    let (count, left, right) = (prior.params().len(), hstack(u, v), hstack(v, u));
    let size = (x.nrows(), 2.0 * prior.kernel.entry_operations(x.ncols()));
    let visit = |i: Range<usize>, j: Range<usize>, mut tile: MatMut<'_, f64>, sum: &mut Vec<f64>| {
        let (rows, columns) = (left.get(i.clone(), ..), right.get(j.clone(), ..).transpose());
        gemm(tile.as_mut(), Accum::Replace, rows, columns, if i == j { 0.5 } else { 1.0 }, Par::Seq);
        prior.kernel.cross_vjp(x.get(i, ..), x.get(j, ..), tile.as_ref(), sum, None);
    };
    let (mut gradient, mut diagonal) = (vec![0.0; count], vec![0.0; x.nrows()]);
    sum_upper_tiles(size, run, || vec![0.0; count - 1], visit)?
        .iter()
        .for_each(|part| add_scaled(&mut gradient, 1.0, part));
    add_row_dots(&mut diagonal, u, v, 1.0);
    prior.noise_vjp(x, &diagonal, &mut gradient);
    Ok(gradient)
}
