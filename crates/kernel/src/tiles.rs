//! Squared distances and their gradients, a cache-sized tile at a time, for every distance-based kernel.
//!
//! Differences are taken directly. Expanding a² + b² − 2ab would be a matrix product, but loses the small
//! distances that decide whether a kernel matrix is positive definite.

use std::ops::Range;

use sparsegp_core::blocks::{BLOCK_ROWS, ranges};
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::simd::arch;
use sparsegp_core::simd::pulp::{Simd, WithSimd};
use sparsegp_core::vectorized;

/// Rows per panel: two of the widest vectors.
const PANEL: usize = 16;
/// Columns per tile, so that each load of x serves several z.
const GROUP: usize = 4;

type Line = [f64; PANEL];

/// Points packed in panels: one line per coordinate, padded with zeros to whole panels.
pub(crate) struct Points {
    lines: Vec<Line>,
    rows: usize,
    columns: usize,
}

/// A point amid `z` from which to measure. It ignores x, so a query's result ignores the other queries.
pub(crate) fn anchor(z: MatRef<'_, f64>) -> Vec<f64> {
    let Some(last) = z.nrows().checked_sub(1) else { return vec![0.0; z.ncols()] };
    let median = |a: f64, b: f64, c: f64| a.min(b).max(a.max(b).min(c));
    z.col_iter().map(|column| median(column[0], column[last / 2], column[last])).collect()
}

impl Points {
    /// Packs `(x − origin) · weight`, where `frame(k)` gives column k's origin and weight.
    pub fn new(x: MatRef<'_, f64>, frame: impl Fn(usize) -> (f64, f64)) -> Self {
        let (rows, columns) = x.shape();
        let mut lines = vec![[0.0; PANEL]; rows.div_ceil(PANEL) * columns];
        for (k, column) in x.col_iter().enumerate() {
            let (origin, weight) = frame(k);
            let lines = lines.iter_mut().skip(k).step_by(columns);
            if let Some(column) = column.try_as_col_major() {
                for (line, values) in lines.zip(column.as_slice().chunks(PANEL)) {
                    line.iter_mut().zip(values).for_each(|(to, value)| *to = (value - origin) * weight);
                }
            } else {
                for (line, start) in lines.zip((0..rows).step_by(PANEL)) {
                    let values = column.subrows(start, PANEL.min(rows - start));
                    line.iter_mut().zip(values.iter()).for_each(|(to, value)| *to = (value - origin) * weight);
                }
            }
        }
        Self { lines, rows, columns }
    }

    /// Packs x as it is.
    pub fn plain(x: MatRef<'_, f64>) -> Self {
        Self::new(x, |_| (0.0, 1.0))
    }

    fn panels(&self, rows: &Range<usize>) -> &[Line] {
        &self.lines[rows.start / PANEL * self.columns..rows.end.div_ceil(PANEL) * self.columns]
    }
}

/// Some rows of x against one group of z. Tile buffers hold the group's columns one after another.
#[derive(Clone, Copy)]
struct Pair<'a> {
    x: &'a [Line],
    z: &'a [Line],
    /// Which group of z's panel.
    group: usize,
}

impl Pair<'_> {
    #[inline(always)]
    fn panel_count(&self) -> usize {
        self.x.len() / self.z.len()
    }

    #[inline(always)]
    fn z_values<S: Simd>(&self, simd: S, line: &Line) -> [S::f64s; GROUP] {
        let z = line.as_chunks::<GROUP>().0[self.group % (PANEL / GROUP)];
        [simd.splat_f64s(z[0]), simd.splat_f64s(z[1]), simd.splat_f64s(z[2]), simd.splat_f64s(z[3])]
    }
}

struct Distances<'a> {
    pair: Pair<'a>,
    dims: usize,
    tile: &'a mut [Line],
}

impl WithSimd for Distances<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { pair, dims, tile } = self;
        let panels = pair.panel_count();
        for (p, x) in pair.x.chunks_exact(pair.z.len()).enumerate() {
            for v in (0..PANEL / S::F64_LANES).step_by(2) {
                let mut sums = [[simd.splat_f64s(0.0); 2]; GROUP];
                for (x, z) in x.iter().zip(&pair.z[..dims]) {
                    let (x, z) = (S::as_simd_f64s(x).0, pair.z_values(simd, z));
                    for c in 0..GROUP {
                        for half in 0..2 {
                            let difference = simd.sub_f64s(x[v + half], z[c]);
                            sums[c][half] = simd.mul_add_e_f64s(difference, difference, sums[c][half]);
                        }
                    }
                }
                for c in 0..GROUP {
                    S::as_mut_simd_f64s(&mut tile[c * panels + p]).0[v..v + 2].copy_from_slice(&sums[c]);
                }
            }
        }
    }
}

/// Sums of g (x − z) for each z and column, and of g (x − z)² for each column.
pub(crate) struct Moments {
    pub first: Mat<f64>,
    pub second: Vec<f64>,
}

struct AddMoments<'a> {
    pair: Pair<'a>,
    weights: &'a [Line],
    moments: &'a mut Moments,
}

impl WithSimd for AddMoments<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { pair, weights, moments } = self;
        let panels = pair.panel_count();
        for (k, z) in pair.z.iter().enumerate() {
            let z = pair.z_values(simd, z);
            let (mut first, mut second) = ([simd.splat_f64s(0.0); GROUP], [simd.splat_f64s(0.0); GROUP]);
            for p in 0..panels {
                let x = S::as_simd_f64s(&pair.x[p * pair.z.len() + k]).0;
                let g = [&weights[p], &weights[panels + p], &weights[2 * panels + p], &weights[3 * panels + p]];
                for (v, &x) in x.iter().enumerate() {
                    for c in 0..GROUP {
                        let difference = simd.sub_f64s(x, z[c]);
                        let weighted = simd.mul_f64s(S::as_simd_f64s(g[c]).0[v], difference);
                        first[c] = simd.add_f64s(first[c], weighted);
                        second[c] = simd.mul_add_e_f64s(weighted, difference, second[c]);
                    }
                }
            }
            for (c, &first) in first.iter().enumerate() {
                moments.first[(GROUP * pair.group + c, k)] += simd.reduce_sum_f64s(first);
            }
            let second = simd.add_f64s(simd.add_f64s(second[0], second[1]), simd.add_f64s(second[2], second[3]));
            moments.second[k] += simd.reduce_sum_f64s(second);
        }
    }
}

/// The most numbers in a tile for `rows` points.
pub(crate) fn tile_size(rows: usize) -> usize {
    GROUP * rows.min(BLOCK_ROWS).next_multiple_of(PANEL)
}

/// Visits each tile of squared distances over the first `dims` columns, with its rows, columns and column stride.
fn for_tiles(
    x: &Points,
    z: &Points,
    dims: usize,
    mut visit: impl FnMut(Pair<'_>, (Range<usize>, Range<usize>), usize, &mut [f64]),
) {
    let mut tile = vec![[0.0; PANEL]; tile_size(x.rows) / PANEL];
    for rows in ranges(0..x.rows, BLOCK_ROWS) {
        for columns in ranges(0..z.rows, GROUP) {
            let pair = Pair { x: x.panels(&rows), z: z.panels(&columns), group: columns.start / GROUP };
            arch().dispatch(Distances { pair, dims, tile: &mut tile });
            let stride = rows.len().next_multiple_of(PANEL);
            let used = stride * columns.len();
            visit(pair, (rows.clone(), columns), stride, &mut tile.as_flattened_mut()[..used]);
        }
    }
}

/// Fills `out` with what `profile` makes, in place, of the squared distances.
pub(crate) fn fill(x: &Points, z: &Points, mut out: MatMut<'_, f64>, profile: &dyn Fn(&mut [f64])) {
    if x.rows < PANEL / 2 && z.rows > x.rows {
        // Vectors run down the rows, so a lone query would leave them nearly empty.
        return fill(z, x, out.transpose_mut(), profile);
    }
    for_tiles(x, z, x.columns, |_, (rows, columns), stride, tile| {
        profile(tile);
        for (j, values) in columns.zip(tile.chunks_exact(stride)) {
            let column = out.as_mut().col_mut(j).subrows_mut(rows.start, rows.len());
            if column.row_stride() == 1 {
                column
                    .try_as_col_major_mut()
                    .into_iter()
                    .for_each(|to| to.as_slice_mut().copy_from_slice(&values[..rows.len()]));
            } else {
                column.iter_mut().zip(values).for_each(|(to, value)| *to = *value);
            }
        }
    });
}

/// The moments of g, where `pull(r², w)` turns a tile of `weights` into g = w ∂k/∂r² in place.
///
/// Only the first `dims` columns count towards distances; the rest just get moments.
pub(crate) fn contract(
    x: &Points,
    z: &Points,
    dims: usize,
    weights: MatRef<'_, f64>,
    pull: &mut dyn FnMut(&[f64], &mut [f64]),
) -> Moments {
    let mut moments =
        Moments { first: Mat::zeros(z.rows.next_multiple_of(GROUP), z.columns), second: vec![0.0; z.columns] };
    let mut pulled = vec![[0.0; PANEL]; tile_size(x.rows) / PANEL];
    for_tiles(x, z, dims, |pair, (rows, columns), stride, tile| {
        let flat = pulled.as_flattened_mut();
        for (j, to) in columns.zip(flat.chunks_exact_mut(stride)) {
            let column = weights.col(j).subrows(rows.start, rows.len());
            match column.try_as_col_major() {
                Some(column) => to[..rows.len()].copy_from_slice(column.as_slice()),
                None => to.iter_mut().zip(column.iter()).for_each(|(to, weight)| *to = *weight),
            }
            to[rows.len()..].fill(0.0);
        }
        flat[tile.len()..GROUP * stride].fill(0.0);
        pull(tile, &mut flat[..tile.len()]);
        arch().dispatch(AddMoments { pair, weights: &pulled, moments: &mut moments });
    });
    moments
}

/// For each row of `x`, the nearest row of `centres` and the squared Euclidean distance to it.
///
/// # Panics
/// If the two have different numbers of columns, or none.
pub fn nearest(x: MatRef<'_, f64>, centres: MatRef<'_, f64>) -> Vec<(usize, f64)> {
    assert!(x.ncols() == centres.ncols() && x.ncols() > 0, "points and centres need the same columns");
    let (mut indices, mut distances) = (vec![0_usize; x.nrows()], vec![f64::INFINITY; x.nrows()]);
    for_tiles(&Points::plain(x), &Points::plain(centres), x.ncols(), |_, (rows, columns), stride, tile| {
        let (indices, distances) = (&mut indices[rows.clone()], &mut distances[rows]);
        vectorized! {
            for (j, candidates) in columns.zip(tile.chunks_exact(stride)) {
                for ((index, best), &candidate) in indices.iter_mut().zip(distances.iter_mut()).zip(candidates) {
                    // A mask, since a condition would compile to a slow masked store.
                    let nearer = usize::from(candidate < *best).wrapping_neg();
                    *index ^= (*index ^ j) & nearer;
                    *best = best.min(candidate);
                }
            }
        }
    });
    indices.into_iter().zip(distances).collect()
}

#[cfg(test)]
mod tests {
    use sparsegp_core::simd::pulp::{Scalar, Scalar128b, Scalar256b, Scalar512b};

    use super::*;

    fn check_width<S: Simd>(simd: S) {
        let x = Mat::from_fn(32, 3, |i, k| ((7 * i + 5 * k) % 11) as f64);
        let z = Mat::from_fn(8, 3, |j, k| ((3 * j + k) % 7) as f64);
        let (packed_x, packed_z) = (Points::plain(x.as_ref()), Points::plain(z.as_ref()));
        let pair = Pair { x: &packed_x.lines, z: &packed_z.lines, group: 1 };
        let mut tile = [[0.0; PANEL]; 8];
        simd.vectorize(Distances { pair, dims: 3, tile: &mut tile });
        let mut moments = Moments { first: Mat::zeros(8, 3), second: vec![0.0; 3] };
        simd.vectorize(AddMoments { pair, weights: &tile, moments: &mut moments });
        let (mut first, mut second) = (Mat::<f64>::zeros(8, 3), vec![0.0; 3]);
        for (index, &found) in tile.as_flattened().iter().enumerate() {
            let (i, j) = (index % 32, 4 + index / 32);
            assert_eq!(found, (0..3).map(|k| (x[(i, k)] - z[(j, k)]).powi(2)).sum::<f64>());
            for k in 0..3 {
                first[(j, k)] += found * (x[(i, k)] - z[(j, k)]);
                second[k] += found * (x[(i, k)] - z[(j, k)]).powi(2);
            }
        }
        assert_eq!((moments.first, moments.second), (first, second));
    }

    #[test]
    fn every_vector_width_gives_the_same_sums() {
        check_width(Scalar);
        check_width(Scalar128b);
        check_width(Scalar256b);
        check_width(Scalar512b);
    }
}
