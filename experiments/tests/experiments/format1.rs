//! Compatibility with the result directories that 0.1.0 wrote.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sparsegp_experiments::results::Machine;
use sparsegp_experiments::{Config, Results, Shard, Sweep, report};
use tempfile::TempDir;

use crate::run;

const FIXTURES: [&str; 6] = ["regression", "classes", "counts", "own", "failed", "shard"];

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format1").join(name)
}

/// The files of a result directory that hold records, relative to it.
fn list_record_files(directory: &Path) -> Vec<PathBuf> {
    let saved = fs::read_dir(directory.join("saved")).into_iter().flatten();
    let saved = saved.map(|entry| Path::new("saved").join(entry.unwrap().file_name()));
    let saved = saved.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    ["manifest.json", "details.jsonl", "results.csv"].map(PathBuf::from).into_iter().chain(saved).collect()
}

pub fn copy_fixture(name: &str) -> TempDir {
    let (source, copy) = (get_fixture_path(name), tempfile::tempdir().unwrap());
    fs::create_dir(copy.path().join("saved")).unwrap();
    for file in list_record_files(&source) {
        fs::copy(source.join(&file), copy.path().join(&file)).unwrap();
    }
    copy
}

pub fn load_sweep(name: &str) -> Sweep {
    Sweep::new(Config::read(&get_fixture_path(&format!("{name}.toml"))).unwrap())
}

pub fn edit_json(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    edit(&mut value);
    fs::write(path, value.to_string()).unwrap();
}

fn collect_keys(value: &Value, prefix: &str, keys: &mut BTreeSet<String>) {
    keys.insert(prefix.into());
    match value {
        Value::Object(map) => map.iter().for_each(|(key, item)| collect_keys(item, &format!("{prefix}.{key}"), keys)),
        Value::Array(items) => items.iter().for_each(|item| collect_keys(item, &format!("{prefix}[]"), keys)),
        _ => {}
    }
}

/// Each column of the CSV file, and the path of every JSON key. Files in `saved/` share one prefix.
fn read_key_tree(directory: &Path) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for file in list_record_files(directory) {
        let text = fs::read_to_string(directory.join(&file)).unwrap();
        let prefix = file.iter().next().unwrap().to_str().unwrap();
        if prefix == "results.csv" {
            keys.extend(
                text.lines()
                    .next()
                    .unwrap()
                    .split(',')
                    .enumerate()
                    .map(|(index, name)| format!("column {index}.{name}")),
            );
            continue;
        }
        for value in serde_json::Deserializer::from_str(&text).into_iter() {
            collect_keys(&value.unwrap(), prefix, &mut keys);
        }
    }
    keys
}

#[test]
fn a_new_sweep_writes_the_same_keys() {
    for name in FIXTURES {
        let (fixture, directory) = (get_fixture_path(name), tempfile::tempdir().unwrap());
        run(load_sweep(name).shard((name == "shard").then(|| Shard::new(2, 2).unwrap())), directory.path());
        if !fixture.join("saved").exists() {
            fs::remove_dir_all(directory.path().join("saved")).unwrap();
        }
        let (expected, actual) = (read_key_tree(&fixture), read_key_tree(directory.path()));
        let (lost, added): (Vec<_>, Vec<_>) =
            (expected.difference(&actual).collect(), actual.difference(&expected).collect());
        // 0.1.0 skips these keys and files, and needs none of them.
        let is_skipped = |key: &&String| {
            let is_reference = key.strip_prefix("saved[].").is_some_and(|column| {
                expected.iter().any(|it| it.starts_with("column ") && it.ends_with(&format!(".{column}")))
            });
            is_reference || [".crps", ".optional_files", ".optional_files[]"].iter().any(|end| key.ends_with(end))
        };
        assert!(lost.is_empty() && added.iter().all(is_skipped), "{name} lost {lost:?} and added {added:?}");
    }
}

#[test]
fn reports_are_drawn_from_each_fixture() {
    let cases = [
        ("regression", "figures/evidence.svg"),
        ("classes", "Probability of class = yes"),
        ("counts", "Dense Laplace: 95% interval"),
        ("own", "figures/learning.svg"),
        ("failed", "Extrapolated from 16 rows"),
        ("shard", "Shards with runs left: 1"),
    ];
    for (name, expected) in cases {
        let directory = copy_fixture(name);
        report::write(&Results::merge(directory.path()).unwrap(), directory.path()).unwrap();
        assert!(fs::read_to_string(directory.path().join(report::PAGE)).unwrap().contains(expected), "{name}");
    }
}

#[test]
fn saved_runs_are_reused_by_the_version_that_wrote_them() {
    // The exact GP that `failed` leaves out is never reused; the run that exceeded its budget is.
    for (name, saved_count) in [("classes", 2), ("own", 4), ("failed", 1), ("shard", 3)] {
        let directory = copy_fixture(name);
        let before = Results::merge(directory.path()).unwrap();
        // The version is part of every saved run's key.
        let expected_count = if before.manifest.version == env!("CARGO_PKG_VERSION") { saved_count } else { 0 };
        let count_saved = |sweep: Sweep| sweep.plan(directory.path(), &()).unwrap().listing().matches("saved").count();

        // A shard accepts runs from any machine, and an unsharded sweep only those from this one.
        assert_eq!(count_saved(load_sweep(name).shard(Shard::new(1, 1).ok())), expected_count, "{name}");
        for file in list_record_files(directory.path()).iter().filter(|file| file.starts_with("saved")) {
            edit_json(&directory.path().join(file), |value| {
                for saved_run in value.as_array_mut().into_iter().flatten() {
                    saved_run["machine"] = serde_json::to_value(Machine::current()).unwrap();
                }
            });
        }
        assert_eq!(count_saved(load_sweep(name)), expected_count, "{name}");

        let after = run(load_sweep(name), directory.path());
        let timed_rows = before.rows.iter().filter(|row| row.is_ok());
        let is_kept = |seconds| after.rows.iter().any(|row| row.seconds() == seconds);
        assert!(timed_rows.map(|row| is_kept(row.seconds())).all(|kept| kept == (expected_count > 0)), "{name}");
        assert!(after.is_finished(), "{name}");
    }
}
