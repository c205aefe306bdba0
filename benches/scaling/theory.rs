//! What each job should cost.

use sparsegp::{Approximation, Data, LowRank, Method, Run};
use sparsegp_benches::{Result, Workload, is_structured};

use crate::sizes::Axis;

/// The exponent of the time in n or m, for large sizes.
pub fn exponent(axis: Axis, method: Method, action: &str) -> &'static str {
    match (axis, method, action) {
        (Axis::N, Method::Exact, "predict") | (Axis::N, Method::Cg, _) => "2",
        (Axis::N, Method::Kronecker, "fit" | "grad") => "1.5",
        (Axis::N, Method::Kronecker | Method::Toeplitz, _) => "1",
        (Axis::N, Method::Exact, _) | (Axis::M, Method::Subset, "fit" | "grad") => "3",
        (Axis::N, Method::Subset, _) | (Axis::N, _, "predict") | (Axis::N, Method::Svgp, "grad") => "0",
        (Axis::N, ..) => "1",
        (_, Method::Svgp, "grad") | (_, Method::Vecchia, _) => "2 to 3",
        (_, Method::Vif, _) => "1 to 2",
        _ => "2",
    }
}

/// The operations that the library executes in the job's matrix products, triangular solves and factorisations.
/// Kernel evaluations and terms below the third degree count for nothing, so a rate from this is never flattering.
///
/// The structured methods have no count: their time goes to eigenvectors, transforms and a varying number of steps.
/// Nor have those with neighbors, whose time goes to searches, kernel evaluations and small factorisations.
pub fn operations(workload: &Workload, data: Data<'_>) -> Result<Option<f64>> {
    let (name, action) = workload.parts()?;
    let method: Method = name.parse()?;
    let size = match method {
        _ if is_structured(method) => return Ok(None),
        Method::Vecchia | Method::Vif => return Ok(None),
        Method::Exact => workload.n,
        Method::Rff => workload.m,
        _ => workload.m.min(workload.n),
    };
    let (n, m, q) = (workload.n as f64, size as f64, workload.q as f64);
    // Many queries share one triangular product in place of two solves.
    let on_points = if q >= 6.0 * m { q + 2.0 * m } else { 2.0 * q };
    // In units of m².
    let (fit, gradient, predict) = match method {
        Method::Exact | Method::Subset => (m / 3.0, m, q),
        Method::Rff => (n + m / 3.0, 3.0 * n + m, q),
        Method::Svgp => (2.0 * n + 2.0 * m / 3.0, 5.0 * n.min(workload.batch as f64) + 13.0 * m / 3.0, on_points),
        Method::Fitc | Method::VfeTight | Method::PowerEp => {
            (2.0 * n + 2.0 * m / 3.0, 7.0 * n + 10.0 * m / 3.0, on_points)
        }
        _ => {
            let points = data.x().subrows(0, size);
            let (model, run) =
                (LowRank::on_points(workload.prior()?.resolve(data)?, Approximation::Vfe, points)?, Run::default());
            // Deferred whitening solves with m x m matrices in place of the rows.
            let is_deferred = model.evaluator(&model.basis(&run)?, &run).can_defer_whitening(data);
            let (fit, gradient) = if is_deferred { (n + 2.0 * m, 3.0 * n + 4.0 * m) } else { (2.0 * n, 6.0 * n) };
            (fit + 2.0 * m / 3.0, gradient + 10.0 * m / 3.0, on_points)
        }
    };
    let count = match action {
        "fit" => fit,
        "grad" => gradient,
        _ => predict,
    };
    Ok(Some(count * m * m))
}
