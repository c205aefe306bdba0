//! A k-d tree whose leaves are panels of points, and whose nodes know their bounding box and smallest index.

use std::ops::Range;

use faer::MatRef;

use super::MAX_POINTS;
use crate::Communicator;
use crate::blocks::{fill_rows, ranges};
use crate::linalg::column;
use crate::moments::moments;

/// Points in a leaf.
pub(super) const LEAF_SIZE: usize = 32;
/// The index of the padding in the last leaf.
pub(super) const PADDING: u32 = u32::MAX;
/// Partitioning the points costs about as much as this many exhaustive searches.
const MIN_PARTITIONED_QUERIES: usize = 300;
/// With more dimensions of similar variance than this, boxes exclude too few leaves to repay their tests.
const MAX_PARTITIONED_DIMENSIONS: f64 = 14.0;
/// Points from which a node finds its widest dimension.
const RANGE_SAMPLE_SIZE: usize = 64;
/// Fewer points than this are partitioned on one thread.
const MIN_PARALLEL_POINTS: usize = 4096;

/// A subtree: its number in heap order, from 1, and its leaves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub number: usize,
    pub first_leaf: usize,
    leaf_count: usize,
}

impl Node {
    #[inline(always)]
    pub fn contains(self, leaf: usize) -> bool {
        (self.first_leaf..self.first_leaf + self.leaf_count).contains(&leaf)
    }

    /// `None` for a leaf.
    #[inline(always)]
    pub fn split(self) -> Option<[Self; 2]> {
        let Self { number, first_leaf, leaf_count } = self;
        let half = leaf_count / 2;
        (half > 0).then_some([
            Self { number: 2 * number, first_leaf, leaf_count: half },
            Self { number: 2 * number + 1, first_leaf: first_leaf + half, leaf_count: leaf_count - half },
        ])
    }
}

/// An index of points for nearest-neighbor queries: O(n log n) to build, and about O(log n) for a query in few
/// dimensions. For few queries or many dimensions it leaves the points in order, and searches are exhaustive.
#[derive(Clone, Debug)]
pub struct KdTree {
    pub(super) dimensions: usize,
    pub(super) point_count: usize,
    pub(super) is_partitioned: bool,
    /// A line for each leaf and dimension.
    lines: Vec<[f64; LEAF_SIZE]>,
    pub(super) indices: Vec<[u32; LEAF_SIZE]>,
    /// The least and greatest coordinate, for each node and dimension.
    boxes: Vec<[f64; 2]>,
    pub(super) min_indices: Vec<u32>,
}

/// Reorders `entries`, pairs of a scratch value and an index, so that each node's halves lie on either side of a plane.
fn partition(points: MatRef<'_, f64>, entries: &mut [(f64, u32)]) {
    let (count, half) = (entries.len(), entries.len().div_ceil(LEAF_SIZE) / 2 * LEAF_SIZE);
    if half == 0 {
        return;
    }
    let measure_range = |values: &[f64]| {
        let sample = entries.iter().step_by(count.div_ceil(RANGE_SAMPLE_SIZE)).map(|entry| values[entry.1 as usize]);
        let (least, greatest) = sample.fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), it| (a.min(it), b.max(it)));
        greatest - least
    };
    let widths = (0..points.ncols()).map(|k| column(points, k)).map(|values| (measure_range(values), values));
    let Some((_, values)) = widths.max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
    entries.iter_mut().for_each(|entry| entry.0 = values[entry.1 as usize]);
    // Equal points stay in the order of their indices, so that a search among many copies ends early.
    entries.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (left, right) = entries.split_at_mut(half);
    if count < MIN_PARALLEL_POINTS {
        partition(points, left);
        partition(points, right);
    } else {
        rayon::join(|| partition(points, left), || partition(points, right));
    }
}

/// The number of dimensions of equal variance that the points resemble.
fn count_effective_dimensions(points: MatRef<'_, f64>) -> f64 {
    let variances = moments(points, Communicator::default()).1;
    variances.iter().sum::<f64>().powi(2) / variances.iter().map(|it| it * it).sum::<f64>().max(f64::MIN_POSITIVE)
}

impl KdTree {
    /// Indexes the rows of `points`, which are stored by columns, for about `query_count` queries.
    ///
    /// # Panics
    /// If there are no points, or more than [`MAX_POINTS`].
    pub fn new(points: MatRef<'_, f64>, query_count: usize) -> Self {
        let (point_count, dimensions) = points.shape();
        assert!((1..=MAX_POINTS).contains(&point_count), "a tree takes 1 to {MAX_POINTS} points, got {point_count}");
        let is_partitioned =
            query_count >= MIN_PARTITIONED_QUERIES && count_effective_dimensions(points) <= MAX_PARTITIONED_DIMENSIONS;
        let mut entries: Vec<(f64, u32)> = (0..point_count as u32).map(|index| (0.0, index)).collect();
        if is_partitioned {
            partition(points, &mut entries);
        }
        let list_indices = |leaf: &[(f64, u32)]| std::array::from_fn(|slot| leaf.get(slot).map_or(PADDING, |it| it.1));
        let indices: Vec<[u32; LEAF_SIZE]> = entries.chunks(LEAF_SIZE).map(list_indices).collect();
        let mut lines = vec![[0.0; LEAF_SIZE]; indices.len() * dimensions];
        let by_leaf =
            faer::MatMut::from_row_major_slice_mut(lines.as_flattened_mut(), indices.len(), dimensions * LEAF_SIZE);
        fill_rows(
            by_leaf,
            50.0 * (point_count * dimensions) as f64,
            || (),
            |leaves: Range<usize>, mut out, ()| {
                for (row, indices) in indices[leaves].iter().enumerate() {
                    for (k, slots) in ranges(0..dimensions * LEAF_SIZE, LEAF_SIZE).enumerate() {
                        // Padding repeats the leaf's first point, so that it does not widen the box.
                        let get_value =
                            |index: u32| column(points, k)[if index == PADDING { indices[0] } else { index } as usize];
                        slots.zip(indices).for_each(|(slot, &index)| out[(row, slot)] = get_value(index));
                    }
                }
            },
        );
        let node_count = 2 * indices.len().next_power_of_two();
        let (boxes, min_indices) = (vec![[0.0; 2]; node_count * dimensions], vec![PADDING; node_count]);
        let mut tree = Self { dimensions, point_count, is_partitioned, lines, indices, boxes, min_indices };
        tree.fill_bounds(tree.root());
        tree
    }

    fn fill_bounds(&mut self, node: Node) {
        let (d, join) = (self.dimensions, |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])]);
        if let Some([left, right]) = node.split() {
            self.fill_bounds(left);
            self.fill_bounds(right);
            for k in 0..d {
                self.boxes[node.number * d + k] =
                    join(self.boxes[left.number * d + k], self.boxes[right.number * d + k]);
            }
            self.min_indices[node.number] = self.min_indices[left.number].min(self.min_indices[right.number]);
        } else {
            for k in 0..d {
                let line = &self.lines[node.first_leaf * d + k];
                self.boxes[node.number * d + k] = line.iter().fold([line[0]; 2], |range, &it| join(range, [it; 2]));
            }
            self.min_indices[node.number] = self.indices[node.first_leaf].into_iter().fold(PADDING, u32::min);
        }
    }

    pub(super) fn root(&self) -> Node {
        Node { number: 1, first_leaf: 0, leaf_count: self.indices.len() }
    }

    #[inline(always)]
    pub(super) fn get_lines(&self, leaf: usize) -> &[[f64; LEAF_SIZE]] {
        &self.lines[leaf * self.dimensions..][..self.dimensions]
    }

    /// The squared distance from `query` to each point of a leaf.
    #[inline(always)]
    pub(super) fn measure_leaf(&self, leaf: usize, query: &[f64]) -> [f64; LEAF_SIZE] {
        let mut sums = [0.0; LEAF_SIZE];
        for (line, coordinate) in self.get_lines(leaf).iter().zip(query) {
            for slot in 0..LEAF_SIZE {
                let difference = line[slot] - coordinate;
                sums[slot] = difference.mul_add(difference, sums[slot]);
            }
        }
        sums
    }

    /// The squared distance from `query` to a node's box. It is rounded as in [`KdTree::measure_leaf`], and so never
    /// exceeds that of a point inside.
    #[inline(always)]
    pub(super) fn measure_box(&self, node: Node, query: &[f64]) -> f64 {
        let (bounds, mut sum) = (&self.boxes[node.number * self.dimensions..][..self.dimensions], 0.0);
        for (&[least, greatest], &coordinate) in bounds.iter().zip(query) {
            let (below, above) = (least - coordinate, coordinate - greatest);
            let outside = if below > above { below } else { above };
            let difference = if outside > 0.0 { outside } else { 0.0 };
            sum = difference.mul_add(difference, sum);
        }
        sum
    }
}
