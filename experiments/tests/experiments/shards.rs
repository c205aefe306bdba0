//! Shards divide a sweep, share its directory, and merge to the numbers of one process.

use std::cell::Cell;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use sparsegp_experiments::{Progress, Results, Shard};

use crate::{SMALL, fails, run, sparsegp, succeeds, sweep, untimed};

fn study(config: &str) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("study.toml"), config).unwrap();
    directory
}

fn command(directory: &Path, arguments: &[&str]) -> Command {
    sparsegp(directory, &[&["sweep", "study.toml", "--out", "out"], arguments].concat())
}

fn shard(index: usize, count: usize) -> Option<Shard> {
    Some(Shard::new(index, count).unwrap())
}

#[test]
fn a_slurm_array_running_at_once_gives_the_numbers_of_one_process() {
    let config = SMALL.replace("\"fixed\"", "\"shared\"").replace("[model]", "resplit = true\n[model]");
    let directory = study(&config);
    let task = |id: &str| {
        let variables = [("ID", id), ("MIN", "0"), ("MAX", "2"), ("COUNT", "3"), ("STEP", "1")];
        let mut command = command(directory.path(), &[]);
        command.envs(variables.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value)));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for (index, child) in ["0", "1", "2"].map(task).into_iter().enumerate() {
        let output = child.wait_with_output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && log.contains(&format!("Shard {}/3 has", index + 1)), "{log}");
    }
    let out = directory.path().join("out");
    assert!(out.join("report.html").exists(), "the last shard draws the report");
    let (merged, whole) = (Results::read(&out).unwrap(), run(sweep(&config), &directory.path().join("whole")));
    assert_eq!(untimed(&merged.rows), untimed(&whole.rows));
    assert_eq!(merged.details.len(), whole.details.len());
    assert!(merged.manifest.problems.iter().all(|problem| problem.hyperparameters.is_some()));
}

#[test]
fn no_shard_waits_for_the_exact_gp_and_the_report_names_what_is_missing() {
    // With these methods, the exact GP costs more than all other runs together.
    let methods = r#"methods = ["subset", "fitc", "vfe", "svgp", "nystrom", "rff"]"#;
    let config = SMALL.replace("train_rows = 150", "train_rows = 1500") + methods;
    let (directory, whole) = (study(&config), tempfile::tempdir().unwrap());
    let (directory, out) = (directory.path(), directory.path().join("out"));
    let parts = [3, 2].map(|index| run(sweep(&config).shard(shard(index, 3)), &out));
    let summary = succeeds(&mut sparsegp(directory, &["report", "out"]));
    assert!(summary.contains("Shards with runs left: 1/3.") && summary.contains("Exact GP, in repeat 1."), "{summary}");
    let partial = Results::read(&out).unwrap();
    assert_eq!(partial.rows.len(), parts[0].rows.len() + parts[1].rows.len());
    assert_eq!(partial.rows.len() + partial.missing().len(), 25);
    assert!(partial.rows.iter().all(|row| row.mean_error.is_none() && row.rmse.is_some()));

    // Resubmitting one task of an array makes it the only shard, which then finishes whatever is left.
    let merged = run(sweep(&config).shard(shard(1, 1)), &out);
    assert!(partial.rows.iter().all(|old| merged.rows.iter().any(|new| new.seconds() == old.seconds())));
    assert_eq!(untimed(&merged.rows), untimed(&run(sweep(&config), whole.path()).rows));
}

#[test]
fn a_run_that_two_shards_planned_is_made_once() {
    let directory = tempfile::tempdir().unwrap();
    let plans = [(); 2].map(|()| sweep(SMALL).shard(shard(1, 1)).plan(directory.path(), &()).unwrap());
    let [first, second] = plans.map(|plan| plan.run(&()).unwrap().rows);
    assert_eq!(first, second);
}

#[test]
fn unlike_machines_are_named_and_give_no_speed_up() {
    let directory = study(&format!("{SMALL}methods = 'vfe'\n[report]\ntolerances = 100"));
    let directory = directory.path();
    succeeds(&mut command(directory, &["--shard", "1/5", "--threads", "1"]));
    let summary = succeeds(&mut command(directory, &["--shard", "1/1", "--threads", "2"]));
    let expected = ["unlike machines", "with 1 thread; 4 on", "timed on another kind of machine"];
    assert!(expected.iter().all(|words| summary.contains(words)) && !summary.contains("speed-up"), "{summary}");
    for name in ["figures/cost-vs-m.svg", "figures/error-vs-cost.svg", "tables.tex"] {
        assert!(fs::read_to_string(directory.join("out").join(name)).unwrap().contains("unlike"), "{name}");
    }
    assert!(succeeds(&mut command(directory, &["--threads", "2", "--dry-run"])).contains("4 saved, 1 to make"));
    assert!(!succeeds(&mut command(directory, &["--threads", "2"])).contains("unlike"));
}

#[test]
fn a_busy_directory_admits_only_shards_of_the_same_sweep() {
    /// Tries the directory from other processes, once, while a shard is at work there.
    struct LockProbe<'a>(Cell<Option<&'a Path>>);

    impl Progress for LockProbe<'_> {
        fn step(&self, _: &str, _: f64) {
            let Some(directory) = self.0.take() else { return };
            succeeds(&mut command(directory, &["--shard", "2/2"]));
            assert!(fails(&mut command(directory, &[])).contains("another sweep"));
            fs::write(directory.join("study.toml"), format!("seed = 1{SMALL}")).unwrap();
            assert!(fails(&mut command(directory, &["--shard", "2/2"])).contains("another sweep"));
        }
    }
    let directory = study(SMALL);
    let plan = sweep(SMALL).shard(shard(1, 2)).plan(&directory.path().join("out"), &()).unwrap();
    let probe = LockProbe(Cell::new(Some(directory.path())));
    assert!(plan.run(&probe).unwrap().is_finished() && probe.0.take().is_none());
}

#[test]
fn a_job_keeps_to_the_memory_that_slurm_allocates() {
    let directory = study(&SMALL.replace("train_rows = 150", "train_rows = 4000"));
    let listing = succeeds(command(directory.path(), &["--dry-run"]).env("SLURM_MEM_PER_NODE", "100"));
    assert!(listing.contains("no exact GP on 4,000 rows") && listing.contains("the limit is 105 MB"), "{listing}");
}

#[test]
fn mistakes_are_named() {
    for (text, expected) in [("0/4", "count from 1"), ("5/4", "no 5/4"), ("2", "as I/N"), ("-1/2", "as I/N")] {
        assert!(text.parse::<Shard>().unwrap_err().to_string().contains(expected));
    }
    assert!(fails(&mut command(study(SMALL).path(), &["--shard", "1/2", "--fresh"])).contains("before they start"));
}
