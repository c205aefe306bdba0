//! Exposure and the negative binomial likelihood.

use crate::{Directory, assert_mentions, assert_near, column, number, table};

/// A directory with `e.csv`, which has 3 cases a year, and `e.sgp`.
fn fit_with_exposure() -> Directory {
    let directory = Directory::new();
    let build_row = |i: f64| [i / 8.0, 3.0 * (1.0 + 10.0 * (i % 4.0)), 1.0 + 10.0 * (i % 4.0)];
    directory.write("e.csv", table("x,cases,years", (0..24).map(f64::from).map(build_row)));
    let summary = directory.json("fit e.csv --likelihood poisson --exposure years --out e.sgp --plot e.svg");
    assert_eq!([&summary["targets"][0], &summary["inputs"][0], &summary["exposure"]], ["cases", "x", "years"]);
    assert_eq!(summary["d"], 1);
    directory
}

#[test]
fn the_exposure_multiplies_the_expected_count() {
    let directory = fit_with_exposure();
    assert_mentions(&String::from_utf8(directory.read("e.svg")).unwrap(), &["cases / years"]);
    directory.write("q.csv", "Years,x\n2,1\n50,1\n");
    let means = column(&directory.run("predict e.sgp q.csv"), "mean");
    assert_near(means[0], 6.0, 0.01);
    assert_near(means[1] / means[0], 25.0, 1e-9);

    let output = directory.pipe("x\n1\n", "predict e.sgp -");
    assert_near(column(&String::from_utf8(output.stdout).unwrap(), "mean")[0], means[0] / 2.0, 1e-9);
    assert_mentions(&String::from_utf8(output.stderr).unwrap(), &["\"years\"", "an exposure of 1"]);

    // Poisson's probability of 4 at a mean of 6.
    directory.write("s.csv", "x,cases,years\n1,4,2\n");
    assert_near(number(&directory.json("score e.sgp s.csv")["nlpd"]), 6.0 - (6_f64.powi(4) / 24.0).ln(), 0.01);
}

#[test]
fn an_invalid_exposure_is_named() {
    let directory = fit_with_exposure();
    for (value, cause) in [("0", "must be positive"), ("-2", "must be positive"), ("NA", "missing")] {
        directory.write("bad.csv", format!("x,cases,years\n1,2,3\n2,1,{value}\n3,1,1\n"));
        for line in
            ["fit bad.csv --likelihood poisson --exposure years", "predict e.sgp bad.csv", "score e.sgp bad.csv"]
        {
            directory.refuses(line, &["bad.csv, line 3", "\"years\"", cause]);
        }
    }
    directory.write("none.csv", "x,cases\n1,2\n");
    directory.refuses("score e.sgp none.csv", &["none.csv", "no column \"years\""]);
    directory.refuses("fit e.csv --exposure years", &["e.csv", "\"years\"", "poisson or negative-binomial"]);
    directory.refuses("fit e.csv --likelihood poisson --exposure years --inputs x,years", &["more than once"]);
}

#[test]
fn overdispersion_is_reported_and_fitted() {
    let directory = Directory::new();
    let build_row = |i: f64| [i / 6.0, (200.0 * ((i / 6.0).sin() + 0.5 * (i * i).sin()).exp()).round()];
    directory.write("o.csv", table("x,y", (0..60).map(f64::from).map(build_row)));
    let warning = &directory.json("fit o.csv --likelihood poisson")["warnings"][0];
    assert_eq!(warning["kind"], "overdispersed");
    assert_mentions(warning["message"].as_str().unwrap(), &["negative-binomial"]);
    // The variance of half a sine is 1/8.
    assert_near(number(&directory.json("fit o.csv --likelihood negative-binomial")["noise"]), 0.125, 0.04);
    assert_mentions(
        &directory.run("fit o.csv --likelihood negative-binomial --noise fixed(0.25)"),
        &["dispersion 0.25"],
    );
    directory.refuses("fit o.csv --likelihood negative-binomial(2)", &["dispersion", "noise"]);
}
