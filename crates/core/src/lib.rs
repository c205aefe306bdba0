#![doc = include_str!("../README.md")]

pub mod blocks;
mod choice;
mod communicator;
mod data;
mod error;
pub mod fourier;
pub mod lanes;
pub mod learn;
pub mod linalg;
mod mean;
mod memory;
mod moments;
pub mod neighbors;
mod param;
mod period;
mod quantiles;
pub mod record;
mod run;
mod scales;
pub mod simd;

pub use choice::parse_choice;
pub use communicator::{Communicator, Reduce};
pub use data::{
    AsMatrix, Data, MAX_MAGNITUDE, OwnedData, Row, check_exposure, check_inputs, check_queries, gather_rows,
    list_other_rows,
};
pub use error::{Error, Result};
pub use faer;
pub use mean::{Mean, MeanFunction, Plane};
pub use memory::{check_memory, machine_memory};
pub use moments::compute_column_ranges;
pub use param::{LogNormal, Param, Parameters, Role, list_learnt_ranges};
pub use period::Cycle;
pub use quantiles::Quantiles;
pub use run::{Checkpoint, Observer, Progress, Random, Run, Stage};
pub use scales::Scales;
