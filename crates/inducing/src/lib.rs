#![doc = include_str!("../README.md")]

mod collapsed;
mod svgp;

pub use collapsed::{Dtc, Fitc, PowerEp, Vfe, VfeTight};
pub use sparsegp_core::learn::Objective;
pub use sparsegp_lowrank::prelude::*;
pub use sparsegp_lowrank::{Approximation, LowRank};
pub use svgp::{Elbo, Optimizer, Schedule, Svgp, Variational};
