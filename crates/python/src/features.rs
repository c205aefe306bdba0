//! Nyström and random Fourier feature maps.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Matrix, borrow_matrix, copy_matrix, wrap_columns};
use crate::context::Context;
use crate::encoder::Encoder;
use crate::error::{Error, Result};
use crate::model::MAX_SHORT_QUERIES;
use crate::parameters::Parameters;
use crate::pickle::{Pickle, build_pickle};

#[pyclass(frozen, module = "sparsegp._native")]
pub struct FeatureMap(sparsegp::FeatureMap);

#[pymethods]
impl FeatureMap {
    #[staticmethod]
    fn fit(
        parameters: Parameters<'_>,
        encoder: &Encoder,
        x: PyReadonlyArray2<'_, f64>,
        context: &Context,
    ) -> Result<Self> {
        let (py, x, mut gp) = (x.py(), borrow_matrix(&x), parameters.build_gp(&encoder.schema)?);
        context.run(py, |run| {
            gp.settings.run = run.with_seed(gp.settings.run.seed);
            Ok(Self(gp.build_feature_map(&x)?))
        })
    }

    fn transform<'py>(&self, x: PyReadonlyArray2<'py, f64>, context: &Context) -> Result<Matrix<'py>> {
        let (py, x) = (x.py(), borrow_matrix(&x));
        let is_short = x.nrows() <= MAX_SHORT_QUERIES;
        let features =
            context.run_in_place_if(py, is_short, |run| Ok(self.0.clone().with_run(run).transform_to_vec(&x)?))?;
        Ok(wrap_columns(py, features, self.0.size()))
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    #[getter]
    fn kernel(&self) -> String {
        self.0.kernel().to_string()
    }

    #[getter]
    fn landmarks<'py>(&self, py: Python<'py>) -> Option<Matrix<'py>> {
        self.0.landmarks().map(|landmarks| copy_matrix(py, landmarks))
    }

    #[classmethod]
    fn from_bytes(class: &Bound<'_, PyType>, bytes: &[u8]) -> Result<Self> {
        Context::default().run(class.py(), |_| rmp_serde::from_slice(bytes).map(Self).map_err(Error::from_message))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Pickle<'py>> {
        build_pickle::<Self>(py, rmp_serde::to_vec_named(&self.0).map_err(Error::from_message)?)
    }
}
