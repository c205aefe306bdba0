use sparsegp_core::learn::Evaluation;
use sparsegp_core::{AsMatrix, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::{
    Approximation, BasisConfig, FeatureMap, LowRankGp, LowRankTrainer, Placement, Points, Select, WithPoints,
};
use sparsegp_model::training::Training;
use sparsegp_model::{Estimator, Settings, Size};

/// The Nyström method (Williams and Seeger 2001): features k(x, Z) L⁻ᵀ on landmark rows Z, where L Lᵀ = k(Z, Z),
/// and Bayesian linear regression on them.
///
/// Its mean is ridge regression on the features, with the noise variance as the penalty. Conditioning takes 1 to
/// 2 nm² operations. By default landmarks come from randomly pivoted Cholesky, and are chosen again as the
/// hyperparameters are learnt; see [`WithPoints`].
#[derive(Clone, Debug)]
pub struct Nystrom {
    settings: Settings,
    points: Points,
    restores_prior: bool,
}

impl From<Settings> for Nystrom {
    fn from(settings: Settings) -> Self {
        Self { settings, points: Points::new(Select::RpCholesky, Placement::Reselect), restores_prior: true }
    }
}

impl Nystrom {
    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Sets the number of landmarks, m.
    pub fn landmarks(self, m: impl Into<Size>) -> Self {
        self.inducing(m)
    }

    /// Gives the variance of the regression on the features alone (the subset of regressors), which falls to zero
    /// far from the landmarks. The default is the projected-process variance, which returns to the prior there.
    pub fn feature_variance(self) -> Self {
        Self { restores_prior: false, ..self }
    }

    /// The feature map alone, with landmarks chosen among the rows of `x` and the kernel's values kept.
    pub fn feature_map(&self, x: &(impl AsMatrix + ?Sized)) -> Result<FeatureMap> {
        FeatureMap::new(&self.build_trainer(), &self.settings, x.as_matrix())
    }

    fn build_trainer(&self) -> LowRankTrainer<'_> {
        LowRankTrainer { approximation: Approximation::Dtc, basis: BasisConfig::Points(&self.points) }
    }
}

impl WithPoints for Nystrom {
    fn points_mut(&mut self) -> &mut Points {
        &mut self.points
    }
}

impl Estimator for Nystrom {
    type Fitted = LowRankGp;

    sparsegp_model::settings_accessors!();

    fn splits_rows(&self) -> bool {
        true
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
        LowRankGp::condition(&self.build_trainer().learn(training)?, training, self.restores_prior)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.build_trainer().differentiate(training)
    }
}
