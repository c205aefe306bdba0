//! What one cell says on its own, before its column is known.

use crate::{date, number};

/// How a cell was written. A byte per cell lets a file be read in one pass, and its ambiguities be settled after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    /// A number that says nothing of the decimal mark.
    Number,
    /// A number that proves the decimal mark to be a point.
    Point,
    /// A number that proves the decimal mark to be a comma.
    Comma,
    /// Like 1,234.5 or 1,234,567: a decimal point, with commas between thousands.
    GroupedPoint,
    /// Like 1.234,5 or 1.234.567: a decimal comma, with points between thousands.
    GroupedComma,
    /// Like 1.234, held as a fraction for now.
    MaybePoint,
    /// Like 1,234, held as a fraction for now.
    MaybeComma,
    Date,
    /// A date and time with an offset from UTC.
    Instant,
    DayFirst,
    MonthFirst,
    /// Like 01/02/2024, held as day first for now.
    EitherFirst,
    Boolean,
    Missing,
    Text,
}

impl Tag {
    pub const COUNT: usize = Self::Text as usize + 1;

    pub fn is_number(self) -> bool {
        self as u8 <= Self::MaybeComma as u8
    }

    pub fn is_value(self) -> bool {
        !matches!(self, Self::Missing | Self::Text)
    }
}

const MISSING_MARKS: [&str; 9] = ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "?", "."];
/// Missing values among numbers or dates, but labels among words.
const LABEL_LIKE_MARKS: [&str; 5] = ["none", "missing", "nat", "-", "--"];
const SHEET_ERRORS: [&str; 20] = [
    "#N/A",
    "#DIV/0!",
    "#VALUE!",
    "#NUM!",
    "#REF!",
    "#NAME?",
    "#NULL!",
    "#SPILL!",
    "#CALC!",
    "#FIELD!",
    "#BLOCKED!",
    "#CONNECT!",
    "#BUSY!",
    "#UNKNOWN!",
    "#PYTHON!",
    "#EXTERNAL!",
    "#TIMEOUT!",
    "#DATA!",
    "#GETTING_DATA",
    "#ERROR!",
];

/// Returns true if `text` marks a missing value even in a column of labels.
pub(crate) fn is_missing_label(text: &str) -> bool {
    MISSING_MARKS.iter().chain(&SHEET_ERRORS).any(|mark| text.eq_ignore_ascii_case(mark))
}

/// Returns true for Unicode white space and for the zero-width spaces that copied text carries.
pub(crate) fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether a line is a comment, and not a row that starts with a spreadsheet's error value.
pub(crate) fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") && !SHEET_ERRORS.iter().any(|error| line.starts_with(error.as_bytes()))
}

/// Reads a trimmed cell. The number is NaN for what is not a value.
#[inline]
pub(crate) fn read(text: &[u8]) -> (Tag, f64) {
    match number::read_plain(text) {
        Some((_, value)) if !value.is_finite() => (Tag::Missing, f64::NAN),
        Some(read) => read,
        None => read_other(text),
    }
}

fn read_other(text: &[u8]) -> (Tag, f64) {
    let word = || str::from_utf8(text).unwrap_or("\u{fffd}").trim_matches(is_space);
    number::read_local(text).or_else(|| date::read(word())).unwrap_or_else(|| {
        let word = word();
        let is = |other: &&str| word.eq_ignore_ascii_case(other);
        match () {
            () if word.len() < text.len() && !word.contains('\u{fffd}') => read(word.as_bytes()),
            () if is_missing_label(word) || LABEL_LIKE_MARKS.iter().any(is) => (Tag::Missing, f64::NAN),
            () if is(&"true") => (Tag::Boolean, 1.0),
            () if is(&"false") => (Tag::Boolean, 0.0),
            () => (Tag::Text, f64::NAN),
        }
    })
}
