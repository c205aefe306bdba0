//! Known answers from the dense definition of each method, differentiated automatically.

use serde_json::Value;
use sparsegp::*;

use crate::support::*;

/// The answers have no jitter, and ours of 1e-10 moves them by about 1e-9.
const TOLERANCE: f64 = 1e-7;

fn numbers(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(numbers).collect())
}

fn matrix(value: &Value) -> Mat<f64> {
    let (values, rows) = (numbers(value), value.as_array().unwrap().len());
    MatRef::from_row_major_slice(&values, rows, values.len() / rows).to_owned()
}

/// The case's gradient in the order of our parameters.
fn gradient(case: &Value) -> Vec<f64> {
    let order = [
        "log periodic.period",
        "log periodic.lengthscale",
        "log periodic.variance",
        "log lengthscale",
        "log variance",
        "log alpha",
        "log linear.variance",
        "log constant.variance",
        "log noise",
        "z",
        "q_mean",
        "q_factor",
    ];
    assert!(case["gradient"].as_object().unwrap().keys().all(|name| order.contains(&name.as_str())));
    order.iter().filter_map(|name| case["gradient"].get(name)).flat_map(numbers).collect()
}

fn assert_each_close(found: &[f64], expected: &Value) {
    assert_eq!(found.len(), numbers(expected).len());
    found
        .iter()
        .zip(numbers(expected))
        .for_each(|(found, expected)| assert_close(*found, expected, TOLERANCE * expected.abs()));
}

#[test]
fn every_reference_case() {
    let problem: Value = serde_json::from_str(include_str!("cases.json")).unwrap();
    let [x, y, z, queries, q_mean, q_factor] =
        ["x", "y", "z", "queries", "q_mean", "q_factor"].map(|key| matrix(&problem[key]));
    let (data, run, cases) = (Data::new(&x, &y).unwrap(), Run::default(), problem["cases"].as_array().unwrap());
    assert_eq!(cases.len(), 42);
    for case in cases {
        let (name, kernel) = (case["method"].as_str().unwrap(), case["kernel"].as_str().unwrap());
        println!("{name} with {kernel}");
        let method = name.trim_end_matches("(0.5)").parse().unwrap();
        let settings = gp_at(method, kernel, problem["noise"].as_f64().unwrap(), &z);
        let (prior, model) = (settings.settings.prior.resolve(data).unwrap(), settings.condition(&x, &y).unwrap());
        let on_points = |gp: &LowRankGp| {
            LowRank::on_points(prior.clone(), gp.approximation(), z.as_ref()).unwrap().with_free_points()
        };
        let (value, found, prediction) = match model.as_low_rank().map(on_points) {
            Some(low_rank) if method == Method::Svgp => {
                let q = Variational::from_factor(q_mean.as_ref(), q_factor.as_ref()).unwrap();
                let batch = data.block(0..problem["batch_rows"].as_u64().unwrap() as usize);
                let elbo = Elbo::estimate(&low_rank, &q, batch, data.rows(), &run).unwrap();
                let gradient =
                    [elbo.gradient.clone(), entries(&elbo.d_mean), entries(&elbo.d_factor(q_factor.as_ref()))];
                (
                    elbo.value,
                    gradient.concat(),
                    q.posterior(&low_rank, &Run::default()).unwrap().predict(&queries).unwrap(),
                )
            }
            low_rank => {
                let mut objective: Box<dyn Objective> =
                    low_rank.map_or(Box::new(DenseEvidence::new(prior.clone())), |model| Box::new(model));
                let (value, gradient) = objective.value_and_gradient(data, &run).unwrap();
                assert_each_close(&[model.report().objective], &case["objective"]);
                (value, gradient, model.predict(&queries).unwrap())
            }
        };
        assert_each_close(&[value], &case["objective"]);
        assert_all_close(&found, &gradient(case), TOLERANCE);
        assert_each_close(&prediction.mean, &case["mean"]);
        assert_each_close(&prediction.variance, &case["variance"]);
        if let Some(upper) = case.get("upper_bound") {
            let bracket = model.as_low_rank().unwrap().bracket().unwrap().unwrap();
            assert_each_close(&[bracket.upper], upper);
            assert_each_close(&[bracket.lower], &case["objective"]);
        }
    }
}

#[test]
fn three_nearly_noiseless_observations() {
    let model = gp(Method::Exact, UNIT_RBF, 1e-6).condition(&[-2.0, 0.0, 2.0], &[0.5, -1.0, 0.8]).unwrap();
    let prediction = model.predict(&[-2.0, -1.0, 0.0, 1.0, 4.0]).unwrap();
    let expected = [(0.5, 0.001), (-0.326, 0.59), (-1.0, 0.001), (-0.148, 0.59), (0.13, 0.9906)];
    for (i, (mean, sd)) in expected.into_iter().enumerate() {
        assert_close(prediction.mean[i], mean, 5e-4);
        assert_close(prediction.variance[i].sqrt(), sd, 5e-5);
    }
}

#[test]
fn one_noisy_observation() {
    let model = gp(Method::Exact, UNIT_RBF, 0.25).condition(&[0.0], &[1.0]).unwrap();
    let prediction = model.predict(&[(-2.0 * 0.8_f64.ln()).sqrt()]).unwrap();
    assert_all_close(
        &[prediction.mean[0], prediction.variance[0], prediction.noisy_variance[0]],
        &[0.64, 0.488, 0.738],
        1e-14,
    );
    let terms = model.as_exact().unwrap().evidence();
    let expected = [-0.4, -0.5 * 1.25_f64.ln(), -0.5 * std::f64::consts::TAU.ln()];
    assert_all_close(&[terms.data_fit, terms.complexity, terms.constant], &expected, 1e-14);
}
