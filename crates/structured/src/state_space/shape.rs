//! Arithmetic on states. A small state has a constant size, so it stays in registers.

use std::ops::DerefMut;

use sparsegp_core::lanes::{Buffer, BufferPool, locate_row};
use sparsegp_core::simd::pulp::Simd;

use super::form::Form;

/// The largest state that has code of its own. `with_shape!` has an arm for each size up to this.
pub const MAX_FIXED_SIZE: usize = 6;
/// The rows of larger states are padded to a multiple of this, which is a whole number of vectors on any processor.
pub const LANES: usize = 8;

/// The position of an [`Entry`](super::form::Entry).
#[derive(Clone, Copy)]
pub struct Position {
    pub row: usize,
    pub column: usize,
    pub repeat_count: usize,
    pub index: usize,
}

/// Storage and arithmetic for one size of state.
pub trait Shape: Copy {
    type Vector: AsMut<[f64]>;
    type Matrix;

    /// The steps after which a matrix is made symmetric again. The filter would never damp an asymmetry from rounding.
    const SYMMETRIZE_INTERVAL: usize;

    /// [`Form::size`].
    fn size(self) -> usize;

    /// [`Form::width`].
    fn width(self) -> usize;

    /// Calls `visit` with each entry that can change a state, in the order of [`Form::entries`] or else its reverse.
    fn visit_entries(self, is_reversed: bool, visit: impl FnMut(Position));

    fn allocate_vector(self) -> Self::Vector;

    fn allocate_matrix(self) -> Self::Matrix;

    /// The entries of a matrix, row by row.
    fn flatten(matrix: &mut Self::Matrix) -> &mut [f64];

    fn scale(self, values: &mut [f64], factor: f64);

    fn add_scaled(self, sums: &mut [f64], scale: f64, values: &[f64]);

    fn dot(self, left: &[f64], right: &[f64]) -> f64;

    /// One of the vectors that are stored in turn in `values`.
    #[inline(always)]
    fn get_row(self, values: &[f64], row: usize) -> &[f64] {
        &values[row * self.width()..][..self.width()]
    }

    #[inline(always)]
    fn get_row_mut(self, values: &mut [f64], row: usize) -> &mut [f64] {
        &mut values[row * self.width()..][..self.width()]
    }

    /// Sets `product` to the symmetric `matrix` times `vector`.
    #[inline(always)]
    fn multiply_symmetric(self, matrix: &[f64], vector: &[f64], product: &mut [f64]) {
        for (sum, value) in product.iter_mut().zip(self.get_row(matrix, 0)) {
            *sum = vector[0] * value;
        }
        for (i, &value) in vector[..self.size()].iter().enumerate().skip(1) {
            self.add_scaled(product, value, self.get_row(matrix, i));
        }
    }

    /// Copies the lower triangle to the upper, if that is due at this `step`.
    #[inline(always)]
    fn symmetrize(self, step: usize, matrix: &mut [f64]) {
        if step.is_multiple_of(Self::SYMMETRIZE_INTERVAL) {
            for i in 0..self.size() {
                for j in 0..i {
                    matrix[j * self.width() + i] = matrix[i * self.width() + j];
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fixed<const SIZE: usize>;

impl<const SIZE: usize> Shape for Fixed<SIZE> {
    type Vector = [f64; SIZE];
    type Matrix = [[f64; SIZE]; SIZE];

    const SYMMETRIZE_INTERVAL: usize = 1;

    #[inline(always)]
    fn size(self) -> usize {
        SIZE
    }

    #[inline(always)]
    fn width(self) -> usize {
        SIZE
    }

    #[inline(always)]
    fn visit_entries(self, is_reversed: bool, mut visit: impl FnMut(Position)) {
        // Written out, since the state leaves the registers if the compiler does not unroll a loop.
        macro_rules! repeat {
            ($index:ident => $body:expr) => { repeat!($index in 0 1 2 3 4 5 => $body) };
            ($index:ident in $($count:literal)* => $body:expr) => {{
                $(if $count < SIZE {
                    let $index = if is_reversed { SIZE - 1 - $count } else { $count };
                    $body;
                })*
            }};
        }
        repeat!(column => repeat!(row => if row >= column {
            visit(Position { row, column, repeat_count: 1, index: locate_row(row).start + column });
        }));
    }

    #[inline(always)]
    fn allocate_vector(self) -> Self::Vector {
        [0.0; SIZE]
    }

    #[inline(always)]
    fn allocate_matrix(self) -> Self::Matrix {
        [[0.0; SIZE]; SIZE]
    }

    #[inline(always)]
    fn flatten(matrix: &mut Self::Matrix) -> &mut [f64] {
        matrix.as_flattened_mut()
    }

    #[inline(always)]
    fn scale(self, values: &mut [f64], factor: f64) {
        for value in values {
            *value *= factor;
        }
    }

    #[inline(always)]
    fn add_scaled(self, sums: &mut [f64], scale: f64, values: &[f64]) {
        for (sum, value) in sums.iter_mut().zip(values) {
            *sum = scale.mul_add(*value, *sum);
        }
    }

    #[inline(always)]
    fn dot(self, left: &[f64], right: &[f64]) -> f64 {
        let mut sum = left[0] * right[0];
        for index in 1..SIZE {
            sum = left[index].mul_add(right[index], sum);
        }
        sum
    }
}

#[derive(Clone, Copy)]
pub struct Dynamic<'a, S> {
    simd: S,
    form: &'a Form,
    width: usize,
    /// It aligns matrices, without which every vector would straddle two cache lines.
    pool: &'a BufferPool,
}

impl<'a, S> Dynamic<'a, S> {
    pub fn new(simd: S, form: &'a Form, pool: &'a BufferPool) -> Self {
        Self { simd, form, width: form.width(), pool }
    }
}

impl<'a, S: Simd> Shape for Dynamic<'a, S> {
    type Vector = Vec<f64>;
    type Matrix = Buffer<'a>;

    const SYMMETRIZE_INTERVAL: usize = 16;

    #[inline(always)]
    fn size(self) -> usize {
        self.form.size()
    }

    #[inline(always)]
    fn width(self) -> usize {
        self.width
    }

    #[inline(always)]
    fn visit_entries(self, is_reversed: bool, mut visit: impl FnMut(Position)) {
        let entries = &self.form.entries[..];
        for position in 0..entries.len() {
            let entry = &entries[if is_reversed { entries.len() - 1 - position } else { position }];
            if !entry.levels.is_empty() {
                visit(Position {
                    row: entry.row,
                    column: entry.column,
                    repeat_count: entry.repeat_count,
                    index: entry.index,
                });
            }
        }
    }

    fn allocate_vector(self) -> Vec<f64> {
        vec![0.0; self.width]
    }

    fn allocate_matrix(self) -> Buffer<'a> {
        self.pool.take_zeros(self.size() * self.width)
    }

    #[inline(always)]
    fn flatten(matrix: &mut Self::Matrix) -> &mut [f64] {
        matrix.deref_mut()
    }

    #[inline(always)]
    fn scale(self, values: &mut [f64], factor: f64) {
        let (vectors, rest) = S::as_mut_simd_f64s(values);
        for vector in vectors {
            *vector = self.simd.mul_f64s(*vector, self.simd.splat_f64s(factor));
        }
        for value in rest {
            *value *= factor;
        }
    }

    #[inline(always)]
    fn add_scaled(self, sums: &mut [f64], scale: f64, values: &[f64]) {
        if scale == 0.0 {
            return;
        }
        let ((vectors, other), (sums, rest)) = (S::as_simd_f64s(&values[..sums.len()]), S::as_mut_simd_f64s(sums));
        for (sum, vector) in sums.iter_mut().zip(vectors) {
            *sum = self.simd.mul_add_f64s(self.simd.splat_f64s(scale), *vector, *sum);
        }
        for (sum, value) in rest.iter_mut().zip(other) {
            *sum = scale.mul_add(*value, *sum);
        }
    }

    /// Both have whole rows.
    #[inline(always)]
    fn dot(self, left: &[f64], right: &[f64]) -> f64 {
        let mut sums = [self.simd.splat_f64s(0.0); 2];
        for (left, right) in S::as_simd_f64s(left).0.iter().zip(S::as_simd_f64s(right).0) {
            sums = [sums[1], self.simd.mul_add_f64s(*left, *right, sums[0])];
        }
        self.simd.reduce_sum_f64s(self.simd.add_f64s(sums[0], sums[1]))
    }
}

/// Calls `$function` with the [`Shape`] of `$form`, and then its other arguments.
macro_rules! with_shape {
    ($simd:expr, $form:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::state_space::shape::{Dynamic, Fixed};
        match ($form.is_small, $form.size()) {
            (true, 1) => $function(Fixed::<1>, $($argument),*),
            (true, 2) => $function(Fixed::<2>, $($argument),*),
            (true, 3) => $function(Fixed::<3>, $($argument),*),
            (true, 4) => $function(Fixed::<4>, $($argument),*),
            (true, 5) => $function(Fixed::<5>, $($argument),*),
            (true, 6) => $function(Fixed::<6>, $($argument),*),
            _ => $function(Dynamic::new($simd, $form, &Default::default()), $($argument),*),
        }
    }};
}
pub(super) use with_shape;
