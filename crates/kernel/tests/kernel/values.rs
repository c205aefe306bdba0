use sparsegp_kernel::*;

fn between<const D: usize>(expression: &str, x: [f64; D], z: [f64; D]) -> f64 {
    parse_kernel(expression).unwrap().matrix(&[x], &[z]).unwrap()[(0, 0)]
}

#[test]
fn each_kernel_follows_its_formula() {
    // With these lengthscales the two points are √2 apart.
    let (x, z, scales) = ([1.0, 5.0], [3.0, 2.0], "lengthscale=[2, 3], variance=1.5");
    let (r3, r5) = (6_f64.sqrt(), 10_f64.sqrt());
    let sines =
        (2.0 * std::f64::consts::PI / 7.0).sin().powi(2) / 4.0 + (3.0 * std::f64::consts::PI / 7.0).sin().powi(2) / 9.0;
    for (expression, expected) in [
        (format!("rbf({scales})"), 1.5 * (-1_f64).exp()),
        (format!("matern12({scales})"), 1.5 * (-2_f64.sqrt()).exp()),
        (format!("matern32({scales})"), 1.5 * (1.0 + r3) * (-r3).exp()),
        (format!("matern52({scales})"), 1.5 * (1.0 + r5 + 10.0 / 3.0) * (-r5).exp()),
        (format!("rq({scales}, alpha=0.25)"), 1.5 * 5_f64.powf(-0.25)),
        (format!("periodic({scales}, period=7)"), 1.5 * (-2.0 * sines).exp()),
        ("linear(variance=[2, 3], offset=[0, 1])".into(), 18.0),
        ("constant(variance=2) * (constant(variance=3) + white(variance=9))".into(), 6.0),
        ("rbf(lengthscale=3, variance=1)[1]".into(), (-0.5_f64).exp()),
    ] {
        assert!((between(&expression, x, z) - expected).abs() < 1e-14, "{expression}");
    }
}

#[test]
fn inputs_near_a_timestamp_keep_their_differences() {
    for name in ["rbf", "matern12", "matern32", "matern52", "rq", "periodic"] {
        let period = if name == "periodic" { ", period=3.3" } else { "" };
        let expression = format!("{name}(lengthscale=0.7, variance=1{period})");
        let shifted = between(&expression, [1.7e9], [1.7e9 + 1.0]);
        assert!((shifted - between(&expression, [0.0], [1.0])).abs() < 1e-14, "{name}");
    }
}

#[test]
fn the_periodic_kernel_sums_over_inputs() {
    let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    let kernel = AnyKernel::from(Periodic::default().period(1.0).lengthscale(1.0).variance(1.0));
    assert!((kernel.matrix(&corners, &corners).unwrap() - faer::Mat::<f64>::ones(3, 3)).norm_max() < 1e-12);
}

#[test]
fn matern_is_radial() {
    assert!((between("matern32(lengthscale=1, variance=1)", [0.0, 0.0], [1.0, 1.0]) - 0.297820768).abs() < 1e-9);
}

#[test]
fn distant_points_give_zero_rather_than_subnormals_or_nan() {
    for name in ["rbf", "matern12", "matern32", "matern52"] {
        for distance in [1e-7, 1e100] {
            assert_eq!(between(&format!("{name}(lengthscale=1e-10, variance=1)"), [0.0], [distance]), 0.0, "{name}");
        }
    }
}

#[test]
fn values_that_do_not_fit_the_data_are_named() {
    let fault =
        |expression| parse_kernel(expression).unwrap().matrix(&[[0.0, 1.0]], &[[1.0, 2.0]]).unwrap_err().to_string();
    assert!(fault("rbf(lengthscale=[1, 2, 3])").contains("3 values for 2 inputs"));
    assert!(fault("matern32(variance=-1)").contains("matern32 variance"));
    assert!(fault("rbf[2]").contains("column"));
}
