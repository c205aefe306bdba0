//! Splits text into rows of fields.
//!
//! CSV libraries take one separator byte and a quote only directly after it. This also has to take runs of spaces,
//! padding before a quote and comments that hold stray quotes, and to report a quote that is never closed.

use crate::cell::{self, is_comment};
use memchr::{memchr, memchr2};
use std::borrow::Cow;

/// As a separator, stands for any run of spaces and tabs.
pub(crate) const SPACES: u8 = b' ';

pub(crate) enum Record<'a> {
    /// A row, whose fields are in [`Records::fields`].
    Row { starts_quoted: bool },
    /// What follows a `#`.
    Comment(&'a [u8]),
    /// The text ends inside quotes. The reader stays at the start of that row.
    Unfinished,
    /// Quotes span lines and end in the middle of a field, so a stray one has swallowed rows.
    Broken,
}

pub(crate) struct Records<'a> {
    /// The text not yet read.
    pub rest: &'a [u8],
    /// The line on which `rest` starts.
    pub line: usize,
    /// The trimmed fields of the last row.
    pub fields: Vec<Cow<'a, [u8]>>,
    separator: u8,
    /// The number of fields with which a line like `#12,0.5` is a row and not a comment.
    pub hash_row_width: Option<usize>,
    /// How many such rows were read.
    pub hash_row_count: usize,
}

/// The first line, and what follows its ending: LF, CRLF or CR.
fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    match memchr2(b'\n', b'\r', text) {
        Some(end) => (&text[..end], &text[end + 1 + usize::from(text[end..].starts_with(b"\r\n"))..]),
        None => (text, &[]),
    }
}

/// Each line without its outer spaces, and its number from 1.
pub(crate) fn split_lines(mut text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    (1..).zip(std::iter::from_fn(move || {
        let (line, rest) = (!text.is_empty()).then(|| split_line(text))?;
        text = rest;
        Some(line.trim_ascii())
    }))
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], separator: u8, line: usize) -> Self {
        Self { rest: text, line, fields: Vec::new(), separator, hash_row_width: None, hash_row_count: 0 }
    }

    /// Returns true if `text`, which follows a `#`, continues a first field and has a row's fields with some value.
    fn is_hash_row(&self, text: &[u8]) -> bool {
        self.hash_row_width.is_some_and(|width| {
            let mut row = Records::new(text, self.separator, 0);
            !text.starts_with(b" ")
                && matches!(row.read(), Some((_, Record::Row { .. })))
                && row.fields.len() == width
                && row.fields[1..].iter().any(|field| cell::read(field).0.is_value())
        })
    }

    /// The next record that is not blank, and its line.
    pub fn read(&mut self) -> Option<(usize, Record<'a>)> {
        while !self.rest.is_empty() {
            let number = self.line;
            let (line, rest) = split_line(self.rest);
            let trimmed = line.trim_ascii_start();
            self.fields.clear();
            let mut comment = is_comment(trimmed) && !(self.separator == b'\t' && line.starts_with(b"\t"));
            if comment && self.is_hash_row(&trimmed[1..]) {
                comment = false;
                self.hash_row_count += 1;
            }
            if comment || memchr(b'"', line).is_none() {
                (self.rest, self.line) = (rest, number + 1);
                if comment {
                    return Some((number, Record::Comment(&trimmed[1..])));
                }
                self.split_plain(line);
            } else if let Err(record) = self.split_quoted() {
                return Some((number, record));
            }
            // 0x1a is the end-of-file mark of old DOS programs.
            if self.fields.iter().any(|field| !matches!(**field, [] | [0x1a])) {
                return Some((number, Record::Row { starts_quoted: trimmed.starts_with(b"\"") }));
            }
        }
        None
    }

    fn split_plain(&mut self, line: &'a [u8]) {
        if self.separator == SPACES {
            self.fields.extend(split_words(line).map(Cow::from));
            return;
        }
        let mut start = 0;
        for end in memchr::memchr_iter(self.separator, line).chain([line.len()]) {
            self.fields.push(line[start..end].trim_ascii().into());
            start = end + 1;
        }
    }

    fn split_quoted(&mut self) -> Result<(), Record<'a>> {
        let separator = self.separator;
        let is_padding = |byte: &&u8| matches!(byte, b' ' | b'\t') && (separator == SPACES || **byte != separator);
        let ends_field =
            |byte: &u8| *byte == separator || matches!(byte, b'\n' | b'\r') || (separator == SPACES && *byte == b'\t');
        let (mut rest, mut lines) = (self.rest, 1);
        loop {
            rest = &rest[rest.iter().take_while(is_padding).count()..];
            let quoted = if rest.starts_with(b"\"") { closing_quote(rest).ok_or(Record::Unfinished)? + 1 } else { 0 };
            let end = rest[quoted..].iter().position(ends_field).map_or(rest.len(), |at| quoted + at);
            let field = rest[..end].trim_ascii();
            let inner_lines = count_line_ends(&rest[..quoted]);
            if quoted > 0 && field.len() == quoted {
                self.fields.push(unescape(field[1..quoted - 1].trim_ascii()));
            } else if inner_lines > 0 {
                return Err(Record::Broken);
            } else if !field.is_empty() || separator != SPACES {
                self.fields.push(field.into());
            }
            lines += inner_lines;
            rest = &rest[end..];
            if matches!(rest, [] | [b'\n' | b'\r', ..]) {
                (self.rest, self.line) = (split_line(rest).1, self.line + lines);
                return Ok(());
            }
            rest = &rest[1..];
        }
    }
}

fn count_line_ends(text: &[u8]) -> usize {
    (0..text.len()).filter(|&at| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))).count()
}

fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr(b'"', &text[at..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if text.contains(&b'"') {
        String::from_utf8_lossy(text).replace("\"\"", "\"").into_bytes().into()
    } else {
        text.into()
    }
}

/// The fields of a line that runs of white space separate.
pub(crate) fn split_words(line: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty())
}
