//! How far a prediction is from the exact GP's. Scores on test targets are the library's [`Prediction::score`].

use std::f64::consts::SQRT_2;

use faer::MatRef;
use sparsegp::Prediction;

use crate::error::{Result, ensure};
use crate::stats::{Spread, mean, root_mean_square};

/// The root mean square difference of the means, in the target's units.
pub fn mean_distance(own: &Prediction, exact: &Prediction) -> f64 {
    root_mean_square(own.mean.iter().zip(&exact.mean).map(|(own, exact)| own - exact))
}

/// The root mean square of log(latent sd ÷ exact latent sd), and the median of that ratio.
/// Variances below `floor` count as `floor`, since rounding can make them zero.
pub fn sd_error_and_ratio(own: &Prediction, exact: &Prediction, floor: f64) -> (f64, f64) {
    let ratios =
        own.variance.iter().zip(&exact.variance).map(|(own, exact)| (own.max(floor) / exact.max(floor)).sqrt());
    (root_mean_square(ratios.clone().map(f64::ln)), Spread::of(ratios).map_or(f64::NAN, |spread| spread.median))
}

/// The mean over rows of KL(exact ‖ own), between predictions with noise.
pub fn kl(own: &Prediction, exact: &Prediction) -> f64 {
    let variances = own.noisy_variance.iter().zip(&exact.noisy_variance);
    mean(z_scores(own, &exact.mean).zip(variances).map(|(z, (own, exact))| {
        let excess = (exact - own) / own;
        // Near a ratio of 1 the two terms cancel, and near 0 `excess` has lost the ratio.
        let log_ratio = if excess.abs() < 0.5 { excess.ln_1p() } else { (exact / own).ln() };
        0.5 * (z * z + excess - log_ratio)
    }))
}

/// ‖K − AAᵀ‖_F / ‖K‖_F.
pub fn kernel_error(kernel: MatRef<f64>, features: MatRef<f64>) -> f64 {
    (kernel - features * features.transpose()).norm_l2() / kernel.norm_l2()
}

/// For central intervals of probability 0, 0.05, ..., 0.95: that probability, and the fraction of `y` inside.
pub fn calibration(prediction: &Prediction, y: &[f64]) -> Vec<(f64, f64)> {
    let needed: Vec<f64> = z_scores(prediction, y).map(|z| libm::erf(z.abs() / SQRT_2)).collect();
    let levels = (0..20).map(|step| f64::from(step) / 20.0);
    levels.map(|level| (level, mean(needed.iter().map(|&needed| f64::from(needed < level))))).collect()
}

fn z_scores(prediction: &Prediction, y: &[f64]) -> impl ExactSizeIterator<Item = f64> {
    let moments = prediction.mean.iter().zip(&prediction.noisy_variance);
    moments.zip(y).map(|((mean, variance), y)| (y - mean) / variance.sqrt())
}

/// Fails with the reason if this cannot be a prediction at `rows` rows.
pub fn check(Prediction { mean, variance, noisy_variance }: &Prediction, rows: usize) -> Result<()> {
    let parts = [mean, variance, noisy_variance];
    let lengths = parts.map(Vec::len);
    ensure!(lengths == [rows; 3], Method, "gave {lengths:?} means and variances for {rows} rows");
    ensure!(parts.into_iter().flatten().all(|value| value.is_finite()), Method, "predicted a value that is not finite");
    let is_positive = variance.iter().all(|&latent| latent >= 0.0) && noisy_variance.iter().all(|&noisy| noisy > 0.0);
    ensure!(is_positive, Method, "predicted a negative variance, or none for an observation");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calibration_counts_targets_inside_each_interval() {
        let prediction = Prediction { mean: vec![1.0; 4], variance: vec![1.0; 4], noisy_variance: vec![4.0; 4] };
        // These lie at the ends of the central 7.97%, 38.3%, 68.3% and 95.4% intervals.
        let curve = calibration(&prediction, &[1.2, 0.0, 3.0, -3.0]);
        let shares = [1, 2, 7, 8, 13, 14, 19].map(|step| curve[step].1);
        assert_eq!(shares, [0.0, 0.25, 0.25, 0.5, 0.5, 0.75, 0.75]);
    }
}
