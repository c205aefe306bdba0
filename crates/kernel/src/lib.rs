#![doc = include_str!("../README.md")]

mod any;
mod columns;
mod combine;
pub mod conformance;
mod constant;
mod expression;
pub mod gram;
mod kernel;
mod linear;
pub mod math;
pub mod neighbors;
mod per_input;
mod periodic;
mod profile;
pub mod profiles;
pub mod spectral;
mod stationary;
mod structure;
mod tiles;

pub use any::AnyKernel;
pub use constant::{Constant, White};
pub use expression::{parse_kernel, parse_kernel_with_names};
pub use kernel::Kernel;
pub use linear::Linear;
pub use per_input::PerInput;
pub use periodic::Periodic;
pub use profile::{Profile, ProfilePoint};
pub use profiles::{Matern12, Matern32, Matern52, RationalQuadratic, Rbf};
pub use sparsegp_core::{self as core, AsMatrix, Error, LogNormal, Param, Parameters, Result, Role, Scales, faer};
pub use stationary::Stationary;
pub use structure::{Family, Leaf, Structure};
pub use tiles::nearest;
