//! A larger box, for new rows near or past the boundary of a model's own, where every function is zero.

use std::f64::consts::PI;

use sparsegp_core::blocks::all_threads;
use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::{Cholesky, SquareMatrix, add_upper_product, matmul};
use sparsegp_core::{Data, Error, Result};
use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::sine::{Interval, MAX_INPUTS, SineBasis, SineFeatures};
use sparsegp_model::{Basis, Learning};

use super::layout::{broadcast_basis, estimate_rounding, measure_ranges, select_indices};
use crate::engine::SufficientStatistics;
use crate::extension::{compute_max_size, map_statistics};
use crate::{LowRank, LowRankGp};

/// The fraction of its length by which an outgrown range is extended further, so that a stream of rows seldom outgrows it.
const GROWTH_MARGIN: f64 = 0.1;
/// The points in the old ranges at which the new features are regressed on the old, for each old one.
const PROBES_PER_FEATURE: usize = 4;
/// The squares of the steps of a Kronecker sequence.
const PRIMES: [f64; MAX_INPUTS] = [2.0, 3.0, 5.0, 7.0];

/// The same box and functions, with ranges that include `more`. A margin is not positive if a row is outside the box.
fn include_rows(features: &SineFeatures, more: Data<'_>) -> SineFeatures {
    let mut basis = features.basis().clone();
    for (k, [low, high]) in measure_ranges(more).into_iter().enumerate() {
        let old = basis.intervals[k];
        if basis.find_max_index(k) > 0 {
            let (low, high) = (low.min(old.low), high.max(old.high));
            let margins = [old.margins[0] - (old.low - low), old.margins[1] - (high - old.high)];
            basis.intervals[k] = Interval { low, high, margins };
        }
    }
    SineFeatures::new(basis, features.terms().to_vec())
}

fn find_outgrown_input(basis: &SineBasis) -> Option<usize> {
    basis.intervals.iter().position(|interval| interval.margins.iter().any(|&margin| margin <= 0.0))
}

/// The same basis, with the rows of `more` in its ranges. Fails if one is outside its box.
pub(crate) fn widen_ranges(features: &SineFeatures, more: Data<'_>) -> Result<Basis> {
    let widened = include_rows(features, more);
    let Some(input) = find_outgrown_input(widened.basis()) else { return Ok(Basis::Sine(widened)) };
    let Interval { low, high, margins } = features.basis().intervals[input];
    let (lower, upper) = (low - margins[0], high + margins[1]);
    Err(Error::Unsupported(format!(
        "a new row is outside the box of hsgp, which runs from {lower} to {upper} along input {input}; use `update`, \
         which enlarges the box"
    )))
}

impl LowRankGp {
    /// A basis that represents the rows of `more` as well as the old rows, and the old rows' statistics in it; `None`
    /// if the model's own `features` do.
    pub(crate) fn extend_box(
        &self,
        features: &SineFeatures,
        more: Data<'_>,
    ) -> Result<Option<(Basis, SufficientStatistics)>> {
        let (widened, communicator) = (include_rows(features, more), more.communicator());
        let tolerance = 2.0 * Learning::default().size_tolerance * self.compute_typical_noise();
        let is_covered = widened.basis().intervals == features.basis().intervals
            || find_outgrown_input(widened.basis()).is_none() && widened.compute_corner_residual() <= tolerance;
        if communicator.all(is_covered) {
            return Ok(None);
        }
        let extend = |(old, new): (&Interval, &Interval)| {
            let get_margin = |is_outgrown: bool| if is_outgrown { GROWTH_MARGIN * (new.high - new.low) } else { 0.0 };
            let (low, high) = (new.low - get_margin(new.low < old.low), new.high + get_margin(new.high > old.high));
            Interval { low, high, margins: [old.margins[0].max(old.margins[1]); 2] }
        };
        let old = features.basis();
        let intervals: Vec<_> = old.intervals.iter().zip(&widened.basis().intervals).map(extend).collect();
        // The highest frequency stays the same if m grows with the volume.
        let measure_growth = |term: &DensityTerm| -> f64 {
            term.lengthscales.iter().map(|it| intervals[it.input].width() / old.intervals[it.input].width()).product()
        };
        let growth = features.terms().iter().map(measure_growth).fold(1.0, f64::max);
        let [size, screened_size] = [self.size(), old.screened_size].map(|m| (growth * m as f64).ceil() as usize);
        let max_size = compute_max_size(self.size(), 1);
        if size > max_size {
            return Err(Error::Unsupported(format!(
                "the new rows lie so far outside the box of hsgp that m would grow from {} to {size}, above the limit \
                 of {max_size}; fit all rows again",
                self.size()
            )));
        }
        communicator.synchronize_error(LowRank::check_fits(size))?;
        let mut basis = SineBasis {
            intervals,
            indices: Vec::new(),
            boundary_factor: None,
            screened_size,
            taper_rates: Default::default(),
        };
        basis.indices = select_indices(&basis, features.terms(), size);
        broadcast_basis(&mut basis, communicator)?;
        let basis = Basis::Sine(SineFeatures::new(basis, features.terms().to_vec()));
        let map = self.regress_features(features, &basis)?;
        Ok(Some((basis, map_statistics(&self.statistics, map.as_ref()))))
    }

    /// The old rows are gone, so their features in `basis` are taken as A T. T is the regression of the new features on
    /// the old `features` A across the old ranges, whose error is about the residual variance.
    fn regress_features(&self, features: &SineFeatures, basis: &Basis) -> Result<Mat<f64>> {
        let (m, run, kernel) = (self.size(), self.run(), &self.prior().kernel);
        let probes = Mat::from_fn(PROBES_PER_FEATURE * m.max(64), features.inputs(), |i, k| {
            // Probes that crowd toward the ends, as Chebyshev's nodes do, keep the error small there.
            let Interval { low, high, .. } = features.basis().intervals[k];
            low + 0.5 * (high - low) * (1.0 - (PI * (i as f64 * PRIMES[k].sqrt()).fract()).cos())
        });
        let (old, new) = (self.features(&probes)?, basis.features(kernel, probes.as_ref(), run)?);
        let mut gram = SquareMatrix::zeros(m);
        add_upper_product(gram.view_mut(), old.transpose(), old.as_ref(), 1.0, all_threads());
        let ridge = features.compute_corner_residual() + probes.nrows() as f64 * estimate_rounding(features);
        gram.view_mut().diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += ridge);
        let mut map = matmul(old.transpose(), new.as_ref(), all_threads());
        Cholesky::of(gram.view(), "old features' Gram matrix", 0.0, None, run)?.solve(map.as_mut());
        Ok(map)
    }
}
