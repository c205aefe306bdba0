use crate::*;

fn flat(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

/// Everything that a model gives, at rows, at gaps, between cells and far away.
#[track_caller]
fn check(model: &StructuredGp, rows: &Rows, cells: &[Vec<f64>]) {
    let dense = rows.dense(model);
    let shift = [0.0, 0.0, 0.0, 0.0, 0.037, -0.61, 5.0, 1e6];
    let queries = Mat::from_fn(8, cells[0].len(), |i, k| cells[[0, 3, 45, 70][i % 4] % cells.len()][k] + shift[i]);
    let (found, expected) = (model.predict(&queries).unwrap(), dense.predict(&queries).unwrap());
    // The last query's values are huge under a linear kernel.
    let scaled =
        |values: &[f64], by: &[f64]| values.iter().zip(by).map(|(a, b)| a / b.abs().max(1.0)).collect::<Vec<_>>();
    assert_near(&scaled(&found.mean, &expected.mean), &scaled(&expected.mean, &expected.mean), 1e-6);
    let sizes = &expected.noisy_variance;
    assert_near(&scaled(&found.noisy_variance, sizes), &scaled(sizes, sizes), 1e-6);

    let near = queries.get(..7, ..);
    assert_near(&flat(&model.covariance(&near).unwrap()), &flat(&dense.covariance(&near).unwrap()), 1e-6);
    let (found, expected) = (model.gradients(&near).unwrap(), dense.gradients(&near).unwrap());
    assert_near(&flat(&found.mean[1]), &flat(&expected.mean[1]), 1e-6);
    assert_near(&flat(&found.variance), &flat(&expected.variance), 1e-6);
    let (found, expected) = (model.leave_one_out().unwrap().prediction, dense.leave_one_out().unwrap().prediction);
    assert_near(&found.mean, &expected.mean, 1e-6);
    assert_near(&found.variance, &expected.variance, 1e-6);

    assert_estimates(model.evidence(), dense.report().objective);
    let gradient = model.evidence_gradient().unwrap();
    gradient
        .into_iter()
        .zip(rows.dense_gradient(model))
        .for_each(|(found, expected)| assert_estimates(found, expected));

    let loaded: StructuredGp = serde_json::from_str(&serde_json::to_string(model).unwrap()).unwrap();
    assert_eq!(loaded.predict(&queries).unwrap(), model.predict(&queries).unwrap());
}

#[test]
fn kronecker_is_the_dense_gp_on_full_grids_and_with_gaps() {
    for (sizes, expression) in [
        (&[9, 12][..], "rbf(lengthscale=[0.7, 1.1], variance=2)"),
        (&[5, 4, 6], "matern32(variance=3)[2] * (rq + linear)[0] * periodic(period=2)[1] + white(variance=0.01)"),
        (&[30], "matern12"),
        (&[1, 25], "matern52"),
    ] {
        let (cells, method) = (grid(sizes), Kronecker::new(kernel(expression)).noise(0.02));
        let (full, holed) = (Rows::at(&cells, |_| true), Rows::at(&cells, has_row));
        for rows in [&full, &holed] {
            let model = method.condition(&rows.x, &rows.y).unwrap();
            assert_eq!(model.evidence().standard_error, 0.0);
            check(&model, rows, &cells);
        }
        check(&method.exact_gaps(0).tolerance(1e-12).condition(&holed.x, &holed.y).unwrap(), &holed, &cells);
    }
}

#[test]
fn toeplitz_is_the_dense_gp_at_lengths_around_its_blocks() {
    let method = Toeplitz::new(kernel("matern32(lengthscale=0.8) + rbf * periodic(period=2) + white(variance=0.01)"));
    for count in [1, 2, 3, 65, 66, 129, 130, 333] {
        let cells = series(count);
        let rows = Rows::at(&cells, |_| true);
        check(&method.clone().noise(0.02).condition(&rows.x, &rows.y).unwrap(), &rows, &cells);
    }
    let cells = series(150);
    let rows = Rows::at(&cells, has_row);
    for most in [0, 100] {
        let model = method.clone().noise(0.02).exact_gaps(most).tolerance(1e-12).condition(&rows.x, &rows.y).unwrap();
        assert_eq!(model.evidence().standard_error > 0.0, most == 0);
        check(&model, &rows, &cells);
    }
}

#[test]
fn cg_is_the_dense_gp_with_any_preconditioner() {
    // More than one tile, and some inputs twice.
    let cells = [scattered(260), scattered(5)].concat();
    let rows = Rows::at(&cells, |_| true);
    for rank in [0, 40, 265] {
        let method = Cg::new(kernel("matern52 + linear + white(variance=0.01)")).noise(0.05).rank(rank);
        // The linear part's estimates are skewed, so a few probes would misjudge their standard error.
        check(&method.probes(128).tolerance(1e-12).condition(&rows.x, &rows.y).unwrap(), &rows, &cells);
    }
}

#[test]
fn tiny_noise_leaves_variances_tiny_and_not_negative() {
    let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 199.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    let between: Vec<f64> = x.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect();
    let settings =
        Exact::new(kernel("rbf(lengthscale=1, variance=1)")).noise(1e-10).mean(Mean::Zero).settings().clone();
    for model in [
        Toeplitz::from(settings.clone()).condition(&x, &y),
        Kronecker::from(settings.clone()).condition(&x, &y),
        Cg::from(settings).condition(&x, &y),
    ] {
        for queries in [&x, &between] {
            let prediction = model.as_ref().unwrap().predict(queries).unwrap();
            assert_near(&prediction.mean, &queries.iter().map(|x| x.sin()).collect::<Vec<_>>(), 1e-5);
            assert!(prediction.variance.iter().all(|variance| (1e-13..1e-9).contains(variance)), "{prediction:?}");
        }
    }
}

#[test]
fn offsets_and_units_change_nothing() {
    fn results<E: Estimator + From<Settings>>(origin: f64, unit: f64) -> Vec<f64> {
        let x: Vec<f64> = (0..90).filter(|&i| has_row(i)).map(|i| i as f64 / 4.0).collect();
        let y: Vec<f64> = x.iter().map(|x| unit * x.sin()).collect();
        let method =
            E::from(Settings::new(Rbf::default().lengthscale(0.7).variance(unit * unit))).noise(0.01 * unit * unit);
        let model = method.condition(&x.iter().map(|x| x + origin).collect::<Vec<_>>(), &y).unwrap();
        let (at, objective) = (model.predict(&[origin + 2.125]).unwrap(), model.report().objective);
        vec![at.mean[0] / unit, at.variance[0] / unit / unit, objective + x.len() as f64 * unit.ln()]
    }
    for results in [results::<Cg>, results::<Kronecker>, results::<Toeplitz>] {
        for unit in [1e-8, 1e8] {
            assert_near(&results(1.7e9, unit), &results(0.0, 1.0), 1e-6);
        }
    }
}

#[test]
fn an_update_extends_the_grid() {
    let cells = series(90);
    let [early, late] = [0..50, 55..90].map(|kept| Rows::at(&cells, |i| kept.contains(&i)));
    let model = Toeplitz::new(Matern52::default()).condition(&early.x, &early.y).unwrap();
    let all = Rows { x: faer::concat![[early.x], [late.x]], y: faer::concat![[early.y], [late.y]] };
    check(&model.update(late.data()).unwrap(), &all, &cells);
}

#[test]
fn sampled_functions_have_the_posteriors_moments() {
    let (rows, queries) = (Rows::at(&grid(&[9, 8]), has_row), [[0.0, 0.0], [1.0, 2.1], [5.0, 1.0]]);
    let model = Kronecker::new(Rbf::default()).condition(&rows.x, &rows.y.subcols(0, 1)).unwrap();
    let (draws, expected) = (model.paths(600, 1).unwrap().at(&queries).unwrap(), model.predict(&queries).unwrap());
    for (i, draws) in draws.row_iter().enumerate() {
        let errors = (0..600).map(|s| (draws[s] - expected.mean[i]) / expected.variance[i].sqrt());
        // About four standard errors.
        assert_near(&[errors.clone().sum::<f64>() / 600.0], &[0.0], 0.17);
        assert_near(&[errors.map(|error| error * error).sum::<f64>() / 600.0], &[1.0], 0.24);
    }
}
