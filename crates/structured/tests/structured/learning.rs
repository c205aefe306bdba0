use crate::*;

/// How far below the dense GP's optimum a model's hyperparameters are, in nats.
fn shortfall(method: &impl Estimator<Fitted = StructuredGp>, rows: &Rows) -> f64 {
    let model = method.fit(&rows.x, &rows.y).unwrap();
    assert!(model.report().converged(), "{:?}", model.report());
    let best = Exact::from(method.settings().clone()).fit(&rows.x, &rows.y).unwrap();
    best.report().objective - rows.dense(&model).report().objective
}

#[test]
fn exact_methods_find_the_dense_optimum() {
    for is_kept in [|_| true, has_row] {
        assert!(shortfall(&Kronecker::new(Rbf::default()).restarts(1), &Rows::at(&grid(&[11, 12]), is_kept)) < 1e-5);
        assert!(shortfall(&Toeplitz::new(Matern52::default()).restarts(1), &Rows::at(&series(200), is_kept)) < 1e-5);
    }
}

/// Probes cost about (parameters x targets) ÷ (2 x probes) nats, a third here, and the climb ends a little before that.
#[test]
fn estimates_lead_to_within_a_nat_or_two_of_it() {
    for seed in 0..3 {
        let by_cg = Cg::new(Matern52::default()).rank(40).restarts(1).seed(seed);
        let by_gaps = Toeplitz::new(Matern52::default()).exact_gaps(0).restarts(1).seed(seed);
        let lost = [
            shortfall(&by_cg, &Rows::at(&scattered(250), |_| true)),
            shortfall(&by_gaps, &Rows::at(&series(250), has_row)),
        ];
        assert!(lost.iter().all(|&lost| lost < 1.5), "seed {seed}: {lost:?}");
    }
}

#[test]
fn targets_without_noise_or_spread_are_learnt() {
    let x: Vec<f64> = (0..120).filter(|&i| i != 50).map(|i| f64::from(i) / 20.0).collect();
    for target in [f64::sin, |_| 0.7] {
        let (y, settings): (Vec<f64>, _) = (x.iter().copied().map(target).collect(), Settings::default());
        for model in [
            Toeplitz::from(settings.clone()).fit(&x, &y),
            Kronecker::from(settings.clone()).fit(&x, &y),
            Cg::from(settings).fit(&x, &y),
        ] {
            assert_near(&model.unwrap().predict(&[2.5, 3.01]).unwrap().mean, &[2.5, 3.01].map(target), 1e-4);
        }
    }
}
