//! Stationary kernels as sums of sinusoids (Bochner's theorem), for Fourier features, sine bases and prior samples.

mod density;
mod draw;
mod features;
pub(crate) mod harmonics;
mod sampler;
mod tails;
mod terms;

pub use density::{DensityTerm, TermLengthscale};
pub use draw::FourierDraw;
pub use features::{FourierFeatures, FourierFeaturesRecord};
pub use harmonics::Harmonics;
pub use sampler::{Frequencies, Sampler};
use sparsegp_core::Result;
use sparsegp_core::faer::{Mat, MatRef};
pub use terms::{Factor, Slope, expand, list_summand_indices};

/// Frequencies and their powers, such that k(δ) is the mean over j of exp(log_powerⱼ) cos(2π frequencyⱼ · δ).
/// The same shape holds a gradient in each of them.
#[derive(Clone, Debug)]
pub struct SpectralSamples {
    /// One frequency per row, in cycles per unit of each input.
    pub frequencies: Mat<f64>,
    /// The logarithm of each frequency's power.
    pub log_power: Vec<f64>,
}

impl SpectralSamples {
    /// All zeros.
    pub fn zeros(count: usize, inputs: usize) -> Self {
        Self { frequencies: Mat::zeros(count, inputs), log_power: vec![0.0; count] }
    }
}

/// The spectrum of a stationary kernel. The random part is drawn once, and rescaled as the parameters move.
pub trait Spectrum {
    /// Whether every frequency is zero, so that one of them is enough.
    fn is_constant(&self) -> bool {
        false
    }

    /// Draws `count` rows that do not change with the parameters. Unless the kernel is `alone`, they will be
    /// added to another kernel's frequencies, so each row must be a fair sample.
    fn draw(&self, sampler: &mut Sampler, count: usize, inputs: usize, alone: bool) -> Result<Mat<f64>>;

    /// What a draw stands for under the present parameters.
    fn samples(&self, draw: MatRef<'_, f64>) -> SpectralSamples;

    /// Carries a gradient in [`Spectrum::samples`] back to the parameters, and adds it to `gradient`.
    fn samples_vjp(&self, draw: MatRef<'_, f64>, adjoint: &SpectralSamples, gradient: &mut [f64]);
}
