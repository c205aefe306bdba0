//! Axes: their scale, and a range that outliers cannot stretch.

use crate::ticks;

/// How values are spaced along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    /// Evenly.
    Linear,
    /// By ratio. Zero and negative values are marked as off the scale.
    Log,
    /// By ratio on both sides of zero and evenly near it; plain `Log` if all values are positive.
    SignedLog,
}

/// An axis as asked for.
#[derive(Clone, Debug)]
pub struct Axis {
    /// Its title.
    pub label: String,
    /// Its spacing.
    pub scale: Scale,
    /// Its ends; fitted to the data when `None`.
    pub range: Option<(f64, f64)>,
    /// Where to put ticks; at round numbers when empty.
    pub ticks: Vec<f64>,
    /// The labels of the ticks at 0, 1, 2 and so on, in place of numbers.
    pub categories: Vec<String>,
}

impl Axis {
    /// An axis with the given spacing, fitted to the data.
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale, range: None, ticks: Vec::new(), categories: Vec::new() }
    }

    /// An evenly spaced axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Linear)
    }

    /// A logarithmic axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Log)
    }

    /// An axis with a tick for each of `categories`, at 0, 1, 2 and so on.
    pub fn categorical(label: impl Into<String>, categories: Vec<String>) -> Self {
        let axis = Self::linear(label).range(-0.5, categories.len() as f64 - 0.5);
        Self { ticks: (0..categories.len()).map(|index| index as f64).collect(), categories, ..axis }
    }

    /// Fixes the ends.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// Fixes the ticks. Those whose labels would collide are left unlabelled.
    pub fn ticks(self, ticks: impl IntoIterator<Item = f64>) -> Self {
        Self { ticks: ticks.into_iter().collect(), ..self }
    }
}

/// The values that an axis is fitted to.
#[derive(Default)]
pub(crate) struct Extent {
    /// Always in range.
    pub required: Vec<f64>,
    /// In range unless they are outliers.
    pub measured: Vec<f64>,
    /// In range if close to the rest, as the edges of bands are.
    pub optional: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Transform {
    Linear,
    Log,
    /// Holds the size below which spacing is nearly even.
    Signed(f64),
}

impl Transform {
    fn choose(scale: Scale, values: impl Iterator<Item = f64> + Clone) -> Self {
        let sizes = values.clone().map(f64::abs).filter(|size| size.is_normal());
        match scale {
            Scale::Linear => Self::Linear,
            Scale::SignedLog if values.clone().any(|value| value <= 0.0) => {
                let largest = sizes.clone().reduce(f64::max).unwrap_or(1.0);
                let smallest = sizes.fold(largest, f64::min).max(largest * 1e-7);
                Self::Signed(10f64.powf(smallest.log10().floor()))
            }
            Scale::Log | Scale::SignedLog => Self::Log,
        }
    }

    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log if value <= 0.0 => f64::NEG_INFINITY,
            Self::Log => value.log10(),
            Self::Signed(unit) => (value / unit).asinh() / std::f64::consts::LN_10,
        }
    }
}

/// An axis fitted to its data.
pub(crate) struct FittedAxis {
    transform: Transform,
    low: f64,
    high: f64,
}

impl FittedAxis {
    pub fn fit(axis: &Axis, extent: &Extent) -> Self {
        let ends = axis.range.map(|(low, high)| [low, high]);
        let values = extent.required.iter().chain(&extent.measured).chain(ends.iter().flatten());
        let transform = Transform::choose(axis.scale, values.copied());
        let transformed = |values: &[f64]| -> Vec<f64> {
            values.iter().map(|&value| transform.apply(value)).filter(|value| value.is_finite()).collect()
        };
        if let Some(&[low, high]) = ends.map(|ends| transformed(&ends)).as_deref()
            && low < high
        {
            return Self { transform, low, high };
        }
        let min_reach = if matches!(transform, Transform::Linear) { 0.0 } else { 2.0 };
        let mut kept = remove_outliers(transformed(&extent.measured), min_reach);
        kept.extend(transformed(&extent.required));
        let (low, high) = span(&kept).unwrap_or((0.0, 1.0));
        let reach = (0.25 * (high - low)).max(min_reach);
        kept.extend(
            transformed(&extent.optional).into_iter().filter(|value| (low - reach..=high + reach).contains(value)),
        );
        let (low, high) = span(&kept).unwrap_or((low, high));
        let margin = match transform {
            _ if high - low > 1e-13 * high.abs().max(low.abs()) => 0.05 * (high - low),
            Transform::Linear if high != 0.0 => 0.1 * high.abs(),
            _ => 0.5,
        };
        Self { transform, low: low - margin, high: high + margin }
    }

    /// The position of `value`: 0 at the low end and 1 at the high end.
    pub fn normalize(&self, value: f64) -> f64 {
        (self.transform.apply(value) - self.low) / (self.high - self.low)
    }

    /// About `count` ticks, each with its position and label, in order.
    pub fn ticks(&self, axis: &Axis, count: usize) -> Vec<(f64, String)> {
        let mut values = match self.transform {
            _ if !axis.ticks.is_empty() => axis.ticks.clone(),
            Transform::Linear => ticks::linear(self.low, self.high, count),
            Transform::Log => ticks::log(self.low, self.high, count),
            Transform::Signed(unit) => ticks::signed(unit, self.low, self.high, count),
        };
        values.retain(|&value| (-1e-9..=1.0 + 1e-9).contains(&self.normalize(value)));
        values.sort_by(f64::total_cmp);
        let label =
            |(&value, number)| (self.normalize(value), axis.categories.get(value as usize).cloned().unwrap_or(number));
        values.iter().zip(ticks::labels(&values)).map(label).collect()
    }
}

fn span(values: &[f64]) -> Option<(f64, f64)> {
    let finite = values.iter().copied().filter(|value| value.is_finite());
    finite.clone().reduce(f64::min).zip(finite.reduce(f64::max))
}

/// Drops values so far from the bulk that showing them would squeeze the rest into a fifth of the axis.
fn remove_outliers(mut values: Vec<f64>, min_reach: f64) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    if values.len() < 5 {
        return values;
    }
    let quantile = |fraction: f64| values[((values.len() - 1) as f64 * fraction).round() as usize];
    let (low, high) = (quantile(0.15), quantile(0.7));
    let reach = (4.0 * (high - low)).max(min_reach);
    let inliers: Vec<f64> =
        values.iter().copied().filter(|value| (low - reach..=high + reach).contains(value)).collect();
    let width = |values: &[f64]| values[values.len() - 1] - values[0];
    if reach > 0.0 && width(&values) > 5.0 * width(&inliers) { inliers } else { values }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted(scale: Scale, measured: &[f64]) -> FittedAxis {
        FittedAxis::fit(&Axis::new("", scale), &Extent { measured: measured.to_vec(), ..Extent::default() })
    }

    #[test]
    fn an_outlier_goes_off_the_scale() {
        let fitted_axis = fitted(Scale::Linear, &[0.1, 0.3, 0.5, 0.7, 0.9, 1e6]);
        assert!(fitted_axis.normalize(0.9) - fitted_axis.normalize(0.1) > 0.8);
        assert!(fitted_axis.normalize(1e6) > 1.0);
    }

    #[test]
    fn an_outlying_curve_and_its_band_do_not_compress_the_rest() {
        let measured = vec![0.5, 0.6, 0.7, 0.9, 1.0, 1.1, 1.2, 1.5, 800.0, 5000.0];
        let fitted_axis =
            FittedAxis::fit(&Axis::log(""), &Extent { optional: measured.clone(), measured, ..Extent::default() });
        assert!(fitted_axis.normalize(1.5) - fitted_axis.normalize(0.5) > 0.8);
    }

    #[test]
    fn steady_convergence_stays_on_the_scale() {
        let errors = [1.0, 0.3, 1e-2, 1e-4, 1e-6, 1e-9];
        let fitted_axis = fitted(Scale::Log, &errors);
        assert!(errors.iter().all(|&error| (0.0..1.0).contains(&fitted_axis.normalize(error))));
    }

    #[test]
    fn a_signed_scale_keeps_negative_values_in_order() {
        let fitted_axis = fitted(Scale::SignedLog, &[-5.0, -1e-3, 0.0, 1e-2, 1e4]);
        let positions = [-5.0, -1e-3, 0.0, 1e-2, 1e4].map(|value| fitted_axis.normalize(value));
        assert!(positions.is_sorted() && positions[0] > 0.0 && positions[4] < 1.0);
    }
}
