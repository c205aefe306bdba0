//! Sweeps under likelihoods that are not Gaussian.

use std::fs;
use std::path::Path;

use sparsegp::{Estimator, Gp, Mean, Method, Probit, parse_kernel};
use sparsegp_experiments::data::Source;
use sparsegp_experiments::{Config, Results, Sweep, report};

use crate::{find, run};

const KERNEL: &str = "matern52(lengthscale=1, variance=4)";

/// A config for 100 rows of two inputs, whose target is one of `levels` by the size of a noisy function.
fn config(directory: &Path, levels: &[&str], model: &str, sweep: &str) -> Config {
    let line = |i: f64| {
        let (a, b) = (i.sin(), (2.3 * i).sin());
        let level = (0.5 + 0.4 * (a + b * b - 0.5) + 0.15 * (i * i).sin()).clamp(0.0, 0.99) * levels.len() as f64;
        format!("{a},{b},{}\n", levels[level as usize])
    };
    fs::write(directory.join("rows.csv"), format!("a,b,y\n{}", (0..100).map(f64::from).map(line).collect::<String>()))
        .unwrap();
    let text = format!(
        "repeats = 1\n[data]\npath = 'rows.csv'\ntrain_rows = 60\nstandardize = true\n\
         [model]\nkernel = '{KERNEL}'\nmean = 'zero'\n{model}\n[sweep]\nm = [6, 60]\n{sweep}"
    );
    Config { directory: directory.into(), ..Config::parse(&text).unwrap() }
}

#[test]
fn two_words_are_swept_against_dense_ep() {
    let directory = tempfile::tempdir().unwrap();
    let (config, out) =
        (config(directory.path(), &["no", "yes"], "hyperparameters = 'fixed'", ""), directory.path().join("out"));
    let results = run(Sweep::new(config.clone()), &out);
    assert!(results.rows.len() == 8 && results.rows.iter().all(|row| row.is_ok()), "{:?}", results.rows);

    let split = Source::load(&config, &config.data.0[0], &()).unwrap().split(1).unwrap();
    let [ep, laplace] = [Method::Ep, Method::Laplace].map(|method| {
        let gp = Gp::new(method).kernel(parse_kernel(KERNEL).unwrap()).mean(Mean::Zero).likelihood(Probit);
        gp.condition(&split.train.x, &split.train.y).unwrap().classify(&split.test.x).unwrap()
    });
    let (scores, baseline) = (ep.score(&split.test.y).unwrap(), find(&results, "ep", None));
    assert_eq!((baseline.error, baseline.nlpd, baseline.rmse), (Some(scores.error), Some(scores.nlpd), None));
    let gap: f64 = ep.probabilities(1).iter().zip(laplace.probabilities(1)).map(|(a, b)| (a - b).abs() / 40.0).sum();
    let distance = |method, m| find(&results, method, Some(m)).probability_error.unwrap();
    assert!((distance("laplace", 60) - gap).abs() < 1e-12 && (distance("nystrom", 60) - gap).abs() < 1e-6);
    assert!(distance("svgp", 60) < 0.2 * gap && distance("svgp", 60) < 0.2 * distance("svgp", 6));

    let summary = report::write(&Results::read(&out).unwrap(), &out).unwrap();
    assert!(summary.contains("dense EP") && summary.contains("calibration_error"), "{summary}");
    for figure in ["probability", "entropy", "calibration", "scores-vs-m"] {
        assert!(out.join(format!("figures/{figure}.png")).exists(), "{figure}");
    }
    assert!(!fs::read_to_string(out.join("report.html")).unwrap().contains("the exact GP"));
}

#[test]
fn nuts_is_the_baseline_on_request_or_where_ep_does_not_apply() {
    for (levels, sweep) in [(&["0", "1"][..], "baseline = 'nuts'\nmethods = ['ep']"), (&["a", "b", "c"], "")] {
        let directory = tempfile::tempdir().unwrap();
        let config = config(directory.path(), levels, "hyperparameters = 'fixed'", sweep);
        let results = run(Sweep::new(config), &directory.path().join("out"));
        assert_eq!(find(&results, "nuts", None).converged, Some(true));
        assert!(results.rows.last().unwrap().probability_error.unwrap() < 0.04, "{:?}", results.rows);
    }
}

#[test]
fn counts_are_scored_as_counts() {
    let directory = tempfile::tempdir().unwrap();
    let config =
        config(directory.path(), &["0", "1", "3", "6"], "likelihood = 'poisson'\nmax_evals = 30", "methods = ['svgp']");
    let results = run(Sweep::new(config), &directory.path().join("out"));
    let (baseline, svgp) = (find(&results, "ep", None), find(&results, "svgp", Some(60)));
    assert!((baseline.nlpd.unwrap() - svgp.nlpd.unwrap()).abs() < 0.005 && svgp.mean_error.unwrap() < 0.01, "{svgp:?}");
    report::write(&results, directory.path()).unwrap();
    assert!(!directory.path().join("figures/calibration.svg").exists(), "counts have no curve to draw there");
}

#[test]
fn runs_share_the_learnt_dispersion() {
    let (directory, model) = (tempfile::tempdir().unwrap(), "likelihood = 'negative-binomial'\nmax_evals = 30");
    let config = config(directory.path(), &["0", "4", "30", "90"], model, "methods = ['svgp']");
    let results = run(Sweep::new(config), &directory.path().join("out"));
    let (baseline, svgp) = (find(&results, "ep", None), find(&results, "svgp", Some(60)));
    assert!(baseline.noise.unwrap() > 0.0 && svgp.noise == baseline.noise, "{svgp:?}");
    assert!((baseline.nlpd.unwrap() - svgp.nlpd.unwrap()).abs() < 0.005, "{svgp:?}");
}

#[test]
fn a_method_of_regression_is_refused_before_anything_runs() {
    let directory = tempfile::tempdir().unwrap();
    let config = config(directory.path(), &["no", "yes"], "", "methods = ['vfe']");
    let error = Sweep::new(config).plan(&directory.path().join("out"), &()).err().unwrap();
    assert!(format!("{error:#}").contains("vfe does not work with the probit likelihood; use ep"), "{error:#}");
}

#[test]
fn errors_against_one_baseline_are_not_reused_for_another() {
    let directory = tempfile::tempdir().unwrap();
    let plan = |baseline: &str, listed: &str| {
        let sweep = format!("baseline = '{baseline}'\nmethods = ['rff', {listed}]");
        let config = config(directory.path(), &["no", "yes"], "hyperparameters = 'fixed'", &sweep);
        Sweep::new(config).plan(&directory.path().join("out"), &()).unwrap()
    };
    let few_draws = "{ name = 'nuts', draws = 20 }";
    plan("nuts", few_draws).run(&()).unwrap();
    let plans = [plan("nuts", few_draws), plan("nuts", ""), plan("ep", "")];
    assert_eq!(plans.map(|plan| plan.listing().matches("saved").count()), [3, 0, 0]);
}
