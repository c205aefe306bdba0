#![doc = include_str!("../README.md")]

mod gp;
mod method;
mod record;

pub use gp::ExactGp;
pub use method::{Exact, Subset};
pub use record::ExactRecord;
pub use sparsegp_core::learn::Objective;
pub use sparsegp_model::prelude::*;
pub use sparsegp_model::{DenseEvidence, EvidenceTerms};
