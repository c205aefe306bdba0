//! Cholesky factors of small matrices, one in each [lane](sparsegp_core::lanes).
//!
//! A factor L keeps the reciprocal of each pivot on its diagonal. A point with an infinite variance therefore gets zeros
//! in its column and in every solution, which is how short sets are padded.

use sparsegp_core::lanes::locate_row;
use sparsegp_core::simd::pulp::{Simd, bytemuck};
use sparsegp_core::simd_function;

/// The side of a block whose sums stay in registers: nine of them hide the latency of a multiply-add.
const BLOCK: usize = 3;

/// Finishes entry (i, j) of the factor, given `sum`, the products of the two rows before column `start`.
#[inline(always)]
fn finish_entry<S: Simd>(
    simd: S,
    matrix: &mut [S::f64s],
    (i, j): (usize, usize),
    start: usize,
    mut sum: S::f64s,
    floor: S::f64s,
) {
    let (own, other) = (locate_row(i).start, locate_row(j).start);
    for p in start..j {
        sum = simd.mul_add_e_f64s(matrix[own + p], matrix[other + p], sum);
    }
    let rest = simd.sub_f64s(matrix[own + j], sum);
    if i > j {
        matrix[own + j] = simd.mul_f64s(rest, matrix[other + j]);
        return;
    }
    let mut pivots = [simd.max_f64s(rest, floor)];
    for pivot in bytemuck::cast_slice_mut::<_, f64>(&mut pivots) {
        *pivot = pivot.sqrt().recip();
    }
    matrix[own + j] = pivots[0];
}

/// The products of rows `i..i + BLOCK` with rows `j..j + BLOCK`, over the columns before j.
#[inline(always)]
fn multiply_rows<S: Simd>(simd: S, matrix: &[S::f64s], i: usize, j: usize) -> [[S::f64s; BLOCK]; BLOCK] {
    let own = [&matrix[locate_row(i)][..j], &matrix[locate_row(i + 1)][..j], &matrix[locate_row(i + 2)][..j]];
    let other = [&matrix[locate_row(j)][..j], &matrix[locate_row(j + 1)][..j], &matrix[locate_row(j + 2)][..j]];
    let mut sums = [[simd.splat_f64s(0.0); BLOCK]; BLOCK];
    for p in 0..j {
        for r in 0..BLOCK {
            for c in 0..BLOCK {
                sums[r][c] = simd.mul_add_e_f64s(own[r][p], other[c][p], sums[r][c]);
            }
        }
    }
    sums
}

simd_function! {
    /// Replaces symmetric matrices by their factors. A squared pivot that rounding takes below its entry in `floors` is
    /// raised to it.
    pub fn factorize<'a>(simd, triangles: &'a mut [f64], floors: &'a [f64]) {
        let (matrix, floors, zero) = (S::as_mut_simd_f64s(triangles).0, S::as_simd_f64s(floors).0, simd.splat_f64s(0.0));
        let (size, head) = (floors.len(), floors.len() % BLOCK);
        for (i, &floor) in floors.iter().enumerate() {
            for j in 0..head.min(i + 1) {
                finish_entry(simd, matrix, (i, j), 0, zero, floor);
            }
        }
        for i in (head..size).step_by(BLOCK) {
            for j in (head..i).step_by(BLOCK) {
                let sums = multiply_rows(simd, matrix, i, j);
                let (second, third) = (locate_row(j + 1).start + j, locate_row(j + 2).start + j);
                let pivots = [matrix[locate_row(j).start + j], matrix[second + 1], matrix[third + 2]];
                let below = [matrix[second], matrix[third], matrix[third + 1]];
                for (r, sums) in sums.iter().enumerate() {
                    let row = &mut matrix[locate_row(i + r).start + j..][..BLOCK];
                    row[0] = simd.mul_f64s(simd.sub_f64s(row[0], sums[0]), pivots[0]);
                    let sum = simd.mul_add_e_f64s(row[0], below[0], sums[1]);
                    row[1] = simd.mul_f64s(simd.sub_f64s(row[1], sum), pivots[1]);
                    let sum = simd.mul_add_e_f64s(row[1], below[2], simd.mul_add_e_f64s(row[0], below[1], sums[2]));
                    row[2] = simd.mul_f64s(simd.sub_f64s(row[2], sum), pivots[2]);
                }
            }
            for (r, sums) in multiply_rows(simd, matrix, i, i).iter().enumerate() {
                for (c, &sum) in sums[..=r].iter().enumerate() {
                    finish_entry(simd, matrix, (i + r, i + c), i, sum, floors[i + r]);
                }
            }
        }
    }
}

simd_function! {
    /// v ← L⁻¹v, with as many leading rows of the factors as `vectors` has entries.
    pub fn solve_lower<'a>(simd, factors: &'a [f64], vectors: &'a mut [f64]) {
        let (factors, vectors) = (S::as_simd_f64s(factors).0, S::as_mut_simd_f64s(vectors).0);
        for i in 0..vectors.len() {
            let (row, mut sum) = (&factors[locate_row(i)], simd.splat_f64s(0.0));
            for (&entry, &solved) in row.iter().zip(&vectors[..i]) {
                sum = simd.mul_add_e_f64s(entry, solved, sum);
            }
            vectors[i] = simd.mul_f64s(simd.sub_f64s(vectors[i], sum), row[i]);
        }
    }
}

simd_function! {
    /// v ← L⁻ᵀv, with as many leading rows of the factors as `vectors` has entries.
    pub fn solve_upper<'a>(simd, factors: &'a [f64], vectors: &'a mut [f64]) {
        let (factors, vectors) = (S::as_simd_f64s(factors).0, S::as_mut_simd_f64s(vectors).0);
        for i in (0..vectors.len()).rev() {
            let row = &factors[locate_row(i)];
            vectors[i] = simd.mul_f64s(vectors[i], row[i]);
            let negated = simd.neg_f64s(vectors[i]);
            for (rest, &entry) in vectors[..i].iter_mut().zip(row) {
                *rest = simd.mul_add_e_f64s(entry, negated, *rest);
            }
        }
    }
}

simd_function! {
    /// Fills triangles with the weights under which their sum is aᵀ M b for a symmetric M, with the diagonal times
    /// `diagonal_scale`.
    pub fn fill_outer_products<'a>(simd, a: &'a [f64], b: &'a [f64], diagonal_scale: f64, triangles: &'a mut [f64]) {
        let (a, b, triangles) = (S::as_simd_f64s(a).0, S::as_simd_f64s(b).0, S::as_mut_simd_f64s(triangles).0);
        for (i, (&own_a, &own_b)) in a.iter().zip(b).enumerate() {
            let row = &mut triangles[locate_row(i)];
            for (weight, (&a, &b)) in row.iter_mut().zip(a.iter().zip(b)) {
                *weight = simd.mul_add_e_f64s(own_a, b, simd.mul_f64s(own_b, a));
            }
            row[i] = simd.mul_f64s(row[i], simd.splat_f64s(0.5 * diagonal_scale));
        }
    }
}
