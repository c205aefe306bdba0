//! Finished work, saved under a hash of everything that it depends on.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::files;

/// A directory with one file per piece of work. Each appears whole or not at all, whenever the process dies.
///
/// Locks end with their process, so none is ever stale. A file system without locks is no reason to refuse a sweep:
/// work may then be done twice, but all processes still use one value of [`Store::get_or_insert_with`].
pub struct Store {
    directory: PathBuf,
}

/// A lock on a file, held until this is dropped.
pub struct Lock(File);

impl Lock {
    /// Converts it to a shared lock. Returns false if another process holds it exclusively.
    pub fn share(&self) -> bool {
        self.0.unlock().ok();
        !matches!(self.0.try_lock_shared(), Err(TryLockError::WouldBlock))
    }
}

impl Drop for Lock {
    /// Closing is not enough while a process that another thread is starting holds a copy of the file.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Store {
    pub fn new(out: &Path) -> Self {
        Self { directory: out.join("saved") }
    }

    pub fn create(&self) -> Result<()> {
        files::create_directory(&self.directory)?;
        let gitignore = self.directory.join(".gitignore");
        if gitignore.exists() { Ok(()) } else { files::write(&gitignore, "*\n") }
    }

    /// Tries to lock the whole directory. The flag is true if no other process holds that lock.
    pub fn try_lock_directory(&self) -> Result<(Lock, bool)> {
        // The name is part of the format: processes of other versions lock the same file.
        let file = self.lock_file("folder")?;
        let is_exclusive = !matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        Ok((Lock(file), is_exclusive))
    }

    /// Waits until no other process holds the lock on `key`.
    pub fn lock(&self, key: &str) -> Result<Lock> {
        let file = self.lock_file(key)?;
        file.lock().ok();
        Ok(Lock(file))
    }

    fn lock_file(&self, key: &str) -> Result<File> {
        let path = self.directory.join(format!("{key}.lock"));
        // NFS grants a shared lock only to a reader, and an exclusive one only to a writer.
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        file.map_err(|cause| Error::io("write", &path, cause))
    }

    /// Removes all saved work.
    pub fn clear(&self) -> Result<()> {
        let read_error = |cause| Error::io("read", &self.directory, cause);
        for entry in std::fs::read_dir(&self.directory).map_err(read_error)? {
            let name = entry.map_err(read_error)?.file_name();
            let key = name.to_str().and_then(|name| name.strip_suffix(".json")).filter(|key| key.len() == 64);
            key.map_or(Ok(()), |key| self.remove(key))?;
        }
        Ok(())
    }

    pub fn remove(&self, key: &str) -> Result<()> {
        match std::fs::remove_file(self.path(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(|cause| Error::io("remove", &self.path(key), cause)),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.path(key).exists()
    }

    /// `None` also for a damaged file, whose work is then done again.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.path(key)).ok()?).ok()
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        files::write(&self.path(key), serde_json::to_vec(value).map_err(Error::encode)?)
    }

    /// The saved value, or else the result of `work`, which is then saved. Other processes that ask meanwhile wait.
    pub fn get_or_insert_with<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let _lock = self.lock(key)?;
        if let Some(value) = self.get(key) {
            return Ok(value);
        }
        let value = work()?;
        let bytes = serde_json::to_vec(&value).map_err(Error::encode)?;
        if sparsegp_atomic::create_new(&self.path(key), |out| out.write_all(&bytes)).is_err() {
            if let Some(first) = self.get(key) {
                return Ok(first);
            }
            self.put(key, &value)?;
        }
        Ok(value)
    }

    pub fn path(&self, key: &str) -> PathBuf {
        self.directory.join(format!("{key}.json"))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn work_is_done_once_and_the_first_value_stands() {
        let directory = tempfile::tempdir().unwrap();
        let (store, calls) = (Store::new(directory.path()), AtomicUsize::new(0));
        store.create().unwrap();
        let work = || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            Ok(calls.fetch_add(1, Ordering::SeqCst))
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(store.get_or_insert_with("a", work).unwrap(), 0));
            }
        });
        assert_eq!(calls.into_inner(), 1);
        // As where locks do not reach other machines: another process saves its value meanwhile.
        assert_eq!(store.get_or_insert_with("b", || store.put("b", &1).map(|()| 2)).unwrap(), 1);
    }
}
