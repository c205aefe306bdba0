//! Results as CSV. Numbers are written with every digit, so they read back exactly.

use std::collections::HashSet;
use std::io::{self, Write};

use rayon::prelude::*;
use sparsegp::tabular::{ResultColumns, TableRows};
use sparsegp_table::{Cell, Table, csv_text};

/// About how many fields one thread formats at a time.
const FIELDS_PER_TASK: usize = 1 << 15;

/// The header. Results keep their names, so an echoed column that has one of them gives way.
pub fn header<'a>(echoed: impl Iterator<Item = &'a str> + Clone, results: &'a [String]) -> String {
    let reserved: HashSet<&str> = results.iter().map(String::as_str).collect();
    let taken: HashSet<&str> = echoed.clone().chain(reserved.iter().copied()).collect();
    let free_name = |name: &str| {
        let mut free = name.to_owned();
        while reserved.contains(name) && taken.contains(free.as_str()) {
            free.insert_str(0, "query_");
        }
        free
    };
    let names = echoed.map(free_name).chain(results.iter().cloned());
    names.map(|name| csv_text(&name).into_owned()).collect::<Vec<_>>().join(",") + "\n"
}

/// Writes each query's own cells from `table`, and then its results.
pub fn write_results(
    out: &mut dyn Write,
    (table, queries): (&Table, &TableRows),
    results: &ResultColumns,
) -> io::Result<()> {
    out.write_all(header(table.columns().iter().map(|column| column.name()), results.names()).as_bytes())?;
    let (result_count, columns) = (results.names().len(), queries.dataset().list_columns(table));
    let format = |rows: &[(usize, usize)]| {
        let (mut text, mut digits) = (Vec::new(), zmij::Buffer::new());
        for &(row, table_row) in rows {
            for cell in columns.iter().map(|column| column.cell(table_row)) {
                match cell {
                    Cell::Number(_) => write!(text, "{cell},")?,
                    _ => write!(text, "{},", cell.to_csv())?,
                }
            }
            for index in 0..result_count {
                match results.get_cell(row, index) {
                    Cell::Number(number) => text.extend(digits.format(number).as_bytes()),
                    cell => text.extend(cell.to_csv().as_bytes()),
                }
                text.push(if index + 1 < result_count { b',' } else { b'\n' });
            }
        }
        Ok(text)
    };
    let rows: Vec<(usize, usize)> = queries.dataset().rows_in(table).enumerate().collect();
    let task_rows = FIELDS_PER_TASK.div_ceil(table.columns().len() + result_count);
    for round in rows.chunks(4 * rayon::current_num_threads() * task_rows) {
        let texts: Vec<Vec<u8>> = round.par_chunks(task_rows).map(format).collect::<io::Result<_>>()?;
        texts.iter().try_for_each(|text| out.write_all(text))?;
    }
    Ok(())
}
