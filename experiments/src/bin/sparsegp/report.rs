//! `sparsegp report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use sparsegp_experiments::{Results, report};

use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The directory that a sweep, or its shards, wrote
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// Also write DIR/paper: each figure as a PDF of a page's width, and LaTeX that includes them with captions
    #[arg(long)]
    paper: bool,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    let results = Results::merge(&args.directory)?;
    draw(&results, &args.directory, console)?;
    if args.paper {
        report::write_for_paper(&results, &args.directory)?;
        console.print(&format!("Paper:   {}\n", args.directory.join(report::PAPER).display()))?;
    }
    Ok(())
}

/// Writes the report, and prints its summary and where to find it.
pub fn draw(results: &Results, directory: &Path, console: &Console) -> Result<()> {
    let summary = report::write(results, directory)?;
    let outputs = [("Report:", report::PAGE), ("Plots:", report::FIGURES), ("Numbers:", "results.csv")];
    let outputs: String = outputs.map(|(what, name)| format!("{what:9}{}\n", directory.join(name).display())).concat();
    console.print(&format!("{summary}\n{outputs}"))
}
