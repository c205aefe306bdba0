//! Cells as labels: which are missing, which spellings mean one label, and their order.

use crate::cell::{self, Tag, is_space};
use crate::column::DeclaredType;
use crate::number::EXACT_DIGITS;
use crate::{Cell, Column, ColumnKind, limits};
use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

/// Far more than any valid column has, so that a column of millions of names is refused quickly.
const MAX_SPELLINGS: usize = 20 * limits::LEVELS;

/// A label, and the first line that has it.
pub(crate) type Spelling = (usize, String);

impl Column {
    /// The cell as typed, less outer spaces of any kind.
    pub(crate) fn get_label(&self, row: usize) -> Cow<'_, str> {
        match self.cell(row) {
            Cell::Date(text) | Cell::Text(text) | Cell::Missing(text) => text.trim_matches(is_space).into(),
            number => number.to_string().into(),
        }
    }

    /// Returns true if the cell is missing, where the column holds labels. `has_words` says that words are among them.
    pub(crate) fn lacks_label(&self, row: usize, has_words: bool) -> bool {
        self.tags[row] == Tag::Missing
            && match self.declared_type {
                DeclaredType::None => !has_words || cell::is_missing_label(&self.get_label(row)),
                DeclaredType::String if self.kind == ColumnKind::Number && !has_words => true,
                // A typed file has its own mark, so NA is a label there.
                _ => matches!(&*self.get_label(row), "" | "?"),
            }
    }

    /// The distinct labels of `rows`, each given with its line.
    pub(crate) fn list_spellings(&self, rows: impl Iterator<Item = (usize, usize)>) -> Vec<Spelling> {
        let mut seen = HashSet::new();
        let first_rows = rows.filter(|&(row, _)| seen.insert(self.get_label(row))).take(MAX_SPELLINGS);
        first_rows.map(|(row, line)| (line, self.get_label(row).into_owned())).collect()
    }
}

fn collapse_spaces(label: &str) -> String {
    label.split(is_space).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Equal for labels that differ only in spaces, Unicode form, a full stop after a word or, unless they are single
/// letters, in case.
fn fold_label(label: &str) -> String {
    let label = label.strip_suffix('.').filter(|word| word.ends_with(char::is_alphabetic)).unwrap_or(label);
    let label: String = collapse_spaces(label).nfkc().collect();
    if label.chars().count() > 1 { label.to_lowercase() } else { label }
}

/// The value of a label that is a number, if an `f64` holds it exactly enough to identify it.
pub(crate) fn parse_number(label: &str) -> Option<f64> {
    let (tag, value) = cell::read(label.as_bytes());
    (tag.is_number() && label.len() <= EXACT_DIGITS).then_some(value + 0.0)
}

/// The levels that `spellings` stand for, each under its first spelling with plain spaces. They are sorted by value if
/// all are numbers, where `+1` and `1` are one level, and otherwise alphabetically.
pub(crate) fn merge_spellings(mut spellings: Vec<Spelling>) -> Vec<Spelling> {
    let are_numbers = spellings.iter().all(|(_, label)| parse_number(label).is_some());
    let get_number = |label: &str| parse_number(label).filter(|_| are_numbers);
    spellings.sort_by_cached_key(|(line, label)| (*label != collapse_spaces(label), *line));
    let mut seen = HashSet::new();
    spellings
        .retain(|(_, label)| seen.insert(get_number(label).map_or_else(|| fold_label(label), |it| it.to_string())));
    spellings.sort_by_cached_key(|(_, label)| (label.to_lowercase(), label.clone()));
    if are_numbers {
        spellings.sort_by(|(_, a), (_, b)| get_number(a).unwrap_or(0.0).total_cmp(&get_number(b).unwrap_or(0.0)));
    }
    spellings
}

/// Finds the level that a cell's text stands for, whatever its spaces, its letter case or its spelling of a number.
///
/// ```
/// let levels = ["+1".to_owned(), "white pine".to_owned()];
/// let index = sparsegp_table::LevelIndex::new(&levels);
/// assert_eq!([index.find("1.0"), index.find(" White  pine"), index.find("oak")], [Some(0), Some(1), None]);
/// ```
#[derive(Clone, Debug)]
pub struct LevelIndex<'a> {
    by_text: HashMap<&'a str, usize>,
    by_folded_text: HashMap<String, usize>,
    /// By the bits of a value. `None` where several levels have it, as `1.1` and `1.10` do.
    by_value: HashMap<u64, Option<usize>>,
}

impl<'a> LevelIndex<'a> {
    /// An index of `levels`.
    pub fn new(levels: &'a [String]) -> Self {
        let mut by_value = HashMap::new();
        for (value, index) in levels.iter().zip(0..).filter_map(|(level, index)| Some((parse_number(level)?, index))) {
            match by_value.entry(value.to_bits()) {
                Entry::Occupied(mut entry) => *entry.get_mut() = None,
                Entry::Vacant(entry) => drop(entry.insert(Some(index))),
            }
        }
        let by_text = levels.iter().map(String::as_str).zip(0..).collect();
        Self { by_text, by_folded_text: levels.iter().map(|level| fold_label(level)).zip(0..).collect(), by_value }
    }

    /// The index of the level that `label` stands for.
    pub fn find(&self, label: &str) -> Option<usize> {
        let by_text = self.by_text.get(label).or_else(|| self.by_folded_text.get(&fold_label(label)));
        by_text.copied().or_else(|| *self.by_value.get(&parse_number(label)?.to_bits())?)
    }
}
