//! The `[data]` table.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sparsegp_table::{DateOrder, DecimalMark, Encoding, Header, ReadOptions, Table};

use crate::error::{Result, bail, ensure};

/// A data set, and how to split it. Write `[[data]]` for each of several.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Data {
    /// What results call it. Default: the name of its file or generator.
    pub name: Option<String>,
    /// A data file, beside the config or in $SPARSEGP_DATA.
    pub path: Option<PathBuf>,
    /// Where to fetch the file from, once, when `path` is missing. Needs `sha256`.
    pub url: Option<String>,
    /// The SHA-256 of the file at `url`, in hexadecimal.
    pub sha256: Option<String>,
    /// A generator, in place of a file.
    pub synthetic: Option<Generator>,
    /// The column to predict. Default: the last.
    pub target: Option<String>,
    /// The columns to predict it from. Default: all the others.
    pub inputs: Option<Vec<String>>,
    /// Inputs to read as categories whatever they hold, such as numeric codes. Default: text of few levels.
    // This and `encoding` are left out when unset, so that the keys of stored runs stay the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categorical: Option<Vec<String>>,
    /// Rows to train on. Default: all that are not test rows, or 4000 from a generator.
    pub train_rows: Option<NonZeroUsize>,
    /// Rows to test on. Default: a fifth of a file, at most 2000; all of `test_path`; 2000 from a generator.
    pub test_rows: Option<NonZeroUsize>,
    /// A file of test rows with the same columns, in place of a split.
    pub test_path: Option<PathBuf>,
    /// Which rows are held out.
    pub split: Holdout,
    /// For split = "last": the input that is the time. Default: the first date, or the only input, or else the file's order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_by: Option<String>,
    /// Give each repeat its own split, and so its own exact GP.
    pub resplit: bool,
    /// Scale inputs and target to mean 0 and variance 1 on the training rows.
    pub standardize: bool,
    /// Leave out rows with missing values, instead of stopping.
    #[serde(alias = "drop-missing")]
    pub drop_missing: bool,
    /// A workbook's sheet, by name or number.
    pub sheet: Option<String>,
    /// The decimal mark, where the file leaves it open.
    #[schemars(with = "Option<String>", extend("enum" = ["point", "comma"]))]
    pub decimal: Option<DecimalMark>,
    /// The order of day and month, where the file leaves it open.
    #[serde(alias = "date-order")]
    #[schemars(with = "Option<String>", extend("enum" = ["day-first", "month-first"]))]
    pub date_order: Option<DateOrder>,
    /// The line that holds the column names, such as "3", or "none".
    #[schemars(with = "Option<String>")]
    pub header: Option<Header>,
    /// The encoding of a text file, such as "windows-1252". Default: UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub encoding: Option<Encoding>,
    /// For a generator: the number of inputs.
    pub dimensions: Option<NonZeroUsize>,
    /// For a generator: the variance of the noise that it adds.
    pub noise: Option<f64>,
    /// For a generator that draws from a GP: its kernel.
    pub kernel: Option<String>,
    /// Rows that are in memory, in place of a file.
    #[serde(skip)]
    pub tables: Option<Tables>,
}

/// What the files at `path` and `test_path` would hold.
#[derive(Clone, Debug)]
pub struct Tables {
    /// The rows to split, or to train on.
    pub rows: Arc<Table>,
    /// The test rows, in place of a split.
    pub test: Option<Arc<Table>>,
}

/// A built-in source of data.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Generator {
    /// A draw from a GP, at uniform inputs in the unit cube.
    Gp,
    /// Friedman's function of five inputs; further inputs are idle.
    Friedman,
    /// The flow of water through a borehole: eight inputs on very different scales.
    Borehole,
    /// The reach of a planar arm, from the angle and length of each segment.
    RobotArm,
    /// A draw from a GP, at inputs in clusters of unequal size.
    Clustered,
    /// A draw from a GP, with noise that grows along the first input.
    UnevenNoise,
}

/// Which rows are held out for testing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Holdout {
    /// Random rows.
    #[default]
    Random,
    /// The rows nearest to one random row, which tests uncertainty away from the data.
    Region,
    /// The end of a series: the latest rows by `order_by`.
    Last,
}

impl Data {
    /// What results call this data set.
    pub fn title(&self) -> String {
        let file = self.path.as_deref().or(self.url.as_deref().map(Path::new));
        let name = file.and_then(Path::file_name).map(|name| name.to_string_lossy());
        let stem =
            name.and_then(|name| Some(Path::new(name.trim_end_matches(".gz")).file_stem()?.to_str()?.to_owned()));
        self.name
            .clone()
            .or(stem)
            .or(self.tables.as_ref().map(|tables| tables.rows.name().into()))
            .or(self.synthetic.map(|generator| super::to_config_string(&generator)))
            .unwrap_or_default()
    }

    pub(crate) fn read_options(&self) -> ReadOptions {
        ReadOptions {
            sheet: self.sheet.clone(),
            decimal: self.decimal,
            date_order: self.date_order,
            header: self.header,
            encoding: self.encoding,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let for_files = [
            ("path", self.path.is_some()),
            ("url", self.url.is_some()),
            ("target", self.target.is_some()),
            ("inputs", self.inputs.is_some()),
            ("categorical", self.categorical.is_some()),
            ("encoding", self.encoding.is_some()),
            ("test_path", self.test_path.is_some()),
        ];
        let for_generators = [
            ("dimensions", self.dimensions.is_some()),
            ("noise", self.noise.is_some()),
            ("kernel", self.kernel.is_some()),
        ];
        let first_set = |keys: &[(&'static str, bool)]| keys.iter().find(|key| key.1).map(|key| key.0);
        let sources = [
            ("path", self.path.is_some()),
            ("url", self.url.is_some()),
            ("test_path", self.test_path.is_some()),
            ("synthetic", self.synthetic.is_some()),
        ];
        if let Some(key) = first_set(&sources).filter(|_| self.tables.is_some()) {
            bail!(Config, "`{key}` cannot go with rows that are in memory");
        }
        match (self.synthetic, first_set(&for_files), first_set(&for_generators)) {
            (Some(_), Some(key), _) => bail!(Config, "`{key}` is for files, so it cannot go with `synthetic`"),
            (None, ..) if self.path.is_none() && self.url.is_none() && self.tables.is_none() => {
                bail!(Config, "give `path`, `url` or `synthetic`")
            }
            (None, _, Some(key)) => {
                bail!(Config, "`{key}` here is for `synthetic` data; the GP's own settings go in [model]")
            }
            _ => {}
        }
        ensure!(self.url.is_some() == self.sha256.is_some(), Config, "`url` and `sha256` go together");
        let is_digest = |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(self.sha256.as_deref().is_none_or(is_digest), Config, "`sha256` must be 64 hexadecimal digits");
        ensure!(self.noise.is_none_or(|noise| noise.is_finite() && noise >= 0.0), Config, "`noise` must be 0 or more");
        ensure!(
            self.test_path.is_none() || self.split == Holdout::Random,
            Config,
            "`test_path` already names the test rows, so it cannot go with split = \"{}\"",
            super::to_config_string(&self.split)
        );
        ensure!(
            self.tables.as_ref().is_none_or(|tables| tables.test.is_none()) || self.split == Holdout::Random,
            Config,
            "the test rows are given, so they cannot go with split = \"{}\"",
            super::to_config_string(&self.split)
        );
        ensure!(self.order_by.is_none() || self.split == Holdout::Last, Config, "`order_by` needs split = \"last\"");
        ensure!(
            !(self.resplit && self.split == Holdout::Last),
            Config,
            "split = \"last\" always holds out the same rows, so it cannot go with `resplit`"
        );
        Ok(())
    }
}
