//! Fits from default settings.

use sparsegp::core::learn::{StoppingCriteria, optimize_objective};
use sparsegp::method::Engine;
use sparsegp::*;

use crate::support::*;

fn values(model: &Posterior) -> Vec<f64> {
    model.prior().params().iter().map(|param| param.value()).collect()
}

#[test]
fn the_fit_follows_the_units_of_inputs_and_target() {
    let (x, y) = set_b();
    let rescaled =
        |values: &[f64], factor: f64, shift: f64| values.iter().map(|value| factor * value + shift).collect::<Vec<_>>();
    for gp in [
        Gp::new(Method::Exact),
        Gp::new(Method::Vfe).size(5),
        Gp::new(Method::Nystrom).size(5),
        Gp::new(Method::Rff).size(20),
    ] {
        let plain = gp.fit(&x, &y).unwrap().predict(&x).unwrap();
        for (factor, shift) in [(1.0, 0.0), (1e-7, 0.0), (3600.0, 1.7e9)] {
            let moved = rescaled(&x, factor, shift);
            let found = gp.fit(&moved, &rescaled(&y, 1000.0, 5000.0)).unwrap().predict(&moved).unwrap();
            assert_all_close(&rescaled(&found.mean, 1e-3, -5.0), &plain.mean, 1e-4);
            assert_all_close(&rescaled(&found.variance, 1e-6, 0.0), &plain.variance, 1e-4);
        }
    }
}

#[test]
fn an_input_that_is_constant_in_training_is_ignored() {
    let (x, y) = set_b();
    let padded = Mat::from_fn(20, 2, |i, k| if k == 0 { x[i] } else { 7.0 });
    for gp in [Gp::new(Method::Exact), Gp::new(Method::Vfe).size(6), Gp::new(Method::Rff).size(20)] {
        let prediction = gp.fit(&padded, &y).unwrap().predict(&[[2.0, 7.0], [2.0, -300.0]]).unwrap();
        assert_close(prediction.mean[0], prediction.mean[1], 1e-9);
        assert_close(prediction.mean[0], 2.0_f64.sin(), 0.1);
    }
}

#[test]
fn a_constant_target_is_predicted_exactly() {
    let (x, _) = set_b();
    for (level, &method) in [0.7, 0.0].into_iter().flat_map(|level| {
        Method::ALL
            .iter()
            .filter(|method| !matches!(method.descriptor().engine, Some(Engine::Latent | Engine::Nuts)))
            .map(move |method| (level, method))
    }) {
        let prediction =
            Gp::new(method).max_evals(200).fit(&x, &[level; 20]).unwrap().predict(&[2.125, 100.0]).unwrap();
        prediction.mean.iter().for_each(|mean| assert_close(*mean, level, 1e-9));
        assert!(prediction.variance.iter().all(|variance| (0.0..f64::INFINITY).contains(variance)));
    }
}

#[test]
fn restarts_escape_the_all_noise_optimum() {
    let (x, y) = series(100, 99.0, 40.0, 0.1);
    let trapped = gp(Method::Exact, "rbf(lengthscale=1, variance=0.505)", 0.505);
    assert_close(trapped.clone().restarts(1).fit(&x, &y).unwrap().report().objective, -107.8, 0.1);
    let middles: Vec<f64> = x.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect();
    let truth: Vec<f64> = middles.iter().map(|x| (40.0 * x).sin()).collect();
    for gp in [trapped, Gp::new(Method::Exact).kernel(Rbf::default()), Gp::new(Method::Vfe).kernel(Rbf::default())] {
        let model = gp.fit(&x, &y).unwrap();
        assert_close(values(&model)[0] / 0.0571, 1.0, 0.05);
        assert_close(values(&model)[2] / 0.0051, 1.0, 0.05);
        assert_close(model.report().objective, 49.27, 0.05);
        assert!(model.score(&middles, &truth).unwrap().rmse < 0.05);
    }
}

#[test]
fn an_automatic_m_is_not_fooled_by_a_flat_bound() {
    // 95 cycles: up to m = 128 the best bound calls everything noise.
    let (x, y) = series(1500, 1500.0, 600.0, 0.1);
    let model = Vfe::new(Rbf::default()).fit(&x, &y).unwrap();
    let growth = model.report().growth.clone().unwrap();
    assert!(growth.steps[1].1 - growth.steps[0].1 < 1.0, "{growth:?}");
    assert_eq!(growth.end, GrowthEnd::Tolerance);
    assert!(model.prior().noise.value() < 0.007 && growth.bracket.lower <= growth.bracket.upper);
}

#[test]
fn an_automatic_m_says_why_it_stopped() {
    let (x, y) = wave(600, 4, 0);
    let end =
        |gp: Gp| gp.condition(&x, &y).map(|model| (model.report().growth.as_ref().unwrap().end, model.size())).unwrap();
    let rough = gp(Method::Vfe, "matern12(lengthscale=0.2, variance=1)", 0.04);
    assert_eq!(end(rough.clone()), (GrowthEnd::AllRows, 600));
    std::assert_matches!(end(rough.budget(2e8)), (GrowthEnd::Budget, ..200));
    std::assert_matches!(end(gp(Method::Vfe, "rbf(lengthscale=6, variance=1)", 0.04)), (GrowthEnd::Tolerance, ..300));
    assert_eq!([100, 100_000].map(|rows| Gp::default().method_for(rows)), [Method::Exact, Method::Vecchia]);
}

#[test]
fn fitc_collapses_the_noise_and_says_so() {
    let (x, mut y) = series(20, 4.0, 1.0, 0.5);
    (0..10).for_each(|i| y[i] = x[i].sin());
    let fit = |method| gp_at(method, UNIT_RBF, 0.1, &Z_OF_B).restarts(1).fit(&x, &y).unwrap();
    for (method, noise) in [(Method::Exact, 0.0692), (Method::Vfe, 0.0703)] {
        assert_close(fit(method).prior().noise.value() / noise, 1.0, 0.05);
        assert!(!fit(method).report().noise_at_floor);
    }
    assert!(fit(Method::Fitc).report().noise_at_floor, "{:?}", fit(Method::Fitc).prior());
    assert!(fit(Method::Fitc).score(&x, &y).unwrap().nlpd.is_finite());
}

#[test]
fn every_method_learns_the_noise_and_stops_by_itself() {
    let ((x, y), (test_x, test_y)) = (wave(1500, 1, 0), wave(1000, 1, 1));
    for mut gp in every_method("rbf", 0.3, 24).filter(|gp| gp.method != Method::Exact) {
        if gp.method == Method::Svgp {
            gp = gp.option("batch", 200).unwrap();
        }
        let gp = if gp.method.descriptor().objective == method::ObjectiveKind::Subset { gp.size(400) } else { gp };
        let model = gp.fit(&x, &y).unwrap();
        let (report, scores) = (model.report(), model.score(&test_x, &test_y).unwrap());
        assert!(
            report.converged() && report.trace.len() <= report.evaluations && !report.trace.is_empty(),
            "{}: {}",
            gp.method,
            report.stop
        );
        assert!(scores.rmse < 0.22 && (0.92..0.98).contains(&scores.coverage), "{}: {scores:?}", gp.method);
    }
}

#[test]
fn points_move_only_as_asked() {
    let (x, y) = wave(300, 2, 0);
    let fit = |method, z: Placement| {
        Gp::new(method).size(6).option("z", z.name()).unwrap().option("select", "uniform").unwrap().fit(&x, &y).unwrap()
    };
    let on_rows = |model: &Model| {
        model.inducing_points().unwrap().col(0).iter().all(|value| x.col(0).iter().any(|own| own == value))
    };
    for method in [Method::Vfe, Method::Svgp] {
        let [optimized, reselected, kept] =
            [Placement::Optimize, Placement::Reselect, Placement::Keep].map(|z| fit(method, z));
        assert!(!on_rows(&optimized) && on_rows(&reselected) && on_rows(&kept));
        assert!(optimized.report().objective > kept.report().objective + 1.0);
    }
}

#[test]
fn fixed_values_stay_and_priors_pull() {
    let (x, y) = wave(80, 2, 0);
    let fit = |kernel: &str| Exact::new(parse_kernel(kernel).unwrap()).noise(Param::fixed(0.04)).fit(&x, &y).unwrap();
    let pinned = values(&fit("rbf(lengthscale=[fixed(0.5), 3])"));
    assert!(pinned[0] == 0.5 && pinned[1] != 3.0 && pinned[3] == 0.04);
    let [free, loose, tight] = ["1", "lognormal(5, 0.3)", "1 ~ lognormal(5, 0.001)"]
        .map(|value| values(&fit(&format!("rbf(lengthscale={value})")))[0]);
    assert!(1.05 * free < loose && loose < 4.0 && (tight - 5.0).abs() < 0.01, "{free} {loose} {tight}");
    let all_fixed = fit("rbf(lengthscale=fixed(1), variance=fixed(1))");
    assert_eq!((all_fixed.report().stop, all_fixed.report().evaluations), (Stop::NothingToLearn, 0));
}

#[test]
fn max_evals_caps_the_whole_fit() {
    let (x, y) = wave(900, 2, 0);
    for cap in [0, 1, 7, 40] {
        for gp in every_method("rbf", 0.3, 16).chain([Gp::new(Method::Vfe)]) {
            let report = gp.clone().max_evals(cap).fit(&x, &y).unwrap().report().clone();
            assert!(
                report.evaluations <= cap && (cap > 7 || report.stop == Stop::Budget),
                "{} at {cap}: {report:?}",
                gp.method
            );
        }
    }
}

#[test]
fn a_period_is_found_without_a_start() {
    let (x, wave) = series(300, 10.0, std::f64::consts::TAU / 2.7, 0.1);
    let y: Vec<f64> = x.iter().zip(wave).map(|(x, wave)| 0.3 * x + wave).collect();
    assert_close(values(&Exact::new(Periodic::default() + Linear::default()).fit(&x, &y).unwrap())[0], 2.7, 0.01);
}

#[test]
fn copies_count_once_but_chance_ties_all_count() {
    let (x, y) = wave(60, 2, 0);
    let twice = |matrix: &Mat<f64>| Mat::from_fn(90, matrix.ncols(), |i, k| matrix[(i % 60, k)]);
    let (plain, repeated) =
        (Exact::default().fit(&x, &y).unwrap(), Exact::default().fit(&twice(&x), &twice(&y)).unwrap());
    assert_eq!((repeated.report().duplicates, repeated.predict(&x).unwrap()), (30, plain.predict(&x).unwrap()));

    // Ratings at two settings: one in five is a 5 at the first, and four in five at the second.
    let (x, y): (Vec<f64>, Vec<f64>) =
        (0..200).map(|i| (f64::from(i % 2), if (i % 5 == 0) == (i % 2 == 0) { 5.0 } else { 1.0 })).unzip();
    let model = Exact::default().fit(&x, &y).unwrap();
    assert_eq!(model.report().duplicates, 0);
    assert_all_close(&model.predict_mean(&[0.0, 1.0]).unwrap(), &[1.8, 4.2], 0.02);
}

/// Its peak is at log value 3, and it fails in a band on the way and everywhere just beyond.
struct Cliff(Param, usize);

impl Parameters for Cliff {
    fn params(&self) -> Vec<&Param> {
        vec![&self.0]
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        vec![&mut self.0]
    }
}

impl Objective for Cliff {
    fn evaluate(&mut self, _: Data<'_>, gradient: Option<&mut [f64]>, _: &Run) -> Result<f64> {
        let offset = self.0.value().ln() - 3.0;
        self.1 += usize::from((-1.1..-0.9).contains(&offset) || offset > 0.01);
        gradient.unwrap()[0] = -offset.sinh();
        match offset {
            -1.1..-0.9 => Ok(f64::NAN),
            0.01.. => Err(Error::NotPositiveDefinite { what: "cliff", jitter: 1e-4 }),
            _ => Ok(-offset.cosh()),
        }
    }

    fn operations(&self, _: Data<'_>) -> f64 {
        1.0
    }
}

#[test]
fn a_failed_trial_step_does_not_end_learning() {
    let mut cliff = Cliff(1.0.into(), 0);
    cliff.0.resolve("value", core::Role::Shape, 1.0, 1.0).unwrap();
    let criteria = StoppingCriteria { max_evaluations: 100, tolerance: 1e-12, observation_count: 1 };
    let outcome =
        optimize_objective(&mut cliff, Data::new(&[0.0], &[0.0]).unwrap(), criteria, "", &Run::default()).unwrap();
    assert!(cliff.1 > 0 && outcome.stop == Stop::Converged && outcome.trace.is_sorted());
    assert_close(cliff.0.value().ln(), 3.0, 1e-5);
}
