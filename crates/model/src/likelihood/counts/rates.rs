//! Rough log rates of counts, for starting values. Without `exposure`, that of every row is 1.

use sparsegp_core::faer::Mat;

fn get_exposure(exposure: Option<&[f64]>, row: usize) -> f64 {
    exposure.map_or(1.0, |exposure| exposure[row])
}

fn sum_exposure(exposure: Option<&[f64]>, row_count: usize) -> f64 {
    exposure.map_or(row_count as f64, |exposure| exposure.iter().sum())
}

/// The logarithm of each row's count per unit of exposure, as one column.
pub fn estimate_log_rates(y: &[f64], exposure: Option<&[f64]>) -> Mat<f64> {
    let (total_count, total_exposure) = (y.iter().sum::<f64>() + 0.5, sum_exposure(exposure, y.len()));
    Mat::from_fn(y.len(), 1, |row, _| {
        let exposure = get_exposure(exposure, row);
        // Where events are rare, a zero says that the mean is far below a half.
        let offset = (total_count * exposure / total_exposure).clamp(f64::MIN_POSITIVE, 0.5);
        (y[row] + offset).ln() - exposure.ln()
    })
}

/// The mean logarithm of the log-normal rate that would give the counts their mean and variance.
pub fn estimate_level(y: &[f64], exposure: Option<&[f64]>) -> f64 {
    let (total_count, total_exposure) = (y.iter().sum::<f64>().max(0.5), sum_exposure(exposure, y.len()));
    let means = || (0..y.len()).map(|row| total_count * get_exposure(exposure, row) / total_exposure);
    let excess = y.iter().zip(means()).map(|(y, mean)| (y - mean).powi(2)).sum::<f64>() - total_count;
    let relative_variance = excess.max(0.0) / means().map(|mean| mean * mean).sum::<f64>();
    total_count.ln() - total_exposure.ln() - 0.5 * relative_variance.ln_1p()
}
