//! A column of cells: a number and a tag for each, and the text of those that a number cannot stand for.

use crate::cell::{self, Tag};
use crate::{Cause, ColumnKind, ColumnSpec, DateOrder, NumberFormat, number, write};
use std::borrow::Cow;
use std::fmt;

/// One cell, for echoing. It displays as plain text; [`Cell::to_csv`] makes it a CSV field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// A finite number.
    Number(f64),
    /// A date, as the file spells it (ISO for a workbook's date cells).
    Date(&'a str),
    /// Text, including true and false, and digits such as `007` that a number would change.
    Text(&'a str),
    /// A missing or non-finite value, as the file marks it.
    Missing(&'a str),
}

impl<'a> Cell<'a> {
    /// The cell as a field of a comma-separated file, with text made safe by [`csv_text`](crate::csv_text).
    pub fn to_csv(self) -> Cow<'a, str> {
        match self {
            Self::Number(_) => self.to_string().into(),
            Self::Date(text) | Self::Text(text) | Self::Missing(text) => write::csv_text(text),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(value) if *value == 0.0 || (1e-5..1e16).contains(&value.abs()) => write!(f, "{value}"),
            Self::Number(value) => write!(f, "{value:e}"),
            Self::Date(text) | Self::Text(text) | Self::Missing(text) => f.write_str(text),
        }
    }
}

pub(crate) fn kept<T: Copy>(items: &[T], keep: &[bool]) -> impl Iterator<Item = T> {
    items.iter().zip(keep).filter(|(_, keep)| **keep).map(|(item, _)| *item)
}

/// Returns true if `text` had bytes that could not be decoded.
pub(crate) fn is_undecoded(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// What the schema of a typed file says of a column, beyond what its cells show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum DeclaredType {
    #[default]
    None,
    /// Strings, which may spell numbers or dates.
    String,
    /// Categories.
    Nominal,
    /// A type that is not read, by its name. Its cells are empty.
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only Parquet has such types"))]
    Unsupported(String),
}

/// A column of a [`Table`](crate::Table).
#[derive(Clone, Debug, Default)]
pub struct Column {
    pub(crate) name: String,
    pub(crate) kind: ColumnKind,
    pub(crate) position: usize,
    pub(crate) values: Vec<f64>,
    pub(crate) tags: Vec<Tag>,
    /// The first line that keeps the column from being used as numbers. It matters only if the column is selected.
    pub(crate) fault: Option<(usize, Cause)>,
    /// Keep the text of numbers too, as the column seems to hold labels.
    pub(crate) verbatim: bool,
    pub(crate) declared_type: DeclaredType,
    pub(crate) number_format: Option<NumberFormat>,
    pub(crate) date_order: Option<DateOrder>,
    /// Neither the file's cells nor an option decided how its ambiguous cells read, so a training file's format may.
    pub(crate) is_format_open: bool,
    text: String,
    /// The row and the end in `text` of each cell whose text is kept.
    text_ends: Vec<(usize, usize)>,
}

impl Column {
    /// The name in the header, or `column3` for an unnamed third column.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What most of its cells hold.
    pub fn kind(&self) -> ColumnKind {
        self.kind
    }

    /// Its name, kind, position and format.
    pub fn spec(&self) -> ColumnSpec {
        let Self { kind, position, number_format, date_order, .. } = *self;
        ColumnSpec { name: self.name.clone(), kind, position, number_format, date_order, levels: None }
    }

    /// Returns true if the file declares it to hold categories, as ARFF does.
    pub fn is_nominal(&self) -> bool {
        self.declared_type == DeclaredType::Nominal
    }

    /// The value of each row, which is NaN for text and missing cells.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The cell in a row of the table, counted from 0.
    ///
    /// # Panics
    /// If the table has no such row.
    pub fn cell(&self, row: usize) -> Cell<'_> {
        match (self.tags[row], self.text(row)) {
            (Tag::Missing, text) => Cell::Missing(text.unwrap_or_default()),
            (_, None) => Cell::Number(self.values[row]),
            (tag, Some(text)) if tag.is_number() || matches!(tag, Tag::Text | Tag::Boolean) => Cell::Text(text),
            (_, Some(text)) => Cell::Date(text),
        }
    }

    pub(crate) fn text(&self, row: usize) -> Option<&str> {
        let is_dense = self.text_ends.len() == self.tags.len();
        let at = if is_dense { row } else { self.text_ends.binary_search_by_key(&row, |entry| entry.0).ok()? };
        let start = at.checked_sub(1).map_or(0, |before| self.text_ends[before].1);
        Some(&self.text[start..self.text_ends[at].1])
    }

    /// Adds a trimmed cell.
    #[inline]
    pub(crate) fn push_text(&mut self, text: &[u8]) {
        let (tag, value) = cell::read(text);
        if !tag.is_number() || self.verbatim || (tag == Tag::Number && number::is_identifier(text)) {
            self.keep_text(self.tags.len(), &String::from_utf8_lossy(text));
        }
        self.tags.push(tag);
        self.values.push(value);
    }

    pub(crate) fn push_number(&mut self, value: f64) {
        if value.is_finite() {
            self.tags.push(Tag::Number);
            self.values.push(value);
        } else {
            self.push_text(value.to_string().as_bytes());
        }
    }

    fn keep_text(&mut self, row: usize, text: &str) {
        if !text.is_empty() {
            self.text.push_str(text);
            self.text_ends.push((row, self.text.len()));
        }
    }

    pub(crate) fn append(&mut self, other: &Self) {
        let (rows, bytes) = (self.tags.len(), self.text.len());
        self.text_ends.extend(other.text_ends.iter().map(|(row, end)| (row + rows, end + bytes)));
        self.text.push_str(&other.text);
        self.tags.extend_from_slice(&other.tags);
        self.values.extend_from_slice(&other.values);
    }

    pub(crate) fn pop(&mut self) {
        self.tags.pop();
        self.values.pop();
        self.text_ends.pop_if(|entry| entry.0 == self.tags.len());
        self.text.truncate(self.text_ends.last().map_or(0, |entry| entry.1));
    }

    pub(crate) fn retain(&mut self, keep: &[bool]) {
        let mut texts = Self::default();
        for (at, row) in (0..keep.len()).filter(|&row| keep[row]).enumerate() {
            texts.keep_text(at, self.text(row).unwrap_or_default());
        }
        (self.text, self.text_ends) = (texts.text, texts.text_ends);
        (self.values, self.tags) = (kept(&self.values, keep).collect(), kept(&self.tags, keep).collect());
    }

    pub(crate) fn has_undecoded_text(&self) -> bool {
        is_undecoded(&self.name) || is_undecoded(&self.text)
    }

    /// Sets whether cells like 1,234 are echoed as written, as they are while their value is in doubt.
    pub(crate) fn set_doubtful_text(&mut self, is_kept: bool) {
        let mut restored = Self::default();
        for row in 0..self.tags.len() {
            match self.tags[row] {
                Tag::MaybePoint | Tag::MaybeComma if !is_kept => {}
                Tag::MaybePoint => restored.keep_text(row, &format!("{:.3}", self.values[row])),
                Tag::MaybeComma => restored.keep_text(row, &format!("{:.3}", self.values[row]).replace('.', ",")),
                _ => restored.keep_text(row, self.text(row).unwrap_or_default()),
            }
        }
        (self.text, self.text_ends) = (restored.text, restored.text_ends);
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.is_empty() && self.tags.iter().all(|&tag| tag == Tag::Missing)
    }

    /// Whether it runs 0, 1, 2, … or 1, 2, 3, …
    pub(crate) fn counts_rows(&self) -> bool {
        let counts_from =
            |first| self.values.iter().zip(first..).all(|(&value, row): (_, u32)| value == f64::from(row));
        counts_from(0) || counts_from(1)
    }
}
