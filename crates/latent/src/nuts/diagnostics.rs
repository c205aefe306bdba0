//! Whether chains can be trusted (Gelman et al. 2013, sections 11.4 and 11.5).

use crate::sites::dot;

/// How well the chains mixed, at the worst of the latent values at the training rows and the sampled hyperparameters.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The number of chains.
    pub chains: usize,
    /// The draws kept from all chains together.
    pub draws: usize,
    /// The largest split R-hat; 1 when the chains agree.
    pub r_hat: f64,
    /// The smallest effective sample size.
    pub effective_size: f64,
    /// The kept draws whose trajectories diverged.
    pub divergences: usize,
}

impl Diagnostics {
    /// Whether R-hat is under 1.05, the effective size over 100, and at most one draw in a hundred diverged.
    pub fn converged(&self) -> bool {
        self.r_hat < 1.05 && self.effective_size > 100.0 && 100 * self.divergences <= self.draws
    }

    pub(super) fn new(chains: usize, draws: usize, divergences: usize) -> Self {
        Self { chains, draws, r_hat: 1.0, effective_size: draws as f64, divergences }
    }

    /// Takes in one more quantity, whose draws come chain after chain.
    pub(super) fn include(&mut self, values: &[f64]) {
        let length = values.len() / self.chains;
        let halves = values.chunks_exact(length).flat_map(|chain| chain.chunks_exact(length / 2).take(2));
        let (means, centred): (Vec<f64>, Vec<Vec<f64>>) = halves.map(centre).unzip();
        let (count, n) = (means.len() as f64, length / 2);
        let covariance =
            |lag: usize| centred.iter().map(|half| dot(half, &half[lag..])).sum::<f64>() / (count * (n - 1) as f64);
        let (within, deviations) = (covariance(0), centre(&means).1);
        let total = within * (n - 1) as f64 / n as f64 + dot(&deviations, &deviations) / (count - 1.0);
        if total == 0.0 {
            return;
        }
        // Geyer's rule: add pairs of autocorrelations while they are positive, and never let them rise.
        let correlation = |lag: usize| 1.0 - (within - covariance(lag)) / total;
        let pairs = (0..n / 2).map(|k| correlation(2 * k) + correlation(2 * k + 1)).take_while(|&pair| pair > 0.0);
        let sum = pairs.fold((0.0, f64::INFINITY), |(sum, least), pair| (sum + pair.min(least), pair.min(least))).0;
        self.r_hat = self.r_hat.max((total / within).sqrt().min(f64::MAX));
        self.effective_size = self.effective_size.min(count * n as f64 / (2.0 * sum - 1.0).max(1.0));
    }
}

fn centre(values: &[f64]) -> (f64, Vec<f64>) {
    let mean = values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64;
    (mean, values.iter().map(|value| value - mean).collect())
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::Diagnostics;

    fn of_autoregression(memory: f64, gap: f64) -> Diagnostics {
        let (mut random, mut state) = (sparsegp_core::Run::default().random("chains"), 0.0);
        let next = |step: usize| {
            state = memory * state + random.sample::<f64, _>(StandardNormal);
            state + gap * (step / 10_000) as f64
        };
        let mut diagnostics = Diagnostics::new(4, 40_000, 0);
        diagnostics.include(&(0..40_000).map(next).collect::<Vec<_>>());
        diagnostics
    }

    #[test]
    fn an_autoregression_has_its_known_effective_size() {
        let found = of_autoregression(0.8, 0.0);
        assert!((found.effective_size / (40_000.0 * 0.2 / 1.8) - 1.0).abs() < 0.15, "{found:?}");
        assert!(found.r_hat < 1.01 && found.converged());
    }

    #[test]
    fn chains_that_disagree_have_not_converged() {
        // The halves' means 0, 0, 1, 1, 2, 2, 3, 3 have variance 10/7.
        let found = of_autoregression(0.0, 1.0);
        assert!((found.r_hat - f64::sqrt(1.0 + 10.0 / 7.0)).abs() < 0.02 && !found.converged(), "{found:?}");
    }
}
