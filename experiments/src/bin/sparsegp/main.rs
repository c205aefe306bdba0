//! The `sparsegp` command. Each subcommand is a module with an `Args` and a `run`.

mod completions;
mod console;
mod init;
mod modelling;
mod ranks;
mod reading;
mod report;
mod sweep;
mod sweep_source;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use sparsegp_experiments::memory;

use console::Console;
use modelling::fit;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::COUNTING;

/// Sparse and approximate Gaussian processes.
#[derive(Parser)]
#[command(name = "sparsegp", version)]
#[command(after_help = "\
Examples:
  sparsegp fit data.csv --out model.sgp --plot fit.svg
  sparsegp predict model.sgp new.csv
  sparsegp sweep --data data.csv

Each command has more under --help.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to compute with [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096), display_order = 100)]
    threads: Option<u16>,
    /// Print no progress or notes, only results and errors
    #[arg(long, short, global = true, display_order = 100)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a GP to a data file, and summarise it
    Fit(Box<fit::Args>),
    #[command(flatten)]
    Modelling(modelling::Command),
    /// Sweep m, and plot each approximation's error and cost against the exact GP
    Sweep(sweep::Args),
    /// Write a commented config for a sweep, and its JSON Schema
    Init(init::Args),
    /// Redraw a sweep's figures, tables and page without running anything
    Report(report::Args),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = &Console::new(cli.quiet);
    if let Some(threads) = cli.threads
        && let Err(error) = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()
    {
        return console.finish(Err(error.into()));
    }
    console.finish(match cli.command {
        Command::Fit(args) => return ranks::together(console, |team, console| fit::run(*args, team, console)),
        Command::Modelling(command) => modelling::run(command, console),
        Command::Completions(args) => completions::run(args, console),
        Command::Sweep(args) => sweep::run(args, console),
        Command::Init(args) => init::run(args, console),
        Command::Report(args) => report::run(args, console),
    })
}
