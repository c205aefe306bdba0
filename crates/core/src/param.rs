//! Single learnable numbers.

use std::ops::Range;

use crate::{Error, Result};

/// What a parameter does, which decides its bounds and how restarts vary it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A distance in input space.
    Lengthscale,
    /// A period in input space.
    Period,
    /// A signal variance.
    Variance,
    /// A noise variance, which may be zero.
    Noise,
    /// A positive number without units.
    #[default]
    Shape,
    /// A coordinate, which may have any sign. Every other role is learnt in log space.
    Location,
}

impl Role {
    /// The bounds, as multiples of a value that is typical for the data.
    fn bounds(self) -> (f64, f64) {
        match self {
            Self::Lengthscale | Self::Period => (1e-8, 1e5),
            Self::Variance => (1e-12, 1e8),
            Self::Noise => (1e-8, 1e4),
            Self::Shape => (1e-3, 1e4),
            Self::Location => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}

/// A prior under which the logarithm of a parameter is normal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LogNormal {
    /// The median, in the parameter's own units.
    pub median: f64,
    /// The standard deviation of the logarithm.
    pub sigma: f64,
}

/// One number of a model: given, or left to be started from the data; learnt, or fixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Param {
    value: Option<f64>,
    fixed: bool,
    prior: Option<LogNormal>,
    role: Role,
    bounds: (f64, f64),
    step: f64,
    typical: f64,
    pooling: f64,
    is_tied: bool,
}

impl From<f64> for Param {
    fn from(value: f64) -> Self {
        Self { value: Some(value), ..Self::default() }
    }
}

impl Param {
    /// A value that learning leaves alone.
    pub fn fixed(value: f64) -> Self {
        Self { fixed: true, ..value.into() }
    }

    /// A value with a log-normal prior, which starts at the median.
    pub fn log_normal(median: f64, sigma: f64) -> Self {
        Self::from(median).with_prior(LogNormal { median, sigma })
    }

    /// A coordinate that the optimiser moves in units of `step`.
    pub fn location(value: f64, step: f64) -> Self {
        Self { role: Role::Location, bounds: Role::Location.bounds(), step, ..value.into() }
    }

    /// Adds a prior.
    pub fn with_prior(self, prior: LogNormal) -> Self {
        Self { prior: Some(prior), ..self }
    }

    /// The value, or NaN while it is unset.
    pub fn value(&self) -> f64 {
        self.value.unwrap_or(f64::NAN)
    }

    /// Whether it has a value yet.
    pub fn is_set(&self) -> bool {
        self.value.is_some()
    }

    /// Changes the value.
    pub fn set(&mut self, value: f64) {
        self.value = Some(value);
    }

    /// Whether learning leaves it alone.
    pub fn is_fixed(&self) -> bool {
        self.fixed
    }

    /// Keeps learning from changing it.
    pub fn fix(&mut self) {
        self.fixed = true;
    }

    /// Its prior.
    pub fn prior(&self) -> Option<LogNormal> {
        self.prior
    }

    /// Its role, known once it is resolved.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The range within which it is learnt, known once it is resolved.
    pub fn bounds(&self) -> (f64, f64) {
        self.bounds
    }

    /// Moves the lower bound.
    pub fn set_floor(&mut self, floor: f64) {
        self.bounds.0 = floor;
    }

    /// Moves the upper bound.
    pub fn set_upper_bound(&mut self, bound: f64) {
        self.bounds.1 = bound;
    }

    /// The change (of the logarithm, unless it is a location) that the optimiser counts as one unit.
    pub fn step(&self) -> f64 {
        self.step
    }

    /// Sets [`Param::step`], for a parameter to which the objective is unusually sensitive.
    pub fn set_step(&mut self, step: f64) {
        self.step = step;
    }

    /// The value that is typical for the data, known once it is resolved.
    pub fn typical(&self) -> f64 {
        self.typical
    }

    /// The weight of the prior that draws it toward the pooled parameters next to it, each measured in its
    /// [typical](Param::typical) value. At 0 it is learnt by itself, and at infinity they keep their ratios.
    pub fn pooling(&self) -> f64 {
        self.pooling
    }

    /// Sets [`Param::pooling`].
    pub fn set_pooling(&mut self, weight: f64) {
        self.pooling = weight;
    }

    /// Makes learning keep it equal to the parameter before it.
    pub fn tie_to_previous(&mut self) {
        self.is_tied = true;
    }

    /// Returns true if learning gives it a value of its own: it is neither fixed nor [tied](Param::tie_to_previous).
    pub fn is_independent(&self) -> bool {
        !self.fixed && !self.is_tied
    }

    /// Checks a positive parameter, bounds it around `typical`, and starts it at `start` if it is unset.
    pub fn resolve(&mut self, name: &str, role: Role, typical: f64, start: f64) -> Result<()> {
        let value = *self.value.get_or_insert(start);
        let usable = |value: f64| (1e-250..=1e250).contains(&value);
        if !(usable(value) || role == Role::Noise && value == 0.0) {
            let sign = if role == Role::Noise { "zero or positive" } else { "positive" };
            return Err(Error::setting(name, format!("must be {sign} and finite, got {value:?}")));
        }
        if let Some(LogNormal { median, sigma }) = self.prior
            && !(usable(median) && usable(sigma))
        {
            return Err(Error::setting(
                name,
                format!("the median and sigma of its prior must be positive and finite, got {median:?} and {sigma:?}"),
            ));
        }
        let (lower, upper) = role.bounds();
        // A value that the user gave is always within reach, except below the noise floor.
        let lower = if role == Role::Noise { lower * typical } else { (lower * typical).min(0.1 * value) };
        (self.role, self.bounds, self.step) = (role, (lower, (upper * typical).max(10.0 * value)), 1.0);
        self.typical = typical;
        Ok(())
    }
}

/// For each value that is learnt, the indices of the parameters that take it.
pub fn list_learnt_ranges(params: &[&Param]) -> Vec<Range<usize>> {
    let count_tied = |index: usize| params[index + 1..].iter().take_while(|it| it.is_tied && !it.fixed).count();
    let independent = (0..params.len()).filter(|&index| params[index].is_independent());
    independent.map(|index| index..index + 1 + count_tied(index)).collect()
}

/// Something with learnable numbers.
///
/// Gradients list them in this order, in the logarithm of each except for [`Role::Location`].
pub trait Parameters {
    /// Every parameter, the fixed ones too.
    fn params(&self) -> Vec<&Param>;

    /// The same parameters in the same order, to be changed.
    fn params_mut(&mut self) -> Vec<&mut Param>;
}
