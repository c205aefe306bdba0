//! The known functions of time by which a term's states are observed: its harmonics, times its linear factors.

use std::f64::consts::TAU;

use sparsegp_kernel::math::sin_cos_turns;
use sparsegp_kernel::spectral::Harmonics;

/// A harmonic with less than this fraction of its term's variance is left out.
const MIN_HARMONIC_WEIGHT: f64 = 1e-14;
/// In turns. A cosine with this phase is minus the sine.
pub const QUARTER_TURN: f64 = 0.25;

/// One frequency of a product of periodic kernels.
#[derive(Clone, Debug)]
pub struct Harmonic {
    /// The cycles for each unit of time; `None` for the constant, which needs no sine.
    frequency: Option<f64>,
    /// The fraction of its term's variance.
    weight: f64,
    /// The derivative of the frequency in the logarithm of each parameter that it depends on.
    pub frequency_derivatives: Vec<(usize, f64)>,
    /// The same derivatives of the logarithm of the weight.
    pub weight_derivatives: Vec<(usize, f64)>,
}

impl Harmonic {
    pub const CONSTANT: Self =
        Self { frequency: None, weight: 1.0, frequency_derivatives: Vec::new(), weight_derivatives: Vec::new() };

    /// Its products with the `harmonics` of a periodic kernel, whose period and lengthscale are the parameters from `parameter`.
    pub fn multiply(&self, harmonics: &Harmonics, period: f64, parameter: usize) -> Vec<Self> {
        let highest = harmonics.find_highest(MIN_HARMONIC_WEIGHT / (2.0 * self.weight)) as i32;
        // A frequency stands for its negative too, so only the first periodic factor can pair them.
        let lowest = if self.frequency.is_some() { -highest } else { 0 };
        let multiply = |multiple: f64| {
            let (mut product, frequency) = (self.clone(), multiple / period);
            let is_paired = self.frequency.is_none() && multiple != 0.0;
            product.weight *= harmonics.log_weight(multiple).exp() * if is_paired { 2.0 } else { 1.0 };
            product.weight_derivatives.push((parameter + 1, harmonics.log_weight_slope(multiple)));
            if multiple != 0.0 {
                product.frequency = Some(self.frequency.unwrap_or(0.0) + frequency);
                product.frequency_derivatives.push((parameter, -frequency));
            }
            product
        };
        (lowest..=highest).map(f64::from).map(multiply).filter(|it| it.weight >= MIN_HARMONIC_WEIGHT).collect()
    }
}

/// The functions amplitude · cos 2π(frequency · (t − origin) + phase), each times Π (t − offset).
#[derive(Clone, Debug, Default)]
pub struct Modulation {
    /// The harmonic of each.
    pub harmonics: Vec<Harmonic>,
    amplitudes: Vec<f64>,
    frequencies: Vec<f64>,
    phases: Vec<f64>,
    offsets: Vec<f64>,
    pub origin: f64,
}

impl Modulation {
    /// A cosine and a sine for each of `harmonics`, which share `variance`.
    pub fn new(harmonics: &[Harmonic], variance: f64, offsets: Vec<f64>, origin: f64) -> Self {
        let mut modulation = Self { offsets, origin, ..Self::default() };
        for harmonic in harmonics {
            for phase in std::iter::once(0.0).chain(harmonic.frequency.map(|_| QUARTER_TURN)) {
                modulation.harmonics.push(harmonic.clone());
                modulation.amplitudes.push((variance * harmonic.weight).sqrt());
                modulation.frequencies.push(harmonic.frequency.unwrap_or(0.0));
                modulation.phases.push(phase);
            }
        }
        modulation
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.amplitudes.len()
    }

    pub fn is_constant(&self) -> bool {
        self.count() == 1 && self.offsets.is_empty()
    }

    /// Sets `values` to `scale` times the functions at `time` without their linear factors, with `shift` added to each phase.
    #[inline(always)]
    fn fill_cosines(&self, time: f64, shift: f64, scale: f64, values: &mut [f64]) {
        let (elapsed, arguments) = (time - self.origin, self.frequencies.iter().zip(&self.phases));
        for ((value, amplitude), (frequency, phase)) in values.iter_mut().zip(&self.amplitudes).zip(arguments) {
            let turns = frequency * elapsed;
            *value = scale * amplitude * sin_cos_turns((turns - turns.round_ties_even()) + (phase + shift)).1;
        }
    }

    /// Sets `values` to the functions at `time`, with `shift` added to each phase.
    #[inline(always)]
    pub fn evaluate(&self, time: f64, shift: f64, values: &mut [f64]) {
        self.fill_cosines(time, shift, self.offsets.iter().map(|offset| time - offset).product(), values);
    }

    /// The derivatives of the functions at `time`.
    pub fn differentiate(&self, time: f64) -> Vec<f64> {
        let multiply =
            |(value, slope): (f64, f64), offset: &f64| (value * (time - offset), slope * (time - offset) + value);
        let (mut derivatives, mut shifted) = (vec![0.0; self.count()], vec![0.0; self.count()]);
        self.fill_cosines(time, 0.0, self.offsets.iter().fold((1.0, 0.0), multiply).1, &mut derivatives);
        self.evaluate(time, QUARTER_TURN, &mut shifted);
        for ((derivative, shifted), frequency) in derivatives.iter_mut().zip(shifted).zip(&self.frequencies) {
            *derivative += TAU * frequency * shifted;
        }
        derivatives
    }
}
