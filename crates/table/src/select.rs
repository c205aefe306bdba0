//! Turns chosen columns into checked arrays.

use crate::cell::{self, Tag};
use crate::column::kept;
use crate::identifier::is_row_identifier;
use crate::infer::TrainedFormat;
use crate::inputs::InputType;
use crate::{AllGather, Cause, Column, ColumnKind, ColumnSpec, Note, Result, Table, limits};
use std::borrow::Cow;

/// Which columns to use. Each is given by name (forgiving of case and spacing) or by 1-based number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The targets. If empty, the last column that is not named as an input, the noise or the exposure.
    pub targets: Vec<String>,
    /// The inputs. If empty, all other columns but those that label or number the rows.
    pub inputs: Vec<String>,
    /// Inputs that are categorical whatever they hold, such as numeric codes. Text with few levels is so in any case.
    pub categorical: Vec<String>,
    /// A column of noise variances, one for each row.
    pub noise: Option<String>,
    /// A column with the exposure of each row's count, such as a time, an area or a population.
    pub exposure: Option<String>,
    /// Leave out rows with a missing or non-finite value in a selected column, instead of failing.
    pub drop_missing: bool,
}

/// Finite numbers for a model, from at least one row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dataset {
    /// The inputs, in the order of their columns in `x`.
    pub inputs: Vec<ColumnSpec>,
    /// The columns of `y`.
    pub targets: Vec<ColumnSpec>,
    /// The inputs, column-major: row `i` of column `j` is `x[j * n_rows() + i]`. A categorical input has
    /// [several columns](ColumnSpec::count_matrix_columns), of 0 and 1.
    pub x: Vec<f64>,
    /// The targets, column-major.
    pub y: Vec<f64>,
    /// The noise variance of each row, if a column was selected for it.
    pub noise: Option<Vec<f64>>,
    /// The positive exposure of each row, if a column was selected for it.
    pub exposure: Option<Vec<f64>>,
    /// The line of each row in the file, counted from 1.
    pub lines: Vec<usize>,
    /// How many rows were left out for missing values.
    pub dropped: usize,
    /// What was read, skipped and converted.
    pub notes: Vec<Note>,
    /// The columns of the table that were read in the format of a training file.
    pub(crate) trained_formats: Vec<(usize, TrainedFormat)>,
}

impl Dataset {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns of `table`, which this came from, as they were read: in the training file's formats, if those applied.
    pub fn list_columns<'a>(&self, table: &'a Table) -> Vec<Cow<'a, Column>> {
        let mut columns: Vec<_> = table.columns.iter().map(Cow::Borrowed).collect();
        self.trained_formats.iter().for_each(|(index, format)| format.apply(columns[*index].to_mut()));
        columns
    }

    /// The index in `table`, which this came from, of each row, for [`Column::cell`](crate::Column::cell).
    pub fn rows_in<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = usize> + 'a {
        let mut lines = table.lines.iter().enumerate();
        self.lines.iter().filter_map(move |line| lines.find(|(_, other)| *other == line).map(|(row, _)| row))
    }
}

/// Indices of the columns in each role.
#[derive(Default)]
pub(crate) struct Roles<'a> {
    pub inputs: Vec<usize>,
    /// How each of the inputs is read.
    pub input_types: Vec<InputType<'a>>,
    pub targets: Vec<usize>,
    pub noise: Option<usize>,
    pub exposure: Option<usize>,
    /// Whether the targets are read as labels, which may be any text.
    pub has_labels: bool,
    /// The labels of the target in a training file.
    pub trained_labels: Option<&'a [String]>,
    /// Notes on the choice of columns.
    pub notes: Vec<Note>,
}

/// A selected column.
struct UsedColumn<'a> {
    index: usize,
    column: &'a Column,
    is_labels: bool,
    /// Whether words are among its labels, so that `none` is one too.
    has_words: bool,
    /// Whether a cell of any kind is a valid label.
    accepts_any_cell: bool,
}

impl UsedColumn<'_> {
    fn is_missing(&self, row: usize) -> bool {
        self.column.tags[row] == Tag::Missing && (!self.is_labels || self.column.lacks_label(row, self.has_words))
    }
}

impl Roles<'_> {
    fn all(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().chain(&self.targets).chain(&self.noise).chain(&self.exposure).copied()
    }

    fn list_used<'a>(&self, table: &'a Table) -> Vec<UsedColumn<'a>> {
        let target_type = match self.trained_labels {
            _ if !self.has_labels => InputType::Values,
            Some(labels) => InputType::Trained(labels),
            None => InputType::Inferred,
        };
        let types = self.input_types.iter().copied().chain(self.targets.iter().map(|_| target_type));
        let types = types.chain(std::iter::repeat(InputType::Values));
        let describe = |(index, input_type): (usize, InputType)| {
            let (column, is_labels) = (&table.columns[index], input_type != InputType::Values);
            let has_words = match input_type {
                InputType::Trained(levels) => levels.iter().any(|level| !cell::read(level.as_bytes()).0.is_value()),
                InputType::Categorical => true,
                _ => column.kind == ColumnKind::Text,
            };
            // A word among numbers is an input error, even among numbers that are labels.
            let accepts_any_cell = is_labels && (has_words || column.is_nominal());
            UsedColumn { index, column, is_labels, has_words, accepts_any_cell }
        };
        self.all().zip(types).map(describe).collect()
    }
}

/// Fills the matrices of `data` with the kept rows. Each column of an owned table is freed once it is copied.
fn copy_columns(mut table: Cow<'_, Table>, roles: &Roles, mut data: Dataset, keep: &[bool]) -> Result<Dataset> {
    let (row_count, dropped) = (data.n_rows(), data.dropped);
    let push_values = |table: &mut Cow<'_, Table>, index: usize, matrix: &mut Vec<f64>| {
        match (&table.columns[index].values, dropped) {
            (values, 0) => matrix.extend_from_slice(values),
            (values, _) => matrix.extend(kept(values, keep)),
        }
        if let Cow::Owned(table) = table {
            table.columns[index] = Column::default();
        }
    };
    data.x.reserve_exact(row_count * data.inputs.iter().map(ColumnSpec::count_matrix_columns).sum::<usize>());
    for (&index, spec) in roles.inputs.iter().zip(&data.inputs) {
        match &spec.levels {
            Some(levels) => {
                data.notes.extend(table.push_indicators(index, levels, (keep, &data.lines), &mut data.x)?)
            }
            None => push_values(&mut table, index, &mut data.x),
        }
    }
    data.y.reserve_exact(row_count * roles.targets.len());
    roles.targets.iter().for_each(|&index| push_values(&mut table, index, &mut data.y));
    roles.noise.inspect(|&index| push_values(&mut table, index, data.noise.insert(Vec::new())));
    roles.exposure.inspect(|&index| push_values(&mut table, index, data.exposure.insert(Vec::new())));
    Ok(data)
}

impl Table {
    /// Copies the selected columns. It is an error if one holds text that is not a few categories, an ambiguous value
    /// or, unless such rows are to be dropped, a missing one.
    pub fn select(&self, selection: &Selection) -> Result<Dataset> {
        self.extract(&self.choose_roles(selection, &|own| own)?, selection.drop_missing)
    }

    /// Like [`Table::select`], but frees each column once it is copied, which halves the peak memory.
    pub fn into_dataset(self, selection: &Selection) -> Result<Dataset> {
        self.into_dataset_among(selection, &|own| own)
    }

    /// Like [`Table::into_dataset`], for a [share](Table::read_share) of a file. The processes that hold the shares must
    /// all call it, and get the same inputs with the same levels.
    pub fn into_dataset_among(mut self, selection: &Selection, all_gather: AllGather<'_>) -> Result<Dataset> {
        let roles = self.choose_roles(selection, all_gather)?;
        let (data, keep) = self.check(&roles, selection.drop_missing, all_gather)?;
        self.lines = Vec::new();
        copy_columns(Cow::Owned(self), &roles, data, &keep)
    }

    pub(crate) fn extract(&self, roles: &Roles, drop_missing: bool) -> Result<Dataset> {
        let (data, keep) = self.check(roles, drop_missing, &|own| own)?;
        copy_columns(Cow::Borrowed(self), roles, data, &keep)
    }

    /// The roles of the columns, with the type of each input and without the identifiers that were not asked for.
    pub(crate) fn choose_roles(&self, selection: &Selection, all_gather: AllGather<'_>) -> Result<Roles<'static>> {
        let (mut roles, names) = (self.roles(selection)?, self.names());
        let mut is_categorical = vec![false; self.columns.len()];
        for name in &selection.categorical {
            let index = names.by_name_or_number(name).map_err(|cause| self.error(cause))?;
            if !roles.inputs.contains(&index) {
                return Err(self.error_in(index, None, Cause::CategoricalNotInput));
            }
            is_categorical[index] = true;
        }
        let is_identifier = |&index: &usize| {
            selection.inputs.is_empty() && !is_categorical[index] && is_row_identifier(&self.columns[index], all_gather)
        };
        let (identifiers, others): (Vec<usize>, Vec<usize>) = roles.inputs.iter().copied().partition(is_identifier);
        if !others.is_empty() {
            roles.inputs = others;
            roles
                .notes
                .extend(identifiers.iter().map(|&index| Note::SkippedIdentifier(self.columns[index].name.clone())));
        }
        let choose_type = |&index: &usize| {
            if is_categorical[index] { InputType::Categorical } else { InputType::infer(&self.columns[index]) }
        };
        roles.input_types = roles.inputs.iter().map(choose_type).collect();
        Ok(roles)
    }

    pub(crate) fn roles(&self, selection: &Selection) -> Result<Roles<'static>> {
        let names = self.names();
        let find = |expected: &[String]| -> Result<Vec<_>> {
            expected.iter().map(|name| names.by_name_or_number(name).map_err(|cause| self.error(cause))).collect()
        };
        let (noise, exposure) = (find(selection.noise.as_slice())?.pop(), find(selection.exposure.as_slice())?.pop());
        let (inputs, targets) = (find(&selection.inputs)?, find(&selection.targets)?);
        let mut roles = Roles { inputs, targets, noise, exposure, ..Roles::default() };
        let mut is_free = vec![true; self.columns.len()];
        roles.all().for_each(|column| is_free[column] = false);
        let mut free: Vec<_> = (self.row_labels..is_free.len()).filter(|&column| is_free[column]).collect();
        if roles.targets.is_empty() {
            // With every column named as an input, the last is reported as selected twice.
            roles.targets.push(free.pop().unwrap_or(is_free.len() - 1));
        }
        if roles.inputs.is_empty() {
            roles.inputs = free;
        }
        if roles.inputs.is_empty() {
            return Err(self.error(Cause::NoInputs));
        }
        // Later files are matched by name, so a name in use must be unique.
        for column in roles.all() {
            names.by_name(&self.columns[column].name).map_err(|cause| self.error(cause))?;
        }
        Ok(roles)
    }

    /// The dataset without its numbers, and which rows it keeps.
    fn check(&self, roles: &Roles, drop_missing: bool, all_gather: AllGather<'_>) -> Result<(Dataset, Vec<bool>)> {
        let (used, mut is_used) = (roles.list_used(self), vec![false; self.columns.len()]);
        for &UsedColumn { index, column, accepts_any_cell, .. } in &used {
            if std::mem::replace(&mut is_used[index], true) {
                return Err(self.error_in(index, None, Cause::SelectedTwice));
            }
            if let Some((line, cause)) = column.fault.as_ref().filter(|_| !accepts_any_cell) {
                return Err(self.error_on_line(index, *line, cause.clone()));
            }
        }
        let keep = self.complete_rows(&used, drop_missing)?;
        if let Some(index) = roles.noise {
            self.check_numbers(index, &keep, |value| (value < 0.0).then_some(Cause::NegativeNoise(value)))?;
        }
        if let Some(index) = roles.exposure {
            self.check_numbers(index, &keep, |value| (value <= 0.0).then_some(Cause::NonPositiveExposure(value)))?;
        }
        let lines: Vec<_> = kept(&self.lines, &keep).collect();
        let dropped = keep.len() - lines.len();

        let mut inputs = Vec::new();
        for (&index, &input_type) in roles.inputs.iter().zip(&roles.input_types) {
            let levels = self.find_levels(index, input_type, &keep, all_gather)?;
            inputs.push(ColumnSpec { levels, ..self.columns[index].spec() });
        }
        if inputs.iter().any(|input| input.levels.is_some()) {
            let shape = (lines.len(), inputs.iter().map(ColumnSpec::count_matrix_columns).sum());
            limits::check_dense(shape, lines.len() * inputs.len(), 1).map_err(|cause| self.error(cause))?;
        }

        let mut notes = [&self.notes[..], &roles.notes].concat();
        notes.extend(is_used[..self.row_labels].contains(&false).then_some(Note::SkippedRowLabels));
        notes.extend(used.iter().filter(|used| !used.is_labels).filter_map(
            |UsedColumn { column, .. }| match column.kind {
                ColumnKind::Date | ColumnKind::Instant => Some(Note::Dates(column.name.clone())),
                ColumnKind::Boolean => Some(Note::Booleans(column.name.clone())),
                _ => None,
            },
        ));
        notes.extend(
            inputs.iter().filter_map(|input| Some(Note::Categorical(input.name.clone(), input.levels.clone()?))),
        );
        if let [first, _, ..] = roles.inputs[..]
            && keep.len() >= 10
            && self.columns[first].counts_rows()
        {
            notes.push(Note::CountsRows(self.columns[first].name.clone()));
        }
        notes.extend((dropped > 0).then_some(Note::DroppedRows(dropped)));

        let targets = roles.targets.iter().map(|&column| self.columns[column].spec()).collect();
        let (x, y, trained_formats) = Default::default();
        Ok((
            Dataset { inputs, targets, x, y, noise: None, exposure: None, lines, dropped, notes, trained_formats },
            keep,
        ))
    }

    /// Checks that column `index` holds numbers, and that `find_cause` finds no error in those of the kept rows.
    fn check_numbers(&self, index: usize, keep: &[bool], find_cause: fn(f64) -> Option<Cause>) -> Result<()> {
        let (found, values) = (self.columns[index].kind, &self.columns[index].values);
        if found != ColumnKind::Number {
            return Err(self.error_in(index, None, Cause::WrongKind { expected: ColumnKind::Number, found }));
        }
        let invalid = (0..keep.len()).filter(|&row| keep[row]).find_map(|row| Some((row, find_cause(values[row])?)));
        invalid.map_or(Ok(()), |(row, cause)| Err(self.error_in(index, Some(row), cause)))
    }

    fn complete_rows(&self, used: &[UsedColumn], drop_missing: bool) -> Result<Vec<bool>> {
        let mut keep = vec![true; self.n_rows()];
        for used in used.iter().filter(|used| used.column.tags.contains(&Tag::Missing)) {
            keep.iter_mut().enumerate().for_each(|(row, keep)| *keep &= !used.is_missing(row));
        }
        let Some(row) = keep.iter().position(|keep| !keep) else { return Ok(keep) };
        if let Some(first) =
            used.iter().filter(|used| !drop_missing && used.is_missing(row)).min_by_key(|used| used.index)
        {
            let text = first.column.cell(row).to_string();
            let could_be_label = first.has_words && text.starts_with(char::is_alphabetic);
            let cause = if could_be_label { Cause::MissingLabel(text) } else { Cause::Missing(text) };
            return Err(self.error_in(first.index, Some(row), cause));
        }
        if !keep.contains(&true) {
            let worst = used.iter().max_by_key(|used| (0..keep.len()).filter(|&row| used.is_missing(row)).count());
            return Err(self.error_in(worst.map_or(0, |used| used.index), None, Cause::AllRowsDropped));
        }
        Ok(keep)
    }
}
