//! A file that has been read.

use crate::names::Names;
use crate::{Cause, Column, Error, Note, ReadOptions, Result, Share, source};
use std::io::Read;
use std::path::Path;

/// The columns of a data file. Reading checks the file's shape; a column's cells are checked when it is selected, so
/// that unused columns may hold anything.
///
/// Reading takes time linear in the file's size, on all of rayon's threads. A number takes 9 bytes, and a row 8 more.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) file: String,
    pub(crate) in_rows: bool,
    pub(crate) columns: Vec<Column>,
    pub(crate) lines: Vec<usize>,
    pub(crate) has_header: bool,
    /// How many leading columns only label the rows.
    pub(crate) row_labels: usize,
    /// Whether a feature that the file does not mention is zero, as in LIBSVM.
    pub(crate) is_sparse: bool,
    pub(crate) notes: Vec<Note>,
}

impl Table {
    /// Reads a file, or standard input if `path` is `-`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_with(path, &ReadOptions::default())
    }

    /// Like [`Table::read`], with ambiguities settled by `options`.
    pub fn read_with(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        Self::read_share(path, options, Share::ALL)
    }

    /// Like [`Table::read_with`], but keeps only a share of the rows. It still reads the whole file, so that all shares
    /// agree on what its numbers and dates mean. Limits on cells and bytes apply to each share.
    pub fn read_share(path: impl AsRef<Path>, options: &ReadOptions, share: Share) -> Result<Self> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::named("standard input", source::read(Box::new(std::io::stdin()), options, share));
        }
        let name = path.display().to_string();
        let file = std::fs::File::open(path).map_err(|error| Error { file: name.clone(), ..error.into() })?;
        Self::named(&name, source::read(Box::new(file), options, share))
    }

    /// Reads a file's contents. `name` is only for messages.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]>) -> Result<Self> {
        Self::from_reader(name, bytes.as_ref(), &ReadOptions::default())
    }

    /// Reads a stream, which need not be buffered. `name` is only for messages.
    pub fn from_reader(name: &str, reader: impl Read + Send, options: &ReadOptions) -> Result<Self> {
        Self::named(name, source::read(Box::new(reader), options, Share::ALL))
    }

    fn named(name: &str, read: Result<Self>) -> Result<Self> {
        match read {
            Ok(table) => Ok(Self { file: name.into(), ..table }),
            Err(error) => Err(Error { file: name.into(), ..error }),
        }
    }

    /// The file's name, as messages give it.
    pub fn name(&self) -> &str {
        &self.file
    }

    /// The number of rows of data, at least 1.
    pub fn n_rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns in the file's order, without those that have neither a name nor a value. There is at least one.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The column with this name or 1-based number.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.names().by_name_or_number(name).map_err(|cause| self.error(cause))?])
    }

    /// Whether the file names its columns.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// The number of leading columns that only label the rows, as R and pandas write them.
    pub fn count_row_labels(&self) -> usize {
        self.row_labels
    }

    /// The line of each row in the file (its row in a sheet or array), counted from 1.
    pub fn lines(&self) -> &[usize] {
        &self.lines
    }

    /// What was read and what was skipped.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    pub(crate) fn names(&self) -> Names<'_> {
        Names::new("column", self.columns.iter().map(Column::name))
    }

    pub(crate) fn error(&self, cause: Cause) -> Error {
        Error { file: self.file.clone(), in_rows: self.in_rows, ..cause.into() }
    }

    pub(crate) fn error_on_line(&self, column: usize, line: usize, cause: Cause) -> Error {
        Error { line: Some(line), ..self.error_in(column, None, cause) }
    }

    pub(crate) fn error_in(&self, column: usize, row: Option<usize>, cause: Cause) -> Error {
        Error {
            line: row.map(|row| self.lines[row]),
            column: Some(self.columns[column].name.clone()),
            ..self.error(cause)
        }
    }
}
