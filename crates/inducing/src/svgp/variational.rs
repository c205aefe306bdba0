//! The variational distribution q.

use std::ops::Range;
use std::sync::Arc;

use sparsegp_core::blocks::{all_threads, in_pool, ranges};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{Cholesky, add_upper_product, mirror_upper, trace, transposed};
use sparsegp_core::{Error, Result, Run, check_queries};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::{Solution, SufficientStatistics};
use sparsegp_model::predictor::{BasisPredictor, PosteriorCovariance};
use sparsegp_model::{Posterior, Report};

/// A Gaussian q over the whitened inducing values. Target columns, or classes, have their own means and share
/// the covariance.
#[derive(Clone, Debug)]
pub struct Variational {
    pub(super) mean: Mat<f64>,
    /// S − I.
    pub(super) excess: Mat<f64>,
    log_determinant: f64,
}

/// Strips of columns, narrow enough that products with a triangle skip most of its zeros.
pub(super) fn strips(m: usize) -> impl Iterator<Item = Range<usize>> {
    ranges(0..m, (m / 6).next_multiple_of(24).max(48))
}

/// A strip of a lower triangle, from the diagonal down.
pub(super) fn lower_strip(factor: MatRef<'_, f64>, strip: &Range<usize>) -> Mat<f64> {
    let mut lower = Mat::zeros(factor.nrows() - strip.start, strip.len());
    lower.copy_from_triangular_lower(factor.get(strip.start.., strip.clone()));
    lower
}

impl Variational {
    /// N(`mean`, F Fᵀ), where F is the lower triangle of `factor` and has a positive diagonal.
    pub fn from_factor(mean: MatRef<'_, f64>, factor: MatRef<'_, f64>) -> Result<Self> {
        let m = mean.nrows();
        check_queries("q mean", mean.transpose(), factor.nrows())?;
        check_queries("q factor", factor, m)?;
        let log_determinant = 2.0 * (0..m).map(|j| factor[(j, j)].ln()).sum::<f64>();
        if !log_determinant.is_finite() {
            return Err(Error::setting("q factor", "its diagonal must be positive"));
        }
        let mut covariance = Mat::zeros(m, m);
        in_pool((m as f64).powi(3) * 4.0, || {
            for strip in strips(m) {
                let (lower, rest) = (transposed(lower_strip(factor, &strip).as_ref()), strip.start..m);
                add_upper_product(
                    covariance.get_mut(rest.clone(), rest),
                    lower.transpose(),
                    lower.as_ref(),
                    1.0,
                    all_threads(),
                );
            }
        });
        mirror_upper(covariance.as_mut());
        Ok(Self::new(mean.to_owned(), covariance, log_determinant))
    }

    /// The q whose precision is I + `natural.gram`, and whose precision times mean is `natural.projected`.
    pub fn from_natural(natural: &SufficientStatistics, run: &Run) -> Result<Self> {
        let Solution { precision, weights, .. } = natural.solve(run)?;
        Ok(Self::new(weights, precision.inverse(), -precision.log_determinant()))
    }

    fn new(mean: Mat<f64>, mut excess: Mat<f64>, log_determinant: f64) -> Self {
        (0..excess.nrows()).for_each(|j| excess[(j, j)] -= 1.0);
        Self { mean, excess, log_determinant }
    }

    fn compute_precision(&self, run: &Run) -> Result<Mat<f64>> {
        let covariance = &self.excess + Mat::<f64>::identity(self.mean.nrows(), self.mean.nrows());
        Ok(Cholesky::of(covariance.as_ref(), "covariance of q", 0.0, None, run)?.inverse())
    }

    /// The inverse of [`Variational::from_natural`].
    pub(super) fn to_natural(&self, run: &Run) -> Result<SufficientStatistics> {
        let (m, precision) = (self.mean.nrows(), self.compute_precision(run)?);
        let mut natural =
            SufficientStatistics { projected: &precision * &self.mean, ..SufficientStatistics::zeros(m, 0) };
        natural.gram.view_mut().copy_from(precision - Mat::<f64>::identity(m, m));
        Ok(natural)
    }

    /// The posterior that this q gives a model.
    pub fn posterior(&self, model: &LowRank, run: &Run) -> Result<Posterior> {
        let (m, basis) = (self.mean.nrows(), model.basis(run)?);
        let mismatch =
            || Error::setting("q", format!("needs a row for each inducing point, {}, got {m}", basis.size()));
        let (factor, mut weights) =
            (basis.factor().filter(|factor| factor.size() == m).ok_or_else(mismatch)?, self.mean.clone());
        model.prior.mean.check(basis.inputs(), weights.ncols())?;
        factor.solve_upper(weights.as_mut());
        let precision = Cholesky::of(self.compute_precision(run)?.as_ref(), "precision of q", 0.0, None, run)?;
        let covariance = PosteriorCovariance::Weights { precision, restores_prior: true };
        let predictor = BasisPredictor::new(model.prior.clone(), basis, weights, covariance)?;
        Posterior::new(Arc::new(predictor), Report::default())
    }

    /// KL(q ‖ N(0, I)), summed over targets.
    pub fn divergence(&self) -> f64 {
        0.5 * (self.mean.squared_norm_l2()
            + self.mean.ncols() as f64 * (trace(self.excess.as_ref()) - self.log_determinant))
    }
}
