//! Tests of the reader through its public interface.

mod benchmark_formats;
mod binary;
mod categories;
mod dialects;
mod errors;
mod later_files;
#[cfg(feature = "parquet")]
mod parquet_files;
mod properties;
mod public_data;
mod selecting;
mod shares;
mod workbooks;

use sparsegp_table::{Dataset, Error, ReadOptions, Selection, Table};

fn table(file: impl AsRef<[u8]>) -> Table {
    Table::from_bytes("data", file).unwrap()
}

fn load_with(file: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Dataset, Error> {
    Table::from_reader("data", file.as_ref(), options)?.into_dataset(&Selection::default())
}

fn load(file: impl AsRef<[u8]>) -> Result<Dataset, Error> {
    load_with(file, &ReadOptions::default())
}

fn inputs(names: &[&str]) -> Selection {
    Selection { inputs: names.iter().map(|&name| name.into()).collect(), ..Selection::default() }
}

fn names(data: &Dataset) -> Vec<&str> {
    data.inputs.iter().chain(&data.targets).map(|column| column.name.as_str()).collect()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let message = result.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
