//! Sweeps that measure GP approximations against the exact GP, and the figures that show the results.
//!
//! ```
//! use sparsegp_experiments::{Config, Sweep};
//!
//! let config = Config::parse(
//!     r#"
//!     data = { synthetic = "gp", train_rows = 200, test_rows = 50 }
//!     model = { kernel = "rbf(lengthscale=0.25, variance=1)", noise = 0.04, hyperparameters = "fixed" }
//!     sweep = { m = [8, 64], methods = ["vfe"] }
//!     "#,
//! )?;
//! let directory = tempfile::tempdir()?;
//! let results = Sweep::new(config).plan(directory.path(), &())?.run(&())?;
//! let error_at = |m| results.rows.iter().find(|row| row.m == Some(m)).and_then(|row| row.mean_error);
//! assert!(error_at(64) < error_at(8));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`report::write`] then draws the figures. To sweep a method of your own, implement [`Approximation`].
//!
//! Data flows one way: a [`Config`] describes a [`Sweep`], which produces [`Results`], from which a [`report`] is drawn.
//! The default features are `cli`, for the `sparsegp` binary, and `fetch`, for data that a config names by `url`.

mod approximation;
pub mod config;
pub mod data;
mod digest;
mod error;
pub mod files;
mod latex;
pub mod memory;
mod metrics;
mod progress;
pub mod report;
pub mod results;
mod stats;
mod sweep;
mod table;

pub use approximation::{Approximation, AtInputs, Fitted, Job};
pub use config::Config;
pub use error::{Error, ErrorKind, Result, describe_panic};
pub use progress::Progress;
pub use results::Results;
pub use sweep::{Plan, Shard, Sweep};
pub use {faer, sparsegp, sparsegp_chart as chart};
