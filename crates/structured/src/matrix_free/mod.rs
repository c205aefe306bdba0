//! The covariance of any rows, known only by its products.

mod preconditioner;
mod products;

use std::sync::OnceLock;

use preconditioner::Preconditioner;
pub use preconditioner::{default_rank, select_pivots};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{CgState, PreconditionedOperator, column_dot, solve_cg};
use sparsegp_core::{Data, Error, OwnedData, Parameters, Result, Run, check_memory};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::predictor::{PREDICTING, Solver};
use sparsegp_model::{Cost, Prior};

use crate::columns::{column_blocks, hstack};
use crate::covariance::{CovarianceOperator, Probes, Solution, SolveAccuracy, get_or_build};
use crate::iteration::Iteration;

/// Steps that a solve is assumed to take, for budgets and estimates.
const TYPICAL_STEPS: f64 = 60.0;
const DEFAULT_PROBES: usize = 16;
/// Joint covariances subtract nearly equal numbers, and must stay positive definite.
const JOINT_TOLERANCE: f64 = 1e-10;

pub fn cost(kernel: &AnyKernel, rows: usize, inputs: usize, rank: usize) -> Cost {
    let (n, k, entry) = (rows as f64, rank as f64, kernel.entry_operations(inputs));
    let operations = 3.0 * n * k * k + TYPICAL_STEPS * n * n * (0.5 * entry + 2.0 * DEFAULT_PROBES as f64);
    Cost {
        operations,
        gradient_operations: operations + n * n * entry,
        query_operations: TYPICAL_STEPS * 2.0 * n * (n + 2.0 * k),
        bytes: 8.0 * (n * k + 4.0 * k * k) + 64.0 * (512.0 * n).min(4.2e6_f64.max(17.0 * n)),
    }
}

#[derive(Debug)]
pub struct MatrixFreeCovariance {
    iteration: Iteration,
    seed: u64,
    prior: Prior,
    data: OwnedData,
    noise: Vec<f64>,
    rank: usize,
    /// The preconditioner's pivots; `None` selects them when it is built.
    pivots: Option<Mat<f64>>,
    /// Built lazily, since the means of a loaded model do not need it.
    preconditioner: OnceLock<Preconditioner>,
}

struct Preconditioned<'a> {
    covariance: &'a MatrixFreeCovariance,
    preconditioner: &'a Preconditioner,
}

impl PreconditionedOperator for Preconditioned<'_> {
    fn apply(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let MatrixFreeCovariance { prior, data, noise, .. } = self.covariance;
        let mut product = Mat::from_fn(columns.nrows(), columns.ncols(), |i, j| noise[i] * columns[(i, j)]);
        products::add_kernel_product(&prior.kernel, data.view().x(), columns, product.as_mut(), run)?;
        Ok(product)
    }

    fn precondition(&self, columns: MatRef<'_, f64>, _run: &Run) -> Result<Mat<f64>> {
        Ok(self.preconditioner.solve(columns))
    }
}

impl MatrixFreeCovariance {
    pub fn new(
        (iteration, seed): (Iteration, u64),
        prior: &Prior,
        data: Data<'_>,
        noise: Vec<f64>,
        (rank, pivots): (usize, Option<Mat<f64>>),
    ) -> Result<Self> {
        let bytes = cost(&prior.kernel, data.rows(), data.inputs(), rank).bytes;
        check_memory(bytes, || format!("a preconditioner of rank {rank}"), "use a smaller m")?;
        let preconditioner = OnceLock::new();
        let (prior, data) = (prior.clone(), data.to_owned());
        Ok(Self { iteration, seed, prior, data, noise, rank, pivots, preconditioner })
    }

    fn tolerance(&self) -> f64 {
        self.iteration.tolerance.unwrap_or(1e-6)
    }

    fn build_preconditioned(&self, run: &Run) -> Result<Preconditioned<'_>> {
        let build = || {
            let chosen = || select_pivots(&self.prior, self.data.view(), self.rank, &run.with_seed(self.seed));
            let pivots = self.pivots.clone().map_or_else(chosen, Ok)?;
            Preconditioner::new(&self.prior.kernel, self.data.view().x(), pivots, &self.noise, run)
        };
        Ok(Preconditioned { covariance: self, preconditioner: get_or_build(&self.preconditioner, build)? })
    }

    /// bᵀC⁻¹b for each column b, too small by at most √tolerance times `scale(column, result)`.
    fn solve_quadratic_forms(
        &self,
        columns: MatRef<'_, f64>,
        scale: impl Fn(usize, f64) -> f64,
        run: &Run,
    ) -> Result<Vec<f64>> {
        // The error is rᵀC⁻¹r, and no eigenvalue of C is below the noise.
        let allowed = self.tolerance().sqrt() * self.noise.iter().copied().fold(f64::INFINITY, f64::min);
        let is_converged = |j, state: &CgState| state.squared_residual() <= allowed * scale(j, state.quadratic_form());
        let steps = self.iteration.step_limit();
        let (_, states) = solve_cg(&self.build_preconditioned(run)?, columns, &is_converged, steps, run)?;
        Ok(states.iter().map(|state| state.quadratic_form()).collect())
    }
}

impl Solver for MatrixFreeCovariance {
    fn prior(&self) -> &Prior {
        &self.prior
    }

    fn points(&self) -> MatRef<'_, f64> {
        self.data.view().x()
    }

    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let is_converged = |_, state: &CgState| state.relative_residual() <= JOINT_TOLERANCE;
        let mut solved = Mat::zeros(columns.nrows(), columns.ncols());
        for block in column_blocks(columns.ncols(), columns.nrows()) {
            let (part, steps) = (columns.get(.., block.clone()), self.iteration.step_limit());
            solved
                .get_mut(.., block)
                .copy_from(solve_cg(&self.build_preconditioned(run)?, part, &is_converged, steps, run)?.0);
        }
        Ok(solved)
    }

    fn noise(&self, point: usize) -> f64 {
        self.noise[point]
    }

    fn variances(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let (stage, run) = (run.start_stage(PREDICTING, x.nrows()), &run.without_progress());
        let mut variances = self.prior.kernel.diagonal(x);
        for block in column_blocks(x.nrows(), self.noise.len()) {
            let cross = self.functions().evaluate_transposed(x.get(block.clone(), ..));
            let prior = &mut variances[block];
            // Below 1e-12 of the prior variance, the rest is rounding error.
            let explained = self.solve_quadratic_forms(
                cross.as_ref(),
                |j, explained| (prior[j] - explained).max(1e-12 * prior[j]),
                run,
            )?;
            prior.iter_mut().zip(explained).for_each(|(variance, explained)| *variance -= explained);
            stage.advance(cross.ncols())?;
        }
        Ok(variances)
    }
}

impl CovarianceOperator for MatrixFreeCovariance {
    fn get_basis_index(&self, row: usize) -> usize {
        row
    }

    fn solve_targets(&self, residual: MatRef<'_, f64>, accuracy: SolveAccuracy, run: &Run) -> Result<Solution> {
        let (operator, targets, steps) =
            (self.build_preconditioned(run)?, residual.ncols(), self.iteration.step_limit());
        let count = self.iteration.probes.unwrap_or(DEFAULT_PROBES);
        let probes = operator.preconditioner.sample(count, &mut run.with_seed(self.seed).random("evidence probes"));
        let is_converged = |j, state: &CgState| match accuracy {
            SolveAccuracy::Prediction if j < targets => state.relative_residual() <= self.tolerance(),
            _ => state.is_quadrature_converged(),
        };
        let (solved, states) =
            solve_cg(&operator, hstack(residual, probes.as_ref()).as_ref(), &is_converged, steps, run)?;
        let weights = solved.get(.., ..targets).to_owned();
        if accuracy == SolveAccuracy::Prediction {
            // Rounding can make the residual of the recurrence smaller than the true one.
            let true_residual = residual - operator.apply(weights.as_ref(), run)?;
            let relative = |j| {
                (column_dot(true_residual.as_ref(), true_residual.as_ref(), j) / column_dot(residual, residual, j))
                    .sqrt()
            };
            if let Some(j) = (0..targets).find(|&j| relative(j) > 2.0 * self.tolerance()) {
                return Err(Error::NotConverged { steps: states[j].step_count(), residual: relative(j) });
            }
        }
        Ok(Solution {
            weights,
            data_fit: states[..targets].iter().map(|state| state.quadratic_form()).sum(),
            log_determinant: operator.preconditioner.log_determinant(),
            needs_probes: true,
            probes: Probes {
                log_determinants: states[targets..].iter().map(CgState::log_quadrature).collect(),
                pairs: [solved.get(.., targets..).to_owned(), operator.preconditioner.solve(probes.as_ref())],
            },
        })
    }

    /// The probes estimate all of it.
    fn log_determinant_gradient(&self, _run: &Run) -> Result<Vec<f64>> {
        Ok(vec![0.0; self.prior.params().len()])
    }

    fn pair_gradient(&self, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        products::pair_gradient(&self.prior, self.data.view().x(), u, v, run)
    }

    fn quadratic_forms(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        self.solve_quadratic_forms(columns, |_, quadratic_form| quadratic_form, run)
    }

    fn variance_operations(&self) -> f64 {
        cost(&self.prior.kernel, self.noise.len(), self.points().ncols(), self.rank).query_operations
    }
}
