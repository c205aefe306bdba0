//! Chooses the separator under which a file's first rows look most like a table of values.

use crate::cell::Tag;
use crate::layout::{SAMPLE_ROWS, Sample};
use crate::limits;
use crate::records::{Record, Records, SPACES};
use crate::row::Row;

/// In order of trust: a tab is hardly ever part of a cell, and a space often is.
const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', SPACES];
/// A byte that text does not hold, so that each line is one field.
const ONE_COLUMN: u8 = 0;

pub(crate) fn describe(separator: u8) -> &'static str {
    match separator {
        b'\t' => "tab-separated",
        b';' => "semicolon-separated",
        b',' => "comma-separated",
        b'|' => "bar-separated",
        SPACES => "space-separated",
        _ => "one value a line",
    }
}

/// The separator, and the first rows as it splits them.
pub(crate) fn choose(text: &[u8]) -> (u8, Sample) {
    let whole = sample(text, ONE_COLUMN, None);
    let splits: Vec<_> = SEPARATORS
        .into_iter()
        .filter(|&separator| separator == SPACES || memchr::memchr(separator, text).is_some())
        .map(|separator| (separator, sample_with_hash_rows(text, separator)))
        .filter(|(separator, split)| split.width > 1 && !(*separator == SPACES && is_ragged_text(split)))
        .collect();
    let most = splits.iter().map(|(_, split)| regular_rows(split).count()).max().unwrap_or(0);
    // Best is a split that fits most rows, and then one that leaves mostly values.
    let best = splits.into_iter().min_by_key(|(separator, split)| {
        let count = regular_rows(split).count();
        let with_text = regular_rows(split).filter(|row| row.tags.contains(&Tag::Text)).count();
        // Columns lined up with a mix of tabs and spaces give a header of one name, or one with gaps.
        let is_misaligned = header(split).is_some_and(|row| {
            row.cells.len() != split.width
                && ((row.cells.len() == 1 && row.cells[0].split_whitespace().count() == split.width)
                    || row.filled() < row.trimmed_length())
        });
        (2 * count <= most, *separator == b'\t' && is_misaligned, 2 * with_text > count)
    });
    best.filter(|(separator, split)| !is_one_column(&whole, *separator, split)).unwrap_or((ONE_COLUMN, whole))
}

/// Returns true for lines of words of unequal number, such as a column of place names.
fn is_ragged_text(split: &Sample) -> bool {
    !split.rows.iter().any(Row::has_value) && split.rows.iter().any(|row| row.cells.len() != split.width)
}

fn header(split: &Sample) -> Option<&Row> {
    split.rows.iter().take_while(|row| !row.has_value()).last()
}

fn regular_rows(split: &Sample) -> impl Iterator<Item = &Row> {
    split.rows.iter().filter(|row| row.cells.len() == split.width && row.has_value())
}

/// Whether the lines are values as they stand, like `2024-01-31 12:00`, or only a title has the separator.
fn is_one_column(whole: &Sample, separator: u8, split: &Sample) -> bool {
    if !whole.rows.iter().any(Row::has_value) {
        return false;
    }
    let Some(first) = regular_rows(split).next() else { return true };

    // 1,5 is two cells, unless a header of one name says otherwise.
    let is_pairs = separator == b',' && header(split).is_none_or(|row| row.cells.len() > 1);
    !is_pairs && whole.rows.iter().filter(|row| row.line >= first.line).all(|row| row.tags[0] != Tag::Text)
}

/// Where the first column holds text, a `#` may start a cell. Before a number, it comments out the row.
fn sample_with_hash_rows(text: &[u8], separator: u8) -> Sample {
    let first = sample(text, separator, None);
    let width = match first.rows.iter().any(Row::has_value) {
        true => first.starts_with_text().then_some(first.width),
        false => first.rows.last().map(|header| header.cells.len()),
    };
    let width = width.filter(|&width| width > 1);
    let mut split = if width.is_some() && text.contains(&b'#') { sample(text, separator, width) } else { first };
    split.hash_row_width = width;
    split
}

fn sample(text: &[u8], separator: u8, hash_row_width: Option<usize>) -> Sample {
    let row = |line, records: &Records, starts_quoted| {
        let fields = records.fields.iter().take(limits::COLUMNS as usize + 1);
        Row::new(line, fields.map(|field| String::from_utf8_lossy(field).trim().to_owned()).collect(), starts_quoted)
    };
    let mut records = Records::new(text, separator, 1);
    records.hash_row_width = hash_row_width;
    let (mut rows, mut comment, mut cells, mut open_quote) = (Vec::new(), None, 0, None);
    let mut above_data = true;
    while rows.len() < SAMPLE_ROWS && cells < 4 * limits::COLUMNS as usize {
        match records.read() {
            Some((line, Record::Row { starts_quoted })) => {
                cells += records.fields.len();
                let row = row(line, &records, starts_quoted);
                above_data &= !row.has_value();
                rows.push(row);
            }
            Some((line, Record::Comment(text))) if above_data => {
                let mut names = Records::new(text, separator, line);
                if let Some((_, Record::Row { .. })) = names.read() {
                    comment = Some(row(line, &names, false));
                }
            }
            Some((_, Record::Comment(_))) => {}
            end => {
                open_quote = end.map(|(line, _)| line);
                break;
            }
        }
    }
    let mut sample = Sample::new(rows, comment);
    sample.open_quote = open_quote;
    sample
}
