//! Laplace's method for f = A w with w ~ N(0, I), streaming over the rows so that A is never held.
//!
//! With B = I + AᵀWA, g = ∇ log p, the evidence's derivative s in the mode, z = B⁻¹Aᵀs and u = s − WAz:
//!
//! ```text
//! ∂F/∂A = (g + u) wᵀ + g zᵀ − W A B⁻¹      ∂F/∂K_uu = −½ L⁻ᵀ (wwᵀ + wzᵀ + zwᵀ − I + B⁻¹) L⁻¹
//! ```

use std::ops::Range;

use sparsegp_core::blocks::{blocks_of, in_pool, map_reduce_rows, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, Par};
use sparsegp_core::learn::Objective;
use sparsegp_core::linalg::{Cholesky, add_row_dots, column_mut, gemm, matmul, mirror_upper, scale_rows};
use sparsegp_core::{AsMatrix, Data, Param, Parameters, Result, Run, faer};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::{Adjoint, BlockEvaluator, Scratch, SufficientStatistics};
use sparsegp_model::training::{ModelObjective, Snapshot};

use crate::evidence::MAX_ITERATIONS;
use crate::newton::{Mode, NewtonSystem, Step};
use crate::sites::{Observations, Sites, as_column, dot};

/// The features of the training rows, with the factor of B.
pub(crate) struct Streamed<'a> {
    evaluator: BlockEvaluator<'a>,
    data: Data<'a>,
    precisions: Vec<f64>,
    factored: Option<(SufficientStatistics, Cholesky)>,
}

impl<'a> Streamed<'a> {
    pub fn new(evaluator: BlockEvaluator<'a>, data: Data<'a>) -> Self {
        Self { evaluator, data, precisions: Vec::new(), factored: None }
    }

    fn factored(&self) -> &(SufficientStatistics, Cholesky) {
        self.factored.as_ref().expect("a system is factorised before it is used")
    }

    /// The operations to evaluate the basis at every row.
    fn basis_operations(&self) -> f64 {
        (self.data.rows() * self.evaluator.basis.size()) as f64
            * self.evaluator.prior.kernel.entry_operations(self.data.inputs())
    }

    /// Aᵀv, with the whitening left until the sum is made.
    fn project(&self, values: &[f64]) -> Result<Mat<f64>> {
        let (BlockEvaluator { prior, basis, run, .. }, m) = (self.evaluator, self.evaluator.basis.size());
        let sum_partition = |rows: Range<usize>| {
            let (mut sum, mut scratch) = (Mat::zeros(m, 1), Scratch::new(rows.len(), m));
            for rows in blocks_of(rows) {
                run.check()?;
                let mut block = scratch.block(rows.len());
                basis.functions(&prior.kernel).evaluate(self.data.x().get(rows.clone(), ..), block.as_mut());
                gemm(sum.as_mut(), Accum::Add, block.as_ref().transpose(), values[rows].as_matrix(), 1.0, Par::Seq);
            }
            Ok(sum)
        };
        let mut sum =
            map_reduce_rows(self.data.rows(), self.basis_operations(), sum_partition, |own, other| *own += other)?;
        basis.factor().into_iter().for_each(|factor| factor.solve_lower(sum.as_mut()));
        Ok(sum)
    }

    /// A value for each row, which `fill` writes given a block of the basis's values.
    fn map_rows(&self, operations: f64, fill: impl Fn(faer::MatMut<'_, f64>, &mut [f64]) + Sync) -> Result<Vec<f64>> {
        let (BlockEvaluator { prior, basis, run, .. }, n) = (self.evaluator, self.data.rows());
        let mut values = Mat::zeros(n, 1);
        let scratch = || Scratch::new(n, basis.size());
        try_fill_rows(values.as_mut(), operations, scratch, |rows, mut out, scratch| {
            let mut block = scratch.block(rows.len());
            basis.functions(&prior.kernel).evaluate(self.data.x().get(rows, ..), block.as_mut());
            fill(block, column_mut(&mut out, 0));
            run.check()
        })?;
        Ok(values.col_as_slice(0).to_vec())
    }

    /// The step whose weights are B⁻¹ `weights`.
    fn solve_weights(&self, mut weights: Mat<f64>) -> Result<Step> {
        self.factored().1.solve(weights.as_mut());
        let mut on_values = weights.clone();
        self.evaluator.basis.factor().into_iter().for_each(|factor| factor.solve_upper(on_values.as_mut()));
        let f = self.map_rows(self.basis_operations(), |block, out| {
            let out = faer::MatMut::from_column_major_slice_mut(out, block.nrows(), 1);
            gemm(out, Accum::Replace, block.as_ref(), on_values.as_ref(), 1.0, Par::Seq);
        })?;
        Ok(Step { f, weights: weights.col_as_slice(0).to_vec() })
    }

    /// The statistics that give the posterior at `mode`.
    pub fn compute_statistics(&self, mode: &Mode) -> SufficientStatistics {
        let (mut statistics, w) = (self.factored().0.clone(), as_column(&mode.position.weights));
        // Bw equals Aᵀν, whose whitening would magnify the rounding of strong sites.
        let mut gram = statistics.gram.view().to_owned();
        mirror_upper(gram.as_mut());
        statistics.projected = matmul(gram.as_ref(), w.as_ref(), Par::Seq) + w;
        statistics
    }

    /// The gradient in the kernel and the basis, and the derivative in the dispersion if the likelihood has one.
    fn gradient(&self, mode: &Mode, moves_points: bool) -> Result<(Adjoint, Option<f64>)> {
        let (evaluator, precision, m) = (&self.evaluator, &self.factored().1, self.evaluator.basis.size());
        let operations = evaluator.operations(self.data);
        let variances = self.map_rows(operations, |mut block, out| {
            evaluator.basis.whiten(block.as_mut());
            precision.whiten_rows(block.as_mut(), Par::Seq);
            add_row_dots(out, block.as_ref(), block.as_ref(), 1.0);
        })?;
        let s = mode.evidence_derivatives(&variances);
        let Step { f: response, weights: z } = self.solve(&s)?;
        let (w, covariance) = (&mode.position.weights, precision.inverse());
        let compute_u = |i: usize| s[i] - self.precisions[i] * response[i];
        let by_row = Mat::from_fn(s.len(), 2, |i, t| mode.densities[i].derivative + [compute_u(i), 0.0][t]);
        let by_feature = Mat::from_fn(2, m, |t, j| [w[j], z[j]][t]);
        let sum_partition = |rows: Range<usize>| {
            let mut adjoint = Adjoint::zeros(evaluator, moves_points);
            let mut scratch = [(); 2].map(|()| Scratch::new(rows.len(), m));
            for rows in blocks_of(rows) {
                evaluator.run.check()?;
                let [mut features, mut derivatives] = scratch.each_mut().map(|scratch| scratch.block(rows.len()));
                let x = self.data.x().get(rows.clone(), ..);
                evaluator.features(x, features.as_mut());
                gemm(derivatives.as_mut(), Accum::Replace, features.as_ref(), covariance.as_ref(), -1.0, Par::Seq);
                scale_rows(derivatives.as_mut(), &self.precisions[rows.clone()]);
                gemm(derivatives.as_mut(), Accum::Add, by_row.get(rows, ..), by_feature.as_ref(), 1.0, Par::Seq);
                evaluator.basis.unwhiten(derivatives.as_mut());
                adjoint.accumulate_kfu_vjp(evaluator, x, derivatives.as_ref());
            }
            Ok(adjoint)
        };
        let mut adjoint = map_reduce_rows(self.data.rows(), 2.0 * operations, sum_partition, Adjoint::merge)?;
        let outer = |i: usize, j: usize| w[i] * (w[j] + z[j]) + z[i] * w[j];
        let whitened = Mat::from_fn(m, m, |i, j| -0.5 * (outer(i, j) - f64::from(i == j) + covariance[(i, j)]));
        adjoint.accumulate_kuu_vjp(evaluator, whitened)?;
        let rows = evaluator.prior.likelihood.has_dispersion().then(|| Observations::new(evaluator.prior, self.data));
        Ok((adjoint, rows.transpose()?.map(|rows| mode.differentiate_in_noise(&rows, &variances, &response))))
    }
}

impl NewtonSystem for Streamed<'_> {
    fn factorize(&mut self, precisions: &[f64]) -> Result<()> {
        let statistics =
            self.evaluator.site_statistics(self.data, precisions, as_column(&vec![0.0; precisions.len()]).as_ref())?;
        let precision = statistics.solve(self.evaluator.run)?.precision;
        (self.precisions, self.factored) = (precisions.to_vec(), Some((statistics, precision)));
        Ok(())
    }

    fn solve(&self, residual: &[f64]) -> Result<Step> {
        self.solve_weights(self.project(residual)?)
    }

    fn solve_newton(&self, derivatives: &[f64], position: &Step) -> Result<Step> {
        self.solve_weights(self.project(derivatives)? - position.weights.as_matrix())
    }

    fn compute_prior_product(&self, left: &Step, right: &Step) -> f64 {
        dot(&left.weights, &right.weights)
    }

    fn count_weights(&self) -> usize {
        self.evaluator.basis.size()
    }

    fn log_determinant(&self) -> f64 {
        self.factored().1.log_determinant()
    }
}

/// Laplace's approximate evidence on Nyström or Fourier features, as an [`Objective`] with the parameters of its
/// [`LowRank`] model. It takes about 12nm² operations with the gradient, and O(n + m²) memory.
#[derive(Clone, Debug)]
pub struct FeatureEvidence {
    /// The prior and the basis.
    pub model: LowRank,
    sites: Option<Sites>,
    resolution: f64,
}

impl FeatureEvidence {
    /// The objective of a model whose likelihood has no additive noise.
    pub fn new(model: LowRank) -> Self {
        Self { model, sites: None, resolution: 0.0 }
    }

    /// Finds the mode, starting from the last one, and hands it to `finish`.
    pub(crate) fn at_mode<T: Send>(
        &mut self,
        data: Data<'_>,
        run: &Run,
        finish: impl FnOnce(&LowRank, &Streamed<'_>, &Mode) -> Result<T> + Send,
    ) -> Result<T> {
        if self.model.prior.likelihood.has_additive_noise() {
            return Err(self.model.prior.likelihood.unsupported("laplace on features"));
        }
        in_pool(self.operations(data), || {
            let (rows, basis) = (Observations::new(&self.model.prior, data)?, self.model.basis(run)?);
            let mut system = Streamed::new(self.model.evaluator(&basis, run), data);
            let start = self.sites.take().filter(|sites| sites.shifts.len() == data.rows());
            let mode = Mode::find(&mut system, &rows, start.as_ref(), MAX_ITERATIONS)?;
            (self.sites, self.resolution) = (Some(mode.sites()), rows.estimate_resolution(&mode.precisions));
            finish(&self.model, &system, &mode)
        })
    }
}

impl Parameters for FeatureEvidence {
    fn params(&self) -> Vec<&Param> {
        self.model.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.model.params_mut()
    }
}

impl ModelObjective for FeatureEvidence {
    fn take_snapshot(&self) -> Snapshot {
        self.model.take_snapshot()
    }
}

impl Objective for FeatureEvidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        self.at_mode(data, run, |model, system, mode| {
            if let Some(gradient) = gradient {
                let (adjoint, d_dispersion) = system.gradient(mode, model.moves_points())?;
                gradient.iter_mut().zip(model.gradient_of(adjoint)?).for_each(|(to, derivative)| *to = derivative);
                if let Some(derivative) = d_dispersion {
                    gradient[model.prior.params().len() - 1] = model.prior.noise.value() * derivative;
                }
            }
            Ok(mode.evidence(system))
        })
    }

    fn resolution(&self) -> f64 {
        self.resolution
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        let (m, entry) = (self.model.size() as f64, self.model.prior.kernel.entry_operations(data.inputs()));
        data.rows() as f64 * (m * (12.0 * m + 30.0 * entry) + 5e4) + 8.0 * m.powi(3)
    }
}
