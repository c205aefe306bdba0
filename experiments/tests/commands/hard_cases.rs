//! Many queries, saving and loading, and bad targets.

use std::io::{BufRead, BufReader, Read};

use sparsegp::{Estimator, Gp};

use crate::*;

fn fit_fixed(directory: &Directory, method: &str) {
    let size = match method {
        "exact" => "",
        "subset" | "rff" => "-m 16",
        _ => "--inducing z.csv",
    };
    directory.run(&format!("fit b.csv --method {method} {size} {FIXED} --out b.sgp"));
}

#[test]
fn many_queries_take_little_memory() {
    let directory = Directory::new();
    directory.write("many.csv", table("x", (0..200_000).map(|j| [f64::from(j) * 2.5e-5])));
    for method in METHODS {
        fit_fixed(&directory, method);
        let mut child = directory.command("predict b.sgp many.csv --threads 2").spawn().unwrap();
        let (mut output, mut csv) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        (0..190_000).for_each(|_| assert!(output.read_line(&mut csv).unwrap() > 0));
        // The rows still unread keep the process alive.
        if cfg!(target_os = "linux") {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
            assert!(peak.trim().parse::<u32>().unwrap() < 200_000, "{method}: {peak} kB");
        }
        output.read_to_string(&mut csv).unwrap();
        assert!(child.wait().unwrap().success() && csv.lines().count() == 200_001);
        if method == "vfe" {
            assert_near(column(&csv, "mean")[85_000], 0.804415767, 1e-5);
            assert_near(column(&csv, "sd")[85_000].powi(2), 0.003596142, 1e-5);
        }
    }
}

#[test]
fn other_queries_do_not_change_a_result() {
    let directory = Directory::new();
    directory.write("first.csv", "x\n2.125\n1e6\n-50\n");
    directory.write("last.csv", "x\n-50\n1e6\n2.125\n");
    for method in METHODS {
        fit_fixed(&directory, method);
        let [alone, first, last] =
            ["t", "first", "last"].map(|name| directory.run(&format!("predict b.sgp {name}.csv")));
        for name in ["mean", "sd"] {
            assert_near(column(&first, name)[0], column(&alone, name)[0], 1e-12);
            assert_near(column(&last, name)[2], column(&alone, name)[0], 1e-12);
        }
    }
}

#[test]
fn a_new_process_predicts_the_bits_of_the_model_before_saving() {
    let directory = Directory::new();
    let (x, y): (Vec<f64>, Vec<f64>) = set_b().map(|[x, y]| (x, 1000.0 * y + 5000.0)).unzip();
    directory.write("far.csv", "x\n2.125\n100\n");
    for method in METHODS {
        let model = Gp::new(method.parse().unwrap()).fit(&x, &y).unwrap();
        model.save(directory.0.path().join("b.sgp")).unwrap();
        let (before, after) = (model.predict(&[2.125, 100.0]).unwrap(), directory.run("predict b.sgp far.csv"));
        assert_eq!(column(&after, "mean"), before.mean, "{method}");
        assert_eq!(column(&after, "sd"), [0, 1].map(|row| before.variance[row].sqrt()), "{method}");
    }
}

#[test]
fn too_few_targets_are_refused_at_the_first_gap() {
    let directory = Directory::new();
    for (targets, place) in [(19, "line 21"), (1, "line 3"), (0, "line 2")] {
        let line =
            |(row, [x, y]): (usize, [f64; 2])| if row < targets { format!("{x},{y}\n") } else { format!("{x},\n") };
        directory.write("short.csv", format!("x,y\n{}", set_b().enumerate().map(line).collect::<String>()));
        directory.refuses("fit short.csv --out b.sgp", &["short.csv", place, "\"y\""]);
    }
    directory.write("cut.csv", table("x,y", set_b().take(19)) + "4.75\n");
    directory.refuses("fit cut.csv --out b.sgp", &["cut.csv", "line 21", "1", "2"]);
    directory.refuses("fit z.csv --out b.sgp", &["z.csv", "input"]);
    assert!(!directory.has("b.sgp"));
}

#[test]
fn a_target_that_is_not_finite_is_refused_or_dropped_on_request() {
    let directory = Directory::new();
    for bad in [f64::NAN, f64::INFINITY] {
        directory.write("bad.csv", table("x,y", set_b().map(|[x, y]| [x, if x == 1.75 { bad } else { y }])));
        directory.write("b.sgp", "earlier");
        directory.refuses("fit bad.csv --out b.sgp", &["bad.csv", "line 9", "\"y\"", "drop-missing"]);
        assert_eq!(directory.read("b.sgp"), b"earlier");
        assert_mentions(&directory.run(&format!("fit bad.csv --drop-missing {FIXED} --out b.sgp")), &["dropped 1 row"]);
        let csv = directory.run("predict b.sgp t.csv");
        assert_near(column(&csv, "mean")[0], 0.839167290, 1e-8);
        assert_near(column(&csv, "sd")[0].powi(2), 0.003555793, 1e-8);
    }
}
