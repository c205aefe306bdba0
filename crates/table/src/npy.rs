//! Reads a NumPy `.npy` array of one or two dimensions.

use crate::grid::{Format, Grid};
use crate::layout::Layout;
use crate::share::RowPartitioner;
use crate::{Cause, Error, ReadOptions, Result, Table, limits};
use npyz::{DType, NpyFile, Order, TypeChar};
use std::io::{self, BufRead, BufReader, Read};

/// `head` is a copy of the first bytes of `source`.
pub(crate) fn read(
    head: &[u8],
    source: impl Read,
    options: &ReadOptions,
    partitioner: &mut RowPartitioner,
) -> Result<Table> {
    // npyz allocates what the header's length claims, and multiplies the shape out unchecked.
    let header_bytes = match *head {
        [_, _, _, _, _, _, 1, _, a, b, ..] => u32::from_le_bytes([a, b, 0, 0]),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => u32::from_le_bytes([a, b, c, d]),
        _ => 0,
    };
    limits::check(header_bytes.into(), limits::NPY_HEADER_BYTES, "bytes in a NumPy header")?;
    // Its parser backtracks over nested brackets, and a plain array has only two pairs.
    let brackets = head.iter().skip(10).take(header_bytes as usize).filter(|byte| b"([{".contains(byte)).count();
    if brackets > 4 {
        return Err(Cause::Format("the array has named fields; save a plain array of numbers".into()).into());
    }
    let mut source = BufReader::with_capacity(1 << 16, source);
    let borrowed_source = &mut source;
    let open = std::panic::AssertUnwindSafe(move || NpyFile::new(borrowed_source));
    let file =
        std::panic::catch_unwind(open).unwrap_or_else(|_| Err(io::Error::other("absurd shape"))).map_err(damaged)?;
    let (rows, width) = match *file.shape() {
        [rows] => (rows, 1),
        [rows, width] => (rows, width),
        ref shape => return Err(Cause::Format(format!("the array has {} dimensions, not 1 or 2", shape.len())).into()),
    };
    limits::check(width, limits::COLUMNS, "columns")?;
    limits::check((rows / partitioner.share.count.get() as u64).saturating_mul(width.max(1)), limits::CELLS, "cells")?;
    let width = width as usize;
    partitioner.rows = if width == 0 { 0 } else { rows as usize };

    let layout = Layout::new(None, width);
    let mut grid = Grid::new(&layout);
    let dtype = file.dtype();
    let scalar = if let DType::Plain(scalar) = &dtype { Some((scalar.type_char(), scalar.size_field())) } else { None };
    match scalar {
        Some((TypeChar::Float, 8)) => fill(file, &mut grid, partitioner, |value: f64| value),
        Some((TypeChar::Float, 4)) => fill::<f32>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Int, 8)) => fill(file, &mut grid, partitioner, |value: i64| value as f64),
        Some((TypeChar::Int, 4)) => fill::<i32>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Int, 2)) => fill::<i16>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Int, 1)) => fill::<i8>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Uint, 8)) => fill(file, &mut grid, partitioner, |value: u64| value as f64),
        Some((TypeChar::Uint, 4)) => fill::<u32>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Uint, 2)) => fill::<u16>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Uint, 1)) => fill::<u8>(file, &mut grid, partitioner, f64::from),
        Some((TypeChar::Bool, 1)) => fill::<bool>(file, &mut grid, partitioner, f64::from),
        _ => Err(Cause::Format(format!("the array's type is {}; save it with .astype(float)", dtype.descr())).into()),
    }?;
    grid.lines = (1..=partitioner.rows).filter(|line| partitioner.share.holds(line - 1)).collect();
    let table = grid.finish(layout, Format::for_programs("NumPy array", true), options)?;
    // Reading to the end also makes gzip verify its checksum.
    if !source.fill_buf()?.is_empty() {
        return Err(Cause::Format(
            "the NumPy file has a second array or other data after its array; save one array, from numpy.column_stack"
                .into(),
        )
        .into());
    }
    Ok(table)
}

fn damaged(reason: impl std::fmt::Display) -> Error {
    let reason = crate::error::excerpt(&reason.to_string());
    Cause::Format(format!("the NumPy file is damaged or cut short: {reason:?}")).into()
}

/// Grows the columns as values arrive, so that a header's claim reserves no memory.
fn fill<T: npyz::Deserialize>(
    file: NpyFile<impl Read>,
    grid: &mut Grid,
    partitioner: &RowPartitioner,
    to_f64: impl Fn(T) -> f64,
) -> Result<()> {
    let (by_column, mut row, mut column) = (file.order() == Order::Fortran, 0, 0);
    for value in file.data::<T>().map_err(damaged)? {
        let value = value.map_err(damaged)?;
        if partitioner.share.holds(row) {
            grid.columns[column].push_number(to_f64(value));
        }
        (row, column) = match by_column {
            true if row + 1 == partitioner.rows => (0, column + 1),
            true => (row + 1, column),
            false if column + 1 == grid.columns.len() => (row + 1, 0),
            false => (row, column + 1),
        };
    }
    Ok(())
}
