//! Sums and products of two kernels.

use std::fmt;
use std::ops::Range;

use sparsegp_core::blocks::{BLOCK_ROWS, ranges};
use sparsegp_core::faer::{MatMut, MatRef, unzip, zip};
use sparsegp_core::linalg::{add_scaled, multiply_entries};
use sparsegp_core::{Param, Parameters, Result, Scales};

use crate::expression::write_operand;
use crate::gram::{GramVisitor, PointSets};
use crate::{AnyKernel, Kernel, Structure};

/// Columns of the scratch tile, which stays in the second-level cache.
const TILE_COLUMNS: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Sum(pub [AnyKernel; 2]);

#[derive(Clone, Debug)]
pub(crate) struct Product(pub [AnyKernel; 2]);

/// Visits an x by z matrix in tiles, with scratch space of each tile's size.
fn for_tiles((rows, columns): (usize, usize), mut visit: impl FnMut(Range<usize>, Range<usize>, MatMut<'_, f64>)) {
    let height = rows.clamp(1, BLOCK_ROWS);
    let width = TILE_COLUMNS * BLOCK_ROWS / height;
    let mut scratch = vec![0.0; height * width.min(columns)];
    for rows in ranges(0..rows, height) {
        for columns in ranges(0..columns, width) {
            let tile = MatMut::from_column_major_slice_mut(
                &mut scratch[..rows.len() * columns.len()],
                rows.len(),
                columns.len(),
            );
            visit(rows.clone(), columns, tile);
        }
    }
}

fn combine(
    parts: &[AnyKernel; 2],
    x: MatRef<'_, f64>,
    z: MatRef<'_, f64>,
    mut out: MatMut<'_, f64>,
    join: impl Fn(f64, f64) -> f64,
) {
    for_tiles(out.shape(), |rows, columns, mut tile| {
        let (x, z) = (x.get(rows.clone(), ..), z.get(columns.clone(), ..));
        let mut out = out.as_mut().get_mut(rows, columns);
        parts[0].cross(x, z, out.as_mut());
        parts[1].cross(x, z, tile.as_mut());
        zip!(out, tile.as_ref()).for_each(|unzip!(left, right)| *left = join(*left, *right));
    });
}

/// Each part with its slice of the gradient, and the other part.
fn each_part<'a>(
    parts: &'a [AnyKernel; 2],
    gradient: &'a mut [f64],
) -> [(&'a AnyKernel, &'a mut [f64], &'a AnyKernel); 2] {
    let (left, right) = gradient.split_at_mut(parts[0].params().len());
    [(&parts[0], left, &parts[1]), (&parts[1], right, &parts[0])]
}

/// Calls `visit` with the triangles of both parts, which it must replace by their weights if there is a `gradient`.
fn visit_both_grams(
    parts: &[AnyKernel; 2],
    sets: PointSets<'_>,
    gradient: Option<&mut [f64]>,
    mut visit: impl FnMut(&mut [f64], &mut [f64]),
) {
    let (d_left, mut d_right) = gradient.map(|gradient| gradient.split_at_mut(parts[0].params().len())).unzip();
    parts[0].visit_grams(sets, d_left, &mut |left| {
        parts[1].visit_grams(sets, d_right.as_deref_mut(), &mut |right| visit(left, right));
    });
}

fn plus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

fn multiply(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn add_optional(a: Option<Vec<f64>>, b: Option<Vec<f64>>) -> Option<Vec<f64>> {
    a.into_iter().chain(b).reduce(|a, b| plus(&a, &b))
}

/// The latent and white variance of each row together.
fn total_variance(kernel: &AnyKernel, x: MatRef<'_, f64>) -> Vec<f64> {
    add_optional(Some(kernel.diagonal(x)), kernel.white(x)).unwrap_or_default()
}

impl Kernel for Sum {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        self.0.iter_mut().try_for_each(|part| part.resolve(scales))
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        combine(&self.0, x, z, out, |left, right| left + right);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        mut d_z: Option<MatMut<'_, f64>>,
    ) {
        for (part, gradient, _) in each_part(&self.0, gradient) {
            part.cross_vjp(x, z, weights, gradient, d_z.as_mut().map(|d_z| d_z.as_mut()));
        }
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        plus(&self.0[0].diagonal(x), &self.0[1].diagonal(x))
    }

    fn diagonal_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        for (part, gradient, _) in each_part(&self.0, gradient) {
            part.diagonal_vjp(x, weights, gradient);
        }
    }

    fn white(&self, x: MatRef<'_, f64>) -> Option<Vec<f64>> {
        add_optional(self.0[0].white(x), self.0[1].white(x))
    }

    fn white_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        for (part, gradient, _) in each_part(&self.0, gradient) {
            part.white_vjp(x, weights, gradient);
        }
    }

    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        visit_both_grams(&self.0, sets, gradient, |left, right| {
            add_scaled(left, 1.0, right);
            visit(left);
            right.copy_from_slice(left);
        });
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        self.0.iter().for_each(|part| part.update_min_lengthscales(distances));
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Sum(&*self.0[0], &*self.0[1])
    }
}

impl Kernel for Product {
    /// The first factor carries the target's units.
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        self.0[0].resolve(scales)?;
        self.0[1].resolve(&scales.with_unit_variance())
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        combine(&self.0, x, z, out, |left, right| left * right);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        mut d_z: Option<MatMut<'_, f64>>,
    ) {
        for (part, gradient, other) in each_part(&self.0, gradient) {
            for_tiles(weights.shape(), |rows, columns, mut tile| {
                let (x, z) = (x.get(rows.clone(), ..), z.get(columns.clone(), ..));
                other.cross(x, z, tile.as_mut());
                zip!(tile.as_mut(), weights.get(rows, columns.clone()))
                    .for_each(|unzip!(value, weight)| *value *= *weight);
                part.cross_vjp(
                    x,
                    z,
                    tile.as_ref(),
                    gradient,
                    d_z.as_mut().map(|d_z| d_z.as_mut().get_mut(columns, ..)),
                );
            });
        }
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        multiply(&self.0[0].diagonal(x), &self.0[1].diagonal(x))
    }

    fn diagonal_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        for (part, gradient, other) in each_part(&self.0, gradient) {
            part.diagonal_vjp(x, &multiply(weights, &other.diagonal(x)), gradient);
        }
    }

    /// With latent variances d and white ones w, this is (d₁ + w₁)(d₂ + w₂) − d₁d₂.
    fn white(&self, x: MatRef<'_, f64>) -> Option<Vec<f64>> {
        let [left, right] = &self.0;
        let from_left = left.white(x).map(|white| multiply(&white, &total_variance(right, x)));
        add_optional(from_left, right.white(x).map(|white| multiply(&white, &left.diagonal(x))))
    }

    fn white_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        for (part, gradient, other) in each_part(&self.0, gradient) {
            part.white_vjp(x, &multiply(weights, &total_variance(other, x)), gradient);
            if let Some(white) = other.white(x) {
                part.diagonal_vjp(x, &multiply(weights, &white), gradient);
            }
        }
    }

    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        visit_both_grams(&self.0, sets, gradient, |left, right| {
            let mut product = sets.pool.take(left.len());
            product.copy_from_slice(left);
            multiply_entries(&mut product, right);
            visit(&mut product);
            // Each factor's weights are the product's times the other factor.
            left.swap_with_slice(right);
            multiply_entries(left, &product);
            multiply_entries(right, &product);
        });
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        self.0.iter().for_each(|part| part.update_min_lengthscales(distances));
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Product(&*self.0[0], &*self.0[1])
    }
}

/// Operators group to the left, so a right operand of the same kind keeps its parentheses.
macro_rules! binary_kernel {
    ($kind:ident, $symbol:literal, $binding:literal) => {
        impl Parameters for $kind {
            fn params(&self) -> Vec<&Param> {
                self.0.iter().flat_map(|part| part.params()).collect()
            }

            fn params_mut(&mut self) -> Vec<&mut Param> {
                self.0.iter_mut().flat_map(|part| part.params_mut()).collect()
            }
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write_operand(f, &self.0[0], $binding)?;
                f.write_str($symbol)?;
                write_operand(f, &self.0[1], $binding + 1)
            }
        }
    };
}

binary_kernel!(Sum, " + ", 0);
binary_kernel!(Product, " * ", 1);
