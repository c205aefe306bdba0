//! The log marginal likelihood of a sine basis, and its gradient, from sums that outlast a step of learning.
//!
//! With the squared amplitudes Sⱼ, ∂F/∂log Sⱼ = ½ (wⱼ² − 1 + B⁻¹ⱼⱼ) for each target.

use sparsegp_core::blocks::in_pool;
use sparsegp_core::faer::{Mat, Par};
use sparsegp_core::learn::Objective;
use sparsegp_core::linalg::{add_row_dots, column_dot, matmul, mirror_upper};
use sparsegp_core::{Data, Param, Parameters, Result, Run};
use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::Prior;
use sparsegp_model::sine::{SineBasis, SineFeatures};
use sparsegp_model::training::{ModelObjective, Snapshot};

use super::sums::{estimate_pass_operations, scale_sums, sum_rows};
use crate::engine::{Solution, SufficientStatistics, check_noise, compute_row_noise};

/// The noise variance that all rows share, with that of any white kernel.
pub(super) fn get_shared_noise(prior: &Prior) -> f64 {
    prior.noise_at(Mat::zeros(1, prior.input_std().len()).as_ref())[0]
}

/// Returns true if rows have noise of their own. The sums then change with the shared noise.
pub(super) fn has_known_noise(data: Data<'_>) -> bool {
    !data.communicator().all(data.noise().is_none())
}

/// About the operations of a value and gradient, with any passes that they need.
pub(super) fn estimate_step_operations(prior: &Prior, data: Data<'_>, size: usize) -> f64 {
    let passes = if data.noise().is_some() && !prior.noise.is_fixed() { 2.0 } else { 0.0 };
    let pass_operations = estimate_pass_operations((data.total_rows(), data.inputs()), size);
    (size as f64).powi(2) * (size as f64 + 100.0) + passes * pass_operations
}

/// Sums of the unscaled functions, with the shared noise that they hold for.
#[derive(Debug, Default)]
struct CachedSums(Option<(f64, SufficientStatistics)>);

impl CachedSums {
    fn get(&mut self, noise: f64, sum: impl FnOnce() -> Result<SufficientStatistics>) -> Result<&SufficientStatistics> {
        let cached = self.0.take().filter(|cached| cached.0 == noise);
        Ok(&self.0.insert(cached.map_or_else(|| sum().map(|sums| (noise, sums)), Ok)?).1)
    }
}

/// The objective of one basis. It caches sums, so every call must be given the same rows.
#[derive(Debug)]
pub(super) struct SineEvidence {
    pub prior: Prior,
    pub basis: SineBasis,
    /// The nats subtracted for each unit of the rows' mean ratio of residual variance to noise.
    pub penalty_weight: f64,
    /// With the weights 1/λᵢ and, for the gradient under known noise, 1/λᵢ².
    sums: [CachedSums; 2],
}

impl SineEvidence {
    pub fn new(prior: Prior, basis: SineBasis, penalty_weight: f64) -> Self {
        Self { prior, basis, penalty_weight, sums: Default::default() }
    }

    pub fn build_features(&self) -> Result<SineFeatures> {
        Ok(SineFeatures::new(self.basis.clone(), DensityTerm::list(&*self.prior.kernel, self.basis.intervals.len())?))
    }

    /// The statistics of `features` with each noise variance raised to `exponent`, which is 1 or 2.
    pub fn compute_statistics(
        &mut self,
        features: &SineFeatures,
        data: Data<'_>,
        exponent: usize,
        run: &Run,
    ) -> Result<SufficientStatistics> {
        let (model, cache) = ((&self.basis, &self.prior), &mut self.sums[exponent - 1]);
        let (noise, raise) = (get_shared_noise(&self.prior), |variance: f64| variance.powi(exponent as i32));
        let (sums, noise_factor) = if has_known_noise(data) {
            let compute_variances =
                |block: Data<'_>| Ok(compute_row_noise(model.1, block)?.into_iter().map(raise).collect());
            (cache.get(noise, || sum_rows(model, data, &compute_variances, run))?, 1.0)
        } else {
            check_noise(&[noise])?;
            (cache.get(1.0, || sum_rows(model, data, &|block| Ok(vec![1.0; block.rows()]), run))?, raise(noise))
        };
        Ok(scale_sums(sums, features, noise_factor, data.total_rows()))
    }

    fn write_gradient(
        &mut self,
        (features, statistics, solution): (&SineFeatures, &SufficientStatistics, &Solution),
        data: Data<'_>,
        gradient: &mut [f64],
        run: &Run,
    ) -> Result<()> {
        let (m, targets, weights) = (features.size(), data.targets() as f64, solution.weights.as_ref());
        let (row_penalty, gram) = (self.penalty_weight / data.total_rows() as f64, statistics.gram.view());
        let sum_products = |a: &Mat<f64>| (0..a.ncols()).map(|t| column_dot(a.as_ref(), weights, t)).sum::<f64>();
        let explained_variance: f64 = (0..m).map(|j| gram[(j, j)]).sum();
        let precision_sum = (statistics.residual_variance + explained_variance) / features.prior_variance();
        // The diagonal of B⁻¹, and for Λ⁻²: the sums of squared errors, of leverages and of residual variances.
        let mut weight_variances = vec![0.0; m];
        let [squares, leverage, residual_variance] = if has_known_noise(data) {
            let (squared, covariance) =
                (self.compute_statistics(features, data, 2, run)?, solution.precision.inverse());
            weight_variances = (0..m).map(|j| covariance[(j, j)]).collect();
            let mut gram = squared.gram.view().to_owned();
            mirror_upper(gram.as_mut());
            let fitted = matmul(gram.as_ref(), weights, Par::Seq);
            [
                squared.residual_sum_of_squares - 2.0 * sum_products(&squared.projected) + sum_products(&fitted),
                (0..m).map(|j| column_dot(gram.as_ref(), covariance.as_ref(), j)).sum(),
                squared.residual_variance,
            ]
        } else {
            let inverse_factor = solution.precision.inverse_upper();
            add_row_dots(&mut weight_variances, inverse_factor.view(), inverse_factor.view(), 1.0);
            [
                statistics.residual_sum_of_squares - sum_products(&statistics.projected) - weights.squared_norm_l2(),
                m as f64 - weight_variances.iter().sum::<f64>(),
                statistics.residual_variance,
            ]
            .map(|sum| sum / get_shared_noise(&self.prior))
        };
        let differentiate = |j: usize| {
            0.5 * (weights.row(j).squared_norm_l2() - targets * (1.0 - weight_variances[j]))
                + row_penalty * gram[(j, j)]
        };
        gradient.fill(0.0);
        features.log_power_vjp(&(0..m).map(differentiate).collect::<Vec<_>>(), gradient);
        for term in features.terms() {
            gradient[term.variance_index] -= row_penalty * term.variance * precision_sum;
        }
        let d_noise = 0.5 * (squares + targets * (leverage - precision_sum)) + row_penalty * residual_variance;
        self.prior.noise_vjp(Mat::zeros(1, data.inputs()).as_ref(), &[d_noise], gradient);
        data.communicator().broadcast(gradient);
        Ok(())
    }
}

impl Parameters for SineEvidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for SineEvidence {
    fn take_snapshot(&self) -> Snapshot {
        (&self.prior).into()
    }
}

impl Objective for SineEvidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        in_pool(self.operations(data), || {
            let features = self.build_features()?;
            let statistics = self.compute_statistics(&features, data, 1, run)?;
            let solution = data.communicator().synchronize_error(statistics.solve(run))?;
            if let Some(gradient) = gradient {
                self.write_gradient((&features, &statistics, &solution), data, gradient, run)?;
            }
            let mut value =
                solution.objective - self.penalty_weight * statistics.residual_variance / data.total_rows() as f64;
            data.communicator().broadcast([&mut value]);
            Ok(value)
        })
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        estimate_step_operations(&self.prior, data, self.basis.indices.len())
    }
}

#[cfg(test)]
mod tests {
    use sparsegp_kernel::parse_kernel;

    use super::super::layout::{Layout, measure_ranges};
    use super::*;

    /// Only learning uses the penalty, so no public objective shows its gradient.
    #[test]
    fn the_penalized_gradient_matches_differences() {
        let x = Mat::from_fn(90, 2, |i, k| ((i * i + 3 * k * i) as f64).sin());
        let y = Mat::from_fn(90, 2, |i, t| (3.0 * x[(i, t)]).sin() + 0.3 * (i as f64).cos());
        let known: Vec<f64> = (0..90).map(|i| 0.02 * f64::from(i % 5)).collect();
        let kernel = "matern32(lengthscale=[0.4, 0.7]) + rbf(lengthscale=0.9) + matern12[1] + constant + white";
        let (plain, run) = (Data::new(&x, &y).unwrap(), Run::default());
        for data in [plain, plain.with_noise(&known).unwrap()] {
            let prior = Prior::new(parse_kernel(kernel).unwrap()).resolve(data).unwrap();
            let terms = DensityTerm::list(&*prior.kernel, 2).unwrap();
            let layout = Layout { terms: &terms, ranges: &measure_ranges(data), boundary_factor: None };
            let mut evidence = SineEvidence::new(prior, layout.build_features(80).0.basis().clone(), 10.0);
            for (index, found) in evidence.value_and_gradient(data, &run).unwrap().1.into_iter().enumerate() {
                let value = evidence.params()[index].value();
                let [above, below, _] = [1e-5, -1e-5, 0.0_f64].map(|step| {
                    evidence.params_mut()[index].set(value * step.exp());
                    evidence.evaluate(data, None, &run).unwrap()
                });
                let expected = (above - below) / 2e-5;
                assert!((found - expected).abs() < 1e-6, "parameter {index}: {found}, expected {expected}");
            }
        }
    }
}
