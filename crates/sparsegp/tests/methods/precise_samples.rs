//! Sampled functions of a posterior whose variance is a tiny fraction of the prior's.

use sparsegp::*;

use crate::support::*;

#[test]
fn paths_have_the_sd_of_a_noise_free_posterior() {
    const COUNT: usize = 200;
    let (x, y) = series(24, 4.0, 1.0, 0.0);
    let queries = [0.13, 1.37, 2.6, 4.11, 5.4];
    for kernel in [
        "matern52(lengthscale=8)",
        "matern32(lengthscale=30)",
        "rbf(lengthscale=0.7)",
        "rq(lengthscale=0.7, alpha=500)",
    ] {
        let model = gp(Method::Exact, kernel, 1e-11).condition(&x, &y).unwrap();
        let (draws, expected) =
            (model.paths(COUNT, 1).unwrap().at(&queries).unwrap(), model.predict(&queries).unwrap());
        let mut squares = 0.0;
        for (i, row) in draws.row_iter().enumerate() {
            squares += row.iter().map(|draw| (draw - expected.mean[i]).powi(2) / expected.variance[i]).sum::<f64>();
        }
        let ratio = (squares / (COUNT * queries.len()) as f64).sqrt();
        assert!((0.9..1.1).contains(&ratio), "{kernel}: {ratio}");
    }
}
