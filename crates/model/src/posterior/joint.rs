//! Joint distributions over a set of points, at O(q²) memory and O(q³) time.

use sparsegp_core::blocks::all_threads;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::{Cholesky, matmul_upper, mirror_upper};
use sparsegp_core::{AsMatrix, Result, Run, check_memory};

use super::Posterior;
use crate::Prior;
use crate::dense::fill_upper;
use crate::paths::draw_normals;
use crate::prediction::require_finite;
use crate::transform::TransformedPredictor;

/// The first jitter for sampling, relative to the prior variance, which sets the size of rounding errors.
const SAMPLE_JITTER: f64 = 1e-14;

fn check_size(points: usize, columns: f64) -> Result<()> {
    let job = || format!("a joint distribution over {points} points");
    let bytes = 16.0 * points as f64 * (points as f64 + columns);
    check_memory(bytes, job, "use `paths`, whose cost is linear in the points")
}

/// `count` draws around each column of `mean`, from the upper triangle of `covariance`.
fn draw_jointly(
    prior: &Prior,
    x: MatRef<'_, f64>,
    (mean, covariance): (Mat<f64>, Mat<f64>),
    count: usize,
    run: &Run,
) -> Result<Mat<f64>> {
    let (q, columns) = (x.nrows(), count * mean.ncols());
    let scale = prior.kernel.diagonal(x).iter().sum::<f64>() / q.max(1) as f64;
    let factor = Cholesky::of(covariance.as_ref(), "joint covariance", SAMPLE_JITTER, Some(scale), run)?;
    let (mut offsets, normals) = (Mat::zeros(columns, q), draw_normals(q, columns, &mut run.random("samples")));
    matmul_upper(offsets.as_mut(), normals.transpose(), factor.upper(), all_threads());
    require_finite(Mat::from_fn(q, columns, |i, sample| mean[(i, sample / count)] + offsets[(sample, i)]))
}

impl Posterior {
    /// The latent covariance between all rows of `x`. With several targets it is the first's, and under a
    /// [transform](crate::transform::Transform) it is that of the transformed target.
    pub fn covariance(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        let x = self.check_queries(x.as_matrix())?;
        check_size(x.nrows(), self.size() as f64)?;
        let mut covariance = self.predictor.covariance(x, &self.run)?;
        mirror_upper(covariance.as_mut());
        let diagonal = covariance.diagonal_mut().column_vector_mut();
        diagonal.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        require_finite(covariance)
    }

    /// Exact joint draws of the latent function at `x`, one per column: `count` for each target in turn.
    pub fn sample(&self, x: &(impl AsMatrix + ?Sized), count: usize, seed: u64) -> Result<Mat<f64>> {
        let x = x.as_matrix();
        check_size(x.nrows(), count as f64 * self.targets() as f64)?;
        if let parts @ [_, ..] = self.parts() {
            let x = self.check_queries(x)?;
            return require_finite(TransformedPredictor::stack_columns(
                parts,
                &self.run.with_seed(seed),
                |_, part, run| part.draw_with(x, count, |x| part.posterior.with_run(run).sample(&x, count, run.seed)),
            )?);
        }
        let covariance = self.covariance(&x)?;
        let moments = (self.predictor.mean(x, &self.run)?, covariance);
        draw_jointly(self.prior(), x, moments, count, &self.run.with_seed(seed))
    }
}

impl Prior {
    /// Exact joint draws from the prior at `x`, laid out as by [`Posterior::sample`]. To be able to cancel, use
    /// [`Prior::sample_with_run`].
    pub fn sample(&self, x: &(impl AsMatrix + ?Sized), count: usize, seed: u64) -> Result<Mat<f64>> {
        self.sample_with_run(x.as_matrix(), count, &Run::seeded(seed))
    }

    /// [`Prior::sample`] with the seed and observer of `run`.
    pub fn sample_with_run(&self, x: MatRef<'_, f64>, count: usize, run: &Run) -> Result<Mat<f64>> {
        let prior = self.resolve_at(x)?;
        check_size(x.nrows(), count as f64 * prior.targets() as f64)?;
        let mut covariance = Mat::zeros(x.nrows(), x.nrows());
        fill_upper(&prior.kernel, x, covariance.as_mut());
        draw_jointly(&prior, x, (prior.mean.at(x, prior.targets()), covariance), count, run)
    }
}
