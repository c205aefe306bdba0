//! Predictions from Monte Carlo draws. Given one draw the function is Gaussian again, so they are mixtures.

use std::sync::Arc;

use sparsegp_core::blocks::ranges;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Error, Mean, Result, Run};
use sparsegp_kernel::AnyKernel;

use super::{
    BasisPredictor, Fold, Gradients, Marginal, PREDICTING, PosteriorCovariance, Predictor, TermMoments, fold_rows,
};
use crate::{Basis, Paths, Prediction, Prior};

/// The most means, of all draws at some queries, that are held at once.
const MAX_BLOCK_MEANS: usize = 1 << 21;

/// Draws of the latent functions at some points Z, as the whitened v in f(Z) = mean(Z) + L v.
#[derive(Clone, Debug)]
pub struct Draws {
    /// A row per point, and for each draw in turn a column per latent function.
    pub whitened: Mat<f64>,
    /// The hyperparameters of each draw; empty if all have the posterior's own.
    pub priors: Vec<Prior>,
}

/// An equally weighted mixture of the GPs that interpolate each draw. It has marginals, and no joint covariance,
/// sampled functions or gradients.
#[derive(Debug)]
pub struct MixturePredictor {
    /// The GP through the mean of the draws.
    average: BasisPredictor,
    draws: Draws,
}

/// The GP that passes through each column of whitened values.
fn interpolate(prior: Prior, basis: Basis, whitened: MatRef<'_, f64>) -> Result<BasisPredictor> {
    let (mut weights, noise) = (whitened.to_owned(), vec![0.0; basis.size()]);
    basis.factor().into_iter().for_each(|factor| factor.solve_upper(weights.as_mut()));
    BasisPredictor::new(prior, basis, weights, PosteriorCovariance::Rows { noise })
}

fn refuse_joint<T>() -> Result<T> {
    let message =
        "a model from nuts has no joint covariance, components, sampled functions or gradients; use ep or svgp";
    Err(Error::Unsupported(message.into()))
}

impl MixturePredictor {
    /// The mixture over `draws` at `points`. `prior` is the one that it reports.
    pub fn new(prior: Prior, points: Mat<f64>, draws: Draws, run: &Run) -> Result<Self> {
        let ((m, columns), latents) = (draws.whitened.shape(), prior.likelihood.latents().max(1));
        let count = columns / latents;
        if m != points.nrows() || count == 0 || columns % latents != 0 || ![0, count].contains(&draws.priors.len()) {
            return Err(Error::setting("draws", "need a row per point, and each a column per latent function"));
        }
        let basis = Basis::at_points(&prior.kernel, points, run)?;
        let total = |j: usize, t: usize| draws.whitened.row(j).iter().skip(t).step_by(latents).sum::<f64>();
        let mean = Mat::from_fn(m, latents, |j, t| total(j, t) / count as f64);
        Ok(Self { average: interpolate(prior, basis, mean.as_ref())?, draws })
    }

    /// The draws.
    pub fn draws(&self) -> &Draws {
        &self.draws
    }

    /// The points at which they were drawn.
    pub fn points(&self) -> MatRef<'_, f64> {
        self.average.basis().points().expect("the basis is made from points")
    }
}

impl Predictor for MixturePredictor {
    fn prior(&self) -> &Prior {
        self.average.prior()
    }

    fn latent_count(&self) -> usize {
        self.average.latent_count()
    }

    fn size(&self) -> usize {
        self.average.size()
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        Some(self.points())
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        if self.draws.priors.is_empty() {
            return self.average.mean(x, run);
        }
        Ok(MatRef::from_column_major_slice(&self.marginals(x, run)?.mean, x.nrows(), self.latent_count()).to_owned())
    }

    /// The mixture's mean, and its variance averaged over the latent functions.
    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        let (latents, width) = (self.latent_count(), self.latent_count() + 3);
        let mut values = vec![0.0; x.nrows() * width];
        let accumulate = |at: Marginal<'_>, values: &mut [f64]| {
            let Some(([count, variances, noises], means)) = values.split_first_chunk_mut() else { return };
            (*count, *variances, *noises) = (*count + 1.0, *variances + at.variance, *noises + at.noise);
            // Welford's update, which subtracts before it squares.
            for (mean, own) in means.iter_mut().zip(at.mean) {
                let step = own - *mean;
                *mean += step / *count;
                *variances += step * (own - *mean) / latents as f64;
            }
        };
        self.fold_marginals(x, &mut values, &accumulate, run)?;
        let rows = || values.chunks_exact(width);
        Ok(Prediction {
            mean: (0..latents).flat_map(|t| rows().map(move |row| row[3 + t])).collect(),
            variance: rows().map(|row| row[1] / row[0]).collect(),
            noisy_variance: rows().map(|row| (row[1] + row[2]) / row[0]).collect(),
        })
    }

    fn predict_terms(&self, _x: MatRef<'_, f64>, _terms: &[AnyKernel], _run: &Run) -> Result<Vec<TermMoments>> {
        refuse_joint()
    }

    fn covariance(&self, _x: MatRef<'_, f64>, _run: &Run) -> Result<Mat<f64>> {
        refuse_joint()
    }

    fn gradients(&self, _x: MatRef<'_, f64>, _run: &Run) -> Result<Gradients> {
        refuse_joint()
    }

    fn sample_paths(self: Arc<Self>, _count: usize, _run: &Run) -> Result<Paths> {
        refuse_joint()
    }

    fn component_count(&self) -> usize {
        self.draws.whitened.ncols() / self.latent_count()
    }

    fn fold_marginals(&self, x: MatRef<'_, f64>, values: &mut [f64], fold: Fold<'_>, run: &Run) -> Result<()> {
        let (latents, width) = (self.latent_count(), values.len() / x.nrows().max(1));
        // Draws that share their hyperparameters form one group, which shares one factor.
        let group_count = self.draws.priors.len().max(1);
        let columns = self.draws.whitened.ncols() / group_count;
        let (stage, run) = (run.start_stage(PREDICTING, group_count * x.nrows()), &run.without_progress());
        for group in 0..group_count {
            let (mut prior, basis) = match self.draws.priors.get(group) {
                Some(own) => (own.clone(), Basis::at_points(&own.kernel, self.points().to_owned(), run)?),
                None => (self.prior().clone(), self.average.basis().clone()),
            };
            prior.mean = Mean::Zero;
            let conditional = interpolate(prior, basis, self.draws.whitened.subcols(group * columns, columns))?;
            let fold_group = |at: Marginal<'_>, out: &mut [f64]| {
                fold(Marginal { component: group * columns / latents + at.component, ..at }, out);
            };
            for rows in ranges(0..x.nrows(), MAX_BLOCK_MEANS / columns) {
                let x = x.get(rows.clone(), ..);
                let (mut latent, level) = (conditional.marginals(x, run)?, self.prior().mean.at(x, latents));
                for (column, means) in latent.mean.chunks_exact_mut(rows.len()).enumerate() {
                    means.iter_mut().zip(level.col_as_slice(column % latents)).for_each(|(mean, level)| *mean += level);
                }
                let values = &mut values[rows.start * width..rows.end * width];
                fold_rows(&latent, latents, rows.start, values, &fold_group, run)?;
                stage.advance(rows.len())?;
            }
        }
        Ok(())
    }
}
