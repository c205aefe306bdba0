//! What a run will cost, before it is made.

use std::time::Instant;

use faer::Mat;
use sparsegp::{Cost, Estimator, Gp, Method};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::builtin::BuiltinMethod;
use super::measure::{self, Trial};
use super::task::Task;
use crate::config::Config;
use crate::error::{Error, Result, format_error};
use crate::results::Extrapolation;

/// About what scoring a run takes, however small it is.
pub const SCORING_OPERATIONS: f64 = 1e9;

#[derive(Clone, Copy)]
pub struct Estimate {
    pub operations: f64,
    pub bytes: f64,
}

impl Estimate {
    pub fn of(builtin: &BuiltinMethod, task: &Task, m: Option<usize>, learns: bool) -> Self {
        let cost = cost(builtin, task, task.problem.id.n, m);
        let learning = if learns { builtin.learning_operations(cost.gradient_operations) } else { 0.0 };
        let operations = cost.operations + learning + cost.query_operations * task.problem.test_rows as f64;
        Self { operations, bytes: cost.bytes }
    }
}

/// A guess for a user's method, good enough to divide its runs between shards.
pub fn default_operations(n: usize, m: Option<usize>) -> f64 {
    2.0 * n as f64 * (m.unwrap_or(n) as f64).powi(2)
}

/// This machine's operations per second.
#[derive(Clone, Copy)]
pub struct Rate(f64);

impl Rate {
    /// Times a small exact GP, twice, since the first run starts the threads.
    pub fn measure() -> Result<Self> {
        const ROWS: usize = 1500;
        let (gp, x) = (Gp::new(Method::Exact), Mat::from_fn(ROWS, 1, |i, _| i as f64));
        let mut seconds = f64::INFINITY;
        for _ in 0..2 {
            let start = Instant::now();
            gp.condition(&x, &x)?;
            seconds = seconds.min(start.elapsed().as_secs_f64());
        }
        Ok(Self(gp.cost(ROWS, 1).operations / seconds))
    }

    pub fn seconds(self, estimate: Estimate) -> f64 {
        estimate.operations / self.0
    }
}

fn cost(builtin: &BuiltinMethod, task: &Task, rows: usize, m: Option<usize>) -> Cost {
    builtin.cost(&task.written, (rows, task.problem.inputs.len()), m.unwrap_or(rows))
}

/// The bytes that one run may use.
pub fn memory_limit(config: &Config) -> f64 {
    let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
    // Zero means that the system does not say.
    let free =
        system.ok().map(|system| system.available_memory() as f64).filter(|&free| free > 0.0).unwrap_or(f64::INFINITY);
    config.sweep.memory_gb.map_or(free, |gigabytes| gigabytes * 1e9).min(sparsegp::core::machine_memory())
}

/// Times the exact GP on part of the rows, and scales that by the count of operations.
pub fn extrapolate(exact: &Trial, memory_limit: f64) -> Result<Extrapolation> {
    let (task, n) = (exact.task, exact.task.problem.id.n);
    let builtin = exact.method.builtin().ok_or_else(|| Error::method("the baseline must be a built-in method"))?;
    let mut sizes = std::iter::successors(Some(n.min(if exact.learn { 1500 } else { 4000 })), |rows| {
        (*rows > 2).then_some(rows / 2)
    });
    let from_rows = sizes
        .find(|&rows| cost(builtin, task, rows, None).bytes <= memory_limit)
        .ok_or_else(|| format_error!(Config, "no exact GP fits within {memory_limit} bytes"))?;
    exact.warm_up();
    let timed = measure::time(builtin, &exact.job(from_rows), task)?;
    let (part, whole) = (cost(builtin, task, from_rows, None), cost(builtin, task, n, None));
    Ok(Extrapolation {
        from_rows,
        fit_seconds: timed.fit_seconds * whole.operations / part.operations,
        predict_seconds: timed.predict_seconds * whole.query_operations / part.query_operations,
        peak_mb: whole.bytes / 1e6,
    })
}
