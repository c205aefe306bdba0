use sparsegp::*;

const X: [f64; 6] = [0.0, 0.7, 1.1, 2.4, 3.0, 4.6];

/// A model of a sine, with its inputs and targets in units of their own.
fn model(gp: Gp, [x_unit, x_origin, y_unit]: [f64; 3]) -> Model {
    let kernel = Matern52::default().lengthscale(x_unit).variance(y_unit * y_unit);
    let (x, y) = (X.map(|x| x_origin + x_unit * x), X.map(|x| y_unit * (1.5 * x).sin()));
    gp.kernel(kernel).noise(1e-4 * y_unit * y_unit).condition(&x, &y).unwrap()
}

fn plain(gp: Gp) -> Model {
    model(gp, [1.0, 0.0, 1.0])
}

fn grid() -> Vec<f64> {
    (0..=5000).map(|i| f64::from(i) / 1000.0).collect()
}

fn best_on_grid(values: impl Iterator<Item = f64>) -> f64 {
    values.zip(grid()).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
}

#[test]
fn each_rule_finds_the_best_point_of_a_fine_grid() {
    let model = plain(Gp::default());
    let prediction = model.predict(&grid()).unwrap();
    for (sign, search) in [(-1.0, Search::within([(0.0, 5.0)])), (1.0, Search::within([(0.0, 5.0)]).maximize())] {
        let best = model.predict_mean(&X).unwrap().iter().fold(f64::MIN, |best, mean| best.max(sign * mean));
        let improvement = |gain: f64, sd: f64| {
            let nodes = (-600..600).map(|i| f64::from(i) / 100.0);
            nodes.map(|z| (gain + sd * z - best).max(0.0) * (-0.5 * z * z).exp()).sum()
        };
        let rules: [(_, &dyn Fn(f64, f64) -> f64); 3] = [
            (Acquisition::ExpectedImprovement, &improvement),
            (Acquisition::ConfidenceBound, &|gain, sd| gain + 2.0 * sd),
            (Acquisition::Variance, &|_, sd| sd),
        ];
        for (acquisition, rule) in rules {
            let moments = prediction.mean.iter().zip(&prediction.variance);
            let expected = best_on_grid(moments.map(|(mean, variance)| rule(sign * mean, variance.sqrt())));
            let found = search.clone().acquisition(acquisition).suggest(&model, 1).unwrap()[(0, 0)];
            assert!((found - expected).abs() < 2e-3, "{acquisition}: {found} for {expected}");
        }
    }
}

#[test]
fn a_later_point_of_a_batch_allows_for_the_earlier() {
    let model = plain(Gp::default());
    let batch = Search::within([(0.0, 5.0)]).acquisition(Acquisition::Variance).suggest(&model, 2).unwrap();
    let left = |x: f64| {
        let joint = model.covariance(&[batch[(0, 0)], x]).unwrap();
        joint[(1, 1)] - joint[(0, 1)].powi(2) / joint[(0, 0)]
    };
    assert!((batch[(1, 0)] - best_on_grid(grid().into_iter().map(left))).abs() < 1e-3);
}

#[test]
fn batches_are_distinct_and_within_bounds_for_every_kind_of_model() {
    for gp in [Gp::default(), Gp::new(Method::Vfe).size(3), Gp::new(Method::Rff).size(64)] {
        let model = plain(gp);
        for &acquisition in Acquisition::ALL {
            let batch = Search::within([(0.5, 4.5)]).acquisition(acquisition).suggest(&model, 3).unwrap();
            let [a, b, c] = [0, 1, 2].map(|row| batch[(row, 0)]);
            assert!([a, b, c].iter().all(|x| (0.5..=4.5).contains(x)));
            let gap = (a - b).abs().min((a - c).abs()).min((b - c).abs());
            assert!(gap > 1e-3, "{} by {acquisition}", model.method());
        }
    }
}

#[test]
fn thompson_sampling_finds_a_well_measured_minimum() {
    let x: Vec<f64> = grid().into_iter().step_by(100).collect();
    let y: Vec<[f64; 2]> = x.iter().map(|x| [(x - 1.0).powi(2), (x - 3.35).powi(2)]).collect();
    let model = Gp::default().kernel(Rbf::default().lengthscale(2.0).variance(50.0)).noise(1e-6).condition(&x, &y);
    let mut search = Search::within([(0.0, 5.0)]).acquisition(Acquisition::Thompson);
    search.target = 1;
    let batch = search.suggest(&model.unwrap(), 3).unwrap();
    assert!(batch.col(0).iter().all(|x| (x - 3.35).abs() < 0.01) && batch[(0, 0)] != batch[(1, 0)], "{batch:?}");
}

#[test]
fn suggestions_do_not_depend_on_units() {
    let suggest = |units @ [unit, origin, _]: [f64; 3]| {
        let batch = Search::within([(origin, origin + 5.0 * unit)]).suggest(&model(Gp::default(), units), 2).unwrap();
        [0, 1].map(|row| (batch[(row, 0)] - origin) / unit)
    };
    let expected = suggest([1.0, 0.0, 1.0]);
    for found in [[3600.0, 1.7e9, 1e8], [1e-9, 0.0, 1e-8]].map(suggest) {
        assert!((0..2).all(|row| (found[row] - expected[row]).abs() < 1e-4), "{found:?} for {expected:?}");
    }
}

#[test]
fn bounds_are_reached_held_and_checked() {
    let model = plain(Gp::default());
    let search = |bounds: &[(f64, f64)]| Search::within(bounds).acquisition(Acquisition::Variance).suggest(&model, 2);
    assert_eq!(search(&[(0.1, 6.3)]).unwrap()[(0, 0)], 6.3);
    assert_eq!(Search::within([(2.0, 2.0)]).suggest(&model, 1).unwrap()[(0, 0)], 2.0);
    assert!(search(&[(2.0, 2.0)]).unwrap_err().to_string().contains("count: must be at most 1"));
    for wrong in [&[(1.0, 0.0)][..], &[(0.0, f64::NAN)], &[(0.0, f64::INFINITY)], &[], &[(0.0, 1.0); 2]] {
        assert!(search(wrong).unwrap_err().to_string().contains("bounds"));
    }
}

#[test]
fn a_better_row_outside_the_bounds_does_not_mislead() {
    let x: Vec<[f64; 2]> = (0..36).map(|i| [f64::from(i % 6) / 5.0, f64::from(i / 6) / 5.0]).collect();
    let y: Vec<f64> = x.iter().map(|[a, b]| (a - 0.45).powi(2) + 5.0 * b).collect();
    let model = Gp::default().kernel(Rbf::default()).fit(&x, &y).unwrap();
    for held in [0.7, 0.8] {
        let next = Search::within([(0.0, 1.0), (held, held)]).suggest(&model, 1).unwrap();
        assert!((next[(0, 0)] - 0.45).abs() < 0.01, "{next:?}");
    }
}

#[test]
fn a_noise_free_optimum_in_a_corner_is_not_repeated() {
    let x: Vec<[f64; 2]> = (0..9).map(|i| [f64::from(i % 3) / 2.0, f64::from(i / 3) / 2.0]).collect();
    let y: Vec<f64> = x.iter().map(|[a, b]| a + 2.0 * b).collect();
    let model = Gp::new(Method::Exact).kernel(Matern52::default()).fit(&x, &y).unwrap();
    for &acquisition in Acquisition::ALL {
        let batch = Search::within([(0.0, 1.0); 2]).acquisition(acquisition).suggest(&model, 3).unwrap();
        let mut taken = x.clone();
        for point in batch.row_iter() {
            let is_apart = |[a, b]: &[f64; 2]| (point[0] - a).abs().max((point[1] - b).abs()) > 1e-3;
            assert!(taken.iter().all(is_apart), "{acquisition}: {batch:?}");
            taken.push([point[0], point[1]]);
        }
    }
}

#[test]
fn a_measurement_that_repeated_exactly_is_not_proposed_again() {
    let (x, y) = ([0.0, 0.0, 0.3, 0.5, 0.7, 1.0], [0.0, 0.0, 1.0, 1.2, 2.1, 3.0]);
    let gp = Gp::new(Method::Exact).kernel(Rbf::default().lengthscale(Param::fixed(3.0))).noise(Param::fixed(0.05));
    let suggest = |from: usize| {
        Search::within([(0.0, 1.0)]).suggest(&gp.fit(&x[from..], &y[from..]).unwrap(), 1).unwrap()[(0, 0)]
    };
    assert!(suggest(1) == 0.0 && suggest(0) > 0.01, "{}, {}", suggest(1), suggest(0));
}
