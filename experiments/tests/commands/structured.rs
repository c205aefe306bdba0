//! `cg`, `kronecker` and `toeplitz`, in fits and in sweeps.

use crate::*;

fn surface() -> String {
    let row = |[a, b]: [f64; 2]| [a, b, (a / 3.0).sin() + (b / 4.0).cos() + 0.05 * (a * a + 7.0 * b).sin()];
    table("a,b,y", (0..144).map(|i| row([i % 12, i / 12].map(f64::from))))
}

#[test]
fn saved_models_give_the_exact_answers() {
    let directory = Directory::new();
    for method in ["cg", "kronecker", "toeplitz"] {
        let fit = directory.json(&format!("fit b.csv --method {method} {FIXED} --out b.sgp"));
        assert_near(number(&fit["objective"]), 6.501625442, 1e-6);
        assert!(fit["m"].is_null() && fit["objective_error"].is_null() == (method != "cg"));
        let csv = directory.run("predict b.sgp t.csv");
        assert_near(column(&csv, "mean")[0], 0.825219716, 1e-6);
        assert_near(column(&csv, "sd")[0].powi(2), 0.002961013, 1e-6);
        assert_near(column(&directory.run("suggest b.sgp --maximize"), "x")[0], 1.57, 0.4);
    }
}

#[test]
fn a_grid_needs_no_kernel_and_faults_are_named() {
    let directory = Directory::new();
    directory.write("grid.csv", surface());
    let summary = directory.run("fit grid.csv --method kronecker --plot fit.svg");
    assert_mentions(&summary, &["[0] * matern52", "converged", "each of 144 rows"]);
    assert_mentions(&directory.run("fit grid.csv --method cg -m 20 --probes 4 --fixed"), &["standard error"]);
    directory.refuses("fit grid.csv --method kronecker --kernel matern32", &["product"]);
    directory.refuses("fit grid.csv --method toeplitz", &["one input"]);
    directory.refuses("fit grid.csv --method cg -m 1 --max-steps 3 --fixed --out g.sgp", &["residual", "3 steps"]);
    assert!(!directory.has("g.sgp"));
}

#[test]
fn a_sweep_runs_them_and_labels_its_baseline() {
    let directory = Directory::new();
    directory.write("grid.csv", surface());
    let config = r#"
        repeats = 1
        data = { path = "grid.csv", train_rows = 120, test_rows = 24 }
        model = { kernel = "rbf(lengthscale=3)", noise = 0.01, hyperparameters = "fixed" }
        sweep = { m = [8], methods = ["vfe", "kronecker"], baseline = "cg" }"#;
    directory.write("sweep.toml", config);
    assert_mentions(&directory.run("sweep sweep.toml --out out"), &["Exact GP by cg"]);
    let results = String::from_utf8(directory.read("out/results.csv")).unwrap();
    assert_mentions(&results, &["\ncg,Exact GP by cg,", "\nkronecker,Kronecker,,120,"]);
    let [baseline, vfe, kronecker] = column(&results, "mean_error")[..] else { panic!("{results}") };
    assert!(baseline == 0.0 && vfe > 1e-2 && kronecker < 1e-5, "{results}");
    directory.write("sweep.toml", config.replace("\"cg\"", "\"fitc\""));
    directory.refuses("sweep sweep.toml --out out", &["baseline", "fitc"]);
}
