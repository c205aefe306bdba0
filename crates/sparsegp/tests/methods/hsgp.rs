//! The Hilbert-space GP against dense formulas and the exact GP.

use sparsegp::*;

use crate::dense::{log_density, plus_diagonal, solve};
use crate::posterior::assert_moments;
use crate::support::*;
use crate::thread_ranks::on_ranks;

fn build_hsgp(kernel: &str, noise: f64) -> Hsgp {
    Hsgp::new(parse_kernel(kernel).unwrap()).noise(noise).mean(Mean::Zero)
}

/// Inputs that fill [−1, 1] along each axis, and a noisy wave of this angular `frequency`.
fn make_rows(row_count: usize, inputs: usize, frequency: f64) -> (Mat<f64>, Mat<f64>) {
    let (angles, noise) = (normals(row_count, inputs, 0), normals(row_count, 1, 1));
    let x = Mat::from_fn(row_count, inputs, |i, k| if i < 2 { [-1.0, 1.0][i] } else { (9.0 * angles[(i, k)]).sin() });
    let y = Mat::from_fn(row_count, 1, |i, _| (frequency * x.row(i).sum()).sin() + 0.1 * noise[(i, 0)]);
    (x, y)
}

fn measure_max_difference(found: &[f64], expected: &[f64]) -> f64 {
    found.iter().zip(expected).map(|(found, expected)| (found - expected).abs()).fold(0.0, f64::max)
}

#[test]
fn features_are_the_lowest_frequencies_in_lengthscales() {
    use std::f64::consts::{PI, TAU};
    let ((x, y), lengthscales, m) = (make_rows(30, 2, 2.0), [0.31, 0.77], 37);
    let hsgp = build_hsgp("rbf(lengthscale=[0.31, 0.77], variance=1.5)", 0.1).functions(m).boundary_factor(1.5);
    let found = hsgp.condition(&x, &y).unwrap().features(&x).unwrap();
    let compute_norm = |pair: &[f64; 2]| (0..2).map(|k| (pair[k] * lengthscales[k]).powi(2)).sum::<f64>();
    let mut frequencies: Vec<_> = (0..900).map(|j| [j / 30, j % 30].map(|j| f64::from(j + 1) * PI / 3.0)).collect();
    frequencies.sort_by(|a, b| compute_norm(a).total_cmp(&compute_norm(b)));
    let expected = Mat::from_fn(30, m, |i, j| {
        let density = 1.5 * TAU * lengthscales[0] * lengthscales[1] * (-0.5 * compute_norm(&frequencies[j])).exp();
        density.sqrt() * (0..2).map(|k| (frequencies[j][k] * (x[(i, k)] + 1.5)).sin() / 1.5_f64.sqrt()).product::<f64>()
    });
    assert_all_close(&entries(&found), &entries(&expected), 1e-13);
}

/// Several blocks, two targets and noise per row. The smallest m is summed directly, and the others by moments.
#[test]
fn the_pass_matches_dense_regression_on_the_features() {
    let cases = [
        (1, 301, "matern12"),
        (1, 97, "matern32 + constant"),
        (2, 5, "rbf"),
        (2, 150, "matern52 + rbf[1] + matern32[0] + constant + white(variance=0.05)"),
        (3, 170, "matern32[0, 1] + rbf[2, 1]"),
        (3, 120, "rbf"),
        (4, 330, "matern52"),
    ];
    for (inputs, m, kernel) in cases {
        let (n, queries) = (if inputs == 1 { 470 } else { 200 }, normals(7, inputs, 4));
        let (x, y, known) = (normals(n, inputs, 1), normals(n, 2, 2), (0..n).map(|i| 0.01 * (i % 7) as f64));
        let known: Vec<f64> = known.collect();
        let data = Data::new(&x, &y).unwrap().with_noise(&known).unwrap();
        let model = build_hsgp(kernel, 0.2).functions(m).fit_data(data, Hyperparameters::Keep).unwrap();
        let (features, noise) = (model.features(&x).unwrap(), model.prior().row_noise(data));
        let covariance = plus_diagonal(&features * features.transpose(), |i| noise[i]);
        assert_eq!(features.ncols(), m);
        assert_all_close(&[model.report().objective], &[log_density(&covariance, &y)], 1e-11);
        let (prediction, cross) =
            (model.predict(&queries).unwrap(), &features * model.features(&queries).unwrap().transpose());
        assert_all_close(&prediction.mean, &entries(&(y.transpose() * solve(&covariance, &cross))), 1e-9);
        let (explained, prior) =
            (cross.transpose() * solve(&covariance, &cross), model.prior().kernel.diagonal(queries.as_ref()));
        assert_all_close(&prediction.variance, &(0..7).map(|i| prior[i] - explained[(i, i)]).collect::<Vec<_>>(), 1e-9);
    }
}

#[test]
fn it_converges_to_the_exact_gp_as_the_box_and_m_grow() {
    // The error falls as a power of m that rises with the smoothness and falls with the inputs.
    let cases = [
        (1, "rbf(lengthscale=0.4, variance=1)", [8, 16, 64], 1e-10),
        (1, "matern52(lengthscale=0.4, variance=1) + constant(variance=2)", [16, 64, 512], 1e-5),
        (1, "matern32(lengthscale=0.6, variance=1) + rbf(lengthscale=0.2, variance=0.3)", [16, 64, 512], 1e-3),
        (1, "matern12(lengthscale=0.6, variance=1)", [16, 64, 512], 0.05),
        (2, "rbf(lengthscale=[0.5, 0.9], variance=1) + rbf(lengthscale=0.7, variance=1)[1]", [32, 128, 512], 1e-7),
        (2, "matern52(lengthscale=[0.5, 0.9], variance=1)", [32, 128, 768], 0.02),
        (3, "rbf(lengthscale=1, variance=1)", [32, 128, 768], 0.01),
    ];
    for (inputs, kernel, sizes, tolerance) in cases {
        let ((x, y), queries) = (make_rows(40, inputs, 2.0), 0.4 * normals(20, inputs, 2));
        let exact = gp(Method::Exact, kernel, 0.1).condition(&x, &y).unwrap();
        let errors = sizes.map(|m| {
            let model = build_hsgp(kernel, 0.1).functions(m).condition(&x, &y).unwrap();
            let [found, expected] = [&*model, &*exact].map(|it| {
                let evidence_per_row = vec![it.report().objective / 40.0];
                [it.predict_mean(&queries).unwrap(), entries(&it.covariance(&queries).unwrap()), evidence_per_row]
                    .concat()
            });
            measure_max_difference(&found, &expected)
        });
        assert!(errors[1] < 0.5 * errors[0] && errors[2] < (0.5 * errors[1]).min(tolerance), "{kernel}: {errors:?}");
    }
}

#[test]
fn predictions_near_and_past_the_boundary_return_to_the_prior() {
    let ((x, y), queries) = (make_rows(200, 1, 3.0), (0..400).map(|i| 0.9 + 0.02 * f64::from(i)).collect::<Vec<_>>());
    for name in ["rbf", "matern52", "matern32", "matern12"] {
        let kernel = format!("{name}(lengthscale=0.5, variance=2)");
        let exact = gp(Method::Exact, &kernel, 0.01).condition(&x, &y).unwrap().predict(&queries).unwrap();
        let hsgp = build_hsgp(&kernel, 0.01);
        for hsgp in [hsgp.clone(), hsgp.clone().functions(16), hsgp.functions(64).boundary_factor(1.2)] {
            let model = hsgp.condition(&x, &y).unwrap();
            let found = model.predict(&queries).unwrap();
            for i in (0..400).filter(|&i| queries[i] > 1.0 || model.list_basis_faults().is_empty()) {
                let ratio = (found.variance[i] / exact.variance[i]).sqrt();
                assert!(
                    ratio > 0.95,
                    "{name}, m = {}: the sd at {} is {ratio} of the exact GP's",
                    model.size(),
                    queries[i]
                );
            }
            assert_eq!((found.mean[399], found.variance[399]), (0.0, 2.0));
            let outside = [-20.0, 20.0, 20.3];
            let prior = model.prior().kernel.matrix(&outside, &outside).unwrap();
            assert_all_close(&entries(&model.covariance(&outside).unwrap()), &entries(&prior), 1e-12);
        }
    }
}

/// The rows resolve frequencies that the basis lacks, although those have little variance beside the noise.
#[test]
fn dense_rows_give_no_false_certainty_beyond_them() {
    let (kernel, row_count) = ("matern32(lengthscale=0.04, variance=1)", 100_000);
    let x: Vec<f64> = (0..row_count).map(|i| 2.0 * i as f64 / row_count as f64).collect();
    let queries: Vec<f64> = (1..40).flat_map(|i| [-0.004 * f64::from(i), 2.0 + 0.004 * f64::from(i)]).collect();
    for seed in 0..2 {
        let function = Prior::new(parse_kernel(kernel).unwrap()).paths(&x, 1, seed).unwrap();
        let y = function.at(&x).unwrap() + 0.5 * normals(row_count, 1, seed);
        let exact = gp(Method::StateSpace, kernel, 0.25).condition(&x, &y).unwrap().predict(&queries).unwrap();
        for m in [64, 100, 200] {
            let found = build_hsgp(kernel, 0.25).functions(m).condition(&x, &y).unwrap().predict(&queries).unwrap();
            for (i, query) in queries.iter().enumerate() {
                // The expected squared error under the exact posterior, over the stated variance.
                let ratio = ((found.mean[i] - exact.mean[i]).powi(2) + exact.variance[i]) / found.variance[i];
                assert!(ratio < 4.0, "m = {m}, at {query}: {ratio}");
            }
        }
    }
}

#[test]
fn samples_and_gradients_agree_with_the_covariance_across_the_boundary() {
    let kernel = "rbf(lengthscale=0.5, variance=1) + matern52(lengthscale=0.2, variance=0.3) + constant(variance=1)";
    let ((x, y), queries) = (make_rows(40, 1, 3.0), [0.2, 1.0, 1.2, 1.35, 1.45, 1.55, 1.7, 5.0]);
    let model = build_hsgp(kernel, 0.05).functions(20).boundary_factor(1.5).condition(&x, &y).unwrap();
    let (prediction, covariance) = (model.predict(&queries).unwrap(), model.covariance(&queries).unwrap());
    assert_all_close(&(0..8).map(|i| covariance[(i, i)]).collect::<Vec<_>>(), &prediction.variance, 1e-12);
    assert_moments(&model.sample(&queries, 1000, 1).unwrap(), &prediction.mean, &covariance);
    assert_moments(&model.paths(400, 1).unwrap().at(&queries).unwrap(), &prediction.mean, &covariance);
    // A dense grid has the negative eigenvalues of an indefinite covariance, which sampling refuses.
    model.sample(&(0..150).map(|i| 0.015 * f64::from(i)).collect::<Vec<_>>(), 1, 0).unwrap();
    let (gradients, paths) = (model.gradients(&queries).unwrap(), model.paths(1, 0).unwrap());
    let check = |found: &Mat<f64>, evaluate: &dyn Fn(&[f64; 8]) -> Vec<f64>| {
        let [above, below] = [1e-6, -1e-6].map(|step| evaluate(&queries.map(|query| query + step)));
        assert_all_close(&entries(found), &(0..8).map(|i| (above[i] - below[i]) / 2e-6).collect::<Vec<_>>(), 1e-6);
    };
    check(&gradients.mean[0], &|x| model.predict_mean(x).unwrap());
    check(&gradients.variance, &|x| model.predict(x).unwrap().variance);
    check(&paths.gradient(0, &queries).unwrap(), &|x| entries(&paths.at(x).unwrap()));
}

#[test]
fn learning_finds_the_exact_gps_optimum_even_from_a_box_that_it_outgrows() {
    let ((x, y), known) = (make_rows(150, 1, 2.0), (0..150).map(|i| 0.002 * f64::from(i % 3)).collect::<Vec<_>>());
    let plain = Data::new(&x, &y).unwrap();
    let cases =
        [("matern52", 5, plain), ("rbf(lengthscale=0.05)", 1, plain), ("rbf", 5, plain.with_noise(&known).unwrap())];
    for (kernel, restarts, data) in cases {
        let [found, expected] = [Method::Hsgp, Method::Exact]
            .map(|method| gp(method, kernel, 0.1).restarts(restarts).fit_data(data, Hyperparameters::Learn).unwrap());
        assert_close(found.report().objective, expected.report().objective, 0.1);
        assert_predict_alike(&found.predict(&x).unwrap(), &expected.predict(&x).unwrap(), 0.05);
        assert_eq!(found.list_warnings(), [], "{kernel}");
    }
}

/// The exact GP's optimum has lengthscales and a variance that no box represents to within the noise.
#[test]
fn a_noise_free_plane_is_not_taken_for_noise() {
    let x = make_rows(12, 2, 1.0).0;
    let y: Vec<f64> = x.row_iter().map(|row| 2.0 * row[0] - row[1]).collect();
    let model = Hsgp::default().functions(128).fit(&x, &y).unwrap();
    let mean_square = y.iter().map(|y| y * y).sum::<f64>() / 12.0;
    assert!(model.prior().noise.value() < 0.01 * mean_square, "{:?}", model.prior().noise);
    std::assert_matches!(model.list_basis_faults()[..], [BasisFault::TooFewFunctions { .. }]);
}

#[test]
fn inputs_without_effect_take_no_functions() {
    let ((relevant, y), others) = (make_rows(400, 1, 6.0), normals(400, 1, 5));
    let x = Mat::from_fn(400, 3, |i, k| [others[(i, 0)], relevant[(i, 0)], 7.0][k]);
    let model = Hsgp::new(Rbf::default()).functions(24).fit(&x, &y).unwrap();
    assert_eq!(model.list_basis_faults(), []);
    assert_close(model.predict_mean(&[[0.5, 0.3, -300.0]]).unwrap()[0], 1.8_f64.sin(), 0.05);
}

#[test]
fn a_warning_gives_the_m_or_the_box_that_removes_it() {
    let (x, y) = make_rows(300, 1, 30.0);
    // Learning with 8 functions takes the whole wave for noise, so only the screened start shows the fault.
    for hyperparameters in [Hyperparameters::Keep, Hyperparameters::Learn] {
        let gp = gp(Method::Hsgp, "rbf(lengthscale=0.08, variance=1)", 0.01);
        let fit = |m: usize| gp.clone().size(m).fit_data(Data::new(&x, &y).unwrap(), hyperparameters).unwrap();
        let warnings = fit(8).list_warnings();
        let [Warning::TooFewBasisFunctions { size: 8, required_size: Some(m @ ..=64) }] = warnings[..] else {
            panic!("{warnings:?}")
        };
        assert!(warnings[0].to_string().ends_with(&format!("set `m` to {m}")));
        let model = fit(m);
        assert!(model.list_warnings().is_empty() && model.score(&x, &y).unwrap().rmse < 0.11);
    }
    let condition =
        |factor: f64| gp(Method::Hsgp, UNIT_RBF, 0.01).option("boundary_factor", factor).unwrap().condition(&x, &y);
    let warnings = condition(1.2).unwrap().list_warnings();
    let [Warning::NarrowBox { required_factor }] = warnings[..] else { panic!("{warnings:?}") };
    assert!(required_factor < 4.0 && condition(required_factor).unwrap().list_warnings().is_empty());
}

#[test]
fn an_update_past_the_boundary_enlarges_the_box() {
    for (inputs, kernel) in [(1, "matern52(lengthscale=0.3, variance=1)"), (2, "rbf(lengthscale=0.7, variance=1)")] {
        let (first, y) = make_rows(200, inputs, 2.0);
        // Four batches drift along the first input, to several times the first one's range.
        let x = Mat::from_fn(200, inputs, |i, k| first[(i, k)] + if k == 0 { 2.0 * (i / 50) as f64 } else { 0.0 });
        let data = Data::new(&x, &y).unwrap();
        let start = build_hsgp(kernel, 0.05).functions(160).fit_data(data.block(0..50), Hyperparameters::Keep).unwrap();
        let updated =
            (1..4).fold(start.clone(), |model, batch| model.update(data.block(50 * batch..50 * batch + 50)).unwrap());
        let exact = gp(Method::Exact, kernel, 0.05).condition(&x, &y).unwrap();
        assert_predict_alike(&updated.predict(&x).unwrap(), &exact.predict(&x).unwrap(), 0.01);
        assert_eq!(start.update(data.block(0..9)).unwrap().size(), 160);
        let error = start.update_keeping_basis(data.block(150..200)).unwrap_err().to_string();
        assert!(error.contains("outside the box") && error.contains("input 0"), "{error}");
        let error = start.update(Data::new(&(1e5 * &x), &y).unwrap()).unwrap_err().to_string();
        assert!(error.contains("fit all rows again"), "{error}");
    }
}

#[test]
fn leave_one_out_matches_the_dense_formula() {
    // With four rows or more for each function, leverages come from a quadratic form in cosines.
    for (inputs, m, kernel) in [(1, 100, "matern32"), (1, 70, "matern32"), (2, 70, "rbf + matern52[1] + constant")] {
        let (x, y) = make_rows(300, inputs, 2.0);
        let model = build_hsgp(kernel, 0.05).functions(m).condition(&x, &y).unwrap();
        let (features, prior) = (model.features(&x).unwrap(), model.prior().kernel.diagonal(x.as_ref()));
        let precision = solve(&plus_diagonal(&features * features.transpose(), |_| 0.05), &Mat::identity(300, 300));
        let (weights, found) = (&precision * &y, model.leave_one_out(Data::new(&x, &y).unwrap()).unwrap().prediction);
        let mean = (0..300).map(|i| y[(i, 0)] - weights[(i, 0)] / precision[(i, i)]);
        let variance = (0..300).map(|i| precision[(i, i)].recip() + prior[i] - features.row(i).squared_norm_l2());
        assert_all_close(&found.mean, &mean.collect::<Vec<_>>(), 1e-9);
        assert_all_close(&found.noisy_variance, &variance.collect::<Vec<_>>(), 1e-9);
    }
}

#[test]
fn learning_does_not_depend_on_the_ranks() {
    let (x, y) = make_rows(301, 2, 2.0);
    let fit = |data: Data<'_>| Hsgp::new(Rbf::default()).functions(100).fit_data(data, Hyperparameters::Learn).unwrap();
    let data = Data::new(&x, &y).unwrap();
    let expected = fit(data).predict(&x).unwrap();
    for model in on_ranks(3, data, |row| row % 3, fit) {
        assert_predict_alike(&model.predict(&x).unwrap(), &expected, 1e-4);
    }
}

#[test]
fn other_kernels_and_many_inputs_are_refused_with_an_alternative() {
    let (x, y) = make_rows(20, 5, 1.0);
    let assert_refused = |hsgp: Hsgp, inputs: usize, cause: &str| {
        let message = hsgp.fit(&x.subcols(0, inputs), &y).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    for kernel in ["rq", "periodic", "rbf + linear", "rbf * matern32", "white", "rbf + white * linear"] {
        assert_refused(build_hsgp(kernel, 0.1), 2, "use vfe or vecchia");
    }
    assert_refused(Hsgp::default(), 5, "at most 4 inputs, got 5; use vfe or vecchia");
    assert_refused(Hsgp::default().boundary_factor(1.0), 2, "boundary_factor: must be above 1");
    assert_refused(Hsgp::default().functions(usize::MAX), 2, "smaller m");
}

#[test]
fn an_automatic_kernel_has_no_cycle_or_trend() {
    let (x, wave) = series(120, 10.0, std::f64::consts::TAU / 1.3, 0.1);
    let y: Vec<f64> = x.iter().zip(wave).map(|(x, wave)| 0.3 * x + wave).collect();
    assert!(Gp::default().select_kernel(Data::new(&x, &y).unwrap()).unwrap().to_string().contains("periodic"));
    assert!(Gp::new(Method::Hsgp).auto_kernel().fit(&x, &y).unwrap().score(&x, &y).unwrap().rmse < 0.1);
}
