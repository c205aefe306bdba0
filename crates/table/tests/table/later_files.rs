//! Formats that a training file settles for later files.

use crate::*;
use sparsegp_table::DecimalMark;

#[test]
fn training_formats_decide_what_a_later_file_leaves_open() {
    let (point_thousands, comma_thousands) = ("x;y\n2.626;2,58\n602;0,62\n", "x,y\n\"2,626.5\",2\n");
    for (training, queries, expected) in [
        (point_thousands, "x\n1.500\n800\n", 1500.0),
        (point_thousands, "x\n1.500\n", 1500.0),
        (point_thousands, "x\tz\n1,500\t1\n", 1.5),
        (point_thousands, "x\n1.500\n0.5\n", 1.5),
        (point_thousands, "x,z\n1.500,0.5\n", 1.5),
        (comma_thousands, "x;z\n1,500;1\n", 1500.0),
        ("x,y\n0.5,2\n", "x\n1.500\n800\n", 1.5),
        ("x,y\n0.5,2\n", "x;z\n1,500;1\n", 1.5),
        ("x;y\n0,5;2\n", "x\n2.125\n", 2.125),
        ("x,y\n01/31/1970,2\n", "x\n01/02/1970\n", 1.0),
        ("x,y\n31/01/1970,2\n", "x\n01/02/1970\n", 31.0),
        ("x,y\n31/01/1970,2\n", "x\n01/02/1970\n01/13/1970\n", 1.0),
    ] {
        let data = table(queries).select_like(&load(training).unwrap().inputs, &[], None, false).unwrap();
        assert_eq!(data.x[0], expected, "{queries:?} after {training:?}");
    }
    let queries = table("x\n1.500\n800\n");
    let data = queries.select_like(&load(point_thousands).unwrap().inputs, &[], None, false).unwrap();
    assert_eq!(data.list_columns(&queries)[0].cell(0).to_csv(), "1500");
}

#[test]
fn hundreds_beside_three_decimals_are_ambiguous() {
    let with = |mark| ReadOptions { decimal: Some(mark), ..ReadOptions::default() };
    for (file, advice, mark) in [
        ("x\ty\n1.500\t1\n800\t2\n", "`comma` for thousands", DecimalMark::Comma),
        ("x;y\n1,500;1\n800;2\n", "`point` for thousands", DecimalMark::Point),
    ] {
        assert_fails(load(file), advice);
        assert_eq!(load_with(file, &with(mark)).unwrap().x, [1500.0, 800.0]);
    }
    for file in
        ["x,y\n1.125,1\n3,2\n", "x,y\n1.125,1\n800,2\n", "x,y\n1.125,1\n800,2\n1500,3\n", "x,y\n1.125,0.5\n800,2\n"]
    {
        assert_eq!(load(file).unwrap().x[0], 1.125, "{file:?}");
    }
}
