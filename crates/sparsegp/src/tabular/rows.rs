//! Rows of a table as checked matrices.

use sparsegp_core::faer::MatRef;
use sparsegp_core::{Data, Error, MAX_MAGNITUDE};
use sparsegp_model::Labels;
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_table::{ColumnSpec, Dataset, Note, Table};

use super::{Column, Schema, TableError};
use crate::Warning;
use crate::format::list_labels;

/// Which of a schema's columns a table must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Columns {
    /// The inputs.
    Inputs,
    /// The inputs, with the known noise or the exposure if the table has it.
    Queries,
    /// The inputs, the targets and any known noise or exposure.
    All,
}

/// Rows of a table whose every value the models accept. Classes are numbered from 0.
#[derive(Clone, Debug)]
pub struct TableRows {
    dataset: Dataset,
    file: String,
    warnings: Vec<Warning>,
}

/// The name in the table of each column of a matrix.
fn list_column_names(specs: &[ColumnSpec]) -> impl Iterator<Item = &String> {
    specs.iter().flat_map(|spec| std::iter::repeat_n(&spec.name, spec.count_matrix_columns()))
}

impl TableRows {
    /// `extra_columns` are those of the noise and then the exposure, where the dataset has them.
    pub(super) fn new<'a>(
        dataset: Dataset,
        file: &str,
        extra_columns: impl Iterator<Item = &'a Column>,
    ) -> Result<Self, TableError> {
        let names = list_column_names(&dataset.inputs).chain(list_column_names(&dataset.targets));
        let matrices = [&dataset.x, &dataset.y].into_iter().chain(&dataset.noise).chain(&dataset.exposure);
        let columns = matrices.flat_map(|values| values.chunks(dataset.n_rows()));
        for (name, values) in names.cloned().chain(extra_columns.map(|column| column.name.clone())).zip(columns) {
            if let Some(row) = values.iter().position(|value| value.abs() > MAX_MAGNITUDE) {
                let reason = format!("{:e} is beyond the limit of ±{MAX_MAGNITUDE:e}", values[row]);
                return Err(TableError::Cell { file: file.into(), line: dataset.lines[row], column: name, reason });
            }
        }
        Ok(Self { dataset, file: file.into(), warnings: Vec::new() })
    }

    /// The numbers, with their lines in the file and the reader's notes.
    pub fn dataset(&self) -> &Dataset {
        &self.dataset
    }

    /// Converts the rows into their [`Dataset`], without a copy.
    pub fn into_dataset(self) -> Dataset {
        self.dataset
    }

    /// The warnings from matching the table to a schema.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.dataset.n_rows()
    }

    /// The inputs, with indicators for those that are categorical.
    pub fn x(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.dataset.x, self.row_count(), self.dataset.x.len() / self.row_count())
    }

    /// The inputs, the targets and any known noise or exposure. It fails if the rows have no targets.
    pub fn data(&self) -> sparsegp_core::Result<Data<'_>> {
        let y = MatRef::from_column_major_slice(&self.dataset.y, self.row_count(), self.dataset.targets.len());
        let data = Data::from_views(self.x(), y)?;
        let data = self.dataset.noise.as_ref().map_or(Ok(data), |noise| data.with_noise(noise))?;
        self.dataset.exposure.as_ref().map_or(Ok(data), |exposure| data.with_exposure(exposure))
    }

    /// `error`, with its line and column if it is about one of these rows' values.
    pub(super) fn locate_error(&self, error: Error) -> TableError {
        let Error::OutsideDomain { what, row, column, value, limit } = error else { return error.into() };
        let columns = if what == "targets" { &self.dataset.targets } else { &self.dataset.inputs };
        let reason = format!("the model takes the logarithm of this column, so it must be above {limit}, got {value}");
        TableError::Cell {
            file: self.file.clone(),
            line: self.dataset.lines[row],
            column: list_column_names(columns).nth(column).cloned().unwrap_or_default(),
            reason,
        }
    }

    /// Fails if a row has a level that training did not have.
    pub(super) fn require_known_levels(&self) -> Result<(), TableError> {
        self.warnings.iter().try_for_each(|warning| {
            let Warning::UnseenLevel { file, column, level, line, .. } = warning.clone() else { return Ok(()) };
            let reason =
                format!("the model has no level {level:?}, and an update cannot add one; fit all the rows again");
            Err(TableError::Cell { file, line, column, reason })
        })
    }

    /// The indices of the rows on these lines of the file.
    pub fn find_lines(&self, lines: &[usize]) -> Result<Vec<usize>, TableError> {
        let missing = |line| TableError::Value(format!("{} has no row of data on line {line}", self.file));
        lines.iter().map(|line| self.dataset.lines.binary_search(line).map_err(|_| missing(line))).collect()
    }

    /// Checks that the targets suit `likelihood`, and names the line of the first that does not.
    pub fn check_targets(&self, likelihood: &AnyLikelihood) -> Result<(), TableError> {
        let Dataset { y, lines, targets, .. } = &self.dataset;
        let Some((index, expected)) = likelihood.target().find_invalid(y.iter().copied()) else { return Ok(()) };
        Err(TableError::Cell {
            file: self.file.clone(),
            line: lines[index % lines.len()],
            column: targets[index / lines.len()].name.clone(),
            reason: format!("{} is not {expected}", y[index]),
        })
    }
}

impl Schema {
    /// Finds the schema's columns in `table`, by name or else by position. With `drop_missing`, rows with a missing
    /// value are left out instead of being an error.
    pub fn select_rows(&self, table: &Table, columns: Columns, drop_missing: bool) -> Result<TableRows, TableError> {
        let to_specs = |columns: &[Column]| columns.iter().map(Column::to_spec).collect::<Vec<_>>();
        let (file, inputs) = (table.name(), to_specs(&self.inputs));
        let targets = if columns == Columns::All { &self.targets[..] } else { &[] };
        let [mut noise, mut exposure] =
            [&self.noise, &self.exposure].map(|column| column.as_ref().filter(|_| columns != Columns::Inputs));
        let [absent_noise, absent_exposure] = [&mut noise, &mut exposure]
            .map(|column| column.take_if(|it| columns == Columns::Queries && table.column(&it.name).is_err()));
        let dataset = match (targets, exposure) {
            ([target @ Column { labels: Some(labels), .. }, ..], _) => {
                select_classes(table, (&inputs, &target.to_spec()), labels, drop_missing)?
            }
            (_, Some(exposure)) => {
                table.select_counts_like(&inputs, &to_specs(targets), &exposure.to_spec(), drop_missing)?
            }
            _ => table.select_like(&inputs, &to_specs(targets), noise.map(Column::to_spec).as_ref(), drop_missing)?,
        };
        // The fit has already reported how the columns are converted.
        let is_new = |note: &&Note| {
            !matches!(
                note,
                Note::Read { .. } | Note::Dates(_) | Note::Booleans(_) | Note::CountsRows(_) | Note::Categorical(..)
            )
        };
        let notes = dataset.notes.iter().filter(is_new).map(|note| match note.clone() {
            Note::UnseenLevels { column, count, level, line } => {
                Warning::UnseenLevel { file: file.into(), column, count, level, line }
            }
            note => Warning::Reading { file: file.into(), note },
        });
        let absent = [
            absent_noise.map(|it| Warning::MissingNoiseColumn { file: file.into(), column: it.name.clone() }),
            absent_exposure.map(|it| Warning::MissingExposureColumn { file: file.into(), column: it.name.clone() }),
        ];
        let warnings = absent.into_iter().flatten().chain(notes).collect();
        Ok(TableRows { warnings, ..TableRows::new(dataset, file, noise.into_iter().chain(exposure))? })
    }
}

/// Selects the columns that a classifier was trained on, and numbers the classes as it does.
fn select_classes(
    table: &Table,
    (inputs, target): (&[ColumnSpec], &ColumnSpec),
    labels: &Labels,
    drop_missing: bool,
) -> Result<Dataset, TableError> {
    let (mut dataset, texts) = table.select_labels_like(inputs, target, drop_missing)?;
    let find_class = |(text, &line): (&String, &usize)| {
        labels.class(text).map(|class| class as f64).ok_or_else(|| {
            let text: String = text.chars().take(80).collect();
            let reason = format!("{text:?} is none of the classes, {}", list_labels(labels));
            TableError::Cell { file: table.name().into(), line, column: target.name.clone(), reason }
        })
    };
    dataset.y = texts.iter().zip(&dataset.lines).map(find_class).collect::<Result<_, _>>()?;
    Ok(dataset)
}
