#![doc = include_str!("../README.md")]

mod method;

pub use method::Nystrom;
pub use sparsegp_lowrank::FeatureMap;
pub use sparsegp_lowrank::prelude::*;
