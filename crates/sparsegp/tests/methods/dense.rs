//! The methods written as dense n x n formulas with faer's own solvers, to check the streaming ones against.

use sparsegp::faer::Side;
use sparsegp::faer::linalg::solvers::Solve;
use sparsegp::*;

use crate::support::*;

pub fn solve(matrix: &Mat<f64>, right: &Mat<f64>) -> Mat<f64> {
    matrix.llt(Side::Lower).unwrap().solve(right)
}

pub fn plus_diagonal(mut matrix: Mat<f64>, diagonal: impl Fn(usize) -> f64) -> Mat<f64> {
    (0..matrix.nrows()).for_each(|i| matrix[(i, i)] += diagonal(i));
    matrix
}

pub fn log_density(covariance: &Mat<f64>, y: &Mat<f64>) -> f64 {
    let factor = covariance.llt(Side::Lower).unwrap();
    let log_determinant: f64 = (0..y.nrows()).map(|i| (std::f64::consts::TAU * factor.L()[(i, i)].powi(2)).ln()).sum();
    let squares: f64 = entries(y).iter().zip(entries(&factor.solve(y))).map(|(a, b)| a * b).sum();
    -0.5 * (y.ncols() as f64 * log_determinant + squares)
}

/// Sizes that span several blocks, panels and threads, with two targets and noise per row.
#[test]
fn many_blocks_match_the_dense_formulas() {
    let (n, text) = (1003, "matern52(lengthscale=[0.9, 1.4, 2], variance=1.3)");
    let (x, y, z, queries) = (normals(n, 3, 1), normals(n, 2, 2), normals(131, 3, 3), normals(901, 3, 4));
    let (kernel, known) = (parse_kernel(text).unwrap(), (0..n).map(|i| 0.01 * (i % 7) as f64).collect::<Vec<_>>());
    let k = |a: &Mat<f64>, b: &Mat<f64>| kernel.matrix(a, b).unwrap();
    let q = |a: &Mat<f64>| k(a, &z) * solve(&k(&z, &z), &k(&z, &x));
    let data = Data::new(&x, &y).unwrap().with_noise(&known).unwrap();
    for method in [Method::Exact, Method::Fitc, Method::Vfe, Method::Svgp] {
        let (own, cross) = if method == Method::Exact { (k(&x, &x), k(&queries, &x)) } else { (q(&x), q(&queries)) };
        let missed: Vec<f64> = (0..n).map(|i| 1.3 - own[(i, i)]).collect();
        let covariance = plus_diagonal(own, |i| 0.2 + known[i] + if method == Method::Fitc { missed[i] } else { 0.0 });
        let penalty: f64 = (0..n).filter(|_| method != Method::Fitc).map(|i| missed[i] / (0.2 + known[i])).sum();
        let model = gp_at(method, text, 0.2, &z).fit_data(data, Hyperparameters::Keep).unwrap();
        assert_all_close(&[model.report().objective], &[log_density(&covariance, &y) - penalty], 1e-9);

        let (prediction, mean) = (model.predict(&queries).unwrap(), &cross * solve(&covariance, &y));
        let joint = k(&queries, &queries) - &cross * solve(&covariance, &cross.transpose().to_owned());
        assert_all_close(&prediction.mean, &entries(&mean.transpose().to_owned()), 1e-7);
        assert_all_close(&model.predict_mean(&queries).unwrap(), &prediction.mean, 1e-12);
        assert_all_close(&prediction.variance, &(0..901).map(|i| joint[(i, i)]).collect::<Vec<_>>(), 1e-8);
        assert_all_close(&entries(&model.covariance(&queries).unwrap()), &entries(&joint), 1e-8);
    }
}

#[test]
fn the_fourier_gp_is_regression_on_its_features() {
    let ((x, y), queries) = (wave(500, 2, 0), normals(9, 2, 1));
    for m in [40, 41] {
        let rff =
            Rff::new(Matern32::default().lengthscale([1.0, 2.0]).variance(2.0)).features(m).noise(0.1).mean(Mean::Zero);
        let (model, map) = (rff.condition(&x, &y).unwrap(), rff.feature_map(&x).unwrap());
        let (features, at_queries) = (map.transform(&x).unwrap(), map.transform(&queries).unwrap());
        assert_eq!(features.ncols(), m);
        assert_close(
            model.report().objective,
            log_density(&plus_diagonal(&features * features.transpose(), |_| 0.1), &y),
            1e-8,
        );
        let precision = plus_diagonal(features.transpose() * &features * 10.0, |_| 1.0);
        let (prediction, joint) =
            (model.predict(&queries).unwrap(), &at_queries * solve(&precision, &at_queries.transpose().to_owned()));
        assert_all_close(
            &prediction.mean,
            &entries(&(&at_queries * solve(&precision, &(features.transpose() * &y * 10.0)))),
            1e-10,
        );
        assert_all_close(&prediction.variance, &(0..9).map(|i| joint[(i, i)]).collect::<Vec<_>>(), 1e-10);
    }
}
