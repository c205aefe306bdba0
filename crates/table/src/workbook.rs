//! Reads a sheet of an Excel or OpenDocument workbook.

use crate::cell::is_comment;
use crate::grid::{Format, Grid};
use crate::layout::{SAMPLE_ROWS, Sample};
use crate::names::Names;
use crate::row::Row;
use crate::share::RowPartitioner;
use crate::{Cause, DecimalMark, Error, Note, ReadOptions, Result, Table, format_date, limits};
use calamine::{Data, ExcelDateTime, ExcelDateTimeType, Range, Reader, SheetType, SheetVisible};
use std::io::{Cursor, Read};

/// The serial number of 1970-01-01 in each of Excel's date systems.
const UNIX_EPOCH_SERIAL_1900: f64 = 25_569.0;
const UNIX_EPOCH_SERIAL_1904: f64 = 24_107.0;
/// The first serial number that is past the year 9999 in either system.
const CLAMPED_SERIAL: f64 = 2_957_004.0;

pub(crate) fn read(source: impl Read, options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    let bytes = limits::read_whole(source, limits::WORKBOOK_BYTES, "bytes in a workbook")?;
    // calamine indexes by what the file says, and so can panic on a damaged one.
    let (name, range) = std::panic::catch_unwind(|| choose_sheet(&bytes, options.sheet.as_deref()))
        .unwrap_or_else(|_| Err(unreadable("it is damaged")))?;
    read_sheet(&name, &range, options, partitioner).map_err(|error| Error { in_rows: true, ..error })
}

fn unreadable(reason: impl std::fmt::Display) -> Error {
    Cause::Format(format!(
        "not a readable workbook ({reason}); if it is an archive or has a password, save the table as CSV"
    ))
    .into()
}

fn choose_sheet(bytes: &[u8], expected: Option<&str>) -> Result<(String, Range<Data>)> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let mut open = |name: &str| Ok::<_, Error>((name.to_owned(), workbook.worksheet_range(name).map_err(unreadable)?));
    if let Some(expected) = expected {
        let index = Names::new("sheet", sheets.iter().map(|sheet| sheet.name.as_str())).by_name_or_number(expected)?;
        return open(&sheets[index].name);
    }
    let (mut names, mut chosen) = (Vec::new(), None);
    for sheet in
        sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
    {
        let (name, range) = open(&sheet.name)?;
        if sample(&range).rows.iter().any(Row::has_value) {
            names.push(name.clone());
            chosen = Some((name, range));
        }
    }
    if names.len() > 1 { Err(Cause::SeveralSheets(names).into()) } else { chosen.ok_or(Cause::NoRows.into()) }
}

fn text(cell: &Data) -> String {
    match cell {
        // calamine clamps a serial outside Excel's calendar, which other programs write, to the nearest end.
        Data::DateTime(moment) if moment.is_datetime() && !(0.0..CLAMPED_SERIAL).contains(&moment.as_f64()) => {
            let is_1904 = *moment == ExcelDateTime::new(moment.as_f64(), ExcelDateTimeType::DateTime, true);
            let days = moment.as_f64() - if is_1904 { UNIX_EPOCH_SERIAL_1904 } else { UNIX_EPOCH_SERIAL_1900 };
            format_date(days).unwrap_or_else(|| "#NUM!".into())
        }
        Data::DateTime(moment) if moment.is_datetime() => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
            let time = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
            match time.as_str() {
                _ if (0.0..1.0).contains(&moment.as_f64()) => time,
                "00:00:00" => date,
                _ => format!("{date}T{time}"),
            }
        }
        _ => cell.to_string().trim().to_owned(),
    }
}

/// The rows that are not blank, with their numbers in the sheet.
fn rows(range: &Range<Data>) -> impl Iterator<Item = (usize, &[Data])> {
    let is_blank =
        |cell: &Data| matches!(cell, Data::Empty) || matches!(cell, Data::String(text) if text.trim().is_empty());
    let first = range.start().map_or(0, |start| start.0 as usize) + 1;
    (first..).zip(range.rows()).filter(move |(_, cells)| !cells.iter().all(is_blank))
}

fn is_comment_row(cells: &[Data]) -> bool {
    let [Data::String(text), rest @ ..] = cells else { return false };
    is_comment(text.as_bytes()) && rest.iter().all(|cell| *cell == Data::Empty)
}

fn sample(range: &Range<Data>) -> Sample {
    let rows = rows(range).filter(|(_, cells)| !is_comment_row(cells)).take(SAMPLE_ROWS);
    Sample::new(rows.map(|(line, cells)| Row::new(line, cells.iter().map(text).collect(), false)).collect(), None)
}

fn read_sheet(
    name: &str,
    range: &Range<Data>,
    options: &ReadOptions,
    partitioner: &mut RowPartitioner,
) -> Result<Table> {
    let mut layout = sample(range).layout(options.header)?;
    let (mut grid, mut comments) = (Grid::new(&layout), 0);
    for (line, cells) in rows(range).filter(|(line, _)| *line >= layout.first_line) {
        if is_comment_row(cells) {
            comments += 1;
            continue;
        }
        grid.lines.push(line);
        for (column, cell) in grid.columns.iter_mut().zip(cells) {
            match cell {
                Data::Float(value) => column.push_number(*value),
                _ => column.push_text(text(cell).as_bytes()),
            }
        }
    }
    layout.notes.extend((comments > 0).then_some(Note::SkippedComments(comments)));
    let mut selected = Grid::new(&layout);
    partitioner.append_rows(grid, 0, &mut selected)?;
    selected.finish(
        layout,
        Format {
            description: format!("sheet {name:?}"),
            usual_mark: DecimalMark::Point,
            in_rows: true,
            may_have_totals: true,
        },
        options,
    )
}
