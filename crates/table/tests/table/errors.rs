//! Bad files get the place and the cause.

use crate::*;
use sparsegp_table::Cause;
use std::io::Read;

#[test]
fn messages_name_the_place_and_the_cause() {
    for (file, message) in [
        ("", "data: no rows of data"),
        ("x,y\n", "data: no rows of data"),
        ("x\n1\n2\n", "no column is left to be an input"),
        ("x,y\n1,2\n3,4\n5\n", "data, line 4: this row has 1 field(s), where the table has 2"),
        ("x,y\n1,2\n3,4,5\n", "line 3: this row has 3 field(s)"),
        ("x,y\n1,2\n3,\n", "line 3, column \"y\": the cell is empty"),
        ("Title\n\n1\t\t2\n3\t\t4\n", "line 3, column \"column2\": the cell is empty"),
        ("x,y\n1,\n3,\n", "line 2, column \"y\": the cell is empty"),
        ("1,,2\n3,,4\n", "line 1, column \"column2\": the cell is empty"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1: the header has 2 name(s) but the rows have 4"),
        ("x,y\n1958,1,2\n1959,3,4\n", "the header has 2 name(s) but the rows have 3"),
        ("x,z,y\n1,2\n3,4\n", "the header has 3 name(s) but the rows have 2"),
        ("x,y\n1,2\n#DIV/0!,4\n", "line 3, column \"x\": \"#DIV/0!\" is missing"),
        ("x,y\n1,2\nx,y\n3,4\n", "line 3, column \"x\": \"x\" does not belong in a column of numbers"),
        ("x,y\nabout 1,2\n3,4\n5,6\n", "line 2, column \"x\": \"about 1\""),
        ("site,x,y\nOslo,1,2\n", "line 2, column \"site\": holds text"),
        ("t,y\n2023-02-28,1\n2023-02-29,2\n", "line 3, column \"t\": \"2023-02-29\""),
        ("x,y\n\"1,2\n3,4\n", "line 2: a quote opens"),
        ("x,y\n1,2\n3,\"4\n5,\"6\"\n", "line 3: a quote opens"),
        ("x,x,y\n1,2,3\n", "\"x\" matches both number 1 and number 2"),
        ("GIF89a\0\0", "not a text table"),
        ("PK\x03\x04junk", "not a readable workbook"),
    ] {
        assert_fails(load(file), message);
    }
    assert_fails(Table::read("no such file.csv"), "no such file.csv: cannot be read");
}

#[test]
fn a_non_finite_target_is_an_error_or_dropped() {
    for bad in ["NaN", "inf", "-Infinity", "1e999", "NA", "?"] {
        let table = table(format!("x,y\n1,2\n\n3,{bad}\n5,6\n"));
        let error = table.select(&Selection::default()).unwrap_err();
        assert_eq!(
            (error.line, error.column.as_deref(), *error.cause),
            (Some(4), Some("y"), Cause::Missing(bad.into()))
        );
        let data = table.select(&Selection { drop_missing: true, ..Selection::default() }).unwrap();
        assert_eq!(data.rows_in(&table).collect::<Vec<_>>(), [0, 2]);
        assert_eq!((data.x, data.y, data.lines, data.dropped), (vec![1.0, 5.0], vec![2.0, 6.0], vec![2, 5], 1));
    }
    let dropping = Selection { drop_missing: true, ..Selection::default() };
    assert_fails(table("a,b,y\n1,,2\n3,,4\n").select(&dropping), "column \"b\": every row has a missing value");
}

#[test]
fn a_first_row_without_numbers_is_still_a_row() {
    assert_fails(
        table("site,x,y\nOslo,,\nRome,1,2\n").select(&inputs(&["x"])),
        "line 2, column \"x\": the cell is empty",
    );
}

#[test]
fn endless_or_huge_input_is_refused() {
    let endless = |start: &'static str| {
        Table::from_reader("data", start.as_bytes().chain(std::io::repeat(b'7')), &ReadOptions::default())
    };
    assert_fails(endless(""), "bytes in the first line");
    assert_fails(endless("x,y\n1,2\n"), "line 3: more than the limit of 8388608 bytes in a row");
    assert_fails(load("1,".repeat(100_001)), "limit of 100000 columns");
}
