//! The region in which a search proposes rows of a table.

use sparsegp_table::ColumnKind;

use super::{Column, Schema, TableError};
use crate::Search;

/// The values that a search may give one input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum InputBounds {
    /// Any number from the first to the second.
    Continuous(f64, f64),
    /// The whole numbers from the first to the second.
    Integer(f64, f64),
    /// The levels with these indices.
    Levels(Vec<usize>),
}

impl Column {
    /// All of its levels, or its training range: of whole numbers if it had only those. `None` if the range is unknown.
    pub fn get_bounds(&self) -> Option<InputBounds> {
        let all_levels = self.levels.as_ref().map(|levels| InputBounds::Levels((0..levels.len()).collect()));
        all_levels.or(self.range.map(|range| self.build_range(range, false)))
    }

    fn build_range(&self, (low, high): (f64, f64), has_fraction: bool) -> InputBounds {
        let is_integer = self.kind == ColumnKind::Boolean || self.is_integer && !has_fraction;
        if is_integer { InputBounds::Integer(low, high) } else { InputBounds::Continuous(low, high) }
    }

    /// Reads `LOW..HIGH` or one value, or levels that `|` separates. An input of whole numbers stays so, unless an end
    /// has a fraction or a decimal point.
    pub fn parse_bounds(&self, text: &str) -> Result<InputBounds, TableError> {
        if self.levels.is_some() {
            let parse_level = |text: &str| self.parse_value(text).map(|level| level as usize);
            let levels =
                parse_level(text).map(|level| vec![level]).or_else(|_| text.split('|').map(parse_level).collect());
            return levels.map(InputBounds::Levels);
        }
        let fail = |reason: &str| Err(TableError::Value(reason.into()));
        if text.contains("...") {
            return fail("write two dots between the ends, and a digit on each side of a decimal point");
        }
        let is_number = self.kind == ColumnKind::Number;
        let ends = text.split_once("..").or(text.split_once(':').filter(|_| is_number)).unwrap_or((text, text));
        let (low, high) = (self.parse_value(ends.0)?, self.parse_value(ends.1)?);
        if low > high {
            return fail("the lower end must come first");
        }
        let has_point = is_number && (ends.0.contains('.') || ends.1.contains('.'));
        Ok(self.build_range((low, high), has_point || low.fract() != 0.0 || high.fract() != 0.0))
    }

    /// Writes `bounds` as [`Column::parse_bounds`] reads them.
    pub fn format_bounds(&self, bounds: &InputBounds) -> Result<String, TableError> {
        let (low, high) = match *bounds {
            InputBounds::Continuous(low, high) if self.is_integer && self.kind == ColumnKind::Number => {
                return Ok(format!("{low:?}..{high:?}"));
            }
            InputBounds::Continuous(low, high) | InputBounds::Integer(low, high) => (low, high),
            InputBounds::Levels(ref levels) => {
                let names = levels.iter().map(|&level| self.format_value(level as f64));
                return Ok(names.collect::<Result<Vec<_>, _>>()?.join("|"));
            }
        };
        Ok(format!("{}..{}", self.format_value(low)?, self.format_value(high)?))
    }
}

impl Schema {
    /// A search within the bounds of each input. [`Schema::format_row`] turns its points into cells.
    pub fn build_search(&self, bounds: &[InputBounds]) -> Result<Search, TableError> {
        let (expected, found) = (self.inputs.len(), bounds.len());
        if found != expected {
            return Err(sparsegp_core::Error::ColumnCount { what: "bounds", expected, found }.into());
        }
        let mut search = Search::within([]).indicator_groups(self.list_indicator_groups());
        for ((input, columns), bounds) in self.inputs.iter().zip(self.list_input_columns()).zip(bounds) {
            match (bounds, input.levels.is_some()) {
                (InputBounds::Levels(levels), true) => {
                    search.bounds.extend((0..columns.len()).map(|level| (0.0, f64::from(levels.contains(&level)))));
                }
                (&InputBounds::Continuous(low, high), false) => search.bounds.push((low, high)),
                (&InputBounds::Integer(low, high), false) => {
                    search.bounds.push((low, high));
                    search.integer_inputs.push(columns.start);
                }
                _ => return Err(TableError::Value(format!("{bounds:?} cannot bound the input {:?}", input.name))),
            }
        }
        Ok(search)
    }
}
