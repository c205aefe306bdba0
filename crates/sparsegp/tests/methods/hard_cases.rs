//! Inputs on which simple implementations go wrong, at fixed hyperparameters.

use sparsegp::lowrank::engine::BlockEvaluator;
use sparsegp::*;

use crate::support::*;

const T: f64 = 2.125;
/// The mean and variance at T, and the objective, on set B.
const TABLE: [(Method, [f64; 3]); 4] = [
    (Method::Exact, [0.825219716, 0.002961013, 6.501625442]),
    (Method::Vfe, [0.804415767, 0.003596142, -18.691398648]),
    (Method::Svgp, [0.804415767, 0.003596142, -18.691398648]),
    (Method::Fitc, [0.829179466, 0.004491324, 4.591074342]),
];

fn summary(gp: &Gp, x: &[f64], y: &[f64], at: f64) -> [f64; 3] {
    let model = gp.condition(x, y).unwrap();
    let prediction = model.predict(&[at]).unwrap();
    [prediction.mean[0], prediction.variance[0], model.report().objective]
}

#[track_caller]
fn assert_row(method: Method, found: [f64; 3], expected: [f64; 3]) {
    // A jitter of 1e-10 on K_uu costs the sparse bounds about 1e-7.
    let tolerances = if method == Method::Exact { [1e-8; 3] } else { [1e-8, 1e-8, 1e-6] };
    (0..3).for_each(|i| assert_close(found[i], expected[i], tolerances[i]));
}

#[test]
fn a_large_offset_changes_nothing() {
    let (x, y) = set_b();
    let shift = |values: &[f64], by: f64| values.iter().map(|value| value + by).collect::<Vec<_>>();
    for (method, expected) in TABLE {
        let at = |kernel, by| summary(&gp_at(method, kernel, 0.01, &shift(&Z_OF_B, by)), &shift(&x, by), &y, T + by);
        assert_row(method, at(UNIT_RBF, 0.0), expected);
        assert_row(method, at(UNIT_RBF, 1.7e9), expected);
        for kernel in
            ["rbf(lengthscale=0.7, variance=1)", "periodic(period=7.3, lengthscale=1, variance=1) + linear(variance=1)"]
        {
            assert_row(method, at(kernel, 1.7e9), at(kernel, 0.0));
        }
    }
    let rff = |by| summary(&gp(Method::Rff, UNIT_RBF, 0.01).size(64), &shift(&x, by), &y, T + by);
    assert_row(Method::Rff, rff(1.7e9), rff(0.0));
}

#[test]
fn matern_gradients_are_finite_at_distance_zero() {
    let data = Data::new(&[0.0, 0.0, 1.0], &[1.0, 1.2, -1.0]).unwrap();
    for (name, expected) in [("matern12", -0.837154493), ("matern32", -1.801347456), ("matern52", -2.310301377)] {
        let prior = gp(Method::Exact, &format!("{name}(lengthscale=1, variance=1)"), 0.01).settings.prior;
        let (_, gradient) =
            DenseEvidence::new(prior.resolve(data).unwrap()).value_and_gradient(data, &Run::default()).unwrap();
        assert_close(gradient[0], expected, 1e-7);
    }
}

#[test]
fn white_noise_belongs_to_the_row() {
    let kernel = "rbf(lengthscale=1, variance=1) + white(variance=0.5)";
    assert_close(summary(&gp(Method::Exact, kernel, 0.01), &[0.0, 0.0], &[1.0, 3.0], 0.0)[0], 4.0 / 2.51, 1e-12);
    let (x, y) = set_b();
    for (with_white, plain) in every_method(kernel, 0.01, 8).zip(every_method(UNIT_RBF, 0.51, 8)) {
        let [with_white, plain] = [with_white, plain].map(|gp| gp.condition(&x, &y).unwrap());
        assert_close(with_white.report().objective, plain.report().objective, 1e-9);
        assert_predict_alike(&with_white.predict(&x).unwrap(), &plain.predict(&x).unwrap(), 1e-9);
    }
    assert_close(
        objective(&gp_at(Method::Vfe, kernel, 0.01, &x), &x, &y),
        objective(&gp(Method::Exact, kernel, 0.01), &x, &y),
        1e-6,
    );
}

#[test]
fn repeated_inputs() {
    let (x, y) = ([0.0; 3], [1.0, 2.0, 3.0]);
    let [mean, variance, _] = summary(&gp(Method::Exact, UNIT_RBF, 0.01), &x, &y, 0.0);
    assert_all_close(&[mean, variance], &[6.0 / 3.01, 0.01 / 3.01], 1e-12);
    let noiseless = gp(Method::Exact, UNIT_RBF, 0.0).condition(&x, &y).unwrap();
    assert_eq!(noiseless.report().jitter, 1e-10);
    assert_close(noiseless.predict(&[0.0]).unwrap().mean[0], 2.0, 1e-4);
    let error = gp(Method::Vfe, UNIT_RBF, 0.0).size(2).condition(&x, &y).unwrap_err();
    assert!(error.to_string().contains("positive noise"), "{error}");
}

#[test]
fn coinciding_inducing_points() {
    let (x, y) = set_b();
    for (method, expected) in TABLE {
        assert_row(
            method,
            summary(&gp_at(method, UNIT_RBF, 0.01, &[0.0, 1.0, 2.0, 2.0, 3.0, 4.0]), &x, &y, T),
            expected,
        );
    }
}

#[test]
fn sampling_on_a_dense_grid() {
    let ((x, y), grid) = (set_b(), series(500, 100.0, 1.0, 0.0).0);
    let model = gp(Method::Exact, UNIT_RBF, 0.01).condition(&x, &y).unwrap();
    let (samples, prediction) = (model.sample(&grid, 4000, 0).unwrap(), model.predict(&grid).unwrap());
    for (i, row) in samples.row_iter().enumerate() {
        let mean = row.sum() / 4000.0;
        assert_close(mean, prediction.mean[i], 0.1 * prediction.variance[i].sqrt());
        assert_close(
            row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / 4000.0 / prediction.variance[i],
            1.0,
            0.12,
        );
    }
}

#[test]
fn variances_survive_rounding() {
    let (x, y) = series(200, 199.0, 1.0, 0.0);
    let prediction = gp(Method::Exact, UNIT_RBF, 1e-10).condition(&x, &y).unwrap().predict(&x).unwrap();
    assert!(prediction.variance.iter().all(|variance| (1e-13..=1e-9).contains(variance)));
    assert_all_close(&prediction.mean, &y, 1e-5);
}

#[test]
fn variances_return_to_the_prior() {
    assert_close(
        summary(&gp_at(Method::Nystrom, UNIT_RBF, 0.01, &[0.0]), &[0.0, 1.0], &[0.0, 0.0], 1.0)[1],
        0.634790455,
        1e-8,
    );
    let (x, y) = set_b();
    for method in INDUCING {
        assert_eq!(summary(&gp_at(method, UNIT_RBF, 0.01, &Z_OF_B), &x, &y, 100.0)[1], 1.0);
    }
    let degenerate = Nystrom::new(parse_kernel(UNIT_RBF).unwrap()).inducing_at(&Z_OF_B).feature_variance();
    assert_eq!(degenerate.condition(&x, &y).unwrap().predict(&[100.0]).unwrap().variance, [0.0]);
}

#[test]
fn jitter_and_floors_follow_the_targets_units() {
    let (x, y) = set_b();
    for (c, (method, expected)) in [1e-8, 1e8].into_iter().flat_map(|c| TABLE.map(|row| (c, row))) {
        let scaled = gp_at(method, &format!("rbf(lengthscale=1, variance={:e})", c * c), 0.01 * c * c, &Z_OF_B);
        let [mean, variance, objective] = summary(&scaled, &x, &y.iter().map(|y| c * y).collect::<Vec<_>>(), T);
        assert_row(method, [mean / c, variance / (c * c), objective + 20.0 * f64::ln(c)], expected);
    }
}

#[test]
fn minibatch_estimates_average_to_the_elbo() {
    let ((x, y), run) = (set_b(), Run::default());
    let data = Data::new(&x, &y).unwrap();
    let prior = gp(Method::Svgp, UNIT_RBF, 0.01).settings.prior.resolve(data).unwrap();
    let model = LowRank::on_points(prior, Approximation::Vfe, Z_OF_B.as_matrix()).unwrap();
    let optimum =
        BlockEvaluator::compute_statistics(&model.evaluator(&model.basis(&run).unwrap(), &run), data, false).unwrap();
    let q = Variational::from_natural(&optimum, &run).unwrap();
    let estimate = |rows| Elbo::estimate(&model, &q, data.block(rows), 20, &run).unwrap().value;
    assert_close(q.divergence(), 12.3116, 1e-4);
    assert_close(estimate(0..20), -18.691398648, 1e-6);
    assert_close(0.4 * estimate(0..8) + 0.4 * estimate(8..16) + 0.2 * estimate(16..20), estimate(0..20), 1e-9);
}

#[test]
fn other_queries_do_not_matter() {
    let (x, y) = set_b();
    for gp in every_method(UNIT_RBF, 0.01, 6) {
        let model = gp.condition(&x, &y).unwrap();
        let alone = model.predict(&[T]).unwrap();
        for (queries, at) in [([T, 1e6, -50.0], 0), ([-50.0, 1e6, T], 2)] {
            let together = model.predict(&queries).unwrap();
            assert_close(together.mean[at], alone.mean[0], 1e-12);
            assert_close(together.variance[at], alone.variance[0], 1e-12);
        }
    }
}

#[test]
fn jitter_does_not_hide_convergence() {
    let (x, y) = series(2000, 200.0, 1.0, 0.01);
    let (data, z) = (Data::new(&x, &y).unwrap(), series(100, 9.9, 1.0, 0.0).0);
    let prior = gp(Method::Vfe, UNIT_RBF, 1e-4).settings.prior.resolve(data).unwrap();
    let mut model = LowRank::on_points(prior, Approximation::Vfe, z.as_matrix()).unwrap();
    let (bound, gradient) = model.value_and_gradient(data, &Run::default()).unwrap();
    assert_close(bound, 6761.27601, 1e-3);
    gradient
        .iter()
        .zip([78.1985, -8.0277, -484.0538])
        .for_each(|(found, expected)| assert_close(*found, expected, 1e-3));
}
