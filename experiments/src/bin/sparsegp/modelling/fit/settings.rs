//! The options that describe the model, and how they become a [`Gp`].

use std::path::PathBuf;

use anyhow::{Context, Result};
use sparsegp::summary::OptionStyle;
use sparsegp::tabular::{Columns, TrainingTable};
use sparsegp::{AnyKernel, AnyLikelihood, Choice, Error, Estimator, Gp, Mean, Method, Param, Schema, Size, Transform};

use super::options::{NamedOptions, build_method_parser, describe_size};
use crate::console::Console;
use crate::modelling::{one_of, rows};
use crate::reading::Reading;

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub struct Settings {
    /// The method
    #[arg(long, value_name = "NAME", default_value = "auto", ignore_case = true, value_parser = build_method_parser())]
    method: Method,
    /// gaussian, logit, probit, softmax, poisson, negative-binomial or student-t [default: gaussian; probit or softmax
    /// for classes]
    #[arg(long, value_name = "NAME")]
    pub likelihood: Option<AnyLikelihood>,
    /// auto, or rbf, matern12, matern32, matern52, rq, periodic, linear, constant and white with + and * [default: auto;
    /// matern52 with a named method]
    #[arg(long, value_name = "EXPR")]
    kernel: Option<String>,
    /// Model the target's logarithm, optionally as log+SHIFT [default: auto; none with a named method]
    #[arg(long, value_name = "auto|none|log", value_parser = |text: &str| Choice::parse(text, str::parse::<Transform>))]
    transform: Option<Choice<Transform>>,
    /// The inputs whose logarithms the kernel sees, separated by commas [default: auto; none with a named method]
    #[arg(long, value_name = "auto|none|COLUMNS")]
    log_inputs: Option<String>,
    /// The gross outliers to leave out, by their lines in the file [default: auto; none with a named method]
    #[arg(long, value_name = "auto|none|LINES", value_parser = parse_outliers)]
    outliers: Option<Choice<Vec<usize>>>,
    /// The noise variance to start from, or fixed(VARIANCE) to keep it; for negative-binomial, the dispersion
    #[arg(long, value_name = "VARIANCE", value_parser = parse_noise, allow_hyphen_values = true)]
    noise: Option<Param>,
    /// The mean before any data
    #[arg(long, value_name = "NAME", default_value = "constant", ignore_case = true)]
    #[arg(value_parser = one_of::<Mean>(["zero", "constant", "linear"]))]
    mean: Mean,
    #[arg(short = 'm', value_name = "N|auto", default_value = "auto", help = describe_size())]
    size: Size,
    /// A file of inducing points, with the same input columns as the data
    #[arg(long, value_name = "FILE")]
    pub inducing: Option<PathBuf>,

    /// Learn nothing: keep the values given, and the starting values of the rest
    #[arg(long, help_heading = "Learning")]
    pub fixed: bool,
    /// The seed of every random choice
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Learning")]
    seed: u64,

    #[command(flatten)]
    options: NamedOptions,
}

fn parse_noise(text: &str) -> Result<Param, &'static str> {
    sparsegp::parse_noise(text).ok_or("expected a variance, such as 0.01 or fixed(0.01)")
}

/// Reads `auto`, `none`, or items that commas separate.
fn parse_list<E>(text: &str, parse_item: impl FnMut(&str) -> Result<usize, E>) -> Result<Choice<Vec<usize>>, E> {
    let is_none = text.trim().eq_ignore_ascii_case("none");
    Choice::parse(text, |text| text.split(',').filter(|_| !is_none).map(parse_item).collect())
}

fn parse_outliers(text: &str) -> Result<Choice<Vec<usize>>, &'static str> {
    parse_list(text, |line| line.trim().parse()).map_err(|_| "expected auto, none, or line numbers such as 2,17")
}

/// The kernel that `--kernel` describes, where columns can go by their names.
pub fn parse_kernel(expression: Option<&str>, schema: &Schema) -> Result<AnyKernel> {
    Ok(expression.map(|text| schema.parse_kernel(text)).transpose().context("--kernel")?.unwrap_or_default())
}

impl Settings {
    /// The method with its options, which need no data and so are checked before any is read.
    pub fn build_gp(&self, console: &Console) -> Result<Gp> {
        let mut gp = Gp::new(self.method).size(self.size).noise(self.noise.unwrap_or_default()).mean(self.mean.clone());
        gp.settings.run = console.create_run().with_seed(self.seed);
        let with_options = self.options.0.iter().try_fold(gp, |gp, (name, value)| gp.option(name, value.clone()));
        Ok(with_options.map_err(|error| match error {
            Error::Setting { name, reason } => Error::setting(OptionStyle::CommandLine.format_name(&name), reason),
            error => error,
        })?)
    }

    /// Adds the options that refer to the table's columns and lines.
    pub fn apply_table(&self, gp: Gp, table: &TrainingTable<'_>, reading: &Reading, console: &Console) -> Result<Gp> {
        let schema = &table.schema;
        let gp = match self.kernel.as_deref() {
            Some(text) => gp.parse_kernel(text, schema).context("--kernel")?,
            None => gp,
        };
        let log_inputs = self.log_inputs.as_ref().map(|text| parse_list(text, |name| schema.find_numeric_column(name)));
        let outliers = match self.outliers.clone().unwrap_or_default() {
            Choice::Given(lines) => table.rows.find_lines(&lines).context("--outliers")?.into(),
            choice => choice,
        };
        let gp = gp.transform(self.transform.clone().unwrap_or_default()).outliers(outliers);
        let gp = gp.log_inputs(log_inputs.transpose().context("--log-inputs")?.unwrap_or_default());
        let Some(path) = &self.inducing else { return Ok(gp) };
        // The locale is the user's, but the sheet and the header's line are the data file's own.
        let Reading { decimal, date_order, encoding, .. } = *reading;
        let locale = Reading { decimal, date_order, encoding, ..Reading::default() };
        let table = rows::read_table(path, &locale, console)?;
        Ok(gp.inducing_at(&rows::select_rows(schema, &table, Columns::Inputs, &locale, console)?.x()))
    }
}
