//! Convergence, and the honesty of standard errors.

use crate::*;

#[test]
fn a_solve_that_has_not_converged_is_an_error() {
    let x: Vec<f64> = (0..200).map(|i| f64::from(i) / 20.0).collect();
    let y: Vec<f64> = (0..200).map(|i| (f64::from(i) / 20.0).sin() + 0.1 * f64::from(i * i).sin()).collect();
    let method = Cg::new(kernel("rbf(lengthscale=1, variance=1)")).mean(Mean::Zero).noise(1e-4).rank(0).probes(0);
    let error = method.clone().max_steps(3).condition(&x, &y).unwrap_err();
    assert!(matches!(error, Error::NotConverged { steps: 3, residual } if (residual - 0.27).abs() < 0.005), "{error}");
    let model = method.clone().tolerance(1e-8).condition(&x, &y).unwrap();
    assert_near(&model.predict_mean(&[2.125]).unwrap(), &[0.8422972], 1e-6);
    assert!(model.evidence().standard_error > 1e100 && model.evidence_gradient().is_err());

    // The steps' own residual falls without end, but rounding keeps the true one above this.
    std::assert_matches!(method.clone().tolerance(1e-14).condition(&x, &y), Err(Error::NotConverged { .. }));
    // A target of zeros takes no steps, but a variance does.
    let model = method.max_steps(3).condition(&x, &[0.0; 200]).unwrap();
    std::assert_matches!(model.predict(&[2.125]), Err(Error::NotConverged { .. }));

    let rows = Rows::at(&series(100), has_row);
    let gaps = Toeplitz::new(Rbf::default().lengthscale(0.3)).exact_gaps(0).max_steps(2).condition(&rows.x, &rows.y);
    std::assert_matches!(gaps, Err(Error::NotConverged { .. }));
}

#[test]
fn standard_errors_match_the_scatter_over_seeds() {
    let (rows, prior) = (Rows::at(&series(140), has_row), kernel("matern32(lengthscale=0.5)"));
    let by_cg = |seed| Cg::new(prior.clone()).rank(10).seed(seed).condition(&rows.x, &rows.y).unwrap();
    let by_gaps = |seed| Toeplitz::new(prior.clone()).exact_gaps(0).seed(seed).condition(&rows.x, &rows.y).unwrap();
    for models in [(0..60).map(by_cg).collect::<Vec<_>>(), (0..60).map(by_gaps).collect()] {
        let exact = [vec![rows.dense(&models[0]).report().objective], rows.dense_gradient(&models[0])].concat();
        let estimates: Vec<_> =
            models.iter().map(|model| [vec![model.evidence()], model.evidence_gradient().unwrap()].concat()).collect();
        for (index, exact) in exact.iter().enumerate() {
            let scores = estimates.iter().map(|all| (all[index].value - exact) / all[index].standard_error);
            // Student's t with 15 degrees of freedom has an sd of 1.07. Both limits are about four standard errors.
            assert_near(&[scores.clone().sum::<f64>() / 60.0], &[0.0], 0.56);
            assert_near(&[(scores.map(|score| score * score).sum::<f64>() / 60.0).sqrt()], &[1.07], 0.45);
        }
    }
}

#[test]
fn default_variances_are_never_too_small_nor_a_thousandth_too_large() {
    let (rows, queries) = (Rows::at(&scattered(500), |i| i < 400), Rows::at(&scattered(500), |i| i >= 400).x);
    let known: Vec<f64> = (0..400).map(|i| f64::from(i % 3) * 0.01).collect();
    let (method, data) = (Cg::new(Matern32::default()).noise(1e-3).rank(30), rows.data().with_noise(&known).unwrap());
    let found = method.fit_data(data, Hyperparameters::Keep).unwrap().predict(&queries).unwrap();
    let exact = Exact::from(method.settings().clone())
        .fit_data(data, Hyperparameters::Keep)
        .unwrap()
        .predict(&queries)
        .unwrap();
    assert!(
        found.variance.iter().zip(&exact.variance).all(|(found, exact)| (-1e-9..1e-3).contains(&(found / exact - 1.0)))
    );
    assert_near(&found.mean, &exact.mean, 1e-4);
}

/// Unpreconditioned, these take from 300 to over 5,000 steps.
#[test]
fn a_wide_gap_takes_few_steps() {
    let (plane, line) = (grid(&[40, 36]), series(900));
    let plane = Rows::at(&plane, |i| i % 7 != 3 && (plane[i][0] - 7.0).hypot(plane[i][1] - 8.0) > 5.0);
    let line = Rows::at(&line, |i| i % 7 != 3 && !(200..600).contains(&i));
    for name in ["matern12", "matern52", "rbf"] {
        let factor = kernel(&format!("{name}(lengthscale=3, variance=1)"));
        let on_plane = Kronecker::new(Kronecker::product_of(factor.clone(), 2)).noise(1e-3);
        let on_line = Toeplitz::new(factor).noise(1e-3);
        for (model, rows) in [
            (on_plane.exact_gaps(0).max_steps(100).condition(&plane.x, &plane.y).unwrap(), &plane),
            (on_line.exact_gaps(0).max_steps(100).condition(&line.x, &line.y).unwrap(), &line),
        ] {
            assert_estimates(model.evidence(), rows.dense(&model).report().objective);
        }
    }
}
