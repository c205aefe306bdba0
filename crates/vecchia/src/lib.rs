#![doc = include_str!("../README.md")]

mod config;
mod features;
mod gp;
mod learning;
mod method;
mod predictor;
mod record;

pub use config::{Conditioning, MAX_NEIGHBORS, RowOrdering, WithNeighbors};
pub use gp::VecchiaGp;
pub use method::{Vecchia, Vif};
pub use record::VecchiaRecord;
pub use sparsegp_lowrank::prelude::*;
pub use sparsegp_model::conditionals::VecchiaEvidence;
