//! Whether a fitted model's box and m suffice for its kernel.

use std::f64::consts::TAU;

use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::Basis;

use super::layout::{Layout, MAX_SIZE, estimate_rounding, list_sizes};
use crate::LowRankGp;

/// A residual variance above this fraction of the noise is a fault.
pub(super) const MAX_RESIDUAL_RATIO: f64 = 0.1;
/// The fraction of the noise that an advised m leaves, and an advised box.
const ADVISED_SIZE_RATIO: f64 = 0.05;
const ADVISED_BOX_RATIO: f64 = 0.01;

/// Why the sine basis of a model lacks variance that matters beside the noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BasisFault {
    /// m is too small for the lengthscales.
    TooFewFunctions {
        /// An m that suffices; `None` if no practical one does.
        required_size: Option<usize>,
    },
    /// The given boundary factor puts the boundary too near the rows.
    NarrowBox {
        /// A boundary factor that suffices.
        required_factor: f64,
    },
}

/// The least m above `size` to advise for this `noise` variance; above [`MAX_SIZE`] if none suffices.
pub(super) fn advise_size(layout: &Layout<'_>, size: usize, noise: f64) -> usize {
    layout.find_size(list_sizes(size + 1), ADVISED_SIZE_RATIO * noise).unwrap_or(MAX_SIZE + 1)
}

/// The variance that the boundary removes at a corner of the ranges: the covariance with its mirror images.
fn compute_boundary_residual(layout: &Layout<'_>, boundary_factor: f64) -> f64 {
    let sum_over_inputs = |term: &DensityTerm| {
        let ranges =
            term.lengthscales.iter().map(|it| (layout.ranges[it.input][1] - layout.ranges[it.input][0]) / it.value);
        let correlations =
            ranges.filter(|&range| range > 0.0).map(|range| term.compute_correlation((boundary_factor - 1.0) * range));
        term.variance * correlations.sum::<f64>()
    };
    layout.terms.iter().map(sum_over_inputs).sum()
}

impl LowRankGp {
    /// The geometric mean of the rows' noise variances.
    pub(super) fn compute_typical_noise(&self) -> f64 {
        (self.statistics.log_variance / self.report().rows.max(1) as f64).exp() / TAU
    }

    /// What is wrong with the model's sine basis. A model with another basis has no faults.
    pub fn list_basis_faults(&self) -> Vec<BasisFault> {
        let Basis::Sine(features) = self.basis() else { return Vec::new() };
        let (basis, noise, size) = (features.basis(), self.compute_typical_noise(), self.size());
        let ranges: Vec<_> = basis.intervals.iter().map(|interval| [interval.low, interval.high]).collect();
        let mut layout = Layout { terms: features.terms(), ranges: &ranges, boundary_factor: basis.boundary_factor };
        let (mut faults, mut residual) = (Vec::new(), features.compute_corner_residual());
        let is_narrow = |&factor: &f64| compute_boundary_residual(&layout, factor) > ADVISED_SIZE_RATIO * noise;
        if let Some(factor) = basis.boundary_factor.filter(is_narrow) {
            let mut factors = (0..1000).map(|step| (10.0 * factor * 1.05_f64.powi(step)).ceil() / 10.0);
            layout.boundary_factor =
                factors.find(|&it| compute_boundary_residual(&layout, it) <= ADVISED_BOX_RATIO * noise);
            faults.extend(layout.boundary_factor.map(|required_factor| BasisFault::NarrowBox { required_factor }));
            residual = layout.build_features(size).1;
        }
        let is_too_small = residual > MAX_RESIDUAL_RATIO * noise + estimate_rounding(features);
        if is_too_small || basis.screened_size > 0 {
            let required_size =
                basis.screened_size.max(if is_too_small { advise_size(&layout, size, noise) } else { 0 });
            faults.push(BasisFault::TooFewFunctions { required_size: Some(required_size).filter(|&m| m <= MAX_SIZE) });
        }
        faults
    }
}
