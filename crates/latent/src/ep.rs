//! Expectation propagation, with all sites updated at once from one factorisation.
//!
//! Row i's cavity N(m, v) is the posterior without its site. If b and a are the derivative and curvature in m of
//! log Z = log ∫ p(y | f) N(f | m, v) df, the site that matches the moments, and the evidence, are
//!
//! ```text
//! τ = a/(1 − av)      ν = (b + am)/(1 − av)      Σ (log Z + ½ log(1 + τv) − ½ αm) − ½ log |I + TK|
//! ```

use sparsegp_core::{Error, Result};

use crate::dense::Dense;
use crate::newton::{NewtonSystem, Step};
use crate::sites::{Observations, Sites, dot};

/// EP has converged when no update would move a marginal's mean by this many standard deviations, or its variance by
/// this fraction.
const TOLERANCE: f64 = 1e-6;
/// The smallest fraction of a full update.
const MIN_STEP_SIZE: f64 = 0.05;
/// The maximum number of corrections of the means in a sweep.
const MAX_CORRECTIONS: usize = 4;
/// Corrections end once the changes of the means are below this fraction of those of the variances.
const CORRECTION_TOLERANCE: f64 = 0.1;

/// Where EP ended. The system is left factorised for these sites.
pub(crate) struct Propagation {
    pub sites: Sites,
    pub alpha: Vec<f64>,
    /// The mean and variance of each row's cavity.
    pub cavities: Vec<(f64, f64)>,
    pub evidence: f64,
    pub sweeps: usize,
    pub converged: bool,
}

/// The full update of one site.
struct Update {
    precision: f64,
    shift: f64,
    evidence: f64,
    /// The change of ν that would match the mean with τ left as it is.
    mean_shift: f64,
    /// The change that it alone would make to its marginal's mean and variance, without units.
    change: [f64; 2],
    /// The part of `change` that can be rounding error.
    rounding: f64,
}

fn update(rows: &Observations<'_>, row: usize, (precision, alpha): (f64, f64), (mean, variance): (f64, f64)) -> Update {
    let tilted = rows.tilted(row, mean, variance);
    let (left, before) = ((1.0 - tilted.curvature * variance).max(1e-14), 1.0 + precision * variance);
    let matched = (tilted.curvature / left).max(rows.min_precision);
    Update {
        precision: matched,
        shift: tilted.derivative + matched * (mean + variance * tilted.derivative),
        evidence: tilted.log_mass + 0.5 * (before.ln() - alpha * mean),
        mean_shift: (tilted.derivative - alpha) * before,
        change: [(tilted.derivative - alpha) * (variance * before).sqrt(), 1.0 - left * before],
        // `left` is a difference of size 1/`before`, and the quadrature takes differences of log densities.
        rounding: 16.0 * f64::EPSILON * (before + tilted.log_mass.abs()),
    }
}

/// The Euclidean norm of all changes to the means (0) or to the variances (1).
fn change_norm(updates: &[Update], moment: usize) -> f64 {
    updates.iter().map(|update| update.change[moment].powi(2)).sum::<f64>().sqrt()
}

/// Better updates, from moving the means towards their fixed point first. That needs no new factor, so it takes O(n²),
/// and it halves the number of sweeps.
fn with_corrected_means(
    system: &Dense<'_>,
    mut posterior: Step,
    mut updates: Vec<Update>,
    updates_at: impl Fn(&Step) -> Vec<Update>,
) -> Result<Vec<Update>> {
    for _ in 0..MAX_CORRECTIONS {
        if change_norm(&updates, 0) < CORRECTION_TOLERANCE * change_norm(&updates, 1) {
            break;
        }
        posterior.add(1.0, &system.solve(&updates.iter().map(|update| update.mean_shift).collect::<Vec<_>>())?);
        let next = updates_at(&posterior);
        if change_norm(&next, 0) < change_norm(&updates, 0) { updates = next } else { break }
    }
    Ok(updates)
}

fn apply_updates(sites: &mut Sites, updates: &[Update], step_size: f64) {
    for ((precision, shift), update) in sites.precisions.iter_mut().zip(&mut sites.shifts).zip(updates) {
        *precision = (1.0 - step_size) * *precision + step_size * update.precision;
        *shift = (1.0 - step_size) * *shift + step_size * update.shift;
    }
}

/// Runs at most `max_sweeps` sweeps from `start`, or else from the prior. `damping` fixes the fraction of each update
/// that is taken; otherwise it follows from how much the last update overshot.
pub(crate) fn propagate(
    system: &mut Dense<'_>,
    rows: &Observations<'_>,
    start: Option<Sites>,
    (max_sweeps, damping): (usize, Option<f64>),
) -> Result<Propagation> {
    let (mut step_size, mut last_changes, mut sweeps) = (damping.unwrap_or(1.0), Vec::new(), 0);
    let mut sites = start.unwrap_or_else(|| {
        sweeps += 1;
        let updates = rows.map(1e4, |i| update(rows, i, (0.0, 0.0), (0.0, rows.variances[i])));
        let (precisions, shifts) = updates.iter().map(|update| (update.precision, update.shift)).unzip();
        Sites { precisions, shifts }
    });
    loop {
        system.factorize(&sites.precisions)?;
        let (posterior, variances) = (system.solve(&sites.shifts)?, system.cavity_variances());
        let compute_cavity = |at: &Step, i: usize| (at.f[i] - variances[i] * at.weights[i], variances[i]);
        let updates_at =
            |at: &Step| rows.map(1e4, |i| update(rows, i, (sites.precisions[i], at.weights[i]), compute_cavity(at, i)));
        let updates = updates_at(&posterior);
        let evidence = updates.iter().map(|update| update.evidence).sum::<f64>() - 0.5 * system.log_determinant();
        let changes: Vec<f64> = updates.iter().flat_map(|update| update.change).collect();
        if !(evidence + dot(&changes, &changes)).is_finite() {
            return Err(Error::Overflow { what: "evidence of EP" });
        }
        let converged = updates.iter().all(|it| it.change.iter().all(|change| change.abs() < TOLERANCE + it.rounding));
        if converged || sweeps >= max_sweeps {
            let cavities = (0..rows.rows()).map(|i| compute_cavity(&posterior, i)).collect();
            return Ok(Propagation { sites, alpha: posterior.weights, cavities, evidence, sweeps, converged });
        }
        if damping.is_none() && !last_changes.is_empty() {
            // Aitken's rule: the fraction that would have cancelled the last change along its own direction.
            let remaining = dot(&changes, &last_changes) / dot(&last_changes, &last_changes);
            step_size = (step_size / (1.0 - remaining).max(0.5)).clamp(MIN_STEP_SIZE, 1.0);
        }
        let updates = with_corrected_means(system, posterior, updates, updates_at)?;
        apply_updates(&mut sites, &updates, step_size);
        (last_changes, sweeps) = (changes, sweeps + 1);
    }
}
