//! Rows in the order of time, and the passes of the filter and the smoother over all of them.

use std::f64::consts::TAU;
use std::ops::Range;

use rayon::slice::ParallelSliceMut;
use sparsegp_core::blocks::{all_threads, task_count};
use sparsegp_core::faer::{ColRef, Mat, MatRef};
use sparsegp_core::{Data, Error, OwnedData, Result, Run, check_memory};
use sparsegp_model::Prior;
use sparsegp_model::conditionals::JITTER;

use super::chunk::{Chunk, StoredOutput};
use super::form::Form;
use super::scan::{State, scan};

/// The rows of a chunk, where the state is small. It is no power of two, which would make entries collide in the cache.
const MAX_CACHED_ROWS: usize = 248;
const MIN_CHUNK_ROWS: usize = 24;
/// The numbers in a chunk's covariances that stay in the cache.
const CACHED_NUMBERS: usize = 1 << 16;

/// Each time with its index, in ascending order.
pub fn sort_times(times: ColRef<'_, f64>) -> Vec<(f64, usize)> {
    let mut order: Vec<(f64, usize)> = times.iter().copied().zip(0..).collect();
    if !times.iter().is_sorted() {
        order.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    }
    order
}

/// A copy in the order of time; `None` if they are already in it.
pub fn sort_rows(data: Data<'_>) -> Option<OwnedData> {
    let times = data.x().col(0);
    (!times.iter().is_sorted()).then(|| data.gather(&sort_times(times).iter().map(|it| it.1).collect::<Vec<_>>()))
}

/// The residuals, and the whole noise of each row. Its floor keeps equal times without noise from being singular.
pub fn compute_residuals(prior: &Prior, data: Data<'_>) -> (Mat<f64>, Vec<f64>) {
    let mut noise = prior.row_noise(data);
    for (noise, variance) in noise.iter_mut().zip(prior.kernel.diagonal(data.x())) {
        *noise = noise.max(JITTER * variance);
    }
    (prior.mean.residual(data), noise)
}

/// The rows of a chunk. Past the cache, they are as many as keep the stored states from outweighing the rows or a chunk.
fn count_chunk_rows(form: &Form, row_count: usize) -> usize {
    let matrix_size = (form.size() * form.width()).max(1);
    let for_memory = row_count.isqrt().min(matrix_size / 8);
    (CACHED_NUMBERS / matrix_size).clamp(MIN_CHUNK_ROWS, MAX_CACHED_ROWS).max(for_memory) | 8
}

/// About the peak memory of filtering and smoothing, beyond the rows.
pub fn count_bytes(form: &Form, row_count: usize, target_count: usize) -> f64 {
    let (chunk_rows, state_size) = (count_chunk_rows(form, row_count), (form.size() + target_count) * form.width());
    let state_count = 2 * row_count.div_ceil(chunk_rows) + 4 * chunk_rows.min(row_count) * all_threads().degree();
    8.0 * state_size as f64 * state_count as f64
}

/// The source of each row's residuals and noise.
#[derive(Clone, Copy)]
pub enum Residuals<'a> {
    Stored(MatRef<'a, f64>, &'a [f64]),
    /// Computed a chunk at a time, so that learning holds nothing for each row.
    Computed(&'a Prior, Data<'a>),
}

/// Sorted rows under a state-space form.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub form: &'a Form,
    pub times: ColRef<'a, f64>,
    pub residuals: Residuals<'a>,
}

impl Series<'_> {
    pub fn count_targets(&self) -> usize {
        match self.residuals {
            Residuals::Stored(residuals, _) => residuals.ncols(),
            Residuals::Computed(_, data) => data.targets(),
        }
    }

    pub fn count_chunk_rows(&self) -> usize {
        count_chunk_rows(self.form, self.times.nrows())
    }

    pub fn count_chunks(&self) -> usize {
        self.times.nrows().div_ceil(self.count_chunk_rows())
    }

    pub fn get_chunk_rows(&self, index: usize) -> Range<usize> {
        let length = self.count_chunk_rows();
        index * length..self.times.nrows().min((index + 1) * length)
    }

    fn plan_scan(&self) -> (usize, usize) {
        (
            self.count_chunks(),
            task_count(0.1 * self.times.nrows() as f64 * self.form.count_row_operations(), all_threads()),
        )
    }

    /// The filter's state before each chunk and after the last, and the evidence.
    pub fn filter(&self, run: &Run) -> Result<(Vec<State>, f64)> {
        let (row_count, target_count) = (self.times.nrows(), self.count_targets());
        let job = || format!("state-space with {} states on {row_count} rows", self.form.size());
        check_memory(count_bytes(self.form, row_count, target_count), job, "use the vecchia method")?;
        let start = State::start_filter(self.form, target_count);
        let (states, terms) = scan(self.form, self.plan_scan(), start, |index, state, chunk| {
            run.check()?;
            chunk.load(self, index, &[]);
            chunk.filter(self.form, state, StoredOutput::Weights);
            Ok(chunk.compute_deviance())
        })?;
        let evidence = -0.5 * (terms.iter().sum::<f64>() + (row_count * target_count) as f64 * TAU.ln());
        evidence.is_finite().then_some((states, evidence)).ok_or(Error::Overflow { what: "evidence" })
    }

    /// The smoother's state before each chunk and after the last, and what `read` makes of each smoothed chunk.
    pub fn smooth<T: Send>(
        &self,
        (filtered, stored): (&[State], StoredOutput),
        run: &Run,
        read: impl Fn(Range<usize>, &Chunk) -> T + Sync,
    ) -> Result<(Vec<State>, Vec<T>)> {
        let (start, last) = (State::start_smoother(self.form, self.count_targets()), self.count_chunks() - 1);
        let (mut states, mut results) = scan(self.form, self.plan_scan(), start, |position, state, chunk| {
            run.check()?;
            chunk.load(self, last - position, &[]);
            chunk.filter(self.form, &mut filtered[last - position].clone(), stored);
            chunk.smooth(self.form, state, stored);
            Ok(read(self.get_chunk_rows(last - position), chunk))
        })?;
        states.reverse();
        results.reverse();
        Ok((states, results))
    }
}
