use sparsegp_core::blocks::{blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::linalg::trace;
use sparsegp_core::{Parameters, Result};
use sparsegp_kernel::spectral::SpectralSamples;
use sparsegp_model::Basis;

use super::BlockEvaluator;

/// A gradient being summed: in the prior's parameters, and in the points or frequencies of the basis.
#[derive(Debug)]
pub struct Adjoint {
    pub(super) prior: Vec<f64>,
    pub(super) points: Option<Mat<f64>>,
    pub(super) spectral: Option<SpectralSamples>,
}

impl Adjoint {
    /// Zeros, including a gradient in Z if `moves_points`.
    pub fn zeros(evaluator: &BlockEvaluator<'_>, moves_points: bool) -> Self {
        let (m, d) = (evaluator.basis.size(), evaluator.basis.inputs());
        let spectral = matches!(evaluator.basis, Basis::Fourier(_)).then(|| SpectralSamples::zeros(m.div_ceil(2), d));
        Self {
            prior: vec![0.0; evaluator.prior.params().len()],
            points: moves_points.then(|| Mat::zeros(m, d)),
            spectral,
        }
    }

    /// Adds another thread's sums.
    pub fn merge(&mut self, other: Self) {
        let add = |own: &mut [f64], other: Vec<f64>| own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
        add(&mut self.prior, other.prior);
        if let (Some(own), Some(other)) = (&mut self.points, other.points) {
            *own += other;
        }
        if let (Some(own), Some(other)) = (&mut self.spectral, other.spectral) {
            own.frequencies += other.frequencies;
            add(&mut own.log_power, other.log_power);
        }
    }

    /// Adds the part that flows through the basis's values at `x`, given ∂F/∂K_fu.
    pub fn accumulate_kfu_vjp(&mut self, evaluator: &BlockEvaluator<'_>, x: MatRef<'_, f64>, weights: MatRef<'_, f64>) {
        let kernel = self.prior.len() - 1;
        match (evaluator.basis, &mut self.spectral) {
            (Basis::Fourier(fourier), Some(spectral)) => fourier.features_vjp(x, weights, spectral),
            (Basis::Points { points, .. }, _) => {
                let d_points = self.points.as_mut().map(Mat::as_mut);
                evaluator.prior.kernel.cross_vjp(x, points.as_ref(), weights, &mut self.prior[..kernel], d_points);
            }
            (Basis::Fourier(_), None) | (Basis::Sine(_), _) => {}
        }
    }

    /// Adds the parts that flow through each row's prior variance kᵢᵢ and noise s.
    pub fn accumulate_diagonal_vjp(
        &mut self,
        evaluator: &BlockEvaluator<'_>,
        x: MatRef<'_, f64>,
        d_variance: &[f64],
        d_noise: &[f64],
    ) {
        let kernel = self.prior.len() - 1;
        if evaluator.basis.points().is_some() {
            evaluator.prior.kernel.diagonal_vjp(x, d_variance, &mut self.prior[..kernel]);
        }
        evaluator.prior.noise_vjp(x, d_noise, &mut self.prior);
    }

    /// Adds the part that flows through K_uu, given the symmetric M in ∂F/∂K_uu = L⁻ᵀ M L⁻¹.
    pub fn accumulate_kuu_vjp(&mut self, evaluator: &BlockEvaluator<'_>, whitened: Mat<f64>) -> Result<()> {
        let Basis::Points { points, factor } = evaluator.basis else { return Ok(()) };
        let (mut weights, m) = (factor.unwhiten_both_sides(whitened), points.nrows());
        // The jitter is a fraction of the mean diagonal, so it moves with the kernel.
        let through_jitter = factor.jitter() * trace(weights.as_ref()) / m as f64;
        (0..m).for_each(|j| weights[(j, j)] += through_jitter);
        let sum_partition = |rows| {
            let mut part = Self::zeros(evaluator, self.points.is_some());
            blocks_of(rows).for_each(|rows| {
                part.accumulate_kfu_vjp(evaluator, points.get(rows.clone(), ..), weights.get(rows, ..))
            });
            Ok(part)
        };
        let operations = 2.0 * (m * m) as f64 * evaluator.prior.kernel.entry_operations(points.ncols());
        let mut part = map_reduce_rows(m, operations, sum_partition, Self::merge)?;
        // Z is both arguments of K_uu.
        part.points.iter_mut().for_each(|d_points| *d_points *= 2.0);
        self.merge(part);
        Ok(())
    }
}
