//! The k nearest points.

use super::tree::{KdTree, LEAF_SIZE, Node, PADDING};
use super::{Candidates, Neighbor};
use crate::vectorized;

/// The nearest points so far of one query, among a few more.
struct Selection {
    count: usize,
    /// Only smaller indices are candidates.
    end: u32,
    excluded: u32,
    found: Vec<Neighbor>,
    /// Only nearer points can be among the nearest `count`.
    cutoff: Neighbor,
}

impl Selection {
    fn new(count: usize, candidates: Candidates) -> Self {
        let (end, excluded) = match candidates {
            Candidates::All => (PADDING, PADDING),
            Candidates::Before(index) => (index, PADDING),
            Candidates::Except(index) => (PADDING, index),
        };
        let (end, found) = (if count == 0 { 0 } else { end }, Vec::with_capacity(count + count / 2 + LEAF_SIZE));
        Self { count, end, excluded, found, cutoff: Neighbor::FARTHEST }
    }

    #[inline(always)]
    fn add_leaf(&mut self, distances: &[f64; LEAF_SIZE], indices: &[u32; LEAF_SIZE]) {
        // Every distance that rounds to the cutoff's is below the next single-precision number.
        let (bound, mut is_near) = (f64::from(self.cutoff.distance().next_up()), self.cutoff == Neighbor::FARTHEST);
        for distance in distances {
            is_near |= *distance <= bound;
        }
        if !is_near {
            return;
        }
        // Every point is written and only those that pass are counted, so that no branch is mispredicted.
        let (mut passed, mut passed_count) = ([Neighbor::FARTHEST; LEAF_SIZE], 0);
        for (&distance, &index) in distances.iter().zip(indices) {
            let neighbor = Neighbor::new(distance, index);
            passed[passed_count % LEAF_SIZE] = neighbor;
            passed_count += usize::from((neighbor < self.cutoff) & (index < self.end) & (index != self.excluded));
        }
        self.found.extend_from_slice(&passed[..passed_count]);
        let spare_count = if self.cutoff == Neighbor::FARTHEST { 0 } else { self.count / 2 };
        if self.found.len() >= self.count + spare_count {
            self.cutoff = *self.found.select_nth_unstable(self.count - 1).1;
            self.found.truncate(self.count);
        }
    }

    fn finish(mut self) -> Vec<Neighbor> {
        self.found.sort_unstable();
        self.found.truncate(self.count);
        self.found
    }
}

impl KdTree {
    /// For each query, its `count` nearest candidates or else all of them, nearest first, on this thread. `queries`
    /// has the coordinates query by query.
    pub fn find_nearest(&self, queries: &[f64], candidates: &[Candidates], count: usize) -> Vec<Vec<Neighbor>> {
        let count = count.min(self.point_count);
        let mut selections: Vec<Selection> = candidates.iter().map(|it| Selection::new(count, *it)).collect();
        let get_query = |index: usize| &queries[index * self.dimensions..][..self.dimensions];
        vectorized! {
            if self.is_partitioned {
                let mut stack = Vec::new();
                for (index, selection) in selections.iter_mut().enumerate() {
                    self.descend(get_query(index), selection, &mut stack);
                }
            } else {
                // Each leaf serves every query while it is in the cache.
                for (leaf, indices) in self.indices.iter().enumerate() {
                    for (index, selection) in selections.iter_mut().enumerate() {
                        if indices[0] < selection.end {
                            selection.add_leaf(&self.measure_leaf(leaf, get_query(index)), indices);
                        }
                    }
                }
            }
        }
        selections.into_iter().map(Selection::finish).collect()
    }

    /// The two children of a node, the nearer first, each with a bound on its nearest point.
    #[inline(always)]
    fn rank_children(&self, [left, right]: [Node; 2], query: &[f64]) -> [(Node, Neighbor); 2] {
        let left = (left, Neighbor::new(self.measure_box(left, query), self.min_indices[left.number]));
        let right = (right, Neighbor::new(self.measure_box(right, query), self.min_indices[right.number]));
        if left.1 < right.1 { [left, right] } else { [right, left] }
    }

    #[inline(always)]
    fn descend(&self, query: &[f64], selection: &mut Selection, stack: &mut Vec<(Node, Neighbor)>) {
        stack.push((self.root(), Neighbor::new(0.0, 0)));
        while let Some((mut node, mut bound)) = stack.pop() {
            while bound < selection.cutoff && bound.index() < selection.end {
                let Some(children) = node.split() else {
                    selection.add_leaf(&self.measure_leaf(node.first_leaf, query), &self.indices[node.first_leaf]);
                    break;
                };
                let [near, far] = self.rank_children(children, query);
                stack.push(far);
                (node, bound) = near;
            }
        }
    }

    /// The number of a leaf near `query`. Queries that are sorted by it reuse each other's cached points.
    pub fn locate_leaf(&self, query: &[f64]) -> usize {
        vectorized! {
            let mut node = self.root();
            while let Some(children) = node.split() && self.is_partitioned {
                node = self.rank_children(children, query)[0].0;
            }
            node.first_leaf
        }
    }
}
