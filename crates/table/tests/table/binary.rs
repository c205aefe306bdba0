//! Gzip, NumPy and workbooks.

use crate::*;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError};
use std::io::Write;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn npy(dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

/// A sheet of remarks, then for each name a table with a title, set off from the corner.
pub fn workbook(sheets: &[&str]) -> Result<Vec<u8>, XlsxError> {
    let mut book = Workbook::new();
    book.add_worksheet().write(0, 0, "Read me")?;
    for (index, name) in sheets.iter().enumerate() {
        let sheet = book.add_worksheet().set_name(*name)?.write(1, 1, "Trial")?.write_row(3, 1, ["t", "x", "y"])?;
        let date = ExcelDateTime::parse_from_str("2024-01-31T18:00:00")?;
        sheet.write_with_format(4, 1, &date, &Format::new().set_num_format("dd/mm/yy hh:mm"))?;
        sheet.write(4, 2, 1.234)?.write(4, 3, index as f64)?.write_row(6, 1, ["2024-02-01", "0,5", "7"])?;
    }
    book.save_to_buffer()
}

#[test]
fn gzip_of_several_members_or_cut_short() {
    let file = [gzip(b"x,y\n1,2\n"), gzip(b"3,4\n")].concat();
    assert_eq!(load(&file).unwrap().y, [2.0, 4.0]);
    assert_fails(load(&file[..file.len() - 5]), "cannot be read");
}

#[test]
fn numpy_orders_and_types() {
    let doubles = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f64::to_le_bytes).concat();
    assert_eq!(load(npy("<f8", "False", "(2, 3)", &doubles)).unwrap().x, [1.0, 4.0, 2.0, 5.0]);
    assert_eq!(load(npy("<f8", "True", "(2, 3)", &doubles)).unwrap().x, [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(load(npy(">i2", "False", "(1, 2)", &[0, 1, 255, 254])).unwrap().y, [-2.0]);
    assert_eq!(table(npy("<f8", "False", "(6,)", &doubles)).n_rows(), 6);
    let gap = [1.0, f32::NAN].map(f32::to_le_bytes).concat();
    assert_fails(load(npy("<f4", "False", "(1, 2)", &gap)), "row 1, column \"column2\": \"NaN\"");
    for (dtype, shape, message) in [
        ("<f8", "(100000000, 3)", "cut short"),
        ("<f8", "(99999999999, 3)", "limit of 1000000000 cells"),
        ("<f8", "(1, 2, 3)", "3 dimensions"),
        ("<f8", "(0, 3)", "no rows"),
        ("<f8", &"(".repeat(500), "plain array"),
        ("|O", "(2, 3)", "astype(float)"),
    ] {
        assert_fails(load(npy(dtype, "False", shape, &doubles)), message);
    }
    assert_fails(load(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "bytes in a NumPy header");
}

#[test]
fn the_sheet_with_numbers_is_read() {
    let data = load(workbook(&["Data"]).unwrap()).unwrap();
    assert_eq!(names(&data), ["t", "x", "y"]);
    assert_eq!((data.x, data.y, data.lines), (vec![19753.75, 19754.0, 1.234, 0.5], vec![0.0, 7.0], vec![5, 7]));

    let two = workbook(&["May", "June"]).unwrap();
    assert_fails(load(&two), "set the `sheet` option to one of \"May\", \"June\"");
    let sheet = |name: &str| load_with(&two, &ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() });
    assert_eq!((sheet("june").unwrap().y[0], sheet("2").unwrap().y[0]), (1.0, 0.0));
    assert_fails(sheet("Jume"), "did you mean \"June\"");
}

#[test]
fn gzip_may_be_padded_with_zeros() {
    let file = [gzip(b"x,y\n1,2\n"), vec![0; 7], gzip(b"3,4\n"), vec![0; 40_000]].concat();
    assert_eq!(load(&file).unwrap().y, [2.0, 4.0]);
    assert_fails(load([&file[..], b"other data at the end"].concat()), "cannot be read");
}

#[test]
fn numpy_files_are_read_to_their_end() {
    // Larger than any buffer, and a multiple of their sizes, so that no read of the array reaches the checksum.
    let array = npy("<f8", "False", "(8192, 2)", &[0; 8192 * 16]);
    let mut file = gzip(&array);
    assert_eq!(table(&file).n_rows(), 8192);
    let checksum_index = file.len() - 8;
    file[checksum_index] ^= 1;
    assert_fails(load(file), "checksum");
    assert_fails(load(array.repeat(2)), "second array");
}

#[test]
fn workbook_dates_before_1900_and_newer_errors() -> Result<(), XlsxError> {
    let (mut book, format) = (Workbook::new(), Format::new().set_num_format("yyyy-mm-dd hh:mm"));
    let sheet = book.add_worksheet().write_row(0, 0, ["t", "y"])?;
    for (row, serial) in (1..).zip([-18_260.0, -1.25, 61.0]) {
        sheet.write_with_format(row, 0, serial, &format)?.write(row, 1, 0.5)?;
    }
    sheet.write_row(4, 0, ["#FIELD!", "#BLOCKED!"])?;
    let table = table(book.save_to_buffer()?);
    let dates = [0, 1, 2].map(|row| table.columns()[0].cell(row).to_string());
    assert_eq!(dates, ["1850-01-01", "1899-12-28T18:00:00", "1900-03-01"]);
    assert_eq!(table.select(&Selection { drop_missing: true, ..Selection::default() }).unwrap().dropped, 1);
    Ok(())
}
