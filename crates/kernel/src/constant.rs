//! The two kernels that ignore the inputs.

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::{Param, Result, Role, Scales};

use crate::expression::{leaf_fields, leaf_kernel};
use crate::spectral::{Sampler, SpectralSamples, Spectrum};
use crate::{Family, Kernel, Leaf, Structure};

/// k(x, z) = variance: an unknown level.
#[derive(Clone, Debug, Default)]
pub struct Constant {
    variance: Param,
}

impl Constant {
    /// Sets the variance.
    pub fn variance(self, variance: impl Into<Param>) -> Self {
        Self { variance: variance.into() }
    }
}

impl Kernel for Constant {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        self.variance.resolve("constant variance", Role::Variance, scales.signal_variance, scales.signal_variance)
    }

    fn cross(&self, _x: MatRef<'_, f64>, _z: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        out.fill(self.variance.value());
    }

    fn cross_vjp(
        &self,
        _: MatRef<'_, f64>,
        _: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        _: Option<MatMut<'_, f64>>,
    ) {
        gradient[0] += self.variance.value() * weights.sum();
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        vec![self.variance.value(); x.nrows()]
    }

    fn diagonal_vjp(&self, _x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        gradient[0] += self.variance.value() * weights.iter().sum::<f64>();
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::describe(Family::Constant, self, Some(self)))
    }
}

impl Spectrum for Constant {
    fn is_constant(&self) -> bool {
        true
    }

    fn draw(&self, _sampler: &mut Sampler, count: usize, inputs: usize, _alone: bool) -> Result<Mat<f64>> {
        Ok(Mat::zeros(count, inputs))
    }

    fn samples(&self, draw: MatRef<'_, f64>) -> SpectralSamples {
        SpectralSamples { frequencies: draw.to_owned(), log_power: vec![self.variance.value().ln(); draw.nrows()] }
    }

    fn samples_vjp(&self, _draw: MatRef<'_, f64>, adjoint: &SpectralSamples, gradient: &mut [f64]) {
        gradient[0] += adjoint.log_power.iter().sum::<f64>();
    }
}

leaf_fields!(Constant as "constant": variance);
leaf_kernel!(Constant);

/// Independent noise on each row, even rows with equal inputs.
///
/// It joins the noise in every method, so it is part of an observation's variance and not of the latent one.
#[derive(Clone, Debug, Default)]
pub struct White {
    variance: Param,
}

impl White {
    /// Sets the variance.
    pub fn variance(self, variance: impl Into<Param>) -> Self {
        Self { variance: variance.into() }
    }
}

impl Kernel for White {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        self.variance.resolve("white variance", Role::Noise, scales.target_variance, 0.05 * scales.target_variance)
    }

    fn cross(&self, _x: MatRef<'_, f64>, _z: MatRef<'_, f64>, mut out: MatMut<'_, f64>) {
        out.fill(0.0);
    }

    fn cross_vjp(
        &self,
        _: MatRef<'_, f64>,
        _: MatRef<'_, f64>,
        _: MatRef<'_, f64>,
        _: &mut [f64],
        _: Option<MatMut<'_, f64>>,
    ) {
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        vec![0.0; x.nrows()]
    }

    fn diagonal_vjp(&self, _x: MatRef<'_, f64>, _weights: &[f64], _gradient: &mut [f64]) {}

    fn white(&self, x: MatRef<'_, f64>) -> Option<Vec<f64>> {
        Some(vec![self.variance.value(); x.nrows()])
    }

    fn white_vjp(&self, _x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        gradient[0] += self.variance.value() * weights.iter().sum::<f64>();
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::describe(Family::White, self, None))
    }
}

leaf_fields!(White as "white": variance);
leaf_kernel!(White);
