//! The maxmin ordering (Guinness 2018): each point is the one farthest from all before it.

use std::cmp::Reverse;

use super::tree::{KdTree, LEAF_SIZE, Node, PADDING};
use super::{Candidates, Neighbor};
use crate::{Result, Run, vectorized};

/// The leaves that the ordering may visit for each point, on average. Up to four dimensions it needs fewer.
const LEAF_VISITS_PER_POINT: usize = 32;
/// The visits that it may make in any case, which cover every point of a small set.
const MIN_LEAF_VISITS: usize = 1 << 20;
/// Points between checks of the run.
const CHECK_INTERVAL: usize = 256;

/// The distance of a point that is already in the ordering, or is padding.
const ORDERED: f32 = -1.0;

/// The farthest point of a node: its distance's bits and its index, of which the smaller wins a tie, and its slot.
type Farthest = Option<(u32, Reverse<u32>, u32)>;

struct State<'a> {
    tree: &'a KdTree,
    /// Each point's squared distance from the ordered points.
    distances: Vec<[f32; LEAF_SIZE]>,
    farthest: Vec<Farthest>,
    leaf_visits: usize,
    /// The nodes to visit, each with whether its children have been.
    stack: Vec<(Node, bool)>,
}

impl State<'_> {
    /// Lowers the distances to those from `point`, which is in `own_leaf`.
    #[inline(always)]
    fn add_point(&mut self, point: &[f64], own_leaf: usize) {
        self.stack.push((self.tree.root(), false));
        while let Some((node, is_finished)) = self.stack.pop() {
            let Some(children) = node.split() else {
                self.update_leaf(node, point);
                continue;
            };
            if is_finished {
                self.farthest[node.number] = self.farthest[children[0].number].max(self.farthest[children[1].number]);
                continue;
            }
            self.stack.push((node, true));
            for child in children {
                let radius = f32::from_bits(self.farthest[child.number].map_or(0, |it| it.0));
                if child.contains(own_leaf) || (self.tree.measure_box(child, point) as f32) < radius {
                    self.stack.push((child, false));
                }
            }
        }
    }

    #[inline(always)]
    fn update_leaf(&mut self, node: Node, point: &[f64]) {
        let (leaf, mut greatest) = (node.first_leaf, i32::MIN);
        let (distances, indices) = (&mut self.distances[leaf], &self.tree.indices[leaf]);
        for (distance, new) in distances.iter_mut().zip(self.tree.measure_leaf(leaf, point)) {
            *distance = if (new as f32) < *distance { new as f32 } else { *distance };
            // As integers, distances have the same order and `ORDERED` is negative.
            greatest = greatest.max(distance.to_bits().cast_signed());
        }
        let mut index = PADDING;
        for (distance, &other) in distances.iter().zip(indices) {
            index = index.min(if distance.to_bits().cast_signed() == greatest { other } else { PADDING });
        }
        let slot = leaf * LEAF_SIZE + indices.iter().position(|&other| other == index).unwrap_or(0);
        self.farthest[node.number] = (greatest >= 0).then_some((greatest.cast_unsigned(), Reverse(index), slot as u32));
        self.leaf_visits += 1;
    }
}

impl KdTree {
    /// The indices in maxmin order, from the point nearest `centre`.
    ///
    /// In many dimensions the exact ordering takes O(n²) time. It stops after O(n) work, and the remaining points follow
    /// by their distance from those so far.
    pub fn order_maxmin(&self, centre: &[f64], run: &Run) -> Result<Vec<usize>> {
        let initialize =
            |indices: &[u32; LEAF_SIZE]| indices.map(|it| if it == PADDING { ORDERED } else { f32::INFINITY });
        let mut state = State {
            tree: self,
            distances: self.indices.iter().map(initialize).collect(),
            farthest: vec![Some((f32::INFINITY.to_bits(), Reverse(0), 0)); self.min_indices.len()],
            leaf_visits: 0,
            stack: Vec::new(),
        };
        let (indices, first) = (self.indices.as_flattened(), self.find_nearest(centre, &[Candidates::All], 1)[0][0]);
        let (mut order, mut next) = (Vec::new(), indices.iter().position(|&index| index == first.index()));
        let (max_visits, mut point) = (MIN_LEAF_VISITS + LEAF_VISITS_PER_POINT * self.point_count, centre.to_vec());
        while let Some(slot) = next.filter(|_| state.leaf_visits < max_visits) {
            if order.len() % CHECK_INTERVAL == 0 {
                run.check()?;
            }
            order.push(indices[slot] as usize);
            state.distances.as_flattened_mut()[slot] = ORDERED;
            point.iter_mut().zip(self.get_lines(slot / LEAF_SIZE)).for_each(|(to, line)| *to = line[slot % LEAF_SIZE]);
            vectorized! { state.add_point(&point, slot / LEAF_SIZE) }
            next = state.farthest[self.root().number].map(|farthest| farthest.2 as usize);
        }
        let remaining = state.distances.as_flattened().iter().zip(indices).filter(|(distance, _)| **distance >= 0.0);
        let mut remaining: Vec<Neighbor> =
            remaining.map(|(&distance, &index)| Neighbor::new(distance.into(), !index)).collect();
        remaining.sort_unstable();
        order.extend(remaining.iter().rev().map(|neighbor| !neighbor.index() as usize));
        Ok(order)
    }
}
