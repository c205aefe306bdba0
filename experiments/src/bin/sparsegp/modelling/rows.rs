//! Reading tables, and telling the user what was unusual about them.

use std::path::Path;

use anyhow::Result;
use sparsegp::Schema;
use sparsegp::tabular::{Columns, TableRows};
use sparsegp_experiments::Progress;
use sparsegp_table::{ReadOptions, Share, Table};

use crate::console::Console;
use crate::reading::Reading;

pub fn read_table(path: &Path, reading: &Reading, console: &Console) -> Result<Table> {
    read_share(path, reading, Share::ALL, console)
}

pub fn read_share(path: &Path, reading: &Reading, share: Share, console: &Console) -> Result<Table> {
    // A bar would draw over rows that are being typed.
    if !super::is_standard_stream(path) {
        console.step("reading", 0.0);
    }
    let Reading { decimal, date_order, header, encoding, .. } = *reading;
    Ok(Table::read_share(
        path,
        &ReadOptions { sheet: reading.sheet.clone(), decimal, date_order, header, encoding },
        share,
    )?)
}

pub fn select_rows(
    schema: &Schema,
    table: &Table,
    columns: Columns,
    reading: &Reading,
    console: &Console,
) -> Result<TableRows> {
    let rows = schema.select_rows(table, columns, reading.drop_missing)?;
    rows.warnings().iter().for_each(|warning| console.warn(warning));
    Ok(rows)
}
