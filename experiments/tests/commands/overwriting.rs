//! A command replaces its own earlier results, and nothing else.

use crate::*;

#[test]
fn only_an_earlier_result_is_replaced_without_force() {
    let directory = Directory::new();
    directory.run(&format!("fit b.csv {FIXED} --out b.sgp"));
    let fit = format!("fit b.csv {FIXED}");
    let commands = [
        (format!("{fit} --out"), "results.csv"),
        (format!("{fit} --plot"), "mine.svg"),
        (format!("{fit} --plot"), "mine.png"),
        (format!("{fit} --plot"), "mine.pdf"),
        ("update b.sgp b.csv --out".into(), "mine.model"),
        ("predict b.sgp t.csv --out".into(), "mine.csv"),
        ("predict b.sgp t.csv --mean-only --out".into(), "mine.csv"),
        ("sample b.sgp t.csv --count 2 --out".into(), "mine.csv"),
        ("suggest b.sgp --out".into(), "mine.csv"),
    ];
    // Suggestions to which measurements have been added.
    let contents = "x,mean,sd,measured\n1,2,3,4\n";
    for (command, name) in commands {
        let line = format!("{command} {name}");
        directory.write(name, contents);
        directory.refuses(&line, &[name, "--force"]);
        assert_eq!(directory.read(name), contents.as_bytes());
        directory.run(&format!("{line} --force"));
        assert_ne!(directory.read(name), contents.as_bytes());
        directory.run(&line);
    }
    directory.refuses("predict b.sgp t.csv --out mine.model", &["--force"]);
    directory.write("empty.model", "");
    directory.run(&format!("{fit} --out empty.model"));
}

#[test]
fn init_replaces_only_its_own_schema() {
    let directory = Directory::new();
    directory.run("init first.toml");
    directory.run("init second.toml");
    directory.write("sparsegp.schema.json", "{}");
    directory.refuses("init third.toml", &["sparsegp.schema.json"]);
    assert!(directory.read("sparsegp.schema.json") == b"{}" && !directory.has("third.toml"));
}
