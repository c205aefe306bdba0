//! Integrals and roots in one dimension.

use std::sync::LazyLock;

use super::normal::LOG_ROOT_TAU;
use super::{Expectation, LogDensity, Tilted};

/// A Gaussian has no mass to speak of beyond this many standard deviations.
pub(super) const REACH: f64 = 9.0;

/// Gauss-Hermite nodes and weights for the standard normal.
static HERMITE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_rule(20, 10.0, f64::sqrt));
/// Gauss-Legendre nodes and weights for the uniform distribution on (−1, 1).
static LEGENDRE: LazyLock<Vec<(f64, f64)>> = LazyLock::new(|| gauss_rule(8, 1.0, |k| k / (4.0 * k * k - 1.0).sqrt()));

/// The Gauss rule of a symmetric distribution whose orthonormal polynomials obey x pₖ = bₖ₊₁ pₖ₊₁ + bₖ pₖ₋₁.
fn gauss_rule(size: u32, bound: f64, b: fn(f64) -> f64) -> Vec<(f64, f64)> {
    let last_and_squares = |x: f64| {
        let (mut previous, mut current, mut squares) = (0.0, 1.0, 0.0);
        for k in 0..size {
            squares += current * current;
            let back = if k == 0 { 0.0 } else { b(f64::from(k)) * previous };
            (previous, current) = (current, (x * current - back) / b(f64::from(k + 1)));
        }
        (current, squares)
    };
    let is_positive = |x: f64| last_and_squares(x).0 > 0.0;
    let cells = (0..100).map(|cell| (bound * f64::from(cell) / 100.0, bound * f64::from(cell + 1) / 100.0));
    let roots = cells.filter(|&(low, high)| is_positive(low) != is_positive(high)).map(|cell| {
        let halve = |(low, high): (f64, f64), _| {
            let middle = 0.5 * (low + high);
            if is_positive(middle) == is_positive(low) { (middle, high) } else { (low, middle) }
        };
        (0..60).fold(cell, halve).0
    });
    roots.flat_map(|x| [-x, x].map(|node| (node, last_and_squares(x).1.recip()))).collect()
}

/// Where a falling function crosses zero, by Newton's method within a bracket that is found on the way.
///
/// `at` gives the value and minus the derivative. Steps begin no longer than `stride`, and the search ends
/// when the value is within `tolerance` times the root of that derivative: a distance in standard deviations, if
/// the function is the derivative of a log density.
pub fn find_root(mut at: impl FnMut(f64) -> (f64, f64), start: f64, mut stride: f64, tolerance: f64) -> f64 {
    let (mut x, mut low, mut high, mut last_step) = (start, f64::NEG_INFINITY, f64::INFINITY, f64::INFINITY);
    for _ in 0..300 {
        let (value, fall) = at(x);
        if value.abs() <= tolerance * fall.sqrt() {
            return if fall > 0.0 { x + value / fall } else { x };
        }
        *(if value > 0.0 { &mut low } else { &mut high }) = x;
        let newton = x + value / fall;
        // On an exponential, Newton's steps keep one length for ever.
        let trusted = low < newton && newton < high && (newton - x).abs() <= stride.min(0.5 * last_step);
        let next = if trusted {
            newton
        } else if (high - low).is_finite() {
            0.5 * (low + high)
        } else {
            stride *= 2.0;
            x + 0.5 * stride.copysign(value)
        };
        if next == x {
            break;
        }
        (last_step, x) = ((next - x).abs(), next);
    }
    x
}

/// A location where an integrand changes over `width`, and the distance out to which it may have mass.
#[derive(Clone, Copy)]
pub(super) struct Feature {
    pub centre: f64,
    pub width: f64,
    pub reach: f64,
}

/// Nodes and weights for ∫ dx, on panels that double in width away from each feature.
pub(super) fn panels(features: &[Feature]) -> Vec<(f64, f64)> {
    let mut edges = Vec::with_capacity(32);
    for &Feature { centre, width, reach } in features {
        let doublings = std::iter::successors(Some((1.5 * width).max(1e-12 * reach)), |offset| Some(2.0 * offset));
        let offsets = doublings.take_while(|&offset| offset < reach).chain([reach]);
        edges.extend(offsets.flat_map(|offset| [centre - offset, centre + offset]).chain([centre]));
    }
    edges.sort_unstable_by(f64::total_cmp);
    build_panel_rule(&edges)
}

/// Nodes and weights for ∫ dx, with Gauss-Legendre's on each panel between the sorted `edges`.
pub(super) fn build_panel_rule(edges: &[f64]) -> Vec<(f64, f64)> {
    let panel = |ends: &[f64]| {
        let (middle, length) = (0.5 * (ends[0] + ends[1]), ends[1] - ends[0]);
        LEGENDRE.iter().map(move |(node, weight)| (middle + 0.5 * length * node, length * weight))
    };
    edges.windows(2).filter(|ends| ends[0] < ends[1]).flat_map(panel).collect()
}

/// Nodes and weights for the logarithm of a gamma variable with this shape and a mean of 1.
pub(super) fn log_gamma_rule(shape: f64) -> Vec<(f64, f64)> {
    let width = shape.sqrt().recip();
    let mut rule = panels(&[Feature { centre: 0.0, width, reach: REACH * width + 12.0 / shape }]);
    rule.iter_mut().for_each(|(u, weight)| *weight *= (shape * (*u - u.exp_m1())).exp());
    let total: f64 = rule.iter().map(|(_, weight)| weight).sum();
    rule.into_iter().map(|(u, weight)| (u, weight / total)).filter(|(_, weight)| *weight > 1e-14).collect()
}

/// The Gauss-Hermite expectation of a log density and its derivative in the mean. The derivatives are those of the sum
/// itself, so they agree with its value even where the rule is coarse.
pub(super) fn expectation(at: impl Fn(f64) -> LogDensity, mean: f64, variance: f64) -> (Expectation, f64) {
    if variance <= 0.0 {
        let LogDensity { value, derivative, curvature, d_noise, .. } = at(mean);
        return (Expectation { value, d_variance: -0.5 * curvature, d_noise }, derivative);
    }
    let (sd, mut sum, mut derivative) = (variance.sqrt(), Expectation::default(), 0.0);
    for &(node, weight) in HERMITE.iter() {
        let point = at(mean + sd * node);
        sum.value += weight * point.value;
        sum.d_variance += weight * point.derivative * node;
        sum.d_noise += weight * point.d_noise;
        derivative += weight * point.derivative;
    }
    (Expectation { d_variance: 0.5 * sum.d_variance / sd, ..sum }, derivative)
}

/// A node of the rule for a tilted distribution.
struct Term {
    log_value: f64,
    weight: f64,
    /// The quantity whose mean and variance are needed.
    quantity: f64,
    point: LogDensity,
}

/// The log of the total of the terms, and moments under them.
struct Moments {
    log_mass: f64,
    mean: f64,
    variance: f64,
    mean_curvature: f64,
    mean_d_noise: f64,
}

fn compute_moments(terms: &[Term]) -> Moments {
    let (top, origin) =
        terms.iter().map(|term| (term.log_value, term.quantity)).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
    let mut sums = [0.0; 5];
    for Term { log_value, weight, quantity, point } in terms {
        let (weight, offset) = (weight * (log_value - top).exp(), quantity - origin);
        let values = [1.0, offset, offset * offset, point.curvature, point.d_noise];
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    }
    let [_, first, second, mean_curvature, mean_d_noise] = sums.map(|sum| sum / sums[0]);
    let (log_mass, variance) = (top + sums[0].ln(), second - first * first);
    Moments { log_mass, mean: origin + first, variance, mean_curvature, mean_d_noise }
}

/// A density integrated against a Gaussian, to about eight digits whichever of the two is the narrower, and the
/// derivative of the log mass in the noise.
pub(super) fn tilted(
    at: impl Fn(f64) -> LogDensity,
    (bend, width): (f64, f64),
    mean: f64,
    variance: f64,
) -> (Tilted, f64) {
    let (sd, central) = (variance.sqrt(), at(mean));
    if sd <= 0.3 * width && central.derivative.abs() * sd < 1.5 && central.curvature * variance < 0.2 {
        // The density is smooth across the Gaussian. Its derivatives, unlike moments of f, hold as the variance
        // vanishes.
        let term = |&(node, weight): &(f64, f64)| {
            let point = at(mean + sd * node);
            Term { log_value: point.value, weight, quantity: point.derivative, point }
        };
        let moments = compute_moments(&HERMITE.iter().map(term).collect::<Vec<_>>());
        let curvature = moments.mean_curvature - moments.variance;
        return (Tilted { log_mass: moments.log_mass, derivative: moments.mean, curvature }, moments.mean_d_noise);
    }
    // In units z of the Gaussian.
    let derivatives = |z: f64| {
        let point = at(mean + sd * z);
        (sd * point.derivative - z, variance * point.curvature + 1.0)
    };
    let mode = find_root(derivatives, 0.0, 1.0, 1e-2);
    let peak = Feature { centre: mode, width: derivatives(mode).1.max(1.0).sqrt().recip(), reach: REACH };
    let bend = Feature { centre: (bend - mean) / sd, width: width / sd, reach: REACH };
    let is_sharp = bend.width < 1.0 && (bend.centre - mode).abs() < 2.0 * REACH;
    let term = |(z, weight): (f64, f64)| {
        let point = at(mean + sd * z);
        Term { log_value: point.value - 0.5 * z * z, weight, quantity: z, point }
    };
    let terms: Vec<_> = panels(&[peak, if is_sharp { bend } else { peak }]).into_iter().map(term).collect();
    let moments = compute_moments(&terms);
    let (log_mass, curvature) = (moments.log_mass - LOG_ROOT_TAU, (1.0 - moments.variance) / variance);
    (Tilted { log_mass, derivative: moments.mean / sd, curvature }, moments.mean_d_noise)
}
