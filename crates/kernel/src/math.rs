//! Branch-free elementary functions that the compiler vectorises inside [`sparsegp_core::vectorized!`].
//! Each is accurate to a few units in the last place.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

/// Adding this rounds to a whole number, and leaves it in the low bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// ln 2 less its nearest `f64`.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;
/// e⁻²³⁰ is 1e-100. Smaller values become zero, since their products would be subnormal and slow.
const LAST_DECAY: f64 = 230.0;

/// The terms ±1/k! for k = first, first + 2, …, each `sign` times the sign of the last.
const fn taylor<const N: usize>(first: usize, sign: f64) -> [f64; N] {
    let mut terms = [1.0; N];
    let mut i = 1;
    while i < N {
        let k = (first + 2 * i) as f64;
        terms[i] = sign * terms[i - 1] / (k * (k - 1.0));
        i += 1;
    }
    terms
}

#[inline(always)]
fn horner<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let mut sum = terms[N - 1];
    let mut i = N - 1;
    while i > 0 {
        i -= 1;
        sum = sum.mul_add(x, terms[i]);
    }
    sum
}

/// e⁻ˣ for x ≥ 0, and exactly zero below 1e-100.
#[inline(always)]
pub fn exp_neg(x: f64) -> f64 {
    let rounded = x.mul_add(-LOG2_E, ROUNDER);
    let twos = rounded - ROUNDER;
    let rest = twos.mul_add(-LN_2_REST, twos.mul_add(-LN_2, -x));
    // Even and odd terms apart halve the chain of dependent operations.
    let square = rest * rest;
    let near_one =
        horner(square, const { taylor::<6>(1, 1.0) }).mul_add(rest, horner(square, const { taylor::<7>(0, 1.0) }));
    let value = f64::from_bits(near_one.to_bits().wrapping_add(rounded.to_bits() << 52));
    if x < LAST_DECAY { value } else { 0.0 }
}

/// ln(1 + x) for finite x ≥ 0.
#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    const ATANH: [f64; 11] = {
        let (mut terms, mut i) = ([0.0; 11], 0);
        while i < 11 {
            terms[i] = 2.0 / (2 * i + 1) as f64;
            i += 1;
        }
        terms
    };
    let sum = 1.0 + x;
    // sum = 2^twos · fraction, with the fraction between √½ and √2.
    let twos = sum.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 52;
    let fraction = f64::from_bits(sum.to_bits().wrapping_sub(twos << 52));
    // Near 1 the rounding of `sum` would cost x its digits.
    let excess = if twos == 0 { x } else { fraction - 1.0 };
    let ratio = excess / (2.0 + excess);
    (f64::from_bits(ROUNDER.to_bits() | twos) - ROUNDER).mul_add(LN_2, ratio * horner(ratio * ratio, ATANH))
}

/// The sine and cosine of 2π · `turns`. Counting in turns makes the range reduction exact.
#[inline(always)]
pub fn sin_cos_turns(turns: f64) -> (f64, f64) {
    let turns = turns - turns.round_ties_even();
    let rounded = turns.mul_add(4.0, ROUNDER);
    let angle = TAU * (rounded - ROUNDER).mul_add(-0.25, turns);
    let square = angle * angle;
    let sin = angle * horner(square, const { taylor::<8>(1, -1.0) });
    let cos = horner(square, const { taylor::<9>(0, -1.0) });
    let quarter = rounded.to_bits();
    let (sin, cos) = if quarter & 1 == 0 { (sin, cos) } else { (cos, -sin) };
    let sign = (quarter & 2) << 62;
    (f64::from_bits(sin.to_bits() ^ sign), f64::from_bits(cos.to_bits() ^ sign))
}
