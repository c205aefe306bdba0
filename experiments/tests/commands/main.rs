//! The commands that fit and use a model, run as a user runs them.

mod automatic;
mod categorical;
mod classes;
mod components;
mod counts;
mod data_files;
mod fit;
mod hard_cases;
mod limits;
mod overwriting;
mod streams;
mod structured;
mod summaries;
mod using;

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The settings of the hard cases.
const FIXED: &str = "--kernel rbf(lengthscale=1,variance=1) --noise 0.01 --mean zero --fixed";
const METHODS: [&str; 10] =
    ["exact", "subset", "fitc", "dtc", "vfe", "vfe-tight", "power-ep", "svgp", "nystrom", "rff"];

/// A directory to run commands in. Their arguments are split at spaces.
struct Directory(TempDir);

impl Directory {
    /// A directory with set B in `b.csv`, its inducing points in `z.csv` and its test point in `t.csv`.
    fn new() -> Self {
        let directory = Self(tempfile::tempdir().unwrap());
        directory.write("b.csv", table("x,y", set_b()));
        directory.write("z.csv", "x\n0\n1\n2\n3\n4\n");
        directory.write("t.csv", "x\n2.125\n");
        directory
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sparsegp"));
        command.current_dir(&self.0).args(line.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// What a command that must succeed makes of this standard input.
    fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Output {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    fn run(&self, line: &str) -> String {
        String::from_utf8(self.pipe("", line).stdout).unwrap()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command is refused, without a panic or a result, in a message with all these words.
    #[track_caller]
    fn refuses(&self, line: &str, words: &[&str]) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{line}: {status}, {message}");
        assert_mentions(&message, words);
    }
}

fn set_b() -> impl Iterator<Item = [f64; 2]> {
    (0..20).map(f64::from).map(|i| [i / 4.0, (i / 4.0).sin() + 0.1 * (i * i).sin()])
}

fn table<const WIDTH: usize>(header: &str, rows: impl Iterator<Item = [f64; WIDTH]>) -> String {
    let lines: String = rows.map(|row| row.map(|value| value.to_string()).join(",") + "\n").collect();
    format!("{header}\n{lines}")
}

fn column(csv: &str, name: &str) -> Vec<f64> {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let index = reader.headers().unwrap().iter().position(|header| header == name).expect(name);
    reader.records().map(|record| record.unwrap()[index].parse().unwrap()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
}

#[track_caller]
fn assert_mentions(text: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(text.contains(word), "no {word:?} in {text}"));
}
