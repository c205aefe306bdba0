//! The part of the prior that sine features lack: high frequencies, and everything near and past the boundary.
//!
//! K − A Aᵀ is not positive semidefinite. So each term of the kernel adds c(x) h(x) to the features' function, where h
//! is an independent process with the term's correlation and c² is the variance that the term lacks at x. The total
//! prior variance is then k(x, x) everywhere, and the covariance outside the box is the kernel's.

use rand::RngExt;
use sparsegp_core::blocks::{all_threads, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{add_upper_product, gemm, scale_rows};
use sparsegp_core::{Mean, Result, Run};

use super::SineFeatures;
use crate::dense::fill_upper;
use crate::{PathUpdate, Paths, Prior};

/// A residual below this fraction of its term's variance is rounding error, whose square root would make paths rough.
const ROUNDING_FRACTION: f64 = 1e-13;

impl SineFeatures {
    fn evaluate_unscaled(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let mut values = Mat::zeros(x.nrows(), self.size());
        self.basis().evaluate(x, &vec![1.0; self.size()], values.as_mut());
        values
    }

    /// c at each row of `x`, with a column for each term.
    fn compute_residual_sds(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut sds =
            Mat::from_fn(x.nrows(), self.terms().len(), |_, t| (1.0 - ROUNDING_FRACTION) * self.terms()[t].variance);
        let fill = |rows, mut out: MatMut<'_, f64>, (): &mut ()| {
            let mut squares = self.evaluate_unscaled(x.get(rows, ..));
            squares.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|value| *value *= *value);
            gemm(out.as_mut(), Accum::Add, squares.as_ref(), self.powers.as_ref(), -1.0, Par::Seq);
            out.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|value| *value = value.max(0.0).sqrt());
            run.check()
        };
        try_fill_rows(sds.as_mut(), 20.0 * (x.nrows() * self.size()) as f64, || (), fill)?;
        Ok(sds)
    }

    /// Adds the prior covariance of the features and the residual between the rows of `x` to the upper triangle of `out`.
    pub(crate) fn add_prior_covariance(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        let (sds, mut correlation) = (self.compute_residual_sds(x, run)?, Mat::zeros(x.nrows(), x.nrows()));
        for (term, sd) in self.terms().iter().zip(sds.col_iter()) {
            fill_upper(&term.build_correlation_kernel(x.ncols()), x, correlation.as_mut());
            for j in 0..x.nrows() {
                (0..=j).for_each(|i| out[(i, j)] += sd[i] * sd[j] * correlation[(i, j)]);
            }
        }
        let mut features = Mat::zeros(x.nrows(), self.size());
        self.evaluate(x, features.as_mut());
        add_upper_product(out, features.as_ref(), features.transpose(), 1.0, all_threads());
        Ok(())
    }

    /// `update` plus a draw of the residual, for each of `function_count` functions.
    pub(crate) fn add_residual_paths(
        &self,
        update: Box<dyn PathUpdate>,
        function_count: usize,
        run: &Run,
    ) -> Result<Box<dyn PathUpdate>> {
        let origin = Mat::from_fn(1, self.inputs(), |_, k| self.basis().intervals[k].low);
        let (mut random, mut draws) = (run.random("residual paths"), Vec::new());
        for term in self.terms() {
            let mut prior = Prior::new(term.build_correlation_kernel(self.inputs()));
            prior.mean = Mean::Zero;
            let draw = |_| prior.paths_with_run(origin.as_ref(), 1, &run.without_progress().with_seed(random.random()));
            draws.push((0..function_count).map(draw).collect::<Result<_>>()?);
        }
        Ok(Box::new(ResidualPaths { update, features: self.clone(), draws }))
    }
}

#[derive(Debug)]
struct ResidualPaths {
    update: Box<dyn PathUpdate>,
    features: SineFeatures,
    /// h, by term and then by function.
    draws: Vec<Vec<Paths>>,
}

impl PathUpdate for ResidualPaths {
    fn add_values(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        let sds = self.features.compute_residual_sds(x, run)?;
        for (t, draws) in self.draws.iter().enumerate() {
            for (draw, mut column) in draws.iter().zip(out.as_mut().col_iter_mut()) {
                let mut values = draw.at(&x)?;
                scale_rows(values.as_mut(), sds.col_as_slice(t));
                column += values.col(0);
            }
        }
        self.update.add_values(x, out, run)
    }

    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let (features, mut gradient) = (&self.features, self.update.gradient(function, x, run)?);
        let sds = features.compute_residual_sds(x, run)?;
        let fill = |rows: std::ops::Range<usize>, mut out: MatMut<'_, f64>, (): &mut ()| {
            let (x, sds) = (x.get(rows.clone(), ..), sds.get(rows, ..));
            let unscaled = features.evaluate_unscaled(x);
            for (t, draws) in self.draws.iter().enumerate() {
                let (values, derivatives) = (draws[function].at(&x)?, draws[function].gradient(0, &x)?);
                // This is −c times the gradient of c.
                let explained = features.basis().input_vjp(x, features.powers.col_as_slice(t), unscaled.as_ref());
                out += Mat::from_fn(x.nrows(), x.ncols(), |i, k| match sds[(i, t)] {
                    0.0 => 0.0,
                    sd => sd * derivatives[(i, k)] - values[(i, 0)] * explained[(i, k)] / sd,
                });
            }
            run.check()
        };
        try_fill_rows(gradient.as_mut(), 50.0 * (x.nrows() * features.size()) as f64, || (), fill)?;
        Ok(gradient)
    }
}
