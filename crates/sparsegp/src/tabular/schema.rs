use std::ops::Range;

use sparsegp_core::faer::MatRef;
use sparsegp_core::{Data, Error, MAX_MAGNITUDE, compute_column_ranges};
use sparsegp_model::InputGroups;
use sparsegp_table::Table;

use super::{Column, TableError};
use crate::{Model, Warning};

/// What a model's inputs and targets are, in the model's order. It is saved with the model, and finds the same
/// columns in later tables.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// The inputs, as the table has them. A categorical one has [several columns](Schema::list_input_columns) in `x`.
    pub inputs: Vec<Column>,
    /// The targets.
    pub targets: Vec<Column>,
    /// The column of known noise variances, if there was one.
    pub noise: Option<Column>,
    /// The column of the counts' exposure, if there was one.
    pub exposure: Option<Column>,
}

impl Schema {
    /// These inputs and targets, without a column of noise or exposure.
    pub fn new(inputs: impl IntoIterator<Item = Column>, targets: impl IntoIterator<Item = Column>) -> Self {
        let (inputs, targets) = (inputs.into_iter().collect(), targets.into_iter().collect());
        Self { inputs, targets, noise: None, exposure: None }
    }

    /// `column1`, `column2` and so on, as in a file without a header that has the inputs and then the targets.
    pub fn numbered(inputs: usize, targets: usize) -> Self {
        let column = |position| Column { position, ..Column::new(format!("column{position}")) };
        Self::new((1..=inputs).map(column), (inputs + 1..=inputs + targets).map(column))
    }

    /// The schema of a table of inputs alone, with one unnamed target: the columns in `names` or, if that is empty,
    /// all but one that labels the rows.
    pub fn from_inputs(table: &Table, names: &[String]) -> Result<Self, TableError> {
        let mut columns = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>, _>>()?;
        if names.is_empty() {
            columns = table.columns()[table.count_row_labels()..].iter().collect();
        }
        let specs = columns.into_iter().map(|column| table.describe_input(column)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self::new(specs.into_iter().map(Column::from), [Column::new("")]))
    }

    /// The columns of `x` that each input has.
    pub fn list_input_columns(&self) -> Vec<Range<usize>> {
        let widths = self.inputs.iter().map(|input| input.to_spec().count_matrix_columns());
        widths.scan(0, |end, width| Some(std::mem::replace(end, *end + width)..*end)).collect()
    }

    /// The number of columns of `x`.
    pub fn count_matrix_columns(&self) -> usize {
        self.list_input_columns().last().map_or(0, |last| last.end)
    }

    /// The columns of `x` of each categorical input: an indicator for each level, and a last for any unseen level.
    pub fn list_indicator_groups(&self) -> Vec<Range<usize>> {
        let inputs = self.inputs.iter().zip(self.list_input_columns());
        inputs.filter(|(input, _)| input.levels.is_some()).map(|(_, columns)| columns).collect()
    }

    /// The index of each input that is not categorical, and its column of `x`.
    fn list_numeric_inputs(&self) -> Vec<(usize, usize)> {
        let columns = self.list_input_columns().into_iter().map(|columns| columns.start).enumerate();
        columns.filter(|&(input, _)| self.inputs[input].levels.is_none()).collect()
    }

    /// The name of each column of `x`. Indicators have names such as `site=north`.
    pub fn list_matrix_names(&self) -> Vec<String> {
        self.inputs.iter().flat_map(|input| input.to_spec().list_matrix_names()).collect()
    }

    /// The column of `x` of the input with this name or number, which must not be categorical.
    pub fn find_numeric_column(&self, name: &str) -> Result<usize, TableError> {
        let input = Column::find(&self.inputs, name)?;
        match self.inputs[input].levels {
            Some(_) => Err(TableError::Value(format!("{:?} is categorical, not numeric", self.inputs[input].name))),
            None => Ok(self.list_input_columns()[input].start),
        }
    }

    /// The text of each input at one row of `x`, as [`Column::format_value`] writes it. A categorical input has the
    /// training level whose indicator is largest.
    pub fn format_row(&self, row: &[f64]) -> Result<Vec<String>, TableError> {
        let columns = self.list_input_columns();
        let (expected, found) = (columns.last().map_or(0, |last| last.end), row.len());
        if found != expected {
            return Err(Error::ColumnCount { what: "row", expected, found }.into());
        }
        let format = |(input, columns): (&Column, Range<usize>)| {
            let values = &row[columns];
            let level = (0..values.len() - 1).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]));
            input.format_value(level.map_or(values[0], |level| level as f64))
        };
        self.inputs.iter().zip(columns).map(format).collect()
    }

    /// Widens the ranges of the inputs and targets to include these rows, on all ranks, and updates `is_integer`.
    pub fn extend_ranges(&mut self, data: Data<'_>) {
        let extend = |column: &mut Column, (low, high): (f64, f64)| {
            column.range = Some(column.range.map_or((low, high), |known| (low.min(known.0), high.max(known.1))));
        };
        let [inputs, targets] = [data.x(), data.y()].map(|values| compute_column_ranges(values, data.communicator()));
        for (input, column) in self.list_numeric_inputs() {
            let (input, values) = (&mut self.inputs[input], data.x().col(column));
            let are_whole = data.communicator().all(values.iter().all(|value| value.fract() == 0.0));
            input.is_integer = are_whole && (input.is_integer || input.range.is_none());
            extend(input, inputs[column]);
        }
        self.targets.iter_mut().zip(targets).for_each(|(target, range)| extend(target, range));
    }

    /// A warning if any row of `x` lies outside the training range of an input.
    pub fn check_ranges(&self, x: MatRef<'_, f64>) -> Option<Warning> {
        let inputs = self.list_numeric_inputs();
        let is_outside = |row: usize, (input, column): (usize, usize)| {
            self.inputs[input].range.is_some_and(|(low, high)| !(low..=high).contains(&x[(row, column)]))
        };
        let count = (0..x.nrows()).filter(|&row| inputs.iter().any(|&input| is_outside(row, input))).count();
        let count_outside = |&&input: &&(usize, usize)| (0..x.nrows()).filter(|&row| is_outside(row, input)).count();
        let column = &self.inputs[inputs.iter().rev().filter(|_| count > 0).max_by_key(count_outside)?.0];
        let (low, high) = column.range?;
        let range = (column.format_value(low).ok()?, column.format_value(high).ok()?);
        Some(Warning::OutsideTrainingRange { count, row_count: x.nrows(), column: column.name.clone(), range })
    }

    /// The column of `x` along which its rows are a series: the first of dates, or else the first that never falls from
    /// row to row. Most of its values must be distinct.
    pub fn find_time_input(&self, x: MatRef<'_, f64>) -> Option<usize> {
        let is_varied = |&column: &usize| 4 * InputGroups::new(x.subcols(column, 1)).iter().len() >= 3 * x.nrows();
        let inputs = self.list_numeric_inputs();
        let dates = inputs.iter().filter(|&&(input, _)| self.inputs[input].is_date());
        let sorted = inputs.iter().filter(|&&(_, column)| x.col(column).iter().is_sorted());
        dates.chain(sorted).map(|&(_, column)| column).find(is_varied)
    }

    /// Fails, with the reason, unless the schema can describe `model`.
    pub(crate) fn check(&self, model: &Model) -> Result<(), String> {
        let named = (self.count_matrix_columns(), self.targets.len());
        let expected = (model.inputs(), model.target_columns());
        if named != expected {
            return Err(format!("the columns name {named:?} inputs and targets, but the model has {expected:?}"));
        }
        let classes = model.prior().likelihood.target().classes();
        if self.targets.iter().flat_map(|target| &target.labels).any(|labels| Some(labels.names().len()) != classes) {
            return Err("the target's labels are not as many as the model's classes".into());
        }
        if self.exposure.is_some() {
            model.prior().likelihood.require_counts_for_exposure().map_err(|error| error.to_string())?;
        }
        let has_no_levels = self.inputs.iter().any(|input| input.levels.as_ref().is_some_and(Vec::is_empty));
        if has_no_levels
            || self.targets.iter().chain(&self.noise).chain(&self.exposure).any(|column| column.levels.is_some())
        {
            return Err("only inputs have levels, and a categorical input needs at least one".into());
        }
        let is_range = |(low, high): (f64, f64)| -MAX_MAGNITUDE <= low && low <= high && high <= MAX_MAGNITUDE;
        let invalid = self.inputs.iter().chain(&self.targets).find(|column| !column.range.is_none_or(is_range));
        invalid.map_or(Ok(()), |column| Err(format!("column {:?} has an impossible range", column.name)))
    }
}
