//! Names the runs that an unfinished sweep lacks.

use std::collections::{BTreeMap, BTreeSet};

use crate::results::{Missing, Results};
use sparsegp::format;

/// The most methods that are named; the manifest has them all.
const MAX_LINES: usize = 20;

/// A sentence, and then a line per problem and method. Empty for a finished sweep.
pub fn lines(results: &Results) -> Vec<String> {
    let (manifest, missing) = (&results.manifest, results.missing());
    if results.is_finished() {
        return Vec::new();
    }
    let shards: BTreeSet<usize> = missing.iter().map(|run| run.shard).collect();
    let advice = match manifest.shards {
        Some(count) => {
            let shards: Vec<String> = shards.iter().map(|shard| format!("{shard}/{count}")).collect();
            format!("Shards with runs left: {}.", shards.join(", "))
        }
        None => "The command that began it will carry on.".into(),
    };
    let counts = format!("This sweep is unfinished: it has {} of its {} runs.", results.rows.len(), manifest.runs);

    let mut methods: BTreeMap<_, Vec<&Missing>> = BTreeMap::new();
    for run in missing {
        let order = manifest.methods.iter().position(|method| method.label == run.label);
        methods
            .entry((&run.problem_id.dataset, &run.problem_id.kernel, run.problem_id.n, order))
            .or_default()
            .push(run);
    }
    let line = |runs: &Vec<&Missing>| {
        let (Missing { problem_id, label, .. }, mut repeats) = (runs[0], BTreeMap::<_, Vec<String>>::new());
        runs.iter().for_each(|run| repeats.entry(run.m).or_default().push(run.repeat.to_string()));
        let size = |(m, repeats): (&Option<usize>, &Vec<String>)| {
            let m = m.map(|m| format!("m = {m} ")).unwrap_or_default();
            format!("{m}in repeat{} {}", if repeats.len() > 1 { "s" } else { "" }, repeats.join(", "))
        };
        let (problem, n) = (manifest.name(problem_id), format::count(problem_id.n));
        format!("Missing for {problem}, n = {n}: {label}, {}.", repeats.iter().map(size).collect::<Vec<_>>().join("; "))
    };
    let rest = (methods.len() > MAX_LINES).then(|| "More are missing; manifest.json lists them.".into());
    [format!("{counts} {advice}")].into_iter().chain(methods.values().take(MAX_LINES).map(line)).chain(rest).collect()
}
