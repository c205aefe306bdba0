//! Methods and options in configs, which follow from the library's descriptors.

use serde_json::Value;
use sparsegp_experiments::sparsegp::Method;
use sparsegp_experiments::sparsegp::method::{LEARNING_OPTIONS, Likelihoods};
use sparsegp_experiments::{Config, Results, report};

use crate::{SMALL, find, run, sparsegp, succeeds, sweep};

/// Sweeps 64 rows of a grid with `inputs` inputs, of which 8 are held out. `tables` follows the `[data]` table.
fn sweep_grid(inputs: usize, tables: &str) -> (Results, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let format_row = |i: usize| {
        let x = if inputs == 1 { format!("{i}") } else { format!("{},{}", i % 8, i / 8) };
        format!("{x},{}\n", (0.4 * (i % 8 + i / 8) as f64).sin() + 0.1 * ((i * i) as f64).sin())
    };
    let path = directory.path().join("grid.csv");
    std::fs::write(&path, (0..64).map(format_row).collect::<String>()).unwrap();
    let config = format!("repeats = 1\ndata = {{ path = {path:?}, test_rows = 8 }}\n{tables}");
    (run(sweep(&config), &directory.path().join("out")), directory)
}

#[test]
fn every_method_is_swept_and_plotted() {
    let names = Method::list_names(|descriptor| {
        descriptor.capabilities.likelihoods != Likelihoods::Any || descriptor.size.is_some()
    });
    let (results, directory) =
        sweep_grid(1, &format!("model.hyperparameters = 'fixed'\nsweep = {{ m = [4, 8], methods = {names:?} }}"));
    assert!(results.rows.iter().all(|row| row.is_ok()), "{:?}", results.rows);
    let out = directory.path().join("out");
    report::write(&results, &out).unwrap();
    let figure = std::fs::read_to_string(out.join("figures/error-vs-cost.svg")).unwrap();
    for descriptor in names.iter().map(|name| name.parse::<Method>().unwrap().descriptor()) {
        assert!(figure.contains(descriptor.label), "{} is not in the legend", descriptor.label);
    }
}

#[test]
fn every_method_and_option_is_in_the_help_and_the_schema() {
    let directory = tempfile::tempdir().unwrap();
    let help = succeeds(&mut sparsegp(directory.path(), &["fit", "--help"]));
    let schema: Value = serde_json::from_str(&Config::schema()).unwrap();
    let [entry, model] = ["MethodEntry", "Model"].map(|table| &schema["definitions"][table]["properties"]);
    for method in Method::list_concrete() {
        assert!(help.contains(method.descriptor().summary), "{method}");
        assert!(entry["name"]["anyOf"][0]["enum"].as_array().unwrap().contains(&method.name().into()), "{method}");
    }
    let of_learning = LEARNING_OPTIONS.iter().map(|option| (&option.descriptor, model));
    for (option, properties) in Method::list_options().into_iter().map(|option| (option, entry)).chain(of_learning) {
        assert!(help.contains(&format!("--{}", option.name.replace('_', "-"))), "{}", option.name);
        assert!(properties[option.name]["description"].as_str().unwrap().contains(option.help), "{}", option.name);
    }
}

#[test]
fn the_options_of_a_solver_reach_it_as_a_method_and_as_the_baseline() {
    let tables = "model = { kernel = 'rbf(lengthscale=2)', noise = 0.01, hyperparameters = 'fixed' }
        [sweep]
        baseline = { name = 'cg', probes = 2, tolerance = 1e-9 }
        methods = ['cg', { name = 'cg', max_steps = 0 }, { name = 'cg', probes = 2, tolerance = 1e-9 }]";
    let (results, _directory) = sweep_grid(2, tables);
    let labels: Vec<&str> = results.rows.iter().map(|row| &*row.label).collect();
    assert_eq!(labels, ["Exact GP by cg", "CG", "CG, at most 0 steps", "CG, tolerance 1e-9, 2 probes"]);
    let [baseline, default, stopped, same] = &results.rows[..] else { unreachable!() };
    assert!(baseline.objective == same.objective && baseline.objective != default.objective);
    assert!(stopped.status.contains("after 0 steps"), "{}", stopped.status);
}

#[test]
fn the_options_of_the_sampler_reach_it() {
    let tables = "model = { hyperparameters = 'own', restarts = 1 }
        sweep.methods = [
            { name = 'nuts', chains = 1, warmup = 20, draws = 4, label = 'few' },
            { name = 'nuts', chains = 2, warmup = 20, draws = 4, label = 'chains' },
            { name = 'nuts', chains = 1, warmup = 25, draws = 4, label = 'warmup' },
            { name = 'nuts', chains = 1, warmup = 20, draws = 4, sample_hyperparameters = true, label = 'sampled' },
        ]";
    let (results, _directory) = sweep_grid(2, tables);
    let mut errors: Vec<f64> = results.rows.iter().map(|row| row.rmse.unwrap()).collect();
    errors.sort_by(f64::total_cmp);
    errors.dedup();
    assert_eq!(errors.len(), 5);
}

#[test]
fn a_learning_option_applies_and_is_part_of_a_saved_runs_key() {
    let directory = tempfile::tempdir().unwrap();
    let get_noise = |options: &str| {
        let config = format!(
            "repeats = 1
            data = {{ synthetic = 'gp', dimensions = 1, train_rows = 60, test_rows = 10, noise = 1e-4 }}
            model = {{ hyperparameters = 'own', {options} }}
            sweep = {{ m = 8, methods = 'vfe' }}"
        );
        let results = run(sweep(&config), directory.path());
        find(&results, "exact", None).noise.unwrap() / results.manifest.problems[0].target_sd.powi(2)
    };
    assert!(get_noise("size_tolerance = 0.01") < 0.01);
    assert!((0.5..0.6).contains(&get_noise("size_tolerance = 0.01, noise_floor = 0.5")));
}

#[test]
fn kronecker_gives_a_sweep_its_default_kernel() {
    for setting in ["methods = ['vfe', 'kronecker']", "methods = 'vfe', baseline = 'kronecker'"] {
        let (results, _directory) = sweep_grid(2, &format!("sweep = {{ m = 8, {setting} }}"));
        assert!(results.rows.iter().all(|row| row.is_ok() && row.kernel == "matern52[0] * matern52[1]"), "{setting}");
    }
    let (results, _directory) = sweep_grid(1, "sweep = { m = 8, methods = ['vfe', 'kronecker'] }");
    assert!(results.rows.iter().all(|row| row.is_ok() && row.kernel == "matern52"));
    assert!(find(&results, "kronecker", Some(56)).mean_error.unwrap() < 1e-8);
}

#[test]
fn the_listed_m_is_for_vecchia_only_where_no_other_method_takes_it() {
    for (methods, expected, axis_title) in [
        ("", &[4, 8, 16, 32][..], "m (for Vecchia, neighbors)"),
        (r#"methods = ["vecchia"]"#, &[8, 32], "m (neighbors)"),
        (r#"methods = ["vecchia", { name = "vfe", m = 64 }]"#, &[8, 32], "m (for Vecchia, neighbors)"),
        (r#"methods = ["vfe", { name = "vecchia", m = 5 }]"#, &[5], "m (for Vecchia, neighbors)"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let results = run(sweep(&format!("{SMALL}{methods}")), directory.path());
        let rows = results.rows.iter().filter(|row| row.method == "vecchia" && row.repeat == 1 && row.is_ok());
        assert_eq!(rows.filter_map(|row| row.m).collect::<Vec<_>>(), expected, "{methods}");
        report::write(&results, directory.path()).unwrap();
        let figure = std::fs::read_to_string(directory.path().join("figures/error-vs-m.svg")).unwrap();
        assert!(figure.contains(axis_title), "{methods}");
    }
}

#[test]
fn a_figure_at_one_m_shows_vecchia_at_its_own() {
    let config = SMALL.replace("m = [8, 32]", "m = [8, 64]\nn = [140, 150]\nmethods = [\"vfe\", \"vecchia\"]");
    let directory = tempfile::tempdir().unwrap();
    report::write(&run(sweep(&config), directory.path()), directory.path()).unwrap();
    let (smallest, largest) = ("m = 8 (Vecchia: 4 neighbors)", "m = 64 (Vecchia: 32 neighbors)");
    for (name, title) in
        [("calibration", smallest), ("calibration", largest), ("error-vs-n", largest), ("cost-vs-n", largest)]
    {
        let figure = std::fs::read_to_string(directory.path().join(format!("figures/{name}.svg"))).unwrap();
        assert!([title, "Vecchia (m neighbors)", "VFE"].iter().all(|text| figure.contains(text)), "{name}: {title}");
    }
}

#[test]
fn a_sweep_keeps_matern52_unless_it_is_asked_to_choose() {
    let write_report = |line: &str| {
        let config = format!(
            "repeats = 1\ndata = {{ synthetic = 'gp', dimensions = 1, kernel = 'matern12(lengthscale=0.3)', noise = 1e-4, train_rows = 150 }}\n{line}"
        );
        let directory = tempfile::tempdir().unwrap();
        let results = run(sweep(&format!("{config}\nsweep = {{ m = [8], methods = ['vfe'] }}")), directory.path());
        assert!(results.rows.iter().all(|row| row.is_ok()), "{:?}", results.rows);
        report::write(&results, directory.path()).unwrap();
        std::fs::read_to_string(directory.path().join("report.html")).unwrap()
    };
    assert!(write_report("").contains("matern52(lengthscale=["));
    assert!(write_report("model.kernel = 'Auto'").contains("matern12(lengthscale=["));
}
