//! What a user can say about a file that is ambiguous.

use serde::de::{IntoDeserializer, value};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// Settles what a file leaves open. Error messages call these the `sheet`, `decimal`, `date-order`, `header` and
/// `encoding` options. Each value type parses from the word that the messages give.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// A workbook's sheet, by name or 1-based number. By default, the only visible one that holds numbers.
    pub sheet: Option<String>,
    /// Whether `1,234` and `1.234` are fractions or thousands.
    pub decimal: Option<DecimalMark>,
    /// Whether `01/02/2024` is in February or January.
    pub date_order: Option<DateOrder>,
    /// Where the column names are.
    pub header: Option<Header>,
    /// The encoding of a text file without a byte-order mark. By default, UTF-8.
    pub encoding: Option<Encoding>,
}

/// A text encoding, parsed from its label in the WHATWG Encoding Standard, such as `windows-1252` or `shift_jis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = String;
    fn from_str(label: &str) -> Result<Self, String> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).map(Self).ok_or_else(|| {
            format!(
                "expected an encoding such as windows-1252, latin1, macintosh, shift_jis or utf-16le, found {label:?}"
            )
        })
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;
    fn try_from(label: String) -> Result<Self, String> {
        label.parse()
    }
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.0.name().into()
    }
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DecimalMark {
    /// `point`: 1,234.5
    Point,
    /// `comma`: 1.234,5
    Comma,
}

/// The order of day and month in dates that end with the year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// `day-first`: 31/01/2024
    DayFirst,
    /// `month-first`: 01/31/2024
    MonthFirst,
}

/// Where the column names are. Serialised as a string: `"none"` or `"3"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Header {
    /// `none`: the columns have no names.
    None,
    /// The names are on this line, counted from 1.
    Line(usize),
}

impl FromStr for DecimalMark {
    type Err = value::Error;
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.to_lowercase().into_deserializer())
    }
}

impl FromStr for DateOrder {
    type Err = value::Error;
    fn from_str(word: &str) -> Result<Self, Self::Err> {
        Self::deserialize(word.to_lowercase().into_deserializer())
    }
}

impl FromStr for Header {
    type Err = String;
    fn from_str(word: &str) -> Result<Self, String> {
        match word.parse() {
            Ok(line @ 1..) => Ok(Self::Line(line)),
            _ if word.eq_ignore_ascii_case("none") => Ok(Self::None),
            _ => Err(format!("expected `none` or a line number from 1, found {word:?}")),
        }
    }
}

impl TryFrom<String> for Header {
    type Error = String;
    fn try_from(word: String) -> Result<Self, String> {
        word.parse()
    }
}

impl From<Header> for String {
    fn from(header: Header) -> Self {
        match header {
            Header::None => "none".into(),
            Header::Line(line) => line.to_string(),
        }
    }
}
