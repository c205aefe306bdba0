//! One model of one target, and the penalty for its complexity.

use sparsegp_core::{LogNormal, Param, Parameters, Result, Role};
use sparsegp_kernel::{AnyKernel, Family, Linear, Matern12, Matern32, Matern52, Periodic, Rbf};
use sparsegp_model::Prior;
use sparsegp_model::training::{ScreeningSet, Training};
use sparsegp_model::transform::{Transform, Transforms};

use super::choices::Scope;

/// The radial kernels, from rough to smooth.
pub const SMOOTHNESS: [Family; 4] = [Family::Matern12, Family::Matern32, Family::Matern52, Family::Rbf];
/// The nats by which another smoothness must beat Matérn 5/2.
const SMOOTHNESS_PENALTY: f64 = 1.5;
/// The nats for each lengthscale that is learnt by itself, where rows are few for each.
const SEPARATE_LENGTHSCALE_PENALTY: f64 = 0.25;
/// The lengthscale of a cycle. A narrower one correlates only equal inputs, and a wider one stands in for a trend.
const MIN_CYCLE_LENGTHSCALE: f64 = 0.1;
const MAX_CYCLE_LENGTHSCALE: f64 = 4.0;
/// A weak prior on the noise over the target's variance. On a few rows the evidence can be flat all the way to no noise.
const NOISE_PRIOR: LogNormal = LogNormal { median: 0.03, sigma: 5.0 };

pub fn is_radial(family: Family) -> bool {
    SMOOTHNESS.contains(&family) || family == Family::RationalQuadratic
}

/// One term of a kernel's sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// The user's kernel.
    Given,
    /// A kernel of the distance over all inputs.
    Radial(Family),
    /// A plane, with one variance for the slopes of all standardized inputs.
    Trend,
    /// A cycle along one input, whose shape may drift.
    Cycle { input: usize, period: f64 },
}

impl Term {
    fn build_kernel(self, given: &AnyKernel) -> AnyKernel {
        match self {
            Self::Given => given.clone(),
            Self::Radial(Family::Matern12) => Matern12::default().into(),
            Self::Radial(Family::Matern32) => Matern32::default().into(),
            Self::Radial(Family::Rbf) => Rbf::default().into(),
            Self::Radial(_) => Matern52::default().into(),
            Self::Trend => Linear::default().into(),
            Self::Cycle { input, period } => {
                (Matern32::default() * Periodic::default().period([period]).variance(Param::fixed(1.0))).on([input])
            }
        }
    }

    fn count_params(self, inputs: usize) -> usize {
        match self {
            Self::Given => 0,
            Self::Radial(_) => inputs + 1,
            Self::Trend => inputs,
            Self::Cycle { .. } => 5,
        }
    }
}

/// The discrete choices of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Structure {
    pub transforms: Transforms,
    /// The first is [`Term::Given`] or [`Term::Radial`].
    pub terms: Vec<Term>,
    /// Whether the standardized inputs share a lengthscale.
    pub is_isotropic: bool,
}

impl Structure {
    /// Where a search begins: Matérn 5/2, or the user's kernel.
    pub fn new(transforms: Transforms, scope: Scope) -> Self {
        let term = if scope.kernel { Term::Radial(Family::Matern52) } else { Term::Given };
        Self { transforms, terms: vec![term], is_isotropic: false }
    }

    /// The prior for latent `rows`, at its starting values.
    pub fn build_prior(&self, rows: &ScreeningSet, training: &Training<'_>) -> Result<Prior> {
        let (settings, data) = (training.settings, rows.data());
        let kernels = self.terms.iter().map(|term| term.build_kernel(&settings.prior.kernel));
        let (mut given, noise_floor) = (settings.prior.clone(), settings.learning.noise_floor);
        given.kernel = kernels.reduce(|sum, kernel| sum + kernel).unwrap_or_default();
        let mut prior = given.resolve_with_floor(data, noise_floor, training.run())?;
        prior.shrink_lengthscales(&given.kernel, data.rows());
        if self.terms[0] != Term::Given && !given.noise.is_set() {
            prior.noise =
                prior.noise.with_prior(LogNormal { median: NOISE_PRIOR.median * prior.noise.typical(), ..NOISE_PRIOR });
        }
        let mut params = prior.params_mut().into_iter();
        for term in &self.terms {
            for param in params.by_ref().take(term.count_params(data.inputs())) {
                if *term == Term::Trend || self.is_isotropic && param.role() == Role::Lengthscale {
                    param.set_pooling(f64::INFINITY);
                } else if param.role() == Role::Shape {
                    param.set_floor(MIN_CYCLE_LENGTHSCALE);
                    param.set_upper_bound(MAX_CYCLE_LENGTHSCALE);
                }
                if let (Term::Cycle { period, .. }, Role::Lengthscale) = (term, param.role()) {
                    // A shape that drifts within one period does not repeat.
                    param.set_floor(*period);
                }
            }
        }
        Ok(prior)
    }

    /// The nats that its evidence on `row_count` rows must pay: half the logarithm of that for each further parameter.
    pub fn compute_penalty(&self, prior: &Prior, row_count: f64) -> f64 {
        let (per_param, inputs) = (0.5 * row_count.ln(), prior.count_distinct_inputs() as f64);
        let penalize_term = |(index, term): (usize, &Term)| match (index, term) {
            (0, Term::Given | Term::Radial(Family::Matern52)) => 0.0,
            (0, _) => SMOOTHNESS_PENALTY,
            // The search over frequencies counts as two more parameters.
            (_, Term::Cycle { .. }) => 6.0 * per_param,
            (_, Term::Radial(_)) if !self.is_isotropic => (inputs + 1.0) * per_param,
            (_, Term::Radial(_)) => 2.0 * per_param,
            _ => per_param + 1.0,
        };
        let penalize_transform =
            |transform: &Transform| if *transform == Transform::Identity { 0.0 } else { per_param + 1.0 };
        let shift =
            if matches!(self.transforms.targets[0], Transform::Log(shift) if shift > 0.0) { per_param } else { 0.0 };
        let learnt = prior.params().into_iter().filter(|param| param.is_independent());
        let pooling = learnt.map(Param::pooling).filter(|weight| weight.is_finite());
        self.terms.iter().enumerate().map(penalize_term).sum::<f64>()
            + self.transforms.inputs.iter().chain(&self.transforms.targets).map(penalize_transform).sum::<f64>()
            + shift
            + SEPARATE_LENGTHSCALE_PENALTY * pooling.sum::<f64>()
    }
}

/// A structure with its hyperparameters.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub structure: Structure,
    /// The latent rows.
    pub rows: ScreeningSet,
    pub prior: Prior,
    /// The log evidence of the targets in their own units, less the penalty; minus infinity until it is evaluated.
    pub score: f64,
}

impl Candidate {
    /// Starts each parameter that `earlier` also has at the same multiple of its typical value.
    pub fn inherit_values(mut self, earlier: &Self) -> Self {
        let inherit = |param: &mut Param, earlier: &Param| {
            let ratio = if param.role() == Role::Period { 1.0 } else { param.typical() / earlier.typical() };
            if !param.is_fixed() && !earlier.is_fixed() {
                param.set(earlier.value() * ratio);
            }
        };
        let pairs = self.prior.kernel.params_mut().into_iter().zip(earlier.prior.kernel.params());
        pairs.for_each(|(param, earlier)| inherit(param, earlier));
        inherit(&mut self.prior.noise, &earlier.prior.noise);
        self
    }

    /// Changes each free parameter of one term that has `role`, given its value and its typical one.
    pub fn adjust(mut self, term: usize, role: Role, change: impl Fn(f64, f64) -> f64) -> Self {
        let inputs = self.prior.input_std().len();
        let mut counts = self.structure.terms.iter().map(|term| term.count_params(inputs));
        let (start, count) = (counts.by_ref().take(term).sum(), counts.next().unwrap_or(0));
        let params = self.prior.params_mut().into_iter().skip(start).take(count);
        for param in params.filter(|param| param.role() == role && !param.is_fixed()) {
            param.set(change(param.value(), param.typical()));
        }
        self
    }
}
