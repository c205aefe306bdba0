//! What the reader did that a user should be told.

use std::fmt;

/// One line for a user's summary. It displays as a phrase without a full stop.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// The table's size and format. Always the first note.
    Read {
        /// Rows of data.
        rows: usize,
        /// Columns, used or not.
        columns: usize,
        /// Such as `comma-separated`.
        format: String,
    },
    /// The columns have no names, so they are called `column1`, `column2` and so on.
    NoHeader,
    /// The names were taken from the comment on this line.
    HeaderInComment(usize),
    /// This many lines of titles or units above the data were skipped.
    SkippedTitles(usize),
    /// This many comment lines between or below the rows were skipped.
    SkippedComments(usize),
    /// This many lines that start with `#` were read as rows.
    HashRows(usize),
    /// The row of totals on this line was skipped.
    SkippedTotals(usize),
    /// Undecodable bytes became U+FFFD, first in the column with this number.
    NotUtf8(usize),
    /// Columns were taken to be these, in this order, as one of the files has no header.
    ByPosition(Vec<String>),
    /// The first column labels the rows, and is not an input.
    SkippedRowLabels,
    /// This column numbers the rows under the name of an identifier, and is not an input.
    SkippedIdentifier(String),
    /// This input is categorical, with these levels.
    Categorical(String, Vec<String>),
    /// This many rows have a level of this input that training did not have, first this one.
    UnseenLevels {
        /// The input's name.
        column: String,
        /// The rows with an unseen level.
        count: usize,
        /// The first such level.
        level: String,
        /// Its line.
        line: usize,
    },
    /// This column's numbers like `1.234` were read as thousands, as in the training file.
    ThousandsAsInTraining(String),
    /// This input only counts the rows.
    CountsRows(String),
    /// This column's dates became days since 1970-01-01.
    Dates(String),
    /// This column's true and false became 1 and 0.
    Booleans(String),
    /// This many rows with missing values were dropped.
    DroppedRows(usize),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |n: &usize, noun: &str| format!("{n} {noun}{}", if *n == 1 { "" } else { "s" });
        match self {
            Self::Read { rows, columns, format } => {
                write!(f, "read {} of {} ({format})", count(rows, "row"), count(columns, "column"))
            }
            Self::NoHeader => write!(f, "no header: the columns are called column1, column2 and so on"),
            Self::HeaderInComment(line) => write!(f, "took the column names from the comment on line {line}"),
            Self::SkippedTitles(n) => write!(f, "skipped {} of titles or units above the data", count(n, "line")),
            Self::SkippedComments(n) => write!(f, "skipped {} starting with # among the rows", count(n, "line")),
            Self::HashRows(n) => {
                write!(f, "read {} starting with # as data; a space after the # makes a comment", count(n, "line"))
            }
            Self::SkippedIdentifier(name) => {
                write!(f, "{name:?} identifies the rows, and is not an input unless the `inputs` option names it")
            }
            Self::Categorical(name, levels) => {
                let (level_count, levels) = (count(&levels.len(), "level"), crate::error::list(levels));
                write!(f, "input {name:?} is categorical, with {level_count}: {levels}")
            }
            Self::UnseenLevels { column, count: row_count, level, line } => {
                let rows = count(row_count, "row");
                write!(f, "{column:?} has a level that training did not have in {rows}, first {level:?} on line {line}")
            }
            Self::ThousandsAsInTraining(name) => {
                write!(
                    f,
                    "the marks in {name:?} separate thousands, as in training; the `decimal` option overrides that"
                )
            }
            Self::SkippedTotals(line) => write!(f, "skipped the totals on line {line}"),
            Self::NotUtf8(column) => {
                write!(f, "column {column} has letters that cannot be decoded; set the `encoding` option to keep them")
            }
            Self::ByPosition(names) => write!(f, "took the columns to be, in order, {}", crate::error::list(names)),
            Self::SkippedRowLabels => write!(f, "the unnamed first column labels the rows, and is not an input"),
            Self::CountsRows(name) => {
                write!(
                    f,
                    "input {name:?} counts the rows; if it is only a label, leave it out with the `inputs` option"
                )
            }
            Self::Dates(name) => write!(f, "the dates in {name:?} are counted in days since 1970-01-01"),
            Self::Booleans(name) => write!(f, "true and false in {name:?} are read as 1 and 0"),
            Self::DroppedRows(n) => write!(f, "dropped {} with missing values", count(n, "row")),
        }
    }
}
