//! SVGP under likelihoods that are not Gaussian.

use rand::RngExt;
use sparsegp_core::{Parameters, Role};
use sparsegp_inducing::*;

/// A model with q's mean and factor.
type State = (LowRank, Mat<f64>, Mat<f64>);

/// An even grid on (0, 10), and a uniform number for each row.
fn grid(rows: u32) -> impl Iterator<Item = (f64, f64)> {
    let mut random = Run::seeded(3).random("test data");
    (0..rows).map(move |i| (10.0 * f64::from(i) / f64::from(rows), random.random()))
}

#[test]
fn every_gradient_of_the_elbo_matches_differences() {
    let (x, run) = ([[0.0, 1.0], [0.7, 0.2], [1.1, -1.0], [2.0, 0.4], [-0.5, 0.3]], Run::default());
    for name in ["logit", "probit", "poisson", "negative-binomial", "student-t", "softmax"] {
        let y = [0.0, 1.0, 1.0, 0.0, if name.ends_with("it") { 1.0 } else { 2.0 }];
        let (data, mut prior) = (Data::new(&x, &y).unwrap(), Prior::default());
        prior.likelihood = name.parse().unwrap();
        let points = [[0.1, 0.5], [1.0, -0.4], [1.5, 0.9]];
        let model = LowRank::on_points(prior.resolve(data).unwrap(), Approximation::Vfe, points.as_matrix());
        let model = model.unwrap().with_free_points();
        let mean = Mat::from_fn(3, model.prior.latents(data), |j, t| ((1 + j + 3 * t) as f64).sin());
        let factor = Mat::from_fn(3, 3, |i, j| if i == j { 0.6 } else { 0.1 * i as f64 - 0.3 * j as f64 });
        let estimate = |(model, mean, factor): &State| {
            let q = Variational::from_factor(mean.as_ref(), factor.as_ref()).unwrap();
            Elbo::estimate(model, &q, data, 12, &run).unwrap()
        };
        let state = (model, mean, factor);
        let check = |derivative: f64, shift: &dyn Fn(&mut State, f64)| {
            let [above, below] = [1e-5, -1e-5].map(|step| {
                let mut moved = state.clone();
                shift(&mut moved, step);
                estimate(&moved).value
            });
            assert!(
                ((above - below) / 2e-5 - derivative).abs() < 1e-6 * (1.0 + derivative.abs()),
                "{name}: {derivative}"
            );
        };
        let elbo = estimate(&state);
        for (index, derivative) in elbo.gradient.iter().enumerate() {
            check(*derivative, &|(model, ..), step| {
                let param = model.params_mut().swap_remove(index);
                param.set(if param.role() == Role::Location {
                    param.value() + step
                } else {
                    param.value() * step.exp()
                });
            });
        }
        for i in 0..3 {
            (0..state.1.ncols()).for_each(|t| check(elbo.d_mean[(i, t)], &|moved, step| moved.1[(i, t)] += step));
            (0..=i)
                .for_each(|j| check(elbo.d_factor(state.2.as_ref())[(i, j)], &|moved, step| moved.2[(i, j)] += step));
        }
    }
}

#[test]
fn the_bound_lies_just_under_the_evidence() {
    let kernel = parse_kernel("rbf(lengthscale=1, variance=1)").unwrap();
    let svgp = Svgp::new(kernel).likelihood(Probit).mean(Mean::Zero).inducing_at(&[0.0, 1.0]);
    let model = svgp.condition(&[0.0, 1.0], &[0.0, 1.0]).unwrap();
    // The orthant probability 1/4 − asin(ρ)/2π, with ρ = exp(−½)/2.
    let gap = -1.604642 - model.report().objective;
    assert!(model.report().converged() && gap > 0.0 && gap < 2e-3, "{gap}");
}

#[test]
fn student_t_shrugs_off_outliers_that_bend_the_gaussian_fit() {
    for rows in [150, 1500] {
        let observe = |(i, (x, chance)): (usize, (f64, f64))| {
            (x, x.sin() + 0.3 * (chance - 0.5) + if i % 12 == 5 { 4.0 + 20.0 * chance } else { 0.0 })
        };
        let (x, y): (Vec<f64>, Vec<f64>) = grid(rows).enumerate().map(observe).unzip();
        let truth: Vec<f64> = x.iter().map(|x| x.sin()).collect();
        let error = |svgp: Svgp| svgp.inducing(20).fit(&x, &y).unwrap().score(&x, &truth).unwrap().rmse;
        let robust = error(Svgp::new(Matern52::default()).likelihood(StudentT::default()));
        assert!(robust < 0.05 && error(Svgp::new(Matern52::default())) > 0.8, "{robust}");
    }
}

#[test]
fn three_classes_are_learnt_from_rows_sorted_by_class() {
    let class = |x: f64, chance: f64| ((x + 2.0 * chance - 1.0) / 10.0 * 3.0).clamp(0.0, 2.0).floor();
    let mut rows: Vec<(f64, f64)> = grid(1500).map(|(x, chance)| (x, class(x, chance))).collect();
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (x, y): (Vec<f64>, Vec<f64>) = rows.into_iter().unzip();
    let model = Svgp::new(Matern52::default()).likelihood(Softmax::default()).batch(256).fit(&x, &y).unwrap();
    let classes = model.classify(&[1.0, 5.0, 9.0, 10.0 / 3.0]).unwrap();
    assert!(model.report().converged());
    assert!((0..3).all(|class| classes.probabilities(class)[class] > 0.97), "{classes:?}");
    assert!((classes.probabilities(0)[3] - 0.5).abs() < 0.1);
}

#[test]
fn counts_from_zero_to_thousands_are_followed() {
    let log_rate = |x: f64| 3.0 + 6.0 * x.sin();
    for rows in [100, 2000] {
        let (x, y): (Vec<f64>, Vec<f64>) =
            grid(rows).map(|(x, chance)| (x, (log_rate(x).exp() + chance).floor())).unzip();
        let model = Svgp::new(Rbf::default()).likelihood(Poisson).fit(&x, &y).unwrap();
        for (forecast, x) in model.forecast(&[0.5, 1.5, 7.0]).unwrap().iter().zip([0.5, 1.5, 7.0]) {
            assert!((forecast.mean.ln() - log_rate(x)).abs() < 0.03, "{rows} rows at {x}: {forecast:?}");
        }
    }
}

#[test]
fn a_collapsed_method_names_those_that_work() {
    let error = Vfe::new(Rbf::default()).likelihood(Logit).fit(&[0.0, 1.0], &[0.0, 1.0]).unwrap_err();
    assert!(error.to_string().contains("logit likelihood; use ep, laplace, svgp"), "{error}");
}
