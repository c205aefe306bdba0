//! Cells without a row.
//!
//! Let A = C⁻¹ for the whole grid, and G its block on the gaps. The rows' own covariance has the log determinant
//! log |C| + log |G|, and the inverse A − A_·g G⁻¹ A_g·, which is zero at the gaps. So only G is left to solve with:
//! by its Cholesky factor if it is small, and otherwise by conjugate gradients, at one solve with C a step,
//! preconditioned by [`Neighbours`].

use std::sync::{Arc, OnceLock};

use rand::RngExt;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{CgState, Cholesky, PreconditionedOperator, SINGULAR_COVARIANCE, solve_cg};
use sparsegp_core::{Result, Run, check_memory, gather_rows};
use sparsegp_kernel::AnyKernel;

use super::full::FullGridCovariance;
use super::layout::Layout;
use super::neighbours::Neighbours;
use crate::columns::column_blocks;
use crate::covariance::{Probes, SolveAccuracy, get_or_build};
use crate::iteration::Iteration;

/// Steps that conjugate gradients are assumed to take, for budgets and estimates.
pub const TYPICAL_STEPS: usize = 100;
/// The number of solves with C that they take for the evidence.
pub const TYPICAL_SOLVES: usize = 10 * TYPICAL_STEPS;
/// Up to this many gaps, forming G is never slower than conjugate gradients.
const ALWAYS_EXACT_GAPS: usize = 256;
/// Above this many gaps, G takes over 512 MB.
const MAX_EXACT_GAPS: usize = 8192;

/// How systems with G are solved.
#[derive(Clone, Copy, Debug)]
pub struct GapSettings {
    pub iteration: Iteration,
    /// The seed of the probes.
    pub seed: u64,
    pub accuracy: SolveAccuracy,
}

#[derive(Debug)]
pub struct Gaps {
    settings: GapSettings,
    kernel: AnyKernel,
    noise: f64,
    layout: Arc<Layout>,
    full_grid: Arc<dyn FullGridCovariance>,
    /// G's factor, if it is to be formed.
    factor: Option<OnceLock<Cholesky>>,
    /// Built lazily, since the means of a loaded model do not need it.
    neighbours: OnceLock<Neighbours>,
}

struct Preconditioned<'a> {
    gaps: &'a Gaps,
    neighbours: &'a Neighbours,
}

impl PreconditionedOperator for Preconditioned<'_> {
    fn apply(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.gaps.apply(columns, run)
    }

    fn precondition(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.neighbours.solve(columns, run)
    }
}

impl Gaps {
    pub fn new(
        settings: GapSettings,
        (kernel, noise): (&AnyKernel, f64),
        (layout, full_grid): (Arc<Layout>, Arc<dyn FullGridCovariance>),
        solve_operations: f64,
    ) -> Self {
        // A factor is made once for all predictions, but anew for each step of learning.
        let (count, budget) =
            (layout.gaps.len(), if settings.accuracy == SolveAccuracy::Prediction { 2e12 } else { 1e10 });
        let is_within_budget =
            count <= MAX_EXACT_GAPS && count as f64 * (solve_operations + (count as f64).powi(2) / 3.0) <= budget;
        let is_exact = settings
            .iteration
            .exact_gaps
            .map_or(count <= ALWAYS_EXACT_GAPS || is_within_budget, |max_count| count <= max_count);
        let (kernel, factor) = (kernel.clone(), is_exact.then(OnceLock::new));
        Self { settings, kernel, noise, layout, full_grid, factor, neighbours: OnceLock::new() }
    }

    pub fn are_exact(&self) -> bool {
        self.factor.is_some()
    }

    fn count(&self) -> usize {
        self.layout.gaps.len()
    }

    /// A_·g times each column.
    fn solve_scattered(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.full_grid.solve(self.layout.scatter(columns, &self.layout.gaps).as_ref(), run)
    }

    /// G times each column.
    fn apply(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        Ok(gather_rows(self.solve_scattered(columns, run)?.as_ref(), &self.layout.gaps))
    }

    /// Some columns of the identity on the gaps.
    fn identity_columns(&self, block: &std::ops::Range<usize>) -> Mat<f64> {
        Mat::from_fn(self.count(), block.len(), |i, j| f64::from(i == block.start + j))
    }

    fn factor(&self, run: &Run) -> Result<Option<&Cholesky>> {
        let count = self.count();
        let build = || {
            check_memory(16.0 * (count as f64).powi(2), || format!("solving for {count} gaps"), "lower `exact_gaps`")?;
            let mut matrix = Mat::zeros(count, count);
            for block in column_blocks(count, self.layout.size()) {
                run.check()?;
                run.report("solving for the gaps", block.start, count, None);
                matrix.get_mut(.., block.clone()).copy_from(self.apply(self.identity_columns(&block).as_ref(), run)?);
            }
            let built = Cholesky::of(matrix.as_ref(), "precision of the gaps", 0.0, None, run)?;
            if built.jitter() > 0.0 { Err(SINGULAR_COVARIANCE) } else { Ok(built) }
        };
        self.factor.as_ref().map(|factor| get_or_build(factor, build)).transpose()
    }

    fn neighbours(&self, run: &Run) -> Result<&Neighbours> {
        get_or_build(&self.neighbours, || Neighbours::new(&self.kernel, self.noise, &self.layout, run))
    }

    fn iterate(
        &self,
        b: MatRef<'_, f64>,
        is_converged: impl Fn(&CgState) -> bool,
        run: &Run,
    ) -> Result<(Mat<f64>, Vec<CgState>)> {
        let operator = Preconditioned { gaps: self, neighbours: self.neighbours(run)? };
        solve_cg(&operator, b, &|_, state| is_converged(state), self.settings.iteration.step_limit(), run)
    }

    fn tolerance(&self) -> f64 {
        self.settings.iteration.tolerance.unwrap_or(1e-10)
    }

    /// The columns with their gaps filled in by what the other cells predict there, and A times those.
    pub fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<(Mat<f64>, Mat<f64>)> {
        let mut filled = columns.to_owned();
        if self.count() > 0 {
            let mut excess = gather_rows(self.full_grid.solve(columns, run)?.as_ref(), &self.layout.gaps);
            match self.factor(run)? {
                Some(factor) => factor.solve(excess.as_mut()),
                None => {
                    excess =
                        self.iterate(excess.as_ref(), |state| state.relative_residual() <= self.tolerance(), run)?.0
                }
            }
            filled -= self.layout.scatter(excess.as_ref(), &self.layout.gaps);
        }
        let solved = self.full_grid.solve(filled.as_ref(), run)?;
        Ok((filled, solved))
    }

    /// bᵀG⁻¹b, where b is each column's part on the gaps.
    pub fn quadratic_forms(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let mut b = gather_rows(columns, &self.layout.gaps);
        if let Some(factor) = self.factor(run)? {
            factor.solve_lower(b.as_mut());
            return Ok(b.col_iter().map(|column| column.squared_norm_l2()).collect());
        }
        let (_, states) =
            self.iterate(b.as_ref(), |state| state.relative_residual().powi(2) <= self.tolerance(), run)?;
        Ok(states.iter().map(CgState::quadratic_form).collect())
    }

    /// log |G|: its exact part, and estimates of the rest.
    pub fn log_determinant(&self, run: &Run) -> Result<(f64, Probes)> {
        if let Some(factor) = self.factor(run)? {
            return Ok((factor.log_determinant(), Probes::none(self.layout.size())));
        }
        let count = self.settings.iteration.probes.unwrap_or(if self.count() > 1 << 14 { 8 } else { 16 });
        let mut random = run.with_seed(self.settings.seed).random("evidence probes");
        let signs = Mat::from_fn(self.count(), count, |_, _| if random.random() { 1.0 } else { -1.0 });
        let neighbours = self.neighbours(run)?;
        let probes = neighbours.correlate(signs.as_ref(), run)?;
        let (solved, states) = self.iterate(probes.as_ref(), CgState::is_quadrature_converged, run)?;
        // dA = −A dC A.
        let pairs = [
            -self.solve_scattered(solved.as_ref(), run)?,
            self.solve_scattered(neighbours.solve(probes.as_ref(), run)?.as_ref(), run)?,
        ];
        let log_determinants = states.iter().map(CgState::log_quadrature).collect();
        Ok((neighbours.log_determinant(), Probes { log_determinants, pairs }))
    }

    /// If the gaps are exact, visits blocks of columns of a matrix V with V Vᵀ = A_·g G⁻¹ A_g·.
    pub fn visit_precision_correction(
        &self,
        run: &Run,
        mut visit: impl FnMut(MatRef<'_, f64>) -> Result<()>,
    ) -> Result<()> {
        let Some(factor) = self.factor(run)? else { return Ok(()) };
        for block in column_blocks(self.count(), self.layout.size()) {
            run.check()?;
            let mut columns = self.identity_columns(&block);
            factor.solve_upper(columns.as_mut());
            visit(self.solve_scattered(columns.as_ref(), run)?.as_ref())?;
        }
        Ok(())
    }
}
