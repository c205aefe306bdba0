//! The methods check each other, on seeded random problems.

use proptest::prelude::*;
use sparsegp::*;

use crate::dense::{plus_diagonal, solve};
use crate::support::*;

fn kernels() -> impl Strategy<Value = String> {
    let names = prop::sample::select(vec!["rbf", "matern12", "matern32", "matern52", "rq"]);
    let extras =
        prop::sample::select(vec!["", " + linear(variance=0.1)", " * periodic(period=3, lengthscale=2, variance=1)"]);
    (names, 0.3..3.0, extras)
        .prop_map(|(name, lengthscale, extra)| format!("{name}(lengthscale={lengthscale}, variance=1){extra}"))
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn with_every_row_inducing_each_method_is_exact(kernel in kernels(), noise in 0.01..1.0, n in 2..70_usize, d in 1..4_usize, seed: u64) {
        let ((x, y), queries) = (wave(n, d, seed), normals(5, d, seed ^ 1));
        let exact = gp(Method::Exact, &kernel, noise).condition(&x, &y).unwrap();
        let expected = exact.predict(&queries).unwrap();
        for method in INDUCING {
            let model = gp_at(method, &kernel, noise, &x).condition(&x, &y).unwrap();
            let found = model.predict(&queries).unwrap();
            assert_close(model.report().objective, exact.report().objective, 1e-5);
            for i in 0..5 {
                assert_close(found.mean[i], expected.mean[i], 1e-5);
                assert_close(found.variance[i], expected.variance[i], 1e-5);
            }
        }
    }

    #[test]
    fn the_bounds_bracket_the_evidence_and_rise_with_each_point(kernel in kernels(), noise in 0.01..1.0, d in 1..4_usize, seed: u64) {
        let ((x, y), z) = (wave(60, d, seed), normals(12, d, seed ^ 1));
        let (evidence, mut last) = (objective(&gp(Method::Exact, &kernel, noise), &x, &y), f64::NEG_INFINITY);
        for m in 1..=12 {
            let [plain, tight] = [Method::Vfe, Method::VfeTight].map(|method| gp_at(method, &kernel, noise, &z.subrows(0, m)).condition(&x, &y).unwrap());
            let (bound, bracket) = (plain.report().objective, tight.as_low_rank().unwrap().bracket().unwrap().unwrap());
            // The slack is for the jitter, which follows the mean diagonal of K_uu.
            prop_assert!([last - 1e-5, bound, bracket.lower + 1e-9, evidence + 1e-8, bracket.upper + 1e-5].is_sorted());
            last = bound;
        }
    }

    #[test]
    fn minibatches_reach_the_collapsed_solution(kernel in kernels(), batch in 1..90_usize, seed: u64) {
        let ((x, y), z) = (wave(80, 2, seed), normals(9, 2, seed ^ 1));
        let mut svgp = gp_at(Method::Svgp, &kernel, 0.1, &z).seed(seed);
        svgp = svgp.option("batch", batch).unwrap();
        let (svgp, vfe) = (svgp.condition(&x, &y).unwrap(), gp_at(Method::Vfe, &kernel, 0.1, &z).condition(&x, &y).unwrap());
        assert_close(svgp.report().objective, vfe.report().objective, 1e-8);
        assert_predict_alike(&svgp.predict(&x).unwrap(), &vfe.predict(&x).unwrap(), 1e-9);
    }

    #[test]
    fn natural_gradient_steps_on_the_elbo_reach_it_too(kernel in kernels(), seed: u64) {
        let (x, y, z, run) = (normals(60, 2, seed), normals(60, 2, seed ^ 2), normals(7, 2, seed ^ 1), Run::default());
        let (data, vfe) = (Data::new(&x, &y).unwrap(), gp_at(Method::Vfe, &kernel, 0.1, &z));
        let mut model = LowRank::on_points(vfe.settings.prior.resolve(data).unwrap(), Approximation::Vfe, z.as_ref()).unwrap().with_free_points();
        let mut natural = lowrank::engine::SufficientStatistics::zeros(7, 2);
        let estimate = |natural: &_, rows| Elbo::estimate(&model, &Variational::from_natural(natural, &run).unwrap(), data.block(rows), 60, &run).unwrap();
        for step in 1..=4 {
            let target = estimate(&natural, 15 * (step - 1)..15 * step).target;
            natural.scale_and_add(1.0 - 1.0 / step as f64, &target, 1.0 / step as f64);
        }
        let elbo = estimate(&natural, 0..60);
        let (bound, gradient) = model.value_and_gradient(data, &run).unwrap();
        assert_close(elbo.value, bound, 1e-7);
        assert_all_close(&elbo.gradient, &gradient, 1e-6);
    }

    #[test]
    fn the_exact_mean_is_kernel_ridge_regression(kernel in kernels(), penalty in 0.01..1.0, seed: u64) {
        let ((x, y), queries, k) = (wave(50, 2, seed), normals(6, 2, seed ^ 1), parse_kernel(&kernel).unwrap());
        let ridge = k.matrix(&queries, &x).unwrap() * solve(&plus_diagonal(k.matrix(&x, &x).unwrap(), |_| penalty), &y);
        let model = gp(Method::Exact, &kernel, penalty).condition(&x, &y).unwrap();
        assert_all_close(&model.predict_mean(&queries).unwrap(), &entries(&ridge), 1e-10);
    }

    #[test]
    fn a_linear_kernel_is_bayesian_linear_regression(variance in 0.1..5.0, noise in 0.01..1.0, seed: u64) {
        let ((x, y), queries) = (wave(40, 3, seed), normals(6, 3, seed ^ 1));
        let precision = plus_diagonal(x.transpose() * &x / noise, |_| 1.0 / variance);
        let (mean, joint) = (&queries * solve(&precision, &(x.transpose() * &y / noise)), &queries * solve(&precision, &queries.transpose().to_owned()));
        let model = gp(Method::Exact, &format!("linear(variance={variance}, offset=0)"), noise).condition(&x, &y).unwrap();
        assert_all_close(&model.predict_mean(&queries).unwrap(), &entries(&mean), 1e-9);
        assert_all_close(&entries(&model.covariance(&queries).unwrap()), &entries(&joint), 1e-9);
    }

    #[test]
    fn one_fit_gives_every_smaller_one(kernel in kernels(), seed: u64) {
        let ((x, y), (test_x, test_y), z) = (wave(90, 3, seed), wave(40, 3, seed ^ 2), normals(10, 3, seed ^ 1));
        for method in [Method::Vfe, Method::Dtc] {
            let fit = |m| gp_at(method, &kernel, 0.1, &z.subrows(0, m)).condition(&x, &y).unwrap();
            for step in fit(10).as_low_rank().unwrap().every_size(Data::new(&test_x, &test_y).unwrap()).unwrap() {
                let (alone, found) = (fit(step.m), step.scores);
                let scores = alone.score(&test_x, &test_y).unwrap();
                assert_close(step.objective, alone.report().objective, 1e-6);
                assert_all_close(&[found.rmse, found.nlpd, found.coverage], &[scores.rmse, scores.nlpd, scores.coverage], 1e-8);
            }
        }
    }
}

#[test]
fn power_ep_runs_from_vfe_to_fitc() {
    let (x, y) = set_b();
    for (power, limit) in [(1e-9, Method::Vfe), (1.0, Method::Fitc)] {
        let mut power_ep = gp_at(Method::PowerEp, UNIT_RBF, 0.01, &Z_OF_B);
        power_ep = power_ep.option("power", power).unwrap();
        assert_close(objective(&power_ep, &x, &y), objective(&gp_at(limit, UNIT_RBF, 0.01, &Z_OF_B), &x, &y), 1e-6);
    }
}

#[test]
fn threads_change_only_the_rounding_and_a_seed_gives_the_same_bits() {
    let (x, y) = wave(1500, 3, 0);
    for gp in every_method("matern52(lengthscale=1.5, variance=1)", 0.05, 150) {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| gp.condition(&x, &y).unwrap().predict(&x.subrows(0, 200)).unwrap())
        };
        let several = on(5);
        assert_predict_alike(&several, &on(1), 1e-7);
        assert_eq!(several, on(5));
    }
}
