//! The built-in stationary kernels, each a function of the scaled distance r.

use std::f64::consts::SQRT_2;

use sparsegp_core::Param;

use crate::math::{exp_neg, ln_1p};
use crate::{Family, Profile, ProfilePoint, Stationary};

/// The squared exponential, exp(−r²/2).
pub type Rbf = Stationary<RbfProfile>;
/// Matérn 1/2, exp(−r).
pub type Matern12 = Stationary<MaternProfile<1>>;
/// Matérn 3/2, (1 + √3 r) exp(−√3 r).
pub type Matern32 = Stationary<MaternProfile<3>>;
/// Matérn 5/2, (1 + √5 r + 5r²/3) exp(−√5 r).
pub type Matern52 = Stationary<MaternProfile<5>>;
/// The rational quadratic, (1 + r²/2α)^−α.
pub type RationalQuadratic = Stationary<RationalProfile>;

/// An overflowed distance times a zero correlation must be zero, not NaN.
#[inline(always)]
fn finite(r2: f64) -> f64 {
    if r2 < 1e250 { r2 } else { 1e250 }
}

/// From this shape on, `puruspe::invgammp` panics at about half of all quantiles.
const LARGE_SHAPE: f64 = 100.0;

/// A quantile of the gamma distribution with this shape and mean 1.
fn unit_gamma(quantile: f64, shape: f64) -> f64 {
    if shape < LARGE_SHAPE {
        return puruspe::invgammp(quantile, shape) / shape;
    }
    // Wilson and Hilferty (1931): the cube root is nearly normal.
    let (normal, variance) = (-SQRT_2 * puruspe::inverfc(2.0 * quantile), (9.0 * shape).recip());
    (1.0 - variance + normal * variance.sqrt()).powi(3)
}

/// The profile of [`Rbf`].
#[derive(Clone, Debug)]
pub struct RbfProfile;

impl Profile for RbfProfile {
    const NAME: &'static str = "rbf";
    const FAMILY: Family = Family::Rbf;
    const FREQUENCY_SCALE: Option<fn(f64, f64) -> f64> = Some(|_, _| 1.0);

    #[inline(always)]
    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        let value = exp_neg(0.5 * r2);
        ProfilePoint { value, slope: -0.5 * value, shape_slope: 0.0 }
    }
}

/// The profile of the Matérn kernel with smoothness ν = `TWICE_NU` / 2, for 1, 3 or 5.
#[derive(Clone, Debug)]
pub struct MaternProfile<const TWICE_NU: u8>;

impl<const TWICE_NU: u8> Profile for MaternProfile<TWICE_NU> {
    const NAME: &'static str = match TWICE_NU {
        1 => "matern12",
        3 => "matern32",
        5 => "matern52",
        _ => panic!("a Matérn kernel has smoothness 1/2, 3/2 or 5/2"),
    };
    const FAMILY: Family = [Family::Matern12, Family::Matern32, Family::Matern52][TWICE_NU as usize / 2];
    /// The spectrum is a multivariate Student-t with 2ν degrees of freedom.
    const FREQUENCY_SCALE: Option<fn(f64, f64) -> f64> =
        Some(|quantile, _| unit_gamma(quantile, 0.5 * f64::from(TWICE_NU)).max(1e-30).sqrt().recip());

    #[inline(always)]
    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        let s = (f64::from(TWICE_NU) * finite(r2)).sqrt();
        let tail = exp_neg(s);
        let (value, slope) = match TWICE_NU {
            // At distance 0 the slope is infinite, but it multiplies differences that are zero.
            1 => (tail, if s > 0.0 { -0.5 * tail / s } else { 0.0 }),
            3 => (s.mul_add(tail, tail), -1.5 * tail),
            _ => (s.mul_add(1.0 / 3.0, 1.0).mul_add(s, 1.0) * tail, -5.0 / 6.0 * s.mul_add(tail, tail)),
        };
        ProfilePoint { value, slope, shape_slope: 0.0 }
    }
}

/// The profile of [`RationalQuadratic`].
#[derive(Clone, Debug)]
pub struct RationalProfile;

impl Profile for RationalProfile {
    const NAME: &'static str = "rq";
    const FAMILY: Family = Family::RationalQuadratic;
    const SHAPE: Option<(&'static str, f64)> = Some(("alpha", 1.0));
    /// The kernel is an RBF whose squared inverse lengthscale is gamma distributed.
    const FREQUENCY_SCALE: Option<fn(f64, f64) -> f64> = Some(|quantile, alpha| unit_gamma(quantile, alpha).sqrt());

    #[inline(always)]
    fn at(r2: f64, alpha: f64) -> ProfilePoint {
        let u = finite(r2) * (0.5 / alpha);
        let log = ln_1p(u);
        let value = exp_neg(alpha * log);
        let lowered = value / (1.0 + u);
        ProfilePoint { value, slope: -0.5 * lowered, shape_slope: alpha * (u * lowered - log * value) }
    }
}

impl RationalQuadratic {
    /// Sets α. A small one mixes many lengthscales; a large one tends to the RBF.
    pub fn alpha(mut self, alpha: impl Into<Param>) -> Self {
        self.shape = alpha.into();
        self
    }
}
