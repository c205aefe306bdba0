use std::f64::consts::TAU;

use sparsegp::faer::Side;
use sparsegp::faer::linalg::solvers::Solve;
use sparsegp::*;

use super::{KERNEL, Rows, build_both};
use crate::support::*;

/// The covariance that conditioning each row on its nearest earlier ones implies, by the definition.
fn imply_covariance(covariance: &Mat<f64>, x: &Mat<f64>, neighbors: usize) -> Mat<f64> {
    let (n, mut implied) = (x.nrows(), Mat::zeros(x.nrows(), x.nrows()));
    for i in 0..n {
        let distance = |j: usize| ((x[(i, 0)] - x[(j, 0)]) / 0.9).hypot((x[(i, 1)] - x[(j, 1)]) / 1.4);
        let mut nearest: Vec<usize> = (0..i).collect();
        nearest.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        nearest.truncate(neighbors);
        let cross = Mat::from_fn(nearest.len(), 1, |a, _| covariance[(nearest[a], i)]);
        let among = Mat::from_fn(nearest.len(), nearest.len(), |a, b| covariance[(nearest[a], nearest[b])]);
        let weights = among.llt(Side::Lower).unwrap().solve(&cross);
        for j in 0..=i {
            let regressed: f64 = nearest.iter().enumerate().map(|(a, &row)| weights[(a, 0)] * implied[(row, j)]).sum();
            let own = if j == i { covariance[(i, i)] - (weights.transpose() * &cross)[(0, 0)] } else { 0.0 };
            (implied[(i, j)], implied[(j, i)]) = (regressed + own, regressed + own);
        }
    }
    implied
}

fn compute_log_density(covariance: &Mat<f64>, y: &Mat<f64>) -> f64 {
    let factor = covariance.llt(Side::Lower).unwrap();
    let log_determinant: f64 = factor.L().diagonal().column_vector().iter().map(|it| (TAU * it * it).ln()).sum();
    -0.5 * (y.ncols() as f64 * log_determinant + (y.transpose() * factor.solve(y)).diagonal().column_vector().sum())
}

#[test]
fn the_evidence_equals_its_definition() {
    let (rows, kernel, points) = (Rows::new(90), parse_kernel(KERNEL).unwrap(), normals(6, 2, 9));
    let mut covariance = kernel.matrix(&rows.x, &rows.x).unwrap();
    (0..90).for_each(|i| covariance[(i, i)] += 0.05 + rows.known_noise[i]);
    let cross = kernel.matrix(&points, &rows.x).unwrap();
    let explained =
        cross.transpose() * kernel.matrix(&points, &points).unwrap().llt(Side::Lower).unwrap().solve(&cross);
    // Sets of every size modulo the factorisation's blocks.
    for neighbors in [1, 2, 3, 7, 20] {
        for (gp, low_rank) in build_both(KERNEL, 0.05, neighbors).into_iter().zip([0.0 * &explained, explained.clone()])
        {
            let implied = imply_covariance(&(&covariance - &low_rank), &rows.x, neighbors) + low_rank;
            let found = rows.condition(&gp.option("ordering", "input").unwrap()).report().objective;
            assert_close(found, compute_log_density(&implied, &rows.y), 1e-6);
        }
    }
}

#[test]
fn the_gradient_matches_differences_for_every_kind_of_kernel() {
    let (rows, run) = (Rows::new(70), Run::default());
    let kernels = [
        "matern12",
        "rq(lengthscale=0.8) + white",
        "rbf[1] * periodic(period=2.5)[0] + linear + constant",
        "matern52 * (constant + white) + linear[0] * white",
    ];
    for (kernel, points) in kernels.into_iter().flat_map(|it| [(it, None), (it, Some(normals(5, 2, 9)))]) {
        let prior = gp(Method::Vecchia, kernel, 0.05).settings.prior.resolve(rows.data()).unwrap();
        let mut conditioning = Conditioning::default();
        conditioning.neighbors = 7;
        let mut evidence = conditioning.build_evidence(prior, rows.data(), points, &run).unwrap();
        let (value, gradient) = evidence.value_and_gradient(rows.data(), &run).unwrap();
        assert_close(value, evidence.evaluate(rows.data(), None, &run).unwrap(), 1e-9);
        let differentiate = |index: usize| {
            let [above, below] = [1e-5_f64, -1e-5].map(|step| {
                let mut moved = evidence.clone();
                moved.params_mut()[index].set(evidence.params()[index].value() * step.exp());
                moved.evaluate(rows.data(), None, &run).unwrap()
            });
            (above - below) / 2e-5
        };
        assert_all_close(&gradient, &(0..gradient.len()).map(differentiate).collect::<Vec<_>>(), 1e-7);
    }
}

#[test]
fn one_neighbor_is_exact_for_matern12_on_ordered_times_without_noise() {
    let ((x, y), kernel) = (series(200, 10.0, 1.0, 0.3), "matern12(lengthscale=2, variance=1.5)");
    let vecchia = gp(Method::Vecchia, kernel, 0.0).size(1).option("ordering", "input").unwrap();
    assert_close(objective(&vecchia, &x, &y), objective(&gp(Method::Exact, kernel, 0.0), &x, &y), 1e-7);
}

/// With a zero target the evidence is −½ log |2πC|. The mean of yᵀC⁻¹y under the exact GP is n for every Vecchia
/// approximation, so that the KL is the exact evidence less the approximate one.
#[test]
fn more_neighbors_never_raise_the_kl_from_the_exact_gp() {
    let (x, zeros) = (normals(150, 2, 1), vec![0.0; 150]);
    let exact = objective(&gp(Method::Exact, KERNEL, 0.05), &x, &zeros);
    for ordering in ["maxmin", "random", "input"] {
        let compute_kl = |m: usize| {
            exact
                - objective(
                    &gp(Method::Vecchia, KERNEL, 0.05).size(m).option("ordering", ordering).unwrap(),
                    &x,
                    &zeros,
                )
        };
        let divergences: Vec<f64> = (1..=30).chain([60, 149]).map(compute_kl).collect();
        assert!(divergences.is_sorted_by(|fewer, more| *more <= fewer + 1e-9), "{ordering}: {divergences:?}");
        assert!(divergences[0] > 10.0 && divergences[31].abs() < 1e-7, "{ordering}: {divergences:?}");
    }
}

#[test]
fn the_evidence_does_not_depend_on_the_threads() {
    let rows = Rows::new(1500);
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let evaluation = pool.install(|| build_both(KERNEL, 0.05, 10)[0].evaluate_objective(rows.data()).unwrap());
        (evaluation.value, evaluation.gradient)
    });
    assert_eq!(one, three);
}
