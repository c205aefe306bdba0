//! `sparsegp predict`.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use sparsegp::format::join_words;
use sparsegp::tabular::{Columns, ResultColumns};
use sparsegp::{FittedPart, ModelFile, Transform};
use sparsegp_experiments::Progress;

use super::output::{Contents, Output, Overwrite};
use super::{csv, rows};
use crate::console::Console;
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(after_help = "\
Writes CSV: the query's columns, then mean, sd (of the function), sd_observed (of a new observation),
and lower and upper (the 95% interval for an observation). For classes: p_LABEL for each, then label
(the likeliest) and entropy (in nats).

Components are of the latent function, less its prior mean: of the logarithm, if the model takes that.

Examples:
  sparsegp predict model.sgp new.csv --out predictions.csv
  printf 'age,dose\\n40,2.5\\n' | sparsegp predict model.sgp -")]
pub struct Args {
    /// A model that `fit` saved
    model: PathBuf,
    /// A file with the model's inputs, found by name; - is standard input
    queries: PathBuf,
    /// Write to this file [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Leave out the uncertainty, which is most of the work
    #[arg(long)]
    mean_only: bool,
    /// Add component_1_mean, component_1_sd and so on, for each term of the kernel's sum
    #[arg(long, conflicts_with = "mean_only")]
    components: bool,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    let sources = [&*args.model, &args.queries];
    super::check_sources(&sources)?;
    let output = Output::new(args.out.as_deref(), &sources)?;
    let file = super::load_model(&args.model, console)?;
    let mean_names = ResultColumns::list_mean_names(&file.schema.targets);
    output.check_contents(Contents::Predictions, args.overwrite).or_else(|error| match args.mean_only {
        true => output.check_contents(Contents::Columns(&mean_names), args.overwrite),
        false => Err(error),
    })?;
    let likelihood = &file.model.prior().likelihood;
    ensure!(
        !args.mean_only || likelihood.is_gaussian(),
        "--mean-only is for the gaussian likelihood, and this model's is {likelihood}"
    );
    let table = rows::read_table(&args.queries, &args.reading, console)?;
    let columns = if args.mean_only { Columns::Inputs } else { Columns::Queries };
    let queries = rows::select_rows(&file.schema, &table, columns, &args.reading, console)?;
    file.schema.check_ranges(queries.x()).inspect(|warning| console.warn(warning));
    console.step("predicting", 0.0);
    let mut results = if args.mean_only {
        file.predict_row_means(&queries)?
    } else {
        super::warn_of_slow_variances(&file.model, queries.row_count(), console);
        file.predict_rows(&queries)?
    };
    if args.components {
        results = file.add_components(&queries, results)?;
        console.note(&describe_components(&file));
    }
    output.write(console, |out| csv::write_results(out, (&table, &queries), &results))
}

/// Which term each component is, and what the components of a target add up to.
fn describe_components(file: &ModelFile) -> String {
    let describe_part = |(targets, part): (Range<usize>, FittedPart)| {
        let names: Vec<&str> =
            file.schema.targets.iter().skip(targets.start).take(targets.len()).map(|it| &*it.name).collect();
        let function = match (part.transforms.targets[0], part.model.prior().likelihood.is_gaussian()) {
            (Transform::Log(_), _) => "the logarithm of ",
            (_, false) => "the latent function of ",
            _ => "",
        };
        let terms = (1..).zip(part.model.prior().kernel.list_terms());
        let lines: String = terms.map(|(number, term)| format!("\n  component_{number}: {term:.3}")).collect();
        format!("these and the prior mean add up to {function}{}:{lines}", join_words(&names, "and"))
    };
    file.model.list_parts().into_iter().map(describe_part).collect::<Vec<_>>().join("\n")
}
