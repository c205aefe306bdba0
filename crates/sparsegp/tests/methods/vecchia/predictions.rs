use sparsegp::*;

use super::{KERNEL, Rows, build_both};
use crate::support::*;

/// Compares the evidence, marginals, covariance and input gradients.
#[track_caller]
fn assert_models_agree(found: &Model, expected: &Model) {
    let queries = normals(9, 2, 5);
    assert_close(found.report().objective, expected.report().objective, 1e-7);
    assert_predict_alike(&found.predict(&queries).unwrap(), &expected.predict(&queries).unwrap(), 1e-8);
    let list_joint = |model: &Model| {
        let Gradients { mean, variance } = model.gradients(&queries).unwrap();
        [&model.covariance(&queries).unwrap(), &mean[0], &mean[1], &variance].map(entries)
    };
    list_joint(found)
        .iter()
        .zip(list_joint(expected))
        .for_each(|(found, expected)| assert_all_close(found, &expected, 1e-8));
}

#[test]
fn with_all_earlier_rows_both_methods_are_exact() {
    let rows = Rows::new(50);
    let exact = rows.condition(&gp(Method::Exact, KERNEL, 0.05));
    for model in build_both(KERNEL, 0.05, 49).map(|gp| rows.condition(&gp)) {
        assert_models_agree(&model, &exact);
        let [found, expected] = [&model, &exact].map(|it| it.leave_one_out(rows.data()).unwrap().prediction);
        assert_predict_alike(&found, &expected, 1e-8);
    }
}

#[test]
fn vif_without_neighbors_is_fitc() {
    let mut rows = Rows::new(50);
    // FITC gives each repeat of an input a residual of its own, which leave-one-out would not pool.
    rows.x = normals(50, 2, 1);
    let (vif, fitc) = (
        rows.condition(&build_both(KERNEL, 0.05, 0)[1]),
        rows.condition(&gp_at(Method::Fitc, KERNEL, 0.05, &normals(6, 2, 9))),
    );
    assert_models_agree(&vif, &fitc);
    let [found, expected] = [&vif, &fitc].map(|it| it.leave_one_out(rows.data()).unwrap().prediction);
    assert_predict_alike(&found, &expected, 1e-8);
}

#[test]
fn a_query_gets_the_exact_gp_on_its_nearest_rows() {
    let (x, y) = series(300, 10.0, 1.0, 0.2);
    let kernel = "matern52(lengthscale=0.7, variance=1)";
    let model = gp(Method::Vecchia, kernel, 0.05).size(2).condition(&x, &y).unwrap();
    let nearest = gp(Method::Exact, kernel, 0.05).condition(&x[97..105], &y[97..105]).unwrap();
    assert_predict_alike(&model.predict(&[10.04]).unwrap(), &nearest.predict(&[10.04]).unwrap(), 1e-9);
}

#[test]
fn queries_with_different_neighbors_are_correlated_as_their_samples_are() {
    let (rows, queries) = (Rows::new(120), [[0.1, 0.2], [0.4, 0.1], [2.4, 2.0], [3.0, 2.6], [-0.6, 0.7]]);
    let correlate = |covariance: &Mat<f64>| covariance[(2, 3)] / (covariance[(2, 2)] * covariance[(3, 3)]).sqrt();
    let exact_correlation = correlate(&rows.condition(&gp(Method::Exact, KERNEL, 0.05)).covariance(&queries).unwrap());
    for model in build_both(KERNEL, 0.05, 1).map(|gp| rows.condition(&gp)) {
        let (prediction, covariance) = (model.predict(&queries).unwrap(), model.covariance(&queries).unwrap());
        assert_all_close(
            &covariance.diagonal().column_vector().iter().copied().collect::<Vec<_>>(),
            &prediction.variance,
            1e-10,
        );
        assert_close(correlate(&covariance), exact_correlation, 0.25 * exact_correlation);
        let values = model.paths(600, 0).unwrap().at(&queries).unwrap();
        let errors = Mat::from_fn(5, 1200, |i, path| values[(i, path)] - prediction.mean_of(path / 600)[i]);
        let estimate = &errors * errors.transpose() / 1200.0;
        for (i, j) in (0..5).flat_map(|i| (0..5).map(move |j| (i, j))) {
            // Four standard errors of a variance from 1,200 draws.
            assert_close(
                estimate[(i, j)],
                covariance[(i, j)],
                0.165 * (covariance[(i, i)] * covariance[(j, j)]).sqrt(),
            );
        }
    }
}

#[test]
fn gradients_with_few_neighbors_match_differences() {
    let (rows, queries) = (Rows::new(120), normals(7, 2, 5));
    for model in build_both(KERNEL, 0.05, 2).map(|gp| rows.condition(&gp)) {
        let (gradients, paths) = (model.gradients(&queries).unwrap(), model.paths(1, 0).unwrap());
        let analytic = [gradients.mean[1].clone(), gradients.variance, paths.gradient(1, &queries).unwrap()];
        for input in 0..2 {
            // A Matérn path has frequencies up to 1e5, which the step must resolve.
            let [above, below] = [1e-7, -1e-7].map(|step| {
                let moved = Mat::from_fn(7, 2, |i, k| queries[(i, k)] + if k == input { step } else { 0.0 });
                let prediction = model.predict(&moved).unwrap();
                [
                    prediction.mean_of(1).to_vec(),
                    prediction.variance,
                    paths.at(&moved).unwrap().col_as_slice(1).to_vec(),
                ]
            });
            for ((analytic, above), below) in analytic.iter().zip(above).zip(below) {
                let numeric: Vec<f64> = above.iter().zip(below).map(|(above, below)| (above - below) / 2e-7).collect();
                assert_all_close(analytic.col_as_slice(input), &numeric, 1e-6);
            }
        }
    }
}

#[test]
fn many_replicates_do_not_crowd_out_other_inputs() {
    let x: Vec<f64> = (0..600).map(|row| f64::from(row % 6)).collect();
    let y: Vec<f64> = (0..600).map(|row| x[row].sin() + 0.3 * ((row * row) as f64).sin()).collect();
    let [found, expected] = [gp(Method::Vecchia, UNIT_RBF, 0.05).size(3), gp(Method::Exact, UNIT_RBF, 0.05)]
        .map(|gp| gp.condition(&x, &y).unwrap().predict(&[0.5, 2.0, 4.7]).unwrap());
    assert_predict_alike(&found, &expected, 1e-8);
}

#[test]
fn dense_and_repeated_inputs_without_noise_are_interpolated() {
    let x = Mat::from_fn(800, 2, |i, k| 0.05 * [i % 20, i / 20 % 20][k] as f64);
    let evaluate = |x: &Mat<f64>| (0..x.nrows()).map(|i| (x[(i, 0)] + 2.0 * x[(i, 1)]).sin()).collect::<Vec<_>>();
    let queries = Mat::from_fn(5, 2, |i, k| 0.1 + 0.175 * i as f64 + 0.01 * k as f64);
    for noise in [0.0, 1e-14] {
        for gp in build_both(UNIT_RBF, noise, 30) {
            let model = gp.condition(&x, &evaluate(&x)).unwrap();
            let prediction = model.predict(&queries).unwrap();
            assert_all_close(&prediction.mean, &evaluate(&queries), 1e-5);
            assert!(
                prediction.variance.iter().all(|variance| (0.0..1e-9).contains(variance)),
                "{:?}",
                prediction.variance
            );
            assert!(model.leave_one_out(Data::new(&x, &evaluate(&x)).unwrap()).unwrap().scores.rmse < 1e-4);
            assert!(model.sample(&queries, 2, 0).is_ok());
        }
    }
}

#[test]
fn too_many_neighbors_are_refused() {
    let error = gp(Method::Vecchia, UNIT_RBF, 0.1)
        .size(5000)
        .condition(&normals(6000, 1, 1), &normals(6000, 1, 2))
        .unwrap_err();
    assert_eq!(error.to_string(), "neighbors: must be at most 4096, got 5000");
}
