//! Laplace, EP and NUTS against known answers, differences, quadrature and each other.

mod bad_input;
mod gradients;
mod identities;
mod reference;
mod sampling;

use rand::RngExt;
use sparsegp_latent::*;

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}

#[track_caller]
fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(found, expected)| assert_close(*found, *expected, tolerance));
}

/// A zero mean with this kernel and likelihood.
fn settings(kernel: &str, likelihood: &str) -> Settings {
    let mut settings = Settings::new(parse_kernel(kernel).unwrap());
    (settings.prior.mean, settings.prior.likelihood) = (Mean::Zero, likelihood.parse().unwrap());
    settings
}

/// Two inputs, and observations that suit the likelihood around 2 sin(x₁ + x₂).
fn problem(rows: usize, likelihood: &str) -> (Vec<[f64; 2]>, Vec<f64>) {
    let mut random = Run::seeded(7).random("test data");
    let x: Vec<[f64; 2]> = (0..rows).map(|_| [(); 2].map(|()| random.random_range(-2.0..2.0))).collect();
    let observe = |point: &[f64; 2]| {
        let f = 2.0 * (point[0] + point[1]).sin();
        let noisy = f + random.sample::<f64, _>(rand_distr::StandardNormal);
        match likelihood {
            "logit" | "probit" => f64::from(noisy > 0.0),
            "softmax" => f64::from(noisy > -1.0) + f64::from(noisy > 1.0),
            "poisson" => random.sample(rand_distr::Poisson::new(f.exp()).unwrap()),
            "negative-binomial" => noisy.exp().round(),
            _ => noisy,
        }
    };
    let y = x.iter().map(observe).collect();
    (x, y)
}
