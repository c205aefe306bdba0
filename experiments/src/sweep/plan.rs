//! The runs of a sweep: which are saved, which cannot be made, and which are another shard's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::estimate::{self, Estimate};
use super::methods::{self, SweepMethod};
use super::task::{self, Task};
use super::{Shard, Sweep};
use crate::config::{Config, Protocol};
use crate::digest;
use crate::error::{Context, Error, Result, bail, ensure};
use crate::progress::Progress;
use crate::results::layout::{REFERENCES, TRACES};
use crate::results::{
    FORMAT, Machine, Manifest, PlannedRun, Problem, Requirements, Results, RunManifest, SavedRun, Store, read_manifest,
};
use sparsegp::format;

const MAX_RUNS: usize = 100_000;

pub(super) enum State {
    Saved(Box<SavedRun>),
    /// It will not be made, for this reason.
    Refused(String),
    Pending,
    /// Another shard makes it.
    OtherShard,
}

pub(super) struct Run {
    pub planned: PlannedRun,
    /// `None` for a user's method.
    pub estimate: Option<Estimate>,
    pub state: State,
}

impl Run {
    pub fn saved(&self) -> Option<&SavedRun> {
        if let State::Saved(saved_run) = &self.state { Some(saved_run) } else { None }
    }

    /// Whether this process has yet to write its row.
    pub fn is_to_do(&self) -> bool {
        matches!(self.state, State::Pending | State::Refused(_))
    }
}

/// A sweep that is ready to run.
pub struct Plan {
    pub(super) config: Config,
    pub(super) out: PathBuf,
    pub(super) fresh: bool,
    pub(super) shard: Option<Shard>,
    /// Cancels the sweep.
    pub(super) context: sparsegp::Run,
    pub(super) machine: Machine,
    pub(super) rate: estimate::Rate,
    /// The exact GP first.
    pub(super) methods: Vec<SweepMethod>,
    pub(super) tasks: Vec<Task>,
    /// In the order of [`RunManifest::runs`].
    pub(super) runs: Vec<Run>,
}

fn list_optional_files(config: &Config) -> impl Iterator<Item = &'static str> {
    [REFERENCES].into_iter().chain(config.sweep.trace.then_some(TRACES))
}

impl Plan {
    pub(super) fn new(
        Sweep { mut config, own_methods, fresh, shard, run: context }: Sweep,
        out: &Path,
        progress: &dyn Progress,
    ) -> Result<Self> {
        config.check()?;
        ensure!(
            !fresh || shard.is_none(),
            Config,
            "with --fresh, each shard would forget the others' runs; remove {} before they start",
            out.join("saved").display()
        );
        Results::check_directory(out, list_optional_files(&config))?;
        let mut tasks = Vec::new();
        for data in config.data.iter() {
            tasks.extend(
                task::of(&config, data, progress, &context)
                    .with_context(|| format!("data set \"{}\"", data.title()))?,
            );
        }
        methods::apply_defaults(&mut config, &tasks, progress)?;
        let methods = methods::build_methods(&config, own_methods)?;
        let (machine, rate) = (Machine::current(), estimate::Rate::measure()?);
        let mut plan =
            Self { config, out: out.into(), fresh, shard, context, machine, rate, methods, tasks, runs: Vec::new() };
        for task in 0..plan.tasks.len() {
            plan.add_runs(task)?;
        }
        ensure!(
            plan.runs.iter().any(|run| run.planned.m.is_some()),
            Config,
            "there is nothing to run: list a method, and an m no larger than n"
        );
        if let Some(method) =
            plan.methods.iter().find(|method| shard.is_some() && !method.approximation().is_reusable())
        {
            bail!(Config, "shards share their saved runs, and those of \"{}\" cannot be reused", method.variant.label);
        }
        plan.divide();
        plan.find_states();
        Ok(plan)
    }

    /// Returns true if the directory holds results, and none of them is of this sweep's training or test rows.
    pub fn replaces_other_data(&self) -> bool {
        let is_shared = |old: &Problem| {
            let mut problems = self.tasks.iter().map(|task| &task.problem);
            problems.any(|new| new.train_sha256 == old.train_sha256 || new.test_sha256 == old.test_sha256)
        };
        read_manifest(&self.out).is_ok_and(|manifest| !manifest.problems.iter().any(is_shared))
    }

    fn add_runs(&mut self, index: usize) -> Result<()> {
        let (task, settings) = (&self.tasks[index], &self.config.sweep);
        let sizes: Vec<_> = self.methods.iter().map(|method| method.sizes(&self.config, task.problem.id.n)).collect();
        let methods = sizes.iter().enumerate().skip(1);
        let mut grid: Vec<_> =
            methods.flat_map(|(method, sizes)| sizes.iter().map(move |&m| (Some(m), method))).collect();
        grid.sort_unstable();
        ensure!(
            self.runs.len() + grid.len() * task.repeats.clone().count() < MAX_RUNS,
            Config,
            "the sweep passes the limit of {MAX_RUNS} runs"
        );
        let approximations = task
            .repeats
            .clone()
            .flat_map(|repeat| grid.iter().map(move |&(m, method_index)| (repeat, m, method_index)));
        let picture_m =
            self.config.report.picture_m.map_or(if task.problem.inputs.len() == 1 { 16 } else { 64 }, usize::from);
        let identity = |method_index: usize| {
            let method = self.methods[method_index].approximation();
            (method.name(), method.settings())
        };

        for (repeat, m, method_index) in [(*task.repeats.start(), None, 0)].into_iter().chain(approximations) {
            // The row that says so must not replace a saved exact GP.
            let is_left_out = m.is_none() && !settings.exact;
            // Errors against one baseline must not stand for those against another.
            let key = digest::of_value(&(&task.key, identity(method_index), identity(0), m, repeat, is_left_out));
            // A traced SVGP takes steps even under fixed hyperparameters, so it is another run.
            let key = if settings.trace && !is_left_out { digest::of_value(&(key, "trace")) } else { key };
            let detail = task.is_featured && repeat == 1;
            let requirements = Requirements { exact: settings.exact, detail, budget: m.and(settings.budget_seconds) };
            let is_pictured =
                m.is_none() || m == sizes[method_index].iter().copied().min_by_key(|m| m.abs_diff(picture_m));
            let planned =
                PlannedRun { key, problem_index: index, method_index, m, repeat, shard: 1, requirements, is_pictured };
            let estimate =
                self.methods[method_index].builtin().map(|method| Estimate::of(method, task, m, self.learns()));
            let state = if is_left_out { State::Refused("left out by exact = false".into()) } else { State::Pending };
            self.runs.push(Run { planned, estimate, state });
        }
        Ok(())
    }

    fn divide(&mut self) {
        // A limit in the config is the same for all shards, which what a machine has free is not.
        let limit = self.config.sweep.memory_gb.map_or(f64::INFINITY, |gigabytes| gigabytes * 1e9);
        let cost = |run: &Run| {
            let is_made = matches!(run.state, State::Pending) && run.estimate.is_none_or(|cost| cost.bytes <= limit);
            let guess =
                || estimate::default_operations(self.tasks[run.planned.problem_index].problem.id.n, run.planned.m);
            let operations = run.estimate.map_or_else(guess, |estimate| estimate.operations);
            estimate::SCORING_OPERATIONS + if is_made { operations } else { 0.0 }
        };
        let shards = self.shard.unwrap_or(Shard::WHOLE).divide(&self.runs.iter().map(cost).collect::<Vec<_>>());
        self.runs.iter_mut().zip(shards).for_each(|(run, shard)| run.planned.shard = shard);
    }

    fn find_states(&mut self) {
        let (store, memory) = (Store::new(&self.out), estimate::memory_limit(&self.config));
        for Run { planned, estimate, state } in &mut self.runs {
            // A shard cannot choose its node, so it takes other machines' runs, and the report tells them apart.
            let is_reusable = !self.fresh && self.methods[planned.method_index].approximation().is_reusable();
            let saved = || planned.saved(&store, &self.machine, self.shard.is_some()).filter(|_| is_reusable);
            if self.shard.is_some_and(|shard| shard.index() != planned.shard) {
                *state = State::OtherShard;
            } else if let Some(saved_run) = saved() {
                *state = State::Saved(Box::new(saved_run));
            } else if let (State::Pending, Some(Estimate { bytes, .. })) = (&*state, *estimate)
                && bytes > memory
            {
                let (bytes, memory) = (format::bytes(bytes), format::bytes(memory));
                *state = State::Refused(format!("needs {bytes} of memory, and the limit is {memory}"));
            }
        }
    }

    pub(super) fn build_run_manifest(&self) -> Result<RunManifest> {
        let mut config = serde_json::to_value(&self.config).map_err(Error::encode)?;
        if config["sweep"]["m"].is_null() {
            let listed = self.runs.iter().filter(|run| !self.methods[run.planned.method_index].ignores_listed_sizes);
            let sizes: BTreeSet<usize> = listed.filter_map(|run| run.planned.m).collect();
            config["sweep"]["m"] = sizes.into_iter().collect();
        }
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            title: self.config.heading(),
            machine: self.machine.clone(),
            shards: self.shard.map(Shard::count),
            protocol: self.config.model.hyperparameters,
            tolerances: self.config.report.tolerances.to_vec(),
            runs: self.runs.len(),
            methods: self.methods.iter().map(|method| method.variant.clone()).collect(),
            problems: self.tasks.iter().map(|task| task.problem.clone()).collect(),
            config,
            missing: Vec::new(),
            optional_files: list_optional_files(&self.config).map(String::from).collect(),
        };
        let prior_keys = self.tasks.iter().map(|task| task.prior_key.clone()).collect();
        Ok(RunManifest { manifest, prior_keys, runs: self.runs.iter().map(|run| run.planned.clone()).collect() })
    }

    pub(super) fn learns(&self) -> bool {
        self.config.model.hyperparameters == Protocol::Own
    }

    pub(super) fn pending(&self) -> impl Iterator<Item = &Run> + Clone {
        self.runs.iter().filter(|run| matches!(run.state, State::Pending))
    }

    /// The seconds that a run is expected to take, within its budget.
    pub(super) fn expected_seconds(&self, run: &Run) -> f64 {
        let budget = run.planned.requirements.budget.unwrap_or(f64::INFINITY);
        run.estimate.map_or(0.0, |estimate| self.rate.seconds(estimate).min(budget))
    }
}
