//! The stored format: a released file keeps every key and value when it is loaded and saved again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rmpv::Value;
use sparsegp::ModelFile;

use crate::{HEADER_BYTES, bytes, methods, small};

/// Loading factorises again and recomputes these values, so they depend on the processor's rounding.
const RECOMPUTED_KEYS: [&str; 2] = ["report.objective", "report.jitter"];

fn list_released_files() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workflow/fixtures")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "sgp")).collect()
}

/// Every leaf of the body, by its path of keys and array indices.
fn collect_leaves(file: &[u8]) -> BTreeMap<String, Value> {
    fn visit(path: String, value: &Value, leaves: &mut BTreeMap<String, Value>) {
        match value {
            Value::Map(entries) if !entries.is_empty() => {
                entries
                    .iter()
                    .for_each(|(key, child)| visit(format!("{path}.{}", key.as_str().unwrap()), child, leaves));
            }
            Value::Array(items) if items.iter().any(Value::is_map) => {
                items.iter().enumerate().for_each(|(index, child)| visit(format!("{path}[{index}]"), child, leaves));
            }
            _ => drop(leaves.insert(path, value.clone())),
        }
    }
    let mut leaves = BTreeMap::new();
    visit(String::new(), &rmpv::decode::read_value(&mut &file[HEADER_BYTES..]).unwrap(), &mut leaves);
    leaves
}

#[test]
fn released_files_keep_every_key_and_value() {
    let paths = list_released_files();
    assert!(paths.len() >= 25);
    for path in paths {
        let released = std::fs::read(&path).unwrap();
        let saved = bytes(&ModelFile::load(&path).unwrap());
        assert_eq!(saved[..16], released[..16], "signature and format version of {path:?}");
        let (expected, found) = (collect_leaves(&released), collect_leaves(&saved));
        assert_eq!(Vec::from_iter(found.keys()), Vec::from_iter(expected.keys()), "{path:?}");
        for (key, value) in &expected {
            if RECOMPUTED_KEYS.iter().any(|suffix| key.ends_with(suffix)) {
                let (found, expected) = (found[key].as_f64().unwrap(), value.as_f64().unwrap());
                assert!((found - expected).abs() <= 1e-7 * expected.abs(), "{key} of {path:?}");
            } else {
                assert_eq!(&found[key], value, "{key} of {path:?}");
            }
        }
    }
}

/// 0.1.0 skips a key that it does not know, so a file that has one must have a later version.
#[test]
fn a_new_file_of_format_1_has_only_released_keys() {
    let list_keys = |file: &[u8]| -> BTreeSet<String> {
        let paths = collect_leaves(file).into_keys();
        paths
            .flat_map(|path| {
                path.split(['.', '[']).filter(|key| !key.ends_with(']')).map(String::from).collect::<Vec<_>>()
            })
            .collect()
    };
    let is_format_1 = |file: &Vec<u8>| file[14..16] == [1, 0];
    let released = list_released_files().into_iter().map(|path| std::fs::read(path).unwrap()).filter(is_format_1);
    let known: BTreeSet<String> = released.flat_map(|file| list_keys(&file)).collect();
    for file in methods().map(|method| bytes(&small(method))).filter(is_format_1) {
        assert_eq!(list_keys(&file).difference(&known).next(), None);
    }
}
