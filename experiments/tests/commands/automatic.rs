//! What `fit` says that it chose, and the options that control each choice.

use crate::*;

/// A target that grows by factors along an input that spans decades, with one gross error on line 12 and five copies.
fn write_dirty_rows(directory: &Directory) {
    let row = |i: u32| {
        let level = 12.0 * (f64::from(i) * 0.618).fract() - 6.0;
        [level.exp(), if i == 10 { 1e7 } else { (2.0 * level.sin() + 0.3 * f64::from(i * i).sin()).exp() }]
    };
    directory.write("dirty.csv", table("it's_dose,growth", (0..90).chain(20..25).map(row)));
    directory.write("new.csv", "it's_dose,growth\n0.01,7\n3,6\n200,0.2\n");
}

fn list_options(summary: &Value) -> String {
    let options = summary["options"].as_array().unwrap().iter().map(|it| it.as_str().unwrap().replace(' ', ""));
    options.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_summary_names_each_choice_and_its_options_make_the_same_model() {
    let directory = Directory::new();
    write_dirty_rows(&directory);
    let text = directory.run("fit dirty.csv --plot fit.svg");
    assert_mentions(
        &text,
        &["1 gross outlier, on line 12", "log(growth), log(it's_dose)", r"--log-inputs 'it'\''s_dose'"],
    );
    let summary = directory.json("fit dirty.csv --out chosen.sgp");
    assert_eq!(
        (&summary["outliers"], &summary["transform"], &summary["duplicates"]),
        (&[12].into(), &"log".into(), &5.into())
    );
    directory.run(&format!("fit dirty.csv --out again.sgp {}", list_options(&summary)));
    assert_eq!(directory.run("predict again.sgp new.csv"), directory.run("predict chosen.sgp new.csv"));
}

#[test]
fn each_target_has_its_own_model_and_options() {
    let directory = Directory::new();
    let row = |i: f64| {
        [
            i / 10.0,
            1e5 + 1e4 * (i / 30.0).sin() + 90.0 * (i * i).sin(),
            1e-3 * (i / 2.5).cos() + 1e-5 * (i * i * i).sin(),
        ]
    };
    directory.write("two.csv", table("x,pressure,drag", (0..80).map(f64::from).map(row)));
    let summary = directory.json("fit two.csv --target pressure,drag --out both.sgp");
    assert_eq!(summary["kernel"], summary["models"]["pressure"]["kernel"]);
    directory.run(&format!("fit two.csv --out drag.sgp {}", list_options(&summary["models"]["drag"])));
    let (both, alone) = (directory.run("predict both.sgp t.csv"), directory.run("predict drag.sgp t.csv"));
    assert_eq!([column(&both, "drag_mean"), column(&both, "drag_sd")], [column(&alone, "mean"), column(&alone, "sd")]);
    assert!(column(&directory.run("suggest both.sgp --target drag"), "sd")[0] < 1e-4);
    assert!(column(&directory.run("sample both.sgp t.csv"), "drag_sample_1")[0].abs() < 2e-3);
}

#[test]
fn the_options_of_the_first_release_choose_nothing() {
    let directory = Directory::new();
    write_dirty_rows(&directory);
    let plain = directory.json("fit dirty.csv --kernel matern52 --transform none --log-inputs none --outliers none");
    let named = directory.json("fit dirty.csv --method exact");
    assert_near(number(&plain["objective"]), number(&named["objective"]), 1e-3);
    assert!(named["options"].is_null() && named["transform"] == "none");
    let asked = directory
        .json("fit dirty.csv --method vfe -m 20 --kernel AUTO --transform auto --log-inputs auto --outliers auto");
    assert_eq!(
        (&asked["method"], &asked["outliers"], &asked["transform"]),
        (&"vfe".into(), &[12].into(), &"log".into())
    );
}

#[test]
fn values_outside_a_domain_or_the_training_range_are_named() {
    let directory = Directory::new();
    write_dirty_rows(&directory);
    directory.run("fit dirty.csv --out model.sgp");
    directory.write("bad.csv", "it's_dose,growth\n3,6\n-1,2\n4,0\n");
    for command in ["predict model.sgp bad.csv", "sample model.sgp bad.csv", "update model.sgp bad.csv --out next.sgp"]
    {
        directory.refuses(command, &["bad.csv, line 3", "it's_dose", "logarithm", "-1"]);
    }
    let scores = directory.json("score model.sgp bad.csv");
    assert_eq!((&scores["n"], &scores["outside_domain"]), (&2.into(), &2.into()));
    directory.write("far.csv", "it's_dose,growth\n3,6\n9000,2\n");
    for command in ["predict", "score"] {
        let read_notes =
            |file: &str| String::from_utf8(directory.pipe("", &format!("{command} model.sgp {file}")).stderr).unwrap();
        assert_mentions(&read_notes("far.csv"), &["1 of 2 rows", "outside the training range", "it's_dose"]);
        assert_eq!(read_notes("new.csv"), "");
    }
}

#[test]
fn choices_that_cannot_be_made_are_refused() {
    let directory = Directory::new();
    directory.refuses("fit b.csv --transform log", &["b.csv, line 2", "logarithm"]);
    directory.refuses("fit b.csv --transform sqrt", &["--transform", "auto, none, log"]);
    directory.refuses("fit b.csv --log-inputs z", &["--log-inputs", "\"z\" is not one of"]);
    directory.refuses("fit b.csv --outliers 1", &["--outliers", "no row of data on line 1"]);
    directory.refuses("fit b.csv --outliers auto --fixed", &["outliers", "needs learning"]);
}

#[test]
fn a_series_gets_a_forecast_error_and_fixed_values_keep_their_digits() {
    let directory = Directory::new();
    let row = |day: f64| [10.0 * day, (day / 5.813).sin() + 0.1 * (day * day).sin()];
    directory.write("series.csv", table("day,y", (0..100).map(f64::from).map(row)));
    let text = directory.run("fit series.csv --method exact --kernel periodic(period=fixed(365.25))");
    assert_mentions(&text, &["period=fixed(365.25)", "Forecast", "on the last 10 rows by day"]);
}
