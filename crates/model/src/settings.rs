//! The settings that all methods share.

use sparsegp_core::{Error, Result, Run};
use sparsegp_kernel::AnyKernel;

use crate::Prior;

/// The number of inducing points, landmarks, features or rows: m.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Size {
    /// Chosen from the data, within the budget.
    #[default]
    Auto,
    /// This many; for inducing points, fewer if the data have fewer distinct rows or the kernel a lower rank.
    Fixed(usize),
}

impl From<usize> for Size {
    fn from(m: usize) -> Self {
        Self::Fixed(m)
    }
}

impl Size {
    /// The number, if one is given; zero is an error.
    pub fn given(self) -> Result<Option<usize>> {
        match self {
            Self::Auto => Ok(None),
            Self::Fixed(0) => Err(Error::setting("m", "must be at least 1")),
            Self::Fixed(m) => Ok(Some(m)),
        }
    }
}

impl std::str::FromStr for Size {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        let m = text.trim().parse().ok().filter(|&m| m > 0);
        m.map(Self::Fixed)
            .ok_or_else(|| Error::setting("m", format!("{text:?} is neither a positive whole number nor \"auto\"")))
    }
}

/// How hard, and within what limits, hyperparameters are learnt.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Learning {
    /// Starting points, the given one among them. With 0 or 1 there is no screening. Default 5.
    pub restarts: usize,
    /// A cap on evaluations over the whole fit. For a given m it replaces `budget`.
    pub max_evals: Option<usize>,
    /// The floating-point operations that a fit aims to stay within. Default 3.5e12, about a minute on two
    /// cores. A given m always gets at least 30 evaluations.
    pub budget: f64,
    /// An automatic m stops when doubling it gains less than this per row. Default 0.005.
    pub size_tolerance: f64,
    /// The least noise that can be learnt, as a fraction of the targets' variance. Default 1e-8.
    pub noise_floor: f64,
    /// Whether rows that duplicate another in every input and target count each time. By default they count once,
    /// because duplicates would otherwise prove that there is no noise.
    pub keep_duplicates: bool,
    /// Whether such rows count once even in a fit that learns nothing.
    pub drop_duplicates: bool,
}

impl Default for Learning {
    fn default() -> Self {
        Self {
            restarts: 5,
            max_evals: None,
            budget: Self::OPERATIONS_PER_MINUTE,
            size_tolerance: 0.005,
            noise_floor: 1e-8,
            keep_duplicates: false,
            drop_duplicates: false,
        }
    }
}

impl Learning {
    /// The floating-point operations that two cores do in about a minute.
    pub const OPERATIONS_PER_MINUTE: f64 = 3.5e12;

    pub(crate) fn check(&self) -> Result<()> {
        let require = |is_valid: bool, name: &str, range: &str, value: &dyn std::fmt::Debug| {
            is_valid.ok_or_else(|| Error::setting(name, format!("must be {range}, got {value:?}")))
        };
        require(self.restarts <= 10_000, "restarts", "at most 10000", &self.restarts)?;
        require(
            !(self.keep_duplicates && self.drop_duplicates),
            "drop_duplicates",
            "false with `keep_duplicates`",
            &true,
        )?;
        require(self.budget > 0.0, "budget", "positive", &self.budget)?;
        require(self.size_tolerance >= 0.0, "size_tolerance", "zero or positive", &self.size_tolerance)?;
        require((1e-30..=1.0).contains(&self.noise_floor), "noise_floor", "from 1e-30 to 1", &self.noise_floor)
    }
}

/// What every method is given besides its own options.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The kernel, mean and noise: starting values for `fit`, final ones for `condition`.
    pub prior: Prior,
    /// How hyperparameters are learnt.
    pub learning: Learning,
    /// The seed and the observer.
    pub run: Run,
}

impl Settings {
    /// The defaults, with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Self { prior: Prior::new(kernel), ..Self::default() }
    }
}
