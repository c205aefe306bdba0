//! The posterior at any times, from the states that are stored at the ends of each chunk.

use std::ops::Range;
use std::sync::Arc;

use sparsegp_core::blocks::{all_threads, map_tasks, task_count};
use sparsegp_core::faer::{ColRef, Mat, MatRef, Par};
use sparsegp_core::linalg::{entries_mut, matmul};
use sparsegp_core::{Result, Run};
use sparsegp_model::predictor::PREDICTING;

use super::chunk::{Chunk, StoredOutput};
use super::form::Form;
use super::reader::{Functional, Quantity, Reader, sum_products};
use super::recursions::{Innovations, filter_mean};
use super::scan::State;
use super::series::{Residuals, Series, sort_times};

/// A covariance below this is zero, since its products would be subnormal and slow.
const MIN_COVARIANCE: f64 = 1e-280;

/// Sorted rows, after one pass in each direction.
#[derive(Debug)]
pub struct Smoother {
    pub form: Arc<Form>,
    pub times: Arc<Mat<f64>>,
    pub residuals: Mat<f64>,
    pub noise: Arc<[f64]>,
    pub min_noise: f64,
    /// Before each chunk, and after the last.
    pub filtered: Vec<State>,
    pub smoothed: Vec<State>,
    pub evidence: f64,
}

/// Each column of `errors` after the filter has passed these `rows` of a chunk.
fn carry_errors(form: &Form, chunk: &Chunk, rows: Range<usize>, errors: MatRef<'_, f64>) -> Mat<f64> {
    let (zeros, mut transition) = (vec![0.0; chunk.count_rows()], Mat::<f64>::identity(form.width(), form.width()));
    let mut unused = Innovations { innovations: zeros.clone(), means: Vec::new() };
    for state in 0..form.size() {
        let column = transition.col_as_slice_mut(state);
        filter_mean(form, (&chunk.steps, &chunk.gains), (rows.clone(), &zeros), column, &mut unused);
    }
    let mut product = matmul(transition.as_ref(), errors, Par::Seq);
    entries_mut(&mut product).filter(|it| it.abs() < MIN_COVARIANCE).for_each(|it| *it = 0.0);
    product
}

impl Smoother {
    /// `noise` is the whole noise of each row.
    pub fn new(
        form: Arc<Form>,
        times: Arc<Mat<f64>>,
        residuals: Mat<f64>,
        noise: Arc<[f64]>,
        run: &Run,
    ) -> Result<Self> {
        let min_noise = noise.iter().copied().fold(f64::INFINITY, f64::min);
        let mut smoother = Self {
            form,
            times,
            residuals,
            noise,
            min_noise,
            filtered: Vec::new(),
            smoothed: Vec::new(),
            evidence: 0.0,
        };
        let series = smoother.get_series();
        let (filtered, evidence) = series.filter(run)?;
        let (smoothed, _) = series.smooth((&filtered, StoredOutput::Weights), run, |_, _| ())?;
        (smoother.filtered, smoother.smoothed, smoother.evidence) = (filtered, smoothed, evidence);
        Ok(smoother)
    }

    pub fn get_series(&self) -> Series<'_> {
        let residuals = Residuals::Stored(self.residuals.as_ref(), &self.noise);
        Series { form: &self.form, times: self.times.col(0), residuals }
    }

    /// The index of the last chunk whose earlier chunks all end by `time`.
    fn find_chunk(&self, time: f64) -> usize {
        let (series, times) = (self.get_series(), self.times.col_as_slice(0));
        (times.partition_point(|&it| it <= time) / series.count_chunk_rows()).min(series.count_chunks() - 1)
    }

    /// The sorted `queries` in groups that share a chunk, each with that chunk's index.
    fn group_queries<'a>(
        &self,
        mut queries: &'a [(f64, usize)],
        max_length: usize,
    ) -> Vec<(usize, &'a [(f64, usize)])> {
        let mut groups = Vec::new();
        while let Some(first) = queries.first() {
            let (index, candidates) = (self.find_chunk(first.0), &queries[..max_length.min(queries.len())]);
            let (group, rest) = queries.split_at(candidates.partition_point(|it| self.find_chunk(it.0) == index));
            groups.push((index, group));
            queries = rest;
        }
        groups
    }

    /// A row for each time. For each quantity in turn there is a column for each target's mean, and one for the variance.
    pub fn read(&self, times: ColRef<'_, f64>, quantities: &[Quantity], run: &Run) -> Result<Mat<f64>> {
        let (form, queries, chunk_rows) = (&*self.form, sort_times(times), self.get_series().count_chunk_rows());
        let (groups, stage) =
            (self.group_queries(&queries, 2 * chunk_rows), run.start_stage(PREDICTING, queries.len()));
        let operations = (groups.len() * chunk_rows + queries.len()) as f64 * form.count_row_operations();
        let group_count = groups.len().div_ceil(task_count(operations, all_threads())).max(1);
        let parts = map_tasks(groups.chunks(group_count).collect(), |groups| {
            let (mut reader, mut values) = (Reader::new(self), Vec::new());
            let (mut functional, mut function) = (Functional::new(form), Functional::new(form));
            for &(index, queries) in groups {
                reader.load(index, queries);
                for ((index, query), &quantity) in
                    queries.iter().enumerate().flat_map(|it| std::iter::repeat(it).zip(quantities))
                {
                    let row = reader.chunk.query_rows[index];
                    reader.fill(&mut functional, (row, query.0), quantity);
                    values.extend(reader.chunk.targets.iter().map(|(filtered, smoothed)| {
                        sum_products(&functional.coefficients, &filtered.means[(row + 1) * form.width()..])
                            + sum_products(&functional.cross, &smoothed.states[row * form.width()..])
                    }));
                    values.push(match quantity {
                        Quantity::Value(_) => sum_products(&functional.unexplained, &functional.cross),
                        Quantity::Derivative => {
                            reader.fill(&mut function, (row, query.0), Quantity::Value(None));
                            sum_products(&functional.unexplained, &function.cross)
                                + sum_products(&function.unexplained, &functional.cross)
                        }
                    });
                }
                stage.advance(queries.len())?;
            }
            Ok(values)
        });
        let parts: Vec<Vec<f64>> = parts.into_iter().collect::<Result<_>>()?;
        let mut out = Mat::zeros(queries.len(), quantities.len() * (self.residuals.ncols() + 1));
        let column_count = out.ncols();
        for (&(_, row), values) in queries.iter().zip(parts.iter().flat_map(|part| part.chunks_exact(column_count))) {
            out.row_mut(row).iter_mut().zip(values).for_each(|(entry, value)| *entry = *value);
        }
        Ok(out)
    }

    /// The function's covariance between `times`, in O(n + q²).
    ///
    /// The filter's error at one query reaches each later one through the filter's own transition.
    pub fn compute_covariance(&self, times: ColRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let (form, queries) = (&*self.form, sort_times(times));
        let (mut covariance, mut carried) = (Mat::zeros(queries.len(), queries.len()), Mat::zeros(form.width(), 0));
        let (mut reader, mut functional) = (Reader::new(self), Functional::new(form));
        let mut groups = self.group_queries(&queries, usize::MAX).into_iter().peekable();
        let mut index = groups.peek().map_or(0, |group| group.0);
        while groups.peek().is_some() {
            run.check()?;
            let group = groups.next_if(|group| group.0 == index).map_or(&[][..], |group| group.1);
            reader.load(index, group);
            let mut first_row = 0;
            for (row, &(time, query)) in reader.chunk.query_rows.clone().into_iter().zip(group) {
                reader.fill(&mut functional, (row, time), Quantity::Value(None));
                (carried, first_row) =
                    (carry_errors(form, &reader.chunk, first_row..row + 1, carried.as_ref()), row + 1);
                carried.resize_with(form.width(), carried.ncols() + 1, |state, _| functional.cross[state]);
                for (column, &(_, other)) in queries[..carried.ncols()].iter().enumerate() {
                    covariance[(other.min(query), other.max(query))] =
                        sum_products(&functional.unexplained, carried.col_as_slice(column));
                }
            }
            (carried, index) =
                (carry_errors(form, &reader.chunk, first_row..reader.chunk.count_rows(), carried.as_ref()), index + 1);
        }
        Ok(covariance)
    }
}
