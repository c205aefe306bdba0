//! Loading and saving what 0.1.0 wrote reproduces it byte for byte, but for an empty `crps`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Extrapolation, Hyperparameters, RunManifest, SavedRun};
use crate::results::Results;
use crate::results::layout::{DETAILS, MANIFEST, ROWS};

fn list_fixtures() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format1")).unwrap();
    entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
}

fn round_trips<T: Serialize + DeserializeOwned>(text: &str) -> bool {
    serde_json::from_str::<T>(text)
        .is_ok_and(|saved_run| serde_json::to_string(&saved_run).unwrap().replace(",\"crps\":null", "") == text)
}

#[test]
fn results_round_trip() {
    assert_eq!(list_fixtures().count(), 6);
    for fixture in list_fixtures() {
        let copy = tempfile::tempdir().unwrap();
        Results::read(&fixture).unwrap().write(copy.path()).unwrap();
        for name in [MANIFEST, ROWS, DETAILS] {
            let [expected, actual] = [&*fixture, copy.path()].map(|path| fs::read_to_string(path.join(name)).unwrap());
            let expected =
                if name == ROWS { expected.replace('\n', ",\n").replacen(",\n", ",crps\n", 1) } else { expected };
            assert_eq!(actual, expected, "{name} of {fixture:?}");
        }
    }
}

#[test]
fn saved_files_round_trip() {
    let checks = [
        round_trips::<Vec<SavedRun>>,
        round_trips::<Hyperparameters>,
        round_trips::<Extrapolation>,
        round_trips::<RunManifest>,
    ];
    let mut counts = [0; 4];
    for entry in list_fixtures().filter_map(|fixture| fs::read_dir(fixture.join("saved")).ok()).flatten() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        counts[checks.iter().position(|check| check(&text)).unwrap_or_else(|| panic!("{path:?} changes"))] += 1;
    }
    assert_eq!(counts, [11, 3, 1, 1]);
}
