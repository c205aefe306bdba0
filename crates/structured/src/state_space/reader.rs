//! Linear functionals of the state at the queries of one smoothed chunk.

use sparsegp_core::linalg::add_scaled;

use super::chunk::{Chunk, StoredOutput};
use super::form::Form;
use super::recursions::{Innovations, Smoothed, filter_mean, smooth_mean};
use super::smoother::Smoother;

/// The most rounding error in P N P, over that in P² / noise.
const ERROR_GROWTH: f64 = 1e3;
/// A variance whose relative error could exceed this is computed again.
const MAX_RELATIVE_ERROR: f64 = 1e-7;

/// What is read from the state at a query.
#[derive(Clone, Copy, Debug)]
pub enum Quantity {
    /// The function, or one term of the kernel's sum.
    Value(Option<usize>),
    /// The derivatives of the function's mean and variance.
    Derivative,
}

/// It is for vectors too short to repay a dispatch.
pub fn sum_products(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Adds `scale` times the symmetric `matrix` times `vector` to `sums`.
fn add_product(sums: &mut [f64], scale: f64, matrix: &[f64], vector: &[f64]) {
    let rows = matrix.chunks_exact(vector.len()).zip(vector).filter(|(_, value)| **value != 0.0);
    rows.for_each(|(row, &value)| add_scaled(sums, scale * value, row));
}

/// The functional c · state.
pub struct Functional {
    pub coefficients: Vec<f64>,
    /// P c.
    pub cross: Vec<f64>,
    /// c − N P c, whose product with an earlier functional's `cross` is their posterior covariance.
    pub unexplained: Vec<f64>,
}

impl Functional {
    pub fn new(form: &Form) -> Self {
        let zeros = vec![0.0; form.width()];
        Self { coefficients: zeros.clone(), cross: zeros.clone(), unexplained: zeros }
    }
}

/// One thread's chunk of a [`Smoother`].
pub struct Reader<'a> {
    smoother: &'a Smoother,
    pub chunk: Chunk,
    index: usize,
    /// The filtered chunk after it, once that has been needed.
    next: Option<Chunk>,
}

impl<'a> Reader<'a> {
    pub fn new(smoother: &'a Smoother) -> Self {
        Self { smoother, chunk: Chunk::default(), index: 0, next: None }
    }

    /// Smooths the chunk at `index` with these sorted queries.
    pub fn load(&mut self, index: usize, queries: &[(f64, usize)]) {
        let Smoother { form, filtered, smoothed, .. } = self.smoother;
        (self.index, self.next) = (index, None);
        self.chunk.load(&self.smoother.get_series(), index, queries);
        self.chunk.filter(form, &mut filtered[index].clone(), StoredOutput::States);
        self.chunk.smooth(form, &mut smoothed[index + 1].clone(), StoredOutput::States);
    }

    /// Sets `functional` to `quantity` at the query in `row` of the chunk.
    pub fn fill(&mut self, functional: &mut Functional, (row, time): (usize, f64), quantity: Quantity) {
        let (form, Functional { coefficients, cross, unexplained }) = (&*self.smoother.form, functional);
        let (matrix_size, Chunk { gains, smoothed, steps, .. }) = (form.size() * form.width(), &self.chunk);
        coefficients.fill(0.0);
        cross.fill(0.0);
        match quantity {
            Quantity::Value(term) => form.fill_observations(&[time], term, coefficients),
            Quantity::Derivative => form.fill_observation_derivatives(time, coefficients, cross),
        }
        add_product(cross, 1.0, &gains.covariances[(row + 1) * matrix_size..][..matrix_size], coefficients);
        unexplained.copy_from_slice(coefficients);
        add_product(unexplained, -1.0, &smoothed.states[row * matrix_size..][..matrix_size], cross);
        let observation =
            &steps.observations[if form.has_constant_observation() { 0 } else { row * form.width() }..][..form.width()];
        let error = ERROR_GROWTH * f64::EPSILON * sum_products(cross, cross) * sum_products(observation, observation);
        if error > MAX_RELATIVE_ERROR * self.smoother.min_noise * sum_products(unexplained, cross) {
            unexplained.copy_from_slice(coefficients);
            add_scaled(unexplained, 1.0, &self.compute_response(row, cross));
        }
    }

    /// −N `cross` at `row`, as the smoother's r for targets of zero and a filtered mean of `cross`.
    ///
    /// Before the first row and in a gap, P is far larger than a small noise, and N has lost the digits that P N P needs.
    /// This uses N only after the next chunk, where the rows have made that mean small.
    fn compute_response(&mut self, row: usize, cross: &[f64]) -> Vec<f64> {
        let (Smoother { form, filtered, smoothed, .. }, series) = (self.smoother, self.smoother.get_series());
        if self.next.is_none() && self.index + 1 < series.count_chunks() {
            let next = self.next.insert(Chunk::default());
            next.load(&series, self.index + 1, &[]);
            next.filter(form, &mut filtered[self.index + 1].clone(), StoredOutput::Weights);
        }
        let (mut mean, mut passes) = (cross.to_vec(), Vec::new());
        for (chunk, first_row) in std::iter::once((&self.chunk, row + 1)).chain(self.next.iter().map(|next| (next, 0)))
        {
            let zeros = vec![0.0; chunk.count_rows()];
            let mut innovations = Innovations { innovations: zeros.clone(), means: Vec::new() };
            filter_mean(
                form,
                (&chunk.steps, &chunk.gains),
                (first_row..zeros.len(), &zeros),
                &mut mean,
                &mut innovations,
            );
            passes.push((chunk, innovations));
        }
        let (mut gradient, mut history) = (vec![0.0; form.width()], Smoothed::default());
        add_product(&mut gradient, -1.0, &smoothed[self.index + passes.len()].matrix, &mean);
        for (chunk, innovations) in passes.iter().rev() {
            history.weights.resize(chunk.count_rows(), 0.0);
            history.states.resize(chunk.count_rows() * form.width(), 0.0);
            smooth_mean(form, (&chunk.steps, &chunk.gains, innovations), &mut gradient, &mut history, None);
        }
        history.states[row * form.width()..][..form.width()].to_vec()
    }
}
