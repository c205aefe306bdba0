//! Tables from typed columns that are in memory already, as a data frame has them.

use crate::cell::Tag;
use crate::column::DeclaredType;
use crate::{Cause, Column, DecimalMark, Error, Note, ReadOptions, Result, Table, infer, limits};
use rayon::prelude::*;

/// The values of one column. A number that is not finite, or an empty string, is missing.
#[derive(Clone, Debug, PartialEq)]
pub enum ColumnValues {
    /// Numbers.
    Numbers(Vec<f64>),
    /// Dates or local times, as days since 1970-01-01.
    Dates(Vec<f64>),
    /// Times with a time zone, as days since 1970-01-01T00:00Z.
    Instants(Vec<f64>),
    /// Strings, which read as those of a Parquet file: as numbers, dates or a few categories.
    Strings(Vec<String>),
    /// Categories, whatever they spell.
    Categories(Vec<String>),
}

impl ColumnValues {
    fn into_column(self) -> Column {
        let from_numbers = |mut values: Vec<f64>, tag: Tag| {
            let mut column = Column::default();
            column.tags = values.iter().map(|value| if value.is_finite() { tag } else { Tag::Missing }).collect();
            values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
            column.values = values;
            column
        };
        let from_strings = |texts: Vec<String>, declared_type: DeclaredType| {
            let mut column = Column::default();
            (column.verbatim, column.declared_type) = (true, declared_type);
            texts.iter().for_each(|text| column.push_text(text.as_bytes().trim_ascii()));
            column
        };
        match self {
            Self::Numbers(values) => from_numbers(values, Tag::Number),
            Self::Dates(days) => from_numbers(days, Tag::Date),
            Self::Instants(days) => from_numbers(days, Tag::Instant),
            Self::Strings(texts) => from_strings(texts, DeclaredType::String),
            Self::Categories(texts) => from_strings(texts, DeclaredType::Nominal),
        }
    }
}

impl Table {
    /// A table of named columns of equal length. `name` is only for messages, and its [lines](Table::lines) count the
    /// rows from 0.
    ///
    /// ```
    /// use sparsegp_table::{ColumnValues, Selection, Table};
    ///
    /// let site = ColumnValues::Categories(vec!["north".into(), "south".into()]);
    /// let columns = vec![("site".into(), site), ("depth".into(), ColumnValues::Numbers(vec![1.5, 2.5]))];
    /// let dataset = Table::from_columns("survey", columns)?.select(&Selection::default())?;
    /// assert_eq!((dataset.x, dataset.y), (vec![1.0, 0.0, 0.0, 1.0, 0.0, 0.0], vec![1.5, 2.5]));
    /// # Ok::<(), sparsegp_table::Error>(())
    /// ```
    pub fn from_columns(name: &str, columns: Vec<(String, ColumnValues)>) -> Result<Self> {
        let to_error = |cause: Cause| Error { file: name.into(), ..cause.into() };
        let convert = |(index, (name, values)): (usize, (String, ColumnValues))| {
            let mut column = values.into_column();
            (column.name, column.position) = (name, index + 1);
            column
        };
        let mut columns: Vec<Column> = columns.into_par_iter().enumerate().map(convert).collect();
        let row_count = columns.first().map(|first| first.tags.len()).filter(|&count| count > 0);
        let row_count = row_count.ok_or_else(|| to_error(Cause::NoRows))?;
        if let Some(column) = columns.iter().find(|column| column.tags.len() != row_count) {
            let (found, first) = (column.tags.len(), &columns[0].name);
            let cause = Cause::Format(format!("has {found} rows, and {first:?} has {row_count}"));
            return Err(Error { column: Some(column.name.clone()), ..to_error(cause) });
        }
        limits::check_dense((row_count, columns.len()), usize::MAX, 1).map_err(to_error)?;
        let lines: Vec<usize> = (0..row_count).collect();
        infer::infer_column_types(&mut columns, &lines, DecimalMark::Point, &ReadOptions::default());
        let notes = vec![Note::Read { rows: row_count, columns: columns.len(), format: "in memory".into() }];
        let file = name.into();
        Ok(Self { file, in_rows: true, columns, lines, has_header: true, row_labels: 0, is_sparse: false, notes })
    }
}
