//! The choice of a box and of its functions, by the residual variance that they leave.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::RangeInclusive;

use sparsegp_core::{Communicator, Data, Quantiles, Result};
use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::sine::{Interval, MAX_INPUTS, SineBasis, SineFeatures, SineIndex};

/// The margins tried run down from the first number of longest lengthscales to the second of shortest ones.
const MAX_MARGIN: f64 = 8.0;
const MIN_MARGIN: f64 = 0.5;
/// The margins tried in each halving, and in all.
const STEPS_PER_OCTAVE: f64 = 3.0;
const MAX_STEPS: u8 = 40;
/// A residual variance below this fraction of the prior's is rounding error.
const ROUNDING_FRACTION: f64 = 1e-12;
/// Given enough rows, up to this fraction at each end of an input may be outliers: further from the rest than this many
/// times their range.
const MIN_TRIMMED_ROWS: usize = 20;
const OUTLIER_FRACTION: f64 = 0.01;
const OUTLIER_DISTANCE: f64 = 10.0;
/// The largest m that is ever chosen or advised.
pub(super) const MAX_SIZE: usize = 16_384;

/// The sizes that are chosen or advised, from `min_size`: powers of two, and one and a half times those.
pub(super) fn list_sizes(min_size: usize) -> impl Iterator<Item = usize> {
    (3..).flat_map(|power| [2 << power, 3 << power]).take_while(|&m| m <= MAX_SIZE).filter(move |&m| m >= min_size)
}

/// The least and greatest value of one input within `limits`, over all ranks.
fn measure_range(data: Data<'_>, input: usize, limits: RangeInclusive<f64>) -> [f64; 2] {
    let extend = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
    let (values, empty) = (data.x().col(input).iter().copied(), [f64::INFINITY, f64::NEG_INFINITY]);
    let own = values.filter(|value| limits.contains(value)).fold(empty, extend);
    data.communicator()
        .all_gather(own.into_iter().filter(|it| it.is_finite()).collect())
        .into_iter()
        .fold(empty, extend)
}

/// The range of each input.
pub(super) fn measure_ranges(data: Data<'_>) -> Vec<[f64; 2]> {
    (0..data.inputs()).map(|input| measure_range(data, input, f64::MIN..=f64::MAX)).collect()
}

/// The same without outlying values, for which a box would need far more functions than for all other rows.
pub(super) fn measure_trimmed_ranges(data: Data<'_>) -> Vec<[f64; 2]> {
    let sample = data.gather_sample();
    let measure = |input: usize| {
        let quantiles = Quantiles::of_column(sample.view().x().col(input));
        let (values, row_count) = (quantiles.values(), sample.view().rows());
        let tail = if row_count < MIN_TRIMMED_ROWS { 0 } else { (OUTLIER_FRACTION * row_count as f64).ceil() as usize };
        let (low, high) = (values[tail], values[row_count - 1 - tail]);
        let reach = if high > low { OUTLIER_DISTANCE * (high - low) } else { f64::INFINITY };
        measure_range(data, input, low - reach..=high + reach)
    };
    (0..data.inputs()).map(measure).collect()
}

/// The `size` functions with the most prior variance; fewer only if every term is constant. For one term they are the
/// lowest frequencies in units of its lengthscales.
pub(super) fn select_indices(basis: &SineBasis, terms: &[DensityTerm], size: usize) -> Vec<SineIndex> {
    let rank = |index: SineIndex| {
        let add_logs = |a: f64, b: f64| a.max(b) + (-(a - b).abs()).exp().ln_1p();
        let log_powers = terms.iter().map(|term| basis.compute_log_power(term, index));
        let log_power = log_powers.filter(|it| it.is_finite()).reduce(add_logs).unwrap_or(f64::NEG_INFINITY);
        // Each sine has a mean square of a half. Rounding must not order functions of equal variance.
        let halvings = index.iter().filter(|&&harmonic| harmonic > 0).count() as f64;
        ((1e6 * (log_power - halvings * std::f64::consts::LN_2)).round() as i64, Reverse(index))
    };
    let first_indices: BTreeSet<SineIndex> = terms.iter().map(SineBasis::get_first_index).collect();
    let (mut frontier, mut indices) = (first_indices.into_iter().map(rank).collect::<BinaryHeap<_>>(), Vec::new());
    while indices.len() < size
        && let Some((_, Reverse(index))) = frontier.pop()
    {
        indices.push(index);
        // Raising only the last raised input or a later one reaches each index once.
        let last_raised = index.iter().rposition(|&harmonic| harmonic > 1).unwrap_or(0);
        for k in (last_raised..MAX_INPUTS).filter(|&k| index[k] > 0) {
            let mut next = index;
            next[k] += 1;
            frontier.push(rank(next));
        }
    }
    indices
}

/// Replaces the margins and functions of `basis` by the root rank's.
pub(super) fn broadcast_basis(basis: &mut SineBasis, communicator: Communicator<'_>) -> Result<()> {
    communicator.broadcast(basis.intervals.iter_mut().flat_map(|interval| &mut interval.margins));
    let harmonics =
        communicator.run_on_root(|| Ok(basis.indices.as_flattened().iter().map(|&j| j as f64).collect()))?;
    basis.indices = harmonics.as_chunks().0.iter().map(|index| index.map(|harmonic| harmonic as usize)).collect();
    Ok(())
}

/// What a basis is laid out for.
pub(super) struct Layout<'a> {
    pub terms: &'a [DensityTerm],
    /// The range of each input.
    pub ranges: &'a [[f64; 2]],
    pub boundary_factor: Option<f64>,
}

impl Layout<'_> {
    /// The box along `input`, with a margin of `multiple` longest lengthscales unless a boundary factor sets it.
    fn build_interval(&self, input: usize, multiple: f64) -> Interval {
        let [low, high] = self.ranges[input];
        let half_range = 0.5 * (high - low);
        // On a grid of lengthscales, a small change in the kernel leaves the box as it is.
        let round = |value: f64| match half_range {
            0.0 => value,
            _ => half_range * ((STEPS_PER_OCTAVE * (value / half_range).log2()).round() / STEPS_PER_OCTAVE).exp2(),
        };
        let lengthscales = || {
            let all = self.terms.iter().flat_map(|term| &term.lengthscales);
            all.filter(|it| it.input == input).map(|it| round(it.value))
        };
        let extremes = lengthscales().reduce(f64::min).zip(lengthscales().reduce(f64::max));
        let margin = match (self.boundary_factor, extremes) {
            (Some(factor), _) if half_range > 0.0 => (factor - 1.0) * half_range,
            (_, Some((shortest, longest))) => (multiple * longest).max(MIN_MARGIN * shortest),
            // No function varies along this input.
            (_, None) => 1.0,
        };
        Interval { low, high, margins: [margin; 2] }
    }

    /// The `size` features that leave the least residual variance at a corner of the ranges, with that variance. A
    /// wider box takes the boundary further from the rows, but lowers the highest frequency.
    pub fn build_features(&self, size: usize) -> (SineFeatures, f64) {
        let mut best: Option<(SineFeatures, f64)> = None;
        let mut last_intervals = Vec::new();
        for step in 0..MAX_STEPS {
            let multiple = MAX_MARGIN * (-f64::from(step) / STEPS_PER_OCTAVE).exp2();
            let intervals: Vec<_> = (0..self.ranges.len()).map(|k| self.build_interval(k, multiple)).collect();
            if intervals == std::mem::replace(&mut last_intervals, intervals.clone()) {
                break;
            }
            let mut basis = SineBasis {
                intervals,
                indices: Vec::new(),
                boundary_factor: self.boundary_factor,
                screened_size: 0,
                taper_rates: Default::default(),
            };
            basis.indices = select_indices(&basis, self.terms, size);
            let features = SineFeatures::new(basis, self.terms.to_vec());
            let (residual, rounding) = (features.compute_corner_residual(), estimate_rounding(&features));
            match &best {
                Some((_, least)) if residual > 2.0 * least || *least <= rounding => break,
                Some((_, least)) if residual > least - rounding => {}
                _ => best = Some((features, residual)),
            }
        }
        best.expect("the first step builds features")
    }

    /// The first of `sizes` whose residual variance is at most `max_residual`.
    pub fn find_size(&self, mut sizes: impl Iterator<Item = usize>, max_residual: f64) -> Option<usize> {
        sizes.find(|&size| {
            let (features, residual) = self.build_features(size);
            residual <= max_residual + estimate_rounding(&features)
        })
    }
}

/// The residual variance that rounding alone can leave.
pub(super) fn estimate_rounding(features: &SineFeatures) -> f64 {
    ROUNDING_FRACTION * features.prior_variance()
}
