use std::collections::{HashMap, HashSet};

use rand::RngExt;
use rand::seq::index;
use sparsegp_core::{Data, Random};
use sparsegp_model::row_key;

/// The most rows that are fetched at a time, beyond those still needed.
const SPARE_ROWS: usize = 1 << 14;

/// The global indices of up to `count` rows with distinct inputs, in random order. A smaller count gives a prefix of a
/// larger one's.
pub(super) fn sample_distinct_indices(data: Data<'_>, count: usize, random: &mut Random) -> Vec<usize> {
    let (n, mut global_indices, mut seen, mut drawn) = (data.total_rows(), Vec::new(), HashSet::new(), 0);
    // A Fisher-Yates shuffle that stores only what it has moved.
    let mut moved = HashMap::new();
    let mut draw = |position: usize| {
        let (other, own) = (random.random_range(position..n), moved.remove(&position).unwrap_or(position));
        if other == position { own } else { moved.insert(other, own).unwrap_or(other) }
    };
    while global_indices.len() < count && drawn < n {
        // Each fetch is a message between ranks, so they grow where duplicates are many.
        let batch_size = (count - global_indices.len()).max((drawn - global_indices.len()).min(SPARE_ROWS));
        let batch: Vec<usize> = (drawn..n.min(drawn + batch_size)).map(&mut draw).collect();
        drawn += batch.len();
        let rows = data.all_gather_rows(&batch);
        let is_new = |&(row, _): &(usize, usize)| seen.insert(row_key(rows.view().x(), row).collect::<Vec<u64>>());
        global_indices.extend(batch.into_iter().enumerate().filter(is_new).map(|(_, global_index)| global_index));
    }
    global_indices.truncate(count);
    global_indices
}

/// Up to `count` distinct indices, drawn in proportion to their weights; zero weights are never drawn.
pub(super) fn draw_distinct(weights: &[f64], count: usize, random: &mut Random) -> Vec<usize> {
    // The sampler raises a uniform number to 1/weight, which loses its meaning unless weights are near 1.
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let mut drawn = index::sample_weighted(random, weights.len(), |i| weights[i] / largest, count)
        .map_or(Vec::new(), |drawn| drawn.into_vec());
    drawn.sort_unstable();
    drawn
}
