//! The TOML file that describes a sweep.

mod data;
mod grid;
mod list;
mod method;
mod model;
mod options;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Result, bail, check_format, ensure, format_error};

pub use data::{Data, Generator, Holdout, Tables};
pub use grid::Grid;
pub use list::{List, Named};
pub use method::MethodEntry;
pub(crate) use model::STORED_LEARNING_OPTIONS;
pub use model::{Mean, Model, Protocol};
pub use options::{OptionLists, OptionTable};
pub(crate) use options::{apply_options, to_stored_options};

/// A config with every key explained, as `sparsegp init` writes it.
pub const TEMPLATE: &str = include_str!("template.toml");
/// The study that `sparsegp sweep` runs when it is given no config.
pub const BUILT_IN: &str = include_str!("../../configs/built-in.toml");

const FORMAT: u32 = 1;
const MAX_REPEATS: usize = 1000;

/// A sweep of GP approximations against the exact GP.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "sparsegp sweep")]
pub struct Config {
    /// The version of this file's format.
    #[serde(default = "format")]
    pub format: u32,
    /// The report's heading. Default: the names of the data sets.
    pub title: Option<String>,
    /// Every random choice follows from this.
    #[serde(default)]
    pub seed: u64,
    /// How often each method runs at each m, with new random choices.
    #[serde(default = "repeats")]
    pub repeats: NonZeroUsize,
    /// The data sets.
    pub data: List<Data>,
    /// The GP that every method approximates.
    #[serde(default)]
    pub model: Model,
    /// What to run.
    #[serde(default)]
    pub sweep: Grid,
    /// What to show.
    #[serde(default)]
    pub report: Report,
    /// The directory that relative paths start from.
    #[serde(skip)]
    pub directory: PathBuf,
}

fn format() -> u32 {
    FORMAT
}

fn repeats() -> NonZeroUsize {
    const { NonZeroUsize::new(3).unwrap() }
}

/// The `[report]` table.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// For each, the report names the cheapest run whose `mean_error` and `kl` are both within it.
    pub tolerances: List<f64>,
    /// With one or two inputs, fits are pictured at the swept m nearest to this. Default: 16 for one, 64 for two.
    pub picture_m: Option<NonZeroUsize>,
}

impl Default for Report {
    fn default() -> Self {
        Self { tolerances: List(vec![0.3, 0.1, 0.01, 0.001]), picture_m: None }
    }
}

impl Config {
    /// Default settings for one data set.
    pub fn new(data: Data) -> Self {
        Self {
            format: FORMAT,
            title: None,
            seed: 0,
            repeats: repeats(),
            data: List(vec![data]),
            model: Model::default(),
            sweep: Grid::default(),
            report: Report::default(),
            directory: PathBuf::new(),
        }
    }

    /// Reads and checks a config file.
    pub fn read(path: &Path) -> Result<Self> {
        let config = Self::parse(&crate::files::read_text(path)?).with_context(|| path.display().to_string())?;
        Ok(Self { directory: path.parent().unwrap_or(Path::new("")).into(), ..config })
    }

    /// Parses and checks a config's text. Relative paths start from the working directory.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_with_tables(text, [])
    }

    /// As [`Config::parse`], where each data set in turn gets its [`Data::tables`].
    pub fn parse_with_tables(text: &str, tables: impl IntoIterator<Item = Option<Tables>>) -> Result<Self> {
        // A later format may have keys that this version refuses, so the format is checked first.
        let format = text.parse::<toml::Table>().ok().and_then(|table| table.get("format")?.as_integer());
        check_format(format.and_then(|format| format.try_into().ok()).unwrap_or_default(), FORMAT)?;
        let mut config: Self = toml::from_str(text).map_err(|error| {
            // serde words these as: unknown field `given`, expected one of `a`, `b`.
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let given = quoted.next().filter(|_| error.message().starts_with("unknown"));
            format_error!(
                Config,
                "{}{}",
                error.to_string().trim_end(),
                given.map(|given| suggest_nearest(given, quoted)).unwrap_or_default()
            )
        })?;
        config.data.0.iter_mut().zip(tables).for_each(|(data, tables)| data.tables = tables);
        config.check()?;
        Ok(config)
    }

    /// The JSON Schema that editors use to complete and check configs.
    pub fn schema() -> String {
        let generator = schemars::generate::SchemaSettings::draft07().into_generator();
        format!("{:#}\n", generator.into_root_schema_for::<Self>().as_value())
    }

    /// Checks what needs no data.
    pub fn check(&self) -> Result<()> {
        check_format(self.format.into(), FORMAT)?;
        ensure!(
            self.repeats.get() <= MAX_REPEATS,
            Config,
            "`repeats` is {}, and the limit is {MAX_REPEATS}",
            self.repeats
        );
        for data in self.data.iter() {
            data.check().with_context(|| "in [data]")?;
        }
        if let Some(name) = find_duplicate(self.data.iter().map(Data::title)) {
            bail!(Config, "two data sets are called \"{name}\"; give each its own `name`");
        }
        if let Some(kernel) = find_duplicate(self.model.kernel.iter().flat_map(|kernels| kernels.iter().cloned())) {
            bail!(Config, "in [model]: the kernel \"{kernel}\" is listed twice");
        }
        let sizes = [("budget_seconds", self.sweep.budget_seconds), ("memory_gb", self.sweep.memory_gb)];
        let tolerances = self.report.tolerances.iter().map(|&tolerance| ("tolerances", Some(tolerance)));
        for (key, value) in sizes.into_iter().chain(tolerances).chain([("noise", self.model.noise)]) {
            ensure!(
                value.is_none_or(|value| value.is_finite() && value > 0.0),
                Config,
                "`{key}` must be a number above 0"
            );
        }
        Ok(())
    }

    /// The report's heading.
    pub fn heading(&self) -> String {
        self.title.clone().unwrap_or_else(|| self.data.iter().map(Data::title).collect::<Vec<_>>().join(", "))
    }
}

/// The first item that occurs twice.
pub(crate) fn find_duplicate(mut items: impl Iterator<Item = String>) -> Option<String> {
    let mut seen = std::collections::HashSet::new();
    items.find(|item| !seen.insert(item.clone()))
}

/// A line that suggests the known word nearest to `given`.
pub(crate) fn suggest_nearest<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> String {
    let likeness = |word: &str| strsim::jaro_winkler(&given.to_lowercase(), word);
    let nearest = known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|word| likeness(word) > 0.6);
    nearest.map(|word| format!("\nDid you mean `{word}`?")).unwrap_or_default()
}

/// How a config spells a value.
pub(crate) fn to_config_string(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        other => other.unwrap_or_default().to_string(),
    }
}
