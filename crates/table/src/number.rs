//! Numbers as programs and locales write them.

use crate::cell::Tag;

/// The decimal digits that an `f64` always holds.
pub(crate) const EXACT_DIGITS: usize = 15;

/// Reads a number as programs write it: `-1.5e3`, `nan`, `inf`.
#[inline]
pub(crate) fn read_plain(text: &[u8]) -> Option<(Tag, f64)> {
    let value = fast_float2::parse(text).ok()?;
    let tag = match text.iter().position(|&byte| byte == b'.') {
        None => Tag::Number,
        Some(at) if text.len() == at + 4 && is_grouped(unsigned(text), b'.') => Tag::MaybePoint,
        Some(_) => Tag::Point,
    };
    Some((tag, value))
}

fn unsigned(text: &[u8]) -> &[u8] {
    if let [b'-' | b'+', rest @ ..] = text { rest } else { text }
}

/// Whether these are digits in groups of three, like 12,345,678.
fn is_grouped(digits: &[u8], mark: u8) -> bool {
    let mut groups = digits.split(|&byte| byte == mark);
    matches!(groups.next(), Some(first @ [b'1'..=b'9', ..]) if first.len() <= 3)
        && groups.all(|group| group.len() == 3)
        && digits.iter().all(|&byte| byte == mark || byte.is_ascii_digit())
}

/// Reads a number with a decimal comma, grouped thousands, a typographic minus or Fortran's exponent.
pub(crate) fn read_local(text: &[u8]) -> Option<(Tag, f64)> {
    let mut buffer = [0; 64];
    let mut length = 0;
    let mut rest = text;
    while !rest.is_empty() {
        (*buffer.get_mut(length)?, rest) = match rest {
            [byte @ (b'0'..=b'9' | b'.' | b',' | b'-' | b'+' | b'e' | b'E'), rest @ ..] => (*byte, rest),
            [b'D', rest @ ..] if matches!(rest, [b'+' | b'-', ..]) && text.contains(&b'.') => (b'e', rest),
            // U+2212 minus; then apostrophes, and no-break and thin spaces, which only ever group thousands.
            [0xe2, 0x88, 0x92, rest @ ..] => (b'-', rest),
            [b'\'', rest @ ..] | [0xc2, 0xa0, rest @ ..] | [0xe2, 0x80, 0x89 | 0x99 | 0xaf, rest @ ..] => (b'_', rest),
            _ => return None,
        };
        length += 1;
    }
    let text = &mut buffer[..length];
    let is_mark = |byte: &u8| matches!(byte, b'.' | b',' | b'_');
    let (Some(first), Some(last)) = (text.iter().position(is_mark), text.iter().rposition(is_mark)) else {
        return finite(read_plain(text)?);
    };
    let (group, mark) = (text[first], text[last]);
    if first == last && mark != b'_' {
        text[last] = b'.';
        return finite(match (read_plain(text)?, mark) {
            ((Tag::MaybePoint, value), b',') => (Tag::MaybeComma, value),
            ((_, value), b',') => (Tag::Comma, value),
            (read, _) => read,
        });
    }
    let (whole, tag) = match (group, mark) {
        (b'_', b'_') => (length, Tag::Number),
        (b',', b',') => (length, Tag::GroupedPoint),
        (b'.', b'.') => (length, Tag::GroupedComma),
        (b',', b'.') => (last, Tag::GroupedPoint),
        (b'.', b',') => (last, Tag::GroupedComma),
        (_, b'.') => (last, Tag::Point),
        (_, b',') => (last, Tag::Comma),
        _ => return None,
    };
    is_grouped(unsigned(&text[..whole]), group).then_some(())?;
    let plain: Vec<u8> =
        text.iter().filter(|&&byte| byte != group).map(|&byte| if byte == b',' { b'.' } else { byte }).collect();
    finite((tag, read_plain(&plain)?.1))
}

fn finite((tag, value): (Tag, f64)) -> Option<(Tag, f64)> {
    Some(if value.is_finite() { (tag, value) } else { (Tag::Missing, f64::NAN) })
}

/// Whether printing the number would lose what may be an identifier or a label: `007`, `+1`, or more digits than an `f64` holds.
#[inline]
pub(crate) fn is_identifier(text: &[u8]) -> bool {
    text.len() > EXACT_DIGITS || matches!(text, [b'0', b'0'..=b'9', ..] | [b'+', ..])
}

/// What a number without a mark shows about `1.500` in the same column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Magnitude {
    Uninformative,
    /// Like 800, which a column of grouped thousands would also hold.
    BelowThousand,
    /// Like 1500, which shows that thousands are not grouped.
    Ungrouped,
}

impl Magnitude {
    pub fn classify(tag: Tag, value: f64) -> Self {
        match value.abs() {
            _ if tag != Tag::Number => Self::Uninformative,
            10.0..1000.0 => Self::BelowThousand,
            1000.0.. => Self::Ungrouped,
            _ => Self::Uninformative,
        }
    }
}
