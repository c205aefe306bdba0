//! The commands that take a model.

use crate::*;

fn fitted(options: &str) -> Directory {
    let directory = Directory::new();
    directory.run(&format!("fit b.csv {FIXED} {options} --out b.sgp"));
    directory
}

#[test]
fn predict_echoes_the_query_and_adds_its_results() {
    let directory = fitted("");
    directory.write("query.csv", "note;mean;X\n=1+1;3;2,125\n");
    directory.run("predict b.sgp query.csv --out result.csv");
    let csv = String::from_utf8(directory.read("result.csv")).unwrap();
    assert!(csv.starts_with("note,query_mean,X,mean,sd,sd_observed,lower,upper\n'=1+1,3,2.125,"), "{csv}");
    let (mean, sd) = (0.825219716, 0.012961013_f64.sqrt());
    for (name, expected) in
        [("mean", mean), ("sd_observed", sd), ("lower", mean - 1.959964 * sd), ("upper", mean + 1.959964 * sd)]
    {
        assert_near(column(&csv, name)[0], expected, 1e-8);
    }
    directory.write("other.csv", "time\n1\n");
    directory.refuses("predict b.sgp other.csv --out result.csv", &["other.csv", "\"x\""]);
    assert_eq!(directory.read("result.csv"), csv.as_bytes());
}

#[test]
fn files_that_are_no_model_are_refused() {
    let directory = fitted("");
    let mut bytes = directory.read("b.sgp");
    directory.write("cut.sgp", &bytes[..100]);
    bytes[100] ^= 1;
    directory.write("changed.sgp", bytes);
    directory.refuses("predict cut.sgp t.csv", &["cut.sgp", "cut short"]);
    directory.refuses("score changed.sgp b.csv", &["changed.sgp", "checksum"]);
    directory.refuses("predict t.csv b.sgp", &["t.csv", "not a sparsegp model"]);
}

#[test]
fn score_follows_from_the_prediction() {
    let directory = fitted("");
    directory.write("test.csv", "y,x\n0.925219716,2.125\n0.125219716,2.125\n");
    let (scores, variance) = (directory.json("score b.sgp test.csv"), 0.012961013);
    assert_near(number(&scores["rmse"]), 0.5, 1e-8);
    assert_near(number(&scores["nlpd"]), 0.5 * ((std::f64::consts::TAU * variance).ln() + 0.25 / variance), 1e-6);
    assert_eq!(scores["coverage"], 0.5);
    assert_mentions(&directory.run("score b.sgp test.csv"), &["RMSE 0.500", "50.0%", "2 rows"]);
}

#[test]
fn samples_have_the_moments_of_their_source() {
    let directory = fitted("");
    for (source, mean, variance) in
        [("b.sgp", 0.825219716, 0.002961013), ("b.sgp --prior", 0.0, 1.0), ("--kernel rbf(variance=4)", 0.0, 4.0)]
    {
        let csv = directory.run(&format!("sample {source} t.csv --count 4000"));
        let draws = csv.lines().nth(1).unwrap().split(',').skip(1).map(|draw| draw.parse::<f64>().unwrap());
        let errors: Vec<f64> = draws.map(|draw| (draw - mean) / f64::sqrt(variance)).collect();
        // About five standard errors.
        assert_near(errors.iter().sum::<f64>() / 4000.0, 0.0, 0.08);
        assert_near(errors.iter().map(|error| error * error).sum::<f64>() / 4000.0, 1.0, 0.12);
    }
    let [first, same, other] = [1, 1, 2].map(|seed| directory.run(&format!("sample b.sgp z.csv --seed {seed}")));
    assert!(first == same && first != other);
}

#[test]
fn a_sample_on_a_long_grid_is_one_smooth_function() {
    let directory = fitted("");
    directory.write("grid.csv", table("x", (0..50_000).map(|j| [f64::from(j) * 1e-4])));
    let draw = column(&directory.run("sample b.sgp grid.csv"), "sample_1");
    assert_near(draw[21_250], 0.825, 0.25);
    assert!(draw.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 1e-3));
}

#[test]
fn update_gives_the_model_of_all_rows() {
    let directory = Directory::new();
    directory.write("early.csv", table("x,y", set_b().take(12)));
    directory.write("late.csv", table("y,x", set_b().skip(12).map(|[x, y]| [y, x])));
    for (options, mean) in [("", 0.825219716), ("--inducing z.csv", 0.804415767)] {
        directory.run(&format!("fit early.csv {FIXED} {options} --out b.sgp"));
        directory.run("update b.sgp late.csv --out b.sgp");
        assert_near(column(&directory.run("predict b.sgp t.csv"), "mean")[0], mean, 1e-7);
    }
    let before = directory.read("b.sgp");
    directory.refuses("update b.sgp t.csv --out b.sgp", &["t.csv", "\"y\""]);
    assert_eq!(directory.read("b.sgp"), before);
}

#[test]
fn suggest_seeks_the_right_end_within_bounds() {
    let directory = fitted("");
    let suggest = |options: &str| column(&directory.run(&format!("suggest b.sgp {options}")), "x");
    for acquisition in ["ei", "ucb", "thompson"] {
        assert_near(suggest(&format!("--acquisition {acquisition} --maximize"))[0], 1.57, 0.4);
        assert_near(suggest(&format!("--acquisition {acquisition}"))[0], 4.6, 0.4);
    }
    assert_eq!(suggest("--acquisition variance --bounds -1..3"), [-1.0]);
    let batch = suggest("--bounds x=1..2 --maximize --count 3");
    assert!(batch.len() == 3 && batch.iter().all(|x| (1.0..=2.0).contains(x)));
    directory.refuses("suggest b.sgp --bounds x=2..1", &["x=2..1", "lower"]);
    directory.refuses("suggest b.sgp --bounds depth=1..2", &["depth", "\"x\""]);
}

#[test]
fn dates_stay_dates() {
    let directory = Directory::new();
    directory.write("days.csv", "day,level\n2024-01-01,1.5\n2024-01-03,2.5\n2024-01-06,2\n");
    directory.run("fit days.csv --fixed --out days.sgp");
    let next = directory.run("suggest days.sgp --acquisition variance --bounds day=2024-01-01..2024-01-09");
    assert!(next.starts_with("day,mean,sd\n2024-01-09,"), "{next}");
    directory.refuses("predict days.sgp t.csv", &["\"day\""]);
}

#[test]
fn every_use_of_an_unconverged_model_says_so() {
    let directory = Directory::new();
    directory.run("fit b.csv --kernel rbf --max-evals 2 --out early.sgp");
    directory.run(&format!("fit b.csv {FIXED} --out b.sgp"));
    for line in ["predict _ t.csv", "score _ b.csv", "sample _ t.csv", "suggest _", "update _ b.csv --out new.sgp"] {
        let read_notes = |model| String::from_utf8(directory.pipe("", &line.replace('_', model)).stderr).unwrap();
        assert_mentions(&read_notes("early.sgp"), &["had not converged"]);
        assert!(!read_notes("b.sgp").contains("converged"), "{line}");
    }
}
