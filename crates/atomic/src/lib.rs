#![doc = include_str!("../README.md")]

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Fails if [`replace`] could not begin, so that a caller can check `path` before long work. It changes nothing.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    stage_file(path).map(drop)
}

/// Atomically makes `path` hold what `write` writes. An existing file's permissions and symbolic links to it are kept.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    match stage_file(path)? {
        Some(staged) => staged.commit(write, |file, destination| file.persist(destination)),
        None => write_buffered(&File::options().write(true).open(path)?, write),
    }
}

/// As [`replace`], but fails with [`ErrorKind::AlreadyExists`] if `path` exists. Of concurrent callers, one succeeds.
pub fn create_new(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let staged = if path.exists() { None } else { stage_file(path)? };
    staged.ok_or(ErrorKind::AlreadyExists)?.commit(write, |file, destination| file.persist_noclobber(destination))
}

/// An empty temporary file in the directory of its destination.
struct StagedFile {
    file: NamedTempFile,
    destination: PathBuf,
}

impl StagedFile {
    fn commit(
        self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        rename: impl FnOnce(NamedTempFile, &Path) -> Result<File, tempfile::PersistError>,
    ) -> io::Result<()> {
        write_buffered(self.file.as_file(), write)?;
        self.file.as_file().sync_all()?;
        rename(self.file, &self.destination)?;
        self.destination.parent().map_or(Ok(()), sync_directory)
    }
}

/// Returns `None` for a device or a pipe, which cannot be renamed over.
fn stage_file(path: &Path) -> io::Result<Option<StagedFile>> {
    let directory_error = || io::Error::new(ErrorKind::IsADirectory, "it names a directory, not a file");
    let (destination, permissions) = match fs::metadata(path) {
        Ok(old) if old.is_dir() => return Err(directory_error()),
        Ok(old) if !old.is_file() => return Ok(None),
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(error) if error.kind() == ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    let name = path.file_name().ok_or_else(directory_error)?;
    if !path.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) {
        return Err(directory_error());
    }
    let directory = destination.parent().filter(|directory| directory.is_dir());
    let directory = directory.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "its directory does not exist"))?;
    // Opened here, since a temporary file's default permissions would hide the result from other users.
    let file = tempfile::Builder::new().make_in(directory, |name| File::create_new(name))?;
    permissions.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    Ok(Some(StagedFile { file, destination }))
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    write(&mut out)?;
    out.flush()
}

/// Makes a rename durable. Only Unix can sync a directory, and then only a readable one on some file systems.
fn sync_directory(directory: &Path) -> io::Result<()> {
    const UNAVAILABLE: [ErrorKind; 3] = [ErrorKind::PermissionDenied, ErrorKind::InvalidInput, ErrorKind::Unsupported];
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(directory).and_then(|directory| directory.sync_all()) {
        Err(error) if UNAVAILABLE.contains(&error.kind()) => Ok(()),
        result => result,
    }
}
