//! Training curves, and lists of a method's options.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use sparsegp::Prediction;
use sparsegp_experiments::results::{Row, TraceRow};
use sparsegp_experiments::{Approximation, Config, Fitted, Job, Result, Results, Shard, report};

use crate::{SMALL, find, run, sparsegp, succeeds, sweep, untimed};

/// A sweep in which runs learn, and whose last table is `[sweep]`.
fn build_learning_config(rows: usize) -> String {
    let model = "model = { kernel = 'rbf', hyperparameters = 'own', restarts = 1 }";
    format!(
        "repeats = 1\ndata = {{ synthetic = 'friedman', train_rows = {rows}, test_rows = 60 }}\n{model}\n[sweep]\nm = 8\n"
    )
}

fn list_points<'a>(results: &'a Results, row: &Row) -> Vec<&'a TraceRow> {
    results.traces.iter().filter(|it| (&it.label, it.m, it.repeat) == (&row.label, row.m, row.repeat)).collect()
}

#[test]
fn curves_end_at_the_given_epochs_whatever_the_batch() {
    let directory = tempfile::tempdir().unwrap();
    let methods = "exact = false\ntrace = true\nmethods = { name = 'svgp', batch = [32, 256, 1024], epochs = 20 }";
    let results = run(sweep(&(build_learning_config(3000).replace(", restarts = 1", "") + methods)), directory.path());
    assert_eq!(results.details.len(), 3);
    for (detail, row) in results.details.iter().zip(&results.rows[1..]) {
        assert!(detail.trace.len() > 20, "{}", row.label);
        assert_eq!(
            (detail.trace.last().unwrap().0, list_points(&results, row).last().unwrap().epochs),
            (20.0, Some(20.0))
        );
    }
}

#[test]
fn tracing_changes_no_result_and_leaves_out_the_closing_pass() {
    let directory = tempfile::tempdir().unwrap();
    let methods = "methods = [{ name = 'vfe', m = 6 }, { name = 'rff', m = 16 }, 'vecchia', { name = 'svgp', batch = 20, epochs = 3, closing_pass = [true, false] }]\n";
    let (config, path) = (build_learning_config(120) + methods, directory.path().join("traces.csv"));
    let traced = run(sweep(&format!("{config}trace = true")), directory.path());
    assert!(fs::read_to_string(&path).unwrap().starts_with("label,m,repeat,seconds,epochs,objective,rmse,nlpd,"));
    assert_eq!(Results::read(directory.path()).unwrap().traces, traced.traces);
    let unclosed = traced.rows.iter().find(|row| row.label.ends_with("no closing pass")).unwrap();
    for row in &traced.rows {
        let points = list_points(&traced, row);
        assert!(
            points.len() > 5 && points.is_sorted_by(|a, b| a.seconds < b.seconds && a.epochs < b.epochs),
            "{}",
            row.label
        );
        let (last, expected) = (points[points.len() - 1], if row.method == "svgp" { unclosed } else { row });
        assert_eq!(
            (last.objective, last.rmse, last.nlpd),
            (expected.objective, expected.rmse, expected.nlpd),
            "{}",
            row.label
        );
        assert!(points[0].objective < last.objective, "{}", row.label);
    }
    assert!(find(&traced, "svgp", Some(8)).objective > unclosed.objective);
    report::write(&traced, directory.path()).unwrap();
    let read_figure = |name: &str| fs::read_to_string(directory.path().join(format!("figures/{name}.svg"))).unwrap();
    assert!(
        traced.rows.iter().all(|row| ["training", "learning", "calibration"]
            .iter()
            .all(|name| read_figure(name).contains(&row.label)))
    );
    assert!(read_figure("scores-vs-cost").contains("Test NLPD") && read_figure("error-vs-m").contains("not converged"));
    assert!(!fs::read_to_string(directory.path().join(report::PAGE)).unwrap().contains("baseline to beat"));

    assert_eq!(untimed(&run(sweep(&config), directory.path()).rows), untimed(&traced.rows));
    assert!(!path.exists());
    fs::write(&path, "a user's file").unwrap();
    run(sweep(&config), directory.path());
    let error = sweep(&format!("{config}trace = true")).plan(directory.path(), &()).err().unwrap().to_string();
    assert!(error.contains("will not write over") && fs::read_to_string(&path).unwrap() == "a user's file", "{error}");
}

#[test]
fn shards_trace_svgp_under_fixed_hyperparameters() {
    let directory = tempfile::tempdir().unwrap();
    let config = format!(
        "{SMALL}trace = true\nmethods = ['vfe', {{ name = 'svgp', optimizer = 'adam', batch = 50, epochs = 4 }}]"
    );
    let [_, results] = [1, 2].map(|index| run(sweep(&config).shard(Shard::new(index, 2).ok()), directory.path()));
    let [vfe, svgp] = ["vfe", "svgp"].map(|method| find(&results, method, Some(8)));
    assert!((vfe.rmse.unwrap() - svgp.rmse.unwrap()).abs() < 1e-9 && svgp.converged == Some(true));
    assert!(matches!(list_points(&results, vfe)[..], [point] if point.epochs.is_none() && point.rmse == vfe.rmse));
    let last = list_points(&results, svgp).pop().unwrap();
    assert!(last.epochs == Some(4.0) && last.objective < vfe.objective && last.rmse != svgp.rmse);
}

/// Predicts its step count, and takes long to build a model for a checkpoint.
struct SlowCheckpoints;

impl Approximation for SlowCheckpoints {
    fn name(&self) -> String {
        "slow".into()
    }

    fn settings(&self) -> String {
        String::new()
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        let build = |level: f64| {
            let fill = |value: f64, rows: usize| vec![value; rows];
            Fitted::new(move |x| {
                Ok(Prediction {
                    mean: fill(level, x.nrows()),
                    variance: fill(1.0, x.nrows()),
                    noisy_variance: fill(2.0, x.nrows()),
                })
            })
        };
        for epochs in [1.0, 2.0, 2.1, 3.0] {
            job.checkpoint(epochs, || {
                sleep(Duration::from_millis(400));
                Ok(build(100.0 * epochs))
            });
        }
        Ok(build(0.0))
    }
}

#[test]
fn a_users_checkpoints_count_against_neither_the_clock_nor_the_budget() {
    let directory = tempfile::tempdir().unwrap();
    let config = SMALL.replace("repeats = 2", "repeats = 1").replace("[8, 32]", "8")
        + "trace = true\nbudget_seconds = 1.0\nmethods = 'slow'";
    let results = run(sweep(&config).method(SlowCheckpoints), directory.path());
    let row = find(&results, "slow", Some(8));
    assert!(row.is_ok() && row.fit_seconds < Some(1.0), "{row:?}");
    let points: Vec<_> =
        list_points(&results, row).iter().map(|it| (it.epochs.unwrap(), (it.rmse.unwrap() / 100.0).round())).collect();
    assert_eq!(points, [(1.0, 1.0), (2.0, 2.0), (3.0, 0.0)]);
}

#[test]
fn peak_memory_counts_neither_checkpoints_nor_the_buffers_of_the_first_run() {
    let directory = tempfile::tempdir().unwrap();
    let list_peaks = |keys: &str| {
        let config =
            build_learning_config(200).replace("repeats = 1", "repeats = 2").replace("60 }", "4000, resplit = true }");
        fs::write(
            directory.path().join("study.toml"),
            config.replace("restarts = 1", "max_evals = 40") + "methods = 'rff'\n" + keys,
        )
        .unwrap();
        succeeds(&mut sparsegp(directory.path(), &["sweep", "study.toml", "--out", "out", "--threads", "1"]));
        let rows = Results::read(&directory.path().join("out")).unwrap().rows;
        rows.iter().filter(|row| row.m.is_none()).map(|row| row.peak_mb.unwrap()).collect::<Vec<_>>()
    };
    let peaks = [list_peaks(""), list_peaks("trace = true")].concat();
    assert!(peaks.len() == 4 && peaks.iter().all(|peak| (0.95..1.05).contains(&(peak / peaks[1]))), "{peaks:?}");
}

#[test]
fn lists_expand_to_labelled_variants_in_distinct_colours() {
    let directory = tempfile::tempdir().unwrap();
    let methods = "methods = [{ name = 'svgp', label = 'S', steps = [1, 2, 3], optimizer = ['natural', 'adam'] }, { name = 'rff', frequencies = ['orthogonal', 'sobol'] }]";
    let results = run(sweep(&format!("{SMALL}{methods}")), directory.path());
    let labels: Vec<&str> = results.manifest.methods[1..].iter().map(|variant| &*variant.label).collect();
    assert_eq!(labels[..3], ["S, 1 step, natural", "S, 1 step, Adam", "S, 2 steps, natural"]);
    assert_eq!(labels[6..], ["RFF", "RFF, sobol"]);
    assert_eq!(results.manifest.config["sweep"]["methods"][0]["steps"], serde_json::json!([1, 2, 3]));
    let evaluations: Vec<_> = results.rows[1..7].iter().map(|row| row.evaluations.unwrap()).collect();
    assert_eq!(evaluations, [1, 1, 2, 2, 3, 3]);

    let styles = report::assign_styles(&results.manifest.methods);
    for (index, style) in styles.iter().enumerate() {
        assert!(styles[..index].iter().all(|other| other.colour.measure_distance(style.colour) > 120.0), "{styles:?}");
    }
}

#[test]
fn an_invalid_list_is_named() {
    let many = format!("{:?}", (1..=40).collect::<Vec<_>>());
    let cases = [
        ("methods = { name = 'svgp', batch = [] }".to_owned(), "the list of `batch` is empty"),
        ("methods = { name = 'svgp', batch = [8, 0] }".into(), "must be an integer of at least 1, got 0"),
        ("methods = { name = 'svgp', batch = [8, 8] }".into(), "two are called"),
        ("methods = { name = 'vfe', batch = [8, 16] }".into(), "applies to svgp"),
        ("baseline = { name = 'cg', probes = [8, 16] }".into(), "`probes` cannot be a list"),
        (format!("methods = {{ name = 'svgp', batch = {many}, steps = {many} }}"), "1600 variants"),
    ];
    for (keys, expected) in cases {
        let directory = tempfile::tempdir().unwrap();
        let plan = |config| sparsegp_experiments::Sweep::new(config).plan(directory.path(), &());
        let error = Config::parse(&format!("{SMALL}{keys}")).and_then(plan).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
