//! What a fitted model offers beyond means and variances.

use sparsegp::*;

use crate::support::*;

const KERNEL: &str = "matern52(lengthscale=[1, 2], variance=1.5)";

#[test]
fn input_gradients_match_differences() {
    let (x, y, queries) = (normals(60, 2, 0), normals(60, 2, 1), normals(19, 2, 2));
    let bowl = Mean::function(|point: &[f64]| point[0] * point[0] - point[1]);
    let with_trend = every_method("rbf + linear", 0.1, 14)
        .filter(|gp| ![Method::Rff, Method::Hsgp].contains(&gp.method))
        .map(|gp| gp.mean(bowl.clone()));
    for gp in every_method(KERNEL, 0.1, 15).map(|gp| gp.mean(Mean::Linear)).chain(with_trend) {
        let model = gp.condition(&x, &y).unwrap();
        let (gradients, paths) = (model.gradients(&queries).unwrap(), model.paths(2, 0).unwrap());
        for k in 0..2 {
            let moved =
                [1e-5, -1e-5].map(|step| Mat::from_fn(19, 2, |i, j| queries[(i, j)] + if j == k { step } else { 0.0 }));
            let check = |found: &Mat<f64>, values: &dyn Fn(&Mat<f64>) -> Vec<f64>| {
                let slopes: Vec<f64> =
                    values(&moved[0]).iter().zip(values(&moved[1])).map(|(a, b)| (a - b) / 2e-5).collect();
                assert_all_close(found.col_as_slice(k), &slopes, 1e-5);
            };
            check(&gradients.mean[1], &|x| model.predict(x).unwrap().mean_of(1).to_vec());
            check(&gradients.variance, &|x| model.predict(x).unwrap().variance);
            check(&paths.gradient(3, &queries).unwrap(), &|x| paths.at(x).unwrap().col_as_slice(3).to_vec());
        }
    }
}

/// Within five standard errors.
#[track_caller]
pub fn assert_moments(samples: &Mat<f64>, mean: &[f64], covariance: &Mat<f64>) {
    let count = samples.ncols() as f64;
    let centred = Mat::from_fn(samples.nrows(), samples.ncols(), |i, s| samples[(i, s)] - mean[i]);
    let found = &centred * centred.transpose() / count;
    for i in 0..mean.len() {
        assert_close(centred.row(i).sum() / count, 0.0, 5.0 * (covariance[(i, i)] / count).sqrt());
        for j in 0..i + 1 {
            assert_close(
                found[(i, j)],
                covariance[(i, j)],
                5.0 * (2.0 * covariance[(i, i)] * covariance[(j, j)] / count).sqrt(),
            );
        }
    }
}

#[test]
fn sampled_functions_have_the_posteriors_moments() {
    let ((x, y), queries) = (wave(40, 2, 0), [[0.0, 0.0], [0.3, 0.1], [1.0, -2.0], [9.0, 9.0]]);
    let trend = "rbf(lengthscale=1, variance=1) + linear(variance=0.2) + constant(variance=0.5)";
    for gp in
        [gp(Method::Exact, trend, 0.05), gp(Method::Fitc, KERNEL, 0.05).size(8), gp(Method::Rff, KERNEL, 0.05).size(30)]
    {
        let model = gp.mean(Mean::level(3.0)).condition(&x, &y).unwrap();
        let (mean, covariance) = (model.predict_mean(&queries).unwrap(), model.covariance(&queries).unwrap());
        assert_moments(&model.paths(1500, 1).unwrap().at(&queries).unwrap(), &mean, &covariance);
        assert_moments(&model.sample(&queries, 1500, 1).unwrap(), &mean, &covariance);
        let (prior, covariance) = (model.prior(), model.prior().kernel.matrix(&queries, &queries).unwrap());
        assert_moments(&prior.paths(&x, 600, 2).unwrap().at(&queries).unwrap(), &[3.0; 4], &covariance);
        assert_moments(&prior.sample(&queries, 1500, 2).unwrap(), &[3.0; 4], &covariance);
    }
}

/// Rows with two targets, known noise and some equal inputs.
fn awkward_rows() -> (Mat<f64>, Mat<f64>, Vec<f64>) {
    let distinct = normals(24, 2, 0);
    (
        Mat::from_fn(30, 2, |i, k| distinct[(i % 24, k)]),
        normals(30, 2, 1),
        (0..30).map(|i| 0.03 * f64::from(i % 5)).collect(),
    )
}

#[test]
fn leaving_one_out_in_closed_form_equals_refitting() {
    let ((x, y, known), z) = (awkward_rows(), normals(6, 2, 2));
    let data = Data::new(&x, &y).unwrap().with_noise(&known).unwrap();
    for method in INDUCING.into_iter().chain([Method::Exact]) {
        let gp = gp_at(method, KERNEL, 0.1, &z);
        let closed = gp.fit_data(data, Hyperparameters::Keep).unwrap().leave_one_out(data).unwrap();
        let refitted = gp.cross_validate(data, 24, Hyperparameters::Keep).unwrap();
        assert_predict_alike(&closed.prediction, &refitted.prediction, 1e-9);
        assert_close(closed.scores.nlpd, refitted.scores.nlpd, 1e-9);
    }
}

#[test]
fn cross_validation_holds_equal_inputs_out_together() {
    let (once, noise) = (normals(40, 2, 0), normals(40, 1, 1));
    let (x, y) = (Mat::from_fn(80, 2, |i, k| once[(i % 40, k)]), Mat::from_fn(80, 1, |i, _| noise[(i % 40, 0)]));
    for gp in every_method("rbf(lengthscale=0.05, variance=1)", 1e-4, 40) {
        let held_out = gp.cross_validate(Data::new(&x, &y).unwrap(), 5, Hyperparameters::Keep).unwrap();
        assert!(held_out.scores.rmse > 0.7, "{} predicted pure noise", gp.method);
    }
}

#[test]
fn scores_follow_their_definitions() {
    let prediction = Prediction { mean: vec![0.0, 1.0], variance: vec![0.5, 3.0], noisy_variance: vec![1.0, 4.0] };
    let scores = prediction.score(&[2.0, -2.0]).unwrap();
    let nlpd = 0.5 * (std::f64::consts::TAU.ln() + 0.5 * (4.0 + 4.0_f64.ln() + 2.25));
    assert_all_close(&[scores.rmse, scores.nlpd, scores.coverage], &[6.5_f64.sqrt(), nlpd, 0.5], 1e-15);
}

#[test]
fn updates_equal_conditioning_on_all_rows_and_survive_saving() {
    let ((x, y, known), z) = (awkward_rows(), normals(6, 2, 2));
    let data = Data::new(&x, &y).unwrap().with_noise(&known).unwrap();
    for method in INDUCING.into_iter().chain([Method::Exact]) {
        let fit = |rows| gp_at(method, KERNEL, 0.1, &z).fit_data(data.block(rows), Hyperparameters::Keep).unwrap();
        let (whole, first, blocks) = (fit(0..30), fit(0..11), [11..12, 12..30].map(|rows| data.block(rows)));
        let grown = blocks.iter().fold(first.clone(), |model, &more| model.update(more).unwrap());
        let updated = first.as_low_rank().map_or((*grown).clone(), |gp| {
            (*blocks.iter().fold(gp.clone(), |gp, &more| gp.update_keeping_basis(more).unwrap())).clone()
        });
        assert_close(updated.report().objective, whole.report().objective, 1e-9);
        assert_eq!(updated.report().rows, 30);
        assert_predict_alike(&updated.predict(&z).unwrap(), &whole.predict(&z).unwrap(), 1e-10);
        let loaded: Model = serde_json::from_str(&serde_json::to_string(&grown).unwrap()).unwrap();
        assert_eq!(loaded.predict(&z).unwrap(), grown.predict(&z).unwrap());
    }
}

#[test]
fn a_noiseless_update_at_a_known_input_takes_jitter() {
    let model = gp(Method::Exact, UNIT_RBF, 0.0).condition(&[0.0, 1.0], &[1.0, 2.0]).unwrap();
    let updated = model.update(Data::new(&[1.0], &[4.0]).unwrap()).unwrap();
    assert_eq!((model.report().jitter, updated.report().jitter), (0.0, 1e-10));
    assert_close(updated.predict_mean(&[1.0]).unwrap()[0], 3.0, 1e-4);
}

#[test]
fn every_default_fit_round_trips_bit_for_bit() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let (x, y) = set_b();
    let y: Vec<f64> = y.iter().map(|y| 1000.0 * y + 5000.0).collect();
    for &method in Method::ALL {
        let model = shareable(Gp::new(method).fit(&x, &y).unwrap());
        let loaded: Model = serde_json::from_str(&serde_json::to_string(&model).unwrap()).unwrap();
        assert_eq!(loaded.predict(&[2.125, 100.0]).unwrap(), model.predict(&[2.125, 100.0]).unwrap(), "{method}");
        assert_eq!(loaded.report().objective, model.report().objective);
    }
}

#[test]
fn means_are_what_far_queries_return_to() {
    let x = normals(50, 2, 0);
    let (y, far) = (Mat::from_fn(50, 1, |i, _| 5.0 + 2.0 * x[(i, 0)] - x[(i, 1)]), [[100.0, 50.0]]);
    let own = Mean::function(|point: &[f64]| point[1]);
    for (mean, expected) in [(Mean::Zero, 0.0), (Mean::Constant, y.sum() / 50.0), (Mean::Linear, 155.0), (own, 50.0)] {
        let model = gp(Method::Exact, UNIT_RBF, 0.1).mean(mean).condition(&x, &y).unwrap();
        assert_close(model.predict_mean(&far).unwrap()[0], expected, 1e-8);
    }
}
