//! Feature maps against the kernels that they stand for.

use proptest::prelude::*;
use sparsegp::*;

use crate::support::*;

fn relative_error(map: &FeatureMap, x: &Mat<f64>) -> f64 {
    let (features, exact) = (map.transform(x).unwrap(), map.kernel().matrix(x, x).unwrap());
    (&features * features.transpose() - &exact).norm_l2() / exact.norm_l2()
}

/// The root mean square error over seeds.
fn typical_error(kernel: &str, frequencies: Frequencies, m: usize, x: &Mat<f64>, seeds: std::ops::Range<u64>) -> f64 {
    let (count, rff) =
        (seeds.clone().count() as f64, Rff::new(parse_kernel(kernel).unwrap()).features(m).frequencies(frequencies));
    (seeds.map(|seed| relative_error(&rff.clone().seed(seed).feature_map(x).unwrap(), x).powi(2)).sum::<f64>() / count)
        .sqrt()
}

const KERNELS: [&str; 8] = [
    "rbf(lengthscale=[0.7, 1.3, 2], variance=1.5)",
    "matern12(lengthscale=[0.7, 1.3, 2])",
    "matern32",
    "matern52(lengthscale=0.8)",
    "rq(lengthscale=[0.7, 1.3, 2], alpha=0.6)",
    "periodic(period=[2, 3, 1.5], lengthscale=[0.7, 1, 2])",
    "periodic(period=2, lengthscale=0.5)[1] * rbf(variance=2)",
    "(rbf[0] + matern32(variance=0.3)[2, 1]) * rq + constant(variance=0.2) + white",
];

proptest! {
    #![proptest_config(seeded(2))]

    /// A bias would stop the fall. The slack is for the scatter of sixteen draws.
    #[test]
    fn fourier_error_falls_as_one_over_root_m(seed in 0..1000_u64) {
        let x = normals(40, 3, seed);
        for kernel in KERNELS {
            let [few, many] = [64, 4096].map(|m| typical_error(kernel, Frequencies::Independent, m, &x, seed..seed + 16));
            assert_close((many / few).ln() / 64_f64.ln(), -0.5, 0.08);
        }
    }
}

#[test]
fn orthogonal_and_sobol_frequencies_are_unbiased_and_help() {
    let x = normals(40, 3, 0);
    for frequencies in [Frequencies::Orthogonal, Frequencies::Sobol] {
        for kernel in KERNELS {
            let error = |frequencies| typical_error(kernel, frequencies, 4096, &x, 0..6);
            assert!(error(frequencies) < 1.3 * error(Frequencies::Independent), "{frequencies} with {kernel}");
        }
        let smooth = |frequencies| typical_error("rbf(lengthscale=3)", frequencies, 192, &x, 0..60);
        assert!(smooth(frequencies) < 0.9 * smooth(Frequencies::Independent), "{frequencies}");
    }
}

#[test]
fn a_frequencys_coordinates_share_one_scale() {
    let (x, kernel) = ([[0.0, 0.0], [1.0, 1.0]], Matern32::default().lengthscale(1.0).variance(1.0));
    for &frequencies in Frequencies::ALL {
        let features = Rff::new(kernel.clone())
            .features(200_000)
            .frequencies(frequencies)
            .feature_map(&x)
            .unwrap()
            .transform(&x)
            .unwrap();
        assert_close(features.row(0) * features.row(1).transpose(), 0.297820768, 0.015);
    }
}

#[test]
fn a_lone_feature_is_unbiased() {
    let x = [0.0, 0.8];
    let product = |seed| {
        let features = Rff::new(parse_kernel(UNIT_RBF).unwrap())
            .features(1)
            .seed(seed)
            .feature_map(&x)
            .unwrap()
            .transform(&x)
            .unwrap();
        features[(0, 0)] * features[(1, 0)]
    };
    // The products have a standard deviation near 0.8.
    assert_close((0..4000).map(product).sum::<f64>() / 4000.0, (-0.32_f64).exp(), 0.04);
}

#[test]
fn one_periodic_input_gets_its_exact_fourier_series() {
    let (x, kernel) = (normals(30, 1, 0), Periodic::default().period(1.3).lengthscale(0.4).variance(2.0));
    assert!(relative_error(&Rff::new(kernel).features(64).feature_map(&x).unwrap(), &x) < 1e-13);
}

#[test]
fn nystrom_features_converge_to_the_kernel() {
    let x = normals(200, 2, 0);
    let errors = [5, 20, 80, 200]
        .map(|m| relative_error(&Nystrom::new(Matern32::default()).landmarks(m).feature_map(&x).unwrap(), &x));
    assert!(errors.is_sorted_by(|a, b| *a > 3.0 * b) && errors[3] < 1e-9, "{errors:?}");
}

#[test]
fn a_kernel_without_a_spectrum_is_named() {
    let (x, y) = set_b();
    let error = Rff::new(Rbf::default() + Linear::default()).features(16).fit(&x, &y).unwrap_err();
    assert!(matches!(&error, Error::Unsupported(text) if text.contains("cannot sample `linear")), "{error}");
}
