use crate::*;

/// Two inputs, of which only the second matters.
fn one_relevant(rows: u32) -> impl Iterator<Item = [f64; 3]> {
    (0..rows).map(f64::from).map(|i| [(2.3 * i).sin(), i.sin(), (3.0 * i.sin()).sin() + 0.05 * (i * i).sin()])
}

#[test]
fn no_flags_give_a_summary() {
    let directory = Directory::new();
    directory.write("data.csv", table("idle,dose,effect", one_relevant(80)));
    let summary = directory.run("fit data.csv");
    assert_mentions(
        &summary,
        &["80 rows", "effect", "exact", "(lengthscale=[", "converged", "RMSE 0.03", "As options"],
    );
    let relevance = summary.split_once("Relevance").unwrap().1;
    assert!(relevance.find("dose") < relevance.find("idle"), "{summary}");
}

#[test]
fn json_gives_the_known_objectives() {
    let directory = Directory::new();
    let exact = directory.json(&format!("fit b.csv {FIXED}"));
    assert_near(number(&exact["objective"]), 6.501625442, 1e-8);
    let facts =
        ["method", "n", "d", "m", "noise", "evaluations", "converged", "jitter"].map(|key| exact[key].to_string());
    assert_eq!(facts, ["\"exact\"", "20", "1", "null", "0.01", "0", "true", "0.0"]);
    for (method, objective) in [("vfe", -18.691398648), ("svgp", -18.691398648), ("fitc", 4.591074342)] {
        let sparse = directory.json(&format!("fit b.csv {FIXED} --method {method} --inducing z.csv"));
        assert_near(number(&sparse["objective"]), objective, 1e-5);
        assert_eq!(sparse["m"], 5);
    }
}

#[test]
fn a_printed_kernel_gives_the_same_model_again() {
    let directory = Directory::new();
    let learnt = directory.json("fit b.csv --kernel rbf[x]+linear");
    let kernel = learnt["kernel"].as_str().unwrap().replace(' ', "");
    let again = directory.json(&format!("fit b.csv --kernel {kernel} --noise {} --fixed", learnt["noise"]));
    assert_eq!(again["objective"], learnt["objective"]);
}

#[test]
fn every_option_changes_the_fit() {
    let directory = Directory::new();
    directory.write("data.csv", table("a,b,y", one_relevant(60)));
    for (method, option) in [
        ("vfe", "--select greedy"),
        ("vfe", "--z keep"),
        ("vfe", "--mean linear"),
        ("vfe", "--noise fixed(0.5)"),
        ("rff", "--frequencies independent"),
        ("rff", "--seed 1"),
        ("power-ep", "--power 0.9"),
        ("svgp", "--batch 16"),
        ("svgp", "--epochs 2"),
    ] {
        let fit = |option| {
            directory.json(&format!("fit data.csv --method {method} -m 8 --restarts 1 --max-evals 20 {option}"))
        };
        let changed = fit(option);
        assert!(changed["objective"] != fit("")["objective"] && number(&changed["evaluations"]) <= 20.0, "{option}");
    }
}

#[test]
fn the_size_tolerance_ends_an_automatic_m() {
    let directory = Directory::new();
    directory.write("data.csv", table("a,b,y", one_relevant(200)));
    let get_end = |tolerance| {
        let fit =
            directory.json(&format!("fit data.csv --method vfe --restarts 1 --z keep --size-tolerance {tolerance}"));
        fit["growth"]["steps"].as_array().unwrap().len()
    };
    assert!(get_end("1000") < get_end("0"));
}

#[test]
fn known_noise_adds_to_the_models_own() {
    let directory = Directory::new();
    directory.write("known.csv", table("x,y,v", set_b().map(|[x, y]| [x, y, 0.006])));
    let fit = directory.json(&format!("fit known.csv --noise-column v {} --out b.sgp", FIXED.replace("0.01", "0.004")));
    assert_near(number(&fit["objective"]), 6.501625442, 1e-8);
    directory.write("query.csv", "v,x\n1,2.125\n");
    for (queries, noise) in [("t.csv", 0.004), ("query.csv", 1.004)] {
        let sd = column(&directory.run(&format!("predict b.sgp {queries}")), "sd_observed")[0];
        assert_near(sd * sd, 0.002961013 + noise, 1e-8);
    }
}

#[test]
fn several_targets_get_a_column_each() {
    let directory = Directory::new();
    directory.write("two.csv", table("up,x,down", set_b().map(|[x, y]| [y, x, -2.0 * y])));
    directory.run(&format!("fit two.csv --target up,down {FIXED} --out b.sgp"));
    let csv = directory.run("predict b.sgp t.csv");
    assert_near(column(&csv, "up_mean")[0], 0.825219716, 1e-8);
    assert_near(column(&csv, "down_mean")[0], -1.650439432, 1e-8);
    let means = directory.run("predict b.sgp t.csv --mean-only");
    assert!(means.starts_with("x,up_mean,down_mean\n"));
    assert_near(column(&means, "down_mean")[0], -1.650439432, 1e-8);
    let scores = &directory.json("score b.sgp two.csv")["targets"];
    assert_near(number(&scores["down"]["rmse"]), 2.0 * number(&scores["up"]["rmse"]), 1e-12);
    directory.refuses("suggest b.sgp", &["--target"]);
}

#[test]
fn plots_are_drawn_for_any_number_of_inputs_and_keep_names_as_text() {
    let directory = Directory::new();
    directory.write("data.csv", table("a,b,c,<y>", one_relevant(30).map(|[a, b, y]| [a, b, a * b, y])));
    for inputs in ["a", "a,b", "a,b,c"] {
        directory.run(&format!("fit data.csv --inputs {inputs} --fixed --plot fit.svg"));
        let svg = String::from_utf8(directory.read("fit.svg")).unwrap();
        assert!(svg.contains("&lt;y&gt;") && !svg.contains("<y>"));
    }
    directory.run("fit b.csv -m 5 --plot fit.PNG");
    assert!(directory.read("fit.PNG").starts_with(b"\x89PNG"));
    directory.run("fit b.csv -m 5 --plot fit.pdf");
    assert!(directory.read("fit.pdf").starts_with(b"%PDF"));
}

#[test]
fn mistakes_are_named_and_overwrite_nothing() {
    let directory = Directory::new();
    directory.write("words.csv", "site,x,y\nnorth,1,2\nsouth,2,3\n");
    directory.write("large.csv", table("x,y", (0..1_000_000).map(f64::from).map(|i| [i, i % 7.0])));
    let (data, nested) =
        (directory.read("b.csv"), format!("b.csv --kernel {}rbf{}", "(".repeat(5000), ")".repeat(5000)));
    for (arguments, words) in [
        ("missing.csv", &["missing.csv"][..]),
        ("words.csv", &["words.csv", "site", "north"]),
        ("b.csv --target z", &["b.csv", "\"z\""]),
        ("b.csv --method vfee", &["vfe"]),
        ("b.csv --kernel rbf+", &["--kernel", "character"]),
        (&nested, &["--kernel"]),
        ("b.csv --noise -1", &["noise", "positive"]),
        ("b.csv -m 0", &["positive"]),
        ("b.csv --method exact --power 0.5", &["power-ep"]),
        ("b.csv --inducing words.csv -m 3", &["2 inducing points"]),
        ("b.csv --plot fit.jpg", &["--plot", ".svg"]),
        ("b.csv --noise-floor 2", &["--noise-floor", "at most 1, got 2"]),
        ("b.csv --method nuts --sample-hyperparameters --fixed", &["--fixed"]),
        ("large.csv --method exact", &["8000.0 GB", "vfe"]),
    ] {
        directory.refuses(&format!("fit {arguments} --out b.sgp"), words);
    }
    directory.refuses("fit b.csv --out ./b.csv", &["b.csv"]);
    directory.refuses("fit b.csv --out nowhere/b.sgp", &["nowhere"]);
    assert!(!directory.has("b.sgp") && directory.read("b.csv") == data);
}
