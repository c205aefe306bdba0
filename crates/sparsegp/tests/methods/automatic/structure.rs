//! Lengthscales, smoothness, cycles and the method.

use std::f64::consts::TAU;

use super::*;
use crate::support::*;

#[test]
fn many_inputs_on_few_rows_are_neither_overfitted_nor_overrated() {
    let dense = |x: &[f64], noise: f64| {
        let index = x.iter().enumerate().map(|(k, x)| x * (k as f64).cos()).sum::<f64>() / 4.2;
        index.tanh() + 0.3 * index + 0.2 * noise
    };
    for seed in 0..2 {
        let data = observe(&normals(550, 35, seed), seed, dense);
        let (model, scores) = fit_and_score(data.view(), 50);
        assert!(scores.rmse < 0.55 && scores.coverage > 0.85 && !model.report().noise_at_floor, "{scores:?}");
        let validation = Gp::default().validate(&model, data.view().block(0..50)).unwrap();
        assert_eq!(validation.kind, ValidationKind::Refitted(5));
        assert!((0.67..1.5).contains(&(Scores::of_forecasts(validation.targets[0].clone()).rmse / scores.rmse)));
        let named = fit(&Gp::new(Method::Exact), data.view().block(0..50));
        assert!(named.score_data(data.view().block(50..550)).unwrap().rmse < 0.55);
    }
}

#[test]
fn shrinkage_still_finds_a_few_relevant_inputs() {
    let data = observe(&draw_uniform(400, 30, 0), 0, |x, noise| (5.0 * x[7]).sin() + 2.0 * x[3] * x[20] + 0.1 * noise);
    let (model, scores) = fit_and_score(data.view(), 100);
    let relevant: Vec<usize> = (0..30).filter(|&k| model.prior().relevance()[k] > 0.03).collect();
    assert!(relevant == [3, 7, 20] && scores.rmse < 0.14 && scores.coverage > 0.9, "{relevant:?} {scores:?}");
}

#[test]
fn the_smoothness_follows_the_data() {
    let x = draw_uniform(150, 1, 1);
    for name in ["matern12", "rbf"] {
        let prior = Prior::new(parse_kernel(&format!("{name}(lengthscale=0.08, variance=1)")).unwrap());
        let y = prior.sample(&x, 1, 1).unwrap() + 0.02 * normals(150, 1, 2);
        let kernel = Gp::default().fit(&x, &y).unwrap().prior().kernel.to_string();
        assert!(kernel.starts_with(name), "{kernel}");
    }
}

#[test]
fn a_trend_with_a_season_is_forecast() {
    let months = Mat::from_fn(276, 1, |i, _| i as f64);
    let season = |month: f64| 3.0 * (TAU * month / 12.0).sin() + (TAU * month / 6.0).cos();
    let data = observe(&months, 3, |x, noise| 300.0 + 0.08 * x[0] + 1e-4 * x[0] * x[0] + season(x[0]) + 0.3 * noise);
    let (model, scores) = fit_and_score(data.view(), 240);
    assert!(scores.rmse < 1.0 && scores.coverage > 0.8, "{scores:?} with {:.3}", model.prior().kernel);
    let forecast = Gp::default().validate_forecast(&model, data.view().block(0..240), 0).unwrap().unwrap();
    let observed = Vec::from_iter(forecast.targets[0].iter().map(|it| it.observed));
    assert_eq!(observed, Vec::from_iter(data.view().y().get(216..240, 0).iter().copied()));
    assert!(Scores::of_forecasts(forecast.targets[0].clone()).rmse < 1.0);
}

#[test]
fn uneven_rows_resolve_a_period_below_their_spacing() {
    // At most one row a night, within a few hours of midnight.
    let draws = draw_uniform(500, 2, 4);
    let nights: Vec<f64> = (0..500).filter(|&i| draws[(i, 0)] < 0.3).map(|i| i as f64 + 0.3 * draws[(i, 1)]).collect();
    let x = nights.as_matrix().to_owned();
    for period in [0.5673, 2.31, 40.0] {
        let data = observe(&x, 4, |x, noise| {
            (TAU * x[0] / period).sin() + 0.3 * (2.0 * TAU * x[0] / period).cos() + 0.1 * noise
        });
        let model = fit(&Gp::default().kernel(Periodic::default()), data.view());
        assert_close(model.prior().params()[0].value() / period, 1.0, 1e-3);
    }
}

#[test]
fn even_rows_give_the_period_and_none_of_its_aliases() {
    for rows in [100, 3000, 300_000] {
        let (x, y) = series(rows, 1.0, TAU / 3.3, 0.3);
        let period = core::Scales::of(Data::new(&x, &y).unwrap(), &Mean::Zero).dominant_period(0).unwrap();
        assert_close(period, 3.3, 0.01);
    }
}

#[test]
fn fine_detail_on_a_small_budget_gets_state_space_or_else_neighbors() {
    let x = Mat::from_fn(1600, 1, |i, _| (i * 7 % 1600) as f64);
    let prior = Prior::new(Matern52::default().lengthscale(6.0).variance(1.0));
    let y = prior.sample(&x, 1, 5).unwrap() + 0.1 * normals(1600, 1, 6);
    let with_unused = Mat::from_fn(1600, 2, |i, k| [x[(i, 0)], (i as f64).sin()][k]);
    for (x, method) in [(x, Method::StateSpace), (with_unused, Method::Vecchia)] {
        let data = Data::new(&x, &y).unwrap();
        let model = fit(&Gp::default().budget(1e10), data.block(0..1500));
        assert_eq!(model.method(), method);
        assert!(model.score_data(data.block(1500..1600)).unwrap().rmse < 0.14);
    }
}

#[test]
fn an_automatic_kernel_is_one_that_the_method_takes() {
    let x = Mat::from_fn(120, 1, |i, _| i as f64 / 120.0);
    let data = observe(&x, 1, |x, noise| 40.0 * x[0] + (9.0 * x[0]).sin() + 0.001 * noise);
    assert!(fit(&Gp::default(), data.view()).prior().kernel.to_string().contains("rbf"));
    for method in [Method::StateSpace, Method::Toeplitz] {
        let model = fit(&Gp::new(method).auto_kernel(), data.view());
        assert!(model.score_data(data.view()).unwrap().rmse < 0.002, "{method}");
    }
}

#[test]
fn an_automatic_m_stops_early_for_a_rare_class() {
    let (uniform, draws) = (draw_uniform(3000, 2, 7), draw_uniform(3000, 1, 8));
    let x = Mat::from_fn(3000, 2, |i, k| 6.0 * uniform[(i, k)] - 3.0);
    let get_chance = |i: usize| 0.9 * (-3.0 * ((x[(i, 0)] - 0.8).powi(2) + (x[(i, 1)] + 1.2).powi(2))).exp();
    let y = Mat::from_fn(3000, 1, |i, _| f64::from(draws[(i, 0)] < get_chance(i)));
    assert!(Gp::default().likelihood(Probit).fit(&x, &y).unwrap().size() <= 32);
}

#[test]
fn the_forecast_error_of_a_straight_line_is_its_noise() {
    let data = observe(&Mat::from_fn(100, 1, |i, _| i as f64), 3, |x, noise| 0.5 * x[0] + 0.1 * noise);
    let gp = Gp::new(Method::Exact).kernel(Linear::default());
    let validation = gp.validate_forecast(&fit(&gp, data.view()), data.view(), 0).unwrap().unwrap();
    assert!(Scores::of_forecasts(validation.targets[0].clone()).rmse < 0.2);
}
