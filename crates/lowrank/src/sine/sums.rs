//! The passes over the rows.

use sparsegp_core::blocks::{blocks_of, map_reduce_rows};
use sparsegp_core::linalg::{column_mut, scale_rows, trace};
use sparsegp_core::{Data, Result, Run};
use sparsegp_model::sine::{MAX_INPUTS, SineBasis, SineFeatures};
use sparsegp_model::{Basis, Prior};

use super::moments::Moments;
use crate::LowRankGp;
use crate::engine::{Scratch, SufficientStatistics, compute_row_noise, sum_log_variances};

/// The rows for each function from which inverting B is worth while.
const MIN_ROWS_PER_FUNCTION: usize = 4;
/// The most rounding error in a leverage over the noise, by a worst-case estimate, for which B may be inverted.
const MAX_LEVERAGE_ERROR: f64 = 1e-3;

/// The noise variance of each row of a block.
pub(super) type Variances<'a> = &'a (dyn Fn(Data<'_>) -> Result<Vec<f64>> + Sync);

/// About the operations of one pass over `row_count` rows of `inputs` inputs.
pub(super) fn estimate_pass_operations((row_count, inputs): (usize, usize), size: usize) -> f64 {
    row_count as f64 * size as f64 * f64::from(8 << inputs.min(MAX_INPUTS))
}

/// The statistics of the unscaled functions, on all cores and ranks. Their `residual_variance` is Σ 1/λᵢ.
pub(super) fn sum_rows(
    (basis, prior): (&SineBasis, &Prior),
    data: Data<'_>,
    compute_variances: Variances<'_>,
    run: &Run,
) -> Result<SufficientStatistics> {
    let (m, zeros) = (basis.indices.len(), Moments::zeros(basis, data.targets()));
    let sum_partition = |rows: std::ops::Range<usize>| {
        let (mut moments, direct_size) = (zeros.clone(), if zeros.is_some() { 0 } else { m });
        let (mut statistics, mut scratch) =
            (SufficientStatistics::zeros(direct_size, data.targets()), Scratch::new(rows.len(), direct_size));
        for block in blocks_of(rows).map(|rows| data.block(rows)) {
            run.check()?;
            let (variances, mut residual) = (compute_variances(block)?, prior.mean.residual(block));
            let roots: Vec<f64> = variances.iter().map(|variance| variance.sqrt().recip()).collect();
            let precisions: Vec<f64> = roots.iter().map(|root| root * root).collect();
            statistics.log_variance += sum_log_variances(&variances);
            statistics.residual_variance += precisions.iter().sum::<f64>();
            scale_rows(residual.as_mut(), &roots);
            if let Some(moments) = &mut moments {
                statistics.residual_sum_of_squares += residual.squared_norm_l2();
                scale_rows(residual.as_mut(), &roots);
                moments.add_rows(block.x(), &precisions, residual.as_ref());
            } else {
                let mut values = scratch.block(block.rows());
                basis.evaluate(block.x(), &vec![1.0; m], values.as_mut());
                scale_rows(values.as_mut(), &roots);
                statistics.add_rows(values.as_ref(), residual.as_ref(), 1.0);
            }
        }
        Ok((statistics, moments))
    };
    let operations = estimate_pass_operations((data.rows(), data.inputs()), m);
    let (mut statistics, moments) = map_reduce_rows(data.rows(), operations, sum_partition, |own, other| {
        own.0.scale_and_add(1.0, &other.0, 1.0);
        own.1.iter_mut().zip(other.1).for_each(|(own, other)| own.merge(other));
    })?;
    if let Some(moments) = moments {
        let SufficientStatistics { gram, projected, .. } = SufficientStatistics::zeros(m, data.targets());
        statistics = SufficientStatistics { gram, projected, ..statistics };
        moments.add_to(&mut statistics);
    }
    statistics.add_ranks(data.communicator());
    Ok(statistics)
}

/// The statistics of `features` from the [sums](sum_rows) over `row_count` rows, with every λᵢ times `noise_factor`.
pub(super) fn scale_sums(
    sums: &SufficientStatistics,
    features: &SineFeatures,
    noise_factor: f64,
    row_count: usize,
) -> SufficientStatistics {
    let (amplitudes, precision, mut statistics) = (features.amplitudes(), noise_factor.recip(), sums.clone());
    let mut gram = statistics.gram.view_mut();
    for (j, amplitude) in amplitudes.iter().enumerate() {
        let scale = precision * amplitude;
        column_mut(&mut gram, j)[..=j].iter_mut().zip(amplitudes).for_each(|(entry, other)| *entry *= scale * other);
        statistics.projected.row_mut(j).iter_mut().for_each(|entry| *entry *= scale);
    }
    statistics.log_variance += row_count as f64 * noise_factor.ln();
    statistics.residual_sum_of_squares *= precision;
    statistics.residual_variance =
        (features.prior_variance() * precision * sums.residual_variance - trace(statistics.gram.view())).max(0.0);
    statistics
}

/// The statistics of `data` under `prior`, for which `features` are scaled.
pub(crate) fn compute_statistics(
    features: &SineFeatures,
    prior: &Prior,
    data: Data<'_>,
    run: &Run,
) -> Result<SufficientStatistics> {
    let sums = sum_rows((features.basis(), prior), data, &|block| compute_row_noise(prior, block), run)?;
    Ok(scale_sums(&sums, features, 1.0, data.total_rows()))
}

impl LowRankGp {
    /// The leverage A(x) B⁻¹ A(x)ᵀ as a quadratic form that takes O(m) a row, if the basis is sines and that is both
    /// faster and accurate for rows of this `noise`.
    pub(crate) fn build_leverage_form(&self, noise: &[f64]) -> Option<Moments<'_>> {
        let Basis::Sine(features) = self.basis() else { return None };
        let signal_to_noise = features.prior_variance() / noise.iter().copied().fold(f64::INFINITY, f64::min);
        let error = f64::EPSILON * (self.size() as f64 + trace(self.statistics.gram.view())) * signal_to_noise;
        if noise.len() < MIN_ROWS_PER_FUNCTION * self.size() || error > MAX_LEVERAGE_ERROR {
            return None;
        }
        let (mut form, amplitudes) = (Moments::zeros(features.basis(), 0)?, features.amplitudes());
        let covariance = self.precision().inverse();
        form.add_quadratic_form(|i, j| amplitudes[i] * covariance[(i, j)] * amplitudes[j]);
        Some(form)
    }
}
