//! One of the rows that are looked at to find a file's layout.

use crate::cell::{self, Tag};

/// A row that is neither blank nor a comment.
pub(crate) struct Row {
    pub line: usize,
    pub cells: Vec<String>,
    pub tags: Vec<Tag>,
    pub starts_quoted: bool,
}

impl Row {
    pub fn new(line: usize, cells: Vec<String>, starts_quoted: bool) -> Self {
        let tags = cells.iter().map(|text| cell::read(text.as_bytes()).0).collect();
        Self { line, cells, tags, starts_quoted }
    }

    pub fn has_value(&self) -> bool {
        self.tags.iter().any(|tag| tag.is_value())
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    pub fn trimmed_length(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether its numbers are 0, 1, 2, …, as pandas names columns.
    pub fn numbers_columns(&self) -> bool {
        let numbers = self.cells.iter().zip(&self.tags).filter(|(_, tag)| tag.is_value());
        numbers.enumerate().all(|(index, (cell, _))| *cell == index.to_string()) && self.has_value()
    }

    /// Whether its numbers look like years or wavelengths heading the rows `below`: they rise, and in every column
    /// stand apart, as whole numbers above fractions or by their size.
    pub fn could_name(&self, below: &[Row]) -> bool {
        let number = |row: &Row, column: usize| {
            row.tags.get(column).filter(|tag| tag.is_number()).map(|_| cell::read(row.cells[column].as_bytes()).1)
        };
        let own: Vec<_> = (0..self.cells.len()).filter_map(|column| Some((column, number(self, column)?))).collect();
        let others = |column| below.iter().filter_map(move |row| number(row, column));
        let is_whole_above_fractions = |&(column, value): &(usize, f64)| {
            value.fract() == 0.0 && 2 * others(column).filter(|other| other.fract() != 0.0).count() > below.len()
        };
        let is_far_larger =
            |&(column, value): &(usize, f64)| value >= 100.0 && others(column).all(|other| 10.0 * other.abs() < value);
        below.len() > 1
            && own.is_sorted_by(|a, b| a.1 < b.1)
            && ((own.len() > 2 && own.iter().all(is_whole_above_fractions))
                || (own.len() > 1 && own.iter().all(is_far_larger)))
    }

    /// Whether it is a rule under the header, or gives no column a unit.
    pub fn is_dashes(&self) -> bool {
        self.cells.iter().all(|cell| cell.chars().all(|c| matches!(c, '-' | '=')))
    }

    pub fn is_units(&self) -> bool {
        let is_bracketed = |cell: &String| cell.is_empty() || cell.starts_with(['(', '[']);
        self.is_dashes() || self.cells.iter().any(|cell| cell == "-") || self.cells.iter().all(is_bracketed)
    }
}
