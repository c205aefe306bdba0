//! The context that long calls take: a seed, progress reporting and cancellation.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rand::SeedableRng;

use crate::{Error, Result};

/// The generator behind every random choice. Its streams are stable across versions and platforms.
pub type Random = rand::rngs::ChaCha8Rng;

/// One step of a long computation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, such as `"learning, m = 256"`.
    pub stage: &'a str,
    /// Steps done in this stage.
    pub done: usize,
    /// The most steps that this stage can take.
    pub total: usize,
    /// The best objective so far, per row, where the stage has one.
    pub objective: Option<f64>,
}

/// The state of a fit after a step of its final optimisation. `Posterior::from_checkpoint` builds its model.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    /// The rows that the steps so far have evaluated, as a multiple of the training rows.
    pub epochs: f64,
    /// The objective, summed over rows. Under minibatches it is a moving average of their estimates.
    pub objective: f64,
    /// Whether a run of minibatch steps ends here. The fitted model may differ from this one by a closing pass.
    pub is_last_minibatch: bool,
    /// Builds the model, as a type that this crate cannot name.
    pub build_model: &'a dyn Fn() -> Result<Box<dyn Any>>,
}

/// Watches a computation, and can stop it. It is called from worker threads.
pub trait Observer: Send + Sync {
    /// Called after each step.
    fn progress(&self, _progress: Progress<'_>) {}

    /// Whether a fit should call [`Observer::checkpoint`].
    fn takes_checkpoints(&self) -> bool {
        false
    }

    /// Called after each step of learning, which waits until it returns.
    fn checkpoint(&self, _checkpoint: Checkpoint<'_>) {}

    /// Asked between blocks of work; `true` ends the call with [`Error::Cancelled`].
    fn cancelled(&self) -> bool {
        false
    }
}

struct CancellationOnly(Arc<dyn Observer>);

impl Observer for CancellationOnly {
    fn cancelled(&self) -> bool {
        self.0.cancelled()
    }
}

/// The progress of one stage, from [`Run::start_stage`].
#[derive(Debug)]
pub struct Stage<'a> {
    run: &'a Run,
    name: &'a str,
    total: usize,
    done: AtomicUsize,
}

impl Stage<'_> {
    /// Reports `steps` more steps as done, and fails if the run is cancelled.
    pub fn advance(&self, steps: usize) -> Result<()> {
        let done = self.done.fetch_add(steps, Ordering::Relaxed) + steps;
        self.run.report(self.name, done.min(self.total), self.total, None);
        self.run.check()
    }
}

/// The context of a computation: a seed and an optional observer.
#[derive(Clone, Default)]
pub struct Run {
    /// The seed from which every random stream is derived.
    pub seed: u64,
    /// The receiver of progress, which can also cancel.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Run {
    /// A run with this seed and no observer.
    pub fn seeded(seed: u64) -> Self {
        Self { seed, observer: None }
    }

    /// The same observer with another seed.
    pub fn with_seed(&self, seed: u64) -> Self {
        Self { seed, ..self.clone() }
    }

    /// The same run, which can be cancelled but reports no progress: for inner steps that would hide the outer ones.
    pub fn without_progress(&self) -> Self {
        let observer = self.observer.clone().map(|inner| Arc::new(CancellationOnly(inner)) as Arc<dyn Observer>);
        Self { seed: self.seed, observer }
    }

    /// A counter for a stage of `total` steps that several threads work on.
    pub fn start_stage<'a>(&'a self, name: &'a str, total: usize) -> Stage<'a> {
        Stage { run: self, name, total, done: AtomicUsize::new(0) }
    }

    /// The stream for one purpose, independent of the stream for any other.
    pub fn random(&self, purpose: &str) -> Random {
        let mut random = Random::seed_from_u64(self.seed);
        // FNV-1a, because the standard library's hashers may change between releases.
        let stream = purpose
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        random.set_stream(stream);
        random
    }

    /// Fails with [`Error::Cancelled`] if the observer has cancelled the computation.
    pub fn check(&self) -> Result<()> {
        match &self.observer {
            Some(observer) if observer.cancelled() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Tells the observer of a step.
    pub fn report(&self, stage: &str, done: usize, total: usize, objective: Option<f64>) {
        if let Some(observer) = &self.observer {
            observer.progress(Progress { stage, done, total, objective });
        }
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Run").field("seed", &self.seed).finish_non_exhaustive()
    }
}
