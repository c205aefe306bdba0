//! Protocols, lists, and runs that give no result.

use sparsegp::Prediction;
use sparsegp_experiments::{Approximation, Error, Fitted, Job, Plan, Result, Sweep, report};

use crate::{SMALL, find, run, sweep, untimed};

/// Fails in a different way at each m, and works at m = 5.
struct Unreliable;

impl Approximation for Unreliable {
    fn name(&self) -> String {
        "unreliable".into()
    }

    fn settings(&self) -> String {
        String::new()
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        if job.m == 1 {
            return Err(Error::method("no luck"));
        }
        assert!(job.m != 2, "a bug");
        let (mean, missing) = (if job.m == 3 { f64::NAN } else { 0.0 }, usize::from(job.m == 4));
        Ok(Fitted::new(move |x| {
            let rows = x.nrows() - missing;
            Ok(Prediction { mean: vec![mean; rows], variance: vec![1.0; rows], noisy_variance: vec![2.0; rows] })
        }))
    }
}

#[test]
fn a_failed_run_is_a_row_with_its_reason() {
    let directory = tempfile::tempdir().unwrap();
    let config = format!("{SMALL}methods = [{{ name = \"unreliable\", m = [1, 2, 3, 4, 5] }}, \"vfe\"]");
    let results = run(sweep(&config).method(Unreliable), directory.path());
    for (m, reason) in [(1, "no luck"), (2, "a bug"), (3, "not finite"), (4, "for 60 rows")] {
        let row = find(&results, "unreliable", Some(m));
        assert!(row.status.contains(reason) && row.mean_error.is_none(), "{row:?}");
    }
    assert!(find(&results, "unreliable", Some(5)).is_ok() && find(&results, "vfe", Some(32)).is_ok());
    assert!(
        report::write(&results, directory.path()).unwrap().contains("No result, unreliable at m = 1: failed: no luck")
    );
}

#[test]
fn a_budget_stops_approximations_until_it_is_raised() {
    let directory = tempfile::tempdir().unwrap();
    let results = run(sweep(&format!("{SMALL}budget_seconds = 1e-9")), directory.path());
    assert!(results.rows.iter().all(|row| row.status.starts_with(if row.m.is_some() {
        "over the budget"
    } else {
        "ok"
    })));
    assert!(run(sweep(&format!("{SMALL}budget_seconds = 1000")), directory.path()).rows.iter().all(|row| row.is_ok()));
}

#[test]
fn an_exact_gp_that_cannot_fit_is_bracketed_and_never_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let config = format!("{SMALL}methods = [\"subset\", \"vfe\"]\nmemory_gb = 50")
        .replace("train_rows = 150", "train_rows = 120000");
    let config = config
        .replace("synthetic = \"gp\"", "synthetic = \"robot-arm\"\ndimensions = 4")
        .replace("repeats = 2", "repeats = 1");
    let plan = sweep(&config).plan(directory.path(), &()).unwrap();
    assert!(plan.notices().iter().any(|notice| notice.contains("no exact GP on 120,000 rows")));
    let results = plan.run(&()).unwrap();
    assert!(find(&results, "exact", None).status.contains("of memory"));
    assert!(results.rows.iter().all(|row| row.mean_error.is_none() && row.kl.is_none() && row.objective_gap.is_none()));
    let vfe = find(&results, "vfe", Some(32));
    assert!(vfe.lower_bound.unwrap() < vfe.upper_bound.unwrap());
    let summary = report::write(&results, directory.path()).unwrap();
    assert!(summary.contains("Extrapolated from") && summary.contains("lies between"), "{summary}");
}

#[test]
fn methods_with_the_same_select_share_their_inducing_points() {
    let directory = tempfile::tempdir().unwrap();
    let methods =
        ["vfe", "dtc", "nystrom", "svgp"].map(|name| format!("{{ name = \"{name}\", select = \"uniform\" }}"));
    let results = run(sweep(&format!("{SMALL}methods = [{}]", methods.join(", "))), directory.path());
    let errors = |repeat| {
        results
            .rows
            .iter()
            .filter(move |row| row.m == Some(8) && row.repeat == repeat)
            .map(|row| row.mean_error.unwrap())
    };
    let [first, second] = [1, 2].map(|repeat| errors(repeat).next().unwrap());
    assert!(
        errors(1).all(|error| (error - first).abs() < 1e-8) && errors(2).all(|error| (error - second).abs() < 1e-8)
    );
    assert!((first - second).abs() > 1e-4, "repeats differ");
}

#[test]
fn only_own_lets_runs_learn() {
    let directory = tempfile::tempdir().unwrap();
    let noises = |protocol: &str| {
        let config =
            format!("{SMALL}methods = \"vfe\"").replace("\"fixed\"", &format!("\"{protocol}\"\nmax_evals = 60"));
        let results = run(sweep(&config), directory.path());
        [find(&results, "exact", None), find(&results, "vfe", Some(8))].map(|row| row.noise.unwrap())
    };
    assert_eq!(noises("fixed"), [0.05, 0.05]);
    let (shared, own) = (noises("shared"), noises("own"));
    assert!(shared[0] == shared[1] && shared[0] != 0.05);
    assert!((own[0] / shared[0] - 1.0).abs() < 0.05, "both are the exact GP's optimum on all 150 rows");
    assert!(own[1] > 1.5 * own[0], "eight points cannot explain the function, so VFE calls it noise");
}

#[test]
fn lists_multiply_and_each_split_has_its_own_exact_gp() {
    let directory = tempfile::tempdir().unwrap();
    let config = r#"
        repeats = 2
        data = [{ synthetic = "friedman", test_rows = 30, resplit = true }, { synthetic = "borehole", test_rows = 30 }]
        model = { kernel = ["rbf", "matern32"], hyperparameters = "fixed" }
        sweep = { n = [40, 80], m = [8, 64], methods = "vfe" }
    "#;
    let results = run(sweep(config), directory.path());
    let count = |dataset, method| {
        results.rows.iter().filter(|row| row.dataset == dataset && row.method == method && row.is_ok()).count()
    };
    assert_eq!([count("friedman", "exact"), count("borehole", "exact")], [8, 4]);
    assert_eq!(count("borehole", "vfe"), 12, "m = 64 is left out at n = 40");
    report::write(&results, directory.path()).unwrap();
    assert!(directory.path().join("figures/4-cost-vs-n.svg").exists());
}

#[test]
fn a_plan_runs_on_another_thread() {
    fn assert_send<T: Send + 'static>() {}
    assert_send::<(Sweep, Plan, Error)>();
    let directory = tempfile::tempdir().unwrap();
    let create_sweep = || sweep(&format!("{SMALL}methods = 'vfe'")).method(Unreliable);
    let plan = create_sweep().plan(&directory.path().join("spawned"), &()).unwrap();
    let results = std::thread::spawn(move || plan.run(&())).join().unwrap().unwrap();
    assert_eq!(untimed(&results.rows), untimed(&run(create_sweep(), &directory.path().join("main")).rows));
}
