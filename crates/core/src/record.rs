//! Types as model files store them.
//!
//! Every stored record is a type of its own, apart from the type that computes, so that renaming a field of one cannot
//! change the other. The field names of a record are the file format. Records refuse unknown keys, since a key that is
//! skipped could change predictions.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::learn::Stop;
use crate::{Error, LogNormal, Mean, Param, Plane, Result};

/// Declares the stored form of an enum without fields, with a conversion in each direction.
#[macro_export]
macro_rules! enum_record {
    ($(#[$doc:meta])* $record:ident for $type:ident { $($variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        #[allow(missing_docs, reason = "the variants are those of the type that it stores")]
        pub enum $record {
            $(#[serde(rename = $text)] $variant,)+
        }

        impl From<$type> for $record {
            fn from(value: $type) -> Self {
                match value {
                    $($type::$variant => Self::$variant,)+
                }
            }
        }

        impl From<$record> for $type {
            fn from(record: $record) -> Self {
                match record {
                    $($record::$variant => Self::$variant,)+
                }
            }
        }
    };
}

enum_record! {
    /// A [`Stop`] as stored.
    StopRecord for Stop {
        NothingToLearn = "nothing-to-learn",
        Converged = "converged",
        Stalled = "stalled",
        Budget = "budget",
        Unsettled = "unsettled",
    }
}

/// A matrix as saved: its shape, then its values column by column.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MatrixRecord {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl MatrixRecord {
    /// Copies a matrix.
    pub fn new(matrix: MatRef<'_, f64>) -> Self {
        let values = matrix.col_iter().flat_map(|column| column.iter().copied()).collect();
        Self { rows: matrix.nrows(), columns: matrix.ncols(), values }
    }

    /// The matrix, if it is whole, finite and not empty.
    pub fn open(&self, what: &str) -> Result<Mat<f64>> {
        let whole = self.rows.checked_mul(self.columns) == Some(self.values.len()) && !self.values.is_empty();
        ensure_intact(whole && self.values.iter().all(|value| value.is_finite()), what)?;
        Ok(MatRef::from_column_major_slice(&self.values, self.rows, self.columns).to_owned())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LogNormalRecord {
    median: f64,
    sigma: f64,
}

/// A [`Param`] as stored. Its role and bounds are restored by resolving it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ParamRecord {
    value: Option<f64>,
    fixed: bool,
    prior: Option<LogNormalRecord>,
}

impl From<Param> for ParamRecord {
    fn from(param: Param) -> Self {
        let prior = param.prior().map(|prior| LogNormalRecord { median: prior.median, sigma: prior.sigma });
        Self { value: param.is_set().then(|| param.value()), fixed: param.is_fixed(), prior }
    }
}

impl From<ParamRecord> for Param {
    fn from(record: ParamRecord) -> Self {
        let param = record.value.map(if record.fixed { Self::fixed } else { Self::from }).unwrap_or_default();
        record.prior.map_or(param, |prior| param.with_prior(LogNormal { median: prior.median, sigma: prior.sigma }))
    }
}

/// A [`Plane`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlaneRecord {
    level: f64,
    slopes: Vec<f64>,
    origin: Vec<f64>,
}

/// A resolved [`Mean`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MeanRecord {
    /// Zero.
    Zero,
    /// One plane per target.
    Planes(Vec<PlaneRecord>),
}

impl MeanRecord {
    /// Fails for a user's function, and for a mean that is not resolved.
    pub fn new(mean: &Mean) -> Result<Self> {
        let record = |Plane { level, slopes, origin }| PlaneRecord { level, slopes, origin };
        match mean {
            Mean::Zero => Ok(Self::Zero),
            Mean::Planes(planes) => Ok(Self::Planes(planes.iter().cloned().map(record).collect())),
            Mean::Constant | Mean::Linear => Err(Error::Unsupported("the mean is not resolved".into())),
            Mean::Function(_) => Err(Error::Unsupported("a user's mean function cannot be saved".into())),
        }
    }
}

impl From<MeanRecord> for Mean {
    fn from(record: MeanRecord) -> Self {
        let plane = |PlaneRecord { level, slopes, origin }| Plane { level, slopes, origin };
        match record {
            MeanRecord::Zero => Self::Zero,
            MeanRecord::Planes(planes) => Self::Planes(planes.into_iter().map(plane).collect()),
        }
    }
}

/// Turns a failed check on a saved model into an error that names the part.
pub fn ensure_intact(intact: bool, what: &str) -> Result<()> {
    intact.ok_or_else(|| Error::Damaged(format!("wrong size or values in the {what}")))
}
