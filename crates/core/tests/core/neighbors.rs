use sparsegp_core::Run;
use sparsegp_core::faer::Mat;
use sparsegp_core::neighbors::{Candidates, KdTree};

use crate::support::draw_matrix;

/// Points on a coarse grid, so that many are equal and many distances tie; and points without ties.
fn list_point_sets(count: usize, dimensions: usize) -> [Mat<f64>; 2] {
    let scattered = draw_matrix(count, dimensions, 1);
    [Mat::from_fn(count, dimensions, |i, k| (4.0 * scattered[(i, k)]).round()), scattered]
}

fn get_row(points: &Mat<f64>, row: usize) -> Vec<f64> {
    points.row(row).iter().copied().collect()
}

fn measure_distance(points: &Mat<f64>, row: usize, query: &[f64]) -> f32 {
    points.row(row).iter().zip(query).map(|(a, b)| (a - b) * (a - b)).sum::<f64>() as f32
}

#[test]
fn the_nearest_points_equal_brute_force() {
    for (count, dimensions) in [(1, 2), (33, 1), (100, 0), (1500, 1), (5000, 2), (700, 8), (300, 30)] {
        for (points, query_count) in
            list_point_sets(count, dimensions).iter().flat_map(|it| [(it, 1), (it, usize::MAX)])
        {
            let tree = KdTree::new(points.as_ref(), query_count);
            for row in (0..count).step_by(1 + count / 12) {
                // A point of the set, and one far outside it.
                let queries = [get_row(points, row), get_row(points, row).iter().map(|it| it + 20.0).collect()];
                for candidates in [Candidates::All, Candidates::Before(row as u32), Candidates::Except(row as u32)] {
                    let is_candidate = |&other: &usize| match candidates {
                        Candidates::All => true,
                        Candidates::Before(_) => other < row,
                        Candidates::Except(_) => other != row,
                    };
                    let expected = queries.each_ref().map(|query| {
                        let mut rows: Vec<usize> = (0..count).filter(is_candidate).collect();
                        rows.sort_by_cached_key(|&other| measure_distance(points, other, query).to_bits());
                        rows
                    });
                    for neighbor_count in [0, 1, 7, 70] {
                        for (found, expected) in
                            tree.find_nearest(&queries.concat(), &[candidates; 2], neighbor_count).iter().zip(&expected)
                        {
                            let found: Vec<usize> = found.iter().map(|neighbor| neighbor.index() as usize).collect();
                            assert_eq!(
                                found,
                                expected[..neighbor_count.min(expected.len())],
                                "{count} x {dimensions}, {candidates:?}"
                            );
                        }
                    }
                }
            }
        }
    }
}

#[test]
fn the_maxmin_ordering_equals_brute_force() {
    for (count, dimensions) in [(1, 1), (70, 0), (400, 1), (700, 2), (200, 30)] {
        for points in list_point_sets(count, dimensions) {
            let centre = vec![0.1; dimensions];
            let first = (0..count).min_by_key(|&row| measure_distance(&points, row, &centre).to_bits());
            let (mut expected, mut distances, mut next) =
                (Vec::new(), vec![Some(f32::INFINITY.to_bits()); count], first);
            while let Some(row) = next {
                let point = get_row(&points, row);
                expected.push(row);
                distances[row] = None;
                for (other, distance) in distances.iter_mut().enumerate() {
                    *distance = distance.map(|it| it.min(measure_distance(&points, other, &point).to_bits()));
                }
                next =
                    (0..count).rev().filter(|&other| distances[other].is_some()).max_by_key(|&other| distances[other]);
            }
            let found = KdTree::new(points.as_ref(), usize::MAX).order_maxmin(&centre, &Run::default());
            assert_eq!(found, Ok(expected), "{count} x {dimensions}");
        }
    }
}

#[test]
fn an_ordering_that_stops_early_still_lists_every_point_once() {
    let (count, points) = (10_000, draw_matrix(10_000, 20, 1));
    let mut order = KdTree::new(points.as_ref(), usize::MAX).order_maxmin(&[0.0; 20], &Run::default()).unwrap();
    order.sort_unstable();
    assert!(order.into_iter().eq(0..count));
}
