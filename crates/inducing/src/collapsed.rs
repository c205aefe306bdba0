//! The methods whose weights are integrated out in closed form. They differ only in their [`Approximation`].

use sparsegp_core::Result;
use sparsegp_core::learn::Evaluation;
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::{Approximation, BasisConfig, LowRankGp, LowRankTrainer, Placement, Points, Select, WithPoints};
use sparsegp_model::training::Training;
use sparsegp_model::{Estimator, Settings};

pub(crate) fn default_points() -> Points {
    Points::new(Select::KMeans, Placement::Optimize)
}

macro_rules! collapsed_method {
    ($(#[$doc:meta])* $name:ident = $approximation:expr) => {
        $(#[$doc])*
        ///
        /// By default m is automatic, and the points start from k-means and are optimised; see [`WithPoints`].
        #[derive(Clone, Debug)]
        pub struct $name {
            settings: Settings,
            points: Points,
            approximation: Approximation,
        }

        impl $name {
            /// The method with this kernel.
            pub fn new(kernel: impl Into<AnyKernel>) -> Self {
                Settings::new(kernel).into()
            }

            fn build_trainer(&self) -> LowRankTrainer<'_> {
                LowRankTrainer { approximation: self.approximation, basis: BasisConfig::Points(&self.points) }
            }
        }

        impl From<Settings> for $name {
            fn from(settings: Settings) -> Self {
                Self { settings, points: default_points(), approximation: $approximation }
            }
        }

        impl WithPoints for $name {
            fn points_mut(&mut self) -> &mut Points {
                &mut self.points
            }
        }

        impl Estimator for $name {
            type Fitted = LowRankGp;

            sparsegp_model::settings_accessors!();

            fn splits_rows(&self) -> bool {
                true
            }

            fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
                LowRankGp::condition(&self.build_trainer().learn(training)?, training, true)
            }

            fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
                self.build_trainer().differentiate(training)
            }
        }
    };
}

collapsed_method! {
    /// The variational free energy method (Titsias 2009), also called SGPR. With Q = K_fu K_uu⁻¹ K_uf and noise s,
    /// it maximises the lower bound log N(y | Q + sI) − trace(K − Q)/2s, in 3 to 6 nm² operations a step.
    Vfe = Approximation::Vfe
}

collapsed_method! {
    /// VFE with the tighter bound of 2025, log N(y | Q + sI) − ½ Σ log(1 + (K − Q)ᵢᵢ/s), which overestimates
    /// the noise less. It predicts as VFE does, and takes 7nm² operations a step.
    VfeTight = Approximation::VfeTight
}

collapsed_method! {
    /// The fully independent training conditional (Snelson and Ghahramani 2006): log N(y | Q + diag(K − Q) + sI),
    /// in 7nm² operations a step. It is no bound, and often drives the noise to its floor.
    Fitc = Approximation::Fitc
}

collapsed_method! {
    /// The deterministic training conditional (Seeger et al. 2003): log N(y | Q + sI), at VFE's cost. It is no
    /// bound, and can overfit when the points are optimised.
    Dtc = Approximation::Dtc
}

collapsed_method! {
    /// Power expectation propagation (Bui, Yan and Turner 2017), which runs from VFE at power 0 to FITC at power 1,
    /// in 7nm² operations a step.
    PowerEp = Approximation::PowerEp(0.5)
}

impl PowerEp {
    /// Sets the power, above 0 and at most 1. The default is 0.5.
    pub fn power(self, power: f64) -> Self {
        Self { approximation: Approximation::PowerEp(power), ..self }
    }
}
