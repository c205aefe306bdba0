//! The posterior of each term of a sum, from a factorised basis.
//!
//! A term's covariance with the basis takes the place of the basis's values, and its own prior variance that of the
//! kernel's.

use sparsegp_core::blocks::{BLOCK_ROWS, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{add_row_dots, column_mut, gemm};
use sparsegp_core::{Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::list_summand_indices;

use super::{BasisPredictor, PREDICTING, Predictor, TermMoments};
use crate::Basis;

impl BasisPredictor {
    /// For a basis of features, the fraction of each one's variance (a row) that each term (a column) gives.
    fn compute_term_fractions(&self, term_count: usize) -> Result<Option<Mat<f64>>> {
        Ok(match self.basis() {
            Basis::Points { .. } => None,
            Basis::Fourier(features) => {
                let indices = features.list_term_indices(&*self.prior().kernel)?;
                Some(Mat::from_fn(indices.len(), term_count, |feature, term| f64::from(indices[feature] == term)))
            }
            Basis::Sine(features) => {
                let indices = list_summand_indices(&*self.prior().kernel, features.inputs())?;
                let mut fractions = Mat::zeros(features.size(), term_count);
                for (expanded, &term) in indices.iter().enumerate() {
                    let column = fractions.col_as_slice_mut(term).iter_mut().enumerate();
                    column.for_each(|(feature, sum)| *sum += features.get_power_fraction(feature, expanded));
                }
                Some(fractions)
            }
        })
    }

    pub(super) fn compute_term_moments(
        &self,
        x: MatRef<'_, f64>,
        terms: &[AnyKernel],
        run: &Run,
    ) -> Result<Vec<TermMoments>> {
        let (basis, m, latent_count) = (self.basis(), self.size(), self.latent_count());
        let (fractions, stage) = (self.compute_term_fractions(terms.len())?, run.start_stage(PREDICTING, x.nrows()));
        let mut columns = Mat::zeros(x.nrows(), terms.len() * (latent_count + 1));
        let operations = (x.nrows() * terms.len()) as f64 * (m as f64 + 100.0) * m as f64;
        let scratch = || vec![0.0; x.nrows().min(BLOCK_ROWS) * m];
        try_fill_rows(columns.as_mut(), operations, scratch, |rows, mut out, scratch| {
            let x = x.get(rows, ..);
            for (index, term) in terms.iter().enumerate() {
                let mut values = MatMut::from_column_major_slice_mut(&mut scratch[..x.nrows() * m], x.nrows(), m);
                basis.functions(term).evaluate(x, values.as_mut());
                if let Some(fractions) = &fractions {
                    for (j, fraction) in fractions.col(index).iter().enumerate() {
                        column_mut(&mut values, j).iter_mut().for_each(|value| *value *= fraction);
                    }
                }
                let own = out.as_mut().subcols_mut(index * (latent_count + 1), latent_count + 1);
                let (mean, mut variance) = own.split_at_col_mut(latent_count);
                gemm(mean, Accum::Replace, values.as_ref(), self.weights(), 1.0, Par::Seq);
                let variance = column_mut(&mut variance, 0);
                basis.whiten(values.as_mut());
                // Even Nyström, whose sum has no residual variance, cannot tell how the sum divides among the terms.
                if basis.has_residual_variance() {
                    variance.copy_from_slice(&term.diagonal(x));
                    add_row_dots(variance, values.as_ref(), values.as_ref(), -1.0);
                }
                if let Some(precision) = self.precision() {
                    precision.whiten_rows(values.as_mut(), Par::Seq);
                    add_row_dots(variance, values.as_ref(), values.as_ref(), 1.0);
                }
            }
            stage.advance(x.nrows())
        })?;
        Ok(TermMoments::split(columns.as_ref(), latent_count))
    }
}
