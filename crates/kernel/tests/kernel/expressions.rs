use proptest::prelude::*;
use sparsegp_kernel::*;

const POINTS: [[f64; 2]; 4] = [[0.1, 3.0], [0.7, -1.0], [1.9, 0.4], [2.2, 2.5]];

fn expression() -> impl Strategy<Value = String> {
    let value = || {
        prop_oneof![
            (0.01..50.0_f64).prop_map(|v| format!("{v}")),
            Just("fixed(2)".into()),
            Just("1 ~ lognormal(2, 0.5)".into())
        ]
    };
    let names = prop::sample::select(vec!["rbf", "matern12", "matern32", "matern52", "rq", "periodic"]);
    let leaf = prop_oneof![
        (names.clone(), value(), value()).prop_map(|(name, a, b)| format!("{name}(lengthscale=[{a}, {b}])")),
        (names, value()).prop_map(|(name, a)| format!("{name}(lengthscale={a})[1]")),
        (prop::sample::select(vec!["linear", "constant", "white"]), value())
            .prop_map(|(name, a)| format!("{name}(variance={a})")),
    ];
    leaf.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), inner, 0..3).prop_map(|(a, b, form)| match form {
            0 => format!("{a} + {b}"),
            1 => format!("({a}) * ({b})"),
            _ => format!("({a} + {b})[1, 0]"),
        })
    })
}

fn tokens() -> impl Strategy<Value = String> {
    let words = "rbf periodic white linear ( ) [ ] , + * = ~ lengthscale variance period fixed auto lognormal 0 1 -1 1e999 \" ' é 時";
    prop::collection::vec(prop::sample::select(words.split(' ').collect::<Vec<_>>()), 0..14)
        .prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_resolved_kernel_prints_and_saves_as_itself(text in expression()) {
        let mut kernel = parse_kernel(&text).unwrap();
        kernel.resolve(&Scales::of_inputs(POINTS.as_matrix())).unwrap();
        let saved: AnyKernel = serde_json::from_str(&serde_json::to_string(&kernel).unwrap()).unwrap();
        prop_assert_eq!(saved.to_string(), kernel.to_string());
        prop_assert_eq!(saved.matrix(&POINTS, &POINTS).unwrap(), kernel.matrix(&POINTS, &POINTS).unwrap());
        let fixed = |kernel: &AnyKernel| kernel.params().iter().map(|param| param.is_fixed()).collect::<Vec<_>>();
        prop_assert_eq!(fixed(&saved), fixed(&kernel));
    }
}

proptest! {
    #![proptest_config(crate::seeded(5000))]

    #[test]
    fn any_text_gives_a_kernel_or_an_error_inside_it(text in prop_oneof![tokens(), ".{0,30}"]) {
        match parse_kernel_with_names(&text, &["é", "時"]) {
            Ok(kernel) => prop_assert!(parse_kernel(&kernel.to_string()).is_ok()),
            Err(Error::Expression { position, .. }) => prop_assert!((1..=text.chars().count() + 1).contains(&position)),
            Err(other) => prop_assert!(false, "{other}"),
        }
    }
}

#[test]
fn errors_name_the_place_and_the_cause() {
    for (text, place, cause) in [
        ("rbf + matern", 7, "`matern` is not a kernel"),
        ("rbf(lenghtscale=1)", 5, "it takes lengthscale, variance"),
        ("rbf(variance=[1, 2])", 5, "one number"),
        ("rbf(variance=1, variance=2)", 17, "given twice"),
        ("rbf(0.5)", 5, "a name and a value"),
        ("(rbf + white", 13, "expected `)`"),
        ("rbf[hour]", 5, "not a column"),
    ] {
        let Err(Error::Expression { position, reason }) = parse_kernel(text) else { panic!("{text} parsed") };
        assert!(position == place && reason.contains(cause), "{text}: {position}, {reason}");
    }
}

#[test]
fn case_spacing_and_column_names_make_no_difference() {
    let typed =
        parse_kernel_with_names(" RBF ( Variance = 2 , ) [Hour]*Linear['day of year']", &["day of year", "hour"]);
    assert_eq!(
        typed.unwrap().to_string(),
        (Rbf::default().variance(2.0).on([1]) * Linear::default().on([0])).to_string()
    );
}

#[test]
fn absurd_expressions_are_refused() {
    let nested = format!("{}rbf{}", "(".repeat(100_000), ")".repeat(100_000));
    assert!(parse_kernel(&nested).unwrap_err().to_string().contains("more than 32 deep"));
    assert!(parse_kernel(&["rbf"; 100_000].join("+")).unwrap_err().to_string().contains("at most 64 kernels"));
}
