//! `sparsegp fit`.

mod components;
mod input_axis;
mod options;
mod plot;
mod rates;
mod selection;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use settings::parse_kernel;
use sparsegp::summary::{OptionStyle, format_sections};
use sparsegp::tabular::TableError;
use sparsegp::{Communicator, Hyperparameters};
use sparsegp_experiments::Progress;
use sparsegp_experiments::chart::Format;

use super::output::{Contents, Output, Overwrite};
use crate::console::{Console, printable};
use crate::reading::{Columns, Reading};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sparsegp fit data.csv --out model.sgp --plot fit.svg
  sparsegp fit data.csv --target strength --inputs cement,water,age
  sparsegp fit large.csv --method svgp -m 1024 --out model.sgp
  sparsegp fit accidents.csv --likelihood poisson
  sparsegp fit claims.csv --likelihood negative-binomial --exposure policy_years
  sparsegp fit co2.csv --kernel 'rbf + rbf * periodic(period=fixed(1))'
  sparsegp fit data.csv --kernel 'rbf(lengthscale=1, variance=1)' --noise 0.01 --fixed --json")]
#[command(mut_arg("target", |arg| arg.help("The columns to predict, by name or number, separated by commas [default: the last]")))]
pub struct Args {
    /// A table with a row per observation: CSV or other text, Excel, Parquet, ARFF, LIBSVM or .npy; - is standard input
    data: PathBuf,
    /// Save the model here; - is standard output
    #[arg(long, short, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Draw the fit in this .svg, .png or .pdf file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    settings: settings::Settings,
    #[command(flatten)]
    columns: Columns,
    /// A column with each row's known noise variance, which adds to the model's own
    #[arg(long, value_name = "COLUMN", help_heading = "Reading the data")]
    noise_column: Option<String>,
    /// For counts: a column with each row's exposure, such as a time or a population, which multiplies its expected count
    #[arg(long, value_name = "COLUMN", help_heading = "Reading the data")]
    exposure: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, communicator: Communicator<'_>, console: &Console) -> Result<()> {
    let is_single_rank = communicator.ranks() == 1;
    ensure!(is_single_rank || args.plot.is_none(), "--plot needs all rows, and a rank holds only its own");
    let output = if communicator.is_root() { args.checked_output()? } else { None };
    let is_piped = args.sources().into_iter().any(super::is_standard_stream);
    ensure!(is_single_rank || !is_piped, "standard input reaches only one rank; name a file that all can read");
    let pipes_model = output.as_ref().is_some_and(|output| output.path().is_none());
    ensure!(!(pipes_model && args.json), "--json and the model cannot both go to standard output");
    let gp = args.settings.build_gp(console)?;
    let table = selection::read_training_table(&args, communicator, console)?;
    let gp = args.settings.apply_table(gp, &table, &args.reading, console)?;
    console.step("fitting", 0.0);
    let hyperparameters = if args.settings.fixed { Hyperparameters::Keep } else { Hyperparameters::Learn };
    let mut fit = match gp.fit_table(&table, hyperparameters) {
        Err(error @ TableError::InferredClasses { .. }) => {
            bail!("{error}. To fit 0 and 1 or -1 and 1 as numbers, add --likelihood gaussian")
        }
        fit => fit?,
    };
    if !communicator.is_root() {
        return Ok(());
    }

    // From here on no failure may cost another result: the model is saved first, and errors wait until the end.
    let saved = output.as_ref().map(|output| output.save(&fit.file, console));
    let (model, data) = (&fit.file.model, table.rows.data()?);
    let validations = (is_single_rank && model.has_leave_one_out() && (!args.json || args.plot.is_some())).then(|| {
        console.step("cross-validating", 0.0);
        gp.validate_table(&table, model)
            .inspect_err(|error| console.note(&format!("no cross-validation: {error}")))
            .ok()
    });
    let validations = validations.flatten().unwrap_or_default();
    validations.iter().for_each(|validation| fit.summary.add_validation(validation));
    let drawn =
        args.plot.as_ref().map(|path| Ok(plot::build_figure(&fit, data, validations.first())?.draw().save(path)?));
    let printed = if args.json {
        fit.summary.list_notes(OptionStyle::CommandLine).iter().for_each(|note| console.note(note));
        super::format_json(&fit.summary).and_then(|json| console.print(&json))
    } else {
        let mut sections = fit.summary.list_sections(OptionStyle::CommandLine);
        match (output.as_ref().and_then(Output::path), &saved) {
            (Some(path), Some(Ok(()))) => sections.push(("Saved", path.display().to_string())),
            (_, None) => sections.push(("Not saved", "add --out model.sgp to predict with it".into())),
            _ => {}
        }
        if let (Some(path), Some(Ok(()))) = (&args.plot, &drawn) {
            sections.push(("Plot", path.display().to_string()));
        }
        let text = printable(&format_sections(&sections));
        if pipes_model {
            console.note(text.trim_end());
        }
        if pipes_model { Ok(()) } else { console.print(&text) }
    };
    saved.into_iter().chain(drawn).chain([printed]).collect()
}

impl Args {
    fn sources(&self) -> Vec<&Path> {
        self.settings.inducing.iter().chain([&self.data]).map(PathBuf::as_path).collect()
    }

    /// Where the model goes, once it and the plot are known to have somewhere to go.
    fn checked_output(&self) -> Result<Option<Output>> {
        let mut used = self.sources();
        super::check_sources(&used)?;
        if let Some(plot) = &self.plot {
            Format::from_path(plot).context("--plot")?;
            Output::new(Some(plot), &used)?.check_contents(Contents::Plot, self.overwrite)?;
            used.push(plot);
        }
        self.out.as_ref().map(|out| Output::for_model(out, &used, self.overwrite)).transpose()
    }
}
