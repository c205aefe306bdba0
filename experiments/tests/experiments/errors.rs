//! Error kinds, their context, and files of a later format.

use std::{assert_matches, fs};

use sparsegp_experiments::{Config, Error, ErrorKind, Results, Sweep};

use crate::SMALL;
use crate::format1::{copy_fixture, edit_json, load_sweep};

#[test]
fn context_extends_the_message_and_keeps_the_kind() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("study.toml");
    assert_matches!(Config::read(&path).unwrap_err().kind(), ErrorKind::Io { path: actual, .. } if *actual == path);
    assert_matches!(Results::read(directory.path()).unwrap_err().kind(), ErrorKind::Results(_));

    let plan_with = |old, new| {
        fs::write(&path, SMALL.replace(old, new)).unwrap();
        Config::read(&path).and_then(|config| Sweep::new(config).plan(directory.path(), &())).err().unwrap()
    };
    let error = plan_with("synthetic = \"gp\"", "");
    assert_matches!(error.kind(), ErrorKind::Config(_));
    assert_eq!(error.to_string(), format!("{}: in [data]: give `path`, `url` or `synthetic`", path.display()));
    assert_matches!(plan_with("synthetic = \"gp\"", "path = 'absent.csv'").kind(), ErrorKind::Data(_));
    fs::write(directory.path().join("empty.csv"), "").unwrap();
    assert_matches!(plan_with("synthetic = \"gp\"", "path = 'empty.csv'").kind(), ErrorKind::Table(_));
    let error = plan_with("rbf(", "rbf((");
    assert_matches!(error.kind(), ErrorKind::Gp(sparsegp::Error::Expression { .. }));
    assert!(error.to_string().starts_with("data set \"gp\": with the kernel"), "{error}");
}

#[test]
fn a_methods_error_keeps_its_causes() {
    assert_eq!(Error::method(anyhow::anyhow!("inner").context("outer")).to_string(), "outer: inner");
}

#[test]
fn a_later_config_is_refused_before_its_unknown_keys() {
    let error = Config::parse(&format!("device = 'cuda'\nformat = 2{SMALL}")).unwrap_err();
    assert_matches!(error.kind(), ErrorKind::NewerFormat { found: 2, supported: 1 });
}

#[test]
fn a_later_result_directory_is_refused_and_left_unchanged() {
    for (file, pointer) in [("manifest.json", ""), ("saved/roster.json", "/manifest")] {
        // A later manifest may or may not still parse as format 1.
        for changed_key in ["unknown", "methods"] {
            let directory = copy_fixture("shard");
            let directory = directory.path();
            edit_json(&directory.join(file), |value| {
                let manifest = value.pointer_mut(pointer).unwrap();
                (manifest["format"], manifest[changed_key]) = (2.into(), true.into());
            });
            let before = fs::read(directory.join("manifest.json")).unwrap();
            for error in [Results::merge(directory).err(), load_sweep("shard").plan(directory, &()).err()] {
                assert_matches!(
                    error.as_ref().map(Error::kind),
                    Some(ErrorKind::NewerFormat { found: 2, .. }),
                    "{file}"
                );
            }
            assert_eq!(fs::read(directory.join("manifest.json")).unwrap(), before);
        }
    }
}
