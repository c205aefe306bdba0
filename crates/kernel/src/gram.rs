//! The kernel matrices of several small sets of points at once, one set in each [lane](sparsegp_core::lanes).

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::lanes::{BufferPool, count_lanes, locate_row};
use sparsegp_core::simd_function;

use crate::Kernel;

/// A set of `size` points in each lane.
#[derive(Clone, Copy, Debug)]
pub struct PointSets<'a> {
    /// An entry for each point, input by input.
    pub coordinates: &'a [f64],
    /// The points in each set.
    pub size: usize,
    /// Scratch space.
    pub pool: &'a BufferPool,
}

/// Receives the triangles of [`Kernel::visit_grams`].
pub type GramVisitor<'a> = &'a mut dyn FnMut(&mut [f64]);

impl<'a> PointSets<'a> {
    /// Every point of every set, as the rows of one matrix.
    pub fn as_matrix(&self) -> MatRef<'a, f64> {
        let rows = self.size * count_lanes();
        MatRef::from_column_major_slice(self.coordinates, rows, self.coordinates.len() / rows)
    }

    /// The numbers in the triangles of all sets.
    pub fn triangle_length(&self) -> usize {
        locate_row(self.size).start * count_lanes()
    }
}

/// [`Kernel::visit_grams`] through [`Kernel::cross`], a set at a time.
pub(crate) fn visit_by_blocks<K: Kernel + ?Sized>(
    kernel: &K,
    sets: PointSets<'_>,
    gradient: Option<&mut [f64]>,
    visit: GramVisitor<'_>,
) {
    let (lanes, size, all) = (count_lanes(), sets.size, sets.as_matrix());
    let points: Vec<_> =
        (0..lanes).map(|lane| Mat::from_fn(size, all.ncols(), |i, k| all[(i * lanes + lane, k)])).collect();
    let (mut triangles, mut block) = (sets.pool.take(sets.triangle_length()), Mat::zeros(size, size));
    // Row i of a triangle is the top of column i of the block.
    let list_entries = |lane: usize, i: usize| locate_row(i).map(move |entry| entry * lanes + lane);
    for (lane, x) in points.iter().enumerate() {
        kernel.cross(x.as_ref(), x.as_ref(), block.as_mut());
        (0..size).for_each(|i| {
            list_entries(lane, i).zip(block.col_as_slice(i)).for_each(|(to, value)| triangles[to] = *value)
        });
    }
    visit(&mut triangles);
    let Some(gradient) = gradient else { return };
    block.as_mut().fill(0.0);
    for (lane, x) in points.iter().enumerate() {
        (0..size).for_each(|i| {
            list_entries(lane, i).zip(block.col_as_slice_mut(i)).for_each(|(from, to)| *to = triangles[from])
        });
        kernel.cross_vjp(x.as_ref(), x.as_ref(), block.as_ref(), gradient, None);
    }
}

simd_function! {
    /// Writes one input of every point to `scaled`, as its difference from the set's last point times `weight`.
    pub(crate) fn scale_input<'a>(simd, input: &'a [f64], weight: f64, scaled: &'a mut [f64]) {
        let (input, weight) = (S::as_simd_f64s(input).0, simd.splat_f64s(weight));
        let last = input[input.len() - 1];
        for (scaled, &value) in S::as_mut_simd_f64s(scaled).0.iter_mut().zip(input) {
            *scaled = simd.mul_f64s(simd.sub_f64s(value, last), weight);
        }
    }
}

simd_function! {
    /// Fills triangles with the squared distances within each set of `size` points.
    pub(crate) fn fill_distances<'a>(simd, coordinates: &'a [f64], size: usize, triangles: &'a mut [f64]) {
        let (coordinates, triangles) = (S::as_simd_f64s(coordinates).0, S::as_mut_simd_f64s(triangles).0);
        let (first, rest) = coordinates.split_at(size);
        for i in 0..size {
            let row = &mut triangles[locate_row(i)];
            for (sum, &other) in row.iter_mut().zip(first) {
                let difference = simd.sub_f64s(first[i], other);
                *sum = simd.mul_f64s(difference, difference);
            }
            for input in rest.chunks_exact(size) {
                let own = input[i];
                for (sum, &other) in row.iter_mut().zip(input) {
                    let difference = simd.sub_f64s(own, other);
                    *sum = simd.mul_add_e_f64s(difference, difference, *sum);
                }
            }
        }
    }
}

simd_function! {
    /// The sum, over the triangles, of `weights` times the squared difference in one input.
    pub(crate) fn sum_weighted_squares<'a>(simd, input: &'a [f64], weights: &'a [f64]) -> f64 {
        let (input, weights) = (S::as_simd_f64s(input).0, S::as_simd_f64s(weights).0);
        let mut total = simd.splat_f64s(0.0);
        for (i, &own) in input.iter().enumerate() {
            let mut sum = simd.splat_f64s(0.0);
            for (&weight, &other) in weights[locate_row(i)].iter().zip(input) {
                let difference = simd.sub_f64s(own, other);
                sum = simd.mul_add_e_f64s(simd.mul_f64s(weight, difference), difference, sum);
            }
            total = simd.add_f64s(total, sum);
        }
        simd.reduce_sum_f64s(total)
    }
}

simd_function! {
    /// The sum, over the triangles, of `weights` times Δ sin Δ, for the differences Δ of `angles`. The sines and cosines
    /// of the angles may have a common factor, whose square the sum then has.
    pub(crate) fn sum_weighted_turns<'a>(simd, angles: &'a [f64], cosines: &'a [f64], sines: &'a [f64], weights: &'a [f64]) -> f64 {
        let [angles, cosines, sines, weights] = [angles, cosines, sines, weights].map(|it| S::as_simd_f64s(it).0);
        let mut total = simd.splat_f64s(0.0);
        for (i, &own) in angles.iter().enumerate() {
            let others = angles.iter().zip(cosines.iter().zip(sines));
            for (&weight, (&angle, (&cosine, &sine))) in weights[locate_row(i)].iter().zip(others) {
                let sine = simd.sub_f64s(simd.mul_f64s(sines[i], cosine), simd.mul_f64s(cosines[i], sine));
                total = simd.mul_add_e_f64s(simd.mul_f64s(weight, simd.sub_f64s(own, angle)), sine, total);
            }
        }
        simd.reduce_sum_f64s(total)
    }
}

simd_function! {
    /// Adds to triangles the products of one feature of their points.
    pub(crate) fn add_products<'a>(simd, feature: &'a [f64], triangles: &'a mut [f64]) {
        let (feature, triangles) = (S::as_simd_f64s(feature).0, S::as_mut_simd_f64s(triangles).0);
        for (i, &own) in feature.iter().enumerate() {
            for (sum, &other) in triangles[locate_row(i)].iter_mut().zip(feature) {
                *sum = simd.mul_add_e_f64s(own, other, *sum);
            }
        }
    }
}

simd_function! {
    /// The sum, over the triangles, of `weights` times those products.
    pub(crate) fn sum_weighted_products<'a>(simd, feature: &'a [f64], weights: &'a [f64]) -> f64 {
        let (feature, weights) = (S::as_simd_f64s(feature).0, S::as_simd_f64s(weights).0);
        let mut total = simd.splat_f64s(0.0);
        for (i, &own) in feature.iter().enumerate() {
            let mut sum = simd.splat_f64s(0.0);
            for (&weight, &other) in weights[locate_row(i)].iter().zip(feature) {
                sum = simd.mul_add_e_f64s(weight, other, sum);
            }
            total = simd.mul_add_e_f64s(own, sum, total);
        }
        simd.reduce_sum_f64s(total)
    }
}
