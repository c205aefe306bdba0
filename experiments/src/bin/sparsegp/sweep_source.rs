//! What a result directory was swept from, so that one sweep does not replace another's results.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sparsegp_experiments::files;

const DEFAULT_ROOT: &str = "sparsegp-results";
/// Its path within a result directory.
const RECORD: &str = "saved/source.json";

/// The files and columns on the command line. Editing those files keeps the source, so that the sweep resumes.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SweepSource {
    config: Option<String>,
    data: Option<String>,
    selection: serde_json::Value,
}

/// The same for every spelling of `path`. It is relative within the working directory, which can then be moved.
fn normalize_path(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let relative = Path::new(".").canonicalize().ok().and_then(|root| path.strip_prefix(root).ok());
    relative.unwrap_or(&path).to_string_lossy().into()
}

impl SweepSource {
    /// `selection` has the options that pick a part of the data.
    pub fn new(config: Option<&Path>, data: Option<&Path>, selection: serde_json::Value) -> Self {
        Self { config: config.map(normalize_path), data: data.map(normalize_path), selection }
    }

    fn load(directory: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(directory.join(RECORD)).ok()?).ok()
    }

    /// Returns true if `directory` was swept from these very files. Standard input may differ each time.
    pub fn is_recorded_in(&self, directory: &Path) -> bool {
        self.data.as_deref() != Some("-") && Self::load(directory).as_ref() == Some(self)
    }

    /// The first of NAME, NAME-2 and so on that no other source has taken.
    pub fn find_default_directory(&self, name: &str) -> PathBuf {
        let names = std::iter::once(name.into()).chain((2..).map(|number| format!("{name}-{number}")));
        let mut directories = names.map(|name| Path::new(DEFAULT_ROOT).join(name));
        directories.find(|directory| Self::load(directory).is_none_or(|it| it == *self)).expect("the names do not end")
    }

    pub fn save(&self, directory: &Path) -> Result<()> {
        let path = directory.join(RECORD);
        path.parent().map_or(Ok(()), files::create_directory)?;
        Ok(files::write(&path, serde_json::to_vec(self)?)?)
    }
}
