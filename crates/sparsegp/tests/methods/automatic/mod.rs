//! What `auto` chooses, and how its models behave.

mod categories;
mod clean;
mod dirty;
mod structure;
mod transforms;

use sparsegp::core::OwnedData;
use sparsegp::*;

use crate::support::normals;

/// Inputs that are uniform from 0 to 1.
fn draw_uniform(rows: usize, inputs: usize, seed: u64) -> Mat<f64> {
    let normals = normals(rows, inputs, seed);
    Mat::from_fn(rows, inputs, |i, k| 0.5 * libm::erfc(normals[(i, k)] * std::f64::consts::FRAC_1_SQRT_2))
}

/// Rows at `x` whose target is `function` of the inputs and of a standard normal number.
fn observe(x: &Mat<f64>, seed: u64, function: impl Fn(&[f64], f64) -> f64) -> OwnedData {
    let noise = normals(x.nrows(), 1, !seed);
    let y = Mat::from_fn(x.nrows(), 1, |i, _| function(&Vec::from_iter(x.row(i).iter().copied()), noise[(i, 0)]));
    Data::new(x, &y).unwrap().to_owned()
}

fn fit(gp: &Gp, data: Data<'_>) -> Model {
    gp.fit_data(data, Hyperparameters::Learn).unwrap()
}

/// The default fit to the first `count` rows, and its scores on the rest.
fn fit_and_score(data: Data<'_>, count: usize) -> (Model, Scores) {
    let model = fit(&Gp::default(), data.block(0..count));
    let scores = model.score_data(data.block(count..data.rows())).unwrap();
    (model, scores)
}

fn measure_error(model: &Model, x: &Mat<f64>, function: impl Fn(&[f64], f64) -> f64) -> f64 {
    model.score_data(observe(x, 0, |x, _| function(x, 0.0)).view()).unwrap().rmse
}
