//! A sine basis scaled for one kernel.

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_kernel::spectral::DensityTerm;

use super::SineBasis;

/// A power whose logarithm is this far below that of its term's variance counts as zero, since products of such
/// powers would be subnormal and slow.
const NEGLIGIBLE_LOG_RATIO: f64 = -80.0;

/// Features A whose products A Aᵀ approximate a kernel inside a box.
#[derive(Clone, Debug)]
pub struct SineFeatures {
    basis: SineBasis,
    terms: Vec<DensityTerm>,
    /// The variance that each term (a column) gives to the coefficient of each function.
    pub(super) powers: Mat<f64>,
    amplitudes: Vec<f64>,
}

impl SineFeatures {
    /// Scales `basis` for the kernel with these `terms`.
    pub fn new(basis: SineBasis, terms: Vec<DensityTerm>) -> Self {
        let log_floors: Vec<f64> = terms.iter().map(|term| term.variance.ln() + NEGLIGIBLE_LOG_RATIO).collect();
        let powers = Mat::from_fn(basis.indices.len(), terms.len(), |j, t| {
            let log_power = basis.compute_log_power(&terms[t], basis.indices[j]);
            if log_power > log_floors[t] { log_power.exp() } else { 0.0 }
        });
        let amplitudes = powers.row_iter().map(|row| row.iter().sum::<f64>().sqrt()).collect();
        Self { basis, terms, powers, amplitudes }
    }

    /// Tapers the features beyond the rows, for a fit in which the weakest has this `signal_to_noise` ratio.
    ///
    /// Where that ratio is not small the rows resolve frequencies that the basis lacks, and the fit mimics them by
    /// functions that cancel among the rows but not beyond. Their squared error is about that ratio times the posterior
    /// variance, which grows as 3δ²/ℓ² for Matérn 3/2. The taper hands as much of the variance back to the prior.
    pub fn taper(&mut self, signal_to_noise: f64) {
        self.basis.taper_rates.fill(0.0);
        for lengthscale in self.terms.iter().flat_map(|term| &term.lengthscales) {
            let rate = &mut self.basis.taper_rates[lengthscale.input];
            *rate = rate.max(3.0 * signal_to_noise / lengthscale.value.powi(2));
        }
    }

    /// The box and its functions.
    pub fn basis(&self) -> &SineBasis {
        &self.basis
    }

    /// The terms of the kernel.
    pub fn terms(&self) -> &[DensityTerm] {
        &self.terms
    }

    /// The factor on each function.
    pub fn amplitudes(&self) -> &[f64] {
        &self.amplitudes
    }

    /// The fraction of a feature's variance that one of the [terms](Self::terms) gives.
    pub fn get_power_fraction(&self, feature: usize, term: usize) -> f64 {
        let power = self.powers[(feature, term)];
        if power > 0.0 { power / self.amplitudes[feature].powi(2) } else { 0.0 }
    }

    /// The number of features, m.
    pub fn size(&self) -> usize {
        self.amplitudes.len()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.basis.intervals.len()
    }

    /// The kernel's k(x, x).
    pub fn prior_variance(&self) -> f64 {
        self.terms.iter().map(|term| term.variance).sum()
    }

    /// Fills `out`, which is stored by columns, with the features of each row of `x`.
    pub fn evaluate(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.basis.evaluate(x, &self.amplitudes, out);
    }

    /// The gradient of Σ `weights` ∘ features(x) in `x`.
    pub fn input_vjp(&self, x: MatRef<'_, f64>, weights: MatRef<'_, f64>) -> Mat<f64> {
        self.basis.input_vjp(x, &self.amplitudes, weights)
    }

    /// Carries a gradient in the logarithm of each squared amplitude back to the kernel, and adds it to `gradient`.
    pub fn log_power_vjp(&self, weights: &[f64], gradient: &mut [f64]) {
        for (j, &index) in self.basis.indices.iter().enumerate() {
            let frequency = self.basis.compute_frequency(index);
            for (term, power) in self.terms.iter().zip(self.powers.row(j).iter()).filter(|(_, power)| **power > 0.0) {
                term.log_density_vjp(&frequency, weights[j] * power / self.amplitudes[j].powi(2), gradient);
            }
        }
    }

    /// k(x, x) − |A(x)|² at the corner of the rows' range that is nearest to the boundary, where it is about greatest.
    pub fn compute_corner_residual(&self) -> f64 {
        let corner = Mat::from_fn(1, self.inputs(), |_, k| {
            let interval = self.basis.intervals[k];
            if interval.margins[0] <= interval.margins[1] { interval.low } else { interval.high }
        });
        let mut features = Mat::zeros(1, self.size());
        self.evaluate(corner.as_ref(), features.as_mut());
        (self.prior_variance() - features.squared_norm_l2()).max(0.0)
    }
}
