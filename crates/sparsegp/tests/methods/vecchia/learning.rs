use sparsegp::faer::Side;
use sparsegp::faer::linalg::solvers::Solve;
use sparsegp::*;

use super::build_both;
use crate::support::*;

#[test]
fn the_mean_comes_from_generalized_least_squares() {
    let (x, y) = wave(60, 2, 1);
    let kernel = "matern32(lengthscale=fixed(1.5), variance=fixed(2))";
    let covariance = parse_kernel(kernel).unwrap().matrix(&x, &x).unwrap() + 0.05 * Mat::<f64>::identity(60, 60);
    for (mean, count) in [(Mean::Constant, 1), (Mean::Linear, 3)] {
        let regressors = Mat::from_fn(60, count, |i, k| if k == 0 { 1.0 } else { x[(i, k - 1)] });
        let weighted = covariance.llt(Side::Lower).unwrap().solve(&regressors);
        let coefficients =
            (weighted.transpose() * &regressors).llt(Side::Lower).unwrap().solve(weighted.transpose() * &y);
        for gp in build_both(kernel, 0.05, 59) {
            let model = gp.noise(Param::fixed(0.05)).mean(mean.clone()).fit(&x, &y).unwrap();
            assert_all_close(
                &entries(&model.prior().mean.at(x.as_ref(), 1)),
                &entries(&(&regressors * &coefficients)),
                1e-7,
            );
        }
    }
}

#[test]
fn a_sample_of_conditionals_learns_what_all_of_them_do() {
    let (x, y) = wave(6000, 2, 1);
    let [all, sampled] =
        [6000, 1500].map(|count| Vecchia::default().neighbors(10).conditionals(count).fit(&x, &y).unwrap());
    assert!(all.report().converged() && sampled.report().converged());
    assert_close(sampled.prior().noise.value(), 0.04, 0.005);
    let on_all_rows = Vecchia::default().neighbors(10).prior(sampled.prior().clone()).condition(&x, &y).unwrap();
    assert_close(
        sampled.report().objective,
        on_all_rows.report().objective,
        4.0 * sampled.report().objective_error.unwrap(),
    );
    assert_close(on_all_rows.report().objective / 6000.0, all.report().objective / 6000.0, 0.005);
}

#[test]
fn a_short_lengthscale_in_one_input_is_found() {
    // Time with fast structure, beside an input that explains a little at a long scale.
    let (other, noise) = (normals(4000, 2, 1), normals(4000, 1, 2));
    let x = Mat::from_fn(4000, 3, |i, k| if k == 0 { i as f64 } else { other[(i, k - 1)] });
    let signal = |i: usize| (x[(i, 0)] / 3.0).sin() + (x[(i, 0)] / 7.3).cos() + 0.5 * x[(i, 1)];
    let y: Vec<f64> = (0..4000).map(|i| signal(i) + 0.05 * noise[(i, 0)]).collect();
    let model = Vecchia::default().neighbors(12).conditionals(1000).fit(&x, &y).unwrap();
    assert!(model.leave_one_out().unwrap().scores.rmse < 0.08, "{:.3}", model.prior().kernel);
}

#[test]
fn a_periodic_kernel_predicts_across_a_gap_from_other_cycles() {
    let shape = |time: f64| (std::f64::consts::TAU * time).sin().powi(3);
    let x: Vec<f64> = (0..2000).map(|i| 0.0237 * f64::from(i)).collect();
    let y: Vec<f64> = x.iter().map(|&time| shape(time)).collect();
    let kernel = "periodic(period=1, lengthscale=0.5, variance=1) + matern32(lengthscale=0.3, variance=1e-4)";
    let queries = [60.1, 60.25, 60.7];
    let model = gp(Method::Vecchia, kernel, 1e-4).size(4).condition(&x, &y).unwrap();
    assert_all_close(&model.predict_mean(&queries).unwrap(), &queries.map(shape), 0.01);
}
