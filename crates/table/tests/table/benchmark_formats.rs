//! ARFF and LIBSVM.

use crate::*;

const ARFF_HEADER: &str = "% Plots\n@RELATION 'a trial'\n\n@attribute 'soil type' {clay, 'sandy, wet', NA}\n\
    @attribute day date \"dd/MM/yyyy\" % sown\n@ATTRIBUTE depth REAL\n@attribute y numeric\n@data\n";

#[test]
fn arff_has_names_levels_and_dates_in_dense_or_sparse_rows() {
    let rows = "'sandy, wet',02/01/1970,1.500,1\n% checked\nNA, '03/01/1970', 800, 2\n{1 04/01/1970, 3 3}\n";
    let data = load(format!("{ARFF_HEADER}{rows}")).unwrap();
    assert_eq!(names(&data), ["soil type", "day", "depth", "y"]);
    assert_eq!(data.inputs[0].levels.as_deref().unwrap(), ["clay", "NA", "sandy, wet"]);
    let expected = [[0., 0., 1.], [0., 1., 0.], [1., 0., 0.], [0.; 3], [1., 2., 3.], [1.5, 800., 0.]];
    assert_eq!(
        (data.x.as_chunks().0, &data.y[..], &data.lines[..]),
        (&expected[..], &[1., 2., 3.][..], &[9, 11, 12][..])
    );
}

#[test]
fn arff_errors_name_the_line() {
    for (row, message) in [
        ("?,02/01/1970,1,1", "line 9, column \"soil type\": \"?\" is missing"),
        ("loam,02/01/1970,1,1", "line 9: \"loam\" in attribute \"soil type\" is not among its declared values"),
        ("clay,02/01/1970,deep,1", "line 9: \"deep\" in attribute \"depth\" is not a number"),
        ("clay,02/01/1970,1", "line 9: this row has 3 field(s)"),
        ("clay,02/01/1970,1,1,{2}", "weights of rows"),
        ("{4 1}", "expected a new index below 4"),
        ("'clay,1", "line 9: a quote opens"),
    ] {
        assert_fails(load(format!("{ARFF_HEADER}{row}\n")), message);
    }
    assert_fails(load("@relation r\n@attribute bag relational\n"), "line 2: expected the type");
}

#[test]
fn libsvm_has_zeros_for_absent_features_and_the_label_as_target() {
    let data = load("# plots\n+1 qid:4 1:1.500 3:800 # first\n-1\n2.125 2:-2e1\n").unwrap();
    assert_eq!(names(&data), ["x1", "x2", "x3", "label"]);
    assert_eq!(
        (data.x.as_chunks().0, &data.y[..]),
        (&[[1.5, 0., 0.], [0., 0., -20.], [800., 0., 0.]][..], &[1., -1., 2.125][..])
    );
    assert_eq!(table("1:7\n").select_like(&data.inputs, &[], None, false).unwrap().x, [7.0, 0.0, 0.0]);
    assert_eq!(names(&load("1 0:5 1:6\n").unwrap()), ["x0", "x1", "label"]);
    assert_fails(load("1 1:5\n1 2:5 2:6\n"), "line 2: the index 2 occurs twice");
    assert_fails(load("1 1:5\n1 2=5\n"), "line 2: expected a LIBSVM pair");
    assert_fails(load("1,2 1:5\n"), "several labels");
    assert_eq!(table("1 10:30\n2 11:00\n").columns()[1].cell(0).to_string(), "10:30");
}

#[test]
fn a_sparse_file_that_is_too_large_when_dense_is_refused_with_its_size() {
    assert_fails(load("1 49999:1\n".repeat(6000)), "6000 rows of 50000 columns would take 2.4 GB");
    assert_fails(load("1 1355191:1\n"), "limit of 100000 columns");
    let attributes: String = (0..10_000).map(|index| format!("@attribute a{index} real\n")).collect();
    assert_fails(load(format!("@relation r\n{attributes}@data\n{}", "{}\n".repeat(30_000))), "would take 2.4 GB");
}
