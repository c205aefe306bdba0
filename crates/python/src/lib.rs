//! `sparsegp._native`, on which the Python package is built. `python/sparsegp/_native.pyi` has its interface.

mod arrays;
mod context;
mod description;
mod encoder;
mod error;
mod external;
mod features;
mod model;
mod parameters;
mod pickle;
mod pool;
mod sweep;

use pyo3::prelude::*;
use sparsegp_experiments::memory;

/// It serves only this library's Rust code, and gives sweeps their `peak_mb`.
#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::COUNTING;

#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::{
        context::Context,
        encoder::Encoder,
        features::FeatureMap,
        model::Model,
        parameters::{list_methods, list_options},
        sweep::{read_config, run_sweep},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn initialize() {
        sparsegp::core::blocks::disable_allocator_tuning();
    }
}
