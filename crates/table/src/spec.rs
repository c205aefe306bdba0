//! What a model file keeps of its columns.

use crate::{DateOrder, DecimalMark};
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a column holds. It displays as a plural noun.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnKind {
    /// Numbers.
    #[default]
    Number,
    /// Dates or local times, as days since 1970-01-01.
    Date,
    /// Times with an offset from UTC, as days since 1970-01-01T00:00Z.
    Instant,
    /// True and false, as 1 and 0.
    Boolean,
    /// Anything else.
    Text,
}

impl fmt::Display for ColumnKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "numbers",
            Self::Date => "dates without a time zone",
            Self::Instant => "times with a time zone (Z or an offset)",
            Self::Boolean => "true and false values",
            Self::Text => "words",
        })
    }
}

/// How a file wrote its numbers, which decides how `1.234` and `1,234` read in later files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NumberFormat {
    /// 1234.5
    DecimalPoint,
    /// 1234,5
    DecimalComma,
    /// 1,234.5
    CommaThousands,
    /// 1.234,5
    PointThousands,
}

impl NumberFormat {
    pub(crate) fn new(decimal: DecimalMark, is_grouped: bool) -> Self {
        match (decimal, is_grouped) {
            (DecimalMark::Point, false) => Self::DecimalPoint,
            (DecimalMark::Comma, false) => Self::DecimalComma,
            (DecimalMark::Point, true) => Self::CommaThousands,
            (DecimalMark::Comma, true) => Self::PointThousands,
        }
    }

    pub(crate) fn get_decimal_mark(self) -> DecimalMark {
        match self {
            Self::DecimalPoint | Self::CommaThousands => DecimalMark::Point,
            Self::DecimalComma | Self::PointThousands => DecimalMark::Comma,
        }
    }

    /// Returns true if a mark separates thousands.
    pub fn is_grouped(self) -> bool {
        matches!(self, Self::CommaThousands | Self::PointThousands)
    }
}

/// What a model file keeps of a column, to find and check it in later files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnSpec {
    /// The name in the header, or `column3` for an unnamed third column.
    pub name: String,
    /// What it held.
    #[serde(default)]
    pub kind: ColumnKind,
    /// Its 1-based number in the training file, which orders the columns of a file without a header; 0 if unknown.
    #[serde(default)]
    pub position: usize,
    /// How its numbers were written, if the file or the `decimal` option showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number_format: Option<NumberFormat>,
    /// The order of day and month, if its dates or the `date-order` option showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date_order: Option<DateOrder>,
    /// The levels of a categorical input, sorted, or the labels of a target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub levels: Option<Vec<String>>,
}

impl ColumnSpec {
    /// A column of numbers.
    pub fn number(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The number of columns that an input has in [`Dataset::x`](crate::Dataset::x): 1, or for a categorical input an
    /// indicator for each level and a last one for any unseen level.
    pub fn count_matrix_columns(&self) -> usize {
        self.levels.as_ref().map_or(1, |levels| levels.len() + 1)
    }

    /// The name of each of those columns: its own, or for indicators such as `site=north` and lastly `site=(unseen)`.
    pub fn list_matrix_names(&self) -> Vec<String> {
        let Some(levels) = &self.levels else { return vec![self.name.clone()] };
        levels.iter().map(String::as_str).chain(["(unseen)"]).map(|level| format!("{}={level}", self.name)).collect()
    }
}
