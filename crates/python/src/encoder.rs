//! The columns of a data frame as a matrix of inputs.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::PyType;
use sparsegp::table::{ColumnKind, ColumnSpec, ColumnValues, Table};
use sparsegp::tabular::{Column, Columns};
use sparsegp::{Schema, Warning};

use crate::arrays::{Matrix, wrap_columns};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::pickle::{Pickle, build_pickle};

/// A column's name, its kind, and an array of numbers or a list of strings.
#[derive(FromPyObject)]
pub struct FrameColumn<'py>(String, String, Bound<'py, PyAny>);

pub type NamedColumns = Vec<(String, ColumnValues)>;

/// Copies the columns out of Python's objects.
pub fn extract_columns(columns: Vec<FrameColumn<'_>>) -> Result<NamedColumns> {
    let extract = |FrameColumn(name, kind, values)| {
        let copy_numbers = || PyResult::Ok(values.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec());
        let values = match kind.as_str() {
            "numbers" => ColumnValues::Numbers(copy_numbers()?),
            "dates" => ColumnValues::Dates(copy_numbers()?),
            "instants" => ColumnValues::Instants(copy_numbers()?),
            "strings" => ColumnValues::Strings(values.extract()?),
            "categories" => ColumnValues::Categories(values.extract()?),
            _ => return Err(Error::from_message(format!("column {name:?} has the unknown kind {kind:?}"))),
        };
        Ok((name, values))
    };
    columns.into_iter().map(extract).collect()
}

/// Columns of numbers, at the positions from `first_position` on.
pub fn number_columns(names: Vec<String>, first_position: usize) -> impl Iterator<Item = Column> {
    (first_position..).zip(names).map(|(position, name)| ColumnSpec { position, ..ColumnSpec::number(name) }.into())
}

/// The inputs of a model, which turn the columns of later frames into the same matrix.
#[pyclass(frozen, module = "sparsegp._native")]
pub struct Encoder {
    pub schema: Schema,
}

impl Encoder {
    pub fn from_inputs(inputs: impl IntoIterator<Item = Column>) -> Self {
        Self { schema: Schema::new(inputs, []) }
    }

    /// The matrix, and a message for each input with a level that training did not have.
    fn encode_table(&self, table: &Table) -> Result<(Vec<f64>, Vec<String>)> {
        let rows = self.schema.select_rows(table, Columns::Inputs, false)?;
        let describe = |warning: &Warning| {
            let Warning::UnseenLevel { file, column, level, line, .. } = warning else { return None };
            Some(format!("{file}, row {line}, column {column:?}: the training rows had no level {level:?}"))
        };
        let unseen_levels = rows.warnings().iter().filter_map(describe).collect();
        Ok((rows.into_dataset().x, unseen_levels))
    }
}

#[pymethods]
impl Encoder {
    /// Columns of numbers with these names.
    #[new]
    fn new(names: Vec<String>) -> Self {
        Self::from_inputs(number_columns(names, 1))
    }

    #[staticmethod]
    fn infer<'py>(py: Python<'py>, columns: Vec<FrameColumn<'_>>, context: &Context) -> Result<(Self, Matrix<'py>)> {
        let columns = extract_columns(columns)?;
        let (encoder, x) = context.run(py, |_| {
            let table = Table::from_columns("X", columns)?;
            let encoder = Self::from_inputs(Schema::from_inputs(&table, &[])?.inputs);
            encoder.encode_table(&table).map(|(x, _)| (encoder, x))
        })?;
        let x = wrap_columns(py, x, encoder.schema.count_matrix_columns());
        Ok((encoder, x))
    }

    fn encode<'py>(
        &self,
        py: Python<'py>,
        argument: &str,
        columns: Vec<FrameColumn<'_>>,
        context: &Context,
    ) -> Result<(Matrix<'py>, Vec<String>)> {
        let columns = extract_columns(columns)?;
        let (x, unseen_levels) = context.run(py, |_| self.encode_table(&Table::from_columns(argument, columns)?))?;
        Ok((wrap_columns(py, x, self.schema.count_matrix_columns()), unseen_levels))
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.schema.inputs.iter().map(|input| &*input.name).collect()
    }

    #[getter]
    fn matrix_names(&self) -> Vec<String> {
        self.schema.list_matrix_names()
    }

    /// Whether the columns are the matrix already.
    #[getter]
    fn is_numeric(&self) -> bool {
        let is_numeric = |input: &Column| matches!(input.kind, ColumnKind::Number | ColumnKind::Boolean);
        self.schema.inputs.iter().all(|input| is_numeric(input) && input.levels.is_none())
    }

    #[classmethod]
    fn from_bytes(_class: &Bound<'_, PyType>, bytes: &[u8]) -> Result<Self> {
        let specs: Vec<ColumnSpec> = rmp_serde::from_slice(bytes).map_err(Error::from_message)?;
        Ok(Self::from_inputs(specs.into_iter().map(Column::from)))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Pickle<'py>> {
        let specs: Vec<ColumnSpec> = self.schema.inputs.iter().map(Column::to_spec).collect();
        build_pickle::<Self>(py, rmp_serde::to_vec_named(&specs).map_err(Error::from_message)?)
    }
}
