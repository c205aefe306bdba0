//! Reads a text file in batches, each split among all cores, so that its text is never held whole.

use crate::grid::{Format, Grid};
use crate::layout::Layout;
use crate::records::{Record, Records, SPACES};
use crate::share::RowPartitioner;
use crate::{Cause, DecimalMark, Note, ReadOptions, Result, Table, gslib, limits, separator};
use memchr::{memchr, memrchr2};
use rayon::prelude::*;
use std::io::Read;

const BATCH_BYTES: usize = 4 << 20;
const PIECE_BYTES: usize = 128 << 10;
/// Columns kept past the last that the first rows use, for remarks further down.
const SPARE_COLUMNS: usize = 8;

/// `source` gives UTF-8, or undecodable bytes in its place.
pub(crate) fn read(
    mut source: impl Read + Send,
    options: &ReadOptions,
    partitioner: &mut RowPartitioner,
) -> Result<Table> {
    let mut fill = |buffer: &mut Vec<u8>| source.by_ref().take(BATCH_BYTES as u64).read_to_end(buffer);
    let (mut batch, mut next) = (Vec::with_capacity(BATCH_BYTES), Vec::with_capacity(BATCH_BYTES));
    let mut is_last = fill(&mut batch)? < BATCH_BYTES;
    if memchr(0, &batch).is_some() {
        let advice = "save it as CSV in UTF-8, or for UTF-16 set the `encoding` option to utf-16le or utf-16be";
        return Err(
            Cause::Format(format!("not a text table, a workbook, Parquet or a NumPy .npy file; {advice}")).into()
        );
    }
    let head = if is_last { &batch } else { whole_lines(&batch) };
    limits::check((batch.len() - head.len()) as u64, BATCH_BYTES as u64 - 1, "bytes in the first line")?;
    let (separator, mut layout) = match gslib::find_layout(head).filter(|_| options.header.is_none()) {
        Some(layout) => (SPACES, layout),
        None => {
            let (separator, sample) = separator::choose(head);
            (separator, sample.layout(options.header)?)
        }
    };
    // Spreadsheets can pad rows with thousands of empty fields.
    layout.textual.truncate(layout.required + SPARE_COLUMNS);

    let mut above = Records::new(head, separator, 1);
    above.hash_row_width = layout.hash_row_width;
    let (mut start, mut line, mut comments) = (0, 1, 0);
    while let Some((at, record)) = above.read().filter(|(at, _)| *at < layout.first_line) {
        let is_below_header = layout.header_line.is_some_and(|header_line| at > header_line);
        comments += usize::from(is_below_header && matches!(record, Record::Comment(_)));
        (start, line) = (head.len() - above.rest.len(), above.line);
    }
    batch.drain(..start);

    let mut body =
        Body { grid: Grid::new(&layout), layout: &layout, partitioner, separator, line, comments, hash_row_count: 0 };
    let mut bytes = 0;
    while !is_last {
        let (used, read) = rayon::join(|| body.add(whole_lines(&batch)), || fill(&mut next));
        batch.drain(..used?);
        limits::check(batch.len() as u64, limits::ROW_BYTES, "bytes in a row; is a quote not closed?")
            .map_err(|cause| cause.at(body.line))?;
        is_last = read? < BATCH_BYTES;
        bytes += next.len() as u64;
        limits::check(bytes / body.partitioner.share.count.get() as u64, limits::TEXT_BYTES, "bytes of text")?;
        batch.append(&mut next);
    }
    if body.add(&batch)? < batch.len() {
        return Err(Cause::UnclosedQuote.at(body.line));
    }
    let Body { grid, comments, hash_row_count, .. } = body;
    layout.notes.extend((hash_row_count > 0).then_some(Note::HashRows(hash_row_count)));
    layout.notes.extend((comments > 0).then_some(Note::SkippedComments(comments)));
    let usual_mark = if separator == b';' { DecimalMark::Comma } else { DecimalMark::Point };
    grid.finish(
        layout,
        Format {
            description: separator::describe(separator).into(),
            usual_mark,
            in_rows: false,
            may_have_totals: true,
        },
        options,
    )
}

/// The text up to its last line end. A CR at the very end may be half of one.
fn whole_lines(text: &[u8]) -> &[u8] {
    let text = text.trim_suffix(b"\r");
    &text[..memrchr2(b'\n', b'\r', text).map_or(0, |end| end + 1)]
}

/// The rows read so far.
struct Body<'a> {
    grid: Grid,
    layout: &'a Layout,
    partitioner: &'a mut RowPartitioner,
    separator: u8,
    /// The next line to read.
    line: usize,
    comments: usize,
    hash_row_count: usize,
}

/// The rows of a stretch of text, with lines counted from 0.
struct Piece {
    grid: Grid,
    bytes: usize,
    lines: usize,
    comments: usize,
    hash_row_count: usize,
}

impl Body<'_> {
    /// Adds the rows that end within `text`, and returns how many bytes they took.
    fn add(&mut self, text: &[u8]) -> Result<usize> {
        // Pieces are cut at line ends, on the guess that those are not inside quotes.
        let size = PIECE_BYTES.max(256 * self.grid.columns.len());
        let mut stretches = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let end = rest.get(size..).and_then(|tail| memchr(b'\n', tail)).map_or(rest.len(), |at| size + at + 1);
            stretches.extend(rest.split_off(..end));
        }
        let pieces: Vec<_> = stretches.par_iter().map(|stretch| self.parse(stretch)).collect();
        let mut used = 0;
        for (piece, stretch) in pieces.into_iter().zip(stretches) {
            let bytes = self.accept(piece)?;
            used += bytes;
            if bytes < stretch.len() {
                // The guess was wrong, so the later pieces are void.
                return Ok(used + self.accept(self.parse(&text[used..]))?);
            }
        }
        Ok(used)
    }

    fn accept(&mut self, piece: Result<Piece, (usize, Cause)>) -> Result<usize> {
        let piece = piece.map_err(|(line, cause)| cause.at(self.line + line))?;
        self.partitioner.append_rows(piece.grid, self.line, &mut self.grid)?;
        self.line += piece.lines;
        self.comments += piece.comments;
        self.hash_row_count += piece.hash_row_count;
        Ok(piece.bytes)
    }

    fn parse(&self, text: &[u8]) -> Result<Piece, (usize, Cause)> {
        let (mut grid, mut comments) = (Grid::new(self.layout), 0);
        let mut records = Records::new(text, self.separator, 0);
        records.hash_row_width = self.layout.hash_row_width;
        while let Some((line, record)) = records.read() {
            match record {
                Record::Comment(_) => comments += 1,
                Record::Unfinished => break,
                Record::Broken => return Err((line, Cause::UnclosedQuote)),
                Record::Row { .. } => {
                    let (fields, expected) = (&records.fields, self.layout.required);
                    if fields.len() < expected || fields.iter().skip(grid.columns.len()).any(|field| !field.is_empty())
                    {
                        return Err((line, Cause::RowLength { expected, found: fields.len() }));
                    }
                    for (index, column) in grid.columns.iter_mut().enumerate() {
                        column.push_text(fields.get(index).map_or(&[], |field| field));
                    }
                    grid.lines.push(line);
                }
            }
        }
        Ok(Piece {
            grid,
            bytes: text.len() - records.rest.len(),
            lines: records.line,
            comments,
            hash_row_count: records.hash_row_count,
        })
    }
}
