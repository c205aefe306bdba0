#![doc = include_str!("../README.md")]

mod dense;
mod ep;
mod evidence;
mod feature_evidence;
mod features;
mod gp;
mod method;
mod newton;
mod nuts;
mod record;
mod sites;
mod update;

pub use evidence::{Inference, SiteEvidence};
pub use feature_evidence::FeatureEvidence;
pub use features::LowRankLaplace;
pub use gp::LatentGp;
pub use method::{Ep, Laplace};
pub use nuts::{Diagnostics, Nuts, NutsGp};
pub use record::{DiagnosticsRecord, LatentRecord, NutsRecord};
pub use sparsegp_core::learn::Objective;
pub use sparsegp_kernel::spectral::Frequencies;
pub use sparsegp_lowrank::prelude::*;
