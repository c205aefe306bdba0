//! Every m from one fit: the factors for the first k points are the leading blocks of those for all m.

use std::f64::consts::TAU;

use sparsegp_core::blocks::{blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Mat, MatRef, Par};
use sparsegp_core::linalg::{column, trace};
use sparsegp_core::{Data, Error, Result, vectorized};
use sparsegp_kernel::math::ln_1p;
use sparsegp_model::likelihood::normal::compute_crps;
use sparsegp_model::{Prediction, Scores};

use crate::LowRankGp;
use crate::engine::Scratch;

/// The model that keeps only the first `m` inducing points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeStep {
    /// The number of points kept.
    pub m: usize,
    /// The VFE bound or DTC evidence.
    pub objective: f64,
    /// The scores on the test rows.
    pub scores: Scores,
}

impl LowRankGp {
    /// The objective and test scores for every m up to this model's, at about the cost of one prediction.
    ///
    /// For VFE, SVGP, DTC and Nyström. Choose the points by `rpcholesky` or `greedy`, whose every prefix is itself
    /// a good choice, and keep them.
    pub fn every_size(&self, test: Data<'_>) -> Result<Vec<SizeStep>> {
        self.require_row_sums("every m from one fit")?;
        self.check_columns(test)?;
        let Some(kappa) = self.approximation().linear_penalty().filter(|_| self.basis().factor().is_some()) else {
            return Err(Error::Unsupported("only vfe, svgp, dtc and nystrom give every m from one fit".into()));
        };
        let (statistics, precision) = (&self.statistics, self.precision());
        let mut whitened = statistics.projected.clone();
        precision.solve_lower(whitened.as_mut());
        let totals = self.test_totals(test, whitened.as_ref())?;
        let (count, targets) = ((test.rows() * test.targets()) as f64, test.targets() as f64);
        let (mut log_determinant, mut unexplained, mut residual_variance) =
            (0.0, statistics.residual_sum_of_squares, statistics.residual_variance + trace(statistics.gram.view()));
        let step = |(j, [squares, nlpd, inside, crps]): (usize, [f64; 4])| {
            log_determinant += 2.0 * precision.upper()[(j, j)].ln();
            unexplained -= whitened.row(j).squared_norm_l2();
            residual_variance -= statistics.gram.view()[(j, j)];
            let objective = statistics.log_density(log_determinant, unexplained) - targets * kappa * residual_variance;
            SizeStep {
                m: j + 1,
                objective,
                scores: Scores {
                    rmse: (squares / count).sqrt(),
                    nlpd: nlpd / count,
                    coverage: inside / count,
                    crps: crps / count,
                },
            }
        };
        Ok(totals.into_iter().enumerate().map(step).collect())
    }

    /// For each m, the test rows' summed squared errors, negative log densities, hits of the 95% interval and CRPS.
    fn test_totals(&self, test: Data<'_>, whitened: MatRef<'_, f64>) -> Result<Vec<[f64; 4]>> {
        let (m, precision) = (self.size(), self.precision());
        let (evaluator, restored) = (self.evaluator(), f64::from(self.restores_prior()));
        let score_partition = |rows: std::ops::Range<usize>| {
            let (mut totals, mut scratch) = (vec![[0.0; 4]; m], [(); 2].map(|()| Scratch::new(rows.len(), m)));
            for block in blocks_of(rows).map(|rows| test.block(rows)) {
                self.run().check()?;
                let [mut features, mut solved] = scratch.each_mut().map(|scratch| scratch.block(block.rows()));
                evaluator.features(block.x(), features.as_mut());
                solved.copy_from(features.as_ref());
                precision.whiten_rows(solved.as_mut(), Par::Seq);
                let (noise, mut errors) = (evaluator.noise(block)?, self.prior().mean.residual(block));
                let mut latent: Vec<f64> =
                    self.prior().kernel.diagonal(block.x()).iter().map(|prior| restored * prior).collect();
                let (log_noise, mut terms) =
                    (noise.iter().map(|noise| (TAU * noise).ln()).sum::<f64>(), Mat::zeros(block.rows(), 1));
                for (j, totals) in totals.iter_mut().enumerate() {
                    let (a, c) = (column(features.as_ref(), j), column(solved.as_ref(), j));
                    latent
                        .iter_mut()
                        .zip(a.iter().zip(c))
                        .for_each(|(latent, (a, c))| *latent += c * c - restored * a * a);
                    for t in 0..block.targets() {
                        let inside = advance(
                            errors.col_as_slice_mut(t),
                            (c, whitened[(j, t)]),
                            (&latent, &noise),
                            terms.col_as_slice_mut(0),
                        );
                        totals[0] += errors.col(t).squared_norm_l2();
                        totals[1] += 0.5 * (log_noise + terms.col(0).sum());
                        totals[2] += inside as f64;
                        let sds = latent.iter().zip(&noise).map(|(latent, noise)| (latent.max(0.0) + noise).sqrt());
                        totals[3] +=
                            errors.col(t).iter().zip(sds).map(|(&error, sd)| compute_crps(error, sd)).sum::<f64>();
                    }
                }
            }
            Ok(totals)
        };
        map_reduce_rows(test.rows(), evaluator.operations(test), score_partition, |own, other| {
            own.as_flattened_mut().iter_mut().zip(other.as_flattened()).for_each(|(own, other)| *own += other);
        })
    }
}

/// Takes one more feature off the errors, writes twice each negative log density less log 2πs to `terms`, and
/// counts the errors inside their interval.
fn advance(
    errors: &mut [f64],
    (feature, weight): (&[f64], f64),
    (latent, noise): (&[f64], &[f64]),
    terms: &mut [f64],
) -> usize {
    vectorized! {
        let mut inside = 0;
        for (((error, feature), (latent, noise)), term) in errors.iter_mut().zip(feature).zip(latent.iter().zip(noise)).zip(terms) {
            *error -= weight * feature;
            let standardised = *error * *error / (latent.max(0.0) + noise);
            *term = ln_1p(latent.max(0.0) / noise) + standardised;
            inside += usize::from(standardised <= Prediction::Z_95 * Prediction::Z_95);
        }
        inside
    }
}
