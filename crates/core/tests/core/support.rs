//! Seeded matrices, naive linear algebra, thread pools and observers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use rand::RngExt;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Observer, Run};

/// Sums here have at most 1000 terms of order 1 and matrices a condition number below 100, so rounding stays
/// below 1e-12, while one misplaced term changes an entry by far more.
pub const ROUNDING: f64 = 1e-11;

/// Runs `test` on pools of 1, 2 and 3 threads.
pub fn for_each_pool(test: impl Fn() + Sync) {
    static POOLS: LazyLock<[ThreadPool; 3]> =
        LazyLock::new(|| [1, 2, 3].map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap()));
    POOLS.iter().for_each(|pool| pool.install(&test));
}

/// One matrix in both storage orders.
pub struct Layouts {
    matrix: Mat<f64>,
    transpose: Mat<f64>,
}

impl Layouts {
    pub fn new(matrix: Mat<f64>) -> Self {
        Self { transpose: Mat::from_fn(matrix.ncols(), matrix.nrows(), |i, j| matrix[(j, i)]), matrix }
    }

    pub fn column_major(&self) -> MatRef<'_, f64> {
        self.matrix.as_ref()
    }

    pub fn views(&self) -> [MatRef<'_, f64>; 2] {
        [self.matrix.as_ref(), self.transpose.transpose()]
    }
}

/// Uniform entries in [−1, 1).
pub fn draw_matrix(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut random = Run::seeded(seed).random("test matrix");
    Mat::from_fn(rows, columns, |_, _| random.random_range(-1.0..1.0))
}

/// A dense symmetric matrix with eigenvalues between about 0.8 and 3.2.
pub fn draw_positive_definite(size: usize, seed: u64) -> Mat<f64> {
    let (entries, scale) = (draw_matrix(size, size, seed), (size as f64).sqrt().recip());
    Mat::from_fn(size, size, |i, j| if i == j { 2.0 } else { scale * entries[(i.min(j), i.max(j))] })
}

/// The upper triangle of `matrix`, with `below` in the rest.
pub fn keep_upper(matrix: MatRef<'_, f64>, below: f64) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| if i <= j { matrix[(i, j)] } else { below })
}

pub fn multiply_naively(lhs: MatRef<'_, f64>, rhs: MatRef<'_, f64>) -> Mat<f64> {
    Mat::from_fn(lhs.nrows(), rhs.ncols(), |i, j| (0..lhs.ncols()).map(|k| lhs[(i, k)] * rhs[(k, j)]).sum())
}

/// The upper triangular U with UᵀU = `matrix`.
pub fn factorize_naively(matrix: MatRef<'_, f64>) -> Mat<f64> {
    let mut upper = Mat::zeros(matrix.nrows(), matrix.nrows());
    for j in 0..matrix.nrows() {
        for i in 0..=j {
            let rest = matrix[(i, j)] - (0..i).map(|k| upper[(k, i)] * upper[(k, j)]).sum::<f64>();
            upper[(i, j)] = if i == j { rest.sqrt() } else { rest / upper[(i, i)] };
        }
    }
    upper
}

/// The inverse of an upper triangular matrix, by back substitution.
pub fn invert_upper_naively(upper: MatRef<'_, f64>) -> Mat<f64> {
    let mut inverse = Mat::zeros(upper.nrows(), upper.nrows());
    for j in 0..upper.nrows() {
        for i in (0..=j).rev() {
            let known: f64 = (i + 1..=j).map(|k| upper[(i, k)] * inverse[(k, j)]).sum();
            inverse[(i, j)] = (f64::from(i == j) - known) / upper[(i, i)];
        }
    }
    inverse
}

#[track_caller]
pub fn assert_close(actual: MatRef<'_, f64>, expected: MatRef<'_, f64>, tolerance: f64) {
    assert_eq!(actual.shape(), expected.shape());
    for (i, j) in (0..actual.ncols()).flat_map(|j| (0..actual.nrows()).map(move |i| (i, j))) {
        let (shape, actual, expected) = (actual.shape(), actual[(i, j)], expected[(i, j)]);
        assert!((actual - expected).abs() <= tolerance, "entry ({i}, {j}) of {shape:?}: {actual}, expected {expected}");
    }
}

struct CancelAfter {
    allowed_checks: usize,
    check_count: AtomicUsize,
}

impl Observer for CancelAfter {
    fn cancelled(&self) -> bool {
        self.check_count.fetch_add(1, Ordering::Relaxed) >= self.allowed_checks
    }
}

/// A run whose first `allowed_checks` checks succeed.
pub fn cancel_after(allowed_checks: usize) -> Run {
    Run { seed: 0, observer: Some(Arc::new(CancelAfter { allowed_checks, check_count: AtomicUsize::new(0) })) }
}
