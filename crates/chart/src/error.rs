//! The crate's error type.

use std::path::PathBuf;

/// The result of encoding or saving a figure.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a figure could not be encoded or saved. The message includes the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("{}: a figure's name must end in .svg, .png or .pdf", path.display())]
    UnknownExtension { path: PathBuf },
    #[error("the figure is too large or empty: {width} x {height} pixels")]
    Size { width: u32, height: u32 },
    #[error("cannot encode the figure: {0}")]
    Encode(Box<dyn std::error::Error + Send + Sync>),
    #[error("cannot save the figure: cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: std::io::Error },
}

impl Error {
    pub(crate) fn encode(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Encode(Box::new(cause))
    }
}
