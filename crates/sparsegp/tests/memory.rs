//! Peak memory, in a program of its own so that no other test's allocations count.

use peak_alloc::PeakAlloc;
use sparsegp::*;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn megabytes<T>(job: impl FnOnce() -> T) -> (T, f32) {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage_as_mb();
    (job(), ALLOCATOR.peak_usage_as_mb() - before)
}

fn check_memory() {
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..20).map(f64::from).map(|i| (i / 4.0, (i / 4.0).sin() + 0.1 * (i * i).sin())).unzip();
    let queries: Vec<f64> = (0..200_000).map(|j| f64::from(j) * 2.5e-5).collect();
    let kernel = Rbf::default().lengthscale(1.0).variance(1.0);
    for &method in Method::ALL.iter().filter(|&&method| method != Method::Nuts) {
        let gp = Gp::new(method).kernel(kernel.clone()).noise(0.01).mean(Mean::Zero);
        let gp = if method == Method::StateSpace { gp.kernel(sparsegp::Matern52::default()) } else { gp };
        let gp = if method.descriptor().capabilities.inducing_points {
            gp.inducing_at(&[0.0, 1.0, 2.0, 3.0, 4.0])
        } else {
            gp
        };
        let (prediction, peak) = megabytes(|| gp.condition(&x, &y).unwrap().predict(&queries).unwrap());
        assert!(peak < 200.0, "{method} took {peak} MB");
        if method == Method::Vfe {
            assert!((prediction.mean[85_000] - 0.804415767).abs() < 1e-8);
            assert!((prediction.variance[85_000] - 0.003596142).abs() < 1e-8);
        }
    }
    // An n x m matrix would take 205 MB.
    let (_, peak) = megabytes(|| Fitc::new(kernel).inducing(128).max_evals(2).fit(&queries, &queries).unwrap());
    assert!(peak < 40.0, "a low-rank fit took {peak} MB");
}

#[test]
fn memory_grows_with_neither_queries_squared_nor_rows_times_m() {
    // Each thread has its own block, so the limits hold for a given number of them.
    rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap().install(check_memory);
}
