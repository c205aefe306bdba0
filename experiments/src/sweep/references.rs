//! The scores of the mean and of a linear model, as references for the results tables.

use sparsegp::likelihood::Target;
use sparsegp::{Constant, Data, Estimator, Gp, Linear, Mean, Method, Run, Scores};

use super::observer::wrap_posterior;
use super::scores;
use super::task::Task;
use crate::error::Result;
use crate::results::Row;

/// With more inputs, a linear model would cost more than the runs that it is a reference for.
const MAX_LINEAR_INPUTS: usize = 1000;
/// The most training rows for classes and counts, whose fits iterate.
const MAX_ITERATED_ROWS: usize = 20_000;
/// Without a penalty, inputs that are collinear but for rounding get huge slopes, and one test row can dominate a score.
const RIDGE_PENALTY: f64 = 1.0;

/// The mean or ridge regression, whose predictive variance is estimated from its residuals.
fn score_least_squares(task: &Task, coefficient_count: usize) -> Result<Row> {
    let ((x, y), test) = (task.train(), &task.split.test);
    let train = Data::new(&x, y)?;
    let run = Run::default();
    let mean = if coefficient_count > 1 {
        Mean::fit_ridge(train, RIDGE_PENALTY, &run)?
    } else {
        Mean::Constant.resolve(train, &run)?
    };
    let variance = mean.residual(train).squared_norm_l2() / (y.len() - coefficient_count) as f64;
    let errors = mean.residual(Data::new(&test.x, &test.y)?);
    Ok(Scores::of(errors.col(0).iter().map(|&error| (error, variance))).into())
}

/// A generalised linear model, as a GP whose basis spans its kernel.
fn score_generalized(task: &Task, coefficient_count: usize) -> Result<Row> {
    let likelihood = task.written.likelihood.clone();
    let method = if likelihood.has_gaussian_sites() { Method::Nystrom } else { Method::Svgp };
    let gp = Gp::new(method).likelihood(likelihood).size(coefficient_count).restarts(1);
    let gp = if coefficient_count > 1 {
        gp.kernel(Constant::default() + Linear::default())
    } else {
        gp.kernel(Constant::default())
    };
    let (x, y) = task.split.train.first(task.problem.id.n.min(MAX_ITERATED_ROWS));
    let model = gp.option("select", "greedy")?.option("z", "keep")?.fit(&x, y)?;
    scores::predict_and_score(&wrap_posterior(&model, method), &task.problem, &task.split.test)
}

/// A row for each reference model that the task has enough rows for.
pub fn score_references(task: &Task) -> Vec<Row> {
    let models = [("mean", "Mean", 0), ("linear", "Linear model", task.problem.inputs.len())];
    let score = |(method, label, input_count): (&str, &str, usize)| {
        (input_count <= MAX_LINEAR_INPUTS && input_count + 1 < task.problem.id.n).then_some(())?;
        let scores = match task.written.likelihood.target() {
            Target::Real => score_least_squares(task, input_count + 1),
            _ => score_generalized(task, input_count + 1),
        };
        let row = match scores {
            Ok(scores) => Row { status: Row::OK.into(), ..scores },
            Err(error) => Row { status: format!("failed: {error}"), ..Row::default() },
        };
        Some(Row { method: method.into(), label: label.into(), ..row })
    };
    models.into_iter().filter_map(score).collect()
}
