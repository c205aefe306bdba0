#![doc = include_str!("../README.md")]

mod cell;
mod column;
mod date;
mod delimited;
mod error;
mod grid;
mod infer;
mod labels;
mod layout;
pub mod limits;
mod names;
mod note;
mod npy;
mod number;
mod options;
mod query;
mod records;
mod row;
mod select;
mod separator;
mod share;
mod source;
mod spec;
mod table;
mod workbook;
mod write;

pub use column::{Cell, Column};
pub use date::format_date;
pub use error::{Cause, Error, Result};
pub use note::Note;
pub use options::{DateOrder, DecimalMark, Header, ReadOptions};
pub use select::{Dataset, Selection};
pub use share::Share;
pub use spec::{ColumnKind, ColumnSpec};
pub use table::Table;
pub use write::csv_text;
