use std::fmt;

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::column;
use sparsegp_core::{Error, Param, Parameters, Result, Scales};

use crate::expression::write_operand;
use crate::gram::{GramVisitor, PointSets};
use crate::{AnyKernel, Kernel, Structure};

/// A kernel that sees only some of the inputs.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    pub inner: AnyKernel,
    pub columns: Vec<usize>,
}

impl Columns {
    fn pick(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        Mat::from_fn(x.nrows(), self.columns.len(), |i, k| x[(i, self.columns[k])])
    }
}

impl Kernel for Columns {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        let fault = |reason: String| Err(Error::setting("kernel columns", reason));
        let mut seen = vec![false; scales.inputs()];
        for &column in &self.columns {
            match seen.get_mut(column) {
                None => {
                    return fault(format!("there is no column {column}: the {} inputs count from 0", scales.inputs()));
                }
                Some(true) => return fault(format!("column {column} is listed twice")),
                Some(seen) => *seen = true,
            }
        }
        if self.columns.is_empty() {
            fault("the list is empty".into())
        } else {
            self.inner.resolve(&scales.columns(&self.columns))
        }
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        self.inner.cross(self.pick(x).as_ref(), self.pick(z).as_ref(), out);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        d_z: Option<MatMut<'_, f64>>,
    ) {
        let mut picked = d_z.as_ref().map(|d_z| self.pick(d_z.as_ref()));
        self.inner.cross_vjp(
            self.pick(x).as_ref(),
            self.pick(z).as_ref(),
            weights,
            gradient,
            picked.as_mut().map(Mat::as_mut),
        );
        if let (Some(mut d_z), Some(picked)) = (d_z, picked) {
            for (&column, sums) in self.columns.iter().zip(picked.col_iter()) {
                d_z.as_mut().col_mut(column).copy_from(sums);
            }
        }
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        self.inner.diagonal(self.pick(x).as_ref())
    }

    fn diagonal_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        self.inner.diagonal_vjp(self.pick(x).as_ref(), weights, gradient);
    }

    fn white(&self, x: MatRef<'_, f64>) -> Option<Vec<f64>> {
        self.inner.white(self.pick(x).as_ref())
    }

    fn white_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        self.inner.white_vjp(self.pick(x).as_ref(), weights, gradient);
    }

    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        let x = sets.as_matrix();
        let mut picked = sets.pool.take(x.nrows() * self.columns.len());
        picked.chunks_exact_mut(x.nrows()).zip(&self.columns).for_each(|(to, &k)| to.copy_from_slice(column(x, k)));
        self.inner.visit_grams(PointSets { coordinates: &picked, ..sets }, gradient, visit);
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        let mut picked: Vec<f64> = self.columns.iter().map(|&column| distances[column]).collect();
        self.inner.update_min_lengthscales(&mut picked);
        self.columns.iter().zip(picked).for_each(|(&column, distance)| distances[column] = distance);
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Columns(&*self.inner, &self.columns)
    }
}

impl Parameters for Columns {
    fn params(&self) -> Vec<&Param> {
        self.inner.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.inner.params_mut()
    }
}

impl fmt::Display for Columns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_operand(f, &self.inner, 3)?;
        f.write_str(&format!("{:?}", self.columns))
    }
}
