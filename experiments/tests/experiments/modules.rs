//! The library's modules depend on each other in one direction only.

use std::fs;
use std::path::{Path, PathBuf};

const SHARED: [&str; 10] =
    ["error", "digest", "files", "memory", "progress", "stats", "latex", "table", "metrics", "approximation"];
/// `results` defines what a sweep produces and a report reads, so both import it and it imports neither.
const STAGES: [&str; 5] = ["config", "data", "results", "sweep", "report"];

fn list_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| list_files(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The first segment of every `crate::` path outside comments.
fn list_imports(source: &str) -> Vec<String> {
    let code: String = source.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split_terminator(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| path.trim().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()).collect()
}

#[test]
fn a_module_imports_only_those_listed_before_it() {
    let order: Vec<&str> = SHARED.into_iter().chain(STAGES).collect();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["bin", "lib"].contains(&module) {
            continue;
        }
        let index = order.iter().position(|name| *name == module).unwrap_or_else(|| panic!("`{module}` is not listed"));
        for file in list_files(path.clone()) {
            for import in list_imports(&fs::read_to_string(&file).unwrap()) {
                assert!(
                    order[..=index].contains(&&*import),
                    "{file:?} imports `{import}`, which is not an earlier module"
                );
            }
        }
    }
}
