//! From a [`Table`] to a model, and from a model to predictions beside a table's rows.
//!
//! ```
//! use sparsegp::table::{Cell, Selection, Table};
//! use sparsegp::tabular::{Columns, TrainingTable};
//! use sparsegp::{Gp, Hyperparameters};
//!
//! let table = Table::from_bytes("plants.csv", "light,state\n1,pale\n2,pale\n3,pale\n7,green\n8,green\n9,green\n")?;
//! let training = TrainingTable::select(table, &Selection::default(), None)?;
//! let fit = Gp::default().fit_table(&training, Hyperparameters::Learn)?;
//! println!("{}", fit.summary);
//!
//! let queries = Table::from_bytes("new.csv", "pot,LIGHT\nnorth,8.5\n")?;
//! let results = fit.file.predict_rows(&fit.file.schema.select_rows(&queries, Columns::Queries, false)?)?;
//! assert_eq!(results.names(), ["p_green", "p_pale", "label", "entropy"]);
//! assert_eq!(results.get_cell(0, 2), Cell::Text("green"));
//! # Ok::<(), sparsegp::tabular::TableError>(())
//! ```
//!
//! [`Table`]: sparsegp_table::Table

mod bounds;
mod column;
mod error;
mod kernel_names;
mod matrices;
mod operations;
mod results;
mod rows;
mod schema;
mod training;

pub use bounds::InputBounds;
pub use column::Column;
pub use error::TableError;
pub use operations::{TableFit, sample_prior};
pub use results::ResultColumns;
pub use rows::{Columns, TableRows};
pub use schema::Schema;
pub use training::TrainingTable;
