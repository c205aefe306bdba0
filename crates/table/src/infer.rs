//! Decides, with all cells in view, what each column holds and how its ambiguous numbers and dates read.

use crate::cell::Tag;
use crate::column::DeclaredType;
use crate::error::excerpt;
use crate::number::Magnitude;
use crate::{Cause, Column, ColumnKind, ColumnSpec, DateOrder, DecimalMark, NumberFormat, ReadOptions, date};
use rayon::prelude::*;

/// Each decimal mark, with the tag of the cells in which it could also separate thousands.
const AMBIGUOUS_TAGS: [(DecimalMark, Tag); 2] =
    [(DecimalMark::Point, Tag::MaybePoint), (DecimalMark::Comma, Tag::MaybeComma)];

/// This many fractions in their shortest spelling may all have three digits by chance.
const MAX_CHANCE_FRACTIONS: usize = 2;

/// How many cells of a column have each tag.
struct Census([usize; Tag::COUNT]);

impl Census {
    fn of(column: &Column) -> Self {
        let mut counts = [0; Tag::COUNT];
        column.tags.iter().for_each(|&tag| counts[tag as usize] += 1);
        Self(counts)
    }

    fn has(&self, tag: Tag) -> bool {
        self.0[tag as usize] > 0
    }

    /// The tag of some cell that proves the decimal mark to be `mark`.
    fn find_proof(&self, mark: DecimalMark) -> Option<Tag> {
        let tags = match mark {
            DecimalMark::Point => [Tag::Point, Tag::GroupedPoint],
            DecimalMark::Comma => [Tag::Comma, Tag::GroupedComma],
        };
        tags.into_iter().find(|&tag| self.has(tag))
    }

    /// Whether a point, and whether a comma, is proved to be a decimal mark.
    fn list_proofs(&self) -> (bool, bool) {
        (self.find_proof(DecimalMark::Point).is_some(), self.find_proof(DecimalMark::Comma).is_some())
    }

    /// Returns true if the other mark than `decimal` separates thousands in some cell.
    fn has_thousands(&self, decimal: DecimalMark) -> bool {
        match decimal {
            DecimalMark::Point => self.has(Tag::GroupedPoint) || self.has(Tag::MaybeComma),
            DecimalMark::Comma => self.has(Tag::GroupedComma) || self.has(Tag::MaybePoint),
        }
    }

    fn count(&self, kind: ColumnKind) -> usize {
        tags_of(kind).iter().map(|&tag| self.0[tag as usize]).sum()
    }

    fn kind(&self) -> ColumnKind {
        use ColumnKind::*;
        // A tie goes to the last.
        [Text, Boolean, Instant, Date, Number].into_iter().max_by_key(|&kind| self.count(kind)).unwrap_or_default()
    }
}

fn tags_of(kind: ColumnKind) -> &'static [Tag] {
    match kind {
        ColumnKind::Number => &[
            Tag::Number,
            Tag::Point,
            Tag::Comma,
            Tag::GroupedPoint,
            Tag::GroupedComma,
            Tag::MaybePoint,
            Tag::MaybeComma,
        ],
        ColumnKind::Date => &[Tag::Date, Tag::DayFirst, Tag::MonthFirst, Tag::EitherFirst],
        ColumnKind::Instant => &[Tag::Instant],
        ColumnKind::Boolean => &[Tag::Boolean],
        ColumnKind::Text => &[Tag::Text],
    }
}

/// Sets each column's kind, final values and fault. `usual` is the decimal mark that the file's format suggests.
/// Returns whether the numbers have decimal commas.
pub(crate) fn infer_column_types(
    columns: &mut [Column],
    lines: &[usize],
    usual: DecimalMark,
    options: &ReadOptions,
) -> bool {
    let censuses: Vec<_> = columns.par_iter().map(Census::of).collect();
    let proves = |mark| censuses.iter().any(|it| it.kind() == ColumnKind::Number && it.find_proof(mark).is_some());
    let in_file = (proves(DecimalMark::Point), proves(DecimalMark::Comma));
    columns.par_iter_mut().zip(&censuses).for_each(|(column, census)| {
        column.kind = census.kind();
        let ambiguity = match column.kind {
            ColumnKind::Number => infer_numbers(column, census, in_file, usual, options.decimal),
            ColumnKind::Date => infer_dates(column, census, options.date_order),
            _ => None,
        };
        column.fault = stray_cell(column, census).or(ambiguity).map(|(row, cause)| (lines[row], cause));
    });
    // A file that groups thousands in one column would do so in any.
    for decimal in [DecimalMark::Point, DecimalMark::Comma] {
        let (plain, grouped) = (Some(NumberFormat::new(decimal, false)), Some(NumberFormat::new(decimal, true)));
        if columns.iter().any(|column| column.number_format == grouped) {
            columns.iter_mut().filter(|it| it.number_format == plain).for_each(|it| it.number_format = grouped);
        }
    }
    in_file == (false, true)
}

/// A format from a training file that changes how a column of a later file reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TrainedFormat {
    Numbers(DecimalMark),
    Dates(DateOrder),
}

impl TrainedFormat {
    /// The format of `spec`, if it decides cells of `column` that their own file leaves open.
    pub fn find(column: &Column, spec: &ColumnSpec) -> Option<Self> {
        if !column.is_format_open {
            return None;
        }
        if column.kind == ColumnKind::Date {
            return spec.date_order.map(Self::Dates);
        }
        let format = spec.number_format?;
        let (decimal, census) = (format.get_decimal_mark(), Census::of(column));
        // A training file without thousands says nothing of the mark that it did not use.
        let changes_reading = if census.has_thousands(decimal) { format.is_grouped() } else { column.fault.is_some() };
        changes_reading.then_some(Self::Numbers(decimal))
    }

    /// Returns true if it reads some cell of `column` as thousands.
    pub fn finds_thousands(self, column: &Column) -> bool {
        matches!(self, Self::Numbers(decimal) if Census::of(column).has_thousands(decimal))
    }

    pub fn apply(self, column: &mut Column) {
        column.fault.take_if(|(_, cause)| matches!(cause, Cause::AmbiguousNumber(_) | Cause::AmbiguousDate(_)));
        match self {
            Self::Numbers(decimal) => {
                column.set_doubtful_text(false);
                scale_thousands(column, decimal);
            }
            Self::Dates(DateOrder::MonthFirst) => read_months_first(column),
            Self::Dates(DateOrder::DayFirst) => {}
        }
    }
}

type Fault = Option<(usize, Cause)>;

fn fault_at(column: &Column, tag: Tag, cause: impl FnOnce(String) -> Cause) -> Fault {
    let row = column.tags.iter().position(|&other| other == tag)?;
    Some((row, cause(excerpt(&column.cell(row).to_string()))))
}

fn stray_cell(column: &Column, census: &Census) -> Fault {
    let kind = column.kind;
    if let DeclaredType::Unsupported(name) = &column.declared_type {
        return Some((0, Cause::UnsupportedType(name.clone())));
    }
    if kind == ColumnKind::Text {
        return fault_at(column, Tag::Text, Cause::TextColumn);
    }
    if census.count(kind) + census.0[Tag::Missing as usize] == column.tags.len() {
        return None;
    }
    let stray = column.tags.iter().find(|tag| **tag != Tag::Missing && !tags_of(kind).contains(tag))?;
    fault_at(column, *stray, |text| Cause::StrayCell { text, kind })
}

fn infer_numbers(
    column: &mut Column,
    census: &Census,
    in_file: (bool, bool),
    usual: DecimalMark,
    given: Option<DecimalMark>,
) -> Fault {
    use DecimalMark::{Comma, Point};
    if let Some(proof) = given.and_then(|mark| census.find_proof(if mark == Point { Comma } else { Point })) {
        return fault_at(column, proof, |_| Cause::OtherDecimalMark);
    }
    let mut decimal = given.or(match (census.list_proofs(), in_file) {
        ((true, true), _) => None,
        ((true, false), _) | ((false, false), (true, false)) => Some(Point),
        ((false, true), _) => Some(Comma),
        // Points as thousands need more than another column's word, unless the format suggests commas too.
        (_, (false, true)) => (!census.has(Tag::MaybePoint) || usual == Comma).then_some(Comma),
        _ => None,
    });
    let ambiguous: Vec<_> = AMBIGUOUS_TAGS.into_iter().filter(|&(_, tag)| census.has(tag)).collect();
    if let (None, Some(&(mark, tag))) = (decimal, ambiguous.first()) {
        column.is_format_open = true;
        let has_no_proof = census.list_proofs() == (false, false) && in_file != (false, true);
        if !(has_no_proof && ambiguous.len() == 1 && mark == usual) || looks_like_thousands(column, tag) {
            column.set_doubtful_text(true);
            return fault_at(column, tag, Cause::AmbiguousNumber);
        }
        decimal = Some(usual);
    }
    let decimal = decimal?;
    column.number_format = Some(NumberFormat::new(decimal, census.has_thousands(decimal)));
    if census.has_thousands(decimal) {
        scale_thousands(column, decimal);
    }
    None
}

/// Returns true for cells like 800 beside 1.500: a column with three decimals would have 800.000. One of shortest
/// spellings has no final zero, and seldom several fractions that all have three digits.
fn looks_like_thousands(column: &Column, ambiguous: Tag) -> bool {
    let cells = || column.tags.iter().zip(&column.values).filter(|&(&tag, _)| tag == ambiguous);
    if cells().count() <= MAX_CHANCE_FRACTIONS && cells().all(|(_, value)| (value * 1e3).round() % 10.0 != 0.0) {
        return false;
    }
    let has = |magnitude| {
        column.tags.iter().zip(&column.values).any(|(&tag, &value)| Magnitude::classify(tag, value) == magnitude)
    };
    has(Magnitude::BelowThousand) && !has(Magnitude::Ungrouped)
}

/// Multiplies out the ambiguous cells whose mark is not `decimal`.
fn scale_thousands(column: &mut Column, decimal: DecimalMark) {
    for (_, tag) in AMBIGUOUS_TAGS.into_iter().filter(|&(mark, _)| mark != decimal) {
        let cells = column.values.iter_mut().zip(&column.tags).filter(|(_, other)| **other == tag);
        cells.for_each(|(value, _)| *value = (*value * 1e3).round());
    }
}

fn read_months_first(column: &mut Column) {
    for row in (0..column.tags.len()).filter(|&row| column.tags[row] == Tag::EitherFirst) {
        column.values[row] = date::read_month_first(column.text(row).unwrap_or_default().trim());
    }
}

fn infer_dates(column: &mut Column, census: &Census, given: Option<DateOrder>) -> Fault {
    let proven = column.tags.iter().find_map(|tag| match tag {
        Tag::DayFirst => Some(DateOrder::DayFirst),
        Tag::MonthFirst => Some(DateOrder::MonthFirst),
        _ => None,
    });
    column.date_order = given.or(proven);
    match column.date_order {
        Some(DateOrder::DayFirst) => fault_at(column, Tag::MonthFirst, Cause::OtherDateOrder),
        Some(DateOrder::MonthFirst) => {
            read_months_first(column);
            fault_at(column, Tag::DayFirst, Cause::OtherDateOrder)
        }
        None if census.has(Tag::EitherFirst) => {
            column.is_format_open = true;
            // Locales that write dates with points put the day first.
            let is_dotted = |text: &str| text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('.');
            fault_at(column, Tag::EitherFirst, Cause::AmbiguousDate)
                .filter(|(row, _)| !column.text(*row).is_some_and(is_dotted))
        }
        None => None,
    }
}
