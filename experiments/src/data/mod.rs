//! Data sets: found, fetched or generated, and then split.

mod fetch;
#[cfg(feature = "fetch")]
mod http;
mod split;
mod synthetic;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faer::{Mat, MatRef};
use sparsegp::format::list_labels;
use sparsegp::tabular::{Column, Columns, TableRows, TrainingTable};
use sparsegp::{AnyLikelihood, Labels, Schema};
use sparsegp_table::{Note, Selection, Table};

pub use split::Split;

use crate::config::{Config, Data, Holdout};
use crate::digest;
use crate::error::{Context, Error, Result, bail};
use crate::progress::Progress;

const DEFAULT_GENERATED_TRAIN_ROWS: NonZeroUsize = NonZeroUsize::new(4000).unwrap();
const DEFAULT_GENERATED_TEST_ROWS: NonZeroUsize = NonZeroUsize::new(2000).unwrap();

/// Inputs and their targets.
#[derive(Clone, Debug)]
pub struct Rows {
    /// One row per point, one column per input.
    pub x: Mat<f64>,
    /// One target per row.
    pub y: Vec<f64>,
}

impl Rows {
    fn take(&self, rows: &[usize]) -> Self {
        let x = Mat::from_fn(rows.len(), self.x.ncols(), |i, j| self.x[(rows[i], j)]);
        Self { x, y: rows.iter().map(|&row| self.y[row]).collect() }
    }

    /// The first `n` rows, or all if there are fewer.
    pub fn first(&self, n: usize) -> (MatRef<'_, f64>, &[f64]) {
        let n = n.min(self.y.len());
        (self.x.subrows(0, n), &self.y[..n])
    }

    /// The SHA-256 of the first `n` rows' numbers, which does not depend on how a file spelt them.
    pub(crate) fn digest(&self, n: usize) -> String {
        let (x, y) = self.first(n);
        digest::of_matrices(&[x, MatRef::from_column_major_slice(y, y.len(), 1)])
    }
}

/// A data set before it is split.
#[derive(Clone, Debug)]
pub struct Source {
    /// All rows but those of `test_path`.
    pub rows: Rows,
    /// The rows of `test_path`.
    pub test: Option<Rows>,
    /// The name of each column of `x`. The indicators of a categorical input have names such as `site=north`.
    pub inputs: Vec<String>,
    /// The inputs and the target as the table has them.
    pub schema: Schema,
    /// The target's name.
    pub target: String,
    /// The config's likelihood, or else the one that the target suggests.
    pub likelihood: AnyLikelihood,
    /// For classes, the label of each.
    pub labels: Option<Labels>,
    settings: Data,
    seed: u64,
}

impl Source {
    /// Reads, fetches or generates one of a config's data sets.
    pub fn load(config: &Config, data: &Data, progress: &dyn Progress) -> Result<Self> {
        let mut settings = data.clone();
        let Some(generator) = data.synthetic else { return Self::read(config, settings, progress) };
        let largest_n = config.sweep.n.as_ref().and_then(|n| n.iter().max().copied());
        let train = settings.train_rows.get_or_insert(largest_n.unwrap_or(DEFAULT_GENERATED_TRAIN_ROWS)).get();
        let test = settings.test_rows.get_or_insert(DEFAULT_GENERATED_TEST_ROWS).get();
        let rows = synthetic::generate(generator, data, train.saturating_add(test), config.seed)?;
        let d = rows.x.ncols();
        let inputs: Vec<String> = (1..=d).map(|j| if d == 1 { "x".into() } else { format!("x{j}") }).collect();
        let schema = Schema::new(inputs.iter().map(Column::new), [Column::new("y")]);
        let likelihood = config.model.likelihood.clone().unwrap_or_default();
        Ok(Self {
            rows,
            test: None,
            inputs,
            schema,
            target: "y".into(),
            likelihood,
            labels: None,
            settings,
            seed: config.seed,
        })
    }

    fn read(config: &Config, data: Data, progress: &dyn Progress) -> Result<Self> {
        let selection = Selection {
            targets: data.target.iter().cloned().collect(),
            inputs: data.inputs.clone().unwrap_or_default(),
            categorical: data.categorical.clone().unwrap_or_default(),
            drop_missing: data.drop_missing,
            ..Selection::default()
        };
        let to_rows = |rows: &TableRows, name: &str| {
            for note in rows.dataset().notes.iter().filter(|note| !matches!(note, Note::Read { .. })) {
                progress.note(&format!("{name}: {note}"));
            }
            Rows { x: rows.x().to_owned(), y: rows.dataset().y.clone() }
        };
        let table = read_table(config, &data, progress)?;
        let file = table.name().to_owned();
        let TrainingTable { schema, rows, likelihood, .. } =
            TrainingTable::select(table, &selection, config.model.likelihood.as_ref())?;
        if let Column { name, labels: Some(labels), .. } = &schema.targets[0] {
            let labels = list_labels(labels);
            progress.note(&format!("{file}: {name:?} is read as classes ({labels}), under {likelihood}"));
        }
        let rows = to_rows(&rows, &file);
        let test = read_test_table(config, &data)?.map(|table| {
            let test = schema.select_rows(&table, Columns::All, data.drop_missing)?;
            test.check_targets(&likelihood)?;
            Ok::<_, Error>(to_rows(&test, table.name()))
        });
        let test = test.transpose()?;
        let Column { name: target, labels, .. } = schema.targets[0].clone();
        let inputs = schema.list_matrix_names();
        let source = Self { rows, test, inputs, schema, target, likelihood, labels, settings: data, seed: config.seed };
        if source.settings.split == Holdout::Last {
            let order = source.find_time_column()?.map(|column| format!("by {:?}", source.inputs[column]));
            let order = order.unwrap_or("in the file; `order_by` can name a time".into());
            progress.note(&format!("{file}: the test rows are the last {order}"));
        }
        Ok(source)
    }

    /// The columns of `x` of each categorical input.
    pub fn list_indicator_groups(&self) -> Vec<Range<usize>> {
        self.schema.list_indicator_groups()
    }

    /// The column of `x` that orders a series; `None` for the order of the file. Generated rows have no order of their
    /// own, so there it is the first input.
    fn find_time_column(&self) -> Result<Option<usize>> {
        if let Some(name) = &self.settings.order_by {
            return Ok(Some(self.schema.find_numeric_column(name).with_context(|| "in `order_by`")?));
        }
        let inputs = || self.schema.inputs.iter().zip(self.schema.list_input_columns());
        let date = inputs().find(|(input, _)| input.is_date()).map(|(_, columns)| columns.start);
        let column = date.or((self.inputs.len() == 1 || self.settings.synthetic.is_some()).then_some(0));
        let find_monotonic = |sign: f64| {
            let is_monotonic =
                |values: &[f64]| values.is_sorted_by_key(|value| sign * value) && values.first() != values.last();
            inputs().find(|(input, columns)| {
                input.levels.is_none() && is_monotonic(self.rows.x.col_as_slice(columns.start))
            })
        };
        if let (None, None, Some((input, _))) = (column, find_monotonic(1.0), find_monotonic(-1.0)) {
            bail!(
                Data,
                "{:?} decreases down the file, so its last rows may be the earliest; name the time in `order_by`",
                input.name
            );
        }
        Ok(column)
    }

    /// The split for a repeat, counted from 1. Without `resplit`, every repeat uses the first.
    pub fn split(&self, repeat: usize) -> Result<Split> {
        split::split(self, &self.settings, &mut digest::stream(self.seed, "split", repeat))
    }

    /// Names the rows of a repeat's split. Generated rows go by their recipe, as their last digits vary with the CPU.
    pub(crate) fn identity(&self, split: &Split, repeat: usize) -> String {
        match self.settings.synthetic {
            Some(_) => {
                digest::of_value(&(Data { name: None, resplit: false, ..self.settings.clone() }, self.seed, repeat))
            }
            None => split.train.digest(usize::MAX) + &split.test.digest(usize::MAX),
        }
    }
}

/// The table of a data set's rows.
fn read_table(config: &Config, data: &Data, progress: &dyn Progress) -> Result<Table> {
    if let Some(tables) = &data.tables {
        return Ok(Table::clone(&tables.rows));
    }
    let path = match (data.path.as_deref().map(|path| find(path, &config.directory)), &data.url, &data.sha256) {
        (Some(Ok(path)), ..) => path,
        (_, Some(url), Some(sha256)) => fetch::cached(url, sha256, progress)?,
        (Some(missing), ..) => missing?,
        (None, ..) => bail!(Config, "give `path`, `url` or `synthetic`"),
    };
    Ok(Table::read_with(&path, &data.read_options())?)
}

/// The table of a data set's test rows, if it has one.
fn read_test_table(config: &Config, data: &Data) -> Result<Option<Arc<Table>>> {
    let Some(path) = &data.test_path else { return Ok(data.tables.as_ref().and_then(|tables| tables.test.clone())) };
    Ok(Some(Table::read_with(find(path, &config.directory)?, &data.read_options())?.into()))
}

/// Looks beside the config, and then in `$SPARSEGP_DATA`. `-` is standard input.
fn find(path: &Path, directory: &Path) -> Result<PathBuf> {
    if path == Path::new("-") {
        return Ok(path.into());
    }
    let store = std::env::var_os("SPARSEGP_DATA").filter(|store| !store.is_empty() && path.is_relative());
    let candidates: Vec<PathBuf> =
        [directory.join(path)].into_iter().chain(store.map(|store| Path::new(&store).join(path))).collect();
    match candidates.iter().find(|candidate| candidate.exists()) {
        Some(candidate) => Ok(candidate.clone()),
        None => {
            let candidates: Vec<String> = candidates.iter().map(|candidate| candidate.display().to_string()).collect();
            bail!(Data, "there is no file at {}", candidates.join(" or "))
        }
    }
}
