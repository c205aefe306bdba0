#![doc = include_str!("../README.md")]

mod columns;
mod config;
mod covariance;
mod gp;
mod grid;
mod iteration;
mod learning;
mod matrix_free;
mod method;
mod record;
mod state_space;

pub use covariance::Estimate;
pub use gp::StructuredGp;
pub use iteration::{Iteration, WithIteration};
pub use method::{Cg, Kronecker, Toeplitz};
pub use record::StructuredRecord;
pub use sparsegp_model::prelude::*;
pub use state_space::{StateSpace, StateSpaceEvidence, StateSpaceGp, StateSpaceRecord};
