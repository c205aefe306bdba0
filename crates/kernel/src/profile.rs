//! The radial profile that defines a stationary kernel.

use crate::Family;

/// A correlation and its derivatives at one distance.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProfilePoint {
    /// The correlation, 1 at distance 0.
    pub value: f64,
    /// Its derivative in the squared scaled distance.
    pub slope: f64,
    /// Its derivative in the logarithm of the shape parameter.
    pub shape_slope: f64,
}

/// All that one stationary kernel adds to [`Stationary`](crate::Stationary).
pub trait Profile: Clone + std::fmt::Debug + Send + Sync + 'static {
    /// The name in expressions.
    const NAME: &'static str;
    /// The built-in formula that this profile computes. A user's profile keeps the default.
    const FAMILY: Family = Family::Custom;
    /// The name and starting value of a shape parameter, if there is one.
    const SHAPE: Option<(&'static str, f64)> = None;
    /// The kernel as a mixture of RBFs: the factor on a standard normal frequency at a quantile and shape.
    /// Without it the kernel has no Fourier features.
    const FREQUENCY_SCALE: Option<fn(f64, f64) -> f64> = None;

    /// The correlation at the squared scaled distance `r2`. Mark it `#[inline(always)]` and use
    /// [`math`](crate::math), and it will be vectorised.
    fn at(r2: f64, shape: f64) -> ProfilePoint;
}
