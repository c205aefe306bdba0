//! Which columns could take a logarithm, and with what shift.

use sparsegp_core::Quantiles;
use sparsegp_model::transform::Transform;

/// Over a smaller ratio between the 5% and 95% quantiles, a logarithm is nearly linear.
const MIN_TARGET_RATIO: f64 = 1.5;
/// A value that more than this fraction of the rows share is a point mass, which a logarithm would reward without bound.
const MAX_TIED_FRACTION: f64 = 0.2;
/// Counts that start within this many steps of zero may be zero later.
const MAX_STEPS_FROM_ZERO: f64 = 10.0;
/// An input is skewed if its 90% quantile is this many times as far from the median as its 10% quantile.
const MIN_INPUT_SKEW: f64 = 2.5;
/// The shift of a positive input, as a fraction of its least value: too small to matter, but a later zero is valid.
const INPUT_SHIFT_FRACTION: f64 = 1.0 / 16.0;

/// The fraction of the rows that have the most frequent value.
pub fn measure_point_mass(column: &Quantiles) -> f64 {
    let largest = column.values().chunk_by(|a, b| a == b).map(<[f64]>::len).max();
    largest.unwrap_or(0) as f64 / column.values().len() as f64
}

fn find_least_positive(column: &Quantiles) -> Option<f64> {
    column.values().iter().copied().find(|&value| value > 0.0)
}

/// The logarithm of a target, shifted only if it has a zero.
pub fn build_target_logarithm(column: &Quantiles) -> Transform {
    Transform::Log(find_least_positive(column).filter(|_| column.get(0.0) == 0.0).unwrap_or(0.0))
}

/// The logarithm of an input.
pub fn build_input_logarithm(column: &Quantiles) -> Transform {
    let fraction = if column.get(0.0) > 0.0 { INPUT_SHIFT_FRACTION } else { 1.0 };
    Transform::Log(if column.get(0.0) < 0.0 { 0.0 } else { fraction * find_least_positive(column).unwrap_or(1.0) })
}

/// Returns true if the values are small multiples of one step, in whatever units.
fn are_small_counts(column: &Quantiles) -> bool {
    let gaps = column.values().array_windows().map(|[low, high]| high - low).filter(|&gap| gap > 0.0);
    let step = gaps.fold(f64::INFINITY, f64::min);
    let is_multiple = |value: &f64| (value / step - (value / step).round()).abs() < 1e-6;
    column.get(0.0) <= MAX_STEPS_FROM_ZERO * step && column.values().iter().all(is_multiple)
}

/// The logarithms that are worth trying for a target: with the least safe shift, and with one for a target whose small
/// values are as noisy as its moderate ones.
pub fn list_target_logarithms(column: &Quantiles) -> Vec<Transform> {
    let is_eligible = column.get(0.0) >= 0.0
        && column.get(0.95) > MIN_TARGET_RATIO * column.get(0.05)
        && measure_point_mass(column) <= MAX_TIED_FRACTION;
    let Some(least) = find_least_positive(column).filter(|_| is_eligible) else { return Vec::new() };
    let first = if are_small_counts(column) { Transform::Log(least) } else { build_target_logarithm(column) };
    let second = (column.get(0.25) > 2.0 * least).then(|| Transform::Log(column.get(0.25)));
    std::iter::once(first).chain(second).collect()
}

/// Returns true if an input is not negative, and crowds toward zero.
pub fn is_skewed(column: &Quantiles) -> bool {
    let [low, median, high] = [0.1, 0.5, 0.9].map(|fraction| column.get(fraction));
    column.get(0.0) >= 0.0 && median > low && high - median > MIN_INPUT_SKEW * (median - low) && high > 5.0 * low
}
