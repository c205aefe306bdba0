//! Every serde type that is written to a result directory.
//!
//! The serialized names here are the file format, and `tests/fixtures/format1` pins them. Fields are primitives or
//! other records, so that renaming a type elsewhere cannot change a file. The one exception is the config, whose own
//! format is fixed too.

mod detail;
mod manifest;
mod row;
mod saved;
mod trace;

pub use detail::{Detail, Picture, PlotData, Surface};
pub use manifest::{Extrapolation, Hyperparameters, Machine, Manifest, Missing, Problem, ProblemId, Variant};
pub use row::Row;
pub use saved::{PlannedRun, Requirements, RunManifest, SavedClasses, SavedPrediction, SavedRun};
pub use trace::{TracePoint, TraceRow};

/// The version of the result directory's format.
pub const FORMAT: u32 = 1;

#[cfg(test)]
mod tests;
