//! Predictions from a basis whose covariance is factorised: the exact GP, Laplace, EP and the low-rank methods.

use std::sync::Arc;

use sparsegp_core::blocks::{BLOCK_ROWS, all_threads, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{Cholesky, add_row_dots, add_upper_product, column_mut, gemm, matmul_upper, transposed};
use sparsegp_core::{Error, Result, Run};
use sparsegp_kernel::AnyKernel;

use super::{Gradients, PREDICTING, Predictor, TermMoments};
use crate::dense::fill_upper;
use crate::paths::{PathUpdate, PriorPaths, draw_normals};
use crate::{Basis, BasisFunctions, Paths, Prediction, Prior};

/// Keeps I − B⁻¹ positive definite where the data say nothing.
const MERGE_JITTER: f64 = 1e-14;
/// The largest relative error of a variance, by a worst-case estimate, at which the factors may be merged.
const MERGE_ERROR: f64 = 1e-6;

/// What sets the posterior covariance, beyond the basis's own factor.
#[derive(Clone, Debug)]
pub enum PosteriorCovariance {
    /// The basis is the training rows, and its factor includes their noise: the exact GP.
    Rows {
        /// The noise variance of each row.
        noise: Vec<f64>,
    },
    /// The features have Gaussian weights with precision B.
    Weights {
        /// The factor of B.
        precision: Cholesky,
        /// Whether the residual prior variance, k(x, x) − |A|², is added back.
        restores_prior: bool,
    },
}

/// With basis functions φ, their whitened features A and weights α:
///
/// ```text
/// mean(x)     = prior mean(x) + φ(x) α
/// variance(x) = k(x, x) − |A(x)|² + A(x) B⁻¹ A(x)ᵀ
/// ```
///
/// The exact GP has no last term, and Fourier features have only the last. A mean costs O(m) and a variance
/// O(m²) per query. Queries go through in blocks on all cores, so memory does not grow with their number.
#[derive(Debug)]
pub struct BasisPredictor {
    prior: Prior,
    basis: Basis,
    weights: Mat<f64>,
    covariance: PosteriorCovariance,
}

impl BasisPredictor {
    /// `weights` has a row per basis function and a column per latent function.
    pub fn new(prior: Prior, basis: Basis, weights: Mat<f64>, covariance: PosteriorCovariance) -> Result<Self> {
        weights.is_all_finite().ok_or(Error::Overflow { what: "posterior" })?;
        Ok(Self { prior, basis, weights, covariance })
    }

    /// The basis.
    pub fn basis(&self) -> &Basis {
        &self.basis
    }

    /// The weights α.
    pub fn weights(&self) -> MatRef<'_, f64> {
        self.weights.as_ref()
    }

    /// The factor of B, unless the basis is the training rows.
    pub fn precision(&self) -> Option<&Cholesky> {
        if let PosteriorCovariance::Weights { precision, .. } = &self.covariance { Some(precision) } else { None }
    }

    /// The noise variance of each row, if the basis is the training rows.
    pub fn row_noise(&self) -> Option<&[f64]> {
        if let PosteriorCovariance::Rows { noise } = &self.covariance { Some(noise) } else { None }
    }

    /// Whether the variance includes k(x, x) − |A(x)|².
    pub fn restores_prior(&self) -> bool {
        !matches!(self.covariance, PosteriorCovariance::Weights { restores_prior: false, .. })
    }

    fn functions(&self) -> BasisFunctions<'_> {
        self.basis.functions(&self.prior.kernel)
    }

    /// Turns basis values in place into each matrix M whose ±M Mᵀ is part of the covariance, and visits it.
    fn visit_covariance_terms(
        &self,
        mut values: MatMut<'_, f64>,
        par: Par,
        mut visit: impl FnMut(MatRef<'_, f64>, f64),
    ) {
        if let Some(factor) = self.basis.factor() {
            factor.whiten_rows(values.as_mut(), par);
        }
        if self.restores_prior() {
            visit(values.as_ref(), -1.0);
        }
        if let Some(precision) = self.precision() {
            precision.whiten_rows(values.as_mut(), par);
            visit(values.as_ref(), 1.0);
        }
    }

    /// An upper triangular R with R Rᵀ = L⁻ᵀ (I − B⁻¹) L⁻¹, so that the variance is k(x, x) − |φ(x) R|²: one
    /// triangular product instead of two solves. It takes about 2m³ operations, so only many queries repay it.
    fn merge_factors(&self, query_count: usize, run: &Run) -> Option<Mat<f64>> {
        let m = self.size();
        let (factor, precision) = (self.basis.factor()?, self.precision()?);
        if query_count < 6 * m || m < 64 || !self.restores_prior() {
            return None;
        }
        // No variance is below k(x, x) / trace(B).
        let trace: f64 = (0..m).map(|j| precision.upper().col(j).subrows(0, j + 1).squared_norm_l2()).sum();
        if (f64::EPSILON * self.basis.estimate_condition_number().sqrt() + MERGE_JITTER) * trace > MERGE_ERROR {
            return None;
        }
        // Factorising in reverse order gives I − B⁻¹ = V Vᵀ with V upper triangular.
        let explained = Mat::<f64>::identity(m, m) - precision.inverse();
        let reversed = Cholesky::of(explained.reverse_rows_and_cols(), "", MERGE_JITTER, Some(1.0), run);
        let reversed = reversed.ok().filter(|reversed| reversed.jitter() == MERGE_JITTER)?;
        let mut transpose =
            Mat::from_fn(m, m, |i, j| if i >= j { reversed.upper()[(m - 1 - i, m - 1 - j)] } else { 0.0 });
        factor.unwhiten_rows(transpose.as_mut(), all_threads());
        Some(transposed(transpose.as_ref()))
    }

    /// Half the gradient of the variance in the basis values: (A B⁻¹ − A) L⁻¹.
    fn compute_variance_weights(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let (mut values, mut weights) = (Mat::zeros(x.nrows(), self.size()), Mat::zeros(x.nrows(), self.size()));
        self.functions().evaluate(x, values.as_mut());
        self.visit_covariance_terms(values.as_mut(), Par::Seq, |term, sign| {
            if sign < 0.0 {
                weights -= term;
            }
        });
        if let Some(precision) = self.precision() {
            precision.unwhiten_rows(values.as_mut(), Par::Seq);
            weights += values;
        }
        self.basis.unwhiten(weights.as_mut());
        weights
    }
}

impl Predictor for BasisPredictor {
    fn prior(&self) -> &Prior {
        &self.prior
    }

    fn latent_count(&self) -> usize {
        self.weights.ncols()
    }

    fn size(&self) -> usize {
        self.basis.size()
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        self.row_noise().and(self.basis.points())
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        self.precision().and(self.basis.points())
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut mean = self.prior.mean.at(x, self.latent_count());
        self.functions().add_weighted(x, self.weights(), mean.as_mut(), run)?;
        Ok(mean)
    }

    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        let (m, targets, merged) = (self.size(), self.latent_count(), self.merge_factors(x.nrows(), run));
        let (mut out, stage) = (Mat::zeros(x.nrows(), targets + 1), run.start_stage(PREDICTING, x.nrows()));
        let operations = x.nrows() as f64 * (self.functions().row_operations() + (m as f64).powi(2));
        let height = x.nrows().min(BLOCK_ROWS);
        let scratch = || (vec![0.0; height * m], vec![0.0; if merged.is_some() { height * m } else { 0 }]);
        try_fill_rows(out.as_mut(), operations, scratch, |rows, out, (values, spare)| {
            let (x, (mut mean, mut out)) = (x.get(rows, ..), out.split_at_col_mut(targets));
            let mut values = MatMut::from_column_major_slice_mut(&mut values[..x.nrows() * m], x.nrows(), m);
            self.functions().evaluate(x, values.as_mut());
            mean.copy_from(self.prior.mean.at(x, targets));
            gemm(mean, Accum::Add, values.as_ref(), self.weights(), 1.0, Par::Seq);
            let variance = column_mut(&mut out, 0);
            if self.restores_prior() {
                variance.copy_from_slice(&self.prior.kernel.diagonal(x));
            }
            if let Some(merged) = &merged {
                let mut explained = MatMut::from_column_major_slice_mut(&mut spare[..x.nrows() * m], x.nrows(), m);
                matmul_upper(explained.as_mut(), values.as_ref(), merged.as_ref(), Par::Seq);
                add_row_dots(variance, explained.as_ref(), explained.as_ref(), -1.0);
            } else {
                self.visit_covariance_terms(values, Par::Seq, |term, sign| {
                    add_row_dots(variance, term, term, sign);
                    variance.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
                });
            }
            stage.advance(x.nrows())
        })?;
        Prediction::from_latent(&self.prior, x, out.get(.., ..targets), out.col_as_slice(targets))
    }

    fn predict_terms(&self, x: MatRef<'_, f64>, terms: &[AnyKernel], run: &Run) -> Result<Vec<TermMoments>> {
        self.compute_term_moments(x, terms, run)
    }

    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let (q, functions) = (x.nrows(), self.functions());
        let (mut covariance, mut values) = (Mat::zeros(q, q), Mat::zeros(q, self.size()));
        if let Basis::Sine(sines) = &self.basis {
            sines.add_prior_covariance(x, covariance.as_mut(), run)?;
        } else if self.restores_prior() {
            fill_upper(&self.prior.kernel, x, covariance.as_mut());
        }
        let fill = |rows, block: MatMut<'_, f64>, (): &mut ()| {
            functions.evaluate(x.get(rows, ..), block);
            run.check()
        };
        try_fill_rows(values.as_mut(), q as f64 * functions.row_operations(), || (), fill)?;
        self.visit_covariance_terms(values.as_mut(), all_threads(), |term, sign| {
            add_upper_product(covariance.as_mut(), term, term.transpose(), sign, all_threads());
        });
        Ok(covariance)
    }

    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        let (functions, mut variance) = (self.functions(), Mat::zeros(x.nrows(), x.ncols()));
        let operations = x.nrows() as f64 * (functions.row_operations() + 2.0 * (self.size() as f64).powi(2));
        let fill = |rows, mut out: MatMut<'_, f64>, (): &mut ()| {
            let x = x.get(rows, ..);
            let weights = self.compute_variance_weights(x);
            out.copy_from(functions.variance_gradient(x, weights.as_ref(), self.restores_prior()));
            run.check()
        };
        try_fill_rows(variance.as_mut(), operations, || (), fill)?;
        Ok(Gradients { mean: functions.mean_gradients(&self.prior.mean, x, self.weights(), run)?, variance })
    }

    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        let (m, points) = (self.size(), self.basis.points().filter(|_| self.restores_prior()));
        let prior_paths = PriorPaths::draw(self.prior.clone(), (self.latent_count(), count), points, m, run)?;
        let mut random = run.random("path update");
        // In whitened terms the update is a draw of the weights, less what the prior draw already puts there.
        let mut update = Mat::zeros(m, prior_paths.function_count());
        if let Some(precision) = self.precision() {
            update = draw_normals(m, prior_paths.function_count(), &mut random);
            precision.solve_upper(update.as_mut());
        }
        if let Some(factor) = self.basis.factor() {
            if let Some(points) = points {
                let noise = |j: usize| factor.added() + self.row_noise().map_or(0.0, |noise| noise[j]);
                let mut observed = prior_paths.observe(points, &noise, &mut random, run)?;
                factor.solve_lower(observed.as_mut());
                update -= observed;
            }
            factor.solve_upper(update.as_mut());
        }
        prior_paths.add_to_each_sample(&mut update, self.weights());
        let mut update: Box<dyn PathUpdate> = Box::new(BasisUpdate { predictor: self.clone(), weights: update });
        if let Basis::Sine(sines) = &self.basis {
            update = sines.add_residual_paths(update, prior_paths.function_count(), run)?;
        }
        Ok(Paths::new(prior_paths, Some(update), run))
    }
}

#[derive(Debug)]
struct BasisUpdate {
    predictor: Arc<BasisPredictor>,
    weights: Mat<f64>,
}

impl PathUpdate for BasisUpdate {
    fn add_values(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        self.predictor.functions().add_weighted(x, self.weights.as_ref(), out, run)
    }

    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.predictor.functions().weighted_gradient(x, self.weights.col_as_slice(function), run)
    }
}
