//! Finds the header and the first row of data among a file's first rows.

use crate::cell::Tag;
use crate::column::DeclaredType;
use crate::error::excerpt;
use crate::row::Row;
use crate::{Cause, Header, Note, Result, limits};
use std::collections::BTreeMap;

/// How many rows are looked at.
pub(crate) const SAMPLE_ROWS: usize = 1000;

const MAX_LISTED_HEADERS: usize = 10;

/// A file's first rows.
pub(crate) struct Sample {
    pub rows: Vec<Row>,
    /// The commonest length of rows that hold a value.
    pub width: usize,
    /// The last comment above the data, split as if it were a row.
    comment: Option<Row>,
    /// Which columns hold more values than text.
    numeric: Vec<bool>,
    /// The line of a quote that cut the sample short.
    pub open_quote: Option<usize>,
    /// The number of fields with which a line that starts with `#` is a row.
    pub hash_row_width: Option<usize>,
}

/// Where the table is in a file.
pub(crate) struct Layout {
    /// A name, perhaps empty, for each column; `None` without a header.
    pub names: Option<Vec<String>>,
    pub first_line: usize,
    /// Which columns seem to hold text.
    pub textual: Vec<bool>,
    /// Fields that each row must have. Any columns past these were empty in the sample.
    pub required: usize,
    pub notes: Vec<Note>,
    /// The line of the names, if they are on one.
    pub header_line: Option<usize>,
    /// As [`Sample::hash_row_width`].
    pub hash_row_width: Option<usize>,
    /// The type of each column, or none if the file has no schema.
    pub declared_types: Vec<DeclaredType>,
}

impl Layout {
    /// `width` columns of values, from the first line on.
    pub fn new(names: Option<Vec<String>>, width: usize) -> Self {
        Self {
            names,
            first_line: 1,
            textual: vec![false; width],
            required: width,
            notes: Vec::new(),
            header_line: None,
            hash_row_width: None,
            declared_types: Vec::new(),
        }
    }

    /// The columns of a file's schema.
    pub fn from_schema(names: Vec<String>, declared_types: Vec<DeclaredType>) -> Self {
        let textual = declared_types.iter().map(|declared| *declared != DeclaredType::None).collect();
        let width = names.len();
        Self { textual, declared_types, ..Self::new(Some(names), width) }
    }
}

impl Sample {
    pub fn new(rows: Vec<Row>, comment: Option<Row>) -> Self {
        let any_value = rows.iter().any(Row::has_value);
        let body = || rows.iter().filter(|row| row.has_value() || !any_value);
        let mut lengths = BTreeMap::new();
        body().for_each(|row| *lengths.entry(row.cells.len()).or_insert(0) += 1);
        // A tie goes to a length that a header has too.
        let is_headed = |length| rows.iter().any(|row| row.cells.len() == length && !row.has_value());
        let width =
            lengths.into_iter().max_by_key(|&(length, count)| (count, is_headed(length))).map_or(0, |most| most.0);
        let mut balance = vec![0; width];
        for row in body().filter(|row| row.cells.len() == width) {
            for (balance, tag) in balance.iter_mut().zip(&row.tags) {
                *balance += i32::from(tag.is_value()) - i32::from(*tag == Tag::Text);
            }
        }
        Self {
            numeric: balance.into_iter().map(|balance| balance >= 0).collect(),
            rows,
            width,
            comment,
            open_quote: None,
            hash_row_width: None,
        }
    }

    pub fn starts_with_text(&self) -> bool {
        self.numeric.first() == Some(&false)
    }

    fn has_stray_text(&self, row: &Row) -> bool {
        row.tags.iter().zip(&self.numeric).any(|(tag, &numeric)| numeric && *tag == Tag::Text)
    }

    /// Whether a row is a title, names or units.
    fn is_words(&self, row: &Row) -> bool {
        !row.has_value() && self.has_stray_text(row)
    }

    /// How many rows at the top have a single cell of text, padded to the table's width or with a gap below.
    /// One that is neither may be a header that does not match its rows.
    fn titles(&self) -> usize {
        let is_lone = |row: &&Row| self.width > 1 && row.filled() == 1 && row.tags[0] == Tag::Text;
        let lone = self.rows.iter().take_while(is_lone).count();
        let is_title = |pair: &[Row]| {
            pair[0].cells.len() > 1 || pair[1].line > pair[0].line + 1 || pair[0].cells[0].starts_with("sep=")
        };
        self.rows.windows(2).take(lone).rposition(is_title).map_or(0, |last| last + 1)
    }

    /// The index of the first row that is plainly data.
    fn first_data(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.cells.len() == self.width && row.has_value() && !self.has_stray_text(row))
    }

    /// The index of the first row from `start` on that is not words, or a line of another width among words.
    fn skip_words(&self, start: usize) -> usize {
        let end = self.first_data().unwrap_or(start).max(start);
        let last_words = (start..end).rfind(|&index| self.is_words(&self.rows[index])).unwrap_or(start);
        let is_skipped = |index: usize| {
            let row = &self.rows[index];
            self.is_words(row) || row.is_dashes() || (index < last_words && row.cells.len() != self.width)
        };
        (start..end).find(|&index| !is_skipped(index)).unwrap_or(end)
    }

    fn find_header(&self) -> Result<Option<usize>> {
        let rows = &self.rows;
        // Campbell Scientific's TOA5 format has a line of metadata, and then names, units and statistics.
        if rows.len() > 1 && rows[0].cells[0] == "TOA5" {
            return Ok(Some(1));
        }
        let top = self.titles();
        let Some(data) = self.first_data() else { return Ok((!rows[top].has_value()).then_some(top)) };
        let or_data = |row: &Row| Err(Cause::HeaderOrData(row.line).at(row.line));
        let Some(last) = (top..data).rfind(|&index| self.is_words(&rows[index]) && !rows[index].is_dashes()) else {
            let first = &rows[top];
            let has_fractions =
                || rows.iter().flat_map(|row| &row.tags).any(|tag| tag.is_number() && *tag != Tag::Number);
            return match first.numbers_columns() && rows.len() > top + 1 {
                true if self.has_stray_text(first) || first.cells[0].is_empty() => Ok(Some(top)),
                true if first.tags.iter().all(|tag| tag.is_value()) && (self.width > 2 || has_fractions()) => {
                    or_data(first)
                }
                _ if self.has_stray_text(first) || first.could_name(&rows[top + 1..]) => or_data(first),
                _ => Ok(None),
            };
        };
        self.choose_header(last).map(Some)
    }

    /// The row of names among the adjacent rows of words that end with row `last`.
    fn choose_header(&self, last: usize) -> Result<usize> {
        let rows = &self.rows;
        let is_adjacent = |&index: &usize| rows[index].line + 1 == rows[index + 1].line && self.is_words(&rows[index]);
        let has_width = |index: usize| rows[index].cells.len() == self.width;
        let (mut candidates, mut most_filled) = (vec![last], rows[last].filled());
        // A title has fewer cells than the names below it.
        for index in (0..last).rev().take_while(is_adjacent) {
            if rows[index].filled() >= most_filled && (has_width(index) || !has_width(last)) {
                most_filled = rows[index].filled();
                candidates.insert(0, index);
            }
        }
        let first = candidates[0];
        candidates.retain(|&index| index == first || !rows[index].is_units());
        // Advice names only lines that would work. Above row labels, a header may be one name short.
        candidates.retain(|&index| rows[index].cells.len() >= (self.width - 1).max(2).min(self.width));
        if candidates.len() < 2 {
            return Ok(candidates.pop().unwrap_or(last));
        }
        let describe = |&index: &usize| (rows[index].line, excerpt(&rows[index].cells.join(", ")));
        let listed = candidates.iter().rev().take(MAX_LISTED_HEADERS).rev().map(describe).collect();
        Err(Cause::SeveralHeaders(listed).at(rows[candidates[0]].line))
    }

    /// Whether the rows start with the labels that R's `write.table` gives no name at all.
    fn has_row_labels(&self, header: &Row, body: &[Row]) -> bool {
        let counts_from = |first: usize| body.iter().zip(first..).all(|(row, index)| row.cells[0] == index.to_string());
        let is_label = |row: &Row| row.starts_quoted && matches!(row.tags[0], Tag::Number | Tag::Text);
        let counts = counts_from(0) || counts_from(1);
        header.cells.len() + 1 == self.width && (counts || (header.starts_quoted && body.iter().all(is_label)))
    }

    pub fn layout(&self, given: Option<Header>) -> Result<Layout> {
        self.arrange(given).map_err(|error| match self.open_quote {
            Some(line) if *error.cause == Cause::NoRows => Cause::UnclosedQuote.at(line),
            _ => error,
        })
    }

    fn arrange(&self, given: Option<Header>) -> Result<Layout> {
        limits::check(self.width as u64, limits::COLUMNS, "columns")?;
        if self.rows.is_empty() {
            return Err(Cause::NoRows.into());
        }
        let comment = self.comment.as_ref();
        let index = match given {
            None => self.find_header()?,
            Some(Header::None) => None,
            Some(Header::Line(line)) if comment.is_some_and(|row| row.line == line) => None,
            Some(Header::Line(line)) => {
                Some(self.rows.iter().position(|row| row.line == line).ok_or(Cause::NoHeaderThere.at(line))?)
            }
        };
        let start = self.skip_words(index.map_or(self.titles(), |index| index + 1));
        let body = &self.rows[start..];
        let first_line = body.first().ok_or(Cause::NoRows)?.line;
        let full_rows = body.iter().filter(|row| row.cells.len() == self.width);
        let mut required = full_rows.map(Row::trimmed_length).max().unwrap_or(self.width);

        let mut notes = Vec::new();
        let comment = comment.filter(|row| match given {
            None => {
                index.is_none()
                    && row.trimmed_length() == required
                    && self.is_words(row)
                    && !row.is_dashes()
                    && !row.cells.iter().any(|cell| cell.contains([':', '=']))
                    && 2 * row.filled() >= required
            }
            Some(given) => given == Header::Line(row.line),
        });
        notes.extend(comment.map(|row| Note::HeaderInComment(row.line)));
        let titles = start - usize::from(index.is_some());
        notes.extend((titles > 0).then_some(Note::SkippedTitles(titles)));

        let mut names = None;
        if let Some(header) = index.map(|index| &self.rows[index]).or(comment) {
            let mut cells = header.cells.clone();
            if cells.len() < required && self.has_row_labels(header, body) {
                cells.insert(0, String::new());
            } else if cells.len() < required || header.trimmed_length() > self.width {
                return Err(Cause::HeaderLength { names: header.trimmed_length(), fields: required }.at(header.line));
            }
            required = required.max(header.trimmed_length());
            cells.resize(self.width, String::new());
            names = Some(cells);
        }
        Ok(Layout {
            names,
            first_line,
            textual: self.numeric.iter().map(|numeric| !numeric).collect(),
            required,
            notes,
            header_line: index.map(|index| &self.rows[index]).or(comment).map(|row| row.line),
            hash_row_width: self.hash_row_width,
            declared_types: Vec::new(),
        })
    }
}
