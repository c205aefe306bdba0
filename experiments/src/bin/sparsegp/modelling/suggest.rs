//! `sparsegp suggest`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sparsegp::tabular::Column;
use sparsegp::{Acquisition, ModelFile};
use sparsegp_experiments::Progress;
use sparsegp_table::{Cell, csv_text};

use super::output::{Contents, Output, Overwrite};
use super::{bounds, csv, one_of};
use crate::console::Console;

#[derive(clap::Args)]
#[command(after_help = "\
Writes CSV: a row per point, with its inputs and the mean and sd predicted there.

Examples:
  sparsegp suggest model.sgp --bounds x1=-5..10,x2=0..15
  sparsegp suggest yield.sgp --maximize --count 4 --bounds pressure=2.5
  sparsegp fit trials.csv --out - | sparsegp suggest - --acquisition variance")]
pub struct Args {
    /// A model that `fit` saved; - is standard input
    model: PathBuf,
    /// NAME=LOW..HIGH, NAME=LEVEL|LEVEL, or NAME=VALUE to hold an input, separated by commas [default: as in the data]
    #[arg(long, value_name = "RANGES", value_delimiter = ',', allow_hyphen_values = true)]
    bounds: Vec<String>,
    /// Expected improvement, confidence bound, Thompson sampling or largest variance
    #[arg(long, value_name = "NAME", default_value = "ei", ignore_case = true)]
    #[arg(value_parser = one_of::<Acquisition>(Acquisition::ALL.iter().map(|choice| choice.name())))]
    acquisition: Acquisition,
    /// Seek the highest target
    #[arg(long, alias = "maximise", conflicts_with = "minimize")]
    maximize: bool,
    /// Seek the lowest target, which is the default
    #[arg(long, alias = "minimise")]
    minimize: bool,
    /// How many points, to be measured together
    #[arg(long, short = 'n', value_name = "N", default_value_t = 1)]
    count: usize,
    /// For ucb: the bound's distance from the mean, in standard deviations [default: 2]
    #[arg(long, value_name = "SDS")]
    width: Option<f64>,
    /// The target that counts, if the model has several
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// The seed of the search
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    ensure!(
        args.width.is_none() || args.acquisition == Acquisition::ConfidenceBound,
        "--width needs --acquisition ucb"
    );
    let output = Output::new(args.out.as_deref(), &[&args.model])?;
    let result_names = ["mean".into(), "sd".into()];
    output.check_contents(Contents::Columns(&result_names), args.overwrite)?;
    let ModelFile { model, schema } = super::load_model(&args.model, console)?;
    let likelihood = &model.prior().likelihood;
    ensure!(
        likelihood.target() == sparsegp::likelihood::Target::Real,
        "suggest needs a model of measured numbers, and this one's likelihood is {likelihood}"
    );
    let (inputs, explores) = (&schema.inputs, args.acquisition == Acquisition::Variance);
    let bounds = bounds::parse(inputs, &args.bounds)?;
    let mut search = schema.build_search(&bounds)?.acquisition(args.acquisition);
    (search.maximize, search.width) = (args.maximize, args.width.unwrap_or(search.width));
    search.run = console.create_run().with_seed(args.seed);
    match &args.target {
        Some(name) => search.target = Column::find(&schema.targets, name).context("--target")?,
        None => ensure!(model.targets() == 1 || explores, "the model has several targets; choose one with --target"),
    }
    let points = search.suggest(&model, args.count)?;
    let prediction = model.predict_each(&points)?.swap_remove(search.target);

    let mut text = csv::header(inputs.iter().map(|input| &*input.name), &result_names);
    for (row, point) in points.row_iter().enumerate() {
        for (input, cell) in inputs.iter().zip(schema.format_row(&Vec::from_iter(point.iter().copied()))?) {
            text += &if input.levels.is_some() { csv_text(&cell) } else { cell.as_str().into() };
            text.push(',');
        }
        let (mean, sd) = (prediction.mean[row], prediction.variance[row].sqrt());
        text += &format!("{},{}\n", Cell::Number(mean), Cell::Number(sd));
    }
    let mut ranges = Vec::new();
    for (input, bounds) in inputs.iter().zip(&bounds) {
        ranges.push(format!("{}={}", input.name, input.format_bounds(bounds)?));
    }
    let aim = match (explores, args.maximize) {
        (true, _) => "least certain",
        (_, true) => "highest",
        (_, false) => "lowest",
    };
    console.note(&format!("seeking the {aim} {} within {}", schema.targets[search.target].name, ranges.join(", ")));
    output.write(console, |out| out.write_all(text.as_bytes()))
}
