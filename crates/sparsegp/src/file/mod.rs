//! Model files: self-contained, versioned, checksummed, and replaced in one step.
//!
//! ```
//! use sparsegp::{Estimator, Gp, Model};
//!
//! let model = Gp::default().fit(&[0.0, 1.0, 2.0, 3.0], &[0.1, 0.8, 0.9, 0.2])?;
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("model.sgp");
//! model.save(&path)?;
//! assert_eq!(Model::load(&path)?.predict(&[1.5])?, model.predict(&[1.5])?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`ModelFile`] also names the columns, by which the `sparsegp` command finds them in data files.

mod envelope;
mod record;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

pub use envelope::{MAX_BYTES, SIGNATURE, VERSION};
use record::{FileRecord, ModelRecord};
pub use sparsegp_atomic::{check_replaceable, replace};
use sparsegp_core::{Error, Run};

use crate::tabular::Column;
use crate::{Model, Schema};

/// What is wrong with a model file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The system would not read it.
    #[error("cannot be read: {0}")]
    Read(std::io::Error),
    /// The system would not write it.
    #[error("cannot be written: {0}")]
    Write(std::io::Error),
    /// It is some other kind of file.
    #[error("is not a sparsegp model file")]
    Foreign,
    /// It is whole, and has this later format version.
    #[error("has format version {0}, and this sparsegp reads up to version {VERSION}; install a newer sparsegp")]
    Newer(u16),
    /// Its bytes have changed since it was written.
    #[error("is damaged: {0}")]
    Damaged(String),
    /// Its bytes are as written, but make no model that this machine can use.
    #[error("holds no usable model: {0}")]
    Unusable(String),
    /// The model has a part that no file can hold, such as a user's own kernel or mean function.
    #[error("cannot hold this model: {0}")]
    Unsavable(String),
    /// The observer cancelled the loading.
    #[error("was not loaded: cancelled")]
    Cancelled,
}

/// A [`Fault`], and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{} {fault}", path.display())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub fault: Fault,
}

/// All that a model file holds.
#[derive(Clone, Debug)]
pub struct ModelFile {
    /// The fitted model.
    pub model: Model,
    /// What its inputs and targets are.
    pub schema: Schema,
}

impl ModelFile {
    /// The earliest format version that can hold all of it, which is the one that is written. An older release then
    /// opens whatever it can predict from, and refuses the rest as newer.
    pub fn format_version(&self) -> u16 {
        let has_selection = !self.model.parts().is_empty() || !self.model.report().outliers.is_empty();
        let Schema { inputs, targets, noise, exposure } = &self.schema;
        let has_new_columns = inputs.iter().chain(targets).chain(noise).any(Column::needs_format_2);
        let has_new_counts = exposure.is_some() || self.model.prior().likelihood.has_dispersion();
        let is_variational = self.model.as_low_rank().is_some_and(|gp| gp.is_variational());
        let needs_format_2 = has_selection || has_new_columns || has_new_counts || is_variational;
        self.model.method().descriptor().format_version.max(if needs_format_2 { 2 } else { 1 })
    }

    fn encode(&self) -> Result<Vec<u8>, Fault> {
        self.schema.check(&self.model).map_err(Fault::Unsavable)?;
        let model = ModelRecord::new(&self.model).map_err(|error| Fault::Unsavable(error.to_string()))?;
        let body = rmp_serde::to_vec_named(&FileRecord { columns: self.schema.clone().into(), model });
        body.map_err(|error| Fault::Unsavable(error.to_string()))
    }

    /// Writes the file. If that fails or is interrupted, an earlier file at `path` stays as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let path = path.as_ref();
        let write = |body: Vec<u8>| replace(path, |out| envelope::write(self.format_version(), &body, out));
        let saved = self.encode().and_then(|body| write(body).map_err(Fault::Write));
        saved.map_err(|fault| FileError { path: path.into(), fault })
    }

    /// Reads a file. The model is factorised again, in O(m³), or O(n³) for the exact GP.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::load_with_run(path, &Run::default())
    }

    /// As [`ModelFile::load`], which `run` can observe and cancel.
    pub fn load_with_run(path: impl AsRef<Path>, run: &Run) -> Result<Self, FileError> {
        let loaded = std::fs::File::open(&path).map_err(Fault::Read).and_then(|file| Self::read(file, run));
        loaded.map_err(|fault| FileError { path: path.as_ref().into(), fault })
    }

    /// Writes the file's bytes to a stream.
    pub fn write(&self, mut out: impl Write) -> Result<(), Fault> {
        envelope::write(self.format_version(), &self.encode()?, &mut out).map_err(Fault::Write)
    }

    /// Reads a stream that holds one model file and nothing else.
    pub fn read(source: impl Read, run: &Run) -> Result<Self, Fault> {
        let record = rmp_serde::from_slice(&envelope::read(source)?);
        let FileRecord { columns, model } = record.map_err(|error| Fault::Unusable(error.to_string()))?;
        let model = run.check().and_then(|()| model.open(run)).map_err(|error| match error {
            Error::Cancelled => Fault::Cancelled,
            error => Fault::Unusable(error.to_string()),
        })?;
        let schema = Schema::from(columns);
        schema.check(&model).map_err(Fault::Unusable)?;
        Ok(Self { model, schema })
    }
}

impl From<Model> for ModelFile {
    /// Gives the model [numbered](Schema::numbered) columns.
    fn from(model: Model) -> Self {
        Self { schema: Schema::numbered(model.inputs(), model.target_columns()), model }
    }
}

impl Model {
    /// As [`ModelFile::save`], with [numbered](Schema::numbered) columns.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        ModelFile::from(self.clone()).save(path)
    }

    /// As [`ModelFile::load`], without the schema.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Ok(ModelFile::load(path)?.model)
    }
}
