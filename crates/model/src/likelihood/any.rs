use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsegp_core::{Error, Result, parse_choice};

use super::{Gaussian, Likelihood, Logit, NegativeBinomial, Poisson, Probit, Softmax, StudentT, Target};

/// Any likelihood, shared. It prints, parses and serialises as its name, which for `student-t(4)` and `softmax(3)`
/// may carry the degrees of freedom or the number of classes. The default is [`Gaussian`].
#[derive(Clone, Debug)]
pub struct AnyLikelihood(Arc<dyn Likelihood>);

impl AnyLikelihood {
    /// The names of the library's likelihoods.
    pub const NAMES: [&str; 7] =
        ["gaussian", "logit", "probit", "softmax", "poisson", "negative-binomial", "student-t"];

    /// Fails unless the likelihood is Gaussian, as `method` needs it to be.
    pub fn require_gaussian(&self, method: &str) -> Result<()> {
        self.is_gaussian().ok_or_else(|| self.unsupported(method))
    }

    /// Fails unless the likelihood is Gaussian, as an operation that no method has otherwise needs it to be.
    pub fn require_gaussian_for(&self, operation: &str) -> Result<()> {
        let refusal = || Error::Unsupported(format!("{operation} needs the gaussian likelihood, not {self}"));
        self.is_gaussian().ok_or_else(refusal)
    }

    /// Fails unless the likelihood is one of counts, as an exposure needs it to be.
    pub fn require_counts_for_exposure(&self) -> Result<()> {
        let message = || format!("an exposure needs the poisson or negative-binomial likelihood, not {self}");
        (self.target() == Target::Count).ok_or_else(|| Error::Unsupported(message()))
    }

    /// Returns true if the prior's noise is the dispersion of counts.
    pub fn has_dispersion(&self) -> bool {
        self.has_noise() && self.target() == Target::Count
    }

    /// Returns true if the prior's noise is the variance, or squared scale, of an error that is added to f.
    pub fn has_additive_noise(&self) -> bool {
        self.has_noise() && !self.has_dispersion()
    }

    /// The error for a method that cannot take this likelihood. It names those that can.
    pub fn unsupported(&self, method: &str) -> Error {
        let others = match (self.is_gaussian(), self.has_gaussian_sites()) {
            (true, _) => "exact, vfe, nystrom or rff",
            (_, true) => "ep, laplace, svgp, nystrom, rff or nuts",
            _ => "svgp or nuts",
        };
        Error::Unsupported(format!("{method} does not work with the {self} likelihood; use {others}"))
    }

    /// Whether Laplace's method and EP apply: one latent function, a log-concave density, and no additive noise
    /// unless it is Gaussian.
    pub fn has_gaussian_sites(&self) -> bool {
        self.is_gaussian() || self.latents() == 1 && self.is_log_concave() && !self.has_additive_noise()
    }

    pub(crate) fn is_default(&self) -> bool {
        self.is_gaussian()
    }
}

impl Default for AnyLikelihood {
    fn default() -> Self {
        Gaussian.into()
    }
}

impl<L: Likelihood> From<L> for AnyLikelihood {
    fn from(likelihood: L) -> Self {
        Self(Arc::new(likelihood))
    }
}

impl Deref for AnyLikelihood {
    type Target = dyn Likelihood;
    fn deref(&self) -> &dyn Likelihood {
        &*self.0
    }
}

impl std::fmt::Display for AnyLikelihood {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0.to_string())
    }
}

impl std::str::FromStr for AnyLikelihood {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let parts = text.trim().strip_suffix(')').and_then(|text| text.split_once('('));
        let (name, argument) = parts.map_or((text, None), |(name, argument)| (name, Some(argument.trim())));
        let name = parse_choice("likelihood", name, &Self::NAMES)?;
        let wrong = |expected: &str| Error::setting("likelihood", format!("{name} takes {expected} in its brackets"));
        Ok(match (name, argument) {
            ("student-t", None) => StudentT::default().into(),
            ("student-t", Some(number)) => StudentT::new(number.parse().map_err(|_| wrong("a number"))?)?.into(),
            ("softmax", None) => Softmax::default().into(),
            ("softmax", Some(number)) => Softmax::new(number.parse().map_err(|_| wrong("a whole number"))?)?.into(),
            ("negative-binomial", Some(_)) => {
                return Err(Error::setting("likelihood", "the dispersion of negative-binomial is set by `noise`"));
            }
            (_, Some(_)) => return Err(wrong("nothing")),
            ("logit", _) => Logit.into(),
            ("probit", _) => Probit.into(),
            ("poisson", _) => Poisson.into(),
            ("negative-binomial", _) => NegativeBinomial.into(),
            _ => Gaussian.into(),
        })
    }
}

impl Serialize for AnyLikelihood {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = self.to_string();
        // A user's own likelihood would be written and then never read back.
        text.parse::<Self>().map_err(|error| serde::ser::Error::custom(format!("cannot save `{text}`: {error}")))?;
        serializer.serialize_str(&text)
    }
}

impl<'de> Deserialize<'de> for AnyLikelihood {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
