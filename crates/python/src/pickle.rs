//! Pickling of the native classes as bytes.

use pyo3::PyTypeInfo;
use pyo3::prelude::*;

use crate::error::Result;

/// What `__reduce__` returns: a function and its arguments.
pub type Pickle<'py> = (Bound<'py, PyAny>, (Vec<u8>,));

/// The pickle that calls `T.from_bytes(bytes)`.
pub fn build_pickle<T: PyTypeInfo>(py: Python<'_>, bytes: Vec<u8>) -> Result<Pickle<'_>> {
    Ok((py.get_type::<T>().getattr("from_bytes")?, (bytes,)))
}
