//! A kernel on one input as a linear stochastic differential equation.
//!
//! A Matérn kernel of rate λ is a cascade of first-order filters: x₀' = −λx₀ + white noise, and xᵢ' = λ(xᵢ₋₁ − xᵢ), of
//! which the last is the function. In this basis the stationary covariance does not depend on λ, and every entry of the
//! transition and of the process noise is a sum of positive terms. A product of them is a Kronecker product.
//!
//! The other factors of a term are known functions of time, its [`Modulation`]. Each of them multiplies a copy of the cascade.

use std::f64::consts::TAU;
use std::ops::Range;

use sparsegp_core::lanes::locate_row;
use sparsegp_core::{Error, Result, vectorized};
use sparsegp_kernel::spectral::{Factor, Harmonics, expand};
use sparsegp_kernel::{AnyKernel, Family, Structure};

use super::modulation::{Harmonic, Modulation, QUARTER_TURN};
use super::shape::{LANES, MAX_FIXED_SIZE};

/// At this size a row takes most of a millisecond.
const MAX_STATE_SIZE: usize = 512;
/// A periodic kernel with a shorter lengthscale has more harmonics than [`MAX_STATE_SIZE`] allows.
const MIN_PERIODIC_LENGTHSCALE: f64 = 0.02;

/// A Matérn kernel.
#[derive(Clone, Debug)]
pub struct Decay {
    /// λ = √(2ν) / lengthscale.
    pub rate: f64,
    /// The number of filters, ν + ½.
    pub order: usize,
    /// The index of the lengthscale among the kernel's parameters.
    pub parameter: usize,
}

/// One term of the multiplied-out kernel. For each level of its cascade in turn, it has a state for each modulating function.
#[derive(Clone, Debug)]
struct Block {
    /// The index of its term in the kernel's own sum.
    term: usize,
    modulation: Modulation,
    /// The states of the last level.
    observed: Range<usize>,
    /// The indices of its factors' variances among the kernel's parameters.
    variance_parameters: Vec<usize>,
}

/// An entry of the lower triangle of a cascade's matrices. It repeats along a diagonal, once for each function.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Of the first repeat.
    pub row: usize,
    pub column: usize,
    pub repeat_count: usize,
    /// Its index among the stored entries.
    pub index: usize,
    /// For each Matérn factor, its index in [`Form::decays`] and its own row and column.
    pub levels: Vec<(usize, usize, usize)>,
    /// The entry of the stationary covariance.
    pub stationary: f64,
}

impl Entry {
    /// Returns false if the transition is zero here at every step.
    pub fn has_transition(&self) -> bool {
        self.levels.iter().all(|&(_, row, column)| row >= column)
    }
}

/// The state-space form of a resolved kernel.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub decays: Vec<Decay>,
    blocks: Vec<Block>,
    /// By columns, and within each by rows.
    pub entries: Vec<Entry>,
    size: usize,
    /// Whether the state has code of its own size, which stores the whole lower triangle of a transition.
    pub is_small: bool,
}

/// The stationary covariance of a cascade of `order` filters, whose last state has variance 1.
fn compute_stationary(order: usize, row: usize, column: usize) -> f64 {
    let unscaled =
        |i: usize, j: usize| (1..=j).map(|k| (i + k) as f64 / k as f64).product::<f64>() / f64::from(1 << (i + j));
    unscaled(row, column) / unscaled(order - 1, order - 1)
}

impl Form {
    /// Phases are measured from `origin`. It fails, naming methods that take it, if the kernel has no such form or the
    /// inputs are not one.
    pub fn new(kernel: &AnyKernel, inputs: usize, origin: f64) -> Result<Self> {
        if inputs != 1 {
            let reason = format!("state-space needs exactly one input, got {inputs}; vecchia and vfe take any number");
            return Err(Error::Unsupported(reason));
        }
        let (mut form, mut first_parameter) = (Self::default(), 0);
        for (term, summand) in kernel.list_terms().iter().enumerate() {
            for factors in expand(&**summand, 1)? {
                if !form.push_block(term, &factors, first_parameter, origin)? {
                    let reason = format!(
                        "state-space needs more than {MAX_STATE_SIZE} states for `{kernel:.3}`; lengthen the periodic \
                         lengthscale, or use vecchia or exact, which take any kernel"
                    );
                    return Err(Error::setting("kernel", reason));
                }
            }
            first_parameter += summand.params().len();
        }
        form.size = form.size.max(1);
        form.is_small = form.size <= MAX_FIXED_SIZE && form.blocks.iter().all(|block| block.modulation.count() == 1);
        for entry in form.entries.iter_mut().filter(|_| form.is_small) {
            entry.index = locate_row(entry.row).start + entry.column;
        }
        Ok(form)
    }

    /// Adds the product of `factors`, whose parameters count from `first_parameter`. Returns false if the states are too many.
    fn push_block(&mut self, term: usize, factors: &[Factor<'_>], first_parameter: usize, origin: f64) -> Result<bool> {
        let (mut harmonics, mut variance, mut offsets) = (vec![Harmonic::CONSTANT], 1.0, Vec::new());
        let (first_decay, mut level_count) = (self.decays.len(), 1_usize);
        for factor in factors {
            let Structure::Leaf(leaf) = factor.kernel.structure() else { unreachable!("a factor is a leaf") };
            let (get_value, parameter) =
                (|name| leaf.get_value(name, 0).unwrap_or(1.0), first_parameter + factor.params.start);
            let order = [Family::Matern12, Family::Matern32, Family::Matern52].iter().position(|&it| it == leaf.family);
            match (leaf.family, order.map(|index| index + 1)) {
                (_, Some(order)) => {
                    self.decays.push(Decay {
                        rate: ((2 * order - 1) as f64).sqrt() / get_value("lengthscale"),
                        order,
                        parameter,
                    });
                    level_count = level_count.saturating_mul(order);
                }
                (Family::Periodic, _) if get_value("lengthscale") < MIN_PERIODIC_LENGTHSCALE => return Ok(false),
                (Family::Periodic, _) => {
                    let own = Harmonics::new(get_value("lengthscale"), 0);
                    harmonics =
                        harmonics.iter().flat_map(|it| it.multiply(&own, get_value("period"), parameter)).collect();
                }
                (Family::Linear, _) => offsets.push(get_value("offset")),
                (Family::Constant, _) => {}
                _ => {
                    return Err(Error::Unsupported(format!(
                        "state-space cannot represent `{:.3}`; it takes matern12, matern32, matern52, periodic, linear, \
                         constant and white, with sums and products. The vecchia and exact methods take any kernel",
                        factor.kernel
                    )));
                }
            }
            variance *= get_value("variance");
            if harmonics.len().max(level_count) > MAX_STATE_SIZE {
                return Ok(false);
            }
        }
        let modulation = Modulation::new(&harmonics, variance, offsets, origin);
        let (first_state, repeat_count) = (self.size, modulation.count());
        self.size += level_count * repeat_count;
        if self.size > MAX_STATE_SIZE {
            return Ok(false);
        }
        for (row, column) in (0..level_count).flat_map(|column| (column..level_count).map(move |row| (row, column))) {
            let (mut levels, mut stationary, mut stride) = (Vec::new(), 1.0, 1);
            for (decay, &Decay { order, .. }) in self.decays.iter().enumerate().skip(first_decay) {
                levels.push((decay, row / stride % order, column / stride % order));
                stationary *= compute_stationary(order, row / stride % order, column / stride % order);
                stride *= order;
            }
            let [row, column] = [row, column].map(|level| first_state + level * repeat_count);
            self.entries.push(Entry { row, column, repeat_count, index: self.entries.len(), levels, stationary });
        }
        let variance_parameters = factors.iter().map(|factor| first_parameter + factor.params.end - 1).collect();
        self.blocks.push(Block {
            term,
            modulation,
            observed: self.size - repeat_count..self.size,
            variance_parameters,
        });
        Ok(true)
    }

    /// The number of states. A kernel that is only noise has one, which is never observed.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The length of a state vector, and of each row of a matrix, with its padding of zeros.
    pub fn width(&self) -> usize {
        if self.is_small { self.size } else { self.size.next_multiple_of(LANES) }
    }

    /// The number of stored entries of a transition.
    pub fn count_stored_entries(&self) -> usize {
        if self.is_small { locate_row(self.size).start } else { self.entries.len() }
    }

    /// Returns true if the observation vector is the same at all times.
    pub fn has_constant_observation(&self) -> bool {
        self.blocks.iter().all(|block| block.modulation.is_constant())
    }

    /// Returns true if every state decays, so that the filter forgets where it started.
    pub fn is_ergodic(&self) -> bool {
        self.entries.iter().all(|entry| !entry.levels.is_empty())
    }

    /// The stationary covariance, row by row.
    pub fn build_stationary_covariance(&self) -> Vec<f64> {
        let (mut covariance, width) = (vec![0.0; self.size * self.width()], self.width());
        for entry in &self.entries {
            for (row, column) in (entry.row..).zip(entry.column..).take(entry.repeat_count) {
                (covariance[row * width + column], covariance[column * width + row]) =
                    (entry.stationary, entry.stationary);
            }
        }
        covariance
    }

    /// For each of `times` in turn, sets the observed states of the vector h for which h · state is the function, or
    /// one `term` of it.
    pub fn fill_observations(&self, times: &[f64], term: Option<usize>, observations: &mut [f64]) {
        vectorized! {
            for (observation, &time) in observations.chunks_exact_mut(self.width()).zip(times) {
                for block in &self.blocks {
                    if term.is_none_or(|term| term == block.term) {
                        block.modulation.evaluate(time, 0.0, &mut observation[block.observed.clone()]);
                    }
                }
            }
        }
    }

    /// Adds the gradient of Σ `weights` ∘ `observations` in the logarithms of the kernel's parameters. There is one
    /// observation for each of `times`, or one for all.
    pub fn add_observation_gradient(&self, times: &[f64], observations: &[f64], weights: &[f64], gradient: &mut [f64]) {
        let (width, stride) = (self.width(), if self.has_constant_observation() { 0 } else { self.width() });
        for Block { modulation, observed, variance_parameters, .. } in &self.blocks {
            let [mut d_frequencies, mut shifted] = [(); 2].map(|()| vec![0.0; modulation.count()]);
            vectorized! {
                for (weights, &time) in weights.chunks_exact(width).zip(times).filter(|_| modulation.count() > 1) {
                    modulation.evaluate(time, QUARTER_TURN, &mut shifted);
                    for ((sum, weight), shifted) in d_frequencies.iter_mut().zip(&weights[observed.clone()]).zip(&shifted) {
                        *sum += TAU * (time - modulation.origin) * weight * shifted;
                    }
                }
            }
            for ((state, harmonic), d_frequency) in observed.clone().zip(&modulation.harmonics).zip(d_frequencies) {
                let products =
                    (0..times.len()).map(|row| weights[row * width + state] * observations[row * stride + state]);
                let d_log_variance = 0.5 * products.sum::<f64>();
                variance_parameters.iter().for_each(|&parameter| gradient[parameter] += d_log_variance);
                harmonic
                    .weight_derivatives
                    .iter()
                    .for_each(|&(parameter, it)| gradient[parameter] += it * d_log_variance);
                harmonic
                    .frequency_derivatives
                    .iter()
                    .for_each(|&(parameter, it)| gradient[parameter] += it * d_frequency);
            }
        }
    }

    /// Sets `drift` to Fᵀh + h' and `diffusion` to Q h, for the drift matrix F and the diffusion matrix Q. Both start as zeros.
    pub fn fill_observation_derivatives(&self, time: f64, drift: &mut [f64], diffusion: &mut [f64]) {
        let mut observation = vec![0.0; self.width()];
        self.fill_observations(&[time], None, &mut observation);
        for block in &self.blocks {
            drift[block.observed.clone()].copy_from_slice(&block.modulation.differentiate(time));
        }
        // Only the last level is observed, so the entries of other rows add zero.
        for entry in &self.entries {
            let sum_rates = |is_included: fn(usize, usize) -> bool| -> f64 {
                let levels = entry.levels.iter().filter(|&&(_, row, column)| is_included(row, column));
                levels.map(|&(decay, ..)| self.decays[decay].rate).sum()
            };
            let rate = match entry.levels.iter().map(|&(_, row, column)| row.abs_diff(column)).sum() {
                0_usize => -sum_rates(|_, _| true),
                1 => sum_rates(|row, column| row > column),
                _ => 0.0,
            };
            let intensity = 2.0 * entry.stationary * sum_rates(|row, column| row + column == 0);
            for (row, column) in (entry.row..).zip(entry.column..).take(entry.repeat_count) {
                drift[column] += rate * observation[row];
                diffusion[column] += intensity * observation[row];
            }
        }
    }

    /// The time of filtering one row, counted in the operations that a matrix product does meanwhile.
    pub fn count_row_operations(&self) -> f64 {
        let varying = self.entries.iter().filter(|entry| !entry.levels.is_empty());
        let product_rows: usize = varying.map(|entry| entry.repeat_count + 2).sum();
        let overhead = if self.is_small { 2000.0 } else { 20_000.0 };
        overhead + 24.0 * (self.width() * (product_rows + self.size)) as f64
    }
}
