//! Real Fourier transforms, for periodograms and for products of polynomials and of Toeplitz matrices.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

pub use realfft::num_complex::Complex64;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

/// The coefficients from frequency 0 to half the length.
pub type Spectrum = Vec<Complex64>;

/// Transforms of one even length.
pub struct Fourier {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Fourier {
    /// The transforms of `length` values.
    pub fn new(length: usize) -> Self {
        // Planning costs as much as many transforms, and learning asks for the same lengths at every step.
        static PLANNER: LazyLock<Mutex<RealFftPlanner<f64>>> = LazyLock::new(Mutex::default);
        let mut planner = PLANNER.lock().unwrap_or_else(PoisonError::into_inner);
        Self { forward: planner.plan_fft_forward(length), inverse: planner.plan_fft_inverse(length) }
    }

    /// The shortest quick transforms in which two sequences of `count` values do not wrap round.
    pub fn for_products(count: usize) -> Self {
        let length = |odd: usize| 2 * odd * count.div_ceil(odd).next_power_of_two();
        Self::new([3, 9, 27].map(length).into_iter().fold(length(1), usize::min))
    }

    /// The number of values in a transform.
    pub fn length(&self) -> usize {
        self.forward.len()
    }

    /// Of `values` padded with zeros.
    pub fn spectrum(&self, values: &[f64]) -> Spectrum {
        let (mut padded, mut spectrum) = (self.forward.make_input_vec(), self.forward.make_output_vec());
        padded[..values.len()].copy_from_slice(values);
        self.forward.process(&mut padded, &mut spectrum).expect("the buffers are the plan's own");
        spectrum
    }

    /// The first `count` values whose spectrum has `entry(j)` at frequency j.
    pub fn values(&self, count: usize, entry: impl Fn(usize) -> Complex64) -> Vec<f64> {
        let (last, scale) = (self.length() / 2, (self.length() as f64).recip());
        let (mut spectrum, mut values) =
            ((0..=last).map(|j| entry(j) * scale).collect::<Spectrum>(), self.inverse.make_output_vec());
        (spectrum[0].im, spectrum[last].im) = (0.0, 0.0);
        self.inverse.process(&mut spectrum, &mut values).expect("the buffers fit, and the ends are real");
        values.truncate(count);
        values
    }
}

impl std::fmt::Debug for Fourier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Fourier").field(&self.length()).finish()
    }
}
