//! File operations whose errors name the path.

use std::path::Path;

use crate::error::{Error, Result};

/// Atomically replaces the file at `path`, and syncs it. Its directory must exist.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    sparsegp_atomic::replace(path, |out| out.write_all(contents.as_ref()))
        .map_err(|cause| Error::io("write", path, cause))
}

/// Creates a directory and its parents.
pub fn create_directory(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|cause| Error::io("create the directory", path, cause))
}

/// Reads a UTF-8 file.
pub fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| Error::io("read", path, cause))
}
