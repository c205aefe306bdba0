//! The CRPS against its definition, ∫ (F(x) − [y ≤ x])² dx, with F accumulated from the predictive density.

use sparsegp_model::likelihood::normal;
use sparsegp_model::prelude::*;
use sparsegp_model::transform::Transform;

use crate::assert_close;

/// The midpoint rule for the definition, from x = `map(low)` to `map(high)`. `map(0)` must be the observation.
fn integrate_crps(density: impl Fn(f64) -> f64, map: impl Fn(f64) -> f64, (low, high): (i32, i32), step: f64) -> f64 {
    let (mut cdf, mut sum) = (0.0, 0.0);
    for index in low..high {
        let [left, middle, right] = [0.0, 0.5, 1.0].map(|offset| map((f64::from(index) + offset) * step));
        let mass = (density(left) + 4.0 * density(0.5 * (left + right)) + density(right)) * (right - left) / 6.0;
        let at_middle = cdf + mass * (middle - left) / (right - left);
        sum += (at_middle - f64::from(index >= 0)).powi(2) * (right - left);
        cdf += mass;
    }
    sum
}

#[test]
fn likelihoods_of_numbers_follow_the_definition() {
    for name in ["gaussian", "student-t(4)", "student-t(2.5)", "student-t(1000)"] {
        let likelihood: AnyLikelihood = name.parse().unwrap();
        for (y, variance, noise) in [(0.4, 0.5, 0.3), (-3.0, 0.01, 2.0), (0.2, 1.0, 0.01)] {
            let density = |x: f64| likelihood.tilted(x, 0.2, variance, noise).log_mass.exp();
            let expected = integrate_crps(density, |u| y + u.sinh(), (-4000, 4000), 0.002);
            assert_close(likelihood.compute_crps(y, 0.2, variance, noise).unwrap(), expected, 1e-5);
        }
    }
}

#[test]
fn transformed_targets_follow_the_definition() {
    for (transform, y) in [(Transform::Scale(3.0), 1.0), (Transform::Log(0.0), 0.3), (Transform::Log(2.0), 9.0)] {
        let (mean, sd) = (0.5, 0.8);
        let density = |x: f64| normal::density((transform.apply(x) - mean) / sd) / sd * transform.differentiate(x);
        let expected = integrate_crps(density, |u| transform.invert(transform.apply(y) + u), (-9000, 9000), 0.001);
        assert_close(transform.compute_crps(y, mean, sd * sd), expected, 1e-5);
    }
    // Below the support, the score grows by the distance.
    let [at_limit, below] = [-2.0, -5.0].map(|y| Transform::Log(2.0).compute_crps(y, 0.5, 0.64));
    assert_close(below, at_limit + 3.0, 1e-12);
    assert_close(at_limit, Transform::Log(2.0).compute_crps(-2.0 + 1e-12, 0.5, 0.64), 1e-9);
    assert_eq!(Scores::of([(-2.0, 0.0), (0.0, 0.0)]).crps, 1.0);
}

#[test]
fn counts_follow_the_definition() {
    let cases = [
        (0.02, 0.1, 0.0),
        (3.0, 0.2, 0.0),
        (40.0, 1e-4, 0.0),
        (900.0, 0.01, 0.0),
        (5.0, 1.0, 0.3),
        (200.0, 0.05, 2.0_f64),
    ];
    for (rate, variance, dispersion) in cases {
        let likelihood: &dyn Likelihood = if dispersion > 0.0 { &NegativeBinomial } else { &Poisson };
        let accumulate = |cdf: &mut f64, count: u32| {
            *cdf += likelihood.tilted(count.into(), f64::ln(rate), variance, dispersion).log_mass.exp();
            Some(*cdf)
        };
        let cdfs: Vec<f64> = (0..8000).scan(0.0, accumulate).collect();
        for y in [0, 1, rate as usize, 3 * rate as usize + 30] {
            let expected = cdfs.iter().enumerate().map(|(count, cdf)| (cdf - f64::from(y <= count)).powi(2)).sum();
            assert_close(
                likelihood.compute_crps(y as f64, f64::ln(rate), variance, dispersion).unwrap(),
                expected,
                1e-4,
            );
        }
    }
}

#[test]
fn huge_counts_have_the_crps_of_their_limit() {
    for rate in [1e6, 1e9, 1e13_f64] {
        let y = rate + rate.sqrt().round();
        assert_close(
            Poisson.compute_crps(y, rate.ln(), 0.0, 0.0).unwrap(),
            normal::compute_crps(y - rate, rate.sqrt()),
            1e-3,
        );
        let log_normal = Transform::Log(0.0).compute_crps(y, rate.ln(), 0.5);
        assert_close(Poisson.compute_crps(y, rate.ln(), 0.5, 0.0).unwrap(), log_normal, 1e-4);
    }
}
