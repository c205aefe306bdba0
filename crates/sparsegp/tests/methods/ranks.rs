//! Rows split among ranks, with threads for processes.

use sparsegp::*;

use crate::support::*;
use crate::thread_ranks::on_ranks;

#[test]
fn uneven_shares_give_the_same_objective_and_gradient() {
    let (x, y, z) = (normals(3001, 6, 0), normals(3001, 2, 1), normals(101, 6, 2));
    // Each share's noise is even, though the whole is not.
    let known: Vec<f64> = (0..3001).map(|row| if row < 700 { 0.3 } else { 0.0 }).collect();
    let even = Data::new(&x, &y).unwrap();
    for data in [even, even.with_noise(&known).unwrap()] {
        for approximation in [Approximation::Vfe, Approximation::Fitc, Approximation::VfeTight] {
            let evaluate = |data: Data<'_>| {
                let mut prior = Prior::default();
                prior.mean = Mean::Linear;
                let model = LowRank::on_points(prior.resolve(data).unwrap(), approximation, z.as_ref()).unwrap();
                model.with_free_points().value_and_gradient(data, &Run::default()).unwrap()
            };
            let (value, gradient) = evaluate(data);
            // The last rank has no rows at all.
            let found = on_ranks(3, data, |row| usize::from(row >= 700), evaluate);
            assert!(found.iter().all(|own| *own == found[0]));
            assert_all_close(&[found[0].0], &[value], 1e-12);
            assert_all_close(&found[0].1, &gradient, 1e-10);
        }
    }
}

#[test]
fn a_whole_fit_does_not_depend_on_the_ranks() {
    let (x, y) = wave(1001, 2, 0);
    let (data, queries) = (Data::new(&x, &y).unwrap(), normals(20, 2, 5));
    for gp in [Gp::new(Method::Vfe), Gp::new(Method::Nystrom).size(20), Gp::new(Method::Rff).size(30)] {
        // Few steps, since an optimiser magnifies rounding.
        let fit = |data: Data<'_>| gp.clone().max_evals(60).fit_data(data, Hyperparameters::Learn).unwrap();
        let alone = fit(data);
        let models = on_ranks(3, data, |row| row % 3, fit);
        for model in &models {
            // The ranks stop together. A fit alone rounds otherwise, so near the optimum it may stop at another step.
            assert_eq!(model.report().evaluations, models[0].report().evaluations);
            assert_eq!((model.size(), model.report().rows), (alone.size(), alone.report().rows));
            assert_all_close(&[model.report().objective], &[alone.report().objective], 1e-6);
            assert_predict_alike(&model.predict(&queries).unwrap(), &alone.predict(&queries).unwrap(), 1e-4);
        }
    }
}

#[test]
fn copies_count_once_wherever_they_lie() {
    // Every row comes twice. At x = 0 a third row disagrees, and among so many copies the tie there is one too.
    let mut x: Vec<f64> = (0..80).map(|row| f64::from(row / 2)).collect();
    let mut y: Vec<f64> = x.iter().map(|x| (x / 4.0).sin()).collect();
    x.push(0.0);
    y.push(0.1);
    let fit = |data: Data<'_>| Gp::default().size(8).max_evals(12).fit_data(data, Hyperparameters::Learn).unwrap();
    let data = Data::new(&x, &y).unwrap();
    for model in on_ranks(2, data, |row| row % 2, fit).into_iter().chain([fit(data)]) {
        assert_eq!((model.report().rows, model.report().duplicates), (41, 40));
    }
}

#[test]
fn copies_are_found_among_more_rows_than_one_message_holds() {
    let x: Vec<f64> = (0..60_000).map(|row| f64::from(row % 40_000)).collect();
    let y: Vec<f64> = x.iter().map(|x| (x / 9000.0).sin()).collect();
    let fit = |data: Data<'_>| Gp::default().size(4).max_evals(2).fit_data(data, Hyperparameters::Learn).unwrap();
    for model in on_ranks(2, Data::new(&x, &y).unwrap(), |row| usize::from(row >= 43_000), fit) {
        assert_eq!((model.report().rows, model.report().duplicates), (40_000, 20_000));
    }
}

#[test]
fn a_period_is_found_in_the_rows_of_all_ranks() {
    // Each rank sees one row in four, too few to show a cycle of five.
    let (x, y) = series(3000, 1.0, std::f64::consts::TAU / 5.0, 0.1);
    let period = |data: Data<'_>| sparsegp::core::Scales::of(data, &Mean::Zero).dominant_period(0).unwrap();
    on_ranks(4, Data::new(&x, &y).unwrap(), |row| row % 4, period)
        .into_iter()
        .for_each(|it| assert_close(it, 5.0, 0.01));
}

#[test]
fn other_methods_refuse_split_rows() {
    let (x, y) = set_b();
    for method in [Method::Exact, Method::Subset, Method::Svgp, Method::Cg, Method::Ep] {
        let fit = |data: Data<'_>| Gp::new(method).fit_data(data, Hyperparameters::Learn).unwrap_err().to_string();
        assert!(
            on_ranks(2, Data::new(&x, &y).unwrap(), |row| row % 2, fit)[1].contains("likelihood does not support MPI")
        );
    }
}
