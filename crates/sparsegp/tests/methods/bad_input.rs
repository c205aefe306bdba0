//! Bad input gives a typed error that names the cause, never a panic or a NaN.

use std::sync::Arc;

use proptest::prelude::*;
use sparsegp::*;

use crate::support::*;

#[track_caller]
fn assert_names<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not name {cause:?}");
}

#[test]
fn targets_of_the_wrong_length_or_not_finite() {
    let (x, mut y) = set_b();
    for gp in every_method(UNIT_RBF, 0.01, 4) {
        for found in [19, 1, 0] {
            assert_eq!(gp.fit(&x, &y[..found]).unwrap_err(), Error::RowCount { what: "targets", expected: 20, found });
        }
        assert_eq!(gp.fit(&x[..0], &y[..0]).unwrap_err(), Error::Empty { what: "inputs" });
    }
    for bad in [f64::NAN, f64::INFINITY, 1e200] {
        y[7] = bad;
        std::assert_matches!(Gp::default().fit(&x, &y), Err(Error::NonFinite { what: "targets", row: 7, .. }));
        std::assert_matches!(Gp::default().fit(&y, &x), Err(Error::NonFinite { what: "inputs", row: 7, .. }));
    }
    let (x, y): (Vec<f64>, Vec<f64>) = x.into_iter().zip(y).filter(|(_, y)| y.abs() < 2.0).unzip();
    let prediction = gp(Method::Exact, UNIT_RBF, 0.01).condition(&x, &y).unwrap().predict(&[2.125]).unwrap();
    assert_all_close(&[prediction.mean[0], prediction.variance[0]], &[0.839167290, 0.003555793], 1e-8);
}

#[test]
fn bad_queries_and_updates() {
    let (x, y) = set_b();
    for gp in every_method(UNIT_RBF, 0.01, 4) {
        let model = gp.condition(&x, &y).unwrap();
        assert_names(model.predict(&[[1.0, 2.0]]), "2 columns but the model has 1");
        assert_names(model.sample(&[0.0, f64::NAN], 1, 0), "row 1");
        assert_names(model.update(Data::new(&[1.0], &[[1.0, 2.0]]).unwrap()), "targets have 2 columns");
        assert_names(model.score(&x, &y[..3]), "20 rows");
        assert_names(model.sample(&x, usize::MAX, 0), "GB");
        assert_eq!(model.predict(&x[..0]).unwrap(), Prediction::default());
        assert_eq!(model.sample(&x[..0], 3, 0).unwrap().shape(), (0, 3));
    }
}

#[test]
fn bad_settings() {
    let (x, y) = set_b();
    let fit = |gp: Gp| gp.fit(&x, &y);
    assert_names(fit(gp(Method::Exact, "rbf(lengthscale=-1)", 0.1)), "rbf lengthscale: must be positive");
    assert_names(fit(gp(Method::Exact, "rbf(lengthscale=[1, 2])", 0.1)), "2 values for 1 inputs");
    assert_names(fit(gp(Method::Exact, "rbf[3]", 0.1)), "no column 3");
    assert_names(fit(gp(Method::Vfe, "rbf", f64::NAN)), "noise");
    assert_names(fit(gp(Method::Vfe, "rbf", 0.1).size(0)), "m: must be at least 1");
    assert_names(fit(gp(Method::Exact, "rbf", 0.1).size(5)), "subset");
    assert_names(fit(gp_at(Method::Vfe, "rbf", 0.1, &[[0.0, 1.0]])), "inducing points have 2 columns");
    assert_names(fit(gp_at(Method::Vfe, "rbf", 0.1, &[f64::NAN])), "row 0");
    assert_names(fit(Gp::default().mean(Mean::function(|_: &[f64]| f64::NAN))), "mean function");
    assert_names(Gp::new(Method::PowerEp).option("power", 1.5), "power");
    assert_names(PowerEp::new(Rbf::default()).power(1.5).fit(&x, &y), "power");
    assert_names(Gp::new(Method::Svgp).option("batch", 0), "batch");
    assert_names(Svgp::new(Rbf::default()).batch(0).fit(&x, &y), "batch");
    let with_batch = Gp::new(Method::Svgp).option("batch", 9).unwrap();
    assert_names(fit(Gp { method: Method::Fitc, ..with_batch }), "applies to svgp");
    assert_names(Data::new(&x, &y).unwrap().with_noise(&[-1.0; 20]), "row 0");
    assert_names(Gp::default().cross_validate(Data::new(&x, &y).unwrap(), 1, Hyperparameters::Keep), "folds");
    assert_names("vef".parse::<Method>(), "not one of auto, exact");
}

#[test]
fn jobs_too_large_for_memory_are_refused() {
    let x = MatRef::from_repeated_ref(&1.0, 2_000_000, 1);
    assert_names(Exact::default().condition(&x, &x), "the exact GP on 2000000 rows needs 32000.0 GB");
    assert_names(Rff::default().features(usize::MAX).fit(&[0.0, 1.0], &[0.0, 1.0]), "smaller m");
}

#[test]
fn an_observer_can_cancel() {
    struct Impatient;
    impl Observer for Impatient {
        fn cancelled(&self) -> bool {
            true
        }
    }
    let (x, y) = set_b();
    for gp in every_method("rbf", 0.1, 4) {
        assert_eq!(gp.observer(Arc::new(Impatient)).fit(&x, &y).unwrap_err(), Error::Cancelled);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn extreme_problems_give_finite_answers_or_errors(
        n in 1..9_usize,
        m in 1..12_usize,
        sizes in prop::array::uniform5(prop::sample::select(vec![0.0, 1e-200, 1e-30, 1e-6, 1.0, 1e6, 1e30, 1e99])),
        name in prop::sample::select(vec!["rbf", "matern12", "matern52", "rq", "periodic", "white + linear * rbf"]),
        learns: bool,
    ) {
        let (x, y) = (normals(n, 2, 0) * sizes[0], normals(n, 1, 1) * sizes[1]);
        let kernel = if learns { name.to_string() } else { format!("{name}(lengthscale={:e}, variance={:e})", sizes[2], sizes[3]) };
        for gp in every_method(&kernel, sizes[4], m).map(|gp| gp.max_evals(30)) {
            let model = if learns { gp.fit(&x, &y) } else { gp.condition(&x, &y) };
            if let Ok(prediction) = model.and_then(|model| model.predict(&normals(3, 2, 2))) {
                prop_assert!(prediction.mean.iter().all(|mean| mean.is_finite()));
                prop_assert!(prediction.noisy_variance.iter().all(|variance| (0.0..f64::INFINITY).contains(variance)));
            }
        }
    }
}
