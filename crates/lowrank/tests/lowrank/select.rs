use std::collections::HashSet;

use sparsegp_core::blocks::BLOCK_ROWS;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Data, Error, Run};
use sparsegp_lowrank::{Approximation, LowRank, Select};
use sparsegp_model::Prior;

use crate::dense::compute_features;
use crate::support::{Problem, ROUNDING, assert_close, draw_points, for_each_pool};

fn list_rows(points: MatRef<'_, f64>) -> Vec<[u64; 2]> {
    (0..points.nrows()).map(|i| [0, 1].map(|k| points[(i, k)].to_bits())).collect()
}

fn collect_distinct(points: MatRef<'_, f64>) -> HashSet<[u64; 2]> {
    list_rows(points).into_iter().collect()
}

fn compute_residual_variances(prior: &Prior, points: MatRef<'_, f64>, x: MatRef<'_, f64>) -> Vec<f64> {
    let model = LowRank::on_points(prior.clone(), Approximation::Vfe, points).unwrap();
    compute_features(&model, x).into_iter().map(|(_, residual_variance)| residual_variance).collect()
}

#[test]
fn each_method_gives_m_distinct_points_that_depend_only_on_the_seed() {
    // Pivoting proposes at most 120 rows in a round.
    for (row_count, m) in [(1, 1), (2, 1), (9, 8), (9, 9), (9, 10), (BLOCK_ROWS + 1, 120), (2 * BLOCK_ROWS + 1, 121)] {
        let problem = Problem::new(row_count, 1);
        let (prior, rows) = (problem.build_prior(), collect_distinct(problem.data().x()));
        for &select in Select::ALL {
            let choose = |data, seed| select.choose(&prior, data, m, &Run::seeded(seed)).unwrap();
            let expected = choose(problem.data(), 1);
            let distinct = collect_distinct(expected.as_ref());
            assert_eq!([expected.nrows(), distinct.len()], [m.min(row_count); 2], "{select}");
            assert!(select == Select::KMeans || distinct.is_subset(&rows), "{select}");
            for_each_pool(|| {
                for data in problem.layouts() {
                    assert_eq!(list_rows(choose(data, 1).as_ref()), list_rows(expected.as_ref()), "{select}");
                }
            });
            assert!(
                row_count < BLOCK_ROWS || collect_distinct(choose(problem.data(), 2).as_ref()) != distinct,
                "{select}"
            );
        }
    }
}

#[test]
fn duplicate_rows_give_one_point_each_and_zero_points_is_an_error() {
    let (problem, distinct, run) = (Problem::new(100, 1), draw_points(7, 8), Run::default());
    let x = Mat::from_fn(100, 2, |i, k| distinct[(i % 7, k)]);
    let (prior, data) = (problem.build_prior(), Data::from_views(x.as_ref(), problem.data().y()).unwrap());
    for &select in Select::ALL {
        let points = select.choose(&prior, data, 20, &run).unwrap();
        assert_eq!(
            (points.nrows(), collect_distinct(points.as_ref())),
            (7, collect_distinct(distinct.as_ref())),
            "{select}"
        );
        std::assert_matches!(select.choose(&prior, data, 0, &run), Err(Error::Setting { .. }));
    }
}

#[test]
fn each_greedy_point_has_the_largest_residual_variance() {
    let problem = Problem::new(BLOCK_ROWS + 1, 1);
    let (prior, data) = (problem.build_prior(), problem.data());
    let points = Select::Greedy.choose(&prior, data, 60, &Run::default()).unwrap();
    for count in 1..points.nrows() {
        let [all, next] = [data.x(), points.subrows(count, 1)]
            .map(|x| compute_residual_variances(&prior, points.get(..count, ..), x));
        assert_close(&next, &[all.into_iter().fold(0.0, f64::max)], ROUNDING);
    }
}

#[test]
fn kmeans_finds_the_means_of_separated_clusters() {
    let (problem, offsets) = (Problem::new(99, 1), draw_points(99, 9));
    let x = Mat::from_fn(99, 2, |i, k| 1000.0 * (i % 3) as f64 + offsets[(i, k)]);
    let data = Data::from_views(x.as_ref(), problem.data().y()).unwrap();
    let centres = Select::KMeans.choose(&problem.build_prior(), data, 3, &Run::default()).unwrap();
    let mut actual: Vec<[f64; 2]> = (0..3).map(|j| [centres[(j, 0)], centres[(j, 1)]]).collect();
    actual.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let expected =
        [0, 1, 2].map(|cluster| [0, 1].map(|k| (cluster..99).step_by(3).map(|i| x[(i, k)]).sum::<f64>() / 33.0));
    assert_close(actual.as_flattened(), expected.as_flattened(), ROUNDING);
}

#[test]
fn variance_weighted_methods_find_an_isolated_row_that_uniform_sampling_rarely_does() {
    let (problem, offsets) = (Problem::new(200, 1), draw_points(200, 10));
    let x = Mat::from_fn(200, 2, |i, k| if i == 77 { 50.0 } else { 1e-4 * offsets[(i, k)] });
    let (prior, data) = (problem.build_prior(), Data::from_views(x.as_ref(), problem.data().y()).unwrap());
    let count_hits = |select: Select| {
        let has_isolated_row =
            |&seed: &u64| select.choose(&prior, data, 4, &Run::seeded(seed)).unwrap().col_as_slice(0).contains(&50.0);
        (0..40).filter(has_isolated_row).count()
    };
    // The row has almost all of the residual variance and half of the leverage, so four draws find it with
    // probabilities 1, 0.93 and 0.02. The limits are four standard deviations from those.
    assert_eq!(count_hits(Select::RpCholesky), 40);
    assert!(count_hits(Select::Leverage) >= 31);
    assert!(count_hits(Select::Uniform) <= 4);
}
