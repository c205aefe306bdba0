//! Choosing columns, matching them in later files, and echoing them.

use crate::*;
use sparsegp_table::{Cell, ColumnSpec, Note};

#[test]
fn columns_by_name_or_number() {
    let table = table("Air Temp,a,A,noise,y\n1,2,3,4,5\n");
    let selection =
        Selection { targets: vec!["5".into(), "A".into()], noise: Some("NOISE".into()), ..inputs(&[" air_temp "]) };
    let data = table.select(&selection).unwrap();
    assert_eq!(table.clone().into_dataset(&selection).unwrap(), data);
    assert_eq!((data.x, data.y, data.noise), (vec![1.0], vec![5.0, 3.0], Some(vec![4.0])));
    assert_fails(table.select(&inputs(&["nosie"])), "no column \"nosie\"; did you mean \"noise\"?");
    assert_fails(table.select(&inputs(&["6"])), "no column \"6\"");
    assert_fails(table.select(&inputs(&["a", "2"])), "column \"a\": selected more than once");
}

#[test]
fn noise_is_neither_target_nor_negative() {
    let selection = Selection { noise: Some("s".into()), ..Selection::default() };
    assert_eq!(names(&table("x,y,s\n1,2,3\n").select(&selection).unwrap()), ["x", "y"]);
    assert_fails(table("x,y,s\n1,2,-3\n").select(&selection), "line 2, column \"s\": a noise variance");
}

#[test]
fn conversions_are_noted() {
    let data = load(",t,on,y\n0,2024-01-31,TRUE,1\n1,2024-02-01,false,2\n").unwrap();
    assert_eq!(data.x[2..], [1.0, 0.0]);
    assert_eq!(data.notes[1..], [Note::SkippedRowLabels, Note::Dates("t".into()), Note::Booleans("on".into())]);
}

#[test]
fn queries_match_by_name_and_kind() {
    let model = load("t,x,y\n1970-01-02,5,6\n").unwrap();
    let query = |file| table(file).select_like(&model.inputs, &[], None, false).map(|data| data.x);
    for file in ["X,who,t\n7,me,1970-01-03\n", "1970-01-03,7\n", "1970-01-03,7,0\n", "# new points\n1970-01-03 7\n"] {
        assert_eq!(query(file).unwrap(), [2.0, 7.0], "{file:?}");
    }
    assert_fails(query("t,x\n2,7\n"), "line 2, column \"t\": holds numbers, where dates");
    assert_fails(query("t,x\n1970-01-03T00:00Z,7\n"), "holds times with a time zone");
    assert_fails(query("t,z\n1970-01-03,7\n"), "no column \"x\"");
    assert_fails(query("7\n"), "1 column(s), where the model takes \"t\", \"x\"");
}

#[test]
fn files_without_names_follow_the_training_order() {
    for training in ["y,a,b\n1,2,3\n", "1,2,3\n"] {
        let model = table(training).select(&Selection { targets: vec!["1".into()], ..inputs(&["3", "2"]) }).unwrap();
        let scored = table("4,5,6\n").select_like(&model.inputs, &model.targets, None, false).unwrap();
        assert_eq!((scored.x, scored.y), (vec![6.0, 5.0], vec![4.0]));
        assert_eq!(table("5,6\n").select_like(&model.inputs, &[], None, false).unwrap().x, [6.0, 5.0]);
    }
    let model = table("y,a\n1,2\n").select(&Selection { targets: vec!["y".into()], ..Selection::default() }).unwrap();
    assert_fails(table("4,5\n").select_like(&model.inputs, &[], None, false), "2 column(s)");
    let unnamed = load("1,2\n").unwrap().inputs;
    assert_eq!(table("x\n4\n").select_like(&unnamed, &[], None, false).unwrap().x, [4.0]);
    assert_fails(table("id,x\n1,4\n").select_like(&unnamed, &[], None, false), "2 column(s)");
}

#[test]
fn cells_echo_as_what_they_are() {
    let table = table("a;b;c;d;e;f\n0,5;31.01.2024;007;=A1, B1;NA;12345678901234567890\n");
    let cells: Vec<_> = table.columns().iter().map(|column| column.cell(0).to_csv()).collect();
    assert_eq!(cells, ["0.5", "31.01.2024", "007", "\"'=A1, B1\"", "NA", "12345678901234567890"]);
    assert_eq!(crate::table("x,class\n1,a\n2,1.10\n3,b\n").columns()[1].cell(1), Cell::Text("1.10"));
}

#[test]
fn the_stored_form_of_a_column_is_stable() {
    let stored = r#"{"name":"t","kind":"date","position":1}"#;
    assert_eq!(serde_json::to_string(&table("t\n2024-01-31\n").columns()[0].spec()).unwrap(), stored);
    assert_eq!(serde_json::from_str::<ColumnSpec>(r#"{"name":"x"}"#).unwrap(), ColumnSpec::number("x"));
}
