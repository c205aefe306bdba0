//! The remainders of series, computed without subtracting their leading terms.

use crate::likelihood::normal::LOG_ROOT_TAU;

/// From this argument on, five terms of Stirling's series are exact to rounding.
const MIN_SERIES_ARGUMENT: f64 = 16.0;

/// The polynomial with these `coefficients`, the constant first.
fn evaluate_polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

/// eˣ − 1 − x.
pub fn compute_exp_remainder(x: f64) -> f64 {
    const SERIES: [f64; 6] = [1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0, 1.0 / 5040.0];
    if x.abs() < 0.01 { x * x * evaluate_polynomial(&SERIES, x) } else { x.exp_m1() - x }
}

/// δ(x) = ln Γ(x) − (x − ½) ln x + x − ln √2π, for x > 0.
pub fn compute_stirling_remainder(x: f64) -> f64 {
    const SERIES: [f64; 5] = [1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0];
    if x < MIN_SERIES_ARGUMENT {
        return libm::lgamma(x) - (x - 0.5) * x.ln() + x - LOG_ROOT_TAU;
    }
    evaluate_polynomial(&SERIES, (x * x).recip()) / x
}

/// δ′(x) = ψ(x) − ln x + 1/(2x), for x > 0.
pub fn differentiate_stirling_remainder(x: f64) -> f64 {
    const SERIES: [f64; 5] = [-1.0 / 12.0, 1.0 / 120.0, -1.0 / 252.0, 1.0 / 240.0, -1.0 / 132.0];
    let (mut shifted, mut reciprocals) = (x, 0.0);
    while shifted < MIN_SERIES_ARGUMENT {
        (shifted, reciprocals) = (shifted + 1.0, reciprocals + shifted.recip());
    }
    let inverse_square = (shifted * shifted).recip();
    let recurrence = (shifted / x).ln() - reciprocals + 0.5 * (x.recip() - shifted.recip());
    inverse_square * evaluate_polynomial(&SERIES, inverse_square) + recurrence
}

/// The Poisson log probability of the count `y` at the mean `y`: y ln y − y − ln y!.
pub fn compute_poisson_maximum(y: f64) -> f64 {
    if y > 0.0 { -0.5 * y.ln() - LOG_ROOT_TAU - compute_stirling_remainder(y) } else { 0.0 }
}
