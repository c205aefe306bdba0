//! Known answers. `classification.json` holds values from scikit-learn 1.9.1 (logit) and GPy 1.16.2 (probit).

use std::f64::consts::PI;

use serde_json::{Value, from_value};
use sparsegp_latent::*;

use crate::{assert_all_close, assert_close, settings};

const UNIT_RBF: &str = "rbf(lengthscale=1, variance=1)";

#[test]
fn evidence_gradient_and_predictions_match_other_libraries() {
    let problem: Value = serde_json::from_str(include_str!("classification.json")).unwrap();
    let points = |key: &str| from_value::<Vec<[f64; 2]>>(problem[key].clone()).unwrap();
    let numbers = |value: &Value| from_value::<Vec<f64>>(value.clone()).unwrap();
    let (x, y) = (points("x"), numbers(&problem["classes"]));
    for case in problem["cases"].as_array().unwrap() {
        let settings = settings(case["kernel"].as_str().unwrap(), case["link"].as_str().unwrap());
        let (model, inference) = match case["method"].as_str().unwrap() {
            "ep" => (Ep::from(settings).condition(&x, &y).unwrap(), Inference::Ep { damping: None }),
            _ => (Laplace::from(settings).condition(&x, &y).unwrap(), Inference::Laplace),
        };
        assert!(model.report().converged());
        assert_close(model.report().objective, case["objective"].as_f64().unwrap(), 1e-5);
        let prediction = model.predict(&points("queries")).unwrap();
        assert_all_close(&prediction.mean, &numbers(&case["mean"]), 1e-5);
        assert_all_close(&prediction.variance, &numbers(&case["variance"]), 1e-5);
        let mut evidence = SiteEvidence::new(model.prior().clone(), inference);
        let (_, gradient) = evidence.value_and_gradient(Data::new(&x, &y).unwrap(), &Run::default()).unwrap();
        assert_all_close(&gradient[..2], &numbers(&case["gradient"]["log lengthscale"]), 1e-5);
        assert_close(gradient[2], case["gradient"]["log variance"].as_f64().unwrap(), 1e-5);
    }
}

#[test]
fn ep_is_exact_for_independent_rows() {
    let model = Ep::from(settings(UNIT_RBF, "probit")).condition(&[0.0, 100.0], &[-1.0, 1.0]).unwrap();
    let prediction = model.predict(&[100.0]).unwrap();
    assert_close(model.report().objective, 2.0 * 0.5_f64.ln(), 1e-6);
    assert_close(prediction.mean[0], PI.sqrt().recip(), 1e-6);
    assert_close(prediction.variance[0], 1.0 - 1.0 / PI, 1e-6);
}

#[test]
fn both_methods_say_whether_they_converged() {
    let (ep, x, y) = (Ep::from(settings(UNIT_RBF, "probit")), [0.0, 1.0], [0.0, 1.0]);
    for ep in [ep.clone(), ep.clone().damping(0.3)] {
        let model = ep.condition(&x, &y).unwrap();
        assert_close(model.report().objective, -1.604468, 1e-5);
        assert!(model.report().converged());
    }
    let capped = ep.sweeps(1).condition(&x, &y).unwrap();
    assert_eq!((capped.report().stop, capped.report().converged(), capped.iterations()), (Stop::Unsettled, false, 1));
    assert!(!Laplace::from(settings(UNIT_RBF, "logit")).iterations(1).condition(&x, &y).unwrap().report().converged());
}

#[test]
fn separable_classes_under_a_huge_variance_do_not_overflow() {
    let (x, y): (Vec<f64>, Vec<f64>) = (0..10).map(|i| (f64::from(i) - 4.5, f64::from(i > 4))).unzip();
    for (link, evidence) in [("logit", -5.427225), ("probit", -6.528893)] {
        let settings = settings("rbf(lengthscale=2, variance=1e6)", link);
        let laplace = Laplace::from(settings.clone()).condition(&x, &y).unwrap();
        assert_close(laplace.report().objective, evidence, 1e-4);
        for model in [laplace, Ep::from(settings).condition(&x, &y).unwrap()] {
            assert!(model.report().converged());
            assert_close(model.classify(&[0.0]).unwrap().probabilities(1)[0], 0.5, 1e-6);
        }
    }
}
