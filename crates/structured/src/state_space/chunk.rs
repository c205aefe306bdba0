//! The buffers for filtering and smoothing some consecutive rows, with any queries among them.

use std::f64::consts::LN_2;

use super::form::Form;
use super::recursions::{
    Adjoints, Gains, Innovations, Smoothed, Steps, filter_covariance, filter_mean, smooth_covariance, smooth_mean,
};
use super::scan::State;
use super::series::{Residuals, Series, compute_residuals};
use super::transitions::dot;

/// What is kept of a chunk, beyond the states at its ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StoredOutput {
    /// [`Smoothed::weights`].
    Weights,
    /// Those, and what [`Chunk::add_gradient`] needs.
    Adjoints,
    /// Those, and both states at every row.
    States,
}

/// One thread's buffers.
#[derive(Debug, Default)]
pub struct Chunk {
    pub steps: Steps,
    /// The row of each query.
    pub query_rows: Vec<usize>,
    times: Vec<f64>,
    /// For each target in turn, its residual at each row.
    residuals: Vec<f64>,
    pub gains: Gains,
    pub smoothed: Smoothed,
    pub targets: Vec<(Innovations, Smoothed)>,
    adjoints: Adjoints,
}

/// Σ ln(value) for positive, normal values, from the product of their mantissas and the sum of their exponents.
fn sum_logarithms(values: &[f64]) -> f64 {
    const MANTISSA: u64 = (1 << 52) - 1;
    let sum_part = |part: &[f64]| {
        let mantissas = part.iter().map(|value| f64::from_bits(value.to_bits() & MANTISSA | 1.0_f64.to_bits()));
        let exponents = part.iter().map(|value| (value.to_bits() >> 52) as i64 - 1023);
        mantissas.product::<f64>().ln() + LN_2 * exponents.sum::<i64>() as f64
    };
    let is_valid =
        values.iter().fold(true, |is_valid, value| is_valid & (f64::MIN_POSITIVE..=f64::MAX).contains(value));
    if is_valid { values.chunks(1000).map(sum_part).sum() } else { f64::NAN }
}

impl Chunk {
    /// Loads the chunk at `index`, merged with sorted `queries` that lie after all earlier chunks and before all later.
    pub fn load(&mut self, series: &Series<'_>, index: usize, queries: &[(f64, usize)]) {
        let (rows, form) = (series.get_chunk_rows(index), series.form);
        let (row_count, computed) = (rows.len() + queries.len(), &mut None);
        let (residuals, noise) = match series.residuals {
            Residuals::Stored(residuals, noise) => (residuals.get(rows.clone(), ..), &noise[rows.clone()]),
            Residuals::Computed(prior, data) => {
                let (residuals, noise) = &*computed.insert(compute_residuals(prior, data.block(rows.clone())));
                (residuals.as_ref(), &noise[..])
            }
        };
        self.times.clear();
        self.times.extend(series.times.get(rows.clone()).iter());
        let locate = |(offset, query): (usize, &(f64, usize))| offset + self.times.partition_point(|&it| it <= query.0);
        self.query_rows = queries.iter().enumerate().map(locate).collect();
        self.steps.noise.clear();
        self.steps.noise.extend(noise);
        self.residuals.clear();
        for column in residuals.col_iter() {
            self.residuals.extend(column.iter());
            insert_queries(&mut self.residuals, row_count, &self.query_rows, |_| 0.0);
        }
        insert_queries(&mut self.times, row_count, &self.query_rows, |query| queries[query].0);
        insert_queries(&mut self.steps.noise, row_count, &self.query_rows, |_| f64::INFINITY);

        let previous = rows.start.checked_sub(1).map_or(self.times[0], |row| series.times[row]);
        let Steps { transitions, observations, .. } = &mut self.steps;
        transitions.steps.clear();
        transitions.steps.push(self.times[0] - previous);
        transitions.steps.extend(self.times[1..].iter().zip(&self.times).map(|(time, previous)| time - previous));
        transitions.fill(form);
        observations.resize(form.width() * if form.has_constant_observation() { 1 } else { row_count }, 0.0);
        form.fill_observations(&self.times, None, observations);
        self.targets.resize_with(series.count_targets(), Default::default);
    }

    /// The number of rows and queries.
    pub fn count_rows(&self) -> usize {
        self.times.len()
    }

    /// Moves the filter's `state` from before the chunk to after it.
    pub fn filter(&mut self, form: &Form, state: &mut State, stored: StoredOutput) {
        let (row_count, width) = (self.count_rows(), form.width());
        let history_length = if stored == StoredOutput::Weights { 0 } else { (row_count + 1) * width };
        self.gains.gains.resize(row_count * width, 0.0);
        self.gains.precisions.resize(row_count, 0.0);
        self.gains.covariances.resize(history_length * form.size(), 0.0);
        filter_covariance(form, &self.steps, &mut state.matrix, &mut self.gains);
        let inputs = self.residuals.chunks_exact(row_count).zip(state.vectors.chunks_exact_mut(width));
        for ((filtered, _), (residuals, mean)) in self.targets.iter_mut().zip(inputs) {
            filtered.innovations.resize(row_count, 0.0);
            filtered.means.resize(history_length, 0.0);
            filter_mean(form, (&self.steps, &self.gains), (0..row_count, residuals), mean, filtered);
        }
    }

    /// The filtered chunk's part of log |C| + rᵀC⁻¹r, summed over targets. It must have no queries.
    pub fn compute_deviance(&mut self) -> f64 {
        let precisions = &self.gains.precisions;
        let sum_squares = |(filtered, _): &mut (Innovations, Smoothed)| {
            filtered.innovations.iter_mut().for_each(|innovation| *innovation *= *innovation);
            dot(&filtered.innovations, precisions)
        };
        self.targets.iter_mut().map(sum_squares).sum::<f64>() - self.targets.len() as f64 * sum_logarithms(precisions)
    }

    /// Moves the smoother's `state` from after the filtered chunk to before it.
    pub fn smooth(&mut self, form: &Form, state: &mut State, stored: StoredOutput) {
        let (row_count, width, target_count) = (self.count_rows(), form.width(), self.targets.len() as f64);
        let history_length = if stored == StoredOutput::States { row_count * width } else { 0 };
        let mut adjoints = (stored == StoredOutput::Adjoints).then_some(&mut self.adjoints);
        if let Some(Adjoints { transition, noise, observations }) = &mut adjoints {
            transition.reshape(form, row_count);
            noise.reshape(form, row_count);
            observations.resize(row_count * width, 0.0);
        }
        self.smoothed.weights.resize(row_count, 0.0);
        self.smoothed.states.resize(history_length * form.size(), 0.0);
        let scaled = adjoints.as_deref_mut().map(|adjoints| (adjoints, target_count));
        smooth_covariance(form, (&self.steps, &self.gains), &mut state.matrix, &mut self.smoothed, scaled);
        for ((filtered, smoothed), gradient) in self.targets.iter_mut().zip(state.vectors.chunks_exact_mut(width)) {
            smoothed.weights.resize(row_count, 0.0);
            smoothed.states.resize(history_length, 0.0);
            smooth_mean(form, (&self.steps, &self.gains, filtered), gradient, smoothed, adjoints.as_deref_mut());
        }
    }

    /// Adds the smoothed chunk's part of the evidence's gradient, apart from that through the noise.
    pub fn add_gradient(&self, form: &Form, gradient: &mut [f64]) {
        let Adjoints { transition, noise, observations } = &self.adjoints;
        self.steps.transitions.add_gradient(form, [transition, noise], gradient);
        form.add_observation_gradient(&self.times, &self.steps.observations, observations, gradient);
    }
}

/// Spreads the last values of `values` over `row_count` rows, so that each query's value is at its row.
fn insert_queries(values: &mut Vec<f64>, row_count: usize, query_rows: &[usize], get_value: impl Fn(usize) -> f64) {
    values.resize(values.len() + query_rows.len(), 0.0);
    let (first, mut end) = (values.len() - row_count, row_count);
    let values = &mut values[first..];
    for (query, &row) in query_rows.iter().enumerate().rev() {
        values.copy_within(row - query..end - query - 1, row + 1);
        (values[row], end) = (get_value(query), row);
    }
}
