//! Tells formats apart by their first bytes, so that neither the file's name nor a pipe matters.

use crate::gzip::GzipReader;
use crate::share::RowPartitioner;
use crate::{ReadOptions, Result, Share, Table, arff, delimited, libsvm, limits, npy, workbook};
use std::io::{Cursor, Read};

type Source<'a> = Box<dyn Read + Send + 'a>;

const BINARY_HEAD_BYTES: u64 = limits::NPY_HEADER_BYTES + 12;
/// Enough for the comments above an ARFF header.
const TEXT_HEAD_BYTES: u64 = 256 << 10;

pub(crate) fn read(source: Source, options: &ReadOptions, share: Share) -> Result<Table> {
    let (mut head, mut source) = peek(source, BINARY_HEAD_BYTES)?;
    if head.starts_with(b"\x1f\x8b") {
        (head, source) = peek(Box::new(GzipReader::new(source)), BINARY_HEAD_BYTES)?;
    }
    let mut partitioner = RowPartitioner::new(share);
    let table = if head.starts_with(b"\x93NUMPY") {
        npy::read(&head, source, options, &mut partitioner)
    } else if head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0") {
        workbook::read(source, options, &mut partitioner)
    } else if head.starts_with(b"PAR1") && head.contains(&0) {
        // A text file may start with a column named PAR1, but has no zero byte.
        cfg_select! {
            feature = "parquet" => crate::parquet::read(source, options, &mut partitioner),
            _ => Err(crate::Cause::Format("reading Parquet needs the Cargo feature `parquet`".into()).into()),
        }
    } else {
        read_text(source, options, &mut partitioner)
    };
    partitioner.finish(table?)
}

fn read_text(source: Source, options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(options.encoding.map(|encoding| encoding.0))
        .utf8_passthru(options.encoding.is_none())
        .bom_override(true)
        .strip_bom(true)
        .build(source);
    let (head, source) = peek(Box::new(decoded), TEXT_HEAD_BYTES)?;
    let read_whole = |source| limits::read_whole(source, limits::BUFFERED_BYTES, "bytes in an ARFF or LIBSVM file");
    if arff::is_arff(&head) {
        arff::read(&read_whole(source)?, options, partitioner)
    } else if libsvm::is_libsvm(&head, head.len() as u64 == TEXT_HEAD_BYTES) {
        libsvm::read(&read_whole(source)?, options, partitioner)
    } else {
        delimited::read(source, options, partitioner)
    }
}

fn peek(mut source: Source, byte_count: u64) -> Result<(Vec<u8>, Source)> {
    let mut head = Vec::new();
    source.by_ref().take(byte_count).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(source))))
}
