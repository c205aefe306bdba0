//! The crate's error type.

use std::fmt;
use std::path::{Path, PathBuf};

use sparsegp::tabular::TableError;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

/// An [`ErrorKind`] with its context, such as the file, data set or method. The message has both, and every cause.
#[derive(thiserror::Error)]
#[error("{context}{kind}")]
pub struct Error {
    /// Prefixes of the message, outermost first, each ending in ": ".
    context: String,
    kind: ErrorKind,
}

/// The category of an [`Error`]. Context never changes it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The config or the shard is invalid.
    #[error("{0}")]
    Config(String),
    /// A data set is missing, or does not suit the config.
    #[error("{0}")]
    Data(String),
    /// A data file cannot be read as a table.
    #[error("{}", format_causes(.0))]
    Table(sparsegp_table::Error),
    /// A download failed or has the wrong SHA-256, or this build lacks the `fetch` feature.
    #[error("{0}")]
    Download(String),
    /// A file operation failed.
    #[error("cannot {operation} {}: {cause}", path.display())]
    Io {
        /// A verb, such as `read`.
        operation: &'static str,
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// A config or a result directory has a later format than this version reads.
    #[error("format = {found} needs a newer sparsegp; this one reads {supported}")]
    NewerFormat {
        /// The file's format.
        found: u64,
        /// The latest format that this version reads.
        supported: u32,
    },
    /// A directory does not hold valid results.
    #[error("{0}")]
    Results(String),
    /// Another sweep holds the lock on the result directory.
    #[error("another sweep is writing to {}; wait for it, or choose another --out", .0.display())]
    DirectoryLocked(PathBuf),
    /// The GP library failed.
    #[error("{}", format_causes(.0))]
    Gp(sparsegp::Error),
    /// A user's method failed, or a method panicked or returned an invalid prediction.
    #[error("{}", format_causes(&**.0))]
    Method(BoxedError),
    /// A fit ended after [`Job::deadline`](crate::Job::deadline).
    #[error("over budget")]
    OverBudget,
    /// A figure cannot be encoded or saved.
    #[error("{0}")]
    Chart(sparsegp_chart::Error),
    /// A value cannot be serialized, or the page cannot be rendered.
    #[error("{}", format_causes(&**.0))]
    Encode(BoxedError),
}

impl Error {
    /// Wraps the error of a user's method: a string, or any error type.
    ///
    /// ```
    /// use sparsegp_experiments::{Error, ErrorKind};
    ///
    /// let error = "many".parse::<usize>().map_err(Error::method).unwrap_err();
    /// assert!(matches!(error.kind(), ErrorKind::Method(cause) if cause.is::<std::num::ParseIntError>()));
    /// assert_eq!(Error::method("m must be even").to_string(), "m must be even");
    /// ```
    pub fn method(cause: impl Into<BoxedError>) -> Self {
        ErrorKind::Method(cause.into()).into()
    }

    /// The category, to match on.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    pub(crate) fn io(operation: &'static str, path: &Path, cause: std::io::Error) -> Self {
        ErrorKind::Io { operation, path: path.into(), cause }.into()
    }

    pub(crate) fn encode(cause: impl Into<BoxedError>) -> Self {
        ErrorKind::Encode(cause.into()).into()
    }
}

/// Shows the message, since that is what a `main` that returns this error should print.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self { context: String::new(), kind }
    }
}

impl From<sparsegp::Error> for Error {
    fn from(cause: sparsegp::Error) -> Self {
        ErrorKind::Gp(cause).into()
    }
}

impl From<sparsegp_table::Error> for Error {
    fn from(cause: sparsegp_table::Error) -> Self {
        ErrorKind::Table(cause).into()
    }
}

impl From<TableError> for Error {
    fn from(cause: TableError) -> Self {
        match cause {
            TableError::Read(cause) => cause.into(),
            TableError::Model(cause) => cause.into(),
            cause => ErrorKind::Data(cause.to_string()).into(),
        }
    }
}

impl From<sparsegp_chart::Error> for Error {
    fn from(cause: sparsegp_chart::Error) -> Self {
        ErrorKind::Chart(cause).into()
    }
}

/// The messages of `error` and of its chain of sources.
pub(crate) fn format_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The message in the payload of a panic.
pub fn describe_panic(payload: &(dyn std::any::Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// Fails with [`ErrorKind::NewerFormat`] if `found` is later than `supported`.
pub(crate) fn check_format(found: u64, supported: u32) -> Result<()> {
    if found > u64::from(supported) { Err(ErrorKind::NewerFormat { found, supported }.into()) } else { Ok(()) }
}

/// Prefixes an error's message.
pub(crate) trait Context<T> {
    fn with_context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    fn with_context<C: fmt::Display>(self, context: impl FnOnce() -> C) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            Error { context: format!("{}: {}", context(), error.context), ..error }
        })
    }
}

/// Builds an error of the named [`ErrorKind`] from a format string.
macro_rules! format_error {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::from($crate::error::ErrorKind::$kind(format!($($message)+).into()))
    };
}

/// Returns the error that [`format_error`] builds.
macro_rules! bail {
    ($($arguments:tt)+) => {
        return Err($crate::error::format_error!($($arguments)+))
    };
}

/// Returns the error that [`format_error`] builds, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($arguments:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($arguments)+);
        }
    };
}

pub(crate) use {bail, ensure, format_error};
