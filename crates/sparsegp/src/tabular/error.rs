/// An error in reading a table, matching it to a schema, or using a model on its rows.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum TableError {
    #[error(transparent)]
    Read(#[from] sparsegp_table::Error),
    #[error(transparent)]
    Model(#[from] sparsegp_core::Error),
    #[error("{file}, column {column:?}: {reason}")]
    Column { file: String, column: String, reason: String },
    #[error("{file}, line {line}, column {column:?}: {reason}")]
    Cell { file: String, line: usize, column: String, reason: String },
    #[error("{name:?} is not one of {}", known.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", "))]
    UnknownColumn { name: String, known: Vec<String> },
    #[error("{0}")]
    Value(String),
    #[error("the target {target:?} looks like classes, and {cause}")]
    InferredClasses { target: String, cause: sparsegp_core::Error },
}
