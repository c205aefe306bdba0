//! Configs: the shipped ones, the template, and mistakes.

use std::fs;
use std::path::Path;

use sparsegp_experiments::config::TEMPLATE;
use sparsegp_experiments::{Config, Sweep};

use crate::{SMALL, fails, sparsegp, succeeds};

fn shipped() -> impl Iterator<Item = Config> {
    let directory = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("configs")).unwrap();
    directory.map(|entry| Config::read(&entry.unwrap().path()).unwrap())
}

fn plans(config: Config) -> bool {
    let directory = tempfile::tempdir().unwrap();
    Sweep::new(config).plan(directory.path(), &()).unwrap().listing().contains("to run")
}

#[test]
fn shipped_configs_need_no_local_file() {
    for config in shipped() {
        assert!(config.data.iter().all(|data| data.synthetic.is_some() || data.url.is_some()));
        assert!(config.data[0].synthetic.is_none() || plans(config));
    }
}

#[test]
#[ignore = "needs the benchmark data in $SPARSEGP_DATA"]
fn shipped_configs_fit_their_data() {
    let store = std::env::var_os("SPARSEGP_DATA").expect("SPARSEGP_DATA is not set");
    for config in shipped() {
        let Some(path) = &config.data[0].path else { continue };
        assert!(Path::new(&store).join(path).exists(), "{path:?} would be fetched");
        assert!(plans(config));
    }
}

#[test]
fn init_writes_a_config_that_plans_and_overwrites_nothing() {
    let directory = tempfile::tempdir().unwrap();
    succeeds(&mut sparsegp(directory.path(), &["init"]));
    assert!(succeeds(&mut sparsegp(directory.path(), &["sweep", "sweep.toml", "--dry-run"])).contains("130 runs"));
    assert!(fails(&mut sparsegp(directory.path(), &["init"])).contains("exists already"));
    let schema = fs::read_to_string(directory.path().join("sparsegp.schema.json")).unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&schema).unwrap()["required"], serde_json::json!(["data"]));
}

#[test]
fn the_templates_further_methods_go_with_its_own() {
    assert!(plans(Config::parse(&TEMPLATE.replace("# { name", "{ name")).unwrap()));
}

#[test]
fn mistakes_are_named() {
    let directory = tempfile::tempdir().unwrap();
    let mistakes = [
        ("train_rows", "trian_rows", "Did you mean `train_rows`?"),
        ("train_rows", "trian_rows", "line 5"),
        ("\"fixed\"", "\"Fixed\"", "Did you mean `fixed`?"),
        ("[8, 32]", "[8, 0]", "line 13"),
        ("[8, 32]", "[]", "the list is empty"),
        ("[8, 32]", "1000\nmethods = 'vfe'", "nothing to run"),
        ("[8, 32]", "8\nn = 151", "there are 150 training rows"),
        ("[8, 32]", "8\nmethods = 'nystroem'", "Did you mean `nystrom`?"),
        ("[8, 32]", "8\nmethods = [{ name = 'vfe', selct = 'greedy' }]", "Did you mean `select`?"),
        ("[8, 32]", "8\nmethods = [{ name = 'rff', select = 'greedy' }]", "not to rff"),
        ("[8, 32]", "8\nmethods = ['vfe', 'vfe']", "its own `label`"),
        ("[8, 32]", "8\nmethods = [{ name = 'svgp', batch = -1 }]", "batch: must be an integer of at least 1, got -1"),
        ("[8, 32]", "8\nmethods = [{ name = 'cg', tolerance = 2 }]", "line 14"),
        ("[8, 32]", "8\nmethods = [{ name = 'nuts', sample_hyperparameters = true }]", "needs hyperparameters"),
        ("[8, 32]", "8\nbaseline = { name = 'exact', probes = 4 }", "not to exact"),
        ("noise = 0.05", "noise_flor = 0.1", "Did you mean `noise_floor`?"),
        ("noise = 0.05", "noise_floor = 'low'", "line 10"),
        ("noise = 0.05", "noise = nan", "`noise` must be a number above 0"),
        ("lengthscale=0.4", "lengthscale=[1, 2]", "with the kernel"),
        ("synthetic = \"gp\"", "path = 'nowhere.csv'", "there is no file at nowhere.csv"),
        ("repeats = 2", "format = 2", "needs a newer sparsegp"),
    ];
    for (old, new, expected) in mistakes {
        let planned =
            Config::parse(&SMALL.replace(old, new)).and_then(|config| Sweep::new(config).plan(directory.path(), &()));
        let error = format!("{:#}", planned.err().unwrap());
        assert!(error.contains(expected), "{new}: {error}");
    }
}
