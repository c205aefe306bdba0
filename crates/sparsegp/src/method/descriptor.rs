//! The descriptor of a method, and the types of its fields.

use sparsegp_core::Result;
use sparsegp_core::learn::Evaluation;
use sparsegp_kernel::{AnyKernel, Family};
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::training::Training;
use sparsegp_model::{Cost, Estimator};

use super::{Method, OptionDescriptor};
use crate::model::Fitted;
use crate::{Gp, Model};

/// One method. There is no default, so that a new method states every field.
#[derive(Debug)]
pub struct MethodDescriptor {
    /// The name in configs, model files and on the command line.
    pub name: &'static str,
    /// The name in figures and tables.
    pub label: &'static str,
    /// The label under likelihoods other than the Gaussian, if it differs.
    pub non_gaussian_label: Option<&'static str>,
    /// A one-phrase description, for `--help`.
    pub summary: &'static str,
    /// What m counts; `None` if the method takes no m.
    pub size: Option<SizeParameter>,
    /// The kind of objective that the method reports.
    pub objective: ObjectiveKind,
    /// The supported likelihoods, input layouts and operations.
    pub capabilities: Capabilities,
    /// The method-specific options, in the order in which labels name them.
    pub options: &'static [OptionDescriptor],
    /// The kind of model that it makes; `None` for `auto`, which delegates to other methods.
    pub engine: Option<Engine>,
    /// The first version of the model file format that has the method.
    pub format_version: u16,
    /// Whether a sweep whose config names no methods runs it.
    pub is_sweep_default: bool,
    /// The index in the palette of plots; `None` takes the next one that is free in each figure.
    pub plot_style: Option<usize>,
    /// The estimator for checked settings.
    pub build: fn(&Gp) -> Result<Box<dyn DynEstimator>>,
    /// The estimated operations and memory for a row count and an input count.
    pub cost: fn(&Gp, (usize, usize)) -> Cost,
}

impl MethodDescriptor {
    /// The descriptor of the option `name`, if the method has it.
    pub fn get_option(&self, name: &str) -> Option<&'static OptionDescriptor> {
        self.options.iter().find(|option| option.name == name)
    }

    /// The values of m that a sweep runs by default; `None` if m does not set its accuracy.
    pub fn sweep_grid(&self) -> Option<SweepGrid> {
        self.size?.sweep_grid
    }

    /// The label under a likelihood.
    pub fn get_label(&self, likelihood: &AnyLikelihood) -> &'static str {
        self.non_gaussian_label.filter(|_| !likelihood.is_gaussian()).unwrap_or(self.label)
    }
}

/// The meaning of a method's m.
#[derive(Clone, Copy, Debug)]
pub struct SizeParameter {
    /// What m counts, as a plural noun.
    pub counts: &'static str,
    /// Whether an m above the number of rows is of no further use.
    pub is_limited_by_rows: bool,
    /// The default values in a sweep; `None` if m sets only the speed.
    pub sweep_grid: Option<SweepGrid>,
}

/// Values of m that double from `first` up to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SweepGrid {
    /// The smallest.
    pub first: usize,
    /// The largest.
    pub last: usize,
}

impl SweepGrid {
    /// The grid for a rank or a number of rows.
    pub const RANKS: Self = Self { first: 16, last: 2048 };
    /// The grid for a number of neighbors.
    pub const NEIGHBORS: Self = Self { first: 4, last: 256 };

    /// The values for `row_count` rows: up to a quarter of them or, if there are under 128, from 2 up to half.
    pub fn list_sizes(self, row_count: usize) -> Vec<usize> {
        let (first, last) =
            if row_count >= 128 { (self.first, (row_count / 4).min(self.last)) } else { (2, (row_count / 2).max(2)) };
        std::iter::successors(Some(first), |m| Some(2 * m)).take_while(|&m| m <= last).collect()
    }
}

/// What [`Report::objective`](crate::Report::objective) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectiveKind {
    /// The log marginal likelihood.
    Exact,
    /// The same, with a standard error where it is estimated from random probes.
    Stochastic,
    /// The log marginal likelihood of a subset of the rows, which is not comparable with the others.
    Subset,
    /// A lower bound on the log marginal likelihood.
    LowerBound,
    /// The log marginal likelihood of an approximate model.
    Approximate,
    /// There is none, as in sampling.
    None,
}

impl ObjectiveKind {
    /// Returns true if the method is the exact GP on all rows, however that is computed.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact | Self::Stochastic)
    }
}

/// The likelihoods that a method takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likelihoods {
    /// The Gaussian alone.
    Gaussian,
    /// The Gaussian, and those with one latent function and a log-concave density: logit, probit and those of counts.
    LogConcave,
    /// Every likelihood.
    Any,
}

impl Likelihoods {
    /// Returns true if `likelihood` is among them.
    pub fn include(self, likelihood: &AnyLikelihood) -> bool {
        match self {
            Self::Gaussian => likelihood.is_gaussian(),
            Self::LogConcave => likelihood.has_gaussian_sites(),
            Self::Any => true,
        }
    }
}

/// The structure that a method needs in its training inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputLayout {
    /// None.
    Any,
    /// Cells of a grid, which may have gaps.
    Grid,
    /// One input, with any values.
    OneInput,
    /// One evenly spaced input, which may have gaps.
    Series,
}

/// The likelihoods, input layouts and operations that a method supports. The conformance suite holds every method to its claims.
#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    /// The likelihoods that it takes.
    pub likelihoods: Likelihoods,
    /// The kernels that it refuses, which an automatic kernel then leaves out.
    pub excluded_kernels: &'static [Family],
    /// The inputs that it takes.
    pub layout: InputLayout,
    /// Whether it has inducing points or landmarks, which the user may give.
    pub inducing_points: bool,
    /// Whether its models have joint covariances, components, samples and input gradients.
    pub joint: bool,
    /// Whether rows can be added to a model, under the Gaussian likelihood.
    pub update: bool,
    /// Whether they can under its other likelihoods, where the old rows keep their sites.
    pub streaming_update: bool,
    /// Whether its models have closed-form leave-one-out, under the Gaussian likelihood.
    pub leave_one_out: bool,
    /// Whether a fit can be split among MPI ranks, under the Gaussian likelihood.
    pub mpi: bool,
    /// Whether its models, and so their files, contain training rows.
    pub stores_training_data: bool,
}

/// The kind of a fitted model, which sets how it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// [`ExactGp`](crate::ExactGp).
    Exact,
    /// [`StructuredGp`](crate::StructuredGp).
    Structured,
    /// [`StateSpaceGp`](crate::StateSpaceGp).
    StateSpace,
    /// [`LowRankGp`](crate::LowRankGp).
    LowRank,
    /// [`VecchiaGp`](crate::VecchiaGp).
    Vecchia,
    /// [`LatentGp`](crate::LatentGp).
    Latent,
    /// [`NutsGp`](crate::NutsGp).
    Nuts,
}

/// The part of [`Estimator`] that differs between methods, as a trait object.
pub trait DynEstimator {
    /// See [`Estimator::default_kernel`].
    fn default_kernel(&self, inputs: usize) -> AnyKernel;

    /// See [`Estimator::differentiate`].
    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation>;

    /// See [`Estimator::train`].
    fn train(&self, training: &mut Training<'_>) -> Result<Model>;
}

struct NamedEstimator<E>(Method, E);

impl<E: Estimator<Fitted: Into<Fitted>>> DynEstimator for NamedEstimator<E> {
    fn default_kernel(&self, inputs: usize) -> AnyKernel {
        self.1.default_kernel(inputs)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.1.differentiate(training)
    }

    fn train(&self, training: &mut Training<'_>) -> Result<Model> {
        Ok(Model::new(self.0, self.1.train(training)?.into()))
    }
}

/// The result of [`MethodDescriptor::build`], for the estimator that implements the method of `gp`.
pub(super) fn wrap_estimator<E>(gp: &Gp, estimator: E) -> Result<Box<dyn DynEstimator>>
where
    E: Estimator<Fitted: Into<Fitted>> + 'static,
{
    Ok(Box::new(NamedEstimator(gp.method, estimator)))
}

/// Applies a builder method if its option is set.
pub(super) fn apply_option<E, T>(estimator: E, value: Option<T>, set: impl FnOnce(E, T) -> E) -> E {
    match value {
        Some(value) => set(estimator, value),
        None => estimator,
    }
}
