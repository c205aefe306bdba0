use rand::RngExt;
use sparsegp_core::blocks::{all_threads, map_tasks, partition_rows, task_count};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Random, Result, Run, gather_rows};
use sparsegp_kernel::nearest;

use super::pool::draw_distinct;

/// The seeding and the most rounds of Lloyd's algorithm, each a pass over pool x m distances.
pub(super) const PASSES: usize = 10;

fn assign(points: MatRef<'_, f64>, centres: MatRef<'_, f64>) -> Vec<(usize, f64)> {
    let operations = (points.nrows() * centres.nrows()) as f64 * (20.0 + 3.0 * points.ncols() as f64);
    let parts = partition_rows(points.nrows(), task_count(operations, all_threads())).collect();
    map_tasks(parts, |rows| nearest(points.get(rows, ..), centres)).concat()
}

/// k-means++, drawing a few centres at a time as their number grows, so that distances come in blocks.
fn seeds(points: MatRef<'_, f64>, m: usize, random: &mut Random) -> Vec<usize> {
    let (mut rows, mut latest, mut distances) = (vec![0], vec![0], vec![f64::INFINITY; points.nrows()]);
    while rows.len() < m && !latest.is_empty() {
        let found = assign(points, gather_rows(points, &latest).as_ref());
        distances.iter_mut().zip(found).for_each(|(best, (_, distance))| *best = distance.min(*best));
        latest = draw_distinct(&distances, rows.len().div_ceil(6).min(m - rows.len()), random);
        rows.extend(&latest);
    }
    rows
}

/// The centres of m clusters of `x`, whose rows are distinct and in random order, in units of `scales`.
pub(super) fn centres(
    x: MatRef<'_, f64>,
    scales: &[f64],
    m: usize,
    random: &mut Random,
    run: &Run,
) -> Result<Mat<f64>> {
    let offsets = Mat::from_fn(x.nrows(), x.ncols(), |i, k| (x[(i, k)] - x[(0, k)]) / scales[k]);
    // On a grid many distances tie, and rounding would break the ties differently in other units. A faint
    // scatter, the same in any units, breaks them first.
    let points = Mat::from_fn(x.nrows(), x.ncols(), |i, k| offsets[(i, k)] * (1.0 + 1e-6 * random.random::<f64>()));
    let mut centres = gather_rows(points.as_ref(), &seeds(points.as_ref(), m, random));
    let mut owners = Vec::new();
    for _ in 1..PASSES {
        run.check()?;
        let next: Vec<usize> = assign(points.as_ref(), centres.as_ref()).into_iter().map(|(owner, _)| owner).collect();
        if next == owners {
            break;
        }
        owners = next;
        move_to_means(&mut centres, &points, &owners);
    }
    move_to_means(&mut centres, &offsets, &owners);
    Ok(Mat::from_fn(centres.nrows(), x.ncols(), |j, k| x[(0, k)] + scales[k] * centres[(j, k)]))
}

/// Moves each centre that owns points to their mean.
fn move_to_means(centres: &mut Mat<f64>, points: &Mat<f64>, owners: &[usize]) {
    let mut counts = vec![0.0; centres.nrows()];
    owners.iter().for_each(|&owner| counts[owner] += 1.0);
    for k in 0..points.ncols() {
        let mut sums = vec![0.0; counts.len()];
        owners.iter().zip(points.col_as_slice(k)).for_each(|(&owner, value)| sums[owner] += value);
        (0..counts.len()).filter(|&j| counts[j] > 0.0).for_each(|j| centres[(j, k)] = sums[j] / counts[j]);
    }
}
