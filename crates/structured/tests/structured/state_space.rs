//! `StateSpace` against the dense GP.

use sparsegp_core::Parameters;
use sparsegp_exact::{DenseEvidence, Exact, Objective};
use sparsegp_structured::*;

use crate::kernel;

const TOLERANCE: f64 = 1e-8;
/// States of every fixed size and of larger ones, with each kind of factor in sums and products.
const KERNELS: [&str; 14] = [
    "matern12(lengthscale=1, variance=1.3)",
    "matern32(lengthscale=1, variance=1.3)",
    "matern52(lengthscale=1, variance=1.3)",
    "matern52(lengthscale=3, variance=2) + matern12(lengthscale=0.3, variance=0.2)",
    "matern52(lengthscale=3, variance=2) + matern52(lengthscale=0.5, variance=0.4) + white(variance=0.02)",
    "matern32(lengthscale=2, variance=1.1) * matern52(lengthscale=1.5, variance=0.7)",
    "periodic(period=2.3, lengthscale=1.2, variance=0.8)",
    "matern32(lengthscale=9, variance=1) * periodic(period=1.7, lengthscale=1.5, variance=0.6) + matern12(lengthscale=1, variance=0.3)",
    "periodic(period=2.3, lengthscale=4, variance=0.8) * periodic(period=0.9, lengthscale=5, variance=1.1)",
    "linear(variance=1e-6) + constant(variance=0.5)",
    "linear(variance=1e-6) * (matern32(lengthscale=1, variance=1) + linear(variance=1e-7)) + matern12(lengthscale=2, variance=1)",
    "(constant(variance=2) * matern12(lengthscale=1, variance=0.5) + matern32(lengthscale=4, variance=1))[0]",
    "matern12(lengthscale=1, variance=1) * (white(variance=0.1) + constant(variance=1))",
    "white(variance=0.3)",
];

/// Shuffled rows with two targets and known noise.
struct Series {
    x: Vec<f64>,
    y: Mat<f64>,
    noise: Vec<f64>,
    queries: Vec<f64>,
}

impl Series {
    /// The steps are uneven, and some are 0, 1e-9 and `max_step`.
    fn new(row_count: usize, origin: f64, max_step: f64) -> Self {
        let get_step = |row: usize| match row {
            _ if row % 11 == 3 || row % 31 == 4 => 0.0,
            _ if row % 13 == 5 => 1e-9,
            _ if row % 200 == 77 => max_step,
            _ => 0.15 + 0.14 * ((row * row) as f64).sin(),
        };
        let times: Vec<f64> =
            (0..row_count).scan(0.0, |time, row| Some(std::mem::replace(time, *time + get_step(row)))).collect();
        let mut order: Vec<usize> = (0..row_count).collect();
        order.sort_by_key(|row| row * 7919 % 10_007);
        let observe =
            |row: usize, target: usize| (times[row] + target as f64).sin() + 0.2 * ((row * row + target) as f64).sin();
        // Beyond each end, between rows, on a row, twice at one time, and in the longest step.
        let queries =
            [times[row_count - 1] + 0.7, -0.4, times[40] + 0.003, times[20], 3.3, 3.3, times[77] + 0.4 * max_step];
        Self {
            x: order.iter().map(|&row| origin + times[row]).collect(),
            y: Mat::from_fn(row_count, 2, |i, target| observe(order[i], target)),
            noise: order.iter().map(|&row| 0.02 * (row % 3) as f64).collect(),
            queries: queries.iter().chain(&[times[row_count - 9] + 0.002]).map(|time| origin + time).collect(),
        }
    }

    fn data(&self) -> Data<'_> {
        Data::new(&self.x, &self.y).unwrap().with_noise(&self.noise).unwrap()
    }

    fn condition(&self, expression: &str) -> StateSpaceGp {
        StateSpace::new(kernel(expression)).noise(0.05).fit_data(self.data(), Hyperparameters::Keep).unwrap()
    }

    fn condition_densely(&self, model: &StateSpaceGp) -> sparsegp_exact::ExactGp {
        Exact::default().prior(model.prior().clone()).fit_data(self.data(), Hyperparameters::Keep).unwrap()
    }
}

/// Each entry within [`TOLERANCE`], relative to its expected value where that exceeds 1.
#[track_caller]
fn assert_equal(found: &[f64], expected: &[f64], context: &str) {
    assert_eq!(found.len(), expected.len(), "{context}");
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= TOLERANCE * expected.abs().max(1.0);
        assert!(is_close, "{context}, entry {index}: {found}, expected {expected}");
    }
}

fn flatten(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.col_iter().flat_map(|column| column.iter().copied()).collect()
}

fn evaluate(objective: &mut dyn Objective, data: Data<'_>) -> Vec<f64> {
    let (value, gradient) = objective.value_and_gradient(data, &Run::default()).unwrap();
    [vec![value], gradient].concat()
}

#[test]
fn the_evidence_its_gradient_and_predictions_equal_the_dense_ones() {
    for (origin, max_step) in [(0.0, 1000.0), (1.7e9, 1000.0), (0.0, 2.0)] {
        let series = Series::new(300, origin, max_step);
        for expression in KERNELS {
            let (model, context) = (series.condition(expression), format!("{expression} from {origin}"));
            let (dense, prior) = (series.condition_densely(&model), model.prior());
            assert_equal(&[model.report().objective], &[dense.report().objective], &context);
            assert_equal(
                &evaluate(&mut StateSpaceEvidence::new(prior.clone(), series.data()).unwrap(), series.data()),
                &evaluate(&mut DenseEvidence::new(prior.clone()), series.data()),
                &context,
            );
            let (found, expected) = (model.predict(&series.queries).unwrap(), dense.predict(&series.queries).unwrap());
            assert_equal(&found.mean, &expected.mean, &context);
            assert_equal(&found.variance, &expected.variance, &context);
            assert_equal(&found.noisy_variance, &expected.noisy_variance, &context);
        }
    }
}

#[test]
fn covariances_derivatives_components_and_held_out_rows_equal_the_dense_ones() {
    let series = Series::new(560, 0.0, 5.0);
    for expression in KERNELS {
        let model = series.condition(expression);
        let (dense, queries) = (series.condition_densely(&model), &series.queries);
        assert_equal(
            &flatten(&model.covariance(queries).unwrap()),
            &flatten(&dense.covariance(queries).unwrap()),
            expression,
        );
        for (found, expected) in model.components(queries).unwrap().iter().zip(dense.components(queries).unwrap()) {
            assert_equal(&found.mean, &expected.mean, expression);
            assert_equal(&found.variance, &expected.variance, expression);
        }
        let (found, expected) = (model.leave_one_out().unwrap().prediction, dense.leave_one_out().unwrap().prediction);
        assert_equal(&found.mean, &expected.mean, expression);
        assert_equal(&found.noisy_variance, &expected.noisy_variance, expression);
        // Matérn 1/2 has no derivative at a row.
        let between: Vec<f64> = queries.iter().map(|time| time + 1e-3).collect();
        let (found, expected) = (model.gradients(&between).unwrap(), dense.gradients(&between).unwrap());
        assert_equal(&flatten(&found.mean[1]), &flatten(&expected.mean[1]), expression);
        assert_equal(&flatten(&found.variance), &flatten(&expected.variance), expression);
    }
}

/// There the filter's variance is 1e10 times the noise. The second gap ends at the last row of a chunk.
#[test]
fn variances_before_the_first_row_and_in_gaps_keep_their_digits_under_tiny_noise() {
    let get_time = |row: usize| {
        0.02 * row as f64
            + 0.009 * ((row * row) as f64).sin()
            + 4.0 * (usize::from(row >= 120) + usize::from(row >= 247)) as f64
    };
    let (x, y): (Vec<f64>, Vec<f64>) = (0..360).map(|row| (get_time(row), get_time(row).sin())).unzip();
    let offsets = [-1.0, -0.1, -1e-2, -1e-4, 1e-3, 0.03];
    let queries: Vec<f64> = [0, 120, 247].into_iter().flat_map(|row| offsets.map(|offset| x[row] + offset)).collect();
    let model = StateSpace::new(kernel("matern52(lengthscale=8, variance=27)")).noise(5e-9).condition(&x, &y).unwrap();
    let expected =
        Exact::default().prior(model.prior().clone()).condition(&x, &y).unwrap().covariance(&queries).unwrap();
    let (variances, covariance) = (model.predict(&queries).unwrap().variance, model.covariance(&queries).unwrap());
    for (i, j) in (0..queries.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        // The dense GP's own error is about 1e-16 of the prior variance, and 1e-5 of the least of these.
        let tolerance = 1e-3 * (expected[(i, i)] * expected[(j, j)]).sqrt();
        assert!((covariance[(i, j)] - expected[(i, j)]).abs() < tolerance, "queries {i} and {j}");
        assert!((variances[i] / expected[(i, i)] - 1.0).abs() < 1e-3, "query {i}: {}", variances[i]);
    }
}

#[test]
fn more_queries_than_rows_equal_the_dense_predictions() {
    let series = Series::new(300, 0.0, 5.0);
    let (model, queries) = (series.condition(KERNELS[4]), (0..2000).map(|i| 40.0 * f64::from(i).sin() + 20.0));
    let queries: Vec<f64> = queries.collect();
    let (found, expected) =
        (model.predict(&queries).unwrap(), series.condition_densely(&model).predict(&queries).unwrap());
    assert_equal(&found.mean, &expected.mean, "mean");
    assert_equal(&found.variance, &expected.variance, "variance");
    assert_eq!(model.predict(&queries[..0]).unwrap(), Prediction::default());
}

#[test]
fn the_number_of_threads_changes_no_result() {
    let series = Series::new(20_000, 0.0, 5.0);
    // The second is not forgotten within a thread's rows.
    for expression in [KERNELS[3], "matern52(lengthscale=3000, variance=1) + matern12(lengthscale=1e5, variance=0.1)"] {
        let compute = |thread_count: usize| {
            rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(|| {
                let model = series.condition(expression);
                let mut evidence = StateSpaceEvidence::new(model.prior().clone(), series.data()).unwrap();
                let prediction = model.predict(&series.queries).unwrap();
                [evaluate(&mut evidence, series.data()), prediction.mean, prediction.variance].concat()
            })
        };
        assert_equal(&compute(5), &compute(1), expression);
    }
}

/// With one step of z lengthscales and no noise, the evidence is known in closed form, and the dense GP loses it.
#[test]
fn a_tiny_step_keeps_its_process_noise() {
    let step = 1e-9_f64;
    let model =
        StateSpace::new(kernel("matern12(lengthscale=1, variance=1)")).mean(Mean::Zero).noise(Param::fixed(0.0));
    let model = model.condition(&[0.0, step], &[0.0, 0.0]).unwrap();
    // Both rows have the floor of 1e-12 as their noise.
    let determinant = -(-2.0 * step).exp_m1() + 2e-12;
    assert_equal(&[model.report().objective], &[-0.5 * determinant.ln() - std::f64::consts::TAU.ln()], "evidence");
}

#[test]
fn sampled_functions_have_the_posterior_moments() {
    let series = Series::new(100, 0.0, 5.0);
    let model = series.condition(KERNELS[3]);
    let (draws, expected) =
        (model.paths(400, 0).unwrap().at(&series.queries).unwrap(), model.predict(&series.queries).unwrap());
    for (query, draws) in draws.subcols(400, 400).row_iter().enumerate() {
        let errors = draws.iter().map(|draw| (draw - expected.mean_of(1)[query]) / expected.variance[query].sqrt());
        let (mean, square) =
            errors.fold((0.0, 0.0), |(sum, squares), it| (sum + it / 400.0, squares + it * it / 400.0));
        // Four standard errors.
        assert!(mean.abs() < 0.2 && (square - 1.0).abs() < 0.3, "query {query}: {mean}, {square}");
    }
}

#[test]
fn learning_reaches_the_dense_optimum() {
    let series = Series::new(250, 1.7e9, 5.0);
    let data = series.data().select_target(0);
    let found = StateSpace::default().fit_data(data, Hyperparameters::Learn).unwrap();
    let expected = Exact::default().fit_data(data, Hyperparameters::Learn).unwrap();
    assert!((found.report().objective - expected.report().objective).abs() < 1e-4 && found.report().converged());
    for (found, expected) in found.prior().params().into_iter().zip(expected.prior().params()) {
        assert!((found.value() / expected.value() - 1.0).abs() < 1e-2, "{found:?}, expected {expected:?}");
    }
}

#[test]
fn other_kernels_and_inputs_are_refused_with_methods_that_take_them() {
    let series = Series::new(100, 0.0, 5.0);
    let refusals = [
        ("matern32 + rbf", "cannot represent `rbf("),
        ("rq * periodic", "cannot represent `rq("),
        ("periodic(period=2, lengthscale=0.001)", "more than 512 states"),
        (
            "matern52 * periodic(period=2, lengthscale=0.3) * periodic(period=3, lengthscale=0.3)",
            "more than 512 states",
        ),
    ];
    for (expression, cause) in refusals {
        let message = StateSpace::new(kernel(expression)).fit(&series.x, &series.y).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("vecchia"), "{message}");
    }
    let message = StateSpace::default().fit(&series.y, &series.x).unwrap_err().to_string();
    assert!(message.contains("exactly one input, got 2") && message.contains("vecchia"), "{message}");
}
