//! Choosing inducing points.

use sparsegp::*;

use crate::dense::solve;
use crate::support::*;

fn choose(select: Select, kernel: &str, x: &Mat<f64>, m: usize, seed: u64) -> Mat<f64> {
    let y = Mat::<f64>::zeros(x.nrows(), 1);
    let data = Data::new(x, &y).unwrap();
    select
        .choose(&gp(Method::Vfe, kernel, 0.01).settings.prior.resolve(data).unwrap(), data, m, &Run::seeded(seed))
        .unwrap()
}

/// The prior variance of each row of `x` that the points leave unexplained, for a kernel of variance 1.
fn unexplained(kernel: &str, x: &Mat<f64>, points: MatRef<'_, f64>) -> Vec<f64> {
    let kernel = parse_kernel(kernel).unwrap();
    let cross = kernel.matrix(&points, x).unwrap();
    let solved = solve(&kernel.matrix(&points, &points).unwrap(), &cross);
    (0..x.nrows()).map(|i| 1.0 - cross.col(i).transpose() * solved.col(i)).collect()
}

const ROUGH: &str = "matern32(lengthscale=1, variance=1)";

#[test]
fn repeated_rows_give_distinct_points() {
    let distinct = normals(7, 2, 0);
    let x = Mat::from_fn(5000, 2, |i, k| distinct[(if i < 7 { i } else { 0 }, k)]);
    for &select in Select::ALL {
        for (m, expected) in [(1, 1), (5, 5), (7, 7), (50, 7), (9999, 7)] {
            let points = choose(select, ROUGH, &x, m, 0);
            let mut firsts: Vec<u64> = points.col(0).iter().map(|value| value.to_bits()).collect();
            firsts.sort_unstable();
            firsts.dedup();
            assert_eq!((points.nrows(), firsts.len()), (expected, expected), "{select}, m = {m}");
        }
    }
}

#[test]
fn blocked_greedy_takes_the_largest_variance_each_time() {
    let x = normals(700, 3, 0);
    let points = choose(Select::Greedy, ROUGH, &x, 150, 0);
    for k in (1..150).step_by(7) {
        let largest = unexplained(ROUGH, &x, points.subrows(0, k)).into_iter().fold(0.0, f64::max);
        assert_close(unexplained(ROUGH, &points.subrows(k, 1).to_owned(), points.subrows(0, k))[0], largest, 1e-9);
    }
}

#[test]
fn blocked_random_pivots_follow_the_unexplained_variance() {
    let x = [0.0, 0.2, 0.9, 3.0].as_matrix().to_owned();
    let (draws, mut counts) = (6000, [[0.0; 4]; 4]);
    for seed in 0..draws {
        let points = choose(Select::RpCholesky, ROUGH, &x, 2, seed);
        let [first, second] = [0, 1].map(|j| x.col(0).iter().position(|value| *value == points[(j, 0)]).unwrap());
        counts[first][second] += 1.0 / draws as f64;
    }
    for (first, found) in counts.iter().enumerate() {
        let variances = unexplained(ROUGH, &x, x.subrows(first, 1));
        let total: f64 = variances.iter().sum();
        // Four standard errors of the largest share.
        found.iter().zip(&variances).for_each(|(found, variance)| assert_close(*found, 0.25 * variance / total, 0.018));
    }
}

#[test]
fn pivoting_stops_at_the_kernels_rank() {
    for select in [Select::Greedy, Select::RpCholesky] {
        assert_eq!(choose(select, "linear", &normals(300, 4, 0), 50, 0).nrows(), 4);
    }
}

#[test]
fn informed_choices_beat_uniform_on_clustered_rows() {
    let wide = normals(1500, 2, 0);
    let x = Mat::from_fn(1500, 2, |i, k| wide[(i, k)] * if i % 5 == 0 { 2.0 } else { 0.05 });
    let missed = |select| unexplained(ROUGH, &x, choose(select, ROUGH, &x, 60, 0).as_ref()).iter().sum::<f64>();
    for &select in &Select::ALL[1..] {
        assert!(missed(select) < 0.7 * missed(Select::Uniform), "{select}");
    }
}

#[test]
fn kmeans_measures_in_lengthscales() {
    let points = choose(Select::KMeans, "rbf(lengthscale=[0.1, 100], variance=1)", &normals(2000, 2, 0), 8, 0);
    assert!(points.col(0).norm_max() > 1.5 && points.col(1).norm_max() < 0.3, "{points:?}");
}

#[test]
fn methods_with_the_same_choice_get_the_same_points() {
    let (x, y) = wave(300, 2, 0);
    let points = |method| {
        let mut gp = gp(method, ROUGH, 0.1).size(12).seed(3);
        gp = gp.option("select", "leverage").unwrap();
        gp.condition(&x, &y).unwrap().inducing_points().unwrap().to_owned()
    };
    assert!(INDUCING.iter().all(|&method| points(method) == points(Method::Vfe)));
}
