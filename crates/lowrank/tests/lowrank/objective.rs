use sparsegp_core::learn::Objective;
use sparsegp_core::{Data, Parameters, Role, Run};
use sparsegp_lowrank::{Approximation, LowRank};

use crate::dense::DenseModel;
use crate::support::{APPROXIMATIONS, Problem, ROUNDING, SIZES, assert_close, for_each_pool};

const DIFFERENCE_STEP: f64 = 1e-5;
/// Values up to 1e4 round by 1e-11, which the step magnifies to 1e-6; the truncation error is below that.
const DIFFERENCE_TOLERANCE: f64 = 1e-5;

/// The objective with every block whitened.
fn evaluate_directly(model: &LowRank, data: Data<'_>) -> f64 {
    let run = Run::default();
    let basis = model.basis(&run).unwrap();
    model.evaluator(&basis, &run).compute_statistics(data, false).unwrap().solve(&run).unwrap().objective
}

fn differentiate_numerically(model: &LowRank, data: Data<'_>, index: usize) -> f64 {
    let [above, below] = [DIFFERENCE_STEP, -DIFFERENCE_STEP].map(|step| {
        let mut model = model.clone();
        let param = model.params_mut().swap_remove(index);
        param.set(if param.role() == Role::Location { param.value() + step } else { param.value() * step.exp() });
        evaluate_directly(&model, data)
    });
    (above - below) / (2.0 * DIFFERENCE_STEP)
}

/// Checks the value, and the gradient in the hyperparameters and the first and last point, on each pool and layout.
fn check_objective(model: &LowRank, problem: &Problem, expected_value: f64) {
    let (param_count, prior_count) = (model.params().len(), model.prior.params().len());
    let indices: Vec<usize> =
        (0..param_count).filter(|&index| index < prior_count + 2 || index + 2 >= param_count).collect();
    let expected: Vec<f64> =
        indices.iter().map(|&index| differentiate_numerically(model, problem.data(), index)).collect();
    for_each_pool(|| {
        for data in problem.layouts() {
            let (value, gradient) = model.clone().value_and_gradient(data, &Run::default()).unwrap();
            assert_close(&[value], &[expected_value], ROUNDING);
            assert_close(
                &indices.iter().map(|&index| gradient[index]).collect::<Vec<_>>(),
                &expected,
                DIFFERENCE_TOLERANCE,
            );
        }
    });
}

#[test]
fn every_approximation_matches_its_dense_formula_and_finite_differences() {
    for (row_count, point_count) in SIZES {
        for problem in Problem::list_variants(row_count) {
            for approximation in APPROXIMATIONS {
                let model = problem.build_model(approximation, point_count).with_free_points();
                check_objective(&model, &problem, DenseModel::new(&model, problem.data()).objective);
            }
        }
    }
}

#[test]
fn fourier_features_match_the_dense_formula_and_finite_differences() {
    for (row_count, feature_count) in SIZES {
        for problem in Problem::list_variants(row_count) {
            let model = problem.build_fourier_model(feature_count);
            check_objective(&model, &problem, DenseModel::new(&model, problem.data()).objective);
        }
    }
}

#[test]
fn deferred_whitening_matches_the_direct_path() {
    let run = Run::default();
    for problem in Problem::list_variants(2593) {
        for approximation in [Approximation::Dtc, Approximation::Vfe] {
            let model = problem.build_model(approximation, 97).with_free_points();
            let basis = model.basis(&run).unwrap();
            assert!(model.evaluator(&basis, &run).can_defer_whitening(problem.data()));
            check_objective(&model, &problem, evaluate_directly(&model, problem.data()));
        }
    }
}

#[test]
fn whitening_is_not_deferred_for_a_nonlinear_penalty_or_an_ill_conditioned_basis() {
    let (problem, run) = (Problem::new(2593, 1), Run::default());
    let mut smooth = problem.build_model(Approximation::Vfe, 97);
    smooth.prior.kernel.params_mut().into_iter().take(2).for_each(|lengthscale| lengthscale.set(100.0));
    for model in [problem.build_model(Approximation::Fitc, 97), smooth] {
        assert!(!model.evaluator(&model.basis(&run).unwrap(), &run).can_defer_whitening(problem.data()));
    }
}
