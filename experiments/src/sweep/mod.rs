//! From a config to its results: plan the runs, then make those that are not saved already.

mod builtin;
mod classes;
mod estimate;
mod execute;
mod measure;
mod methods;
mod observer;
mod plan;
mod plot_data;
mod preview;
mod prior;
mod references;
mod scores;
mod shard;
mod task;
mod trace;

use std::path::Path;

pub use plan::Plan;
pub use shard::Shard;
use sparsegp::Run;

use crate::approximation::Approximation;
use crate::config::Config;
use crate::error::Result;
use crate::progress::Progress;

/// A config, with any methods of the user's own.
pub struct Sweep {
    config: Config,
    own_methods: Vec<Box<dyn Approximation>>,
    fresh: bool,
    shard: Option<Shard>,
    run: Run,
}

impl Sweep {
    /// A sweep of the library's methods.
    pub fn new(config: Config) -> Self {
        Self { config, own_methods: Vec::new(), fresh: false, shard: None, run: Run::default() }
    }

    /// Adds a method. The config may list it by name, to give it a label or its own m; otherwise it runs last.
    pub fn method(mut self, method: impl Approximation + 'static) -> Self {
        self.own_methods.push(Box::new(method));
        self
    }

    /// Whether to make every run again, saved or not.
    pub fn fresh(self, fresh: bool) -> Self {
        Self { fresh, ..self }
    }

    /// Makes only one shard's runs, in a directory that the other shards may be using too. `None` makes them all, alone.
    pub fn shard(self, shard: Option<Shard>) -> Self {
        Self { shard, ..self }
    }

    /// Lets the observer of `run` cancel planning and running, with [`sparsegp::Error::Cancelled`]. The runs that have
    /// ended stay saved. Seeds still come from the config.
    pub fn with_run(self, run: &Run) -> Self {
        Self { run: run.without_progress(), ..self }
    }

    /// Loads the data, checks the config against it, and finds which runs `out` holds already. Writes nothing there.
    pub fn plan(self, out: &Path, progress: &dyn Progress) -> Result<Plan> {
        Plan::new(self, out, progress)
    }
}
