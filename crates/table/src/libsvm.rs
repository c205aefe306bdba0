//! Reads the LIBSVM (SVMlight) format: on each line a label and then `index:value` pairs, where an absent index is zero.

use crate::error::excerpt;
use crate::grid::Format;
use crate::layout::{Layout, SAMPLE_ROWS};
use crate::records::{split_lines, split_words};
use crate::share::RowPartitioner;
use crate::{Cause, Column, ReadOptions, Result, Table, limits, number};

/// A feature's name is this and its index.
const FEATURE_PREFIX: &str = "x";

/// The lines that hold a row, without their comments.
fn split_rows(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let rows = split_lines(text).map(|(line, row)| (line, &row[..memchr::memchr(b'#', row).unwrap_or(row.len())]));
    rows.filter(|(_, row)| !row.is_empty())
}

/// A row's label, which is empty if there is none, and its pairs.
fn split_row(row: &[u8]) -> (&[u8], impl Iterator<Item = &[u8]>) {
    let mut words = split_words(row).peekable();
    let label = words.next_if(|word| !word.contains(&b':')).unwrap_or_default();
    (label, words.filter(|word| !word.starts_with(b"qid:")))
}

fn parse_pair(pair: &[u8]) -> Option<(usize, f64)> {
    let (index, value) = str::from_utf8(pair).ok()?.split_once(':')?;
    Some((index.parse::<u32>().ok()? as usize, number::read_plain(value.as_bytes())?.1))
}

/// Returns true if the first rows are a label and pairs. `is_truncated` says that `head` may end within a word.
pub(crate) fn is_libsvm(head: &[u8], is_truncated: bool) -> bool {
    let end = head.iter().rposition(u8::is_ascii_whitespace).filter(|_| is_truncated).unwrap_or(head.len());
    for (_, row) in split_rows(&head[..end]).take(SAMPLE_ROWS) {
        let (label, pairs) = split_row(row);
        let pairs: Vec<_> = pairs.collect();
        let is_label = label.iter().all(|byte| b"0123456789+-.,eE".contains(byte));
        if !is_label || pairs.iter().any(|pair| parse_pair(pair).is_none()) {
            return false;
        }
        // A lone pair like 10:30 could be a time of day.
        if !matches!(
            pairs[..],
            [] | [[_, b':', b'0'..=b'5', b'0'..=b'9'] | [b'0'..=b'2', _, b':', b'0'..=b'5', b'0'..=b'9']]
        ) {
            return true;
        }
    }
    false
}

fn parse_features(row: &[u8]) -> impl Iterator<Item = Result<(usize, f64), Cause>> {
    split_row(row).1.map(|pair| {
        let describe =
            || format!("expected a LIBSVM pair `index:value`, found {:?}", excerpt(&String::from_utf8_lossy(pair)));
        parse_pair(pair).ok_or_else(|| Cause::Format(describe()))
    })
}

pub(crate) fn read(text: &[u8], options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    // Indices start at 1, but at 0 in scikit-learn's files.
    let (mut row_count, mut stored_count, mut first_index, mut last_index) = (0, 0, 1, 0);
    for (line, row) in split_rows(text) {
        row_count += 1;
        for feature in parse_features(row) {
            let (index, _) = feature.map_err(|cause| cause.at(line))?;
            (stored_count, first_index, last_index) = (stored_count + 1, first_index.min(index), last_index.max(index));
        }
    }
    let feature_count = last_index + 1 - first_index;
    limits::check_dense((row_count, feature_count + 1), stored_count + row_count, partitioner.share.count.get())?;

    let names = (first_index..=last_index).map(|index| format!("{FEATURE_PREFIX}{index}")).chain(["label".into()]);
    let layout = Layout::new(Some(names.collect()), feature_count + 1);
    let mut values = vec![None; feature_count];
    let grid = partitioner.collect_rows(&layout, split_rows(text), |row, columns| {
        for feature in parse_features(row) {
            let (index, value) = feature?;
            if values[index - first_index].replace(value).is_some() {
                return Err(Cause::Format(format!("the index {index} occurs twice in this row")));
            }
        }
        columns.iter_mut().zip(&mut values).for_each(|(column, value)| column.push_number(value.take().unwrap_or(0.0)));
        let label = split_row(row).0;
        if label.contains(&b',') {
            return Err(Cause::Format("this row has several labels, and multi-label files are not read".into()));
        }
        match number::read_plain(label).filter(|_| label.contains(&b'.')) {
            Some((_, value)) => columns[feature_count].push_number(value),
            None => columns[feature_count].push_text(label),
        }
        Ok(())
    })?;
    Ok(Table { is_sparse: true, ..grid.finish(layout, Format::for_programs("LIBSVM", false), options)? })
}

/// The column of zeros that a file of `row_count` rows implies for `name`, if that is the name of a feature.
pub(crate) fn create_absent_feature(name: &str, row_count: usize) -> Option<Column> {
    name.strip_prefix(FEATURE_PREFIX)?.parse::<u32>().ok()?;
    let mut column = Column::default();
    column.name = name.into();
    (0..row_count).for_each(|_| column.push_number(0.0));
    Some(column)
}
