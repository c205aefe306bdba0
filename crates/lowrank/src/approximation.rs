use sparsegp_core::{Error, Result};

/// What a method does with c, the residual variance of a row: its prior variance less that of its features.
///
/// A fraction α of c joins the row's noise s, and the objective pays a penalty R(c, s).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Approximation {
    /// α = 0, R = 0: DTC (Seeger et al. 2003), Nyström and Fourier features.
    Dtc,
    /// α = 1, R = 0 (Snelson and Ghahramani 2006).
    Fitc,
    /// α = 0, R = c / 2s (Titsias 2009).
    Vfe,
    /// α = 0, R = ½ log(1 + c/s) (Titsias 2025; Bui, Ashman and Turner 2025).
    VfeTight,
    /// The given α in (0, 1], R = (1 − α)/2α · log(1 + αc/s) (Bui, Yan and Turner 2017).
    PowerEp(f64),
}

/// R and its derivatives for one row.
pub(crate) struct Penalty {
    pub value: f64,
    pub d_residual_variance: f64,
    pub d_noise: f64,
}

impl Approximation {
    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::PowerEp(power) if !(1e-9..=1.0).contains(&power) => Err(Error::setting(
                "power",
                format!("must be above 0 and at most 1, got {power}; the limit at 0 is vfe"),
            )),
            _ => Ok(()),
        }
    }

    /// α.
    pub(crate) fn alpha(self) -> f64 {
        match self {
            Self::Dtc | Self::Vfe | Self::VfeTight => 0.0,
            Self::Fitc => 1.0,
            Self::PowerEp(power) => power,
        }
    }

    /// The κ in R = κ c/s, for the methods that need only the sum of c over the rows.
    pub(crate) fn linear_penalty(self) -> Option<f64> {
        match self {
            Self::Dtc => Some(0.0),
            Self::Vfe => Some(0.5),
            _ => None,
        }
    }

    pub(crate) fn penalty(self, residual_variance: f64, noise: f64) -> Penalty {
        let ratio = residual_variance / noise;
        let logarithmic =
            |weight: f64, alpha: f64| (weight * (alpha * ratio).ln_1p(), weight * alpha / (1.0 + alpha * ratio));
        let (value, derivative) = match self {
            Self::Dtc | Self::Fitc => (0.0, 0.0),
            Self::Vfe => (0.5 * ratio, 0.5),
            Self::VfeTight => logarithmic(0.5, 1.0),
            Self::PowerEp(power) => logarithmic(0.5 * (1.0 - power) / power, power),
        };
        Penalty { value, d_residual_variance: derivative / noise, d_noise: -derivative * ratio / noise }
    }
}
