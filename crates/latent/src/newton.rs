//! The mode of log p(y | f) − ½ fᵀK⁻¹f, for a dense or a low-rank K.
//!
//! The search keeps weights beside f, so it never inverts K. A factorisation costs far more than a solve, so
//! each one preconditions conjugate gradients for as long as they make quick progress.

use sparsegp_core::{Error, Result};
use sparsegp_model::likelihood::LogDensity;
use sparsegp_model::likelihood::quadrature::find_root;

use crate::sites::{Observations, Sites, dot};

/// The search has converged when a Newton step would gain less than this per row. The evidence is not stationary
/// at the mode, so its error is about the root of this.
const TOLERANCE: f64 = 1e-14;
/// Below this gain per row convergence is quadratic, so a gain that a new factor fails to halve is rounding error.
const STAGNATION_TOLERANCE: f64 = 1e-6;
/// A factor is kept while each step cuts the predicted gain to this fraction, or for its first few steps.
const PROGRESS: f64 = 0.3;
const MIN_CONJUGATE_STEPS: usize = 2;

/// A value or a change of f, with its weights: α in f = Kα for a dense prior, and w in f = Aw for features.
#[derive(Clone)]
pub(crate) struct Step {
    pub f: Vec<f64>,
    pub weights: Vec<f64>,
}

impl Step {
    pub fn add(&mut self, length: f64, other: &Self) {
        for (own, other) in [(&mut self.f, &other.f), (&mut self.weights, &other.weights)] {
            own.iter_mut().zip(other).for_each(|(own, other)| *own += length * other);
        }
    }
}

/// The linear algebra of a Gaussian prior with sites of precision W.
pub(crate) trait NewtonSystem {
    /// Factorises for these precisions.
    fn factorize(&mut self, precisions: &[f64]) -> Result<()>;

    /// (K⁻¹ + W)⁻¹ ρ, with the last factor.
    fn solve(&self, residual: &[f64]) -> Result<Step>;

    /// The same for ρ = g − K⁻¹f, where g are the log likelihood's `derivatives` at `position`.
    fn solve_newton(&self, derivatives: &[f64], position: &Step) -> Result<Step>;

    /// `left`ᵀ K⁻¹ `right`.
    fn compute_prior_product(&self, left: &Step, right: &Step) -> f64;

    /// The length of [`Step::weights`].
    fn count_weights(&self) -> usize;

    /// log |I + WK|, with the last factor.
    fn log_determinant(&self) -> f64;
}

/// The gradient g − K⁻¹f of the log posterior at `position`.
struct Gradient {
    derivatives: Vec<f64>,
    position: Step,
}

impl Gradient {
    /// The directional derivative along `step`.
    fn project(&self, system: &dyn NewtonSystem, step: &Step) -> f64 {
        dot(&self.derivatives, &step.f) - system.compute_prior_product(&self.position, step)
    }
}

/// Where the search ended. The system is left factorised there.
pub(crate) struct Mode {
    pub position: Step,
    pub densities: Vec<LogDensity>,
    /// The W of the factor.
    pub precisions: Vec<f64>,
    pub factorizations: usize,
    pub converged: bool,
}

impl Mode {
    /// Searches from the posterior mean under `start`, or else from the prior mean, with at most `max_iterations`
    /// factorisations.
    pub fn find(
        system: &mut dyn NewtonSystem,
        rows: &Observations<'_>,
        start: Option<&Sites>,
        max_iterations: usize,
    ) -> Result<Self> {
        let position = Step { f: vec![0.0; rows.rows()], weights: vec![0.0; system.count_weights()] };
        let densities = rows.densities(|_| 0.0);
        let mut mode = Self { position, densities, precisions: Vec::new(), factorizations: 0, converged: false };
        let (tolerance, mut last_gain) = (TOLERANCE * rows.rows() as f64, f64::INFINITY);
        if let Some(sites) = start {
            system.factorize(&sites.precisions)?;
            mode.advance(system, rows, &system.solve(&sites.shifts)?);
            mode.conjugate_steps(system, rows, mode.newton_step(system)?, tolerance)?;
        }
        loop {
            mode.precisions = mode.densities.iter().map(|at| at.curvature.max(rows.min_precision)).collect();
            system.factorize(&mode.precisions)?;
            mode.factorizations += 1;
            let (gradient, step) = mode.newton_step(system)?;
            let gain = gradient.project(system, &step);
            let is_stagnant = gain <= STAGNATION_TOLERANCE * rows.rows() as f64 && gain > 0.5 * last_gain;
            (mode.converged, last_gain) = (gain <= tolerance || is_stagnant, gain);
            if mode.converged || mode.factorizations >= max_iterations {
                return Ok(mode);
            }
            mode.conjugate_steps(system, rows, (gradient, step), tolerance)?;
        }
    }

    /// The gradient, and the step that the present factor makes of it.
    fn newton_step(&self, system: &dyn NewtonSystem) -> Result<(Gradient, Step)> {
        let derivatives = self.densities.iter().map(|at| at.derivative).collect();
        let gradient = Gradient { derivatives, position: self.position.clone() };
        let step = system.solve_newton(&gradient.derivatives, &self.position)?;
        gradient.project(system, &step).is_finite().then_some((gradient, step)).ok_or(Error::Overflow { what: "mode" })
    }

    /// Polak-Ribière conjugate gradients, preconditioned by the present factor.
    fn conjugate_steps(
        &mut self,
        system: &dyn NewtonSystem,
        rows: &Observations<'_>,
        (mut gradient, mut direction): (Gradient, Step),
        tolerance: f64,
    ) -> Result<()> {
        let mut gain = gradient.project(system, &direction);
        for steps in 1.. {
            self.advance(system, rows, &direction);
            if gain <= tolerance {
                break;
            }
            let (next_gradient, mut step) = self.newton_step(system)?;
            let next_gain = next_gradient.project(system, &step);
            if steps > MIN_CONJUGATE_STEPS && next_gain > PROGRESS * gain {
                break;
            }
            let beta = ((next_gain - gradient.project(system, &step)) / gain).max(0.0);
            step.add(beta, &direction);
            (gradient, direction, gain) = (next_gradient, step, next_gain);
        }
        Ok(())
    }

    /// Moves to the best point along `step`, which takes O(n) for each trial.
    fn advance(&mut self, system: &dyn NewtonSystem, rows: &Observations<'_>, step: &Step) {
        let prior_derivative = system.compute_prior_product(&self.position, step);
        let prior_curvature = system.compute_prior_product(step, step).max(0.0);
        let derivatives = |densities: &[LogDensity], length: f64| {
            let prior = (-prior_derivative - length * prior_curvature, prior_curvature);
            let terms = densities.iter().zip(&step.f);
            terms.fold(prior, |sums, (at, step)| (sums.0 + at.derivative * step, sums.1 + at.curvature * step * step))
        };
        let (derivative, curvature) = derivatives(&self.densities, 0.0);
        if !(derivative > 0.0 && curvature > 0.0) {
            return;
        }
        let along = |length: f64| derivatives(&rows.densities(|i| self.position.f[i] + length * step.f[i]), length);
        let first = (derivative / curvature).min(1.0);
        let length = find_root(along, first, first, (1e-2 * derivative / curvature.sqrt()).clamp(1e-7, 0.1));
        self.position.add(length, step);
        self.densities = rows.densities(|i| self.position.f[i]);
    }

    /// Laplace's approximation to the log evidence: log p(y | f) − ½ fᵀK⁻¹f − ½ log |I + WK|.
    pub fn evidence(&self, system: &dyn NewtonSystem) -> f64 {
        let fit: f64 = self.densities.iter().map(|at| at.value).sum();
        fit - 0.5 * (system.compute_prior_product(&self.position, &self.position) + system.log_determinant())
    }

    /// The sites under which the posterior has this mean and curvature.
    pub fn sites(&self) -> Sites {
        let rows = self.densities.iter().zip(&self.precisions).zip(&self.position.f);
        Sites { precisions: self.precisions.clone(), shifts: rows.map(|((at, w), f)| at.derivative + w * f).collect() }
    }

    /// The derivative of the evidence in the likelihood's noise, given the posterior `variances`, and the `response`
    /// (K⁻¹ + W)⁻¹s of f to the [derivatives s in the mode](Mode::evidence_derivatives).
    pub fn differentiate_in_noise(&self, rows: &Observations<'_>, variances: &[f64], response: &[f64]) -> f64 {
        let differentiate_row = |i: usize| {
            let mixed = rows.differentiate_in_noise(i, self.position.f[i]);
            self.densities[i].d_noise - 0.5 * variances[i] * mixed.curvature + response[i] * mixed.derivative
        };
        (0..rows.rows()).map(differentiate_row).sum()
    }

    /// The derivative of the evidence in the mode, through W: −½ σ² ∂W/∂f, given the posterior variances σ².
    pub fn evidence_derivatives(&self, variances: &[f64]) -> Vec<f64> {
        self.densities.iter().zip(variances).map(|(at, variance)| -0.5 * variance * at.d_curvature).collect()
    }
}
