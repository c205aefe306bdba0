//! Saved runs are reused when they may be, and only then.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use sparsegp_experiments::Results;

use crate::{SMALL, fails, run, sparsegp, succeeds, sweep, table, untimed};

#[test]
fn a_killed_sweep_resumes_to_the_same_numbers() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let config = SMALL.replace("repeats = 2", "repeats = 8").replace("train_rows = 150", "train_rows = 600");
    fs::write(directory.join("study.toml"), &config).unwrap();
    let arguments = ["sweep", "study.toml", "--out", "out"];
    let mut child = sparsegp(directory, &arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while fs::read_to_string(directory.join("out/results.csv")).map_or(0, |text| text.lines().count()) < 6 {
        assert!(child.try_wait().unwrap().is_none(), "the sweep ended before it could be killed");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let before = Results::read(&directory.join("out")).unwrap();
    assert!(before.rows.len() < before.manifest.runs);
    assert!(
        succeeds(&mut sparsegp(directory, &["report", "out"]))
            .contains("Missing for gp, n = 600: RFF, m = 8 in repeats ")
    );

    succeeds(&mut sparsegp(directory, &arguments));
    let resumed = Results::read(&directory.join("out")).unwrap();
    assert_eq!(resumed.rows[..before.rows.len()], before.rows, "finished runs were made again");
    assert_eq!(untimed(&resumed.rows), untimed(&run(sweep(&config), &directory.join("unbroken")).rows));
}

#[test]
fn a_new_m_method_repeat_or_label_keeps_the_old_runs() {
    let directory = tempfile::tempdir().unwrap();
    let first = run(sweep(&format!("{SMALL}methods = [\"vfe\"]")), directory.path());
    let grown = format!("{SMALL}methods = [\"rff\", {{ name = \"vfe\", label = \"Ours\" }}]");
    let grown = grown.replace("[8, 32]", "[8, 16, 32]").replace("repeats = 2", "repeats = 3");
    let plan = sweep(&grown).plan(directory.path(), &()).unwrap();
    assert!(plan.notices().last().unwrap().starts_with("19 runs: 5 saved, 14 to make"));
    let second = plan.run(&()).unwrap();
    // Timings identify a run, since no two are equal to the nanosecond in both fit and prediction.
    assert!(first.rows.iter().all(|old| second.rows.iter().any(|new| new.seconds() == old.seconds())));
    assert!(second.rows.iter().filter(|row| row.method == "vfe").all(|row| row.label == "Ours"));
    let fresh = run(sweep(&grown).fresh(true), directory.path());
    assert_eq!(untimed(&fresh.rows), untimed(&second.rows));
    assert_ne!(fresh.rows[0].seconds(), second.rows[0].seconds());
}

#[test]
fn changed_settings_reuse_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let config = format!("{SMALL}methods = [\"vfe\"]");
    run(sweep(&config), directory.path());
    let saved = |config: &str| sweep(config).plan(directory.path(), &()).unwrap().listing().matches("saved").count();
    assert_eq!(saved(&config), 5);
    let changes = [
        ("noise = 0.05", "noise = 0.06"),
        ("lengthscale=0.4", "lengthscale=0.5"),
        ("\"zero\"", "\"constant\""),
        ("\"fixed\"", "\"own\""),
        ("\"fixed\"", "\"shared\""),
        ("test_rows = 60", "test_rows = 61"),
        ("test_rows = 60", "test_rows = 60\nstandardize = true"),
        ("test_rows = 60", "test_rows = 60\nsplit = \"region\""),
        ("test_rows = 60", "test_rows = 60\nnoise = 0.5"),
        ("repeats = 2", "repeats = 2\nseed = 1"),
        ("[sweep]", "[sweep]\nexact = false"),
    ];
    for (old, new) in changes {
        assert_eq!(saved(&config.replace(old, new)), 0, "{new}");
    }
    assert_eq!(saved(&config.replace("\"vfe\"", "{ name = \"vfe\", select = \"greedy\" }")), 1, "only the exact GP");
}

#[test]
fn an_exact_gp_added_later_is_the_only_new_run() {
    let directory = tempfile::tempdir().unwrap();
    let config = format!("{SMALL}methods = [\"vfe\"]");
    run(sweep(&format!("{config}\nexact = false")), directory.path());
    let plan = sweep(&config).plan(directory.path(), &()).unwrap();
    assert!(plan.notices().last().unwrap().starts_with("5 runs: 4 saved, 1 to make"));
    assert_eq!(
        untimed(&plan.run(&()).unwrap().rows),
        untimed(&run(sweep(&config), &directory.path().join("whole")).rows)
    );
}

#[test]
fn one_changed_number_or_thread_count_reuses_nothing() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, data) = (directory.path(), table(60));
    let plan = |threads| {
        succeeds(&mut sparsegp(directory, &["sweep", "--data", "data.csv", "--dry-run", "--threads", threads]))
    };
    fs::write(directory.join("data.csv"), &data).unwrap();
    plan("1");
    assert!(!directory.join("sparsegp-results").exists(), "a dry run writes nothing");
    succeeds(&mut sparsegp(directory, &["sweep", "--data", "data.csv", "--threads", "1"]));
    assert!(plan("1").contains(" 0 to make"));
    assert!(plan("2").contains(": 0 saved"));
    fs::write(directory.join("data.csv"), data.replacen("0,0,0,0", "0,0,0,0.001", 1)).unwrap();
    assert!(plan("1").contains(": 0 saved"));
}

#[test]
fn a_directory_of_other_files_is_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("results.csv"), "mine").unwrap();
    assert!(fails(&mut sparsegp(directory.path(), &["sweep", "--out", "."])).contains("will not write over"));
    assert_eq!(fs::read_to_string(directory.path().join("results.csv")).unwrap(), "mine");
}

#[test]
fn results_of_other_data_and_a_users_paper_are_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    fs::write(
        directory.join("s.toml"),
        "repeats = 1\n[data]\npath = 'x'\n[model]\nkernel = 'rbf'\n[sweep]\nm = [4]\nmethods = ['vfe']",
    )
    .unwrap();
    for (name, rows) in [("a", 30), ("b", 40)] {
        fs::create_dir(directory.join(name)).unwrap();
        fs::write(directory.join(name).join("data.csv"), table(rows)).unwrap();
    }
    let command = |data: &str| sparsegp(directory, &["sweep", "s.toml", "--data", data]);
    let first = "sparsegp-results/s-data";
    succeeds(&mut command("a/data.csv"));
    let before = fs::read(directory.join(first).join("results.csv")).unwrap();
    assert!(succeeds(&mut command("b/data.csv")).contains("s-data-2"));
    assert!(fails(command("b/data.csv").args(["--out", first])).contains("--force"));
    assert_eq!(fs::read(directory.join(first).join("results.csv")).unwrap(), before);
    for data in ["./b/../a/data.csv", "b/data.csv"] {
        assert!(succeeds(command(data).arg("--dry-run")).contains(" 0 to make"));
    }
    succeeds(command("b/data.csv").args(["--out", first, "--force", "--dry-run"]));

    let includes = directory.join(first).join("paper/figures.tex");
    fs::create_dir(includes.parent().unwrap()).unwrap();
    fs::write(&includes, "mine").unwrap();
    assert!(fails(&mut sparsegp(directory, &["report", first, "--paper"])).contains("figures.tex"));
    assert_eq!(fs::read_to_string(includes).unwrap(), "mine");
}
