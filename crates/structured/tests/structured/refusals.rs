use crate::*;

#[track_caller]
fn assert_refused(result: Result<StructuredGp, Error>, expected: &str) {
    let message = result.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[test]
fn rows_without_the_structure_are_refused() {
    let rows = Rows::at(&scattered(30), |_| true);
    assert_refused(Kronecker::new(Rbf::default()).fit(&rows.x, &rows.y), "30 x 30 x 30 distinct values");
    let series = |x: &[f64]| Toeplitz::new(Rbf::default()).condition(x, x);
    assert_refused(Toeplitz::new(Rbf::default()).fit(&rows.x, &rows.y), "one input");
    assert_refused(series(&[0.0, 1.0, 2.0, 3.5]), "from 2 to 3.5");
    assert_refused(series(&[0.0, 1.0, 1e15]), "quarter");
    assert_refused(series(&[0.0, 1.0, 2.0, 1.0]), "[1.0]");
    let drifting: Vec<f64> = (0..1000).map(f64::from).map(|i| i + 1e-9 * i * i).collect();
    assert_refused(series(&drifting), "evenly spaced");
    // Minutes, counted in days since 1970, are even to rounding.
    assert!(series(&(0..3000).map(|i| 19753.0 + f64::from(i) / 1440.0).collect::<Vec<_>>()).is_ok());

    let data = Data::new(&[0.0, 1.0], &[1.0, 2.0]).unwrap().with_noise(&[0.1, 0.2]).unwrap();
    assert_refused(Kronecker::new(Rbf::default()).fit_data(data, Hyperparameters::Keep), "same noise");
}

#[test]
fn kernels_without_the_structure_are_refused() {
    let rows = Rows::at(&grid(&[6, 5]), |_| true);
    for expression in ["matern52", "matern12(lengthscale=0.0001)", "rbf[0] + rbf[1]", "rq(alpha=1000)", "rbf + linear"]
    {
        assert_refused(Kronecker::new(kernel(expression)).fit(&rows.x, &rows.y), "product over the inputs");
    }
    assert_refused(Toeplitz::new(kernel("rbf + linear")).fit(&[0.0, 1.0], &[1.0, 2.0]), "stationary");
}

#[test]
fn impossible_settings_are_refused() {
    let (x, method) = ([0.0, 1.0, 2.0], Cg::new(Rbf::default()));
    assert_refused(method.clone().noise(0.0).condition(&x, &x), "noise");
    assert_refused(method.clone().tolerance(f64::NAN).condition(&x, &x), "tolerance");
    assert_refused(method.clone().probes(1).condition(&x, &x), "probes");
    assert_refused(method.probes(0).fit(&x, &x), "probes");
    let rows = Rows::at(&series(300), |_| true);
    assert_refused(Toeplitz::new(Rbf::default()).noise(1e-30).condition(&rows.x, &rows.y), "too extreme");
    assert_refused(Kronecker::new(Rbf::default()).noise(1e-30).condition(&rows.x, &rows.y), "too extreme");
}
