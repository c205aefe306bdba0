//! The file formats of a figure.

use std::path::Path;

use crate::{Error, Result};

/// The name that every format carries near its start.
pub(crate) const PRODUCER: &str = "sparsegp-chart";
/// The bytes within which it does. A document that only includes a figure may have the name further on.
const PRODUCER_BYTES: usize = 512;

/// Returns true if `head`, the start of a file, is that of a figure from this crate.
pub fn is_figure(head: &[u8]) -> bool {
    head[..head.len().min(PRODUCER_BYTES)].windows(PRODUCER.len()).any(|window| window == PRODUCER.as_bytes())
}

/// A file format that [`Drawing::save`](crate::Drawing::save) writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the formats")]
pub enum Format {
    Svg,
    Png,
    Pdf,
}

impl Format {
    /// The format that the extension of `path` names, in any letter case. It does not access the file system.
    pub fn from_path(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            Some("pdf") => Ok(Self::Pdf),
            _ => Err(Error::UnknownExtension { path: path.into() }),
        }
    }
}
