//! Files, generators and splits.

use std::fs;

use sparsegp_experiments::data::{Source, Split};
use sparsegp_experiments::{Config, Result, Sweep};

use crate::{sparsegp, succeeds, table};

fn split(files: &[(&str, &str)], keys: &str) -> Result<Split> {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files.iter().chain(&[("study.toml", &*format!("[data]\n{keys}"))]) {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let config = Config::read(&directory.path().join("study.toml"))?;
    Source::load(&config, &config.data[0], &())?.split(1)
}

#[test]
fn copies_of_a_test_row_are_not_trained_on() {
    let twice = table(50) + table(50).split_once('\n').unwrap().1;
    let Split { train, test } = split(&[("d.csv", &twice)], "path = 'd.csv'").unwrap();
    assert_eq!((train.y.len(), test.y.len()), (80, 20));
    assert!(test.y.iter().all(|y| !train.y.contains(y)));
}

#[test]
fn a_region_holds_no_training_rows() {
    let Split { train, test } =
        split(&[], "synthetic = 'uneven-noise'\nsplit = 'region'\ntrain_rows = 200\ntest_rows = 50").unwrap();
    let held_out = test.x.as_ref().min().unwrap()..=test.x.as_ref().max().unwrap();
    assert!(train.x.col(0).iter().all(|x| !held_out.contains(x)));
}

#[test]
fn standardizing_uses_only_the_training_rows() {
    let files = [("d.csv", "x,k,y\n1,7,10\n3,7,30\n"), ("t.csv", "y,k,x\n50,8,0\n")];
    let Split { test, .. } = split(&files, "path = 'd.csv'\ntest_path = 't.csv'\nstandardize = true").unwrap();
    assert_eq!([test.x[(0, 0)], test.x[(0, 1)], test.y[0]], [-2.0, 1.0, 3.0]);
}

#[test]
fn too_few_rows_are_refused_with_the_counts() {
    let error = split(&[("d.csv", &table(50))], "path = 'd.csv'\ntrain_rows = 45\ntest_rows = 10").unwrap_err();
    assert_eq!(error.to_string(), "45 training and 10 test rows need more than the 50 rows that there are");
}

#[test]
fn generators_add_the_noise_that_they_are_asked_for() {
    for generator in ["gp", "friedman", "borehole", "robot-arm", "clustered", "uneven-noise"] {
        let draw = |noise| {
            split(&[], &format!("synthetic = '{generator}'\ntrain_rows = 2000\ntest_rows = 1\nnoise = {noise}"))
                .unwrap()
        };
        let (clean, noisy) = (draw(0.0).train, draw(4.0).train);
        let variance = clean.y.iter().zip(&noisy.y).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 2000.0;
        // Four standard errors in the widest case, that of uneven noise.
        assert!((variance - 4.0).abs() < 0.8, "{generator}: {variance}");
    }
}

#[test]
fn standard_input_can_replace_the_data_of_a_config_in_another_directory() {
    let directory = tempfile::tempdir().unwrap();
    let (config, data) = (directory.path().join("study.toml"), directory.path().join("d.csv"));
    fs::write(&config, "[data]\nsynthetic = 'gp'").unwrap();
    fs::write(&data, table(50)).unwrap();
    let mut command = sparsegp(directory.path(), &["sweep", config.to_str().unwrap(), "--data", "-", "--dry-run"]);
    assert!(succeeds(command.stdin(fs::File::open(data).unwrap())).contains("40 training"));
}

#[test]
fn splits_of_unequal_size_train_on_as_many_rows_as_the_smallest() {
    let directory = tempfile::tempdir().unwrap();
    let copies = (0..20).map(|i| format!("{i},{}\n", i * i).repeat(2 + i % 2));
    fs::write(directory.path().join("d.csv"), format!("x,y\n{}", copies.collect::<String>())).unwrap();
    for seed in 0..8 {
        let text = format!("seed = {seed}\nrepeats = 12\ndata = {{ path = 'd.csv', resplit = true }}");
        let config = Config { directory: directory.path().into(), ..Config::parse(&text).unwrap() };
        let plan = Sweep::new(config).plan(&directory.path().join("out"), &()).unwrap();
        assert!(plan.notices()[0].starts_with("d: 40 training"), "{:?}", plan.notices());
    }
}

#[test]
fn the_last_rows_are_the_latest_in_any_order_of_the_file() {
    let list_test_targets = |text: String, keys: &str| {
        let mut y = split(&[("d.csv", &text)], &format!("path = 'd.csv'\nsplit = 'last'\n{keys}"))?.test.y;
        y.sort_by(f64::total_cmp);
        Ok::<_, sparsegp_experiments::Error>(y)
    };
    let write = |header: &str, line: &dyn Fn(usize) -> String| {
        format!("{header}\n{}", (0..20).map(|i| line(i * 7 % 20) + "\n").collect::<String>())
    };
    assert_eq!(list_test_targets(write("t,y", &|i| format!("{i}.5,{i}")), "").unwrap(), [16.0, 17.0, 18.0, 19.0]);
    // Rows of one day stay on one side.
    let dated = write("x,day,y", &|i| format!("{},2020-01-{:02},{i}", 20 - i, 1 + i / 2));
    assert_eq!(list_test_targets(dated.clone(), "test_rows = 3").unwrap(), [18.0, 19.0]);
    assert!(list_test_targets(dated.clone(), "test_rows = 1").unwrap_err().to_string().contains("latest \"day\""));
    assert!(list_test_targets(dated, "resplit = true").unwrap_err().to_string().contains("`resplit`"));
    assert_eq!(
        list_test_targets(write("a,b,y", &|i| format!("{i}.5,{}.5,{i}", i % 3)), "test_rows = 2").unwrap(),
        [6.0, 13.0]
    );
    let backwards = write("a,t,y", &|i| format!("{i}.5,{}.5,{}", 20 - i * 3 % 20, 20 - i * 3 % 20));
    assert!(list_test_targets(backwards.clone(), "").unwrap_err().to_string().contains("\"t\" decreases"));
    assert_eq!(list_test_targets(backwards, "test_rows = 2\norder_by = 'T'").unwrap(), [19.0, 20.0]);
}
