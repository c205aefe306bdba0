//! Categorical inputs, labels and identifiers.

use crate::*;
use sparsegp_table::Note;

/// A table whose first column cycles through `cells`, beside an input `x` and a target `y`.
fn create_table(name: &str, cells: &[&str], row_count: usize) -> String {
    let format_row = |row: usize| format!("{},{row}.5,0.25\n", cells[row % cells.len()]);
    format!("{name},x,y\n{}", (0..row_count).map(format_row).collect::<String>())
}

fn select_categorical(name: &str) -> Selection {
    Selection { categorical: vec![name.into()], ..Selection::default() }
}

fn list_levels(data: &Dataset) -> &[String] {
    data.inputs[0].levels.as_deref().unwrap()
}

#[test]
fn text_becomes_sorted_indicators_with_one_for_unseen_levels() {
    let data = load(create_table("site", &["south", "North", "north", "south"], 4)).unwrap();
    assert_eq!(list_levels(&data), ["North", "south"]);
    assert_eq!(data.x.as_chunks().0, [[0., 1., 1., 0.], [1., 0., 0., 1.], [0.; 4], [0.5, 1.5, 2.5, 3.5]]);
    let queries = table("x,site\n7,east\n8,SOUTH\n").select_like(&data.inputs, &[], None, false).unwrap();
    assert_eq!(queries.x.as_chunks().0, [[0., 0.], [0., 1.], [1., 0.], [7., 8.]]);
    assert!(queries.notes.contains(&Note::UnseenLevels {
        column: "site".into(),
        count: 1,
        level: "east".into(),
        line: 2
    }));
}

#[test]
fn a_later_file_may_hold_only_some_levels() {
    let data = table(create_table("grade", &["1.10", "A", "none", "New York"], 8)).select(&inputs(&["grade"])).unwrap();
    assert_eq!(list_levels(&data), ["1.10", "A", "New York", "none"]);
    for (file, level) in [("grade\n1.10\n", 0), ("grade\nNew York\n", 2), ("grade\nnone\n", 3)] {
        let x = table(file).select_like(&data.inputs, &[], None, false).unwrap().x;
        assert_eq!(x.iter().position(|&value| value == 1.0), Some(level), "{file:?}");
    }
}

#[test]
fn codes_are_categorical_on_request() {
    let codes = table(create_table("zone", &["10", "2", "+2", "2.0"], 4));
    assert_eq!(list_levels(&codes.select(&select_categorical("zone")).unwrap()), ["2", "10"]);
    assert_fails(codes.select(&select_categorical("y")), "column \"y\": the `categorical` option names this column");
    let counts = table(create_table("children", &["1", "2", "3+"], 6));
    assert_fails(counts.select(&Selection::default()), "\"3+\" does not belong in a column of numbers");
    assert_eq!(list_levels(&counts.select(&select_categorical("1")).unwrap()), ["1", "2", "3+"]);
}

#[test]
fn names_measurements_and_too_many_levels_are_errors() {
    let create_cycle = |format_cell: fn(usize) -> String, level_count, row_count| {
        let cells: Vec<String> = (0..level_count).map(format_cell).collect();
        table(create_table("a", &cells.iter().map(String::as_str).collect::<Vec<_>>(), row_count))
    };
    let select = |table: Table| table.select(&Selection::default());
    let names = create_cycle(|index| format!("name{index}"), 20, 20);
    assert_eq!(list_levels(&names.select(&select_categorical("a")).unwrap()).len(), 20);
    assert_fails(
        select(names),
        "line 2, column \"a\": holds text, such as \"name0\", with 20 different values in 20 rows",
    );
    assert_fails(select(create_cycle(|index| format!("{index} kg"), 11, 99)), "11 different values");
    assert_fails(select(create_cycle(|index| format!("name{index}"), 101, 303)), "101 different values");
    assert_fails(load(create_table("a", &["<1", "<1", "<1", "<1", "2", "3", "4"], 70)), "\"<1\" does not belong");
    let codes = create_cycle(|index| index.to_string(), 1001, 1001);
    assert_fails(codes.select(&select_categorical("a")), "more than the limit of 1000 levels");
}

#[test]
fn labels_are_read_as_typed() {
    for (cells, expected) in [
        (["none", "mild", "None", "missing"], ["none", "mild", "none", "missing"]),
        (["pâte", "pa\u{302}te", "ｐâｔｅ", "pâte."], ["pâte"; 4]),
        (["-", "+", "--", "-"], ["-", "+", "--", "-"]),
        (["+1", "-1", "1", "-1"], ["+1", "-1", "+1", "-1"]),
        (["red\u{a0} oak", "red oak", "\u{a0}elm\u{200b}", "elm"], ["red oak", "red oak", "elm", "elm"]),
    ] {
        let file = format!("x,y\n{}", cells.map(|cell| format!("0.5,{cell}\n")).concat());
        assert_eq!(table(file).select_labels(&Selection::default()).unwrap().1, expected);
    }
    let select = |file| table(file).select_labels(&Selection::default());
    assert_fails(select("x,y\n1,EU\n2,NA\n"), "line 3, column \"y\": \"NA\" marks a missing value; if it is a label");
    assert_fails(select("x,y\n1,0\n2,none\n3,1\n"), "\"none\" is missing");
}

#[test]
fn undecodable_bytes_never_merge_labels_or_names() {
    let options = ReadOptions { encoding: Some("windows-1252".parse().unwrap()), ..ReadOptions::default() };
    let decode = |file: &[u8]| Table::from_reader("data", file, &options).unwrap();
    let labels = b"x,y\n1,p\xe2te\n2,p\xeate\n";
    assert_fails(table(labels).select_labels(&Selection::default()), "line 2, column \"y\": \"p\u{fffd}te\" has bytes");
    assert_eq!(decode(labels).select_labels(&Selection::default()).unwrap().1, ["pâte", "pête"]);
    assert_fails(load(b"a,y\np\xe2te,1\np\xeate,2\n"), "`encoding` option");
    let header = b"\xe2,\xea,y\n1,2,3\n";
    assert_fails(load(header), "`encoding` option");
    assert_fails(table(header).column("â"), "`encoding` option");
    assert_eq!(names(&decode(header).select(&Selection::default()).unwrap()), ["â", "ê", "y"]);
    assert_eq!(decode("\u{feff}â\n1\n".as_bytes()).columns()[0].name(), "â", "a byte-order mark wins");
}

#[test]
fn identifiers_are_not_inputs_by_default() {
    let (consecutive, scattered) = (["201", "203", "202"], ["7", "90", "41"]);
    for (name, cells, is_skipped) in [
        ("id", scattered, true),
        ("patientID", scattered, true),
        ("Sample No.", consecutive, true),
        ("index", consecutive, true),
        ("index", scattered, false),
        ("site_id", ["1", "2", "1"], false),
        ("day", consecutive, false),
        ("grid", consecutive, false),
    ] {
        let data = load(create_table(name, &cells, 3)).unwrap();
        assert_eq!(data.inputs.len(), if is_skipped { 1 } else { 2 }, "{name}");
        assert_eq!(data.notes.contains(&Note::SkippedIdentifier(name.into())), is_skipped, "{name}");
    }
    assert_eq!(
        names(&table(create_table("id", &consecutive, 3)).select(&inputs(&["id", "x"])).unwrap()),
        ["id", "x", "y"]
    );
    assert_eq!(names(&load("id,y\n1,0.5\n2,0.7\n").unwrap()), ["id", "y"]);
}
