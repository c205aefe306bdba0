//! The rows whose conditional densities make up the objective: all of them, or a weighted sample.

use rand::RngExt;
use sparsegp_core::Run;

/// The first rows, which every sample includes, are this fraction of its size.
const CERTAIN_FRACTION: f64 = 1.0 / 16.0;

/// One row from each of some consecutive strata of the ordering.
#[derive(Clone, Debug)]
pub struct Conditionals {
    /// Each row's position in the ordering.
    pub positions: Vec<u32>,
    /// The rows in its stratum.
    pub weights: Vec<f64>,
}

impl Conditionals {
    /// About `count` of `row_count` rows, or all if there are no more.
    ///
    /// Early rows are far from their neighbors, so they alone tell of long scales and of the mean. Half of the sample
    /// is therefore spread evenly over the positions, and the rest evenly over their logarithms.
    pub fn sample(row_count: usize, count: usize, run: &Run) -> Self {
        if count >= row_count {
            return Self { positions: (0..row_count as u32).collect(), weights: vec![1.0; row_count] };
        }
        let (mut positions, mut weights, mut start) = (Vec::new(), Vec::new(), 0);
        let (mut random, count) = (run.random("conditionals"), count as f64);
        while start < row_count {
            let probability = 0.5 * count / row_count as f64 + CERTAIN_FRACTION * count / (start + 1) as f64;
            let length = (probability.recip().round() as usize).clamp(1, row_count - start);
            positions.push((start + random.random_range(0..length)) as u32);
            weights.push(length as f64);
            start += length;
        }
        Self { positions, weights }
    }

    /// The standard error of the weighted sum of `values`, from the differences between adjacent strata; `None` if
    /// every row is in the sample.
    pub fn estimate_standard_error(&self, values: &[f64]) -> Option<f64> {
        let pairs = values.array_windows().zip(&self.weights[1..]);
        let variance: f64 =
            pairs.map(|([before, own], weight)| 0.5 * weight * (weight - 1.0) * (own - before).powi(2)).sum();
        self.weights.iter().any(|&weight| weight > 1.0).then(|| variance.sqrt())
    }
}
