//! Makes a plan's runs one at a time, saving each as it ends.

use sparsegp::Prior;

use super::estimate;
use super::measure::Trial;
use super::plan::{Plan, Run, State};
use super::prior;
use super::references::score_references;
use super::task::Task;
use crate::config::Protocol;
use crate::digest;
use crate::error::{ErrorKind, Result};
use crate::progress::Progress;
use crate::results::{Lock, PlannedRun, RUN_MANIFEST_KEY, Results, RunManifest, SavedRun, Store};
use sparsegp::format;

impl Plan {
    /// Makes the runs that are not saved, and writes `results.csv` and `manifest.json`.
    ///
    /// If the process dies, planning and running the same sweep again carries on from the last finished run.
    /// A shard that ends before the others returns only its own runs, and leaves those files to the last.
    pub fn run(self, progress: &dyn Progress) -> Result<Results> {
        let (store, run_manifest) = (Store::new(&self.out), self.build_run_manifest()?);
        let _directory_lock = self.lock_directory(&store, &run_manifest)?;
        let mut saved_runs: Vec<Option<SavedRun>> = self.runs.iter().map(|run| run.saved().cloned()).collect();
        // Shards cannot all append to the same files, so theirs are written by merging.
        let mut partial_results =
            self.shard.is_none().then(|| run_manifest.collect_results(&store, |index| saved_runs[index].clone()));
        partial_results.iter().try_for_each(|results| results.write(&self.out))?;

        let mut tracker =
            ProgressTracker { done: 0.0, total: self.pending().map(|run| self.weight(run)).sum(), progress };
        let mut remaining_runs = &mut saved_runs[..];
        for runs in self.runs.chunk_by(|a, b| a.planned.problem_index == b.planned.problem_index) {
            let task_runs = remaining_runs.split_off_mut(..runs.len()).unwrap_or_default();
            let (index, task) = (runs[0].planned.problem_index, &self.tasks[runs[0].planned.problem_index]);
            if runs.iter().all(|run| matches!(run.state, State::OtherShard)) {
                continue;
            }
            let prior = self.load_prior(task, &store, &tracker);
            self.context.check()?;
            if let Some(results) = partial_results.as_mut().filter(|_| task.problem.split == 1) {
                results.manifest.problems[index].hyperparameters = store.get(&task.prior_key);
                results.write_manifest(&self.out)?;
            }
            store.get_or_insert_with(&run_manifest.get_references_key(index), || Ok(score_references(task)))?;
            let mut exact = runs[0].saved().cloned();
            let mut is_warm = vec![false; self.methods.len()];
            for (run, stored) in runs.iter().zip(task_runs).filter(|(run, _)| run.is_to_do()) {
                let planned = &run.planned;
                tracker.step(&self.name(planned));
                // A shard of an earlier submission may be making this very run.
                let _lock = self.shard.map(|_| store.lock(&planned.key)).transpose()?;
                let saved_run = match self.shard.and_then(|_| planned.saved(&store, &self.machine, true)) {
                    Some(saved_run) => saved_run,
                    None => {
                        let made = self.execute_run(run, &prior, &mut is_warm[planned.method_index], &store);
                        self.context.check()?;
                        let saved_run = SavedRun { machine: self.machine.clone(), ..made }
                            .compare_with_baseline(exact.as_ref(), &task.problem);
                        planned.save(&store, &saved_run)?;
                        saved_run
                    }
                };
                if !saved_run.row.is_ok() && matches!(run.state, State::Pending) {
                    progress.note(&format!("{}: {}", self.name(planned), saved_run.row.status));
                }
                exact = if planned.m.is_none() { Some(saved_run.clone()) } else { exact };
                if let Some(results) = &mut partial_results {
                    results.append(&self.out, run_manifest.label_run(planned, saved_run.clone(), exact.as_ref()))?;
                }
                *stored = Some(saved_run);
                tracker.done += self.weight(run);
            }
        }
        if self.shard.is_some() && run_manifest.runs.iter().all(|planned| store.has(&planned.key)) {
            return Results::merge(&self.out);
        }
        let results = run_manifest.collect_results(&store, |index| saved_runs[index].clone());
        if self.shard.is_none() {
            results.write(&self.out)?;
        }
        Ok(results)
    }

    /// Locks the directory: exclusively, or shared with the other shards of this same sweep.
    fn lock_directory(&self, store: &Store, run_manifest: &RunManifest) -> Result<Lock> {
        store.create()?;
        let _lock = store.lock(RUN_MANIFEST_KEY)?;
        let locked_error = || ErrorKind::DirectoryLocked(self.out.clone());
        let (lock, is_exclusive) = store.try_lock_directory()?;
        if self.shard.is_none() {
            is_exclusive.ok_or_else(locked_error)?;
            store.remove(RUN_MANIFEST_KEY)?;
            if self.fresh {
                store.clear()?;
            }
            return Ok(lock);
        }
        let is_same_sweep =
            RunManifest::load(store)?.is_some_and(|theirs| theirs.identity() == run_manifest.identity());
        ((is_exclusive || is_same_sweep) && lock.share()).ok_or_else(locked_error)?;
        store.put(RUN_MANIFEST_KEY, run_manifest)?;
        if !is_same_sweep {
            run_manifest.merge_saved_runs(store).write(&self.out)?;
        }
        Ok(lock)
    }

    fn execute_run(&self, run: &Run, prior: &Result<Prior>, is_warm: &mut bool, store: &Store) -> SavedRun {
        let trial = match prior {
            Ok(prior) => self.trial(&run.planned, prior),
            Err(error) => return SavedRun::failed(format!("failed to learn the shared hyperparameters: {error}")),
        };
        if let State::Refused(reason) = &run.state {
            let key = digest::of_value(&(&run.planned.key, &self.machine, "extrapolation"));
            let extrapolate = || estimate::extrapolate(&trial, estimate::memory_limit(&self.config));
            let is_exact = run.planned.m.is_none() && trial.prior.likelihood.is_gaussian();
            let extrapolation = is_exact.then(|| store.get_or_insert_with(&key, extrapolate).ok()).flatten();
            return SavedRun { extrapolation, ..SavedRun::failed(reason.clone()) };
        }
        if !std::mem::replace(is_warm, true) {
            trial.warm_up();
        }
        trial.run()
    }

    /// A run's part of the sweep's seconds. Scoring takes a moment even when the run does not.
    pub(super) fn weight(&self, run: &Run) -> f64 {
        if matches!(run.state, State::Pending) { self.expected_seconds(run) + 0.03 } else { 0.0 }
    }

    fn name(&self, planned: &PlannedRun) -> String {
        let (label, n) =
            (&self.methods[planned.method_index].variant.label, self.tasks[planned.problem_index].problem.id.n);
        let size = planned.m.map(|m| format!(", m = {m}")).unwrap_or_default();
        format!("{label}{size}, n = {}, repeat {}", format::count(n), planned.repeat)
    }

    fn trial<'a>(&'a self, planned: &PlannedRun, prior: &'a Prior) -> Trial<'a> {
        Trial {
            task: &self.tasks[planned.problem_index],
            method: &self.methods[planned.method_index],
            prior,
            m: planned.m,
            learn: self.learns(),
            seed: digest::seed(self.config.seed, "run", planned.repeat),
            is_first_repeat: planned.repeat == 1,
            budget: planned.requirements.budget,
            is_traced: self.config.sweep.trace,
            context: &self.context,
        }
    }

    /// What a task's runs start from. Unless they learn their own, its values are saved under the task's `prior_key`.
    fn load_prior(&self, task: &Task, store: &Store, tracker: &ProgressTracker) -> Result<Prior> {
        let model = &self.config.model;
        let written = task.written.clone();
        let train = &task.split.train;
        let values = match model.hyperparameters {
            Protocol::Own => return Ok(written),
            Protocol::Fixed => store.get_or_insert_with(&task.prior_key, || {
                Ok(prior::get_hyperparameters(&prior::resolve_prior(&written, train.x.as_ref(), &train.y)?))
            })?,
            Protocol::Shared => {
                tracker.step("learning the shared hyperparameters");
                let run = self.context.with_seed(digest::seed(self.config.seed, "shared", 0));
                store.get_or_insert_with(&task.prior_key, || prior::learn_shared(model, &written, train, run))?
            }
        };
        let (x, y) = task.train();
        let prior = prior::resolve_prior(&prior::set_hyperparameters(written, &values)?, x, y)?;
        if let Some(rows) = values.learnt_from_rows.filter(|_| task.is_featured) {
            let (name, rows, all) = (&task.problem.id.dataset, format::count(rows), format::count(train.y.len()));
            let noise = prior.likelihood.has_noise().then(|| format!(", noise {}", format::number(values.noise)));
            let found = format!("{:.3}{}", prior.kernel, noise.unwrap_or_default());
            tracker
                .progress
                .note(&format!("{name}: hyperparameters learnt on {rows} of the {all} training rows: {found}"));
        }
        Ok(prior)
    }
}

/// How far the sweep has come, in expected seconds.
struct ProgressTracker<'a> {
    done: f64,
    total: f64,
    progress: &'a dyn Progress,
}

impl ProgressTracker<'_> {
    fn step(&self, name: &str) {
        self.progress.step(name, self.done / self.total.max(f64::MIN_POSITIVE));
    }
}
