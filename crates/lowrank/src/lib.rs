#![doc = include_str!("../README.md")]

mod approximation;
pub mod engine;
mod every_size;
mod extension;
mod feature_map;
mod gp;
mod learning;
mod points;
mod rank;
mod record;
mod select;
mod sine;
mod sites;
mod trainer;

pub use approximation::Approximation;
pub use engine::LowRank;
pub use every_size::SizeStep;
pub use feature_map::FeatureMap;
pub use gp::LowRankGp;
pub use points::{Placement, Points, WithPoints};
pub use record::LowRankRecord;
pub use select::Select;
pub use sine::{BasisFault, Hsgp};
pub use trainer::{BasisConfig, LowRankTrainer};

/// What a user of any low-rank method needs.
pub mod prelude {
    pub use sparsegp_model::prelude::*;

    pub use crate::{BasisFault, Hsgp, LowRankGp, Placement, Select, SizeStep, WithPoints};
}
