use sparsegp_kernel::faer::Mat;
use sparsegp_kernel::*;

#[derive(Clone, Debug)]
struct CustomRbf;

/// A user's profile under the name of a built-in kernel.
impl Profile for CustomRbf {
    const NAME: &'static str = "rbf";

    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        ProfilePoint { value: 1.0 / (1.0 + r2), slope: -(1.0 + r2).powi(-2), shape_slope: 0.0 }
    }
}

#[test]
fn leaves_name_their_family_and_properties() {
    let builtin = parse_kernel("(rbf + matern12 * matern32)[0] + matern52 * rq + periodic + linear + constant + white");
    let kernel = builtin.unwrap() + Stationary::<CustomRbf>::default();
    let leaves = kernel.list_leaves();
    let found: Vec<_> = leaves.iter().map(|(_, it)| (it.family, it.is_stationary, it.spectrum.is_some())).collect();
    let expected = [
        (Family::Rbf, true, true),
        (Family::Matern12, true, true),
        (Family::Matern32, true, true),
        (Family::Matern52, true, true),
        (Family::RationalQuadratic, true, true),
        (Family::Periodic, true, true),
        (Family::Linear, false, false),
        (Family::Constant, true, true),
        (Family::White, true, false),
        (Family::Custom, true, false),
    ];
    assert_eq!(found, expected);
}

#[test]
fn leaves_give_their_arguments_by_name() {
    let mut kernel = parse_kernel("rq(lengthscale=[2, 3], alpha=4) * linear(variance=5)[1]").unwrap();
    kernel.resolve(&Scales::of_inputs(Mat::from_fn(3, 2, |i, k| (i + 10 * k) as f64).as_ref())).unwrap();
    let Structure::Product(left, right) = kernel.structure() else { panic!("expected a product") };
    assert!(matches!(right.structure(), Structure::Columns(_, [1])));
    let (rq, linear) = (&left.list_leaves()[0].1, &right.list_leaves()[0].1);
    let values = [("lengthscale", 1), ("alpha", 1), ("lengthscale", 2), ("period", 0)];
    assert_eq!(values.map(|(name, input)| rq.get_value(name, input)), [Some(3.0), Some(4.0), None, None]);
    assert_eq!([linear.get_value("variance", 0), linear.get_value("offset", 0)], [Some(5.0), Some(11.0)]);
}

#[test]
fn a_users_kernel_is_not_saved_under_a_builtin_name() {
    let error = serde_json::to_string(&(Matern12::default() + Stationary::<CustomRbf>::default())).unwrap_err();
    assert!(error.to_string().contains("cannot save `rbf`"), "{error}");
}

#[test]
fn only_an_untouched_default_is_unspecified() {
    let mut kernel = AnyKernel::default();
    assert!(kernel.is_unspecified() && !AnyKernel::from(Matern52::default()).is_unspecified());
    kernel.resolve(&Scales::unit(1)).unwrap();
    assert!(!kernel.is_unspecified());
}
