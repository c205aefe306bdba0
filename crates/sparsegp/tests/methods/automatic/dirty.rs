//! Outliers, copies and ties.

use super::*;
use crate::support::*;

fn sine(x: &[f64], noise: f64) -> f64 {
    (10.0 * x[0]).sin() + 0.1 * noise
}

fn replace_targets(data: &OwnedData, changes: &[(usize, f64)]) -> OwnedData {
    let mut y = data.view().y().to_owned();
    changes.iter().for_each(|&(row, value)| y[(row, 0)] = value);
    Data::from_views(data.view().x(), y.as_ref()).unwrap().to_owned()
}

#[test]
fn one_far_input_misleads_no_method() {
    let (mut x, queries) = (draw_uniform(120, 1, 0), draw_uniform(200, 1, 1));
    let y = observe(&x, 0, sine).view().y().to_owned();
    x[(0, 0)] = 999_999.0;
    let methods = [
        Method::Auto,
        Method::Exact,
        Method::Vfe,
        Method::Fitc,
        Method::Nystrom,
        Method::Vecchia,
        Method::Cg,
        Method::Hsgp,
        Method::StateSpace,
    ];
    for gp in methods.map(Gp::new).into_iter().chain([Method::Rff, Method::Svgp].map(|it| Gp::new(it).size(40))) {
        let error = measure_error(&gp.fit(&x, &y).unwrap(), &queries, sine);
        assert!(error < 0.06, "{}: {error}", gp.method);
    }
}

#[test]
fn gross_outliers_of_any_size_are_found_and_left_out() {
    let several = [(3, 37.0), (50, -11.0), (51, 290.0), (140, 770.0), (200, -130.0), (299, 3.0)];
    for (seed, (rows, changes)) in (0..).zip([(30, &[(7, -50.0)][..]), (120, &[(0, 1000.0)]), (320, &several)]) {
        let data = replace_targets(&observe(&draw_uniform(rows, 1, seed), seed, sine), changes);
        let model = fit(&Gp::default(), data.view());
        assert_eq!(model.report().outliers, Vec::from_iter(changes.iter().map(|change| change.0)));
        assert!(measure_error(&model, &draw_uniform(200, 1, 9), sine) < 0.6 / (rows as f64).sqrt());
        let held_out = &Gp::default().validate(&model, data.view()).unwrap().targets[0];
        assert!(held_out.len() == rows - changes.len() && Scores::of_forecasts(held_out.clone()).rmse < 0.2);
    }
}

#[test]
fn outliers_are_numbered_among_the_rows_given() {
    let data = replace_targets(&observe(&draw_uniform(60, 1, 3), 3, sine), &[(40, 99.0)]);
    let repeated = data.view().block(0..10).followed_by(data.view());
    for gp in [Gp::default(), Gp::new(Method::Vfe).size(15).outliers(vec![50])] {
        let model = fit(&gp, repeated.view());
        assert_eq!((&model.report().outliers[..], model.report().duplicates, model.report().rows), (&[50][..], 10, 59));
        assert!(model.leave_one_out(repeated.view()).unwrap().scores.rmse < 0.15);
    }
}

#[test]
fn heavy_tails_and_narrow_peaks_are_no_outliers() {
    for seed in 0..4 {
        let (x, chi) = (draw_uniform(150, 1, seed), normals(150, 3, seed + 10));
        let smooth = observe(&x, seed, |_, noise| noise);
        let student = |i: usize| smooth.view().y()[(i, 0)] * (3.0 / chi.row(i).squared_norm_l2()).sqrt();
        let y = Mat::from_fn(150, 1, |i, _| sine(&[x[(i, 0)]], student(i)));
        assert_eq!(Gp::default().fit(&x, &y).unwrap().report().outliers, [0_usize; 0], "seed {seed}");
    }
    let x = Mat::from_fn(150, 1, |i, _| i as f64);
    let line = observe(&x, 0, |x, noise| 30.0 * (-0.5 * (x[0] - 70.3).powi(2)).exp() + 0.1 * noise);
    assert_eq!(fit(&Gp::default(), line.view()).report().outliers, [0_usize; 0]);
}

#[test]
fn rare_claims_among_zeros_stay_in_the_mean() {
    let ages = Mat::from_fn(450, 1, |i, _| (20 + i / 15) as f64);
    let data = observe(&ages, 4, |_, noise| if noise > 1.8 { 1000.0 + 80.0 * (97.0 * noise).sin() } else { 0.0 });
    let model = fit(&Gp::default(), data.view());
    assert_eq!((model.report().rows, model.parts().len()), (450, 0));
    assert_close(model.predict_mean(&ages).unwrap().iter().sum::<f64>() / data.view().y().sum(), 1.0, 0.1);
}

#[test]
fn copies_that_differ_by_rounding_count_once() {
    let noisy = |x: &[f64], noise: f64| sine(x, 3.0 * noise);
    let data = observe(&draw_uniform(60, 1, 5), 5, noisy);
    let shifted = data.view().map_values(|_, x| x + 1e-8, |_, y| y);
    let single_precision = data.view().map_values(|_, x| f64::from(x as f32), |_, y| f64::from(y as f32));
    let plain = fit(&Gp::default(), data.view()).predict(&data.view().x()).unwrap();
    for copies in [shifted, single_precision] {
        let model = fit(&Gp::default(), data.view().followed_by(copies.view()).view());
        assert_eq!(model.report().duplicates, 60);
        assert_predict_alike(&model.predict(&data.view().x()).unwrap(), &plain, 1e-9);
    }
}

#[test]
fn ties_in_rounded_targets_are_copies_only_at_unique_inputs() {
    let count_duplicates = |data: Data<'_>| fit(&Gp::new(Method::Exact).max_evals(1), data).report().duplicates;
    let rate = |x: &[f64], noise: f64| (2.0 * x[0] + 0.5 * noise).round();
    let ratings = observe(&draw_uniform(200, 1, 6), 6, rate);
    assert_eq!(count_duplicates(ratings.view()), 0);
    assert_eq!(count_duplicates(ratings.view().followed_by(ratings.view().block(0..50)).view()), 50);
    let pairs = Mat::from_fn(200, 1, |i, _| (i / 2) as f64 / 100.0);
    assert_eq!(count_duplicates(observe(&pairs, 7, rate).view()), 0);
    // Crowded inputs without noise are close in the target too.
    let crowded = Mat::from_fn(300, 1, |i, _| 1.02_f64.powi(i as i32));
    assert_eq!(count_duplicates(observe(&crowded, 8, |x, _| x[0].ln().sin()).view()), 0);
}
