//! Standard input, closed pipes, quiet, help and completions.

use crate::*;

#[test]
fn data_models_and_queries_can_be_piped() {
    let directory = Directory::new();
    let model = directory.pipe(directory.read("b.csv"), &format!("fit - {FIXED} --out -")).stdout;
    directory.write("b.sgp", &model);
    let expected = directory.run("predict b.sgp t.csv");
    assert_near(column(&expected, "mean")[0], 0.825219716, 1e-8);
    assert_eq!(directory.pipe(model, "predict - t.csv").stdout, expected.as_bytes());
    assert_eq!(directory.pipe("x\n2.125", "predict b.sgp -").stdout, expected.as_bytes());
    directory.refuses("predict - -", &["only one"]);
    directory.refuses("fit -", &["standard input"]);
}

#[test]
fn a_closed_pipe_is_no_error_and_loses_no_model() {
    let directory = Directory::new();
    for line in ["fit b.csv --out b.sgp", "predict b.sgp b.csv", "sample b.sgp b.csv", "completions bash", "--help"] {
        let writer = std::io::pipe().unwrap().1;
        let output = directory.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn quiet_leaves_only_results() {
    let directory = Directory::new();
    directory.run("fit b.csv --out b.sgp --threads 1");
    let [usual, quiet] = ["", "--quiet"].map(|flag| directory.pipe("2.125\n", &format!("predict b.sgp - {flag}")));
    assert_mentions(&String::from_utf8_lossy(&usual.stderr), &["no header"]);
    assert!(quiet.stderr.is_empty() && quiet.stdout == usual.stdout);
}

#[test]
fn every_command_has_examples_and_completions() {
    let directory = Directory::new();
    for command in ["fit", "predict", "score", "sample", "update", "suggest", "completions"] {
        assert_mentions(&directory.run(&format!("{command} --help")), &["Examples:", &format!("sparsegp {command} ")]);
    }
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(&directory.run(&format!("completions {shell}")), &["suggest", "noise-column", "vfe-tight"]);
    }
}
