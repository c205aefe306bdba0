//! One step's transition, applied in place.
//!
//! It is lower triangular, and so a sequence of operations that each scale some states or add a multiple of them to later
//! ones. Its transpose is the reverse sequence of their transposes.

use super::shape::{Position, Shape};
use super::transitions::StepMatrices;

/// One step's A or Q, or its transpose.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    values: &'a [f64],
    stride: usize,
    row: usize,
    is_transposed: bool,
}

impl<'a> Step<'a> {
    #[inline(always)]
    pub fn new(matrices: &'a StepMatrices, row: usize) -> Self {
        Self { values: &matrices.values, stride: matrices.step_count, row, is_transposed: false }
    }

    #[inline(always)]
    pub fn transpose(self) -> Self {
        Self { is_transposed: true, ..self }
    }

    #[inline(always)]
    fn get(self, index: usize) -> f64 {
        self.values[index.wrapping_mul(self.stride).wrapping_add(self.row)]
    }

    /// Applies one operation to `values`, which has `span` numbers for each state.
    #[inline(always)]
    fn apply(self, shape: impl Shape, at: Position, (factor, span): (f64, usize), values: &mut [f64]) {
        let ((earlier, later), length) = (values.split_at_mut(at.row * span), at.repeat_count * span);
        match (at.row == at.column, self.is_transposed) {
            (true, _) => shape.scale(&mut later[..length], factor),
            (false, false) => shape.add_scaled(&mut later[..length], factor, &earlier[at.column * span..]),
            (false, true) => shape.add_scaled(&mut earlier[at.column * span..][..length], factor, later),
        }
    }

    /// Multiplies a vector, or with a `span` of its width a matrix, from the left.
    #[inline(always)]
    pub fn multiply_left(self, shape: impl Shape, span: usize, values: &mut [f64]) {
        shape.visit_entries(
            !self.is_transposed,
            #[inline(always)]
            |at| self.apply(shape, at, (self.get(at.index), span), values),
        );
    }

    /// Replaces `matrix` M by M Aᵀ.
    #[inline(always)]
    pub fn multiply_right(self, shape: impl Shape, matrix: &mut [f64]) {
        shape.visit_entries(
            !self.is_transposed,
            #[inline(always)]
            |at| {
                let factor = self.get(at.index);
                let (target, source) = if self.is_transposed { (at.column, at.row) } else { (at.row, at.column) };
                // Single states are too short for vectors.
                if at.repeat_count > 1 {
                    for row in matrix.chunks_exact_mut(shape.width()) {
                        self.apply(shape, at, (factor, 1), row);
                    }
                } else if target == source {
                    for row in matrix.chunks_exact_mut(shape.width()) {
                        row[target] *= factor;
                    }
                } else {
                    for row in matrix.chunks_exact_mut(shape.width()) {
                        row[target] = factor.mul_add(row[source], row[target]);
                    }
                }
            },
        );
    }

    /// Adds this symmetric matrix to `matrix`.
    #[inline(always)]
    pub fn add_to(self, shape: impl Shape, matrix: &mut [f64]) {
        shape.visit_entries(
            false,
            #[inline(always)]
            |at| {
                let value = self.get(at.index);
                for repeat in 0..at.repeat_count {
                    let (row, column) = (at.row + repeat, at.column + repeat);
                    matrix[row * shape.width() + column] += value;
                    if row != column {
                        matrix[column * shape.width() + row] += value;
                    }
                }
            },
        );
    }
}
