//! Decides which inputs are categorical, and encodes those as indicators.

use crate::column::{DeclaredType, is_undecoded};
use crate::error::excerpt;
use crate::levels::{Spelling, merge_spellings, parse_number};
use crate::{Cause, Column, ColumnKind, ColumnSpec, LevelIndex, Note, Result, Table, limits};

/// Joins the values of all processes that each read a [`Share`](crate::Share), in the same order for all.
pub type AllGather<'a> = &'a dyn Fn(Vec<f64>) -> Vec<f64>;

/// More levels than this that start with a number are measurements with units, and not bands such as `18-24`.
const MAX_NUMBERED_LEVELS: usize = 10;

/// How an input's cells are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InputType<'a> {
    Values,
    /// Categorical if it has few levels.
    Inferred,
    /// Categorical by an option or by the file's schema.
    Categorical,
    /// Categorical with the levels of a training file.
    Trained(&'a [String]),
}

impl InputType<'_> {
    pub fn infer(column: &Column) -> Self {
        match (&column.declared_type, column.kind) {
            (DeclaredType::Nominal, _) => Self::Categorical,
            (_, ColumnKind::Text) => Self::Inferred,
            // Digits that a typed file stores as strings may be codes.
            (DeclaredType::String, ColumnKind::Number) if column.fault.is_none() => Self::Inferred,
            _ => Self::Values,
        }
    }
}

/// The spellings of all shares, sent as the line, the length and the bytes of each.
fn gather_spellings(own: &[Spelling], all_gather: AllGather<'_>) -> Vec<Spelling> {
    let encode = |(line, label): &Spelling| {
        [*line as f64, label.len() as f64].into_iter().chain(label.bytes().map(f64::from)).collect::<Vec<_>>()
    };
    let message = all_gather(own.iter().flat_map(encode).collect());
    let (mut rest, mut spellings) = (&message[..], Vec::new());
    while let [line, length, tail @ ..] = rest {
        let (bytes, tail) = tail.split_at(*length as usize);
        let bytes: Vec<u8> = bytes.iter().map(|&byte| byte as u8).collect();
        spellings.push((*line as usize, String::from_utf8_lossy(&bytes).into_owned()));
        rest = tail;
    }
    spellings
}

/// Why a text column with these levels is not taken for categories, and the line of an example.
fn find_level_error(levels: &[Spelling], row_count: usize) -> Option<(usize, Cause)> {
    let words: Vec<_> = levels.iter().filter(|(_, level)| parse_number(level).is_none()).collect();
    let (line, example) = words.iter().copied().min().or(levels.first())?;
    let (level_count, example) = (levels.len(), excerpt(example));
    if !words.is_empty() && level_count - words.len() > words.len().max(2) {
        return Some((*line, Cause::StrayCell { text: example, kind: ColumnKind::Number }));
    }
    let starts_with_number = |level: &str| level.chars().find(|it| it.is_alphanumeric()).is_some_and(char::is_numeric);
    let numbered_count = levels.iter().filter(|(_, level)| starts_with_number(level)).count();
    let are_measurements = numbered_count > MAX_NUMBERED_LEVELS && 2 * numbered_count > level_count;
    (are_measurements || level_count > limits::INFERRED_LEVELS || 2 * level_count > row_count)
        .then_some((*line, Cause::NotCategorical { example, level_count, row_count }))
}

impl Table {
    /// The specification of `column`, one of this table's, as an input: with levels if it is categorical.
    pub fn describe_input(&self, column: &Column) -> Result<ColumnSpec> {
        let has_words = column.kind == ColumnKind::Text;
        let keep: Vec<_> = (0..self.n_rows()).map(|row| !column.lacks_label(row, has_words)).collect();
        let levels = self.find_levels(column.position - 1, InputType::infer(column), &keep, &|own| own)?;
        Ok(ColumnSpec { levels, ..column.spec() })
    }

    /// The levels of the kept rows of column `index` over all shares, if it is categorical.
    pub(crate) fn find_levels(
        &self,
        index: usize,
        input_type: InputType<'_>,
        keep: &[bool],
        all_gather: AllGather<'_>,
    ) -> Result<Option<Vec<String>>> {
        let column = &self.columns[index];
        match input_type {
            InputType::Values => return Ok(None),
            InputType::Trained(levels) => return Ok(Some(levels.into())),
            InputType::Inferred | InputType::Categorical => {}
        }
        let rows = || self.lines.iter().copied().enumerate().filter(|&(row, _)| keep[row]);
        let fail = |line: usize, cause| Err(self.error_on_line(index, line, cause));
        let levels = merge_spellings(gather_spellings(&column.list_spellings(rows()), all_gather));
        let row_count = all_gather(vec![rows().count() as f64]).iter().sum::<f64>() as usize;
        let objection = match &levels[..] {
            [(line, level), ..] if levels.len() > limits::LEVELS => Some((*line, Cause::TooManyLevels(excerpt(level)))),
            _ => find_level_error(&levels, row_count).filter(|_| input_type == InputType::Inferred),
        };
        match (objection, levels.iter().filter(|(_, level)| is_undecoded(level)).min()) {
            (Some(_), _) if input_type == InputType::Inferred && column.kind == ColumnKind::Number => Ok(None),
            (Some((line, cause)), _) => fail(line, cause),
            (_, Some((line, level))) => fail(*line, Cause::Undecodable(excerpt(level))),
            _ => Ok(Some(levels.into_iter().map(|(_, level)| level).collect())),
        }
    }

    /// Appends the indicators of the kept rows of column `index` to the column-major `matrix`: one for each of `levels`,
    /// and one for any other label. Returns a note if there is such a label.
    pub(crate) fn push_indicators(
        &self,
        index: usize,
        levels: &[String],
        (keep, kept_lines): (&[bool], &[usize]),
        matrix: &mut Vec<f64>,
    ) -> Result<Option<Note>> {
        let (column, level_index) = (&self.columns[index], LevelIndex::new(levels));
        let rows = (0..keep.len()).filter(|&row| keep[row]);
        let (start, row_count) = (matrix.len(), kept_lines.len());
        matrix.resize(start + row_count * (levels.len() + 1), 0.0);
        let (mut first_unseen, mut count) = (None, 0);
        for (position, row) in rows.enumerate() {
            let label = column.get_label(row);
            let level = level_index.find(&label);
            matrix[start + level.unwrap_or(levels.len()) * row_count + position] = 1.0;
            if level.is_none() {
                if is_undecoded(&label) {
                    return Err(self.error_on_line(index, kept_lines[position], Cause::Undecodable(excerpt(&label))));
                }
                first_unseen.get_or_insert_with(|| (excerpt(&label), kept_lines[position]));
                count += 1;
            }
        }
        Ok(first_unseen.map(|(level, line)| Note::UnseenLevels { column: column.name.clone(), count, level, line }))
    }
}
