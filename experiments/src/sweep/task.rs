//! The regression problems of a sweep, with their data.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use faer::MatRef;
use serde_json::json;
use sparsegp::{Prior, Run};

use super::classes;
use super::prior;
use crate::config::{Config, Data, Protocol, STORED_LEARNING_OPTIONS, to_stored_options};
use crate::data::{Source, Split};
use crate::digest;
use crate::error::{Context, Result, ensure};
use crate::progress::Progress;
use crate::results::{FORMAT, Problem, ProblemId};
use crate::stats::mean_and_sd;

pub struct Task {
    pub problem: Problem,
    pub split: Arc<Split>,
    /// The prior as the config wrote it.
    pub written: Prior,
    /// The repeats that use this split.
    pub repeats: RangeInclusive<usize>,
    /// Whether figures show this problem in detail.
    pub is_featured: bool,
    /// Names everything that the hyperparameters depend on.
    pub prior_key: String,
    /// Names everything but the method and machine that a run's results and timings depend on.
    pub key: String,
}

impl Task {
    pub fn train(&self) -> (MatRef<'_, f64>, &[f64]) {
        self.split.train.first(self.problem.id.n)
    }

    /// The training rows on which kernel matrices are compared.
    pub fn sample(&self) -> MatRef<'_, f64> {
        self.split.train.first(self.problem.id.n.min(1000)).0
    }
}

/// A task per kernel, n and split of one data set.
pub fn of(config: &Config, data: &Data, progress: &dyn Progress, run: &Run) -> Result<Vec<Task>> {
    let source = Source::load(config, data, progress)?;
    let repeats = config.repeats.get();
    let splits = (1..=if data.resplit { repeats } else { 1 }).map(|repeat| source.split(repeat).map(Arc::new));
    let splits: Vec<Arc<Split>> = splits.collect::<Result<_>>()?;
    // Duplicates of a row stay together, so splits can differ in size.
    let rows = splits.iter().map(|split| split.train.y.len()).min().unwrap_or_default();
    let sizes: BTreeSet<usize> =
        config.sweep.n.as_ref().map_or([rows].into(), |sizes| sizes.iter().map(|n| n.get()).collect());
    let model = &config.model;
    let is_shared = model.hyperparameters == Protocol::Shared;
    let software = (FORMAT, env!("CARGO_PKG_VERSION"));
    let mut options = to_stored_options(&model.learning, &STORED_LEARNING_OPTIONS);
    let [restarts, max_evals] = STORED_LEARNING_OPTIONS.map(|key| json!(options.remove(key)));
    let mut learning =
        vec![json!(model.hyperparameters), restarts, max_evals, json!(is_shared.then_some(model.learn_rows))];
    learning.extend(options.iter().map(|option| json!(option)));

    let mut tasks = Vec::new();
    for kernel in &prior::list_kernels(config, source.inputs.len()) {
        let context = || format!("with the kernel \"{kernel}\"");
        let mut written = prior::build_prior(model, kernel, &source.schema).with_context(context)?;
        written.likelihood = source.likelihood.clone();
        let is_automatic = prior::is_automatic(kernel);
        // Chosen values differ by rounding between machines, so they have no part in a key.
        let kernel_key = match (is_automatic, prior::find_restricting_baseline(config)) {
            (true, Some(baseline)) => format!("auto for {baseline}"),
            (true, None) => "auto".into(),
            (false, _) => written.kernel.to_string(),
        };
        let choose = |split: &Arc<Split>| match is_automatic {
            true => prior::select_kernel(config, &written, &split.train, run).with_context(context),
            false => Ok(written.clone()),
        };
        let priors: Vec<Prior> = splits.iter().map(choose).collect::<Result<_>>()?;
        for &n in &sizes {
            for ((split, written), number) in splits.iter().zip(&priors).zip(1..) {
                let (x, y) = split.train.first(n);
                ensure!(n == y.len(), Data, "`n` has {n}, but there are {} training rows", split.train.y.len());
                let target_sd = if source.labels.is_some() { classes::indicator_sd(y) } else { mean_and_sd(y).1 };
                ensure!(
                    target_sd > 0.0,
                    Data,
                    "\"{}\" has one value in all {n} training rows, so there is nothing to approximate",
                    source.target
                );
                prior::resolve_prior(written, x, y).with_context(context)?;
                let problem = Problem {
                    id: ProblemId { dataset: data.title(), kernel: kernel.clone(), n },
                    split: number,
                    test_rows: split.test.y.len(),
                    inputs: source.inputs.clone(),
                    target: source.target.clone(),
                    likelihood: source.likelihood.to_string(),
                    labels: source.labels.as_ref().map(|labels| labels.names().to_vec()),
                    train_sha256: split.train.digest(n),
                    test_sha256: split.test.digest(usize::MAX),
                    target_sd,
                    ..Problem::default()
                };
                let prior = (&kernel_key, &written.likelihood, model.mean, model.noise, &learning, config.seed);
                let prior_key = digest::of_value(&(software, prior, source.identity(split, number)));
                let key = digest::of_value(&(&prior_key, n));
                let repeats = if data.resplit { number..=number } else { 1..=repeats };
                let is_featured = number == 1 && sizes.last() == Some(&n);
                tasks.push(Task {
                    problem,
                    split: split.clone(),
                    written: written.clone(),
                    repeats,
                    is_featured,
                    prior_key,
                    key,
                });
            }
        }
    }
    Ok(tasks)
}
