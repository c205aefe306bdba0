//! The library's errors as Python exceptions that name Python's arguments.

use std::fmt::Display;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyOSError, PyValueError};
use sparsegp::file::{Fault, FileError};
use sparsegp::table::Cause;
use sparsegp::tabular::TableError;
use sparsegp_experiments::ErrorKind;

pub type Result<T> = std::result::Result<T, Error>;

/// An exception that `?` can make from the library's errors, with or without the GIL.
pub struct Error(PyErr);

impl Error {
    pub fn from_message(message: impl Display) -> Self {
        Self(PyValueError::new_err(message.to_string()))
    }

    /// The subclass of `OSError` for `cause`.
    fn from_io(cause: &std::io::Error, message: impl Display) -> Self {
        Self(std::io::Error::new(cause.kind(), message.to_string()).into())
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        error.0
    }
}

/// The Python argument that the library calls `name`, where the two differ.
fn find_argument(name: &str) -> Option<&'static str> {
    Some(match name {
        "inputs" | "queries" => "X",
        "targets" | "labels" => "y",
        "noise variances" => "noise_variances",
        "exposures" => "exposure",
        "inducing points" => "inducing_points",
        "transform" => "target_transform",
        _ => return None,
    })
}

impl From<sparsegp::Error> for Error {
    fn from(error: sparsegp::Error) -> Self {
        use sparsegp::Error::{ColumnCount, Empty, NonFinite, OutsideDomain, RowCount, Setting, TooLarge};
        let argument = match &error {
            TooLarge { .. } => return Self(PyMemoryError::new_err(error.to_string())),
            Setting { name, reason } => {
                return Self::from_message(format!("{}: {reason}", find_argument(name).unwrap_or(name)));
            }
            RowCount { what, .. } | ColumnCount { what, .. } | Empty { what } => find_argument(what),
            NonFinite { what, .. } | OutsideDomain { what, .. } => find_argument(what),
            _ => None,
        };
        Self::from_message(argument.map_or_else(|| error.to_string(), |argument| format!("{argument}: {error}")))
    }
}

impl From<sparsegp::table::Error> for Error {
    /// The reader's advice names options for files, so a frame gets its own.
    fn from(error: sparsegp::table::Error) -> Self {
        let advice = match *error.cause {
            Cause::Missing(_) | Cause::MissingLabel(_) => "impute it, or drop the row",
            Cause::NotCategorical { .. } => "drop the column, or name it in `categorical`",
            Cause::TooManyLevels(_) | Cause::TextColumn(_) => "drop the column, or convert it to numbers",
            Cause::AmbiguousNumber(_) | Cause::AmbiguousDate(_) => "convert the column to numbers or dates",
            _ => return Self::from_message(error),
        };
        let message = error.to_string();
        Self::from_message(format!("{}; {advice}", message.rsplit_once("; ").map_or(&*message, |(cause, _)| cause)))
    }
}

impl From<TableError> for Error {
    fn from(error: TableError) -> Self {
        match error {
            TableError::Read(cause) => cause.into(),
            TableError::Model(cause) => cause.into(),
            TableError::Cell { file, line, column, reason } => {
                Self::from_message(format!("{file}, row {line}, column {column:?}: {reason}"))
            }
            error => Self::from_message(error),
        }
    }
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        match &error.fault {
            Fault::Read(cause) | Fault::Write(cause) => Self::from_io(cause, &error),
            _ => Self::from_message(error),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::from_message(format!("the pickle {fault}"))
    }
}

impl From<sparsegp_experiments::Error> for Error {
    fn from(error: sparsegp_experiments::Error) -> Self {
        match error.kind() {
            ErrorKind::Io { cause, .. } => Self::from_io(cause, &error),
            ErrorKind::Download(_) | ErrorKind::DirectoryLocked(_) => Self(PyOSError::new_err(error.to_string())),
            ErrorKind::Gp(sparsegp::Error::TooLarge { .. }) => Self(PyMemoryError::new_err(error.to_string())),
            _ => Self::from_message(error),
        }
    }
}
