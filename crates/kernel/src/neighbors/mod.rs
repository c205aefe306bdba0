//! The rows that a kernel correlates most with a query.

mod embedding;

use std::collections::HashSet;

use sparsegp_core::blocks::{map_tasks, ranges};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::neighbors::{Candidates, KdTree, Neighbor};
use sparsegp_core::{Result, Run, Scales, gather_rows};

use self::embedding::{Embedding, Embeddings};
use crate::{AnyKernel, Family};

/// Queries in one task.
const TASK_QUERIES: usize = 64;
/// Queries whose order is found in one task.
const LOCATED_QUERIES: usize = 4096;
/// A single embedding proposes this many times the neighbors, where the kernel then ranks them.
const PROPOSAL_FACTOR: usize = 2;
/// The end of a list with fewer neighbors than were asked for.
const NO_NEIGHBOR: u32 = u32::MAX;

/// The neighbors of some queries, in an order that keeps nearby queries together.
#[derive(Clone, Debug, PartialEq)]
pub struct NeighborLists {
    queries: Vec<u32>,
    count: usize,
    indices: Vec<u32>,
}

impl NeighborLists {
    /// The index of the query of each list.
    pub fn queries(&self) -> &[u32] {
        &self.queries
    }

    /// The most neighbors in a list.
    pub fn max_length(&self) -> usize {
        self.count
    }

    /// The rows in one list, nearest first.
    pub fn get(&self, list: usize) -> &[u32] {
        let indices = &self.indices[list * self.count..][..self.count];
        &indices[..indices.partition_point(|&index| index != NO_NEIGHBOR)]
    }
}

/// An index of rows, for finding those near a query.
#[derive(Debug)]
pub struct NeighborSearch {
    /// The joint embedding's tree comes first.
    trees: Vec<(Embedding, KdTree)>,
    origin: Vec<f64>,
    row_count: usize,
    /// The kernel and a copy of the rows, where no one embedding ranks rows as the kernel does.
    ranking: Option<(AnyKernel, Mat<f64>)>,
}

fn list_row_major(matrix: &Mat<f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}

fn get_first_row(x: MatRef<'_, f64>) -> Vec<f64> {
    x.row(0).iter().copied().collect()
}

fn list_embeddings(kernel: &AnyKernel, input_std: &[f64], x: MatRef<'_, f64>) -> Vec<Embedding> {
    Embeddings::new(&**kernel, &(0..x.ncols()).collect::<Vec<_>>(), input_std, &get_first_row(x)).list
}

/// Up to `count` distinct rows, taken in turn from those that the whole kernel has `ranked` and from the nearest of one
/// term after another. By the ranking alone, the term of the largest variance would leave the others no neighbor.
fn interleave<'a>(ranked: &'a [Neighbor], terms: impl Iterator<Item = &'a [Neighbor]>, count: usize) -> Vec<Neighbor> {
    let mut sources: Vec<_> = std::iter::once(ranked).chain(terms).map(<[Neighbor]>::iter).collect();
    let (count, term_count) = (count.min(ranked.len()), sources.len() - 1);
    let (mut chosen, mut taken) = (Vec::with_capacity(count), HashSet::with_capacity(count));
    for turn in 0.. {
        if chosen.len() == count {
            break;
        }
        let source = if turn % 2 == 0 || term_count == 0 { 0 } else { 1 + turn / 2 % term_count };
        chosen.extend(sources[source].find(|neighbor| taken.insert(neighbor.index())));
    }
    chosen
}

impl NeighborSearch {
    /// Indexes the rows of `x` for about `query_count` queries. Nearer rows have a smaller variance of f(row) − f(query)
    /// under the resolved `kernel`: for one stationary kernel exactly, and else among those that each term proposes.
    /// In a sum, every second neighbor is the next nearest of one term.
    pub fn by_correlation(kernel: &AnyKernel, input_std: &[f64], x: MatRef<'_, f64>, query_count: usize) -> Self {
        let mut leaves = kernel.list_leaves();
        leaves.retain(|(_, leaf)| !matches!(leaf.family, Family::Constant | Family::White));
        let is_monotone = leaves.len() <= 1 && leaves.iter().all(|(_, leaf)| leaf.family != Family::Custom);
        let search = Self::from_embeddings(list_embeddings(kernel, input_std, x), input_std, x, query_count);
        Self { ranking: (!is_monotone).then(|| (kernel.clone(), x.to_owned())), ..search }
    }

    fn from_embeddings(embeddings: Vec<Embedding>, input_std: &[f64], x: MatRef<'_, f64>, query_count: usize) -> Self {
        let (origin, mut trees) = (get_first_row(x), Vec::<(Embedding, KdTree)>::new());
        for embedding in embeddings.into_iter().map(|embedding| embedding.normalize(input_std)) {
            if trees.iter().all(|(known, _)| *known != embedding) {
                let tree = KdTree::new(embedding.apply(x, &origin).as_ref(), query_count);
                trees.push((embedding, tree));
            }
        }
        Self { trees, origin, row_count: x.nrows(), ranking: None }
    }

    /// The rows of `x` in maxmin order under a resolved kernel, from the most central.
    pub fn order_maxmin(kernel: &AnyKernel, input_std: &[f64], x: MatRef<'_, f64>, run: &Run) -> Result<Vec<usize>> {
        let joint = list_embeddings(kernel, input_std, x).swap_remove(0).normalize(input_std);
        let points = joint.apply(x, &get_first_row(x));
        KdTree::new(points.as_ref(), x.nrows()).order_maxmin(&Scales::of_inputs(points.as_ref()).input_mean, run)
    }

    /// For each row of `queries`, its `count` nearest candidates or else all of them, nearest first, on this thread.
    pub fn find_nearest(
        &self,
        queries: MatRef<'_, f64>,
        candidates: &[Candidates],
        count: usize,
    ) -> Vec<Vec<Neighbor>> {
        let proposed_count =
            if self.ranking.is_some() && self.trees.len() == 1 { PROPOSAL_FACTOR * count } else { count };
        let mut proposals: Vec<Vec<Vec<Neighbor>>> = self
            .trees
            .iter()
            .map(|(embedding, tree)| {
                tree.find_nearest(&list_row_major(&embedding.apply(queries, &self.origin)), candidates, proposed_count)
            })
            .collect();
        let Some((kernel, x)) = &self.ranking else { return proposals.swap_remove(0) };
        let mut lists = Vec::with_capacity(queries.nrows());
        for (query, own_variance) in kernel.diagonal(queries).into_iter().enumerate() {
            let mut rows: Vec<usize> =
                proposals.iter().flat_map(|it| &it[query]).map(|it| it.index() as usize).collect();
            rows.sort_unstable();
            rows.dedup();
            let (points, mut cross) = (gather_rows(x.as_ref(), &rows), Mat::zeros(rows.len(), 1));
            kernel.cross(points.as_ref(), queries.subrows(query, 1), cross.as_mut());
            let scale = if own_variance > 0.0 { own_variance } else { 1.0 };
            let rank = |((row, variance), cross): ((usize, f64), &f64)| {
                Neighbor::new(((variance + own_variance - 2.0 * cross) / scale).abs(), row as u32)
            };
            let mut ranked: Vec<Neighbor> =
                rows.into_iter().zip(kernel.diagonal(points.as_ref())).zip(cross.col_as_slice(0)).map(rank).collect();
            ranked.sort_unstable();
            lists.push(interleave(&ranked, proposals[1..].iter().map(|it| &it[query][..]), count));
        }
        lists
    }

    /// As [`NeighborSearch::find_nearest`], on all cores. `get_candidates` takes the index of a query.
    pub fn list_neighbors(
        &self,
        queries: MatRef<'_, f64>,
        get_candidates: impl Fn(usize) -> Candidates + Sync,
        count: usize,
        run: &Run,
    ) -> Result<NeighborLists> {
        let ((embedding, tree), count) = (&self.trees[0], count.min(self.row_count));
        let locate = |part: std::ops::Range<usize>| {
            let points = embedding.apply(queries.get(part.clone(), ..), &self.origin);
            let (coordinates, width) = (list_row_major(&points), points.ncols());
            let locate_query = |(i, query): (usize, usize)| {
                (tree.locate_leaf(&coordinates[i * width..][..width]) as u32, query as u32)
            };
            part.enumerate().map(locate_query).collect::<Vec<_>>()
        };
        let mut located = map_tasks(ranges(0..queries.nrows(), LOCATED_QUERIES).collect(), locate).concat();
        located.sort_unstable();
        let order: Vec<u32> = located.into_iter().map(|(_, query)| query).collect();
        let mut indices = vec![NO_NEIGHBOR; order.len() * count];
        let tasks = order.chunks(TASK_QUERIES).zip(indices.chunks_mut(TASK_QUERIES * count.max(1))).collect();
        let results = map_tasks(tasks, |(part, out): (&[u32], &mut [u32])| {
            run.check()?;
            let part: Vec<usize> = part.iter().map(|&query| query as usize).collect();
            let candidates: Vec<Candidates> = part.iter().map(|&query| get_candidates(query)).collect();
            let lists = self.find_nearest(gather_rows(queries, &part).as_ref(), &candidates, count);
            for (out, list) in out.chunks_mut(count).zip(lists) {
                out.iter_mut().zip(list).for_each(|(out, neighbor)| *out = neighbor.index());
            }
            Ok(())
        });
        results.into_iter().collect::<Result<()>>()?;
        Ok(NeighborLists { queries: order, count, indices })
    }
}
