//! The Laplacian's eigenfunctions on a box, weighted by a kernel's spectral density (Solin and Särkkä 2020).

mod basis;
mod features;
mod residual;

pub use basis::{Interval, MAX_INPUTS, SineBasis, SineIndex, Sinusoid};
pub use features::SineFeatures;
