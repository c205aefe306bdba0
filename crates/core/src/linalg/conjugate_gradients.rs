//! Preconditioned conjugate gradients for many right-hand sides, with one matrix product per step for all of them,
//! and the Lanczos quadrature that follows from their coefficients (Gardner et al. 2018).

use faer::{Mat, MatRef};

use super::elementwise::{add_scaled, column, column_dot};
use crate::{Error, Result, Run};

/// The error of a solve with a covariance that is singular to rounding.
pub const SINGULAR_COVARIANCE: Error = Error::Overflow { what: "inverse of the covariance" };

/// The squared relative residual at which a quadrature has converged. Its error is then about that fraction of the
/// row count, far below the standard error over probes.
const QUADRATURE_TOLERANCE: f64 = 1e-7;
/// A squared residual below this counts as zero, since the next step would underflow.
const MIN_SQUARED_RESIDUAL: f64 = 1e-290;

/// A positive definite matrix C, and an approximation P that is cheap to invert. Long products check `run`.
pub trait PreconditionedOperator {
    /// C times each column.
    fn apply(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;

    /// P⁻¹ times each column.
    fn precondition(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;
}

/// The state of one solve of C x = b, with residual r = b − C x.
#[derive(Clone, Debug, Default)]
pub struct CgState {
    /// |r|².
    squared_residual: f64,
    /// |b|².
    initial_squared_residual: f64,
    /// rᵀP⁻¹r.
    rho: f64,
    /// bᵀP⁻¹b.
    initial_rho: f64,
    quadratic_form: f64,
    /// The diagonal of the Lanczos matrix T, each entry with the square of the off-diagonal entry after it.
    lanczos: Vec<(f64, f64)>,
    /// β/α of the last step, which is a term of the next diagonal entry.
    beta_over_alpha: f64,
}

impl CgState {
    fn new(squared_residual: f64, rho: f64) -> Self {
        Self { squared_residual, initial_squared_residual: squared_residual, rho, initial_rho: rho, ..Self::default() }
    }

    /// The number of steps taken.
    pub fn step_count(&self) -> usize {
        self.lanczos.len()
    }

    /// |r|², by the recurrence; rounding can leave the true residual larger.
    pub fn squared_residual(&self) -> f64 {
        self.squared_residual
    }

    /// |r| / |b|.
    pub fn relative_residual(&self) -> f64 {
        (self.squared_residual / self.initial_squared_residual).sqrt()
    }

    /// bᵀx, which increases to bᵀC⁻¹b and is below it by rᵀC⁻¹r.
    pub fn quadratic_form(&self) -> f64 {
        self.quadratic_form
    }

    /// Returns true if [`CgState::log_quadrature`] is accurate enough for a stochastic log determinant.
    pub fn is_quadrature_converged(&self) -> bool {
        self.rho <= QUADRATURE_TOLERANCE * self.initial_rho
    }

    /// wᵀ log(P^-½ C P^-½) w for w = P^-½ b. If b has covariance P, its mean is log |C| − log |P|.
    ///
    /// It is |w|² log(T)₁₁, and log(T)₁₁ = log T₁₁ + ∫ 1/(T₁₁ + t) − ((T + t)⁻¹)₁₁ dt. In log t the trapezoid
    /// rule is exact to rounding, and each node is a continued fraction, so no eigenvectors are needed.
    pub fn log_quadrature(&self) -> f64 {
        const STEP: f64 = 0.5;
        let Some(&(first_diagonal, _)) = self.lanczos.first() else { return 0.0 };
        let integrand = |index: i32| {
            let t = first_diagonal * (STEP * f64::from(index)).exp();
            let fraction =
                |tail: f64, &(diagonal, squared_off_diagonal): &(f64, f64)| diagonal + t - squared_off_diagonal / tail;
            t / (first_diagonal + t) - t / self.lanczos.iter().rev().fold(f64::INFINITY, fraction)
        };
        self.initial_rho * (first_diagonal.ln() + STEP * (-120..80).map(integrand).sum::<f64>())
    }
}

fn gather_columns(matrix: MatRef<'_, f64>, columns: &[usize]) -> Mat<f64> {
    let mut gathered = Mat::zeros(matrix.nrows(), columns.len());
    for (to, &from) in columns.iter().enumerate() {
        gathered.col_as_slice_mut(to).copy_from_slice(column(matrix, from));
    }
    gathered
}

/// Solves C x = b for each column, until `is_converged(column, state)`. Later products omit converged columns.
///
/// Fails with [`Error::NotConverged`] if a column has not converged within `max_steps`, and with
/// [`SINGULAR_COVARIANCE`] if a step finds that C or P is not positive definite.
pub fn solve_cg(
    operator: &dyn PreconditionedOperator,
    b: MatRef<'_, f64>,
    is_converged: &dyn Fn(usize, &CgState) -> bool,
    max_steps: usize,
    run: &Run,
) -> Result<(Mat<f64>, Vec<CgState>)> {
    let (mut x, mut residual) = (Mat::zeros(b.nrows(), b.ncols()), b.to_owned());
    let mut direction = operator.precondition(b, run)?;
    let initial_state = |j| CgState::new(column_dot(b, b, j), column_dot(b, direction.as_ref(), j));
    let mut states: Vec<CgState> = (0..b.ncols()).map(initial_state).collect();
    let mut active: Vec<usize> = (0..b.ncols()).collect();
    for steps in 0.. {
        let is_active = |&index: &usize| {
            let state = &states[active[index]];
            state.squared_residual > MIN_SQUARED_RESIDUAL
                && state.rho.abs() > MIN_SQUARED_RESIDUAL
                && !is_converged(active[index], state)
        };
        let kept: Vec<usize> = (0..active.len()).filter(is_active).collect();
        if kept.is_empty() {
            break;
        } else if kept.len() < active.len() {
            (residual, direction) =
                (gather_columns(residual.as_ref(), &kept), gather_columns(direction.as_ref(), &kept));
            active = kept.iter().map(|&index| active[index]).collect();
        }
        let worst = active.iter().map(|&j| states[j].relative_residual()).fold(0.0, f64::max);
        if steps == max_steps {
            return Err(Error::NotConverged { steps, residual: worst });
        }
        run.check()?;
        run.report(&format!("solving, step {steps}, relative residual {worst:.0e}"), steps, max_steps, None);

        let a_p = operator.apply(direction.as_ref(), run)?;
        let alpha = |(index, &j): (usize, &usize)| states[j].rho / column_dot(direction.as_ref(), a_p.as_ref(), index);
        let alphas: Vec<f64> = active.iter().enumerate().map(alpha).collect();
        if !alphas.iter().all(|alpha| *alpha > 0.0 && alpha.is_finite()) {
            return Err(SINGULAR_COVARIANCE);
        }
        for (index, (&j, &alpha)) in active.iter().zip(&alphas).enumerate() {
            add_scaled(x.col_as_slice_mut(j), alpha, direction.col_as_slice(index));
            add_scaled(residual.col_as_slice_mut(index), -alpha, a_p.col_as_slice(index));
        }
        let mut next = operator.precondition(residual.as_ref(), run)?;
        for (index, (&j, &alpha)) in active.iter().zip(&alphas).enumerate() {
            let (state, rho) = (&mut states[j], column_dot(residual.as_ref(), next.as_ref(), index));
            let beta = rho / state.rho;
            add_scaled(next.col_as_slice_mut(index), beta, direction.col_as_slice(index));
            state.quadratic_form += alpha * state.rho;
            state.lanczos.push((alpha.recip() + state.beta_over_alpha, beta / (alpha * alpha)));
            (state.beta_over_alpha, state.rho) = (beta / alpha, rho);
            state.squared_residual = column_dot(residual.as_ref(), residual.as_ref(), index);
        }
        direction = next;
    }
    // A NaN fails every comparison above, so its column would count as converged.
    if states.iter().any(|state| !(state.squared_residual + state.rho).is_finite()) {
        return Err(SINGULAR_COVARIANCE);
    }
    Ok((x, states))
}
