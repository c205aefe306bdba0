/// The result of any fallible call in the sparsegp crates.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum Error {
    #[error("the inputs have {expected} rows but the {what} have {found}")]
    RowCount { what: &'static str, expected: usize, found: usize },
    #[error("the {what} have {found} columns but the model has {expected}")]
    ColumnCount { what: &'static str, expected: usize, found: usize },
    #[error("the {what} are empty")]
    Empty { what: &'static str },
    #[error("row {row}, column {column} of the {what} is {value:e}; values must be finite and within ±1e100")]
    NonFinite { what: &'static str, row: usize, column: usize, value: f64 },
    #[error(
        "row {row}, column {column} of the {what} is {value}, and the model takes its logarithm; it must be above {limit}"
    )]
    OutsideDomain { what: &'static str, row: usize, column: usize, value: f64, limit: f64 },
    #[error("{name}: {reason}")]
    Setting { name: String, reason: String },
    #[error("kernel expression, character {position}: {reason}")]
    Expression { position: usize, reason: String },
    #[error("{0}")]
    Unsupported(String),
    #[error("the {what} is not positive definite, even with a jitter of {jitter:e} of its diagonal")]
    NotPositiveDefinite { what: &'static str, jitter: f64 },
    #[error("the {what} is not finite; the hyperparameters are too extreme for these data")]
    Overflow { what: &'static str },
    #[error(
        "conjugate gradients left a relative residual of {residual:.1e} after {steps} steps; \
         allow more steps, a larger preconditioner or more noise, or raise the tolerance"
    )]
    NotConverged { steps: usize, residual: f64 },
    #[error("{job} needs {:.1} GB of memory and the limit here is {:.1} GB; {advice}", bytes / 1e9, available / 1e9)]
    TooLarge { job: String, bytes: f64, available: f64, advice: &'static str },
    #[error("the saved model is damaged: {0}")]
    Damaged(String),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// A setting that has no meaning, with the reason.
    pub fn setting(name: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::Setting { name: name.into(), reason: reason.into() }
    }

    /// Whether other hyperparameters might succeed, so that an optimiser should try elsewhere.
    pub fn is_numerical(&self) -> bool {
        matches!(self, Self::NotPositiveDefinite { .. } | Self::Overflow { .. } | Self::NotConverged { .. })
    }
}
