//! Timing a job. A shared machine's speed drifts, so times that will be divided by each other are taken in turns.

use std::sync::Mutex;

use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Serialize;
use sparsegp::faer::linalg::matmul::matmul;
use sparsegp::faer::{Accum, Par};
use sparsegp::{Data, Mat, Method};
use sparsegp_benches::{Result, Workload, best_of, normals};
use sparsegp_experiments::memory;

use crate::sizes::{Axis, doubling};
use crate::theory;

/// A quick job is repeated for this long in each turn.
const TURN_SECONDS: f64 = 0.025;
/// The side of the matrices whose product gives the peak.
const SIDE: usize = 960;

/// A row of `scaling.csv`.
#[derive(Debug, Serialize)]
pub struct Sample {
    pub axis: Axis,
    pub method: Method,
    pub action: &'static str,
    pub n: usize,
    pub m: Option<usize>,
    pub d: usize,
    pub threads: usize,
    pub seconds: f64,
    /// Heap beyond the data and, for predictions, the model.
    pub peak_mb: f64,
    /// Of the [operations](theory::operations) that are executed.
    pub gflops: Option<f64>,
    /// Of a plain matrix product on the same threads, timed in turns with the job.
    pub product_gflops: Option<f64>,
}

impl Sample {
    /// The size that varied.
    pub fn value(&self) -> f64 {
        (match self.axis {
            Axis::N => self.n,
            Axis::M => self.m.unwrap_or(self.n),
            Axis::D => self.d,
            Axis::Threads => self.threads,
        }) as f64
    }

    pub fn percent_of_peak(&self) -> Option<f64> {
        Some(100.0 * self.gflops? / self.product_gflops?)
    }
}

/// Pools of 1, 2, 4 and up to all threads, and a matrix product for each thread.
pub struct Bench {
    pools: Vec<ThreadPool>,
    factor: Mat<f64>,
    products: Vec<Mutex<Mat<f64>>>,
}

impl Bench {
    pub fn new() -> Result<Self> {
        let all = rayon::current_num_threads();
        let pools =
            doubling(1, all - 1).chain([all]).map(|count| Ok(ThreadPoolBuilder::new().num_threads(count).build()?));
        let (factor, products) = (normals(SIDE, SIDE, 0), (0..all).map(|_| Mat::zeros(SIDE, SIDE).into()).collect());
        let bench = Self { pools: pools.collect::<Result<_>>()?, factor, products };
        // Buffers that are made once in a thread or a process must count towards no sample.
        bench.pools.iter().try_for_each(|pool| bench.product_gflops(pool).map(drop))?;
        bench.measure(Axis::Threads, Method::Exact, "grad", &"exact-grad:n=250".parse()?)?;
        Ok(bench)
    }

    fn product_gflops(&self, pool: &ThreadPool) -> Result<f64> {
        let seconds = best_of(1, TURN_SECONDS, || {
            pool.broadcast(|thread| {
                let mut product = self.products[thread.index()].lock().expect("no product panics");
                matmul(&mut *product, Accum::Replace, &self.factor, &self.factor, 1.0, Par::Seq);
            });
            Ok(0.0)
        })?;
        Ok(2.0 * (pool.current_num_threads() * SIDE.pow(3)) as f64 / seconds / 1e9)
    }

    /// One sample, or along the axis of threads one for each pool. Every time is the best of its turns.
    pub fn measure(
        &self,
        axis: Axis,
        method: Method,
        action: &'static str,
        workload: &Workload,
    ) -> Result<Vec<Sample>> {
        let (pools, turns, times_product) = match axis {
            Axis::Threads => (&self.pools[..], 4, true),
            Axis::M => (&self.pools[self.pools.len() - 1..], 3, true),
            Axis::N | Axis::D => (&self.pools[self.pools.len() - 1..], 2, false),
        };
        let (x, y) = workload.data();
        let (data, mut sides) = (Data::new(&x, &y)?, Vec::new());
        let operations = pools[pools.len() - 1].install(|| theory::operations(workload, data))?;
        for pool in pools {
            let (n, m, d, threads) =
                (workload.n, method.has_size().then_some(workload.m), workload.d, pool.current_num_threads());
            let (seconds, peak_mb, gflops, product_gflops) = (f64::INFINITY, 0.0, None, None);
            let sample = Sample { axis, method, action, n, m, d, threads, seconds, peak_mb, gflops, product_gflops };
            sides.push((pool, pool.install(|| workload.job(data))?, sample));
        }
        for _ in 0..turns {
            for (pool, job, sample) in &mut sides {
                let (seconds, bytes) = pool.install(|| memory::peak(|| best_of(1, TURN_SECONDS, job)));
                sample.seconds = sample.seconds.min(seconds?);
                sample.peak_mb = sample.peak_mb.max(bytes.unwrap_or(0) as f64 / 1e6);
                sample.gflops = operations.map(|operations| operations / sample.seconds / 1e9);
                if times_product && operations.is_some() {
                    sample.product_gflops = Some(self.product_gflops(pool)?.max(sample.product_gflops.unwrap_or(0.0)));
                }
            }
        }
        Ok(sides.into_iter().map(|(.., sample)| sample).collect())
    }
}
