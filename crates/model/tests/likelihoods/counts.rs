//! The likelihoods of counts against recurrences, moments and closed forms.

use sparsegp_model::prelude::*;

use crate::{assert_close, difference};

#[test]
fn negative_binomial_probabilities_follow_their_recurrence() {
    for (mean, dispersion) in [(0.01, 0.5), (7.0, 1e-9), (7.0, 0.04), (30.0, 1.0), (1e6, 3.0), (2.0, 500.0_f64)] {
        let mut expected = -(dispersion * mean).ln_1p() / dispersion;
        for y in (0..200).map(f64::from) {
            assert_close(NegativeBinomial.log_density(y, &[f64::ln(mean)], dispersion).value, expected, 1e-12);
            expected += (mean * (1.0 + dispersion * y) / ((y + 1.0) * (1.0 + dispersion * mean))).ln();
        }
    }
}

#[test]
fn large_counts_have_unit_mass_and_their_variance() {
    for mean in [1e6, 1e9, 1e13_f64] {
        let cases: [(&dyn Likelihood, f64); 4] =
            [(&Poisson, 0.0), (&NegativeBinomial, 0.0), (&NegativeBinomial, 2.0 / mean), (&NegativeBinomial, 1e-3)];
        for (likelihood, dispersion) in cases {
            let variance = mean + dispersion * mean * mean;
            // The probabilities are smooth, so a sum with this stride has only rounding error.
            let stride = (0.25 * variance.sqrt()).round();
            let compute_moment = |power: i32| {
                let term =
                    |y: f64| likelihood.log_density(y, &[mean.ln()], dispersion).value.exp() * (y - mean).powi(power);
                (-48..=48).map(|step| stride * term(mean + stride * f64::from(step))).sum::<f64>()
            };
            assert_close(compute_moment(0), 1.0, 1e-8);
            assert_close(compute_moment(2), variance, 1e-7);
        }
    }
}

#[test]
fn derivatives_in_the_dispersion_match_differences() {
    for (y, f, dispersion) in
        [(0.0, 1.0, 0.3), (5.0, -2.0, 40.0), (12.0, 2.0, 1e-4), (1e9, 20.7233, 1e-9), (1e9, 9.0, 2.0)]
    {
        let at = |step: f64| NegativeBinomial.log_density(y, &[f], dispersion * step.exp());
        let mixed = NegativeBinomial.differentiate_in_noise(y, f, dispersion);
        assert_close(dispersion * at(0.0).d_noise, difference(|step| at(step).value), 1e-7);
        assert_close(dispersion * mixed.derivative, difference(|step| at(step).derivative), 1e-7);
        assert_close(dispersion * mixed.curvature, difference(|step| at(step).curvature), 1e-7);
        for variance in [1e-3 * dispersion, 0.5] {
            let log_mass = |step: f64| NegativeBinomial.tilted(y, f, variance, dispersion * step.exp()).log_mass;
            let derivative = NegativeBinomial.differentiate_tilted_in_noise(y, f, variance, dispersion);
            assert_close(dispersion * derivative, (log_mass(1e-3) - log_mass(-1e-3)) / 2e-3, 1e-5);
        }
    }
    // The score of the Poisson limit.
    assert_close(NegativeBinomial.log_density(9.0, &[4_f64.ln()], 0.0).d_noise, 0.5 * (25.0 - 9.0), 1e-12);
}

#[test]
fn negative_binomial_intervals_hold_their_probability() {
    for (mean, variance, dispersion) in
        [(-3.0, 0.5, 0.2), (1.0, 0.0, 8.0), (5.0, 1e-3, 0.01), (3.0, 1.0, 0.5), (2.0, 0.1, 200.0)]
    {
        let forecast = NegativeBinomial.forecast(mean, variance, dispersion).unwrap();
        let get_probability = |y: u32| NegativeBinomial.tilted(y.into(), mean, variance, dispersion).log_mass.exp();
        for (quantile, level) in [(forecast.interval.0, 0.025), (forecast.interval.1, 0.975)] {
            let below: f64 = (0..quantile as u32).map(get_probability).sum();
            assert!(below < level && below + get_probability(quantile as u32) >= level, "{forecast:?}");
        }
    }
    let forecast = NegativeBinomial.forecast(1.0, 0.1, 0.3).unwrap();
    let weigh_square = |y: f64| (y - forecast.mean).powi(2) * NegativeBinomial.tilted(y, 1.0, 0.1, 0.3).log_mass.exp();
    assert_close((0..300).map(f64::from).map(weigh_square).sum(), forecast.observed_variance, 1e-7);
}

#[test]
fn intervals_of_large_counts_match_closed_forms() {
    for mean in [1e9, 1e14_f64] {
        // A dispersion of 1 gives the geometric distribution.
        let (lower, upper) = NegativeBinomial.forecast(mean.ln(), 0.0, 1.0).unwrap().interval;
        assert_close(lower, -mean * 0.975_f64.ln(), 1e-6);
        assert_close(upper, -mean * 0.025_f64.ln(), 1e-6);
        // With an equal latent variance, the count is normal with twice the Poisson variance.
        let (lower, upper) = Poisson.forecast(mean.ln(), mean.recip(), 0.0).unwrap().interval;
        assert_close((upper - lower) / (2.0 * mean).sqrt(), 2.0 * Prediction::Z_95, 1e-4);
    }
}
