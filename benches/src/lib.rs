//! What the benchmarks share: workloads, data and a clock.

mod data;
mod workload;

use std::time::Instant;

pub use data::{normals, read_csv};
pub use workload::{Job, Workload, is_structured};

/// Any failure, to be printed.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The command line, without the flag that `cargo bench` adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

/// The least time of at least two calls, and of as many as fit in `seconds`. Call `job` once before, to warm up.
pub fn best_time(seconds: f64, job: impl FnMut() -> Result<f64>) -> Result<f64> {
    best_of(2, seconds, job)
}

/// The least time of at least `fewest` calls, and of as many as fit in `seconds`.
pub fn best_of(fewest: usize, seconds: f64, mut job: impl FnMut() -> Result<f64>) -> Result<f64> {
    let (started, mut best, mut calls) = (Instant::now(), f64::INFINITY, 0);
    while calls < fewest || (started.elapsed().as_secs_f64() < seconds && calls < 200) {
        let call = Instant::now();
        std::hint::black_box(job()?);
        (best, calls) = (best.min(call.elapsed().as_secs_f64()), calls + 1);
    }
    Ok(best)
}

/// Runs the manual's Rust examples. They are tested here because a published crate cannot read outside its directory.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/classification.md")]
#[doc = include_str!("../../README.md")]
struct Manual;
