use std::fmt::{Debug, Display};

use sparsegp_core::faer::{MatMut, MatRef};
use sparsegp_core::{Parameters, Result, Scales};

use crate::gram::{GramVisitor, PointSets, visit_by_blocks};
use crate::{Leaf, Structure};

/// A covariance function, evaluated a block at a time on the calling thread.
///
/// Models call [`Kernel::resolve`] first, and pass checked inputs with one point per row. A gradient has one
/// entry per parameter, in its logarithm, and every `_vjp` method *adds* to it. Hold your own kernel to
/// [`check_kernel`](crate::conformance::check_kernel).
pub trait Kernel: Parameters + Display + Debug + dyn_clone::DynClone + Send + Sync + 'static {
    /// Checks the settings against the data, and starts and bounds each parameter through
    /// [`Param::resolve`](sparsegp_core::Param::resolve).
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()>;

    /// Sets `out[i, j]` to k(xᵢ, zⱼ).
    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>);

    /// Adds the gradient of Σᵢⱼ `weights[i, j]` k(xᵢ, zⱼ) in the parameters to `gradient`, and in z to `d_z`.
    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        d_z: Option<MatMut<'_, f64>>,
    );

    /// k(xᵢ, xᵢ) for each row.
    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64>;

    /// Adds the gradient of Σᵢ `weights[i]` k(xᵢ, xᵢ).
    fn diagonal_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]);

    /// The variance that belongs to each row rather than to its location, if any. Models count it as noise.
    fn white(&self, _x: MatRef<'_, f64>) -> Option<Vec<f64>> {
        None
    }

    /// Adds the gradient of Σᵢ `weights[i]` times the white variance of row i.
    fn white_vjp(&self, _x: MatRef<'_, f64>, _weights: &[f64], _gradient: &mut [f64]) {}

    /// Calls `visit` once with the lower triangle of the kernel matrix of each of `sets`. If there is a `gradient`,
    /// `visit` must replace the values by weights, and the gradient of their weighted sum is added to it.
    ///
    /// The default calls [`Kernel::cross`] and [`Kernel::cross_vjp`] for each set.
    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        visit_by_blocks(self, sets, gradient, visit);
    }

    /// Lowers each entry to the distance along that input over which the kernel changes much.
    fn update_min_lengthscales(&self, _distances: &mut [f64]) {}

    /// Describes the kernel, for methods that use more than its values. A stationary kernel should return
    /// `Structure::Leaf(Leaf { is_stationary: true, ..Leaf::default() })`.
    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::default())
    }
}

dyn_clone::clone_trait_object!(Kernel);
