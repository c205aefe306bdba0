//! The covariance of rows on a grid, from that of the whole grid.

mod full;
mod gaps;
mod kronecker;
mod layout;
mod lines;
mod neighbours;
mod schur;
mod tensor;
mod toeplitz;

use std::sync::{Arc, OnceLock};

use full::FullGridCovariance;
pub use gaps::GapSettings;
use gaps::Gaps;
pub use kronecker::cost as kronecker_cost;
pub use layout::Layout;
pub use lines::check_separable;
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{add_row_dots, add_scaled, column_dot};
use sparsegp_core::{Error, Result, Run, gather_rows};
use sparsegp_model::predictor::{PREDICTING, Solver};
use sparsegp_model::{Cost, Prior};
pub use toeplitz::{check_stationary, cost as toeplitz_cost};

use crate::columns::column_blocks;
use crate::covariance::{CovarianceOperator, Solution, SolveAccuracy, get_or_build};

/// The structure of the covariance of the full grid.
#[derive(Clone, Copy, Debug)]
pub enum GridKind {
    Kronecker,
    Toeplitz,
}

/// The cost of the full grid, and the operations of one solve with it.
fn cost(kind: GridKind, layout: &Layout) -> (Cost, f64) {
    let sizes: Vec<f64> = layout.axes.iter().map(|axis| axis.values.len() as f64).collect();
    match kind {
        GridKind::Toeplitz => (toeplitz_cost(sizes[0]), toeplitz_cost(sizes[0]).query_operations),
        GridKind::Kronecker => (kronecker_cost(&sizes), kronecker::solve_operations(&sizes)),
    }
}

/// About the operations of the evidence and its gradient.
pub fn evaluation_operations(kind: GridKind, layout: &Layout) -> f64 {
    let (full_grid, solve) = cost(kind, layout);
    full_grid.gradient_operations + solve * (3 * layout.gaps.len()).min(gaps::TYPICAL_SOLVES) as f64
}

#[derive(Debug)]
pub struct GridCovariance {
    prior: Prior,
    layout: Arc<Layout>,
    noise: f64,
    full_grid: Arc<dyn FullGridCovariance>,
    gaps: Gaps,
    variance_operations: f64,
    precisions: OnceLock<Vec<f64>>,
}

impl GridCovariance {
    pub fn new(
        kind: GridKind,
        settings: GapSettings,
        prior: &Prior,
        layout: Arc<Layout>,
        noise: &[f64],
        run: &Run,
    ) -> Result<Self> {
        if noise.iter().any(|&other| other != noise[0]) {
            let reason = "kronecker and toeplitz need the same noise in every row; use the cg or vfe method";
            return Err(Error::Unsupported(reason.into()));
        }
        let (noise, (size, solve_operations)) = (noise[0], cost(kind, &layout));
        sparsegp_core::check_memory(size.bytes, || "this grid".into(), "use the vfe method")?;
        let full_grid: Arc<dyn FullGridCovariance> = match kind {
            GridKind::Toeplitz => Arc::new(toeplitz::ToeplitzCovariance::new(prior, &layout, noise, run)?),
            GridKind::Kronecker => Arc::new(kronecker::KroneckerCovariance::new(prior, &layout, noise, run)?),
        };
        let gaps = Gaps::new(settings, (&prior.kernel, noise), (layout.clone(), full_grid.clone()), solve_operations);
        let steps = if gaps.are_exact() { 1.0 } else { gaps::TYPICAL_STEPS as f64 };
        let variance_operations = if layout.gaps.is_empty() { size.query_operations } else { steps * solve_operations };
        let prior = prior.clone();
        Ok(Self { prior, layout, noise, full_grid, gaps, variance_operations, precisions: OnceLock::new() })
    }

    /// The rows of `x` that lie on a cell which `accepts`, with those cells; and the other rows.
    fn partition_queries(
        &self,
        x: MatRef<'_, f64>,
        accepts: impl Fn(&usize) -> bool,
    ) -> (Vec<(usize, usize)>, Vec<usize>) {
        let (mut on_cells, mut others) = (Vec::new(), Vec::new());
        for row in 0..x.nrows() {
            match self.layout.cell_at(x, row).filter(&accepts) {
                Some(cell) => on_cells.push((row, cell)),
                None => others.push(row),
            }
        }
        (on_cells, others)
    }

    fn compute_explained_variances(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        if self.layout.gaps.is_empty()
            && let Some(explained) = self.full_grid.compute_explained_variances(&self.prior, x, run)?
        {
            return Ok(explained);
        }
        let mut explained = Vec::with_capacity(x.nrows());
        let (stage, run) = (run.start_stage(PREDICTING, x.nrows()), &run.without_progress());
        for block in column_blocks(x.nrows(), self.layout.size()) {
            let cross = self.functions().evaluate_transposed(x.get(block, ..));
            explained.extend(self.quadratic_forms(cross.as_ref(), run)?);
            stage.advance(cross.ncols())?;
        }
        Ok(explained)
    }
}

impl Solver for GridCovariance {
    fn prior(&self) -> &Prior {
        &self.prior
    }

    fn points(&self) -> MatRef<'_, f64> {
        Mat::as_ref(&self.layout.points)
    }

    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        Ok(self.gaps.solve(columns, run)?.1)
    }

    fn noise(&self, _point: usize) -> f64 {
        self.noise
    }

    fn add_weighted(
        &self,
        x: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        mut out: MatMut<'_, f64>,
        run: &Run,
    ) -> Result<()> {
        let (on_cells, others) = self.partition_queries(x, |_| true);
        if !on_cells.is_empty() {
            let values = self.full_grid.apply_kernel(weights, run)?;
            for (mut out, values) in out.as_mut().col_iter_mut().zip(values.col_iter()) {
                on_cells.iter().for_each(|&(row, cell)| out[row] += values[cell]);
            }
        }
        let x = gather_rows(x, &others);
        let values = match self.full_grid.apply_cross_kernel(&self.prior, x.as_ref(), weights, run)? {
            Some(values) => values,
            None => {
                let mut values = Mat::zeros(x.nrows(), weights.ncols());
                self.functions().add_weighted(x.as_ref(), weights, values.as_mut(), run)?;
                values
            }
        };
        for (mut out, values) in out.col_iter_mut().zip(values.col_iter()) {
            others.iter().zip(values.iter()).for_each(|(&row, value)| out[row] += value);
        }
        Ok(())
    }

    fn variances(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let mut variances = self.prior.kernel.diagonal(x);
        let has_row = |cell: &usize| self.gaps.are_exact() && self.layout.gaps.binary_search(cell).is_err();
        let (on_rows, others) = self.partition_queries(x, has_row);
        for (row, cell) in on_rows {
            let precision = self.precisions(run)?.expect("exact gaps give precisions")[cell];
            variances[row] = (self.noise * (1.0 - self.noise * precision)).min(variances[row]);
        }
        let explained = self.compute_explained_variances(gather_rows(x, &others).as_ref(), run)?;
        others.iter().zip(explained).for_each(|(&row, explained)| variances[row] -= explained);
        Ok(variances)
    }
}

impl CovarianceOperator for GridCovariance {
    fn get_basis_index(&self, row: usize) -> usize {
        self.layout.cells[row]
    }

    fn solve_targets(&self, residual: MatRef<'_, f64>, _accuracy: SolveAccuracy, run: &Run) -> Result<Solution> {
        let (log_determinant, probes) = self.gaps.log_determinant(run)?;
        let (filled, weights) = self.gaps.solve(self.layout.scatter(residual, &self.layout.cells).as_ref(), run)?;
        Ok(Solution {
            data_fit: (0..weights.ncols()).map(|j| column_dot(filled.as_ref(), weights.as_ref(), j)).sum(),
            weights,
            log_determinant: self.full_grid.log_determinant() + log_determinant,
            needs_probes: !self.gaps.are_exact(),
            probes,
        })
    }

    fn log_determinant_gradient(&self, run: &Run) -> Result<Vec<f64>> {
        let mut gradient = self.full_grid.log_determinant_gradient(&self.prior);
        self.gaps.visit_precision_correction(run, |factor| {
            add_scaled(&mut gradient, -1.0, &self.pair_gradient(factor, factor, run)?);
            Ok(())
        })?;
        Ok(gradient)
    }

    fn pair_gradient(&self, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        self.full_grid.pair_gradient(&self.prior, u, v, run)
    }

    fn quadratic_forms(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let solved = self.full_grid.solve(columns, run)?;
        let corrections = self.gaps.quadratic_forms(solved.as_ref(), run)?;
        Ok(corrections
            .iter()
            .enumerate()
            .map(|(j, correction)| column_dot(columns, solved.as_ref(), j) - correction)
            .collect())
    }

    fn precisions(&self, run: &Run) -> Result<Option<&[f64]>> {
        let build = || {
            let mut precisions = self.full_grid.precisions();
            self.gaps.visit_precision_correction(run, |factor| {
                add_row_dots(&mut precisions, factor, factor, -1.0);
                Ok(())
            })?;
            // Rounding must not leave a row less certain than the prior does.
            let prior = self.prior.kernel.diagonal(self.layout.points.as_ref().as_ref());
            precisions.iter_mut().zip(prior).for_each(|(own, prior)| *own = own.max((prior + self.noise).recip()));
            Ok(precisions)
        };
        self.gaps.are_exact().then(|| get_or_build(&self.precisions, build).map(Vec::as_slice)).transpose()
    }

    fn variance_operations(&self) -> f64 {
        self.variance_operations
    }
}
