//! What a model file keeps of its training file's formats and labels.

use crate::*;

#[test]
fn thousands_in_training_hold_for_queries() {
    let directory = Directory::new();
    directory.write("areas.csv", "area;price\n500;0,5\n1.000;1\n2.000;2\n2.500;2,5\n");
    directory.run("fit areas.csv --method exact --kernel linear --noise 1e-6 --fixed --out m.sgp");
    assert_eq!(directory.read("m.sgp")[14], 2, "the format version");
    let csv = String::from_utf8(directory.pipe("area\n1.500\n800\n", "predict m.sgp -").stdout).unwrap();
    assert_eq!(column(&csv, "area"), [1500.0, 800.0]);
    assert_near(column(&csv, "mean")[0], 1.5, 0.01);
}

#[test]
fn labels_survive_a_model_file_as_typed() {
    let directory = Directory::new();
    let create_table = |[low, high]: [&[u8]; 2]| [b"x,y\n0,", low, b"\n1,", low, b"\n5,", high, b"\n6,", high].concat();
    let fit = "fit labels.csv --method laplace --fixed --out m.sgp";
    for (labels, test_rows) in
        [(["mild", "none"], "x,y\n6,none\n"), (["-", "+"], "x,y\n0,-\n"), (["-1", "+1"], "x,y\n6,1\n")]
    {
        directory.write("labels.csv", create_table(labels.map(str::as_bytes)));
        let summary = directory.json(fit);
        assert!(
            labels.iter().all(|&label| summary["classes"].as_array().unwrap().contains(&label.into())),
            "{summary}"
        );
        directory.write("test.csv", test_rows);
        assert_eq!(directory.json("score m.sgp test.csv")["error"], 0.0);
    }
    directory.write("labels.csv", create_table([b"p\xe2te", b"p\xeate"]));
    directory.refuses(fit, &["line 2", "`encoding` option"]);
    assert_eq!(directory.json(&format!("{fit} --encoding windows-1252"))["classes"], Value::from(["pâte", "pête"]));
}
