//! The transition A and the process noise Q of each step, computed for many steps at once in vector lanes.
//!
//! For a Matérn factor and z = rate · step, Aᵢⱼ is the Poisson probability of i − j events at a mean of z. Qᵢⱼ is the
//! stationary covariance times the probability of more than i + j events at a mean of 2z.

use sparsegp_core::AsMatrix;
use sparsegp_core::linalg::{column_dot, multiply_entries};
use sparsegp_core::vectorized;
use sparsegp_kernel::math::exp_neg;

use super::form::{Decay, Form};

/// Nothing is left of a state after this many decay times, and powers of it stay finite.
const MAX_DECAY: f64 = 1e3;
/// The terms of a Poisson tail that reach full precision at a mean of 1.
const TAIL_TERMS: usize = 18;

/// A matrix for each step. Each stored entry's values at all steps are consecutive.
#[derive(Debug, Default)]
pub struct StepMatrices {
    pub values: Vec<f64>,
    pub step_count: usize,
}

impl StepMatrices {
    /// Sets the shape. The values are kept if it is unchanged, and are otherwise zero.
    pub fn reshape(&mut self, form: &Form, step_count: usize) {
        if step_count != self.step_count {
            self.values.clear();
            self.values.resize(form.count_stored_entries() * step_count, 0.0);
            self.step_count = step_count;
        }
    }

    fn get_entry(&self, index: usize) -> &[f64] {
        &self.values[index * self.step_count..][..self.step_count]
    }

    fn get_entry_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.values[index * self.step_count..][..self.step_count]
    }
}

/// The Poisson probabilities of one Matérn factor at each step, by the number of events.
#[derive(Debug, Default)]
struct DecayTable {
    /// z.
    means: Vec<f64>,
    /// At a mean of z.
    probabilities: [Vec<f64>; 3],
    /// At a mean of 2z.
    doubled: [Vec<f64>; 6],
    /// Of more events, at a mean of 2z.
    tails: [Vec<f64>; 5],
}

/// Given the probability of no event, fills in those of more at `factor` times each of `means`.
#[inline(always)]
fn extend_probabilities(probabilities: &mut [Vec<f64>], factor: f64, means: &[f64]) {
    for count in 1..probabilities.len() {
        let (fewer, more) = probabilities.split_at_mut(count);
        let ratio = factor / count as f64;
        for ((probability, previous), mean) in more[0].iter_mut().zip(&fewer[count - 1]).zip(means) {
            *probability = previous * (ratio * mean);
        }
    }
}

impl DecayTable {
    fn fill(&mut self, &Decay { rate, order, .. }: &Decay, steps: &[f64]) {
        let (probabilities, doubled) = (&mut self.probabilities[..order], &mut self.doubled[..2 * order]);
        let (means, tails, last) = (&mut self.means, &mut self.tails[..2 * order - 1], 2 * order - 2);
        let columns = probabilities.iter_mut().chain(doubled.iter_mut()).chain(tails.iter_mut()).chain([&mut *means]);
        columns.for_each(|column| column.resize(steps.len(), 0.0));
        let mut coefficients = [1.0; TAIL_TERMS];
        (1..TAIL_TERMS).for_each(|k| coefficients[k] = coefficients[k - 1] * 2.0 / (last + 1 + k) as f64);
        vectorized! {
            let (rate, coefficients) = (rate, coefficients);
            for (((mean, none), doubled), step) in means.iter_mut().zip(&mut probabilities[0]).zip(&mut doubled[0]).zip(steps) {
                *mean = if rate * step < MAX_DECAY { rate * step } else { MAX_DECAY };
                *none = exp_neg(*mean);
                *doubled = *none * *none;
            }
            extend_probabilities(probabilities, 1.0, means);
            extend_probabilities(doubled, 2.0, means);
            tails[last].fill(1.0);
            for fewer in &doubled[..=last] {
                for (tail, probability) in tails[last].iter_mut().zip(fewer) {
                    *tail -= probability;
                }
            }
            // At short steps that difference cancels, and the tail's own series converges quickly.
            for ((tail, first), &mean) in tails[last].iter_mut().zip(&doubled[last + 1]).zip(means.iter()) {
                let mut series = coefficients[TAIL_TERMS - 1];
                for k in 2..TAIL_TERMS + 1 {
                    series = series.mul_add(mean, coefficients[TAIL_TERMS - k]);
                }
                *tail = if mean < 0.5 { first * series } else { *tail };
            }
            for count in (0..last).rev() {
                let (fewer, more) = tails.split_at_mut(count + 1);
                for ((tail, next), probability) in fewer[count].iter_mut().zip(&more[0]).zip(&doubled[count + 1]) {
                    *tail = next + probability;
                }
            }
        }
    }
}

/// A and Q for some steps.
#[derive(Debug, Default)]
pub struct Transitions {
    pub steps: Vec<f64>,
    pub transition: StepMatrices,
    pub noise: StepMatrices,
    tables: Vec<DecayTable>,
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    column_dot(left.as_matrix(), right.as_matrix(), 0)
}

impl Transitions {
    /// Computes the matrices for [`Transitions::steps`].
    pub fn fill(&mut self, form: &Form) {
        let Self { steps, transition, noise, tables } = self;
        tables.resize_with(form.decays.len(), DecayTable::default);
        tables.iter_mut().zip(&form.decays).for_each(|(table, decay)| table.fill(decay, steps));
        transition.reshape(form, steps.len());
        noise.reshape(form, steps.len());
        vectorized! {
            for entry in &form.entries {
                if entry.has_transition() {
                    let values = transition.get_entry_mut(entry.index);
                    values.fill(1.0);
                    for &(decay, row, column) in &entry.levels {
                        multiply_entries(values, &tables[decay].probabilities[row - column]);
                    }
                }
                // Each factor renews a fraction of the variance that the earlier ones kept.
                let (values, stationary) = (noise.get_entry_mut(entry.index), entry.stationary);
                values.fill(0.0);
                for &(decay, row, column) in &entry.levels {
                    for (value, tail) in values.iter_mut().zip(&tables[decay].tails[row + column]) {
                        *value += (stationary - *value) * tail;
                    }
                }
            }
        }
    }

    /// Adds the gradient of Σ `d_transition` ∘ A + `d_noise` ∘ Q in the logarithms of the lengthscales.
    pub fn add_gradient(&self, form: &Form, [d_transition, d_noise]: [&StepMatrices; 2], gradient: &mut [f64]) {
        let mut derivatives = vec![0.0; self.steps.len()];
        for (entry, &(decay, row, column)) in form.entries.iter().flat_map(|it| std::iter::repeat(it).zip(&it.levels)) {
            let (table, sum) = (&self.tables[decay], &mut gradient[form.decays[decay].parameter]);
            vectorized! {
                let (count, values) = (row as f64 - column as f64, self.transition.get_entry(entry.index));
                for ((derivative, value), mean) in derivatives.iter_mut().zip(values).zip(&table.means) {
                    *derivative = value * (mean - count);
                }
            }
            *sum += dot(d_transition.get_entry(entry.index), &derivatives);
            derivatives.copy_from_slice(&table.doubled[row + column + 1]);
            for &(other, row, column) in entry.levels.iter().filter(|level| level.0 != decay) {
                let tails = &self.tables[other].tails[row + column];
                derivatives.iter_mut().zip(tails).for_each(|(derivative, tail)| *derivative *= 1.0 - tail);
            }
            let factor =
                (row + column + 1) as f64 * entry.stationary * if entry.row == entry.column { 1.0 } else { 2.0 };
            *sum -= factor * dot(d_noise.get_entry(entry.index), &derivatives);
        }
    }
}
