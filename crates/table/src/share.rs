//! Keeping only some of a file's rows, for one of several processes that read it.

use crate::cell::Tag;
use crate::grid::{Grid, is_total};
use crate::layout::Layout;
use crate::number::Magnitude;
use crate::{Cause, Column, Note, Result, Table};
use std::num::NonZeroUsize;

const PIECE_ROWS: usize = 1024;

/// One of several equal parts of a file's rows, which are dealt out in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// Which part, from 0.
    pub index: usize,
    /// The number of parts.
    pub count: NonZeroUsize,
}

impl Share {
    /// Every row.
    pub const ALL: Self = Self { index: 0, count: NonZeroUsize::MIN };

    pub(crate) fn holds(self, row: usize) -> bool {
        row % self.count == self.index
    }
}

/// Deals the rows of a file as they are read.
///
/// A single cell can decide how its whole column reads, as `13/01/2024` does. So that every share reads alike, each
/// also borrows the first row with each kind of cell, and the last row, until the columns are settled.
pub(crate) struct RowPartitioner {
    pub share: Share,
    /// The rows of the file so far.
    pub rows: usize,
    /// For each column, a bit for each kind of cell that it has shown.
    shown: Vec<u32>,
    borrowed_lines: Vec<usize>,
    /// Whether the last row was borrowed only because it might be the file's last.
    borrowed_last: bool,
}

impl RowPartitioner {
    pub fn new(share: Share) -> Self {
        Self { share, rows: 0, shown: Vec::new(), borrowed_lines: Vec::new(), borrowed_last: false }
    }

    /// Adds to `grid` the selected rows of `piece`, whose lines count from 0 at `first_line`.
    pub fn append_rows(&mut self, mut piece: Grid, first_line: usize, grid: &mut Grid) -> Result<()> {
        let rows = piece.lines.len();
        if self.share != Share::ALL && rows > 0 {
            if self.borrowed_last {
                grid.pop();
                self.borrowed_lines.pop();
            }
            let mut keep: Vec<bool> = (0..rows).map(|row| self.share.holds(self.rows + row)).collect();
            self.keep_new_kinds(&piece, &mut keep);
            self.borrowed_last = !std::mem::replace(&mut keep[rows - 1], true);
            let borrowed = (0..rows).filter(|&row| keep[row] && !self.share.holds(self.rows + row));
            self.borrowed_lines.extend(borrowed.map(|row| first_line + piece.lines[row]));
            piece.retain(&keep);
        }
        self.rows += rows;
        grid.append(piece, first_line)
    }

    /// The selected rows of a file in which `push_row` reads each of `rows`, given with its line, into columns.
    pub fn collect_rows<T>(
        &mut self,
        layout: &Layout,
        rows: impl Iterator<Item = (usize, T)>,
        mut push_row: impl FnMut(T, &mut [Column]) -> Result<(), Cause>,
    ) -> Result<Grid> {
        let (mut grid, mut rows) = (Grid::new(layout), rows.peekable());
        while rows.peek().is_some() {
            let mut piece = Grid::new(layout);
            for (line, row) in rows.by_ref().take(PIECE_ROWS) {
                push_row(row, &mut piece.columns).map_err(|cause| cause.at(line))?;
                piece.lines.push(line);
            }
            self.append_rows(piece, 0, &mut grid)?;
        }
        Ok(grid)
    }

    fn keep_new_kinds(&mut self, piece: &Grid, keep: &mut [bool]) {
        self.shown.resize(piece.columns.len(), 0);
        for (column, shown) in piece.columns.iter().zip(&mut self.shown) {
            for (row, &tag) in column.tags.iter().enumerate() {
                let kind = 1
                    << match Magnitude::classify(tag, column.values[row]) {
                        _ if !tag.is_value() && is_total(column.cell(row)) => Tag::COUNT,
                        Magnitude::Uninformative => tag as usize,
                        magnitude => Tag::COUNT + magnitude as usize,
                    };
                keep[row] |= *shown & kind == 0;
                *shown |= kind;
            }
        }
    }

    /// The table without its borrowed rows.
    pub fn finish(self, mut table: Table) -> Result<Table> {
        if self.share == Share::ALL {
            return Ok(table);
        }
        let keep: Vec<bool> = table.lines.iter().map(|line| self.borrowed_lines.binary_search(line).is_err()).collect();
        let mut grid = Grid { columns: table.columns, lines: table.lines };
        grid.retain(&keep);
        (table.columns, table.lines) = (grid.columns, grid.lines);
        let all = self.rows - table.notes.iter().filter(|note| matches!(note, Note::SkippedTotals(_))).count();
        if let Some(Note::Read { rows, .. }) = table.notes.first_mut() {
            *rows = all;
        }
        if table.lines.is_empty() {
            return Err(Cause::Format(format!("{all} rows are too few for {} shares", self.share.count)).into());
        }
        Ok(table)
    }
}
