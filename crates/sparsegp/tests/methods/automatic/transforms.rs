//! Logarithms and several targets, through every operation of a model.

use super::*;
use crate::support::*;

fn grow(x: &[f64], noise: f64) -> f64 {
    (2.0 * x[0].ln().sin() + 0.25 * noise).exp()
}

fn draw_decades(rows: usize, seed: u64) -> Mat<f64> {
    let uniform = draw_uniform(rows, 1, seed);
    Mat::from_fn(rows, 1, |i, _| 1e6_f64.powf(uniform[(i, 0)] - 0.5))
}

/// A model that takes the logarithms of its input and of its target.
fn fit_logarithms() -> (Model, OwnedData) {
    let data = observe(&draw_decades(80, 0), 0, grow);
    let model = fit(&Gp::default(), data.view());
    std::assert_matches!(
        (&model.parts()[0].transforms.inputs[..], &model.parts()[0].transforms.targets[..]),
        ([Transform::Log(_)], [Transform::Log(0.0)])
    );
    (model, data)
}

#[test]
fn a_lognormal_target_over_decades_gets_positive_and_honest_intervals() {
    let ((model, data), test) = (fit_logarithms(), observe(&draw_decades(1000, 1), 1, grow));
    let (scores, forecasts) = (model.score_data(test.view()).unwrap(), model.forecast(&test.view().x()).unwrap());
    let true_nlpd = 0.5 * (std::f64::consts::TAU * 0.0625).ln()
        + 0.5
        + test.view().y().col(0).iter().map(|y| y.ln()).sum::<f64>() / 1000.0;
    assert!((scores.nlpd - true_nlpd).abs() < 0.15 && (0.9..0.99).contains(&scores.coverage), "{scores:?}");
    assert!(forecasts.iter().all(|it| 0.0 < it.interval.0 && it.interval.0 < it.mean && it.mean < it.interval.1));
    assert_close(forecasts.iter().map(|it| it.mean).sum::<f64>() / test.view().y().sum(), 1.0, 0.1);
    assert_close(model.leave_one_out(data.view()).unwrap().scores.nlpd, scores.nlpd, 0.4);
}

#[test]
fn samples_paths_and_gradients_agree_with_the_predictions() {
    let ((model, _), queries) = (fit_logarithms(), [0.01, 2.0, 300.0]);
    let (prediction, paths) = (model.predict(&queries).unwrap(), model.paths(600, 0).unwrap());
    assert_all_close(&model.predict_mean(&queries).unwrap(), &prediction.mean, 1e-12);
    for draws in [model.sample(&queries, 600, 0).unwrap(), paths.at(&queries).unwrap()] {
        for (i, row) in draws.row_iter().enumerate() {
            let variance = row.iter().map(|draw| (draw - prediction.mean[i]).powi(2)).sum::<f64>() / 600.0;
            assert_close(row.sum() / 600.0, prediction.mean[i], 0.15 * prediction.variance[i].sqrt());
            assert_close(variance / prediction.variance[i], 1.0, 0.25);
        }
    }
    let (gradients, path_gradient) = (model.gradients(&queries).unwrap(), paths.gradient(3, &queries).unwrap());
    for (i, x) in queries.into_iter().enumerate() {
        let (stencil, step) = ([x * (1.0 - 1e-5), x * (1.0 + 1e-5)], 2e-5 * x);
        let (Prediction { mean, variance, .. }, values) =
            (model.predict(&stencil).unwrap(), paths.at(&stencil).unwrap());
        let differences = [mean[1] - mean[0], variance[1] - variance[0], values[(1, 3)] - values[(0, 3)]];
        for (found, difference) in
            [gradients.mean[0][(i, 0)], gradients.variance[(i, 0)], path_gradient[(i, 0)]].into_iter().zip(differences)
        {
            assert_close(found * step / difference, 1.0, 1e-4);
        }
    }
}

#[test]
fn an_update_equals_conditioning_on_all_rows_and_survives_a_file() {
    let (data, queries) = (observe(&draw_decades(80, 2), 2, grow), [0.01, 2.0, 300.0]);
    let gp = gp(Method::Exact, "matern52(lengthscale=50, variance=2)", 0.1).transform(Transform::Log(0.5));
    let [first, all] = [0..50, 0..80].map(|rows| gp.fit_data(data.view().block(rows), Hyperparameters::Keep).unwrap());
    let updated = first.update(data.view().block(50..80)).unwrap();
    assert_predict_alike(&updated.predict(&queries).unwrap(), &all.predict(&queries).unwrap(), 1e-9);
    let latent = data.view().map_values(|_, x| x, |_, y| (y + 0.5).ln());
    let plain = objective(&gp.transform(Transform::Identity), &latent.view().x(), &latent.view().y());
    assert_close(updated.report().objective, plain - latent.view().y().sum(), 1e-8);

    let (file, mut bytes) = (ModelFile::from(updated), Vec::new());
    file.write(&mut bytes).unwrap();
    let loaded = ModelFile::read(&bytes[..], &Run::default()).unwrap().model;
    assert_eq!((file.format_version(), loaded.forecast(&queries)), (2, file.model.forecast(&queries)));
}

#[test]
fn suggestions_are_in_the_units_of_the_inputs() {
    let (model, _) = fit_logarithms();
    let point = Search::within([(0.3, 100.0)]).maximize().suggest(&model, 1).unwrap()[(0, 0)];
    assert_close(point.ln(), std::f64::consts::FRAC_PI_2, 0.4);
    assert!(Search::within([(-1.0, 1.0)]).suggest(&model, 1).unwrap_err().to_string().contains("logarithm"));
}

#[test]
fn a_value_outside_the_domain_is_an_error_except_in_scores() {
    let (model, _) = fit_logarithms();
    assert!(model.predict(&[0.0]).is_ok());
    std::assert_matches!(model.predict(&[1.0, -2.0]), Err(Error::OutsideDomain { what: "inputs", row: 1, .. }));
    let more = Data::new(&[1.0, 2.0], &[1.1, 0.0]).unwrap();
    std::assert_matches!(model.update(more), Err(Error::OutsideDomain { what: "targets", row: 1, .. }));
    assert_close(model.score_data(more).unwrap().nlpd, model.score_data(more.block(0..1)).unwrap().nlpd, 1e-9);
}

#[test]
fn counts_take_a_shifted_logarithm() {
    let data =
        observe(&draw_uniform(150, 1, 3), 3, |x, noise| (3.0 + 2.5 * (6.0 * x[0]).sin() + 0.3 * noise).exp().ceil());
    let model = fit(&Gp::default(), data.view());
    std::assert_matches!(model.parts()[0].transforms.targets[..], [Transform::Log(shift)] if shift >= 1.0);
    assert!(model.update(Data::new(&[0.8], &[0.0]).unwrap()).is_ok());
}

fn draw_two_targets(rows: usize, seed: u64) -> OwnedData {
    let (x, noise) = (draw_uniform(rows, 2, seed), normals(rows, 2, !seed));
    let pressure = |i: usize| 1e5 + 2e4 * (3.0 * x[(i, 0)]).sin() + 500.0 * noise[(i, 0)];
    let drag = |i: usize| 0.01 * (9.0 * x[(i, 1)]).cos() + 2e-4 * noise[(i, 1)];
    Data::new(&x, &Mat::from_fn(rows, 2, |i, t| if t == 0 { pressure(i) } else { drag(i) })).unwrap().to_owned()
}

#[test]
fn unlike_targets_each_fit_as_they_do_alone() {
    let (data, test) = (draw_two_targets(80, 4), draw_two_targets(200, 5));
    let model = fit(&Gp::default(), data.view());
    for (target, prediction) in model.predict_each(&test.view().x()).unwrap().iter().enumerate() {
        let alone = fit(&Gp::default(), data.view().select_target(target));
        assert_predict_alike(prediction, &alone.predict(&test.view().x()).unwrap(), 1e-9);
    }
    assert_eq!((model.parts().len(), model.sample(&test.view().x(), 3, 0).unwrap().ncols()), (2, 6));
}

#[test]
fn targets_that_share_a_model_keep_their_own_scales() {
    let (data, test) = (draw_two_targets(80, 6), draw_two_targets(400, 7));
    let model = fit(&Gp::new(Method::Exact), data.view());
    for (forecasts, noise_sd) in model.compare_forecasts(test.view()).unwrap().into_iter().zip([500.0, 2e-4]) {
        let scores = Scores::of_forecasts(forecasts);
        assert!(
            scores.rmse < 2.5 * noise_sd && scores.coverage > 0.8 && scores.nlpd < f64::ln(noise_sd) + 2.6,
            "{scores:?}"
        );
    }
    // Under `auto`, a target that differs only in its units shares the factorization.
    let y = Mat::from_fn(80, 2, |i, t| data.view().y()[(i, 1)] * [1.0, -300.0][t]);
    let shared = Gp::default().fit(&data.view().x(), &y).unwrap();
    let [first, second] = &shared.predict_each(&[[0.5, 0.5]]).unwrap()[..] else { panic!("expected two targets") };
    assert_eq!((model.parts().len(), shared.parts().len()), (1, 1));
    assert_close((second.variance[0] / first.variance[0]).sqrt() / 300.0, 1.0, 0.05);
}
