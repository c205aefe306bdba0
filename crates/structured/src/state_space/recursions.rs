//! The Kalman filter, and its adjoint, which is the smoother of Bryson and Frazier.
//!
//! The filter has the mean m and covariance P of the state given the rows so far. The smoother has the gradient r and
//! the negative Hessian N, in m, of the log density of the later rows. Given all rows the state then has the mean
//! m + P r and the covariance P − P N P. Neither direction inverts a matrix.
//!
//! P and N do not depend on the targets, so each has a loop of its own.

use std::ops::Range;

use sparsegp_core::simd_function;

use super::form::Form;
use super::shape::{Shape, with_shape};
use super::step::Step;
use super::transitions::{StepMatrices, Transitions};

/// What the recursions read of some consecutive rows.
#[derive(Debug, Default)]
pub struct Steps {
    /// Into each row, from the one before.
    pub transitions: Transitions,
    /// The vector h of each row, or one for all.
    pub observations: Vec<f64>,
    /// Infinite at a query, which then leaves the state as it is.
    pub noise: Vec<f64>,
}

/// The results of filtering the covariance.
#[derive(Debug, Default)]
pub struct Gains {
    /// The Kalman gain of each row.
    pub gains: Vec<f64>,
    /// The reciprocal of each innovation's variance.
    pub precisions: Vec<f64>,
    /// P before the first row and after each; empty if it is not needed.
    pub covariances: Vec<f64>,
}

/// The results of filtering one target.
#[derive(Debug, Default)]
pub struct Innovations {
    pub innovations: Vec<f64>,
    /// m before the first row and after each.
    pub means: Vec<f64>,
}

/// The results of smoothing the covariance or one target.
#[derive(Debug, Default)]
pub struct Smoothed {
    /// For the covariance C of all rows: the diagonal of C⁻¹, or C⁻¹ times the target.
    pub weights: Vec<f64>,
    /// N or r after each row; empty if it is not needed.
    pub states: Vec<f64>,
}

/// The evidence's gradient in each row's A, Q and h.
#[derive(Debug, Default)]
pub struct Adjoints {
    pub transition: StepMatrices,
    /// An entry below the diagonal does not include its mirror image.
    pub noise: StepMatrices,
    pub observations: Vec<f64>,
}

#[inline(always)]
fn get_observation(shape: impl Shape, observations: &[f64], row: usize) -> &[f64] {
    shape.get_row(observations, if observations.len() == shape.width() { 0 } else { row })
}

/// Stores `values` as the one at `index` of those in `history`, unless that is empty.
#[inline(always)]
fn record(history: &mut [f64], index: usize, values: &[f64]) {
    if !history.is_empty() {
        history[index * values.len()..][..values.len()].copy_from_slice(values);
    }
}

#[inline(always)]
fn run_covariance_filter<H: Shape>(shape: H, steps: &Steps, state: &mut [f64], out: &mut Gains) {
    let (mut covariance, mut cross) = (shape.allocate_matrix(), shape.allocate_vector());
    let (covariance, cross) = (H::flatten(&mut covariance), cross.as_mut());
    let (gains, precisions, history) = (&mut out.gains[..], &mut out.precisions[..], &mut out.covariances[..]);
    covariance.copy_from_slice(state);
    record(history, 0, covariance);
    for (row, noise) in steps.noise.iter().enumerate() {
        let transition = Step::new(&steps.transitions.transition, row);
        transition.multiply_right(shape, covariance);
        transition.multiply_left(shape, shape.width(), covariance);
        Step::new(&steps.transitions.noise, row).add_to(shape, covariance);
        shape.symmetrize(row, covariance);
        let observation = get_observation(shape, &steps.observations, row);
        shape.multiply_symmetric(covariance, observation, cross);
        let precision = (shape.dot(observation, cross) + noise).recip();
        let gain = shape.get_row_mut(gains, row);
        for i in 0..shape.size() {
            gain[i] = precision * cross[i];
            shape.add_scaled(shape.get_row_mut(covariance, i), -gain[i], cross);
        }
        precisions[row] = precision;
        record(history, row + 1, covariance);
    }
    state.copy_from_slice(covariance);
}

#[inline(always)]
fn run_mean_filter<H: Shape>(
    shape: H,
    (steps, gains): (&Steps, &Gains),
    (rows, targets): (Range<usize>, &[f64]),
    state: &mut [f64],
    out: &mut Innovations,
) {
    let (mut mean, innovations, history) = (shape.allocate_vector(), &mut out.innovations[..], &mut out.means[..]);
    let mean = mean.as_mut();
    mean.copy_from_slice(state);
    record(history, rows.start, mean);
    for row in rows {
        Step::new(&steps.transitions.transition, row).multiply_left(shape, 1, mean);
        let innovation = targets[row] - shape.dot(get_observation(shape, &steps.observations, row), mean);
        shape.add_scaled(mean, innovation, shape.get_row(&gains.gains, row));
        innovations[row] = innovation;
        record(history, row + 1, mean);
    }
    state.copy_from_slice(mean);
}

#[inline(always)]
fn run_covariance_smoother<H: Shape>(
    shape: H,
    (steps, gains): (&Steps, &Gains),
    state: &mut [f64],
    out: &mut Smoothed,
    mut adjoints: Option<(&mut Adjoints, f64)>,
) {
    let (mut hessian, mut cross, mut product) =
        (shape.allocate_matrix(), shape.allocate_vector(), shape.allocate_vector());
    let (hessian, cross, product) = (H::flatten(&mut hessian), cross.as_mut(), product.as_mut());
    let (weights, history, row_count, width) =
        (&mut out.weights[..], &mut out.states[..], steps.noise.len(), shape.width());
    hessian.copy_from_slice(state);
    for row in (0..row_count).rev() {
        record(history, row, hessian);
        let (observation, gain) = (get_observation(shape, &steps.observations, row), shape.get_row(&gains.gains, row));
        shape.multiply_symmetric(hessian, gain, cross);
        let weight = gains.precisions[row] + shape.dot(gain, cross);
        for i in 0..shape.size() {
            let own = shape.get_row_mut(hessian, i);
            shape.add_scaled(own, -observation[i], cross);
            shape.add_scaled(own, weight.mul_add(observation[i], -cross[i]), observation);
        }
        weights[row] = weight;
        if let Some((Adjoints { noise, observations, .. }, target_count)) = &mut adjoints {
            shape.multiply_symmetric(&gains.covariances[(row + 1) * hessian.len()..], cross, product);
            shape.add_scaled(product, -1.0, gain);
            shape.scale(product, *target_count);
            shape.get_row_mut(observations, row).copy_from_slice(product);
            let d_noise = &mut noise.values[row..];
            shape.visit_entries(
                false,
                #[inline(always)]
                |at| {
                    let diagonal =
                        (0..at.repeat_count).map(|repeat| hessian[(at.row + repeat) * width + at.column + repeat]);
                    d_noise[at.index * row_count] = -0.5 * *target_count * diagonal.sum::<f64>();
                },
            );
        }
        let transposed = Step::new(&steps.transitions.transition, row).transpose();
        transposed.multiply_right(shape, hessian);
        if let Some((Adjoints { transition, .. }, target_count)) = &mut adjoints {
            let (d_transition, previous) = (&mut transition.values[row..], &gains.covariances[row * hessian.len()..]);
            shape.visit_entries(
                false,
                #[inline(always)]
                |at| {
                    let rows = &hessian[at.row * width..][..at.repeat_count * width];
                    d_transition[at.index * row_count] =
                        -*target_count * shape.dot(rows, &previous[at.column * width..]);
                },
            );
        }
        transposed.multiply_left(shape, width, hessian);
        shape.symmetrize(row, hessian);
    }
    state.copy_from_slice(hessian);
}

/// Sets `mean` to m + P r, for the m and P before the row at `index`.
#[inline(always)]
fn fill_smoothed_mean(
    shape: impl Shape,
    (gains, filtered): (&Gains, &Innovations),
    index: usize,
    gradient: &[f64],
    mean: &mut [f64],
) {
    shape.multiply_symmetric(&gains.covariances[index * shape.size() * shape.width()..], gradient, mean);
    shape.add_scaled(mean, 1.0, shape.get_row(&filtered.means, index));
}

#[inline(always)]
fn run_mean_smoother<H: Shape>(
    shape: H,
    (steps, gains, filtered): (&Steps, &Gains, &Innovations),
    state: &mut [f64],
    out: &mut Smoothed,
    mut adjoints: Option<&mut Adjoints>,
) {
    let (mut gradient, mut updated, mut mean) =
        (shape.allocate_vector(), shape.allocate_vector(), shape.allocate_vector());
    let (gradient, updated, mean) = (gradient.as_mut(), updated.as_mut(), mean.as_mut());
    let (weights, history, row_count) = (&mut out.weights[..], &mut out.states[..], steps.noise.len());
    gradient.copy_from_slice(state);
    if adjoints.is_some() {
        fill_smoothed_mean(shape, (gains, filtered), row_count, gradient, mean);
    }
    for row in (0..row_count).rev() {
        record(history, row, gradient);
        let weight =
            filtered.innovations[row] * gains.precisions[row] - shape.dot(shape.get_row(&gains.gains, row), gradient);
        shape.add_scaled(gradient, weight, get_observation(shape, &steps.observations, row));
        updated.copy_from_slice(gradient);
        Step::new(&steps.transitions.transition, row).transpose().multiply_left(shape, 1, gradient);
        weights[row] = weight;
        if let Some(Adjoints { transition, noise, observations }) = &mut adjoints {
            shape.add_scaled(shape.get_row_mut(observations, row), weight, mean);
            fill_smoothed_mean(shape, (gains, filtered), row, gradient, mean);
            let (d_transition, d_noise) = (&mut transition.values[row..], &mut noise.values[row..]);
            shape.visit_entries(
                false,
                #[inline(always)]
                |at| {
                    let (mut with_mean, mut with_itself) = (0.0, 0.0);
                    for repeat in 0..at.repeat_count {
                        with_mean = updated[at.row + repeat].mul_add(mean[at.column + repeat], with_mean);
                        with_itself = updated[at.row + repeat].mul_add(updated[at.column + repeat], with_itself);
                    }
                    d_transition[at.index * row_count] += with_mean;
                    d_noise[at.index * row_count] += 0.5 * with_itself;
                },
            );
        }
    }
    state.copy_from_slice(gradient);
}

simd_function! {
    /// Moves P, in `state`, from before the first row to after the last.
    pub fn filter_covariance<'a>(simd, form: &'a Form, steps: &'a Steps, state: &'a mut [f64], out: &'a mut Gains) {
        with_shape!(simd, form, run_covariance_filter(steps, state, out))
    }
}

simd_function! {
    /// Moves m, in `state`, through some rows with these targets.
    pub fn filter_mean<'a>(
        simd,
        form: &'a Form,
        inputs: (&'a Steps, &'a Gains),
        rows: (Range<usize>, &'a [f64]),
        state: &'a mut [f64],
        out: &'a mut Innovations
    ) {
        with_shape!(simd, form, run_mean_filter(inputs, rows, state, out))
    }
}

simd_function! {
    /// Moves N, in `state`, from after the last row to before the first. It sets any `adjoints` to the gradient of the
    /// log determinant's part of the evidence of this many targets.
    pub fn smooth_covariance<'a>(
        simd,
        form: &'a Form,
        inputs: (&'a Steps, &'a Gains),
        state: &'a mut [f64],
        out: &'a mut Smoothed,
        adjoints: Option<(&'a mut Adjoints, f64)>
    ) {
        with_shape!(simd, form, run_covariance_smoother(inputs, state, out, adjoints))
    }
}

simd_function! {
    /// Moves r, in `state`, from after the last row to before the first, and adds this target's part to any `adjoints`.
    pub fn smooth_mean<'a>(
        simd,
        form: &'a Form,
        inputs: (&'a Steps, &'a Gains, &'a Innovations),
        state: &'a mut [f64],
        out: &'a mut Smoothed,
        adjoints: Option<&'a mut Adjoints>
    ) {
        with_shape!(simd, form, run_mean_smoother(inputs, state, out, adjoints))
    }
}
