//! Each way of saving a table gives the clean file's numbers.

use crate::*;
use sparsegp_table::{ColumnKind, DateOrder, DecimalMark, Header, Note};

#[track_caller]
fn assert_reads(file: &str, expected: [&str; 2]) {
    let data = load(file).unwrap_or_else(|error| panic!("{file:?}: {error}"));
    assert_eq!(
        (names(&data), &data.x[..], &data.y[..]),
        (expected.into(), &[1.5, -2.0][..], &[1234.5, 4.0][..]),
        "{file:?}"
    );
}

#[test]
fn files_with_a_header() {
    for file in [
        "x,y\n1.5,1234.5\n-2,4\n",
        "\u{feff}x,y\r\n1.5,1234.5\r\n-2,4",
        "x,y\r1.5,1234.5\r-2,4\r",
        "x;y\n1,5;1234,5\n-2;4\n",
        "sep=;\nx;y\n1,5;1.234,5\n−2;4\n",
        "x\ty\n1,5\t1\u{a0}234,5\n-2\t4\n",
        "x|y\n1.5|1'234.5\n-2|4\n",
        "  x     y\n--- ------\n1.5 1.2345D+03\n -2 \t 4.\n",
        "x y\n1,5 1234,5\n-2 4\n",
        "x y\n1.5\t1234.5\n-2\t4\n",
        "x\t\ty\n1.5\t1234.5\n-2\t4\n",
        "Report\n\n#x,y\n1.5,1234.5\n-2,4\n",
        "\"x\", \"y\"\n\"1.5\", \"1,234.5\"\n-2 , +4\n",
        "x,y,\n1.5,1234.5,\n,,\n\n-2,4,\n,,\n",
        "x,y\n1.5,1234.5,\n-2,4,\n",
        "# it's 5\" long\nTrial 3, second try\n\nx,y\n1.5,1234.5\n# pause\n-2,4\n",
        "Report,\nSamples,2\nx,y\n(m),(s)\n1.5,1234.5\n-2,4\n",
        "x,y\n-,-\n1.5,1234.5\n-2,4\nTotal,1238.5\n",
        "# x y\n1.5 1234.5\n-2 4\n",
        "#,x,y\n1,1.5,1234.5\n2,-2,4\n",
        ",x,y\n7,1.5,1234.5\n3,-2,4\n",
        ",Unnamed: 0,x,y\n0,0,1.5,1234.5\n1,1,-2,4\n",
        "\"x\" \"y\"\n\"Fiat 128\" 1.5 1234.5\n\"Valiant\" -2 4\n",
        "     x       y\n0  1.5  1234.5\n1 -2.0     4.0\n",
    ] {
        assert_reads(file, ["x", "y"]);
    }
    assert_reads(",0,1\n0,1.5,1234.5\n1,-2,4\n", ["0", "1"]);
    assert_reads("\"x\n(m)\",\"\"\"y\"\"\"\n1.5,1234.5\n-2,4\n", ["x\n(m)", "\"y\""]);
}

#[test]
fn files_without_a_header() {
    for top in ["", "Report,\n,\n", "Report\n\n", "sep=,\n", "# Source: here, there\n"] {
        assert_reads(&format!("{top}1.5,1234.5\n-2,4\n"), ["column1", "column2"]);
    }
    assert_reads("1,5;1234,5\n-2;4\n", ["column1", "column2"]);
    assert_eq!(load("1,5\n2,3\n").unwrap().y, [5.0, 3.0]);
}

#[test]
fn a_single_column_is_not_split() {
    for (file, value) in [("x\n1,5\n2,5\n", 1.5), ("air speed\n3\n", 3.0), ("x\n1970-01-02 12:00\n", 1.5), ("7", 7.0)] {
        let table = table(file);
        assert_eq!(table.columns().len(), 1, "{file:?}");
        assert_eq!(table.select_like(&[table.columns()[0].spec()], &[], None, false).unwrap().x[0], value);
    }
}

#[test]
fn utf16_reads_and_other_encodings_are_reported() {
    let utf16: Vec<_> = "\u{feff}°C\ty\r\n1\t2\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(names(&load(utf16).unwrap()), ["°C", "y"]);
    let data = load(b"x,\xb0C\n1,2\n").unwrap();
    assert!(data.y == [2.0] && data.notes.contains(&Note::NotUtf8(2)));
}

#[test]
fn other_cells_decide_between_fractions_and_thousands() {
    for (file, x) in [
        ("x,y\n1.234,1\n", 1.234),
        ("x;y\n1,234;1\n", 1.234),
        ("x;y\n1.234;0,5\n", 1234.0),
        ("x;y\n1.234;0.5\n", 1.234),
        ("x,y\n\"1,234\",0.5\n", 1234.0),
        ("x\ty\n1,234\t1\n0,5\t1\n", 1.234),
    ] {
        assert_eq!(load(file).unwrap().x[0], x, "{file:?}");
    }
    let file = "x\ty\n1,234\t1\n";
    assert_fails(load(file), "line 2, column \"x\": \"1,234\" could be a fraction or thousands");
    assert_fails(load("x;y\n1.234;1\n"), "`decimal` option");
    assert_eq!(table(file).columns()[0].cell(0).to_string(), "1,234");
    let with = |mark| ReadOptions { decimal: Some(mark), ..ReadOptions::default() };
    assert_eq!(load_with(file, &with(DecimalMark::Point)).unwrap().x, [1234.0]);
    assert_eq!(load_with(file, &with("Comma".parse().unwrap())).unwrap().x, [1.234]);
    assert_fails(load_with("x;y\n1.5;1\n", &with(DecimalMark::Comma)), "line 2, column \"x\": the decimal mark");
}

#[test]
fn dates_are_days_since_1970() {
    let first = |date: &str| load(format!("t;y\n{date};1\n")).map(|data| (data.x[0], data.inputs[0].kind)).expect(date);
    for date in ["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-JAN-2024", "January 31, 2024"]
    {
        assert_eq!(first(date), (19753.0, ColumnKind::Date), "{date}");
    }
    for date in ["2024-01-31T18:00:00", "2024-01-31 18:00", "1/31/2024 6:00:00 PM", "31.01.2024 18:00:00.000"] {
        assert_eq!(first(date), (19753.75, ColumnKind::Date), "{date}");
    }
    for date in
        ["2024-01-31T18:00Z", "2024-01-31 23:30:00+05:30", "2024-01-31 18:00:00 UTC", "2024-01-31 13:00:00 -0500"]
    {
        assert_eq!(first(date), (19753.75, ColumnKind::Instant), "{date}");
    }
    for date in ["2024-02", "Feb 2024", "01.02.2024"] {
        assert_eq!(first(date).0, 19754.0, "{date}");
    }
    assert_eq!(load(",y\n2024-01-31,1\n").unwrap().x, [19753.0], "an index of dates is an input");
}

#[test]
fn day_and_month_are_never_guessed() {
    let file = "t,y\n01/02/2024,1\n";
    assert_fails(load(file), "`date-order` option");
    let options = ReadOptions { date_order: Some(DateOrder::MonthFirst), ..ReadOptions::default() };
    assert_eq!(load_with(file, &options).unwrap().x, [19724.0]);
    assert_eq!(load(format!("{file}01/31/2024,1\n")).unwrap().x[0], 19724.0);
    assert_eq!(load(format!("{file}31/01/2024,1\n")).unwrap().x[0], 19754.0);
    assert_fails(load("t,y\n31/01/2024,1\n01/31/2024,1\n"), "line 3, column \"t\"");
    assert_fails(load("t,y\n2024-01-31T10:00,1\n2024-01-31T11:00Z,1\n"), "without a time zone");
}

#[test]
fn a_doubtful_header_is_asked_about() {
    let with = |header| ReadOptions { header: Some(header), ..ReadOptions::default() };
    for (file, line) in [
        ("x,y\nm,s\n1,2\n", 1),
        ("0,1\n0.5,2\n", 1),
        ("2019,2020\n1,2\n3,4\n", 1),
        ("400,y\n1,2\n3,4\n", 1),
        ("Run 1,\n400,y\n1,2\n3,4\n", 2),
    ] {
        assert_fails(load(file), &format!("set the `header` option to {line}"));
        assert_eq!(load_with(file, &with(Header::Line(line))).unwrap().y[0], 2.0);
    }
    assert_fails(load("4,5,6\n1.5,2.5,3.5\n2.5,9.5,0.5\n"), "could be column names or data");
    assert_eq!(load_with("0,1\n0.5,2\n", &with(Header::None)).unwrap().y, [1.0, 2.0]);
    assert_fails(load_with("x,y\n1,2\n", &with(Header::Line(9))), "line 9: the `header` option");
}

#[test]
fn long_files_keep_their_order_and_lines() {
    // Over two batches, with and without line ends inside quotes at the cuts.
    for (remark, lines, end) in [
        ("a plain remark on a row", 1, "\r\n"),
        ("\"two\n# lines, 1,2\n\"", 3, "\n"),
        ("a remark in an old file", 1, "\r"),
    ] {
        let rows = 300_000;
        let file =
            format!("x,remark,y{end}") + &(0..rows).map(|i| format!("{i},{remark},0.5{end}")).collect::<String>();
        let data = table(&file).select(&inputs(&["x"])).unwrap();
        assert!(data.x.iter().copied().eq((0..rows).map(|i| i as f64)));
        assert!(data.lines.iter().copied().eq((0..rows).map(|i| 2 + lines * i)));
        assert_fails(load(file + "1,2"), &format!("line {}: this row has 2", 2 + lines * rows));
    }
}

#[test]
fn a_hash_starts_a_row_where_the_first_column_holds_text() {
    for file in
        ["name,x,y\n#1,1,2\nB,3,4\n", "name,x,y\n#1,1,2\n# a,5,6\n#2,3,4\n", "name x y\nA 1 2\n#pause\n#2 3 4\n"]
    {
        assert_eq!(table(file).select(&inputs(&["x"])).unwrap().y, [2.0, 4.0], "{file:?}");
    }
    let data = load("x,y\n#1,2\n3,4\n").unwrap();
    assert!(data.y == [4.0] && data.notes.contains(&Note::SkippedComments(1)));
}

#[test]
fn logger_and_gslib_files_have_their_names() {
    let body = "\"x\",\"y\"\n\"m\",\"Deg C\"\n\"\",\"Max\"\n1.5,1234.5\n-2,4\n";
    assert_reads(&format!("\"TOA5\",\"Site\",\"CR1000\",\"1\"\n{body}"), ["x", "y"]);
    assert_reads("Survey\n2 10 10 1\nx\ny (ppm)\n 1.5 1234.5\n -2 4\n", ["x", "y (ppm)"]);

    let with = |header| ReadOptions { header: Some(header), ..ReadOptions::default() };
    assert_fails(load(body), "set the `header` option to 1 for \"x, y\" or 2 for \"m, Deg C\"");
    assert_eq!(names(&load_with(body, &with(Header::Line(1))).unwrap()), ["x", "y"]);
    let preamble = "Survey\n7\nx\ny\n1 2\n3 4\n5 6\n";
    assert_fails(load(preamble), "or to `none`");
    assert_eq!(load_with(preamble, &with(Header::None)).unwrap().y, [2.0, 4.0, 6.0]);
}
