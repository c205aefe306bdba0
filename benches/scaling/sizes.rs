//! Which sizes are run.

use serde::Serialize;
use sparsegp::Method;
use sparsegp_benches::{Result, Workload, is_structured};

// The sizes that stay fixed while another varies.
pub const ROWS: usize = 16_000;
pub const EXACT_ROWS: usize = 2000;
pub const M: usize = 256;
pub const INPUTS: usize = 8;
pub const QUERIES: usize = 4000;
/// Vecchia has this many times fewer neighbors than the other methods have points.
pub const POINTS_PER_NEIGHBOR: usize = 8;

/// What varies.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    N,
    M,
    D,
    Threads,
}

pub fn doubling(from: usize, to: usize) -> impl Iterator<Item = usize> {
    (0..).map(move |k| from << k).take_while(move |&value| value <= to)
}

/// The largest n of the usual study, and of the long one. Where each variance takes a solve, predictions stop early.
fn most_rows(method: Method, action: &str) -> [usize; 2] {
    match (method, action) {
        (Method::Exact, _) => [8000, 16_000],
        (Method::Cg, "predict") => [1000, 4000],
        (Method::Cg, _) => [4000, 32_000],
        (Method::Vif, _) => [32_000, 256_000],
        (Method::Toeplitz, "predict") => [8000, 64_000],
        (Method::Kronecker | Method::Toeplitz, _) => [256_000, 2_048_000],
        _ => [64_000, 2_048_000],
    }
}

impl Axis {
    pub const ALL: [Self; 4] = [Self::N, Self::M, Self::D, Self::Threads];

    /// The jobs along this axis. That of threads has one, which runs on each number of them.
    pub fn workloads(self, method: Method, action: &str, long: bool) -> Result<Vec<Workload>> {
        let (most, pick) = (most_rows(method, action), usize::from(long));
        let n = if method == Method::Exact { EXACT_ROWS } else { ROWS };
        let d = match method {
            Method::Kronecker => 2,
            Method::Toeplitz => 1,
            _ => INPUTS,
        };
        let sizes: Vec<[usize; 3]> = match self {
            Self::N => doubling(250, most[pick]).map(|n| [n, M, d]).collect(),
            Self::M if method.has_size() => doubling(64, [1024, 4096][pick]).map(|m| [n, m, d]).collect(),
            Self::D if !is_structured(method) => doubling(1, [64, 256][pick]).step_by(2).map(|d| [n, M, d]).collect(),
            Self::M | Self::D => Vec::new(),
            // Threads are for large fits.
            Self::Threads => vec![[most[0] / 2, 2 * M, d]],
        };
        let divisor = if method == Method::Vecchia { POINTS_PER_NEIGHBOR } else { 1 };
        let text = |[n, m, d]: [usize; 3]| {
            format!("{method}-{action}:n={n},m={},d={d},q={QUERIES},kernel=matern52", m / divisor)
        };
        sizes.into_iter().map(|sizes| text(sizes).parse()).collect()
    }
}
