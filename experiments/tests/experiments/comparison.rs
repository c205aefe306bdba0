//! The results tables, against statistics that are worked out here.

use std::f64::consts::{PI, TAU};
use std::fs;
use std::path::Path;

use sparsegp::{Estimator, Exact, Mean, parse_kernel};
use sparsegp_experiments::data::Source;
use sparsegp_experiments::results::Row;
use sparsegp_experiments::{Config, Results, report};

use crate::{SMALL, find, run, sweep, table};

const TWO_DATA_SETS: &str = r#"
repeats = 3
data = [
    { name = "first", synthetic = "gp", train_rows = 100, test_rows = 50, resplit = true },
    { name = "second", synthetic = "friedman", train_rows = 100, test_rows = 50, resplit = true },
]
model = { kernel = "rbf", hyperparameters = "fixed" }
sweep = { m = [4, 16], methods = [{ name = "subset", label = "A" }, { name = "vfe", label = "B" }, { name = "rff", label = "C" }] }
"#;

/// The cells of the Markdown table whose caption starts with `caption`, with its header.
fn read_table(directory: &Path, caption: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(directory.join("tables.md")).unwrap();
    let lines = text.lines().skip_while(|line| !line.starts_with(&format!("**{caption}"))).skip(2);
    let rows = lines.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("|-"));
    rows.map(|line| line[1..line.len() - 1].split('|').map(|cell| cell.trim().to_owned()).collect()).collect()
}

/// Draws the report with these RMSEs, by data set, method and repeat. A NaN is a failed run.
fn report_rmses(results: &mut Results, rmses: [[[f64; 3]; 3]; 2], directory: &Path) -> Vec<Vec<String>> {
    for row in results.rows.iter_mut().filter(|row| row.m == Some(16)) {
        let rmse = rmses[usize::from(row.dataset == "second")]["ABC".find(&row.label).unwrap()][row.repeat - 1];
        (row.rmse, row.status) = (Some(rmse), if rmse.is_nan() { "failed" } else { Row::OK }.into());
    }
    report::write(results, directory).unwrap();
    read_table(directory, "Test RMSE")
}

#[test]
fn cells_have_the_mean_and_standard_error_of_the_rows() {
    let directory = tempfile::tempdir().unwrap();
    let results = run(sweep(TWO_DATA_SETS), directory.path());
    report::write(&results, directory.path()).unwrap();
    type Column = fn(&Row) -> Option<f64>;
    let scores: [(&str, Column); 3] =
        [("Test RMSE", |row| row.rmse), ("Test NLPD", |row| row.nlpd), ("Test CRPS", |row| row.crps)];
    for (caption, column) in scores {
        let cells = read_table(directory.path(), caption);
        assert_eq!(cells[0], ["data set", "A, m = 16", "B, m = 16", "C, m = 16", "Exact GP", "Mean", "Linear model"]);
        for (line, j) in cells[1..3].iter().flat_map(|line| (1..7).map(move |j| (line, j))) {
            let is_own = |row: &&Row| {
                row.dataset == line[0] && cells[0][j].split(", ").next() == Some(&row.label) && row.m != Some(4)
            };
            let values: Vec<f64> =
                results.rows.iter().chain(&results.references).filter(is_own).filter_map(column).collect();
            let [a, b, c] = values[..] else { panic!("{values:?}") };
            let standard_error = (((a - b).powi(2) + (b - c).powi(2) + (a - c).powi(2)) / 18.0).sqrt();
            let text = line[j].replace(['*', '†'], "").replace('−', "-");
            for (printed, expected) in text.split(" ± ").zip([(a + b + c) / 3.0, standard_error]) {
                let decimals = printed.split_once('.').map_or(0, |(_, digits)| digits.len());
                assert_eq!(printed, format!("{expected:.decimals$}"), "{caption}, {}", cells[0][j]);
            }
        }
    }
    assert_eq!(Results::read(directory.path()).unwrap().references, results.references);
    let exact_band = fs::read_to_string(directory.path().join("figures/1-error-vs-m.svg")).unwrap();
    assert!(exact_band.to_lowercase().lines().any(|line| line.contains("<polygon") && line.contains("#1a1a1a")));
}

#[test]
fn the_best_is_bold_only_where_the_paired_test_supports_it() {
    let directory = tempfile::tempdir().unwrap();
    let mut results = run(sweep(TWO_DATA_SETS), directory.path());
    // With 2 degrees of freedom, p = 1 − t/√(t² + 2). Differences of d and d ± 0.01 have t = d/(0.01 √(1/3 + 50/100)).
    let critical = 0.95 * (2.0 / (1.0 - 0.95_f64.powi(2))).sqrt() * 0.01 * (1.0 / 3.0 + 0.5_f64).sqrt();
    let shift = |difference: f64| [0.99 + difference, 2.0 + difference, 3.01 + difference];
    let best = [1.0, 2.0, 3.0];
    let cells = report_rmses(
        &mut results,
        [[best, shift(1.01 * critical), shift(1.0)], [shift(1.0), shift(0.99 * critical), best]],
        directory.path(),
    );
    assert_eq!(cells[1][1..4], ["**2.00 ± 0.58**", "2.04 ± 0.58", "3.00 ± 0.58"]);
    assert_eq!(cells[2][1..4], ["3.00 ± 0.58", "2.04 ± 0.58†", "2.00 ± 0.58†"]);
    assert_eq!(cells[3][..5], ["mean rank", "2.00", "2.00", "2.00", ""]);
    let read = |name: &str| fs::read_to_string(directory.path().join(name)).unwrap();
    assert!(
        read("report.html").contains("<b>2.00 ±\u{a0}0.58</b>")
            && read("tables.tex").contains(r"\textbf{2.00 $\pm$ 0.58}")
    );

    // Rounding is a tie, and a method with a failed repeat is last however good its other repeats are.
    let rounded = best.map(|value| value * (1.0 + 1e-12));
    let cells = report_rmses(
        &mut results,
        [[best, rounded, shift(1.0)], [[0.1, f64::NAN, 0.3], shift(1.0), best]],
        directory.path(),
    );
    assert_eq!(cells[1][1..3], ["2.00 ± 0.58†", "2.00 ± 0.58†"]);
    assert_eq!(cells[2][1..4], ["0.20 ± 0.10 (2 of 3)", "3.00 ± 0.58", "**2.00 ± 0.58**"]);
    assert_eq!(cells[3][1..4], ["2.25", "1.75", "2.00"]);
}

/// E|X − y| − ½ E|X − X′| for a normal X, by the midpoint rule.
fn integrate_crps(y: f64, mean: f64, variance: f64) -> f64 {
    let term = |z: f64| 1e-3 * (-0.5 * z * z).exp() / TAU.sqrt() * (mean + z * variance.sqrt() - y).abs();
    (-8000..8000).map(|index| term(1e-3 * (f64::from(index) + 0.5))).sum::<f64>() - (variance / PI).sqrt()
}

#[test]
fn crps_and_the_reference_rows_follow_their_definitions() {
    let (directory, text) =
        (tempfile::tempdir().unwrap(), SMALL.replace("[model]", "dimensions = 1\n[model]") + "methods = 'vfe'");
    let (results, config) = (run(sweep(&text), directory.path()), Config::parse(&text).unwrap());
    let split = Source::load(&config, &config.data[0], &()).unwrap().split(1).unwrap();
    let (x, y, test) = (split.train.x.col_as_slice(0), &split.train.y, &split.test);
    let assert_scores = |row: &Row, predict: &dyn Fn(usize) -> (f64, f64)| {
        let average = |score: &dyn Fn(f64, f64, f64) -> f64| {
            (0..60).map(|i| score(test.y[i], predict(i).0, predict(i).1)).sum::<f64>() / 60.0
        };
        let rmse = average(&|y, mean, _| (y - mean).powi(2)).sqrt();
        let nlpd = average(&|y, mean, variance| 0.5 * ((TAU * variance).ln() + (y - mean).powi(2) / variance));
        for (found, expected) in [(row.rmse, rmse), (row.nlpd, nlpd), (row.crps, average(&integrate_crps))] {
            assert!((found.unwrap() - expected).abs() < 1e-6, "{}: {found:?}, expected {expected}", row.label);
        }
    };
    let exact = Exact::new(parse_kernel("rbf(lengthscale=0.4, variance=1.5)").unwrap()).mean(Mean::Zero).noise(0.05);
    let prediction = exact.condition(x, y).unwrap().predict(&test.x).unwrap();
    assert_scores(find(&results, "exact", None), &|i| (prediction.mean[i], prediction.noisy_variance[i]));

    let average = |values: &[f64]| values.iter().sum::<f64>() / 150.0;
    let sum_products =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(u, v)| (u - average(a)) * (v - average(b))).sum::<f64>();
    assert_scores(&results.references[0], &|_| (average(y), sum_products(y, y) / 149.0));
    let slope = sum_products(x, y) / (sum_products(x, x) * (1.0 + 1.0 / 150.0));
    let variance = (sum_products(y, y) - 2.0 * slope * sum_products(x, y) + slope * slope * sum_products(x, x)) / 148.0;
    assert_scores(&results.references[1], &|i| (average(y) + slope * (test.x[(i, 0)] - average(x)), variance));
}

#[test]
fn references_for_classes_are_the_frequencies_and_a_linear_boundary() {
    let directory = tempfile::tempdir().unwrap();
    for names in [["low", "high", "high"], ["low", "middle", "high"]] {
        let label = |line: &str| {
            let (inputs, first): (_, f64) =
                (line.rsplit_once(',').unwrap().0, line.split(',').next().unwrap().parse().unwrap());
            format!("{inputs},{}\n", names[usize::from(first > -0.5) + usize::from(first > 0.5)])
        };
        let path = directory.path().join("classes.csv");
        fs::write(&path, format!("a,b,c,y\n{}", table(300).lines().skip(1).map(label).collect::<String>())).unwrap();
        let config = format!(
            "repeats = 1\ndata.path = {path:?}\nmodel.hyperparameters = 'fixed'\nsweep = {{ m = 4, methods = 'svgp', exact = false }}"
        );
        let results = run(sweep(&config), &directory.path().join(names[1]));
        let entropy = if names[1] == "high" { 3.0_f64.ln() - 2.0 / 3.0 * 2.0_f64.ln() } else { 3.0_f64.ln() };
        let [mean, linear] = &results.references[..] else { panic!("{:?}", results.references) };
        assert!((mean.nlpd.unwrap() - entropy).abs() < 0.1 && linear.error.unwrap() < 0.05, "{mean:?} {linear:?}");
    }
}

#[test]
fn inputs_that_are_collinear_but_for_rounding_do_not_spoil_the_linear_reference() {
    let directory = tempfile::tempdir().unwrap();
    let write_rows = |name: &str, difference: f64| {
        let format_row = |i: u32| {
            let (a, noise) = (f64::from(i).sin(), f64::from(i * i).sin());
            format!("{a},{},{}\n", a + difference * noise, a + 0.1 * noise)
        };
        fs::write(directory.path().join(name), format!("a,b,y\n{}", (0..80).map(format_row).collect::<String>()))
            .unwrap();
        directory.path().join(name)
    };
    let (train, test) = (write_rows("train.csv", 1e-5), write_rows("test.csv", 0.1));
    let keys = "model.hyperparameters = 'fixed'\nsweep = { m = 4, methods = 'vfe' }";
    let results = run(
        sweep(&format!("data = {{ path = {train:?}, test_path = {test:?} }}\n{keys}")),
        &directory.path().join("out"),
    );
    assert!(results.references[1].rmse.unwrap() < 0.1, "{:?}", results.references[1]);
}
