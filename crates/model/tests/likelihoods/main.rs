//! Each likelihood against differences and brute-force integrals.

mod counts;
mod crps;

use sparsegp_model::likelihood::{LogDensity, normal};
use sparsegp_model::prelude::*;

const NOISE: f64 = 0.3;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance * (1.0 + expected.abs()), "{found}, expected {expected}");
}

fn cases() -> impl Iterator<Item = (AnyLikelihood, f64)> {
    let named = [("gaussian", 0.7), ("logit", 0.0), ("logit", 1.0), ("probit", -1.0), ("probit", 1.0)];
    let more = [("poisson", 0.0), ("poisson", 40.0), ("student-t", 0.7), ("Student_T(2.5)", -6.0)];
    let overdispersed = [("negative-binomial", 0.0), ("negative-binomial", 3.0), ("negative_binomial", 40.0)];
    named.into_iter().chain(more).chain(overdispersed).map(|(name, y)| (name.parse().unwrap(), y))
}

fn difference(of: impl Fn(f64) -> f64) -> f64 {
    (of(1e-5) - of(-1e-5)) / 2e-5
}

#[test]
fn derivatives_match_differences() {
    for (likelihood, y) in cases() {
        for f in [-12.0, -7.9, -1.3, 0.4, 3.0, 9.0] {
            let at = |step: f64| likelihood.log_density(y, &[f + step], NOISE);
            assert_close(at(0.0).derivative, difference(|step| at(step).value), 1e-7);
            assert_close(at(0.0).curvature, -difference(|step| at(step).derivative), 1e-7);
            assert_close(at(0.0).d_curvature, difference(|step| at(step).curvature), 1e-7);
            assert_close(at(0.0).d_noise, difference(|step| likelihood.log_density(y, &[f], NOISE + step).value), 1e-6);
        }
    }
}

#[test]
fn expectations_have_the_slopes_of_their_values() {
    for (likelihood, y) in cases().chain([("softmax(3)".parse().unwrap(), 2.0)]) {
        let at = |shift: [f64; 5]| {
            let (mean, mut derivatives) =
                ([0.4 + shift[0], -1.0 + shift[1], shift[2]], vec![0.0; likelihood.latents()]);
            (
                likelihood.expectation(
                    y,
                    &mean[..derivatives.len()],
                    1.7 + shift[3],
                    NOISE + shift[4],
                    &mut derivatives,
                ),
                derivatives,
            )
        };
        let along = |k: usize| difference(|step| at(std::array::from_fn(|j| if j == k { step } else { 0.0 })).0.value);
        let (expectation, derivatives) = at([0.0; 5]);
        derivatives.iter().enumerate().for_each(|(k, derivative)| assert_close(*derivative, along(k), 1e-7));
        assert_close(expectation.d_variance, along(3), 1e-7);
        assert_close(expectation.d_noise, along(4), 1e-7);
    }
}

/// Points and weights of a fine trapezoid rule for N(mean, sd²).
fn grid(mean: f64, sd: f64) -> impl Iterator<Item = (f64, f64)> {
    (-30_000..=30_000).map(|k| 1e-3 * f64::from(k)).map(move |z| (mean + sd * z, 1e-3 * normal::density(z)))
}

#[test]
fn integrals_match_brute_force() {
    for (likelihood, y) in cases() {
        let at = |f: f64| likelihood.log_density(y, &[f], NOISE).value;
        for (mean, sd) in [(0.3, 0.01), (3.5, 0.03), (-2.0, 0.55), (1.0, 1.0), (-4.0, 3.0), (9.0, 6.0), (20.0, 60.0)] {
            let moment =
                |power: i32| grid(mean, sd).map(|(f, w)| w * at(f).exp() * (f - mean).powi(power)).sum::<f64>();
            let (mass, tilted) = (moment(0), likelihood.tilted(y, mean, sd * sd, NOISE));
            let (shift, spread) = (moment(1) / mass, moment(2) / mass - (moment(1) / mass).powi(2));
            assert_close(tilted.log_mass, mass.ln(), 1e-6);
            assert_close(tilted.derivative * sd, shift / sd, 1e-6);
            assert_close(tilted.curvature * sd * sd, 1.0 - spread / (sd * sd), 1e-6);
        }
        let expected: f64 = grid(0.5, 0.6).map(|(f, weight)| weight * at(f)).sum();
        assert_close(likelihood.expectation(y, &[0.5], 0.36, NOISE, &mut [0.0]).value, expected, 1e-6);
    }
}

#[test]
fn tails_stay_finite() {
    let far = normal::log_cdf(-40.0);
    assert_close(far.value, -804.608442014, 1e-11);
    assert_close(far.derivative, 40.024968847, 1e-10);
    for (likelihood, y) in cases() {
        for (f, variance) in
            [-1e8, -800.0, -40.0, 40.0, 800.0, 1e8].into_iter().flat_map(|f| [0.0, 1e-12, 1.0, 1e8].map(|v| (f, v)))
        {
            let LogDensity { value, derivative, curvature, d_curvature, .. } = likelihood.log_density(y, &[f], NOISE);
            let tilted = likelihood.tilted(y, f, variance, NOISE);
            let expected = likelihood.expectation(y, &[f], variance, NOISE, &mut [0.0]);
            let forecast =
                likelihood.forecast(f, variance, NOISE).map_or(0.0, |it| it.observed_variance + it.interval.1);
            let all = [
                value,
                derivative,
                curvature,
                d_curvature,
                tilted.log_mass,
                tilted.derivative,
                expected.value,
                forecast,
            ];
            assert!(all.iter().all(|value| value.is_finite()), "{likelihood} at {f}, {variance}: {all:?}");
        }
    }
    let mut logs = [0.0; 3];
    Softmax::new(3).unwrap().log_probabilities(&[900.0, 0.0, -900.0], 1.0, &mut logs);
    logs.into_iter().zip([0.0, -899.0, -1799.0]).for_each(|(found, expected)| assert_close(found, expected, 1e-3));
}

#[test]
fn two_softmax_classes_agree_with_logit() {
    let (softmax, mut logs) = (Softmax::new(2).unwrap(), [[0.0; 2]; 2]);
    softmax.log_probabilities(&[-0.5, 1.0], 2.0, &mut logs[0]);
    Logit.log_probabilities(&[1.5], 4.0, &mut logs[1]);
    assert_close(logs[0][0].exp(), logs[1][0].exp(), 0.005);
    let expected = Logit.expectation(1.0, &[1.5], 4.0, 0.0, &mut [0.0]).value;
    assert_close(softmax.expectation(1.0, &[-0.5, 1.0], 2.0, 0.0, &mut [0.0; 2]).value, expected, 0.015);
}

#[test]
fn intervals_hold_their_probability() {
    for (mean, variance) in [(-3.0, 0.5), (1.0, 0.0), (1.0, 0.4), (5.0, 1e-3), (3.0, 1.0)] {
        let forecast = Poisson.forecast(mean, variance, 0.0).unwrap();
        let below = |end: f64| {
            (0..end as u32).map(|y| Poisson.tilted(y.into(), mean, variance, 0.0).log_mass.exp()).sum::<f64>()
        };
        for (quantile, level) in [(forecast.interval.0, 0.025), (forecast.interval.1, 0.975)] {
            assert!(below(quantile) < level && below(quantile + 1.0) >= level, "{forecast:?}");
        }
        assert_close(forecast.mean, f64::exp(mean + 0.5 * variance), 1e-12);
    }
    let student = StudentT::default();
    // The tabulated quantile for four degrees of freedom.
    assert_close(student.forecast(1.0, 0.0, 4.0).unwrap().interval.1, 1.0 + 2.0 * 2.776445, 1e-6);
    let end = student.forecast(0.0, 2.0, 0.5).unwrap().interval.1;
    let slices = (0..2000).map(|k| student.tilted(end * (f64::from(k) + 0.5) / 2000.0, 0.0, 2.0, 0.5).log_mass.exp());
    assert_close(slices.sum::<f64>() * end / 2000.0, 0.475, 1e-6);
}

#[test]
fn labels_keep_their_spelling_and_sort_by_value() {
    let (labels, classes) = Labels::encode(["+1", "-1", "10", "2", "-1"]).unwrap();
    assert_eq!((labels.names().join(" "), classes), ("-1 +1 2 10".into(), vec![1.0, 0.0, 3.0, 2.0, 0.0]));
    assert_eq!(Labels::encode(["Rock", "mine", "ROCK"]).unwrap().0.names(), ["mine", "Rock"]);
    assert!(Labels::encode(["only", "only"]).is_err());
    assert!(Labels::encode((0..300).map(|id| id.to_string())).is_err());
}

#[test]
fn class_scores_of_a_worked_example() {
    let second = [0.9_f64, 0.9, 0.5, 0.2];
    let log_probabilities = Mat::from_fn(4, 2, |i, c| [1.0 - second[i], second[i]][c].ln());
    let classes = ClassPrediction { log_probabilities };
    let scores = classes.score(&[1.0, -1.0, -1.0, -1.0]).unwrap();
    assert_close(scores.error, 0.25, 0.0);
    assert_close(scores.nlpd, -f64::ln(0.9 * 0.1 * 0.5 * 0.8) / 4.0, 1e-14);
    assert_close(scores.calibration_error, (2.0 * 0.4 + 0.5 + 0.2) / 4.0, 1e-14);
    assert_close(classes.entropy()[2], std::f64::consts::LN_2, 1e-14);
}

#[test]
fn coarse_estimates_over_draws_add_up_to_the_fine_one() {
    let (softmax, mean) = (Softmax::new(3).unwrap(), [0.4, -1.0, 1.5]);
    let (mut fine, mut coarse, mut average) = ([0.0; 3], [0.0; 3], [0.0; 3]);
    softmax.log_probabilities(&mean, 2.0, &mut fine);
    for draw in 5..37 {
        softmax.log_probabilities_of_draw(draw, &mean, 2.0, &mut coarse);
        average.iter_mut().zip(coarse).for_each(|(average, log)| *average += log.exp() / 32.0);
    }
    average.iter().zip(fine).for_each(|(average, log)| assert_close(*average, log.exp(), 1e-12));
}
