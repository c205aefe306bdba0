//! OpenDocument and binary Excel workbooks, put together here from their parts.

use crate::*;
use std::io::{Cursor, Write};

fn archive(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in parts {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn opendocument_with_dates_repeated_cells_and_padding() {
    let cell = |attributes: &str, shown: &str| {
        format!("<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>")
    };
    let word = |text| cell(r#"office:value-type="string""#, text);
    let date = |text| cell(&format!(r#"office:value-type="date" office:date-value="{text}""#), "shown otherwise");
    let number = |value, times| {
        cell(
            &format!(r#"table:number-columns-repeated="{times}" office:value-type="float" office:value="{value}""#),
            "0",
        )
    };
    let padding = r#"<table:table-cell table:number-columns-repeated="16000"/>"#;
    let rows = [
        [word("t"), word("x"), word("y")].concat(),
        date("2024-01-31T18:00:00") + &number(1.234, 2),
        date("2024-02-01") + &number(0.5, 1) + &number(7.0, 1),
    ];
    let rows = rows.map(|cells| format!("<table:table-row>{cells}{padding}</table:table-row>")).concat();
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="Data">{rows}<table:table-row table:number-rows-repeated="1048000">{padding}</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let file = archive(&[
        ("mimetype", b"application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", b"<manifest:manifest/>"),
        ("content.xml", content.as_bytes()),
    ]);
    let data = load(file).unwrap();
    assert_eq!(names(&data), ["t", "x", "y"]);
    assert_eq!((data.x, data.y), (vec![19753.75, 19754.0, 1.234, 0.5], vec![1.234, 7.0]));
}

/// A short record of the binary format: its type in groups of seven bits, its length, and its fields.
fn record(kind: u16, fields: &[&[u8]]) -> Vec<u8> {
    let kind = if kind < 128 { vec![kind as u8] } else { vec![kind as u8 | 128, (kind >> 7) as u8] };
    [kind, vec![fields.concat().len() as u8], fields.concat()].concat()
}

fn wide(text: &str) -> Vec<u8> {
    (text.len() as u32).to_le_bytes().into_iter().chain(text.encode_utf16().flat_map(u16::to_le_bytes)).collect()
}

#[test]
fn binary_excel_with_whole_and_fractional_numbers() {
    let row = |index: u32| record(0, &[&index.to_le_bytes()]);
    let cell = |kind, column: u32, value: &[u8]| record(kind, &[&column.to_le_bytes(), &[0; 4], value]);
    let whole = |column, value: i32| cell(2, column, &(value << 2 | 2).to_le_bytes());
    let real = |column, value: f64| cell(5, column, &value.to_le_bytes());
    let sheet = [
        [record(0x94, &[&[0, 2, 0, 1].map(u32::to_le_bytes).concat()]), record(0x91, &[]), row(0)],
        [cell(6, 0, &wide("x")), cell(6, 1, &wide("y")), row(1)],
        [whole(0, -3), real(1, 1.234), row(2)],
        [real(0, 0.5), whole(1, 7), record(0x92, &[])],
    ];
    let book = [record(0x9c, &[&[0; 8], &wide("r"), &wide("Data")]), record(0x90, &[]), record(0x84, &[])];
    let file = archive(&[
        ("xl/workbook.bin", &book.concat()),
        ("xl/_rels/workbook.bin.rels", br#"<Relationship Id="r" Target="worksheets/sheet1.bin"/>"#),
        ("xl/worksheets/sheet1.bin", &sheet.concat().concat()),
    ]);
    let data = load(file).unwrap();
    assert_eq!(names(&data), ["x", "y"]);
    assert_eq!((data.x, data.y), (vec![-3.0, 0.5], vec![1.234, 7.0]));
}
