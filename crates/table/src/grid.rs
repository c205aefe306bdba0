//! Cells as they are gathered, and their finishing into a table.

use crate::column::kept;
use crate::layout::Layout;
use crate::{Cause, Cell, Column, ColumnKind, DecimalMark, Note, ReadOptions, Result, Table, infer, limits};
use rayon::prelude::*;

/// Columns of equal length, and the line of each row.
pub(crate) struct Grid {
    pub columns: Vec<Column>,
    pub lines: Vec<usize>,
}

/// The kind of file that a grid came from.
pub(crate) struct Format {
    pub description: String,
    /// The decimal mark that such files mostly have.
    pub usual_mark: DecimalMark,
    /// Places are rows of a sheet or array, not lines.
    pub in_rows: bool,
    /// A last row may hold totals, as in files that people edit.
    pub may_have_totals: bool,
}

impl Format {
    /// A format that only programs write.
    pub fn for_programs(description: &str, in_rows: bool) -> Self {
        Self { description: description.into(), usual_mark: DecimalMark::Point, in_rows, may_have_totals: false }
    }
}

impl Grid {
    pub fn new(layout: &Layout) -> Self {
        let mut columns = vec![Column::default(); layout.textual.len()];
        columns.iter_mut().zip(&layout.textual).for_each(|(column, &textual)| column.verbatim = textual);
        Self { columns, lines: Vec::new() }
    }

    /// Adds a grid whose lines count from 0 at `first_line`.
    pub fn append(&mut self, other: Self, first_line: usize) -> Result<()> {
        self.lines.extend(other.lines.iter().map(|line| line + first_line));
        limits::check((self.lines.len() * self.columns.len()) as u64, limits::CELLS, "cells")?;
        self.columns.par_iter_mut().zip(&other.columns).for_each(|(column, more)| column.append(more));
        Ok(())
    }

    /// Removes the last row, and gives its line.
    pub fn pop(&mut self) -> Option<usize> {
        self.columns.iter_mut().for_each(Column::pop);
        self.lines.pop()
    }

    pub fn retain(&mut self, keep: &[bool]) {
        self.lines = kept(&self.lines, keep).collect();
        self.columns.iter_mut().for_each(|column| column.retain(keep));
    }

    /// Removes a last row that is headed "Total", where no other is, and gives its line.
    fn remove_totals(&mut self) -> Option<usize> {
        let last = self.lines.len().checked_sub(1).filter(|&last| last > 1)?;
        let first = self.columns.iter().find(|column| column.cell(last) != Cell::Missing(""))?;
        (is_total(first.cell(last)) && !(0..last).any(|row| is_total(first.cell(row)))).then_some(())?;
        self.pop()
    }

    pub fn finish(mut self, layout: Layout, format: Format, options: &ReadOptions) -> Result<Table> {
        let Layout { names, mut notes, declared_types, .. } = layout;
        notes.extend(format.may_have_totals.then(|| self.remove_totals()).flatten().map(Note::SkippedTotals));
        let Self { mut columns, lines } = self;
        columns.iter_mut().zip(declared_types).for_each(|(column, declared)| column.declared_type = declared);
        let has_header = names.is_some();
        columns.iter_mut().zip(names.into_iter().flatten()).for_each(|(column, name)| column.name = name);
        // Without a header, a blank column between others holds a place, and is missing data.
        let filled = columns.iter().position(|c| !c.is_blank()).unwrap_or(0)
            ..columns.iter().rposition(|c| !c.is_blank()).unwrap_or(0);
        let mut holds_place = (0..).map(|index| !has_header && filled.contains(&index));
        columns.retain(|column| holds_place.next() == Some(true) || !column.name.is_empty() || !column.is_blank());
        columns.iter_mut().enumerate().for_each(|(index, column)| column.position = index + 1);
        notes.extend(
            columns.iter().find(|column| column.has_undecoded_text()).map(|column| Note::NotUtf8(column.position)),
        );
        if lines.is_empty() || columns.is_empty() {
            return Err(Cause::NoRows.into());
        }
        let decimal_commas = infer::infer_column_types(&mut columns, &lines, format.usual_mark, options);
        let row_labels =
            if has_header { columns.iter().take(columns.len() - 1).take_while(|c| labels_rows(c)).count() } else { 0 };
        for (index, column) in columns.iter_mut().enumerate().filter(|(_, column)| column.name.is_empty()) {
            column.name = format!("column{}", index + 1);
        }
        let description = format.description + if decimal_commas { ", decimal commas" } else { "" };
        notes.insert(0, Note::Read { rows: lines.len(), columns: columns.len(), format: description });
        notes.extend((!has_header).then_some(Note::NoHeader));
        Ok(Table {
            file: String::new(),
            in_rows: format.in_rows,
            columns,
            lines,
            has_header,
            row_labels,
            is_sparse: false,
            notes,
        })
    }
}

pub(crate) fn is_total(cell: Cell) -> bool {
    let Cell::Text(text) = cell else { return false };
    ["total", "totals", "grand total", "sum"].iter().any(|word| text.trim_end_matches(':').eq_ignore_ascii_case(word))
}

/// Whether a leading column is R's row names or pandas' index. An index of dates or fractions is data.
fn labels_rows(column: &Column) -> bool {
    // pandas and readr invent these names when they read such a column, and then write them out.
    let is_unnamed = matches!(column.name.as_str(), "" | "...1") || column.name.starts_with("Unnamed: 0");
    is_unnamed
        && match column.kind {
            ColumnKind::Number => column.values.iter().all(|value| value.fract() == 0.0),
            kind => kind == ColumnKind::Text,
        }
}
