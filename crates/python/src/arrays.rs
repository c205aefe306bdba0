//! NumPy arrays as the library's matrices, and back.

use faer_ext::IntoFaer;
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use sparsegp::{Data, MatRef, Queries};

use crate::error::{Error, Result};

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
pub type Matrix<'py> = Bound<'py, PyArray2<f64>>;

/// The array that owns `values`, which hold its columns one after the other.
pub fn wrap_columns(py: Python<'_>, values: Vec<f64>, column_count: usize) -> Matrix<'_> {
    let shape = (values.len() / column_count, column_count).f();
    Array2::from_shape_vec(shape, values).expect("the columns have equal lengths").into_pyarray(py)
}

pub fn copy_matrix<'py>(py: Python<'py>, matrix: MatRef<'_, f64>) -> Matrix<'py> {
    Array2::from_shape_fn(matrix.shape().f(), |index| matrix[index]).into_pyarray(py)
}

/// The inputs, with any known noise variances and exposure.
#[derive(FromPyObject)]
pub struct RowArrays<'py>(PyReadonlyArray2<'py, f64>, OptionalVector<'py>, OptionalVector<'py>);

type OptionalVector<'py> = Option<PyReadonlyArray1<'py, f64>>;

fn borrow_vector<'a>(vector: &'a OptionalVector<'_>) -> Result<Option<&'a [f64]>> {
    vector.as_ref().map(|vector| vector.as_slice()).transpose().map_err(Error::from_message)
}

/// A view of `array` with its strides.
pub fn borrow_matrix<'a>(array: &'a PyReadonlyArray2<'_, f64>) -> MatRef<'a, f64> {
    array.as_array().into_faer()
}

impl RowArrays<'_> {
    pub fn as_queries(&self) -> Result<Queries<'_>> {
        Ok(Queries { x: borrow_matrix(&self.0), noise: borrow_vector(&self.1)?, exposure: borrow_vector(&self.2)? })
    }
}

/// Checks the rows of `queries` with their targets.
pub fn build_data<'a>(Queries { x, noise, exposure }: Queries<'a>, y: MatRef<'a, f64>) -> Result<Data<'a>> {
    let data = Data::from_views(x, y)?;
    let data = noise.map_or(Ok(data), |variances| data.with_noise(variances))?;
    Ok(exposure.map_or(Ok(data), |exposure| data.with_exposure(exposure))?)
}
