//! Searches among whole numbers and levels.

use sparsegp::*;

/// The inputs are a dose, a count, and the indicators of three levels and an unseen one.
const BOUNDS: [(f64, f64); 6] = [(0.0, 1.0), (0.5, 12.5), (0.0, 1.0), (0.0, 1.0), (0.0, 1.0), (0.0, 1.0)];

fn build_point(dose: f64, count: f64, level: usize) -> [f64; 6] {
    let indicator = |index| f64::from(level == index);
    [dose, count, indicator(0), indicator(1), indicator(2), 0.0]
}

/// The best dose depends on the count and the level, so rounding a relaxed optimum misses it.
fn fit_trials(gp: Gp) -> Model {
    let x: Vec<_> = (0..36).map(|i| build_point(i as f64 * 0.618 % 1.0, (i * 5 % 11 + 1) as f64, i % 3)).collect();
    let cost =
        |x: &[f64; 6]| 4.0 * (x[0] - 0.08 * x[1] + 0.2 * x[3]).powi(2) + 0.02 * (x[1] - 6.5).powi(2) - 0.3 * x[3];
    let y: Vec<f64> = x.iter().map(cost).collect();
    gp.kernel(parse_kernel("rbf(lengthscale=[0.5, 5, 2, 2, 2, 2])").unwrap()).noise(1e-3).condition(&x, &y).unwrap()
}

fn build_search(bounds: [(f64, f64); 6]) -> Search {
    Search::within(bounds).integer_inputs([1]).indicator_groups(std::iter::once(2..6))
}

fn list_rows(points: &Mat<f64>) -> Vec<Vec<f64>> {
    points.row_iter().map(|row| row.iter().copied().collect()).collect()
}

#[test]
fn a_mixed_suggestion_is_as_good_as_any_allowed_point() {
    let model = fit_trials(Gp::new(Method::Exact));
    let compute_best_bound = |x: &[[f64; 6]]| {
        let Prediction { mean, variance, .. } = model.predict(x).unwrap();
        mean.iter().zip(variance).map(|(mean, variance)| mean - 2.0 * variance.sqrt()).fold(f64::INFINITY, f64::min)
    };
    let grid: Vec<_> =
        (0..36 * 201).map(|i| build_point((i / 36) as f64 / 200.0, (i % 12 + 1) as f64, i / 12 % 3)).collect();
    let found = build_search(BOUNDS).acquisition(Acquisition::ConfidenceBound).suggest(&model, 1).unwrap();
    assert!(compute_best_bound(&[std::array::from_fn(|k| found[(0, k)])]) <= compute_best_bound(&grid) + 1e-9);
}

#[test]
fn batches_are_allowed_and_distinct() {
    let model = fit_trials(Gp::new(Method::Exact));
    for &acquisition in Acquisition::ALL {
        let rows = list_rows(&build_search(BOUNDS).acquisition(acquisition).suggest(&model, 2).unwrap());
        for row in &rows {
            let count = row[1].round().clamp(1.0, 12.0);
            assert!((0..3).any(|level| row[..] == build_point(row[0], count, level)), "{acquisition}: {row:?}");
        }
        assert_ne!(rows[0], rows[1]);
    }
}

#[test]
fn bounds_select_a_level_and_limit_the_count() {
    let (model, mut bounds) = (fit_trials(Gp::new(Method::Exact)), BOUNDS);
    (bounds[0], bounds[1], bounds[4]) = ((0.3, 0.3), (2.0, 4.0), (1.0, 1.0));
    let mut rows = list_rows(&build_search(bounds).suggest(&model, 3).unwrap());
    rows.sort_by(|a, b| a[1].total_cmp(&b[1]));
    assert_eq!(rows, [2.0, 3.0, 4.0].map(|count| build_point(0.3, count, 2)));
    let get_error = |search: Search| search.suggest(&model, 4).unwrap_err().to_string();
    assert!(get_error(build_search(bounds)).contains("at most 3"));
    assert!(get_error(build_search(BOUNDS).integer_inputs([6])).contains("integer_inputs"));
    assert!(get_error(build_search(BOUNDS).indicator_groups([2..5, 4..6])).contains("indicator_groups"));
    assert!(get_error(build_search(bounds).integer_inputs([0])).contains("no whole number"));
    bounds[3] = (1.0, 1.0);
    assert!(get_error(build_search(bounds)).contains("no level"));
}

#[test]
fn only_a_noisy_model_measures_a_whole_number_again() {
    let (x, y) = ([1.0, 2.0, 4.0, 7.0], [0.0, 1.0, 2.0, 3.0]);
    let search = Search::within([(1.0, 7.0)]).integer_inputs([0]);
    let fit = |noise| {
        let gp = Gp::new(Method::Exact).kernel(Matern52::default().lengthscale(1.0)).noise(noise);
        gp.log_inputs(vec![0]).condition(&x, &y).unwrap()
    };
    let mut batch = search.suggest(&fit(0.0), 3).unwrap().col_as_slice(0).to_vec();
    batch.sort_by(f64::total_cmp);
    assert_eq!(batch, [3.0, 5.0, 6.0]);
    assert!(search.suggest(&fit(0.0), 4).unwrap_err().to_string().contains("at most 3"));
    assert_eq!(search.suggest(&fit(0.1), 1).unwrap()[(0, 0)], 1.0);
}
