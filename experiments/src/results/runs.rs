//! Collects results from the saved runs of a [`RunManifest`].

use std::path::Path;

use super::{
    Detail, FORMAT, Machine, Missing, PlannedRun, ProblemId, Results, Row, RunManifest, SavedRun, Store, TracePoint,
    TraceRow,
};
use crate::digest;
use crate::error::{Context, ErrorKind, Result, check_format};

/// The store's key for the run manifest of shards, and for the lock that guards it and the merged files.
pub const RUN_MANIFEST_KEY: &str = "roster";

/// A run's part of the results, under its sweep's names.
pub struct LabelledRun {
    pub row: Row,
    pub detail: Option<Detail>,
    pub trace: Vec<TraceRow>,
}

impl PlannedRun {
    /// Its saved runs, one per machine, the latest first.
    pub fn load_saved_runs(&self, store: &Store) -> Vec<SavedRun> {
        store.get(&self.key).unwrap_or_default()
    }

    /// A saved run that satisfies it: this machine's or else, if `any_machine`, the latest.
    pub fn saved(&self, store: &Store, machine: &Machine, any_machine: bool) -> Option<SavedRun> {
        let reusable =
            self.load_saved_runs(store).into_iter().filter(|saved_run| saved_run.satisfies(self.requirements));
        let allowed = reusable.filter(|saved_run| any_machine || saved_run.machine == *machine);
        allowed.min_by_key(|saved_run| saved_run.machine != *machine)
    }

    /// Saves a run, and keeps those of other machines.
    pub fn save(&self, store: &Store, saved_run: &SavedRun) -> Result<()> {
        let earlier = self.load_saved_runs(store);
        let others = earlier.iter().filter(|other| other.machine != saved_run.machine);
        store.put(&self.key, &[saved_run].into_iter().chain(others).collect::<Vec<_>>())
    }
}

impl RunManifest {
    /// The run manifest that shards saved. `None` if it is absent or damaged, and an error if its format is later.
    pub fn load(store: &Store) -> Result<Option<Self>> {
        let Some(json) = store.get::<serde_json::Value>(RUN_MANIFEST_KEY) else { return Ok(None) };
        let format = json["manifest"]["format"].as_u64().unwrap_or_default();
        check_format(format, FORMAT).with_context(|| store.path(RUN_MANIFEST_KEY).display().to_string())?;
        Ok(serde_json::from_value(json).ok())
    }

    /// The same for all shards of a sweep, however many they are and wherever they run.
    pub fn identity(&self) -> String {
        let runs = self.runs.iter().map(|planned| (&planned.key, &self.manifest.methods[planned.method_index].label));
        digest::of_value(&runs.collect::<Vec<_>>())
    }

    /// The store's key for the reference rows of a problem.
    pub fn get_references_key(&self, problem_index: usize) -> String {
        digest::of_value(&(&self.prior_keys[problem_index], self.manifest.problems[problem_index].id.n, "references"))
    }

    /// Results from the saved run for each index. Planned runs without one are listed as missing.
    pub fn collect_results(&self, store: &Store, saved_run: impl Fn(usize) -> Option<SavedRun>) -> Results {
        let manifest = self.manifest.clone();
        let mut results =
            Results { manifest, rows: Vec::new(), details: Vec::new(), references: Vec::new(), traces: Vec::new() };
        for (index, (problem, key)) in results.manifest.problems.iter_mut().zip(&self.prior_keys).enumerate() {
            problem.hyperparameters = store.get(key);
            for row in store.get::<Vec<Row>>(&self.get_references_key(index)).into_iter().flatten() {
                let ProblemId { dataset, kernel, n } = problem.id.clone();
                results.references.push(Row { dataset, kernel, n, repeat: problem.split, ..row });
            }
        }
        let mut exact = None;
        for (index, planned) in self.runs.iter().enumerate() {
            let (saved_run, problem) = (saved_run(index), &mut results.manifest.problems[planned.problem_index]);
            if planned.m.is_none() {
                problem.exact_extrapolated = saved_run.as_ref().and_then(|saved_run| saved_run.extrapolation.clone());
                exact.clone_from(&saved_run);
            }
            let Some(saved_run) = saved_run else {
                let (problem_id, label) =
                    (problem.id.clone(), self.manifest.methods[planned.method_index].label.clone());
                let &PlannedRun { m, repeat, shard, .. } = planned;
                results.manifest.missing.push(Missing { problem_id, label, m, repeat, shard });
                continue;
            };
            results.push(self.label_run(planned, saved_run, exact.as_ref()));
        }
        results
    }

    /// Results from all that shards have saved, failures included.
    pub fn merge_saved_runs(&self, store: &Store) -> Results {
        self.collect_results(store, |index| {
            let planned = &self.runs[index];
            let failure = || planned.load_saved_runs(store).into_iter().next().filter(SavedRun::is_retryable_failure);
            planned.saved(store, &self.manifest.machine, true).or_else(failure)
        })
    }

    /// A saved run's records, under this sweep's names.
    pub fn label_run(&self, planned: &PlannedRun, saved_run: SavedRun, exact: Option<&SavedRun>) -> LabelledRun {
        let (problem, variant) =
            (&self.manifest.problems[planned.problem_index], self.manifest.methods[planned.method_index].clone());
        let (saved_run, problem_id) = (saved_run.compare_with_baseline(exact, problem), problem.id.clone());
        let detail = saved_run.detail.filter(|_| planned.requirements.detail).map(|detail| {
            let picture = detail.picture.filter(|_| planned.is_pictured);
            Detail { problem_id: problem_id.clone(), label: variant.label.clone(), m: planned.m, picture, ..detail }
        });
        let row = Row {
            method: variant.name,
            label: variant.label,
            select: variant.select,
            m: planned.m,
            n: problem_id.n,
            repeat: planned.repeat,
            dataset: problem_id.dataset,
            kernel: problem_id.kernel,
            machine: Some(saved_run.machine.to_string()),
            ..saved_run.row
        };
        let label_point = |&TracePoint { seconds, epochs, objective, rmse, nlpd, error }: &TracePoint| {
            let Row { label, m, repeat, dataset, kernel, n, .. } = row.clone();
            TraceRow { label, m, repeat, seconds, epochs, objective, rmse, nlpd, error, dataset, kernel, n }
        };
        LabelledRun { trace: saved_run.trace.iter().map(label_point).collect(), row, detail }
    }
}

impl Results {
    /// As [`Results::read`]. If shards have written to the directory, first merges their runs into its files.
    pub fn merge(directory: &Path) -> Result<Self> {
        let store = Store::new(directory);
        if !store.has(RUN_MANIFEST_KEY) {
            return Self::read(directory);
        }
        let _lock = store.lock(RUN_MANIFEST_KEY)?;
        // Merging repairs a missing or damaged manifest, but must not replace one of a later format.
        if let Err(error) = super::read_manifest(directory)
            && matches!(error.kind(), ErrorKind::NewerFormat { .. })
        {
            return Err(error);
        }
        let Some(run_manifest) = RunManifest::load(&store)? else { return Self::read(directory) };
        let results = run_manifest.merge_saved_runs(&store);
        results.write(directory)?;
        Ok(results)
    }
}
