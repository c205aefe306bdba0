//! Sizes past which a file is refused with [`Cause::TooLarge`].

use crate::Cause;
use std::io::Read;

/// Columns in a table.
pub const COLUMNS: u64 = 100_000;
/// Cells in a table.
pub const CELLS: u64 = 1_000_000_000;
/// Bytes in one row of a text file.
pub const ROW_BYTES: u64 = 8 << 20;
/// Bytes in a text file, after decompression.
pub const TEXT_BYTES: u64 = 32 << 30;
/// Bytes in a workbook.
pub const WORKBOOK_BYTES: u64 = 1 << 30;
/// Bytes in a Parquet, ARFF or LIBSVM file, which is held whole while it is read.
pub const BUFFERED_BYTES: u64 = 4 << 30;
/// Zeros that are added to make a sparse file, or the indicators of categorical inputs, dense.
pub const IMPLICIT_ZEROS: u64 = 250_000_000;
/// Levels of a categorical input.
pub const LEVELS: usize = 1000;
/// Levels of a text column that is categorical without the `categorical` option.
pub const INFERRED_LEVELS: usize = 100;
/// Bytes in the header of a NumPy file.
pub const NPY_HEADER_BYTES: u64 = 10_000;

pub(crate) fn check(size: u64, limit: u64, what: &'static str) -> Result<(), Cause> {
    if size > limit { Err(Cause::TooLarge { what, limit }) } else { Ok(()) }
}

/// Checks the dense size of a matrix with `stored_count` explicit values, whose rows `share_count` processes divide.
pub(crate) fn check_dense(shape: (usize, usize), stored_count: usize, share_count: usize) -> Result<(), Cause> {
    let (row_count, column_count) = (shape.0 as u64, shape.1 as u64);
    let cell_count = row_count.saturating_mul(column_count);
    let (what, limit) = match share_count as u64 {
        _ if column_count > COLUMNS => ("columns", COLUMNS),
        shares if cell_count.saturating_sub(stored_count as u64) / shares > IMPLICIT_ZEROS => {
            ("added zeros", IMPLICIT_ZEROS)
        }
        shares if cell_count / shares > CELLS => ("cells", CELLS),
        _ => return Ok(()),
    };
    Err(Cause::DenseTooLarge { row_count, column_count, what, limit })
}

/// Reads all of `source`, which must have at most `limit` bytes.
pub(crate) fn read_whole(source: impl Read, limit: u64, what: &'static str) -> crate::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    check(bytes.len() as u64, limit, what)?;
    Ok(bytes)
}
