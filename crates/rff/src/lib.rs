#![doc = include_str!("../README.md")]

mod method;

pub use method::Rff;
pub use sparsegp_kernel::spectral::Frequencies;
pub use sparsegp_lowrank::{FeatureMap, LowRankGp};
pub use sparsegp_model::prelude::*;
