//! Reads an Apache Parquet file, a row group at a time.

mod values;
mod zstd;

use crate::column::DeclaredType;
use crate::error::excerpt;
use crate::grid::{Format, Grid};
use crate::layout::Layout;
use crate::share::RowPartitioner;
use crate::{Cause, Error, ReadOptions, Result, Table, limits};
use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::PageReader;
use parquet::column::reader::get_column_reader;
use parquet::file::metadata::{ColumnChunkMetaData, FileMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use rayon::prelude::*;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use values::ValueType;

pub(crate) fn read(source: impl Read, options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    let bytes = limits::read_whole(source, limits::BUFFERED_BYTES, "bytes in a Parquet file")?;
    // The decoders index by what the file says, and so can panic on a damaged one.
    catch_unwind(AssertUnwindSafe(|| read_row_groups(Arc::new(bytes.into()), options, partitioner)))
        .unwrap_or_else(|_| Err(report_damage("it is damaged")))
}

fn report_damage(reason: impl std::fmt::Display) -> Error {
    Cause::Format(format!("not a readable Parquet file ({})", excerpt(&reason.to_string()))).into()
}

/// The names of the columns in which pandas stored its index.
fn list_index_columns(metadata: &FileMetaData) -> Option<Vec<String>> {
    let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == "pandas")?;
    let description: serde_json::Value = serde_json::from_str(entry.value.as_ref()?).ok()?;
    Some(description["index_columns"].as_array()?.iter().filter_map(|name| Some(name.as_str()?.into())).collect())
}

/// The index in the file and the name of each column. pandas stores its index last, where it would be taken for the
/// target, so it is put first and left unnamed as in pandas' CSV files.
fn order_columns(metadata: &FileMetaData) -> Vec<(usize, String)> {
    let index_names = list_index_columns(metadata).unwrap_or_default();
    let is_unnamed = |name: &str| name.starts_with("__index_level_");
    let names = metadata.schema_descr().columns().iter().map(|column| match column.max_rep_level() {
        0 => column.path().string(),
        _ => column.path().parts()[0].clone(),
    });
    let mut columns: Vec<_> = names.enumerate().collect();
    columns.sort_by_key(|(_, name)| !is_unnamed(name) && !index_names.contains(name));
    columns.iter_mut().filter(|(_, name)| is_unnamed(name)).for_each(|(_, name)| name.clear());
    columns
}

fn open_pages(file: &Arc<Bytes>, chunk: &ColumnChunkMetaData, row_count: usize) -> Result<Box<dyn PageReader>> {
    let open = |chunk: &_| SerializedPageReader::new(file.clone(), chunk, row_count, None).map_err(report_damage);
    Ok(match chunk.compression() {
        Compression::BROTLI(_) | Compression::LZO => {
            let advice = "write the file with snappy, zstd, gzip or lz4";
            return Err(Cause::Format(format!("Parquet's brotli and lzo compression are not read; {advice}")).into());
        }
        Compression::ZSTD(_) => {
            let raw = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build();
            Box::new(zstd::ZstdPages::new(open(&raw.map_err(report_damage)?)?, chunk.uncompressed_size()))
        }
        _ => Box::new(open(chunk)?),
    })
}

fn read_row_groups(file: Arc<Bytes>, options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&*file).map_err(report_damage)?;
    let schema = metadata.file_metadata().schema_descr();
    let (indices, names): (Vec<_>, Vec<_>) = order_columns(metadata.file_metadata()).into_iter().unzip();
    let count_rows = |rows: i64| usize::try_from(rows).map_err(report_damage);
    let row_counts: Vec<_> =
        metadata.row_groups().iter().map(|group| count_rows(group.num_rows())).collect::<Result<_>>()?;
    let total_rows = row_counts.iter().fold(0, |total: usize, count| total.saturating_add(*count));
    limits::check_dense((total_rows, names.len()), usize::MAX, partitioner.share.count.get())?;

    let types: Vec<_> = indices.iter().map(|&index| ValueType::of(&schema.column(index))).collect();
    let declared_types: Vec<_> = types.iter().map(ValueType::get_declared_type).collect();
    if declared_types.iter().all(|declared| matches!(declared, DeclaredType::Unsupported(_))) {
        return Err(Cause::Format("no column holds single numbers, dates or strings".into()).into());
    }
    let layout = Layout::from_schema(names, declared_types);
    let mut grid = Grid::new(&layout);
    for (group, row_count) in metadata.row_groups().iter().zip(row_counts) {
        let mut piece = Grid::new(&layout);
        piece.columns.par_iter_mut().zip(&indices).zip(&types).try_for_each(|((column, &index), value_type)| {
            let descriptor = schema.column(index);
            let reader = get_column_reader(descriptor.clone(), open_pages(&file, group.column(index), row_count)?);
            value_type.read_chunk(reader, (row_count, descriptor.max_def_level()), column).map_err(report_damage)
        })?;
        piece.lines = (1..=row_count).collect();
        partitioner.append_rows(piece, partitioner.rows, &mut grid)?;
    }
    grid.finish(layout, Format::for_programs("Parquet", true), options)
}
