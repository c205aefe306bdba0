use sparsegp_core::Run;
use sparsegp_core::blocks::BLOCK_ROWS;
use sparsegp_lowrank::Approximation;
use sparsegp_lowrank::engine::SufficientStatistics;

use crate::dense::compute_features;
use crate::support::{APPROXIMATIONS, Problem, ROUNDING, SIZES, assert_close, draw_points, for_each_pool};

/// The upper triangle of the Gram matrix, and then the projections, column by column.
fn list_entries(statistics: &SufficientStatistics) -> Vec<f64> {
    let gram = statistics.gram.view();
    let upper = (0..gram.ncols()).flat_map(|j| (0..=j).map(move |i| gram[(i, j)]));
    upper.chain(statistics.projected.col_iter().flat_map(|column| column.iter().copied())).collect()
}

/// Also compares the objectives, which depend on the scalar statistics.
#[track_caller]
fn assert_equivalent(actual: &SufficientStatistics, expected: &SufficientStatistics) {
    assert_close(&list_entries(actual), &list_entries(expected), ROUNDING);
    let [actual, expected] = [actual, expected].map(|statistics| statistics.solve(&Run::default()).unwrap().objective);
    assert_close(&[actual], &[expected], ROUNDING);
}

#[test]
fn statistics_of_disjoint_rows_add() {
    let (row_count, run) = (2 * BLOCK_ROWS + 1, Run::default());
    for problem in Problem::list_variants(row_count) {
        for model in APPROXIMATIONS.map(|approximation| problem.build_model(approximation, 25)) {
            let basis = model.basis(&run).unwrap();
            let compute =
                |rows| model.evaluator(&basis, &run).compute_statistics(problem.data().block(rows), false).unwrap();
            let expected = compute(0..row_count);
            for split in [0, 1, BLOCK_ROWS - 1, BLOCK_ROWS, BLOCK_ROWS + 1, row_count] {
                let mut actual = compute(0..split);
                actual.scale_and_add(1.0, &compute(split..row_count), 1.0);
                assert_equivalent(&actual, &expected);
            }
            let mut combination = expected.clone();
            combination.scale_and_add(0.25, &expected, 0.75);
            assert_equivalent(&combination, &expected);
        }
    }
}

#[test]
fn deferred_whitening_gives_the_same_statistics_at_every_size() {
    let run = Run::default();
    for (row_count, point_count) in SIZES {
        for problem in Problem::list_variants(row_count) {
            let model = problem.build_model(Approximation::Vfe, point_count);
            let basis = model.basis(&run).unwrap();
            let compute =
                |is_deferred| model.evaluator(&basis, &run).compute_statistics(problem.data(), is_deferred).unwrap();
            for_each_pool(|| assert_equivalent(&compute(true), &compute(false)));
        }
    }
}

#[test]
fn site_statistics_match_naive_sums() {
    let run = Run::default();
    for (n, m) in SIZES {
        let (problem, shifts) = (Problem::new(n, 1), draw_points(n, 5));
        let model = problem.build_model(Approximation::Vfe, m);
        let (basis, rows) = (model.basis(&run).unwrap(), compute_features(&model, problem.data().x()));
        let precisions: Vec<f64> = (0..n).map(|row| (row % 5) as f64).collect();
        let gram =
            |i: usize, j: usize| (0..n).map(|row| precisions[row] * rows[row].0[i] * rows[row].0[j]).sum::<f64>();
        let projected = |j: usize, t| (0..n).map(|row| rows[row].0[j] * shifts[(row, t)]).sum::<f64>();
        let upper = (0..m).flat_map(|j| (0..=j).map(move |i| gram(i, j)));
        let expected: Vec<f64> = upper.chain((0..2).flat_map(|t| (0..m).map(move |j| projected(j, t)))).collect();
        for_each_pool(|| {
            for data in problem.layouts() {
                let actual = model.evaluator(&basis, &run).site_statistics(data, &precisions, shifts.as_ref()).unwrap();
                assert_close(&list_entries(&actual), &expected, ROUNDING);
            }
        });
    }
}
