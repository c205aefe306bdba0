//! `sparsegp sample`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use sparsegp::likelihood::Target;
use sparsegp::tabular::{Columns, sample_prior};
use sparsegp::{Prior, Schema};
use sparsegp_experiments::Progress;

use super::output::{Contents, Output, Overwrite};
use super::{csv, rows};
use crate::console::Console;
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(
    override_usage = "sparsegp sample [OPTIONS] <MODEL> <QUERIES>\n       sparsegp sample [OPTIONS] --kernel <EXPR> <QUERIES>",
    after_help = "\
Writes CSV: the query's columns, then sample_1, sample_2 and so on. The functions have no noise.

Examples:
  sparsegp sample model.sgp grid.csv --count 10
  sparsegp sample model.sgp grid.csv --prior
  seq 0 0.1 10 | sparsegp sample --kernel 'periodic(period=3)' -"
)]
pub struct Args {
    /// A model that `fit` saved, unless --kernel is given; then a file with the inputs. - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How many functions to draw
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    count: u32,
    /// Draw from the model's kernel and mean, before they see the data
    #[arg(long)]
    prior: bool,
    /// Draw from the prior with this kernel and a zero mean, without a model
    #[arg(long, value_name = "EXPR")]
    kernel: Option<String>,
    /// With --kernel: the input columns, separated by commas [default: all]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "kernel")]
    inputs: Vec<String>,
    /// The seed of the draws
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    let sources: Vec<_> = args.files.iter().map(PathBuf::as_path).collect();
    let (model, queries) = match (&sources[..], &args.kernel) {
        (&[model, queries], None) => (Some(model), queries),
        (&[queries], Some(_)) => (None, queries),
        _ => bail!("give a model and a file of queries, or --kernel and just the file"),
    };
    super::check_sources(&sources)?;
    let output = Output::new(args.out.as_deref(), &sources)?;
    output.check_contents(Contents::Samples, args.overwrite)?;
    let file = model.map(|path| super::load_model(path, console)).transpose()?;
    let table = rows::read_table(queries, &args.reading, console)?;
    let schema = file.as_ref().map_or_else(|| Schema::from_inputs(&table, &args.inputs), |it| Ok(it.schema.clone()))?;
    let kernel = super::fit::parse_kernel(args.kernel.as_deref(), &schema)?;
    let queries = rows::select_rows(&schema, &table, Columns::Inputs, &args.reading, console)?;
    console.step("sampling", 0.0);
    let count = args.count as usize;
    let samples = match &file {
        Some(file) => {
            let likelihood = &file.model.prior().likelihood;
            if likelihood.target() != Target::Real {
                console.note(&format!("these are draws of the latent function, before the {likelihood} link"));
            }
            file.sample_rows(&queries, count, args.seed, args.prior)?
        }
        None => {
            sample_prior(&Prior::new(kernel), &schema, &queries, count, &console.create_run().with_seed(args.seed))?
        }
    };
    output.write(console, |out| csv::write_results(out, (&table, &queries), &samples))
}
