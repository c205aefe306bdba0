//! `sparsegp score`.

use std::path::PathBuf;

use anyhow::Result;
use sparsegp::tabular::Columns;
use sparsegp_experiments::Progress;

use super::rows;
use crate::console::{Console, printable};
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(after_help = "\
RMSE is the root mean squared error, NLPD the mean negative log predictive density, and coverage the
fraction of targets inside their 95% interval. For classes, error is the fraction of rows whose likeliest
class is wrong. The JSON also has crps, the mean continuous ranked probability score.

Examples:
  sparsegp score model.sgp test.csv
  sparsegp score model.sgp test.csv --json | jq .rmse")]
pub struct Args {
    /// A model that `fit` saved
    model: PathBuf,
    /// A file with the model's inputs and target, found by name; - is standard input
    data: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    super::check_sources(&[&args.model, &args.data])?;
    let file = super::load_model(&args.model, console)?;
    let table = rows::read_table(&args.data, &args.reading, console)?;
    let rows = rows::select_rows(&file.schema, &table, Columns::All, &args.reading, console)?;
    super::warn_of_slow_variances(&file.model, rows.row_count(), console);
    file.schema.check_ranges(rows.x()).inspect(|warning| console.warn(warning));
    console.step("predicting", 0.0);
    let scores = file.score_rows(&rows)?;
    console.print(&if args.json { super::format_json(&scores)? } else { printable(&scores.to_string()) })
}
