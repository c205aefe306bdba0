use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsegp::method::Engine;
use sparsegp::*;

pub const INDUCING: [Method; 7] =
    [Method::Fitc, Method::Dtc, Method::Vfe, Method::VfeTight, Method::PowerEp, Method::Svgp, Method::Nystrom];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}

/// Each entry within `tolerance` times the largest expected one.
#[track_caller]
pub fn assert_all_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let size = expected.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * size, "entry {index}: {found}, expected {expected}");
    }
}

#[track_caller]
pub fn assert_predict_alike(found: &Prediction, expected: &Prediction, tolerance: f64) {
    assert_all_close(&found.mean, &expected.mean, tolerance);
    assert_all_close(&found.variance, &expected.variance, tolerance);
    assert_all_close(&found.noisy_variance, &expected.noisy_variance, tolerance);
}

pub fn entries(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

pub fn normals(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    // faer's operators spin while they wait for threads, which crawls when tests share the cores.
    faer::set_global_parallelism(faer::Par::Seq);
    let mut random = Run::seeded(seed).random("test data");
    Mat::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

/// Normal inputs and a noisy wave.
pub fn wave(rows: usize, inputs: usize, seed: u64) -> (Mat<f64>, Mat<f64>) {
    let (x, noise) = (normals(rows, inputs, seed), normals(rows, 1, !seed));
    let y = Mat::from_fn(rows, 1, |i, _| (2.0 * x.row(i).sum() / (inputs as f64).sqrt()).sin() + 0.2 * noise[(i, 0)]);
    (x, y)
}

/// x = i / `per_unit`, y = sin(`frequency` x) + `wobble` sin(i²).
pub fn series(rows: usize, per_unit: f64, frequency: f64, wobble: f64) -> (Vec<f64>, Vec<f64>) {
    (0..rows)
        .map(|i| i as f64)
        .map(|i| (i / per_unit, (frequency * i / per_unit).sin() + wobble * (i * i).sin()))
        .unzip()
}

pub fn set_b() -> (Vec<f64>, Vec<f64>) {
    series(20, 4.0, 1.0, 0.1)
}

pub const Z_OF_B: [f64; 5] = [0.0, 1.0, 2.0, 3.0, 4.0];
pub const UNIT_RBF: &str = "rbf(lengthscale=1, variance=1)";

/// A method with a zero mean and these values.
pub fn gp(method: Method, kernel: &str, noise: f64) -> Gp {
    Gp::new(method).kernel(parse_kernel(kernel).unwrap()).noise(noise).mean(Mean::Zero)
}

/// As `gp`, on these points if the method has any.
pub fn gp_at(method: Method, kernel: &str, noise: f64, points: &(impl AsMatrix + ?Sized)) -> Gp {
    let gp = gp(method, kernel, noise);
    if method.descriptor().capabilities.inducing_points { gp.inducing_at(points) } else { gp }
}

/// Every method of regression that takes any rows and factorises, with this m where it has one.
pub fn every_method(kernel: &str, noise: f64, m: usize) -> impl Iterator<Item = Gp> {
    let sized = move |gp: Gp| if gp.method == Method::Exact { gp } else { gp.size(m) };
    Method::ALL
        .iter()
        .filter(|&&method| {
            method != Method::Auto
                && !matches!(method.descriptor().engine, Some(Engine::Structured | Engine::StateSpace))
                && !matches!(method.descriptor().engine, Some(Engine::Latent | Engine::Nuts))
        })
        .map(move |&method| sized(gp(method, kernel, noise)))
}

pub fn objective(gp: &Gp, x: &(impl AsMatrix + ?Sized), y: &(impl AsMatrix + ?Sized)) -> f64 {
    gp.condition(x, y).unwrap().report().objective
}
