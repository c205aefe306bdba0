//! Pivoted Cholesky in blocks. Each round proposes many pivots, thins them on their own small matrix so that the
//! result is that of choosing one at a time (Epperly, Tropp and Webber 2024), and updates all rows with one
//! matrix product.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use sparsegp_core::blocks::{all_threads, fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, add_row_dots, column_mut, gemm, transposed};
use sparsegp_core::{Random, Result, Run, gather_rows};
use sparsegp_kernel::AnyKernel;

/// Proposals per round.
const PROPOSALS: usize = 120;
/// Unexplained variance below this fraction of the mean prior variance is rounding, or smaller than K_uu's jitter.
const EXHAUSTED: f64 = 1e-10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pivoting {
    Greedy,
    Random,
}

/// Proposed rows, each with the unexplained variance that it must still have when its turn comes.
fn propose(unexplained: &[f64], pivoting: Pivoting, count: usize, random: &mut Random) -> Vec<(usize, f64)> {
    if pivoting == Pivoting::Random {
        // Rejection sampling: a row passes with the chance of its present variance over that at proposal.
        let Ok(weights) = WeightedIndex::new(unexplained) else { return Vec::new() };
        let draw = |_| {
            let row = random.sample(&weights);
            (row, unexplained[row] * random.random::<f64>())
        };
        return (0..count).map(draw).collect();
    }
    // A proposal is the true maximum while it exceeds every row that was not proposed.
    let mut order: Vec<usize> = (0..unexplained.len()).collect();
    let by_variance = |a: &usize, b: &usize| unexplained[*b].total_cmp(&unexplained[*a]).then(a.cmp(b));
    let threshold =
        if order.len() > count { unexplained[*order.select_nth_unstable_by(count, by_variance).1] } else { 0.0 };
    order.truncate(count);
    order.sort_unstable_by(by_variance);
    order.into_iter().map(|row| (row, threshold)).collect()
}

/// The proposals that are accepted, in order, given their unexplained covariance.
fn thin(
    mut covariance: Mat<f64>,
    proposals: &[(usize, f64)],
    pivoting: Pivoting,
    capacity: usize,
    floor: f64,
) -> Vec<usize> {
    let (count, mut accepted) = (proposals.len(), Vec::new());
    for iteration in 0..count {
        let largest =
            || (0..count).rev().max_by(|&a, &b| covariance[(a, a)].total_cmp(&covariance[(b, b)])).unwrap_or(0);
        let next = if pivoting == Pivoting::Random { iteration } else { largest() };
        let pivot = covariance[(next, next)];
        // The first always passes, so that rounding cannot stall the rounds.
        if accepted.len() < capacity && pivot > floor && (iteration == 0 || pivot >= proposals[next].1) {
            accepted.push(next);
            let column = covariance.subcols(next, 1).to_owned();
            gemm(covariance.as_mut(), Accum::Add, column.as_ref(), column.transpose(), -pivot.recip(), Par::Seq);
        }
    }
    accepted
}

/// At least one and at most m rows of `x`, in the order chosen, in about (rows of x) m² operations.
pub(super) fn pivots(
    kernel: &AnyKernel,
    x: MatRef<'_, f64>,
    m: usize,
    pivoting: Pivoting,
    random: &mut Random,
    run: &Run,
) -> Result<Vec<usize>> {
    let (n, m) = (x.nrows(), m.min(x.nrows()));
    let (mut unexplained, mut factor, mut chosen) = (kernel.diagonal(x), Mat::zeros(n, m), Vec::new());
    let floor = EXHAUSTED * unexplained.iter().sum::<f64>() / n as f64;
    while chosen.len() < m {
        run.check()?;
        let (k, capacity) = (chosen.len(), m - chosen.len());
        unexplained.iter_mut().filter(|variance| **variance <= 2.0 * floor).for_each(|variance| *variance = 0.0);
        let proposals = propose(&unexplained, pivoting, PROPOSALS.min(16 + 2 * capacity), random);
        let rows: Vec<usize> = proposals.iter().map(|&(row, _)| row).collect();
        let (points, known) = (gather_rows(x, &rows), transposed(gather_rows(factor.subcols(0, k), &rows).as_ref()));
        let mut covariance = Mat::zeros(rows.len(), rows.len());
        kernel.cross(points.as_ref(), points.as_ref(), covariance.as_mut());
        gemm(covariance.as_mut(), Accum::Add, known.transpose(), known.as_ref(), -1.0, all_threads());
        let accepted = thin(covariance.clone(), &proposals, pivoting, capacity, floor);
        if accepted.is_empty() {
            break;
        }
        let own = Mat::from_fn(accepted.len(), accepted.len(), |i, j| covariance[(accepted[i], accepted[j])]);
        let own = Cholesky::of(own.as_ref(), "pivots' covariance", 0.0, None, run)?;
        let (points, known) =
            (gather_rows(points.as_ref(), &accepted), Mat::from_fn(k, accepted.len(), |i, j| known[(i, accepted[j])]));

        let (earlier, new) = factor.subcols_mut(0, k + accepted.len()).split_at_col_mut(k);
        let operations = (n * accepted.len()) as f64 * (2.0 * k as f64 + kernel.entry_operations(x.ncols()));
        fill_rows(
            new,
            operations,
            || (),
            |rows, mut block, ()| {
                kernel.cross(x.get(rows.clone(), ..), points.as_ref(), block.as_mut());
                gemm(block.as_mut(), Accum::Add, earlier.as_ref().get(rows, ..), known.as_ref(), -1.0, Par::Seq);
                own.whiten_rows(block, Par::Seq);
            },
        );
        let new = factor.subcols(k, accepted.len());
        let remaining = MatMut::from_column_major_slice_mut(&mut unexplained, n, 1);
        fill_rows(
            remaining,
            20.0 * (n * accepted.len()) as f64,
            || (),
            |rows, mut block, ()| {
                add_row_dots(column_mut(&mut block, 0), new.get(rows.clone(), ..), new.get(rows, ..), -1.0);
            },
        );
        chosen.extend(accepted.iter().map(|&index| rows[index]));
        chosen[k..].iter().for_each(|&row| unexplained[row] = 0.0);
    }
    Ok(if chosen.is_empty() { vec![0] } else { chosen })
}
