//! The Fourier series of the periodic kernel: exp(c (cos θ − 1)) = Σₕ e⁻ᶜ Iₕ(c) cos hθ over all whole h,
//! with c = 1/lengthscale² and I the modified Bessel function.

use std::f64::consts::SQRT_2;

use sparsegp_core::{Error, Result};

/// The series has about 10/lengthscale terms that matter.
const MIN_LENGTHSCALE: f64 = 1e-4;

/// The weight of each harmonic of a periodic kernel. A harmonic and its negative are counted separately.
pub struct Harmonics {
    concentration: f64,
    /// Iₕ₊₁ / Iₕ.
    ratios: Vec<f64>,
    log_weights: Vec<f64>,
    /// The chance of a harmonic no larger than h in size.
    cumulative: Vec<f64>,
}

impl Harmonics {
    pub(crate) fn check(mut lengthscales: impl Iterator<Item = f64>) -> Result<()> {
        let Some(lengthscale) = lengthscales.find(|lengthscale| !(MIN_LENGTHSCALE..).contains(lengthscale)) else {
            return Ok(());
        };
        let reason = format!("Fourier features need at least {MIN_LENGTHSCALE}, got {lengthscale}");
        Err(Error::setting("periodic lengthscale", reason))
    }

    /// The weights that matter, and at least those up to `highest`.
    pub fn new(lengthscale: f64, highest: usize) -> Self {
        let concentration = lengthscale.powi(-2).max(1e-200);
        let count = highest + (10.0 * concentration.sqrt()) as usize + 30;
        // The recurrence of the ratios is stable downwards, and forgets its start.
        let (mut ratios, mut ratio) = (vec![0.0; count], 0.0);
        for h in (0..count).rev() {
            ratio = concentration / (2.0 * (h + 1) as f64 + concentration * ratio);
            ratios[h] = ratio;
        }
        let mut log_weights: Vec<f64> =
            ratios.iter().scan(0.0, |log, ratio| Some(std::mem::replace(log, *log + ratio.ln()))).collect();
        let mut total = -1.0;
        let mut cumulative: Vec<f64> = (log_weights.iter())
            .map(|log| {
                total += 2.0 * log.exp();
                total
            })
            .collect();
        cumulative.iter_mut().for_each(|sum| *sum /= total);
        log_weights.iter_mut().for_each(|log| *log -= total.ln());
        Self { concentration, ratios, log_weights, cumulative }
    }

    /// The harmonic at the same quantile as a standard normal number.
    pub(crate) fn matching_normal(&self, normal: f64) -> f64 {
        let quantile = puruspe::erf(normal.abs() / SQRT_2);
        (self.cumulative.partition_point(|&sum| sum < quantile).min(self.cumulative.len() - 1) as f64).copysign(normal)
    }

    /// The highest harmonic whose weight is at least `min_weight`, or else 0.
    pub fn find_highest(&self, min_weight: f64) -> usize {
        self.log_weights.partition_point(|&log_weight| log_weight >= min_weight.ln()).saturating_sub(1)
    }

    /// The logarithm of one harmonic's weight.
    pub fn log_weight(&self, harmonic: f64) -> f64 {
        self.log_weights[harmonic.abs() as usize]
    }

    /// The derivative of [`Self::log_weight`] in the log lengthscale.
    pub fn log_weight_slope(&self, harmonic: f64) -> f64 {
        -2.0 * (harmonic.abs() + self.concentration * (self.ratios[harmonic.abs() as usize] - 1.0))
    }
}
