//! The functions themselves, which do not depend on the hyperparameters.

use std::f64::consts::PI;

use sparsegp_core::faer::{ColRef, Mat, MatMut, MatRef};
use sparsegp_core::linalg::{add_row_dots, column, column_mut, scale_rows};
use sparsegp_core::vectorized;
use sparsegp_kernel::math::sin_cos_turns;
use sparsegp_kernel::spectral::DensityTerm;

/// The most inputs. The number of functions for a given resolution grows exponentially with them.
pub const MAX_INPUTS: usize = 4;
/// Chebyshev's recurrence restarts after this many harmonics, since its error can grow as the square of their number.
const RECURRENCE_LENGTH: usize = 64;

/// A function's number of half periods along each input. At 0 its factor for that input is 1, which serves the terms
/// of a kernel that do not depend on the input.
pub type SineIndex = [usize; MAX_INPUTS];

/// What a table of harmonics holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sinusoid {
    /// sin jθ in column j, and 1 in column 0.
    Sine,
    /// cos jθ in column j.
    Cosine,
}

/// The box along one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The lower end of the range that holds the training rows.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
    /// How far the box extends below `low` and above `high`.
    pub margins: [f64; 2],
}

impl Interval {
    /// The width of the box.
    pub fn width(&self) -> f64 {
        (self.high - self.low) + self.margins[0] + self.margins[1]
    }

    /// The harmonics 0 to `max_index` of `stride` times θ, which runs from 0 to π across the box, with a row for each of
    /// `values`. Every sine and cosine is zero outside the box.
    pub fn tabulate(&self, values: ColRef<'_, f64>, sinusoid: Sinusoid, max_index: usize, stride: usize) -> Mat<f64> {
        let turns_per_unit = 0.5 / self.width();
        let locate = |value: &f64| ((value - self.low) + self.margins[0]) * turns_per_unit;
        let (turns, mut twice_cosines): (Vec<f64>, _) =
            (values.iter().map(locate).collect(), vec![0.0; values.nrows()]);
        let mut table = Mat::zeros(values.nrows(), max_index + 1);
        vectorized! {
            for (twice_cosine, turns) in twice_cosines.iter_mut().zip(&turns) {
                *twice_cosine = 2.0 * sin_cos_turns(stride as f64 * turns.clamp(0.0, 0.5)).1;
            }
            for j in 0..=max_index {
                let (earlier, mut later) = table.as_mut().split_at_col_mut(j);
                let values = column_mut(&mut later, 0);
                if j % RECURRENCE_LENGTH < 2 {
                    for (value, turns) in values.iter_mut().zip(&turns) {
                        let (sine, cosine) = sin_cos_turns((j * stride) as f64 * turns);
                        let inside = if sinusoid == Sinusoid::Sine { sine } else { cosine };
                        *value = if (0.0..=0.5).contains(turns) { inside } else { 0.0 };
                    }
                } else {
                    let previous = column(earlier.as_ref(), j - 1).iter().zip(column(earlier.as_ref(), j - 2));
                    for ((value, twice_cosine), (last, second_last)) in values.iter_mut().zip(&twice_cosines).zip(previous) {
                        *value = twice_cosine.mul_add(*last, -second_last);
                    }
                }
            }
        }
        if sinusoid == Sinusoid::Sine {
            table.col_mut(0).fill(1.0);
        }
        table
    }
}

/// Products of one sine for each input, which vanish on the boundary of a box and outside it.
#[derive(Clone, Debug)]
pub struct SineBasis {
    /// The box along each input.
    pub intervals: Vec<Interval>,
    /// The functions.
    pub indices: Vec<SineIndex>,
    /// The ratio of the box's width to the rows' range, if the user gave it.
    pub boundary_factor: Option<f64>,
    /// The m that a screened start needs, if that start predicts better than the learnt values; otherwise 0.
    pub screened_size: usize,
    /// For each input, a in the factor 1/√(1 + aδ²) on its sines at a distance δ beyond the rows.
    pub taper_rates: [f64; MAX_INPUTS],
}

impl SineBasis {
    /// The highest index along `input`.
    pub fn find_max_index(&self, input: usize) -> usize {
        self.indices.iter().map(|index| index[input]).max().unwrap_or(0)
    }

    /// The angular frequency of a function along each input.
    pub fn compute_frequency(&self, index: SineIndex) -> [f64; MAX_INPUTS] {
        std::array::from_fn(|k| self.intervals.get(k).map_or(0.0, |interval| PI * index[k] as f64 / interval.width()))
    }

    /// The lowest function that serves `term`. All that do vary along the same inputs.
    pub fn get_first_index(term: &DensityTerm) -> SineIndex {
        std::array::from_fn(|k| usize::from(term.lengthscales.iter().any(|it| it.input == k)))
    }

    /// The logarithm of the variance that `term` gives to the coefficient of a function.
    pub fn compute_log_power(&self, term: &DensityTerm, index: SineIndex) -> f64 {
        if index.map(|harmonic| harmonic.min(1)) != Self::get_first_index(term) {
            return f64::NEG_INFINITY;
        }
        let normalization: f64 = term.lengthscales.iter().map(|it| 2.0 / self.intervals[it.input].width()).product();
        term.compute_log_density(&self.compute_frequency(index)) + normalization.ln()
    }

    /// The factor on the sines along `input` at `value`, and its derivative. It sets in smoothly, within a radian of the
    /// highest frequency.
    fn compute_taper(&self, input: usize, value: f64, max_frequency: f64) -> (f64, f64) {
        let Interval { low, high, margins } = self.intervals[input];
        let distance = (value - value.clamp(low, high)).clamp(-margins[0].abs(), margins[1].abs());
        let phase_square = (2.0 * max_frequency * distance).powi(2);
        let onset = phase_square / (1.0 + phase_square);
        let taper = (1.0 + self.taper_rates[input] * distance * distance * onset).sqrt().recip();
        (taper, -taper.powi(3) * self.taper_rates[input] * distance * onset * (2.0 - onset))
    }

    /// Each tapered sine along `input` at `values`, or else its derivative.
    fn tabulate_factors(&self, input: usize, values: ColRef<'_, f64>, is_derivative: bool) -> Mat<f64> {
        let (interval, max_index) = (self.intervals[input], self.find_max_index(input));
        let (mut table, frequency) = (interval.tabulate(values, Sinusoid::Sine, max_index, 1), PI / interval.width());
        let compute_taper = |&value: &f64| self.compute_taper(input, value, frequency * max_index as f64);
        if is_derivative {
            let (cosines, tapers) = (
                interval.tabulate(values, Sinusoid::Cosine, max_index, 1),
                Vec::from_iter(values.iter().map(compute_taper)),
            );
            return Mat::from_fn(table.nrows(), table.ncols(), |i, j| match j {
                0 => 0.0,
                _ => tapers[i].0 * frequency * j as f64 * cosines[(i, j)] + tapers[i].1 * table[(i, j)],
            });
        }
        if values.iter().any(|value| !(interval.low..=interval.high).contains(value)) {
            scale_rows(table.get_mut(.., 1..), &Vec::from_iter(values.iter().map(|value| compute_taper(value).0)));
        }
        table
    }

    /// Fills `out` with each function, or its derivative along `derivative_input`, times its entry in `scales`.
    fn fill_products(
        &self,
        x: MatRef<'_, f64>,
        scales: &[f64],
        derivative_input: Option<usize>,
        mut out: MatMut<'_, f64>,
    ) {
        let tables: Vec<Mat<f64>> =
            (0..x.ncols()).map(|k| self.tabulate_factors(k, x.col(k), derivative_input == Some(k))).collect();
        vectorized! {
            for (j, (index, &scale)) in self.indices.iter().zip(scales).enumerate() {
                let values = column_mut(&mut out, j);
                values.fill(scale);
                for (table, &harmonic) in tables.iter().zip(index) {
                    for (value, factor) in values.iter_mut().zip(table.col_as_slice(harmonic)) {
                        *value *= factor;
                    }
                }
            }
        }
    }

    /// Fills `out`, which is stored by columns, with each function at each row of `x` times its entry in `scales`.
    pub fn evaluate(&self, x: MatRef<'_, f64>, scales: &[f64], out: MatMut<'_, f64>) {
        self.fill_products(x, scales, None, out);
    }

    /// The gradient in `x` of Σ `weights` ∘ [`SineBasis::evaluate`].
    pub fn input_vjp(&self, x: MatRef<'_, f64>, scales: &[f64], weights: MatRef<'_, f64>) -> Mat<f64> {
        let (mut gradient, mut derivatives) = (Mat::zeros(x.nrows(), x.ncols()), Mat::zeros(x.nrows(), scales.len()));
        for k in 0..x.ncols() {
            self.fill_products(x, scales, Some(k), derivatives.as_mut());
            add_row_dots(gradient.col_as_slice_mut(k), weights, derivatives.as_ref(), 1.0);
        }
        gradient
    }
}
