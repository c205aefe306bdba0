//! Errors that name the file, the place and the cause.

use crate::ColumnKind;
use std::fmt;

/// The result of reading or selecting.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Error {
    /// The file's name.
    pub file: String,
    /// The line of a text file, or the row of a sheet or array, counted from 1.
    pub line: Option<usize>,
    /// The column's name.
    pub column: Option<String>,
    /// What is wrong.
    pub cause: Box<Cause>,
    pub(crate) in_rows: bool,
}

/// What is wrong with a file. Each message gives the fix, where there is one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The file cannot be opened, read or decompressed.
    #[error("cannot be read: {1}")]
    Io(std::io::ErrorKind, String),
    /// The file is damaged, or of a kind that holds no table.
    #[error("{0}")]
    Format(String),
    /// The file is past one of the [`limits`](crate::limits).
    #[error("more than the limit of {limit} {what}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most allowed.
        limit: u64,
    },
    /// A sparse file, or the indicators of categorical inputs, would be past one of the [`limits`](crate::limits).
    #[error(
        "as a dense matrix, {row_count} rows of {column_count} columns would take {:.1} GB, \
         with more than the limit of {limit} {what}",
        8e-9 * *.row_count as f64 * *.column_count as f64
    )]
    DenseTooLarge {
        /// The rows of the matrix.
        row_count: u64,
        /// Its columns.
        column_count: u64,
        /// What was counted.
        what: &'static str,
        /// The most allowed.
        limit: u64,
    },
    /// A name or label that is in use has bytes that could not be decoded.
    #[error(
        "{0:?} has bytes that are not valid in the encoding, which is UTF-8 by default; \
         set the `encoding` option to the file's, such as windows-1252"
    )]
    Undecodable(String),
    /// There is nothing but a header, comments or blank rows.
    #[error("no rows of data")]
    NoRows,
    /// Dropping incomplete rows left none.
    #[error("every row has a missing value, most often in this column; leave it out with the `inputs` option")]
    AllRowsDropped,
    /// A quoted field does not end where a field should.
    #[error("a quote opens here and is not closed at the end of a field")]
    UnclosedQuote,
    /// A row is longer or shorter than the others.
    #[error("this row has {found} field(s), where the table has {expected}")]
    RowLength {
        /// Fields in the other rows.
        expected: usize,
        /// Fields in this row.
        found: usize,
    },
    /// The header is longer or shorter than the rows.
    #[error(
        "the header has {names} name(s) but the rows have {fields} field(s); \
         correct it, or set the `header` option to the right line or to `none`"
    )]
    HeaderLength {
        /// Names in the header.
        names: usize,
        /// Fields in a row.
        fields: usize,
    },
    /// A row could be names or data.
    #[error("this could be column names or data; set the `header` option to {0} if it is names, or to `none`")]
    HeaderOrData(usize),
    /// Several rows could be the header. Each is given by its line and its text.
    #[error("the column names could be here or below; set the `header` option to {}", list_lines(.0))]
    SeveralHeaders(Vec<(usize, String)>),
    /// The `header` option points at nothing.
    #[error("the `header` option points here, but there are no names here with data below")]
    NoHeaderThere,
    /// Several sheets hold numbers.
    #[error("several sheets hold data; set the `sheet` option to one of {}", list(.0))]
    SeveralSheets(Vec<String>),
    /// No column or sheet has the name asked for.
    #[error("no {what} {name:?}; {}there are {}", suggest(.nearest), list(.known))]
    UnknownName {
        /// `"column"` or `"sheet"`.
        what: &'static str,
        /// The name asked for.
        name: String,
        /// The closest name, if any is close.
        nearest: Option<Box<str>>,
        /// The names that exist.
        known: Vec<String>,
    },
    /// Several columns or sheets have the name asked for.
    #[error("{0:?} matches both number {1} and number {2}; rename one")]
    AmbiguousName(String, usize, usize),
    /// A column was selected for two roles, or twice for one.
    #[error("selected more than once among the inputs, targets, noise and exposure")]
    SelectedTwice,
    /// Nothing is left to be an input.
    #[error("no column is left to be an input; a table needs at least one input and a target")]
    NoInputs,
    /// Columns without names cannot be matched to a model's.
    #[error("{found} column(s), where the model takes {}; give just those, or name them in a header", list(.expected))]
    ColumnCount {
        /// The model's columns.
        expected: Vec<String>,
        /// Columns in the file.
        found: usize,
    },
    /// A cell is empty, marked as missing, or not finite.
    #[error("{}; fill it in, or leave such rows out with the `drop-missing` option", describe_missing(.0))]
    Missing(String),
    /// A cell in a column of labels is a mark for a missing value.
    #[error(
        "{0:?} marks a missing value; if it is a label, rename it, \
         and otherwise fill it in or leave such rows out with the `drop-missing` option"
    )]
    MissingLabel(String),
    /// An input of text looks like names or like numbers with units, and not like categories.
    #[error(
        "holds text, such as {example:?}, with {level_count} different values in {row_count} rows, which are neither \
         numbers nor a few categories; leave it out with the `inputs` option, or name it in the `categorical` option"
    )]
    NotCategorical {
        /// One of the cells.
        example: String,
        /// The distinct values.
        level_count: usize,
        /// The rows.
        row_count: usize,
    },
    /// A categorical input has more than [`LEVELS`](crate::limits::LEVELS) levels.
    #[error(
        "holds text or codes, such as {0:?}, with more than the limit of {limit} levels; \
         leave it out with the `inputs` option",
        limit = crate::limits::LEVELS
    )]
    TooManyLevels(String),
    /// The `categorical` option names a column that is not an input.
    #[error("the `categorical` option names this column, but it is not an input")]
    CategoricalNotInput,
    /// A column of a typed file has a type that is not read.
    #[error("has the type {0}, which is not read; choose the columns to use with the `inputs` and `target` options")]
    UnsupportedType(String),
    /// A column of text was selected where numbers are needed.
    #[error(
        "holds text, such as {0:?}, not numbers or dates like 2024-01-31; \
         choose the columns to use with the `inputs` and `target` options"
    )]
    TextColumn(String),
    /// A cell differs in kind from the rest of its column.
    #[error("{text:?} does not belong in a column of {kind}")]
    StrayCell {
        /// The cell.
        text: String,
        /// What the column holds otherwise.
        kind: ColumnKind,
    },
    /// A column differs in kind from the one that a model was trained on.
    #[error("holds {found}, where {expected} are needed")]
    WrongKind {
        /// The kind in training.
        expected: ColumnKind,
        /// The kind here.
        found: ColumnKind,
    },
    /// A noise variance is below zero.
    #[error("a noise variance cannot be negative, and this is {0}")]
    NegativeNoise(f64),
    /// An exposure is zero or negative.
    #[error("an exposure must be positive, got {0}")]
    NonPositiveExposure(f64),
    /// A mark could start a fraction or group thousands.
    #[error("{:?} could be a fraction or thousands; set the `decimal` option to {}", .0, advise_mark(.0))]
    AmbiguousNumber(String),
    /// A number contradicts the `decimal` option.
    #[error("the decimal mark here is not the one that the `decimal` option gives")]
    OtherDecimalMark,
    /// Day and month could be either way round.
    #[error("{0:?} could have the day or the month first; set the `date-order` option to `day-first` or `month-first`")]
    AmbiguousDate(String),
    /// A date contradicts the order of the others, or the `date-order` option.
    #[error("{0:?} has its day and month the other way round from the rest of the column or the `date-order` option")]
    OtherDateOrder(String),
}

pub(crate) fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("{:?}", excerpt(name))).collect();
    let rest = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    shown.join(", ") + &rest
}

fn list_lines(rows: &[(usize, String)]) -> String {
    rows.iter().map(|(line, text)| format!("{line} for {text:?}")).collect::<Vec<_>>().join(" or ")
}

fn advise_mark(number: &str) -> &'static str {
    match number.contains('.') {
        true => "`point` for a fraction or `comma` for thousands",
        false => "`comma` for a fraction or `point` for thousands",
    }
}

fn suggest(nearest: &Option<Box<str>>) -> String {
    nearest.as_ref().map_or_else(String::new, |name| format!("did you mean {name:?}? In all "))
}

fn describe_missing(text: &str) -> String {
    if text.is_empty() { "the cell is empty".into() } else { format!("{text:?} is missing or not finite") }
}

/// The start of a text, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    text.char_indices().nth(80).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

impl Cause {
    pub(crate) fn at(self, line: usize) -> Error {
        Error { line: Some(line), ..self.into() }
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self { file: String::new(), line: None, column: None, cause: Box::new(cause), in_rows: false }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Cause::Io(error.kind(), error.to_string()).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ", {} {line}", if self.in_rows { "row" } else { "line" })?;
        }
        if let Some(column) = &self.column {
            write!(f, ", column {:?}", excerpt(column))?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Error {}
