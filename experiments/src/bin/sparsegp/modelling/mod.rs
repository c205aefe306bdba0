//! The commands that fit a model to a user's data and put it to use.

mod bounds;
mod csv;
pub mod fit;
mod output;
mod predict;
mod rows;
mod sample;
mod score;
mod suggest;
mod update;

use std::io::IsTerminal;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use sparsegp::summary::OptionStyle;
use sparsegp::{Model, ModelFile, Run, Warning};
use sparsegp_experiments::Progress;

use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Predict the mean and its uncertainty at each row of a file
    Predict(predict::Args),
    /// Measure a model's error on rows with known targets
    Score(score::Args),
    /// Draw functions from the posterior or the prior, at each row of a file
    Sample(sample::Args),
    /// Add rows to a model, keeping its hyperparameters
    Update(update::Args),
    /// Suggest the next points to measure
    Suggest(suggest::Args),
}

pub fn run(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Predict(args) => predict::run(args, console),
        Command::Score(args) => score::run(args, console),
        Command::Sample(args) => sample::run(args, console),
        Command::Update(args) => update::run(args, console),
        Command::Suggest(args) => suggest::run(args, console),
    }
}

impl Console {
    /// A context whose progress the console shows.
    fn create_run(&self) -> Run {
        Run { seed: 0, observer: Some(Arc::new(self.clone())) }
    }

    fn warn(&self, warning: &Warning) {
        self.note(&warning.format_message(OptionStyle::CommandLine));
    }
}

impl sparsegp::Observer for Console {
    fn progress(&self, progress: sparsegp::Progress<'_>) {
        let objective = progress.objective.map_or(String::new(), |value| format!(", objective {value:.4} a row"));
        self.step(&format!("{}{objective}", progress.stage), progress.done as f64 / progress.total.max(1) as f64);
    }
}

/// Parses one of the library's named options, and lists them in the help and in completions.
fn one_of<T>(names: impl IntoIterator<Item = &'static str>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = sparsegp::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

fn check_sources(paths: &[&Path]) -> Result<()> {
    let piped = paths.iter().filter(|path| is_standard_stream(path)).count();
    ensure!(piped <= 1, "only one file can come from standard input");
    Ok(())
}

/// Loads a model whose calls show their progress on the console, and says if its fit did not converge.
fn load_model(path: &Path, console: &Console) -> Result<ModelFile> {
    console.step("opening the model", 0.0);
    let run = console.create_run();
    let file = if is_standard_stream(path) {
        ensure!(!std::io::stdin().is_terminal(), "a model cannot be typed in; name its file, or pipe it");
        ModelFile::read(std::io::stdin().lock(), &run).map_err(|fault| anyhow!("standard input {fault}"))?
    } else {
        ModelFile::load_with_run(path, &run)?
    };
    if let Some(warning) = file.model.check_convergence() {
        let cause = warning.format_message(OptionStyle::CommandLine);
        console.note(&format!("this model's results may be unreliable. From `fit`: {cause}"));
    }
    Ok(file.with_run(&run))
}

fn warn_of_slow_variances(model: &Model, query_count: usize, console: &Console) {
    if model.has_slow_variances(query_count, 1.0) {
        console.note("a variance can take a whole solve, so this may be slow; `predict --mean-only` is quick");
    }
}

/// An indented JSON object with sorted keys.
fn format_json(summary: &impl serde::Serialize) -> Result<String> {
    Ok(format!("{:#}\n", serde_json::to_value(summary)?))
}
