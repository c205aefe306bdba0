//! Sweeps, through the library and through the command.

mod classes;
mod comparison;
mod configs;
mod data;
mod dense;
mod errors;
#[cfg(feature = "fetch")]
mod fetch;
mod format1;
mod modules;
mod options;
mod report;
mod resume;
mod runs;
mod shards;
mod traces;

use std::path::Path;
use std::process::{Command, Output};

use sparsegp_experiments::results::Row;
use sparsegp_experiments::{Config, Results, Sweep};

/// A small sweep, whose last table is `[sweep]`.
const SMALL: &str = r#"
repeats = 2
[data]
synthetic = "gp"
train_rows = 150
test_rows = 60
[model]
kernel = "rbf(lengthscale=0.4, variance=1.5)"
mean = "zero"
noise = 0.05
hyperparameters = "fixed"
[sweep]
m = [8, 32]
"#;

fn sweep(config: &str) -> Sweep {
    Sweep::new(Config::parse(config).unwrap())
}

fn run(sweep: Sweep, out: &Path) -> Results {
    sweep.plan(out, &()).unwrap().run(&()).unwrap()
}

fn find<'a>(results: &'a Results, method: &str, m: Option<usize>) -> &'a Row {
    results.rows.iter().find(|row| row.method == method && row.m == m).unwrap()
}

/// The rows without what differs between two timings of the same run.
fn untimed(rows: &[Row]) -> Vec<Row> {
    let untimed = |row: &Row| Row {
        fit_seconds: None,
        select_seconds: None,
        predict_seconds: None,
        peak_mb: None,
        machine: None,
        ..row.clone()
    };
    rows.iter().map(untimed).collect()
}

fn sparsegp(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sparsegp"));
    command
        .current_dir(directory)
        .args(arguments)
        .env_remove("SPARSEGP_DATA")
        .env("SPARSEGP_CACHE", directory.join("cache"));
    command.env_remove("SLURM_ARRAY_TASK_ID");
    command
}

/// The standard output of a command that must succeed.
fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// The standard error of a command that must fail without panicking.
fn fails(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// A CSV file of a smooth function of three inputs.
fn table(rows: usize) -> String {
    let line = |i: usize| {
        let [a, b, c] = [1.0, 2.3, 3.7].map(|rate: f64| (rate * i as f64).sin());
        format!("{a},{b},{c},{}\n", a * b + c + 0.1 * ((i * i) as f64).sin())
    };
    format!("a,b,c,y\n{}", (0..rows).map(line).collect::<String>())
}
