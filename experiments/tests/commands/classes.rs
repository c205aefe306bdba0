//! Classes, counts and outliers.

use crate::{Directory, assert_mentions, assert_near, column, number, table};

/// Thirty rows, whose class changes once for each further label.
fn labelled(labels: &[&str]) -> String {
    let rows = (0..30).map(|i| format!("{},{}\n", f64::from(i as u8) / 6.0, labels[i * labels.len() / 30]));
    format!("x,kind\n{}", rows.collect::<String>())
}

fn cells(csv: &str, index: usize) -> Vec<String> {
    csv::Reader::from_reader(csv.as_bytes()).records().map(|record| record.unwrap()[index].into()).collect()
}

#[test]
fn any_two_labels_pick_classification_and_come_back_as_typed() {
    let (directory, mut all) = (Directory::new(), Vec::new());
    directory.write("q.csv", "x\n0.5\n4.5\n");
    for [low, high] in [["0", "1"], ["-1", "1"], ["FALSE", "TRUE"], ["benign", "Malignant tumour"]] {
        directory.write("c.csv", labelled(&[low, high]));
        assert_mentions(&directory.run("fit c.csv --out c.sgp"), &["read as 2 classes", high, "probit", "ep"]);
        let predicted = directory.run("predict c.sgp q.csv");
        assert!(predicted.starts_with(&format!("x,p_{low},p_{high},label,entropy\n")), "{predicted}");
        assert_eq!(cells(&predicted, 3), [low, high]);
        let (first, second) = (column(&predicted, &format!("p_{low}"))[0], column(&predicted, &format!("p_{high}"))[0]);
        assert_near(first + second, 1.0, 1e-12);
        assert_near(column(&predicted, "entropy")[0], -first * first.ln() - second * second.ln(), 1e-12);
        let scores = directory.json("score c.sgp c.csv");
        assert!(number(&scores["error"]) == 0.0 && number(&scores["nlpd"]) < 0.2, "{scores}");
        all.push(first);
    }
    assert!(all.iter().all(|&probability| probability == all[0] && probability > 0.9), "{all:?}");
}

#[test]
fn every_method_for_classes_fits_saves_and_predicts() {
    let directory = Directory::new();
    directory.write("c.csv", labelled(&["no", "yes"]));
    for method in ["laplace --likelihood logit", "ep", "nuts --draws 50", "svgp", "nystrom -m 8", "rff -m 32"] {
        let fit = directory.json(&format!("fit c.csv --method {method} --max-evals 60 --out c.sgp"));
        assert!(fit["classes"][1] == "yes" && fit["noise"].is_null(), "{fit}");
        assert_eq!(fit["sampling"].is_object(), fit["objective"].is_null());
        assert!(number(&directory.json("score c.sgp c.csv")["error"]) < 0.1, "{method}");
    }
}

#[test]
fn three_words_pick_softmax_and_stay_text() {
    let directory = Directory::new();
    directory.write("c.csv", labelled(&["=low", "mid", "top"]).replacen("mid", "MID", 1));
    assert_eq!(directory.json("fit c.csv --out c.sgp --plot c.svg")["likelihood"], "softmax(3)");
    directory.write("q.csv", "x\n0.5\n2.4\n4.5\n");
    assert_eq!(cells(&directory.run("predict c.sgp q.csv"), 4), ["'=low", "MID", "top"]);
    assert_mentions(&directory.run("sample c.sgp q.csv"), &["top_sample_1"]);
    directory.write("one-class.csv", "kind,x\nTop,4.5\n");
    assert_eq!(directory.json("score c.sgp one-class.csv")["error"], 0.0);
}

#[test]
fn counts_are_predicted_as_counts() {
    let directory = Directory::new();
    directory.write("c.csv", table("x,y", (0..40).map(f64::from).map(|i| [i / 8.0, 18.0 + i % 5.0])));
    directory.run("fit c.csv --likelihood poisson --out c.sgp");
    let predicted = directory.run("predict c.sgp t.csv");
    assert_near(column(&predicted, "mean")[0], 20.0, 0.3);
    assert_near(column(&predicted, "sd_observed")[0], 20_f64.sqrt(), 0.2);
    assert_eq!([column(&predicted, "lower"), column(&predicted, "upper")], [[12.0], [29.0]]);
    assert_eq!(directory.json("score c.sgp c.csv")["coverage"], 1.0);
}

#[test]
fn mistakes_with_classes_are_named() {
    let directory = Directory::new();
    directory.write("two.csv", labelled(&["0", "1"]));
    directory.write("three.csv", labelled(&["a", "b", "c"]));
    directory.write("same.csv", labelled(&["only"]));
    directory.write("names.csv", "x,who\n1,ann\n2,bob\n3,cy\n");
    directory.write("other.csv", "x,kind\n1,0\n2,maybe\n3,1\n4,1\n");
    directory.write("third.csv", "x,kind\n1,0\n2,2\n");
    directory.run("fit two.csv --out two.sgp");
    for (line, words) in [
        ("fit two.csv --method vfe", &["vfe does not work", "use ep", "--likelihood gaussian"][..]),
        ("fit three.csv --method ep", &["softmax", "use svgp"]),
        ("fit three.csv --likelihood logit", &["three.csv", "3 classes", "use softmax"]),
        ("fit same.csv", &["same.csv", "\"only\""]),
        ("fit names.csv", &["names.csv", "\"who\"", "too many"]),
        ("fit b.csv --likelihood poisson", &["b.csv, line 3", "not a count"]),
        ("fit b.csv --likelihood student", &["student-t"]),
        ("fit two.csv --noise 0.1", &["probit", "has none"]),
        ("score two.sgp other.csv", &["other.csv, line 3", "maybe"]),
        ("score two.sgp third.csv", &["third.csv, line 3", "none of the classes"]),
        ("update two.sgp other.csv --out new.sgp", &["other.csv, line 3", "maybe"]),
        ("suggest two.sgp", &["probit"]),
    ] {
        directory.refuses(line, words);
    }
    assert_eq!(directory.json("fit two.csv --likelihood gaussian")["method"], "exact");
}
