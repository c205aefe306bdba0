//! Predictions, updates, bounds and nested sizes of a conditioned model.

use sparsegp_core::blocks::BLOCK_ROWS;
use sparsegp_core::{Data, Error, Run};
use sparsegp_lowrank::{Approximation, LowRank, LowRankGp};
use sparsegp_model::Report;

use crate::dense::{DenseFactor, DenseModel, evaluate_kernel};
use crate::support::{APPROXIMATIONS, Problem, ROUNDING, assert_close, draw_points, for_each_pool};

fn condition(model: &LowRank, data: Data<'_>) -> LowRankGp {
    let (run, mut report) = (Run::default(), Report::default());
    let basis = model.basis(&run).unwrap();
    let statistics = model.evaluator(&basis, &run).compute_statistics(data, false).unwrap();
    report.rows = data.rows();
    LowRankGp::from_statistics(model.prior.clone(), model.approximation, basis, statistics, true, report, &run).unwrap()
}

#[test]
fn an_updated_model_is_the_dense_model_of_all_rows() {
    let (row_count, queries) = (BLOCK_ROWS + 2, draw_points(9, 6));
    for problem in Problem::list_variants(row_count) {
        let models = APPROXIMATIONS.map(|approximation| problem.build_model(approximation, 25));
        for model in models.into_iter().chain([problem.build_fourier_model(25)]) {
            let dense = DenseModel::new(&model, problem.data());
            let (means, variances) = dense.predict(queries.as_ref());
            for_each_pool(|| {
                for (split, data) in
                    [1, 2, BLOCK_ROWS + 1].into_iter().flat_map(|split| problem.layouts().map(|data| (split, data)))
                {
                    let updated = condition(&model, data.block(0..split))
                        .update_keeping_basis(data.block(split..row_count))
                        .unwrap();
                    let prediction = updated.predict(&queries).unwrap();
                    assert_eq!(updated.report().rows, row_count);
                    assert_close(&[updated.report().objective], &[dense.objective], ROUNDING);
                    assert_close(&prediction.mean, &means, ROUNDING);
                    assert_close(&prediction.variance, &variances, ROUNDING);
                }
            });
        }
    }
}

#[test]
fn every_size_matches_a_model_on_each_prefix_of_the_points() {
    for (test_count, point_count) in [(1, 1), (BLOCK_ROWS, 9), (2 * BLOCK_ROWS + 1, 25)] {
        for problem in Problem::list_variants(50 + test_count) {
            for model in [Approximation::Vfe, Approximation::Dtc].map(|kind| problem.build_model(kind, point_count)) {
                let (train, test_rows) = (problem.data().block(0..50), 50..50 + test_count);
                let score_prefix = |m| {
                    let points = model.points().unwrap();
                    let prefix =
                        LowRank::on_points(model.prior.clone(), model.approximation, points.get(..m, ..)).unwrap();
                    let fitted = condition(&prefix, train);
                    let scores = fitted.score_data(problem.data().block(test_rows.clone())).unwrap();
                    [m as f64, fitted.report().objective, scores.rmse, scores.nlpd, scores.coverage]
                };
                let expected: Vec<f64> = (1..=point_count).flat_map(score_prefix).collect();
                for_each_pool(|| {
                    for data in problem.layouts() {
                        let steps = condition(&model, train).every_size(data.block(test_rows.clone())).unwrap();
                        let actual = steps.iter().flat_map(|step| {
                            [step.m as f64, step.objective, step.scores.rmse, step.scores.nlpd, step.scores.coverage]
                        });
                        assert_close(&actual.collect::<Vec<_>>(), &expected, ROUNDING);
                    }
                });
            }
        }
    }
}

#[test]
fn every_size_refuses_models_whose_sizes_are_not_nested() {
    let problem = Problem::new(9, 1);
    for model in [problem.build_model(Approximation::Fitc, 2), problem.build_fourier_model(2)] {
        std::assert_matches!(condition(&model, problem.data()).every_size(problem.data()), Err(Error::Unsupported(_)));
    }
}

#[test]
fn the_bracket_contains_the_exact_evidence_and_closes_on_the_rows() {
    for problem in Problem::list_variants(49) {
        let (data, prior) = (problem.data(), problem.build_prior());
        let (kernel, noise) = (evaluate_kernel(&prior, data.x(), data.x()), prior.row_noise(data));
        let factor = DenseFactor::new(data.rows(), |i, j| kernel[(i, j)] + f64::from(i == j) * noise[i]);
        let exact = factor.log_density(prior.mean.residual(data).as_ref());
        let compute_bracket = |point_count| {
            let model = LowRank::on_points(prior.clone(), Approximation::Vfe, data.x().get(..point_count, ..)).unwrap();
            condition(&model, data).bracket().unwrap().unwrap()
        };
        for bracket in [1, 24, 48].map(compute_bracket) {
            assert!(bracket.lower < exact && exact < bracket.upper, "{bracket:?} for {exact}");
        }
        // The jitter of 1e-10 on K_uu leaves each row a residual variance of 1e-9 of the noise.
        let closed = compute_bracket(49);
        assert_close(&[closed.lower, closed.upper], &[exact; 2], 1e-7);
    }
}
