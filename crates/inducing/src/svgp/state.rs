//! q in the coordinates of its optimizer.

use sparsegp_core::faer::Mat;
use sparsegp_core::learn::AdamMoments;
use sparsegp_core::linalg::{column, entries_mut};
use sparsegp_core::{Result, Run};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::SufficientStatistics;

use super::schedule::{Optimizer, Rates};
use super::{Elbo, Variational, natural_gradient};

pub(super) enum VariationalState {
    Natural(SufficientStatistics),
    Adam(AdamState),
}

pub(super) struct AdamState {
    mean: Mat<f64>,
    factor: Mat<f64>,
    moments: AdamMoments,
}

impl AdamState {
    fn step(&mut self, elbo: &Elbo, rate: f64) {
        let (m, d_factor) = (self.factor.nrows(), elbo.d_factor(self.factor.as_ref()));
        let mut derivatives: Vec<f64> = elbo.d_mean.col_iter().flat_map(|values| values.iter().copied()).collect();
        for j in 0..m {
            derivatives.push(d_factor[(j, j)] * self.factor[(j, j)]);
            derivatives.extend(&column(d_factor.as_ref(), j)[j + 1..]);
        }
        let mut changes = vec![0.0; derivatives.len()];
        self.moments.step(&mut changes, &derivatives, rate);
        let mut changes = changes.into_iter();
        entries_mut(&mut self.mean).zip(&mut changes).for_each(|(entry, change)| *entry += change);
        for j in 0..m {
            for (offset, (entry, change)) in
                self.factor.col_as_slice_mut(j)[j..].iter_mut().zip(&mut changes).enumerate()
            {
                *entry = if offset == 0 { *entry * change.exp() } else { *entry + change };
            }
        }
    }
}

impl VariationalState {
    /// q equal to the prior, for `m` inducing points.
    pub fn at_prior(optimizer: Optimizer, m: usize, latent_count: usize) -> Self {
        match optimizer {
            Optimizer::Natural => Self::Natural(SufficientStatistics::zeros(m, latent_count)),
            Optimizer::Adam => Self::Adam(AdamState {
                mean: Mat::zeros(m, latent_count),
                factor: Mat::identity(m, m),
                moments: AdamMoments::new(m * latent_count + m * (m + 1) / 2),
            }),
        }
    }

    pub fn to_variational(&self, run: &Run) -> Result<Variational> {
        match self {
            Self::Natural(natural) => Variational::from_natural(natural, run),
            Self::Adam(state) => Variational::from_factor(state.mean.as_ref(), state.factor.as_ref()),
        }
    }

    pub fn to_natural(&self, run: &Run) -> Result<SufficientStatistics> {
        match self {
            Self::Natural(natural) => Ok(natural.clone()),
            Self::Adam(_) => self.to_variational(run)?.to_natural(run),
        }
    }

    /// Takes one step along an estimate of the ELBO at this q.
    pub fn step(&mut self, model: &LowRank, elbo: &Elbo, rates: Rates, run: &Run) {
        match self {
            Self::Natural(natural) => natural_gradient::step(model, natural, &elbo.target, rates.natural, run),
            Self::Adam(state) => state.step(elbo, rates.adam),
        }
    }
}
