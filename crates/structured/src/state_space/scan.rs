//! A recursion through consecutive chunks, on all cores.
//!
//! Each thread starts its own range of chunks as if there were no earlier ones. The start of each range is then done
//! again from the true state, until the two states agree. That is soon if the filter forgets, and if it never does the
//! scan takes as long as on one thread.

use sparsegp_core::Result;
use sparsegp_core::blocks::{map_tasks, ranges};

use super::chunk::Chunk;
use super::form::Form;

/// Two states count as equal within this many standard deviations. On dense rows, rounding alone leaves about 1e-12.
const TOLERANCE: f64 = 1e-10;

/// P and each target's m, or N and each target's r.
#[derive(Clone, Debug)]
pub struct State {
    pub matrix: Vec<f64>,
    pub vectors: Vec<f64>,
}

impl State {
    /// The filter's state before any row.
    pub fn start_filter(form: &Form, target_count: usize) -> Self {
        Self { matrix: form.build_stationary_covariance(), ..Self::start_smoother(form, target_count) }
    }

    /// The smoother's state after all rows.
    pub fn start_smoother(form: &Form, target_count: usize) -> Self {
        Self { matrix: vec![0.0; form.size() * form.width()], vectors: vec![0.0; target_count * form.width()] }
    }

    fn is_close(&self, other: &Self, form: &Form) -> bool {
        let (size, width) = (form.size(), form.width());
        let scales: Vec<f64> = (0..size).map(|i| self.matrix[i * width + i].abs().sqrt()).collect();
        let are_close = |own: &[f64], other: &[f64], factor: f64| {
            let mut entries = own.iter().zip(other).zip(&scales);
            entries.all(|((own, other), scale)| (own - other).abs() <= TOLERANCE * (factor * scale + own.abs()))
        };
        let rows = self.matrix.chunks(width).zip(other.matrix.chunks(width));
        rows.zip(&scales).all(|((own, other), &scale)| are_close(own, other, scale))
            && self
                .vectors
                .chunks(width)
                .zip(other.vectors.chunks(width))
                .all(|(own, other)| are_close(own, other, 1.0))
    }
}

/// Calls `advance` for each position below `count` in turn, from `start`, in at most `task_count` tasks. Returns the
/// state before each position and after the last, and each call's result.
pub fn scan<T: Send>(
    form: &Form,
    (count, task_count): (usize, usize),
    start: State,
    advance: impl Fn(usize, &mut State, &mut Chunk) -> Result<T> + Sync,
) -> Result<(Vec<State>, Vec<T>)> {
    let length = count.div_ceil(if form.is_ergodic() { task_count } else { 1 });
    let parts = map_tasks(ranges(0..count, length).collect(), |positions| {
        let (mut state, mut chunk) = (start.clone(), Chunk::default());
        positions.map(|it| advance(it, &mut state, &mut chunk).map(|result| (state.clone(), result))).collect()
    });
    let (mut states, mut results, mut chunk) = (vec![start], Vec::with_capacity(count), Chunk::default());
    for part in parts {
        let (part, mut is_verified): (Result<Vec<(State, T)>>, bool) = (part, results.is_empty());
        for (mut state, mut result) in part? {
            if !is_verified {
                let mut exact = states[results.len()].clone();
                result = advance(results.len(), &mut exact, &mut chunk)?;
                (is_verified, state) = (exact.is_close(&state, form), exact);
            }
            states.push(state);
            results.push(result);
        }
    }
    Ok((states, results))
}
