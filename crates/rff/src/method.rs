use sparsegp_core::learn::Evaluation;
use sparsegp_core::{AsMatrix, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::Frequencies;
use sparsegp_lowrank::{Approximation, BasisConfig, FeatureMap, LowRankGp, LowRankTrainer};
use sparsegp_model::training::Training;
use sparsegp_model::{Estimator, Settings, Size};

/// Random Fourier features (Rahimi and Recht 2007): a cosine and a sine for each of m/2 frequencies drawn from
/// the kernel's spectrum, and Bayesian linear regression on them.
///
/// Conditioning takes nm² operations and a step of learning 3nm². Frequencies are drawn once, and rescaled as
/// the hyperparameters move. The kernel must be made of stationary kernels.
#[derive(Clone, Debug, Default)]
pub struct Rff {
    settings: Settings,
    size: Size,
    frequencies: Frequencies,
}

impl From<Settings> for Rff {
    fn from(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }
}

impl Rff {
    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Sets the number of features, m. By default it is what the budget affords, at most 2048.
    pub fn features(self, m: impl Into<Size>) -> Self {
        Self { size: m.into(), ..self }
    }

    /// Sets how frequencies are sampled. The default is orthogonal.
    pub fn frequencies(self, frequencies: Frequencies) -> Self {
        Self { frequencies, ..self }
    }

    /// The feature map alone, with the kernel's values kept. `x` gives the number of inputs and their scale.
    pub fn feature_map(&self, x: &(impl AsMatrix + ?Sized)) -> Result<FeatureMap> {
        FeatureMap::new(&self.build_trainer(), &self.settings, x.as_matrix())
    }

    fn build_trainer(&self) -> LowRankTrainer<'static> {
        LowRankTrainer { approximation: Approximation::Dtc, basis: BasisConfig::Fourier(self.size, self.frequencies) }
    }
}

impl Estimator for Rff {
    type Fitted = LowRankGp;

    sparsegp_model::settings_accessors!();

    fn splits_rows(&self) -> bool {
        true
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
        LowRankGp::condition(&self.build_trainer().learn(training)?, training, false)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.build_trainer().differentiate(training)
    }
}
