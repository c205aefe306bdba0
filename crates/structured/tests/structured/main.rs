//! Each method against the dense GP.

mod agreement;
mod cancellation;
mod iterative;
mod learning;
mod refusals;
mod state_space;

use sparsegp_exact::{DenseEvidence, Exact, ExactGp, Objective};
use sparsegp_structured::*;

/// Rows with two targets.
struct Rows {
    x: Mat<f64>,
    y: Mat<f64>,
}

impl Rows {
    /// The rows of `x` that are kept, shuffled.
    fn at(x: &[Vec<f64>], is_kept: impl Fn(usize) -> bool) -> Self {
        let mut kept: Vec<usize> = (0..x.len()).filter(|&row| is_kept(row)).collect();
        kept.sort_by_key(|row| row * 7919 % 1009);
        let target = |row: usize, t: usize| {
            let smooth: f64 = x[row].iter().map(|value| (value + t as f64).sin()).sum();
            smooth + 0.1 * ((row * row + t) as f64).sin()
        };
        let y = Mat::from_fn(kept.len(), 2, |i, t| target(kept[i], t));
        Self { x: Mat::from_fn(kept.len(), x[0].len(), |i, k| x[kept[i]][k]), y }
    }

    fn data(&self) -> Data<'_> {
        Data::new(&self.x, &self.y).unwrap()
    }

    /// The exact GP at a model's hyperparameters.
    fn dense(&self, model: &StructuredGp) -> ExactGp {
        Exact::default().prior(model.prior().clone()).condition(&self.x, &self.y).unwrap()
    }

    fn dense_gradient(&self, model: &StructuredGp) -> Vec<f64> {
        DenseEvidence::new(model.prior().clone()).value_and_gradient(self.data(), &Run::default()).unwrap().1
    }
}

/// An unevenly spaced grid.
fn grid(sizes: &[usize]) -> Vec<Vec<f64>> {
    let extend = |cells: Vec<Vec<f64>>, &size: &usize| {
        let values = (0..size).map(|i| 0.4 * i as f64 + 0.1 * (i as f64).sin());
        values.flat_map(|value| cells.iter().map(move |cell| [&cell[..], &[value]].concat())).collect()
    };
    sizes.iter().fold(vec![Vec::new()], extend)
}

fn series(count: usize) -> Vec<Vec<f64>> {
    (0..count).map(|i| vec![0.1 * i as f64]).collect()
}

fn scattered(count: usize) -> Vec<Vec<f64>> {
    (0..count).map(|i| [1.0, 2.3, 3.7].map(|rate| 2.0 * (rate * i as f64).sin()).to_vec()).collect()
}

/// Scattered gaps, and a wide one.
fn has_row(cell: usize) -> bool {
    cell % 7 != 3 && !(40..60).contains(&cell)
}

fn kernel(expression: &str) -> AnyKernel {
    parse_kernel(expression).unwrap()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "entry {index}: {found} for {expected}");
    }
}

/// Checks an exact value to 1e-6, and an estimate to four standard errors besides.
#[track_caller]
fn assert_estimates(found: Estimate, expected: f64) {
    assert!((found.value - expected).abs() <= 1e-6 + 4.0 * found.standard_error, "{found:?} for {expected}");
}
