//! Shows how a data file reads: `show FILE [--drop-missing] [--summary] [INPUT...]`.
//!
//! The selected numbers go to standard output as CSV, unless `--summary` is given, and the notes to standard error.

use sparsegp_table::{ColumnSpec, Selection, Table, csv_text};
use std::io::Write;
use std::process::ExitCode;

fn show() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, words): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    if let Some(flag) = flags.iter().find(|flag| !["--drop-missing", "--summary"].contains(&flag.as_str())) {
        return Err(format!("unknown flag {flag}").into());
    }
    let has = |flag| flags.iter().any(|given| given == flag);
    let (path, inputs) = words.split_first().ok_or("usage: show FILE [--drop-missing] [--summary] [INPUT...]")?;
    let selection = Selection { inputs: inputs.to_vec(), drop_missing: has("--drop-missing"), ..Selection::default() };
    let data = Table::read(path)?.into_dataset(&selection)?;
    data.notes.iter().for_each(|note| eprintln!("{note}"));
    if has("--summary") {
        return Ok(());
    }

    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    let names = data.inputs.iter().chain(&data.targets).flat_map(ColumnSpec::list_matrix_names);
    let names: Vec<_> = names.map(|name| csv_text(&name).into_owned()).collect();
    writeln!(out, "{}", names.join(","))?;
    let columns: Vec<_> = data.x.chunks(data.n_rows()).chain(data.y.chunks(data.n_rows())).collect();
    for row in 0..data.n_rows() {
        let cells: Vec<_> = columns.iter().map(|column| column[row].to_string()).collect();
        writeln!(out, "{}", cells.join(","))?;
    }
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    show().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
