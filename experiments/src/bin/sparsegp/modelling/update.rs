//! `sparsegp update`.

use std::path::PathBuf;

use anyhow::Result;
use sparsegp::format::count_of;
use sparsegp::tabular::Columns;
use sparsegp_experiments::Progress;

use super::output::{Output, Overwrite};
use super::rows;
use crate::console::Console;
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(after_help = "\
The kernel, noise and mean stay as they are, and a low-rank model gains inducing points where the rows
are far from its own. Run `fit` again to learn from the new rows too.

Examples:
  sparsegp update monday.sgp tuesday.csv --out tuesday.sgp
  sparsegp update model.sgp new-rows.csv --out model.sgp")]
pub struct Args {
    /// A model that `fit` saved
    model: PathBuf,
    /// The new rows only, with the model's inputs and target; - is standard input
    data: PathBuf,
    /// Where to save the updated model, which may be the model's own file
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    super::check_sources(&[&args.model, &args.data])?;
    let output = Output::for_model(&args.out, &[&args.data], args.overwrite)?;
    let file = super::load_model(&args.model, console)?;
    let table = rows::read_table(&args.data, &args.reading, console)?;
    let rows = file.schema.select_rows(&table, Columns::All, args.reading.drop_missing)?;
    console.step("updating", 0.0);
    let updated = file.update_rows(&rows)?;
    rows.warnings().iter().for_each(|warning| console.warn(warning));
    output.save(&updated, console)?;
    let (added, total) = (count_of(rows.row_count(), "row"), count_of(updated.model.report().rows, "row"));
    console.note(&format!("added {added}; the model now has {total}"));
    if updated.model.inducing_points().is_some() && updated.model.size() > file.model.size() {
        console.note(&format!("m grew from {} to {}, to cover them", file.model.size(), updated.model.size()));
    }
    updated.model.check_coverage(rows.x())?.inspect(|warning| console.warn(warning));
    Ok(())
}
