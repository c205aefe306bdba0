#![doc = include_str!("../README.md")]

mod basis;
mod basis_functions;
mod classes;
pub mod conditionals;
pub mod dense;
mod duplicates;
mod estimator;
mod groups;
pub mod likelihood;
mod paths;
mod posterior;
mod prediction;
pub mod predictor;
mod prior;
mod pseudo_targets;
pub mod record;
mod report;
mod settings;
mod shrinkage;
pub mod sine;
pub mod statistics;
pub mod training;
pub mod transform;
mod validation;

pub use basis::Basis;
pub use basis_functions::BasisFunctions;
pub use classes::{CalibrationBin, ClassPrediction, ClassScores, Labels};
pub use dense::{DenseEvidence, DenseSolution, EvidenceTerms};
pub use estimator::{Cost, Estimator};
pub use groups::{InputGroups, pool_replicates, row_key};
pub use paths::{PathUpdate, Paths, PriorPaths, draw_normals};
pub use posterior::{Component, Posterior, Queries, TargetGradients};
pub use prediction::{Prediction, ScoredForecast, Scores};
pub use predictor::{Gradients, Predictor};
pub use prior::Prior;
pub use report::{Bracket, Growth, GrowthEnd, Report};
pub use settings::{Learning, Settings, Size};
pub use validation::{GroupFit, HeldOut, Hyperparameters, leave_groups_out, over_folds};

/// What a user of any method needs: kernels, means, the [`Estimator`] trait and the results.
pub mod prelude {
    pub use sparsegp_core::faer::{self, Mat, MatRef};
    pub use sparsegp_core::learn::Stop;
    pub use sparsegp_core::{
        AsMatrix, Checkpoint, Communicator, Data, Error, LogNormal, Mean, MeanFunction, Observer, Param, Progress,
        Reduce, Run,
    };
    pub use sparsegp_kernel::{
        AnyKernel, Constant, Kernel, Linear, Matern12, Matern32, Matern52, PerInput, Periodic, RationalQuadratic, Rbf,
        White, parse_kernel, parse_kernel_with_names,
    };

    pub use crate::likelihood::{
        self, AnyLikelihood, Forecast, Gaussian, Likelihood, Logit, NegativeBinomial, Poisson, Probit, Softmax,
        StudentT,
    };
    pub use crate::{
        Bracket, ClassPrediction, ClassScores, Component, Cost, Estimator, Growth, GrowthEnd, HeldOut, Hyperparameters,
        Labels, Learning, Paths, Posterior, Prediction, Prior, Queries, Report, ScoredForecast, Scores, Settings, Size,
        TargetGradients,
    };
}
