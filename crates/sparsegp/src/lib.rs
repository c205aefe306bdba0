#![doc = include_str!("../README.md")]

pub mod file;
pub mod format;
mod gp;
pub mod method;
mod model;
mod observations;
mod search;
mod selection;
pub mod summary;
pub mod tabular;
mod transformed;
mod validation;
#[cfg(feature = "mpi")]
mod world;

pub use file::ModelFile;
pub use gp::{Gp, parse_noise};
pub use method::{Method, OptionValue};
pub use model::Model;
pub use observations::{Observations, TargetScores};
pub use search::{Acquisition, Search};
pub use selection::{Choice, Choices};
pub use sparsegp_core::learn::Objective;
pub use sparsegp_core::{self as core, Parameters, Result};
pub use sparsegp_exact::{DenseEvidence, EvidenceTerms, Exact, ExactGp, Subset};
pub use sparsegp_inducing::{Dtc, Elbo, Fitc, Optimizer, PowerEp, Schedule, Svgp, Variational, Vfe, VfeTight};
pub use sparsegp_kernel as kernel;
pub use sparsegp_latent::{
    Diagnostics, Ep, FeatureEvidence, Inference, Laplace, LatentGp, LowRankLaplace, Nuts, NutsGp, SiteEvidence,
};
pub use sparsegp_lowrank::prelude::*;
pub use sparsegp_lowrank::{self as lowrank, Approximation, FeatureMap, LowRank};
pub use sparsegp_model::transform::{Transform, Transforms};
pub use sparsegp_model::{CalibrationBin, Gradients, predictor, training};
pub use sparsegp_nystrom::Nystrom;
pub use sparsegp_rff::{Frequencies, Rff};
pub use sparsegp_structured::{
    Cg, Estimate, Iteration, Kronecker, StateSpace, StateSpaceEvidence, StateSpaceGp, StructuredGp, Toeplitz,
    WithIteration,
};
pub use sparsegp_table as table;
pub use sparsegp_vecchia::{Conditioning, RowOrdering, Vecchia, VecchiaEvidence, VecchiaGp, Vif, WithNeighbors};
pub use summary::{FitSummary, ScoreSummary, Warning};
pub use tabular::Schema;
pub use transformed::FittedPart;
pub use validation::{Validation, ValidationKind};
#[cfg(feature = "mpi")]
pub use world::World;
