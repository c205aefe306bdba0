//! The figures, tables and page.

use std::fs;
use std::process::Stdio;

use sparsegp_experiments::results::Row;
use sparsegp_experiments::{Results, report};

use crate::{SMALL, run, sparsegp, succeeds, sweep};

#[test]
fn the_answer_is_the_cheapest_run_within_both_tolerances() {
    let directory = tempfile::tempdir().unwrap();
    let mut results = run(sweep(&format!("{SMALL}methods = [\"subset\", \"rff\"]")), directory.path());
    for row in &mut results.rows {
        let (mean_error, kl, seconds, coverage) = match (&*row.method, row.m) {
            ("exact", _) => (0.0, 0.0, 100.0, 0.95),
            ("rff", Some(8)) => (0.001, 50.0, 1.0, 0.03),
            ("subset", Some(8)) => (0.05, 0.05, 4.0, 0.95),
            _ => (0.02, 0.02, 8.0, 0.95),
        };
        (row.mean_error, row.kl, row.coverage) = (Some(mean_error), Some(kl), Some(coverage));
        *row = Row { fit_seconds: Some(seconds), predict_seconds: Some(0.0), converged: Some(kl < 1.0), ..row.clone() };
    }
    let summary = report::write(&results, directory.path()).unwrap();
    let expected = [
        "Subset at m = 8 is the cheapest run within 0.1 ",
        "25.0× faster",
        "Poor coverage, RFF at m = 8",
        "Not converged: RFF at m = 8.",
    ];
    assert!(expected.iter().all(|words| summary.contains(words)), "{summary}");
}

#[test]
fn a_sweep_that_stopped_before_its_hyperparameters_still_names_its_protocol() {
    let directory = tempfile::tempdir().unwrap();
    let mut results = run(sweep(&format!("{SMALL}methods = 'rff'")), directory.path());
    (results.rows, results.details, results.manifest.problems[0].hyperparameters) = (Vec::new(), Vec::new(), None);
    assert!(report::write(&results, directory.path()).unwrap().contains("Hyperparameters are fixed."));
}

#[test]
fn users_text_stays_text() {
    let directory = tempfile::tempdir().unwrap();
    let label = r"=1+1, <script>a_b & \input{c} | 5%";
    let config = format!("title = '<i>'{SMALL}methods = [{{ name = 'vfe', label = '{label}' }}]");
    let results = run(sweep(&config), directory.path());
    report::write(&results, directory.path()).unwrap();
    let read = |name: &str| fs::read_to_string(directory.path().join(name)).unwrap();
    for name in ["report.html", "figures/error-vs-m.svg"] {
        assert!(
            read(name).contains("&lt;script&gt;") && !read(name).contains("<script") && !read(name).contains("<i>")
        );
    }
    assert!(
        read("tables.tex")
            .contains(r"\textless{}script\textgreater{}a\_b \& \textbackslash{}input\{c\} \textbar{} 5\%")
    );
    assert!(read("tables.md").contains(r"\<script\>a\_b \& \\input{c} \| 5%"));
    assert!(read("results.csv").contains(&format!("vfe,\"'{label}\",")));
    assert_eq!(Results::read(directory.path()).unwrap().rows, results.rows);
}

#[test]
fn report_redraws_the_same_pictures_without_the_data_or_saved_runs() {
    for (inputs, picture) in [(1, "fit"), (2, "fit-sd")] {
        let directory = tempfile::tempdir().unwrap();
        let (out, config) =
            (directory.path().join("out"), SMALL.replace("[model]", &format!("dimensions = {inputs}\n[model]")));
        fs::write(directory.path().join("study.toml"), config + "methods = 'vfe'").unwrap();
        succeeds(&mut sparsegp(directory.path(), &["sweep", "study.toml", "--out", "out"]));
        let page = fs::read_to_string(out.join("report.html")).unwrap();
        assert!(
            [picture, "samples", "evidence", "bounds"].iter().all(|name| page.contains(&format!("figures/{name}.svg")))
        );
        assert!(Results::read(&out).unwrap().rows.iter().all(|row| row.peak_mb > Some(0.0)));

        fs::remove_dir_all(out.join("saved")).unwrap();
        fs::remove_dir_all(out.join("figures")).unwrap();
        succeeds(&mut sparsegp(directory.path(), &["report", "out", "--paper"]));
        assert!(fs::read(out.join(format!("paper/{picture}.pdf"))).unwrap().starts_with(b"%PDF"));
        assert!(fs::read_to_string(out.join("paper/figures.tex")).unwrap().contains(&format!("{{{picture}.pdf}}")));
        assert!(fs::read_to_string(out.join("report.html")).unwrap() == page);
        assert!(fs::read(out.join(format!("figures/{picture}.png"))).unwrap().starts_with(b"\x89PNG"));
    }
}

#[test]
fn figures_of_an_earlier_config_go_and_a_users_stay() {
    let directory = tempfile::tempdir().unwrap();
    let draw = |method: &str| {
        report::write(&run(sweep(&format!("{SMALL}methods = '{method}'")), directory.path()), directory.path())
    };
    let (ours, theirs) = (directory.path().join("figures/bounds.svg"), directory.path().join("figures/edited.svg"));
    draw("vfe").unwrap();
    fs::copy(&ours, &theirs).unwrap();
    draw("rff").unwrap();
    assert!(!ours.exists() && theirs.exists());
}

#[test]
fn closed_pipes_do_not_stop_a_sweep() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("study.toml"), format!("{SMALL}methods = 'rff'")).unwrap();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    assert!(
        sparsegp(directory.path(), &["sweep", "study.toml"])
            .stdout(closed())
            .stderr(closed())
            .status()
            .unwrap()
            .success()
    );
    assert!(directory.path().join("sparsegp-results/study/report.html").exists());
}
