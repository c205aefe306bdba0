use sparsegp_model::Labels;
use sparsegp_table::{
    Cell, ColumnKind, ColumnSpec, DateOrder, LevelIndex, NumberFormat, ReadOptions, Table, csv_text, format_date,
};

use super::TableError;

/// One column of the data that a model was fitted to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Column {
    /// Its name in a file's header.
    pub name: String,
    /// What its numbers stand for.
    pub kind: ColumnKind,
    /// Its number in the training file, from 1, which orders the columns of a file without a header; 0 if unknown.
    pub position: usize,
    /// Its least and greatest value, where known. A categorical input has none.
    pub range: Option<(f64, f64)>,
    /// For a target of classes, the label of each.
    pub labels: Option<Labels>,
    /// For a categorical input, its sorted levels. In `x` it has an indicator for each, and a last for any unseen level.
    pub levels: Option<Vec<String>>,
    /// Whether it is an input whose training values were all whole numbers. False for a categorical input.
    pub is_integer: bool,
    /// How the training file wrote its numbers, where known.
    pub number_format: Option<NumberFormat>,
    /// The order of day and month in the training file, where known.
    pub date_order: Option<DateOrder>,
}

impl From<ColumnSpec> for Column {
    fn from(ColumnSpec { name, kind, position, number_format, date_order, levels }: ColumnSpec) -> Self {
        Self { name, kind, position, range: None, labels: None, levels, is_integer: false, number_format, date_order }
    }
}

impl Column {
    /// A column of plain numbers.
    pub fn new(name: impl Into<String>) -> Self {
        ColumnSpec::number(name).into()
    }

    /// The specification by which the reader finds the column.
    pub fn to_spec(&self) -> ColumnSpec {
        let Self { kind, position, number_format, date_order, .. } = *self;
        let levels = self.labels.as_ref().map(|labels| labels.names().to_vec()).or_else(|| self.levels.clone());
        ColumnSpec { name: self.name.clone(), kind, position, number_format, date_order, levels }
    }

    /// Returns true if 0.1.0, which skips the keys of levels and formats, would silently misread a later file.
    pub(crate) fn needs_format_2(&self) -> bool {
        self.levels.is_some()
            || self.number_format.is_some_and(NumberFormat::is_grouped)
            || self.date_order == Some(DateOrder::MonthFirst)
    }

    /// Returns true if its values are days since 1970.
    pub fn is_date(&self) -> bool {
        self.levels.is_none() && matches!(self.kind, ColumnKind::Date | ColumnKind::Instant)
    }

    /// The index of the column with exactly this name, or else with it in another letter case.
    pub(super) fn find_by_name(columns: &[Self], name: &str) -> Option<usize> {
        let in_any_case = || columns.iter().position(|column| column.name.trim().to_lowercase() == name.to_lowercase());
        columns.iter().position(|column| column.name == name).or_else(in_any_case)
    }

    /// The index of the column with this name in any letter case, or with this number in the training file.
    pub fn find(columns: &[Self], name: &str) -> Result<usize, TableError> {
        let name = name.trim();
        let has_number = |column: &Self| column.position > 0 && name.parse() == Ok(column.position);
        let index = Self::find_by_name(columns, name).or_else(|| columns.iter().position(has_number));
        let list_known = || columns.iter().map(|column| column.name.clone()).collect();
        index.ok_or_else(|| TableError::UnknownColumn { name: name.into(), known: list_known() })
    }

    /// Reads one value as a cell of this column would be read. That of a categorical input is the index of its level.
    pub fn parse_value(&self, text: &str) -> Result<f64, TableError> {
        if let Some(levels) = &self.levels {
            let unknown = || TableError::UnknownColumn { name: text.into(), known: levels.clone() };
            return LevelIndex::new(levels).find(text).map(|level| level as f64).ok_or_else(unknown);
        }
        if let (ColumnKind::Number, Ok(number)) = (self.kind, text.trim().parse()) {
            return Ok(number);
        }
        let cell = format!("{}\n", csv_text(text.trim()));
        let dataset = Table::from_reader("", cell.as_bytes(), &ReadOptions::default())
            .and_then(|table| table.select_like(&[self.to_spec()], &[], None, false));
        let order = if self.is_date() { ", written year first" } else { "" };
        let error = |_| TableError::Value(format!("{text:?} does not belong among {}{order}", self.kind));
        dataset.map(|dataset| dataset.x[0]).map_err(error)
    }

    /// Writes a value so that it reads back as a cell of this column. That of a categorical input is the index of its
    /// level, whose name is not yet [quoted for CSV](csv_text).
    pub fn format_value(&self, value: f64) -> Result<String, TableError> {
        if let Some(levels) = &self.levels {
            let level = levels.get(value as usize).filter(|_| value >= 0.0 && value.fract() == 0.0);
            return level.cloned().ok_or_else(|| TableError::Value(format!("{:?} has no level {value}", self.name)));
        }
        let date = || {
            format_date(value)
                .ok_or_else(|| TableError::Value(format!("{value} days from 1970 is beyond the calendar")))
        };
        Ok(match self.kind {
            ColumnKind::Date => date()?,
            ColumnKind::Instant => {
                date().map(|date| if date.contains('T') { date + "Z" } else { date + "T00:00:00Z" })?
            }
            ColumnKind::Boolean if value == 0.0 || value == 1.0 => (value == 1.0).to_string(),
            ColumnKind::Boolean | ColumnKind::Number | ColumnKind::Text => Cell::Number(value).to_string(),
        })
    }
}
