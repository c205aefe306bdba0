//! Long calls check the caller's context while they run, and not only on entry.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::*;

struct CancelAfter {
    allowed_checks: usize,
    check_count: AtomicUsize,
}

impl Observer for CancelAfter {
    fn cancelled(&self) -> bool {
        self.check_count.fetch_add(1, Ordering::Relaxed) >= self.allowed_checks
    }
}

/// Checks that `call` is still cancellable after `allowed_checks` successful checks.
#[track_caller]
fn assert_cancelled<T>(model: &StructuredGp, allowed_checks: usize, call: impl Fn(&StructuredGp) -> Result<T, Error>) {
    let observer = Arc::new(CancelAfter { allowed_checks, check_count: AtomicUsize::new(0) });
    assert_eq!(call(&model.with_run(&Run { seed: 0, observer: Some(observer) })).err(), Some(Error::Cancelled));
}

#[test]
fn one_product_of_cg_is_cancelled_between_tiles() {
    // Zero targets take no step, and the only step of a later solve then has at least 10 tiles.
    let (x, y): (Vec<f64>, _) = ((0..900).map(f64::from).collect(), vec![0.0; 900]);
    let model = Cg::new(kernel("rbf(lengthscale=3, variance=1)"))
        .noise(0.1)
        .rank(0)
        .probes(0)
        .max_steps(1)
        .condition(&x, &y)
        .unwrap();
    // Products with more than 40 columns take another path.
    for query_count in [1, 41] {
        std::assert_matches!(model.covariance(&x[..query_count]), Err(Error::NotConverged { steps: 1, .. }));
        assert_cancelled(&model, 8, |model| model.covariance(&x[..query_count]));
    }
}

#[test]
fn kronecker_predictions_are_cancelled_between_blocks() {
    let rows = Rows::at(&grid(&[6, 5]), |_| true);
    let model = Kronecker::new(Rbf::default()).condition(&rows.x, &rows.y).unwrap();
    let queries: Vec<[f64; 2]> = (0..2000).map(|i| [0.001 * f64::from(i), 0.123]).collect();
    assert_cancelled(&model, 5, |model| model.predict_mean(&queries));
    assert_cancelled(&model, 5, |model| model.covariance(&queries[..20]));
}

#[test]
fn updates_and_leave_one_out_are_cancelled() {
    let (rows, more) = (Rows::at(&series(100), has_row), Rows::at(&series(101), |cell| cell == 100));
    let kernel = kernel("matern32(lengthscale=0.5)");
    for model in [
        Cg::new(kernel.clone()).rank(5).condition(&rows.x, &rows.y),
        Kronecker::new(kernel.clone()).condition(&Rows::at(&series(100), |_| true).x, &vec![[0.0; 2]; 100]),
        Toeplitz::new(kernel.clone()).condition(&rows.x, &rows.y),
        Toeplitz::new(kernel).exact_gaps(0).condition(&rows.x, &rows.y),
    ]
    .map(Result::unwrap)
    {
        assert_cancelled(&model, 2, |model| model.update(more.data()));
        assert_cancelled(&model, 2, StructuredGp::evidence_gradient);
        // A full grid reads its result from a diagonal, so only the check on entry is common to all.
        assert_cancelled(&model, 0, StructuredGp::leave_one_out);
    }
}
