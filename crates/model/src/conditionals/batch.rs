//! Conditioning points on their neighbors, one point in each lane.
//!
//! A point's *set* is its neighbors and then itself. S = L Lᵀ is the set's covariance, less that of any features F, and
//! u = L⁻ᵀeₗ. Then uᵀ times the set's values is the point's standardised error given its neighbors, and 1/uₗ² is its
//! conditional variance.

use std::ops::Range;

use sparsegp_core::blocks::{map_tasks, ranges};
use sparsegp_core::faer::{Accum, Mat, MatRef, Par};
use sparsegp_core::lanes::{Buffer, BufferPool, count_lanes, locate_row};
use sparsegp_core::linalg::{add_scaled, add_upper_product, column, gemm, transposed};
use sparsegp_core::{Result, Run, vectorized};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::gram::PointSets;
use sparsegp_kernel::neighbors::NeighborLists;

use super::triangles;

/// The fraction of each prior variance that joins the noise, so that equal inputs without noise have a factor.
pub const JITTER: f64 = 1e-12;
/// About the operations of one task.
const TASK_OPERATIONS: f64 = 1e8;

/// About the operations that conditioning one point takes.
pub fn count_operations(kernel: &AnyKernel, inputs: usize, neighbors: usize, features: usize) -> f64 {
    let (size, features) = (neighbors as f64 + 1.0, features as f64);
    size * (size * (size / 3.0 + 0.5 * kernel.entry_operations(inputs) + 1.5 * features) + 100.0) + features * features
}

/// Points, a column for each, so that gathering one reads consecutive memory.
#[derive(Clone, Debug)]
pub struct PointTable {
    /// The inputs, and then the noise variance.
    columns: Mat<f64>,
    /// Fᵀ, which has no rows without inducing points.
    pub features: Mat<f64>,
}

impl PointTable {
    /// Points without features. `noise` may be empty for zeros.
    pub fn new(x: MatRef<'_, f64>, noise: &[f64]) -> Self {
        let get_entry =
            |k: usize, i: usize| if k < x.ncols() { x[(i, k)] } else { noise.get(i).copied().unwrap_or(0.0) };
        // One column of the whole, since each column of a matrix is padded to a cache line.
        let (width, rows) = (x.ncols() + 1, x.nrows());
        Self {
            columns: Mat::from_fn(width * rows, 1, |index, _| get_entry(index % width, index / width)),
            features: Mat::zeros(0, rows),
        }
    }

    /// Sets the features, given a row for each point.
    pub fn set_features(&mut self, features: Mat<f64>) {
        self.features = transposed(features.as_ref());
    }

    fn view(&self) -> MatRef<'_, f64> {
        let rows = self.features.ncols();
        MatRef::from_row_major_slice(self.columns.col_as_slice(0), rows, self.columns.nrows() / rows.max(1))
    }

    /// The inputs, a row for each point.
    pub fn x(&self) -> MatRef<'_, f64> {
        self.view().get(.., ..self.view().ncols() - 1)
    }

    /// The noise variance of one point.
    pub fn get_noise(&self, point: usize) -> f64 {
        self.view()[(point, self.view().ncols() - 1)]
    }
}

/// Points to be conditioned, each on the rows in its list.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    /// The resolved kernel.
    pub kernel: &'a AnyKernel,
    /// The rows that the lists name.
    pub rows: &'a PointTable,
    /// The points to be conditioned.
    pub points: &'a PointTable,
    /// The index among `points` for each query of `lists`; `None` if it is the query's own.
    pub point_indices: Option<&'a [u32]>,
    /// The neighbors of each point.
    pub lists: &'a NeighborLists,
}

impl<'a> Problem<'a> {
    /// Maps consecutive ranges of the lists on all cores. The ranges do not depend on the threads.
    pub fn map_chunks<T: Send>(
        &self,
        run: &Run,
        map: impl Fn(Range<usize>, &BufferPool) -> T + Sync + Send,
    ) -> Result<Vec<T>> {
        let (inputs, features) = (self.rows.x().ncols(), self.rows.features.nrows());
        let length = TASK_OPERATIONS / count_operations(self.kernel, inputs, self.lists.max_length(), features);
        let chunks = ranges(0..self.lists.queries().len(), (length as usize).clamp(32, 512).next_multiple_of(8));
        map_tasks(chunks.collect(), |lists| run.check().map(|()| map(lists, &BufferPool::default())))
            .into_iter()
            .collect()
    }

    /// The sets of `lists`, as many at a time as there are lanes.
    pub fn gather_batches(self, lists: Range<usize>, pool: &'a BufferPool) -> impl Iterator<Item = Batch<'a>> {
        ranges(lists, count_lanes()).map(move |lists| Batch::gather(self, lists, pool))
    }

    /// The index among `points` of the point of a list.
    pub fn get_point(&self, list: usize) -> usize {
        let query = self.lists.queries()[list] as usize;
        self.point_indices.map_or(query, |indices| indices[query] as usize)
    }
}

/// One set in each lane. Short sets are padded between the neighbors and the point, and spare lanes repeat the last set.
pub struct Batch<'a> {
    /// The points and their neighbors.
    pub problem: Problem<'a>,
    /// The list in each lane that is not spare.
    pub lists: Range<usize>,
    /// The number of vector lanes.
    pub lanes: usize,
    /// The points in a set, padding included.
    pub size: usize,
    /// The source of its buffers.
    pub pool: &'a BufferPool,
    /// The inputs of each point, and then its noise variance.
    gathered: Buffer<'a>,
    /// For each lane, the features of its set's points; zeros for padding.
    features: Buffer<'a>,
}

impl<'a> Batch<'a> {
    fn gather(problem: Problem<'a>, lists: Range<usize>, pool: &'a BufferPool) -> Self {
        let Problem { rows, points, .. } = problem;
        let (lanes, size, width, m) =
            (count_lanes(), problem.lists.max_length() + 1, rows.view().ncols(), rows.features.nrows());
        let (mut gathered, mut features) = (pool.take(width * size * lanes), pool.take(m * size * lanes));
        for lane in 0..lanes {
            let list = (lists.start + lane).min(lists.end - 1);
            let (neighbors, point) = (problem.lists.get(list), problem.get_point(list));
            for slot in 0..size {
                let (table, index) = neighbors.get(slot).map_or((points, point), |&row| (rows, row as usize));
                let (entry, is_padding) = (slot * lanes + lane, (neighbors.len()..size - 1).contains(&slot));
                for (k, value) in table.columns.col_as_slice(0)[index * width..][..width].iter().enumerate() {
                    gathered[k * size * lanes + entry] = *value;
                }
                let own_features = &mut features[(lane * size + slot) * m..][..m];
                if is_padding {
                    gathered[(width - 1) * size * lanes + entry] = f64::INFINITY;
                    own_features.fill(0.0);
                } else if m > 0 {
                    own_features.copy_from_slice(table.features.col_as_slice(index));
                }
            }
        }
        Self { problem, lists, lanes, size, pool, gathered, features }
    }

    /// The points of all sets.
    pub fn point_sets(&self) -> PointSets<'_> {
        PointSets {
            coordinates: &self.gathered[..self.gathered.len() - self.size * self.lanes],
            size: self.size,
            pool: self.pool,
        }
    }

    /// Adds a variance to the noise of each point of [`Batch::point_sets`].
    pub fn add_noise(&mut self, variances: &[f64]) {
        let start = self.gathered.len() - variances.len();
        add_scaled(&mut self.gathered[start..], 1.0, variances);
    }

    /// The features of a lane's set, a column for each point.
    pub fn get_features(&self, lane: usize) -> MatRef<'_, f64> {
        let m = self.problem.rows.features.nrows();
        MatRef::from_column_major_slice(&self.features[lane * self.size * m..][..self.size * m], m, self.size)
    }

    /// One lane of `vectors`, as a column.
    pub fn get_lane<'b>(&self, vectors: &'b [f64], lane: usize) -> MatRef<'b, f64> {
        MatRef::from_row_major_slice(vectors, vectors.len() / self.lanes, self.lanes).subcols(lane, 1)
    }

    /// Each lane's features times its entries of `vectors`, a column for each lane that is not spare.
    pub fn combine_features(&self, vectors: &[f64]) -> Mat<f64> {
        let mut combined = Mat::zeros(self.problem.rows.features.nrows(), self.lists.len());
        for lane in (0..self.lists.len()).filter(|_| !self.features.is_empty()) {
            let (features, sums) = (self.get_features(lane), combined.col_as_slice_mut(lane));
            vectorized! {
                for (slot, entry) in vectors.chunks_exact(self.lanes).enumerate() {
                    add_scaled(sums, entry[lane], column(features, slot));
                }
            }
        }
        combined
    }

    /// Adds `scale` times each lane's transposed features times its column of `weights` to its entries of `vectors`.
    pub fn add_projections(&self, vectors: &mut [f64], weights: MatRef<'_, f64>, scale: f64) {
        let mut projected = Mat::zeros(self.size, 1);
        for lane in (0..self.lists.len()).filter(|_| !self.features.is_empty()) {
            gemm(
                projected.as_mut(),
                Accum::Replace,
                self.get_features(lane).transpose(),
                weights.subcols(lane, 1),
                scale,
                Par::Seq,
            );
            vectors
                .chunks_exact_mut(self.lanes)
                .zip(projected.col_as_slice(0))
                .for_each(|(entry, value)| entry[lane] += value);
        }
    }

    /// The entries of `values` at each set's neighbors, and of `own_values` at its point if those are given. The rest are
    /// zero.
    pub fn gather_values(&self, values: &[f64], own_values: Option<&[f64]>) -> Buffer<'a> {
        let mut vectors = self.pool.take_zeros(self.size * self.lanes);
        for (lane, list) in self.lists.clone().enumerate() {
            for (entry, &row) in vectors.chunks_exact_mut(self.lanes).zip(self.problem.lists.get(list)) {
                entry[lane] = values[row as usize];
            }
            vectors[(self.size - 1) * self.lanes + lane] =
                own_values.map_or(0.0, |own| own[self.problem.get_point(list)]);
        }
        vectors
    }

    /// Factorises each S and calls `visit`. With a `gradient`, `visit` returns w, and the gradient of wᵀ K u in the
    /// kernel's parameters is added to it.
    pub fn condition(&self, gradient: Option<&mut [f64]>, mut visit: impl FnMut(&Factors<'_>) -> Option<Buffer<'a>>) {
        let (lanes, length) = (self.lanes, self.size * self.lanes);
        let noise = &self.gathered[self.gathered.len() - length..];
        self.problem.kernel.visit_grams(self.point_sets(), gradient, &mut |matrices| {
            let (mut floors, mut u) = (self.pool.take(length), self.pool.take_zeros(length));
            for (i, (floors, noise)) in floors.chunks_exact_mut(lanes).zip(noise.chunks_exact(lanes)).enumerate() {
                let diagonal = &mut matrices[(locate_row(i).end - 1) * lanes..][..lanes];
                for ((variance, floor), noise) in diagonal.iter_mut().zip(floors).zip(noise) {
                    *floor = JITTER * *variance + noise + f64::MIN_POSITIVE;
                    *variance += *floor;
                }
            }
            self.subtract_feature_covariances(matrices);
            triangles::factorize(matrices, &floors);
            u[length - lanes..].fill(1.0);
            triangles::solve_upper(matrices, &mut u);
            if let Some(w) = visit(&Factors { triangles: matrices, u: &u, lanes }) {
                triangles::fill_outer_products(&w, &u, 1.0 + JITTER, matrices);
            }
        });
    }

    fn subtract_feature_covariances(&self, matrices: &mut [f64]) {
        for lane in (0..self.lanes).filter(|_| !self.features.is_empty()) {
            let (features, mut products) = (self.get_features(lane), Mat::zeros(self.size, self.size));
            add_upper_product(products.as_mut(), features.transpose(), features, 1.0, Par::Seq);
            let upper = (0..self.size).flat_map(|i| &products.col_as_slice(i)[..=i]);
            matrices.chunks_exact_mut(self.lanes).zip(upper).for_each(|(entry, product)| entry[lane] -= product);
        }
    }
}

/// The factors of a [`Batch`].
pub struct Factors<'a> {
    triangles: &'a [f64],
    /// u, by lanes.
    pub u: &'a [f64],
    lanes: usize,
}

impl Factors<'_> {
    /// uₗ: the reciprocal of the conditional standard deviation of a lane's point.
    pub fn get_precision_root(&self, lane: usize) -> f64 {
        self.u[self.u.len() - self.lanes + lane]
    }

    /// uᵀv in one lane.
    pub fn standardize(&self, vectors: &[f64], lane: usize) -> f64 {
        self.u.chunks_exact(self.lanes).zip(vectors.chunks_exact(self.lanes)).map(|(u, v)| u[lane] * v[lane]).sum()
    }

    /// v ← S⁻¹v, with as many leading points as `vectors` has entries.
    pub fn solve(&self, vectors: &mut [f64]) {
        triangles::solve_lower(self.triangles, vectors);
        triangles::solve_upper(self.triangles, vectors);
    }
}
