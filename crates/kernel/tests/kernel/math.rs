use std::f64::consts::TAU;

use proptest::prelude::*;
use sparsegp_kernel::math::{exp_neg, ln_1p, sin_cos_turns};

fn ulps(found: f64, expected: f64) -> u64 {
    found.to_bits().abs_diff(expected.to_bits())
}

proptest! {
    #![proptest_config(crate::seeded(20_000))]

    #[test]
    fn decay_matches_exp(x in prop_oneof![0.0..1e-3, 0.0..2.0, 0.0..229.0_f64]) {
        prop_assert!(ulps(exp_neg(x), (-x).exp()) <= 4);
    }

    #[test]
    fn ln_1p_matches_std(exponent in -60.0..60.0_f64) {
        prop_assert!(ulps(ln_1p(exponent.exp()), exponent.exp().ln_1p()) <= 4);
    }

    #[test]
    fn sine_and_cosine_match_std_after_any_number_of_turns(steps in -(1 << 20)..1 << 20, whole in -1_000_000..1_000_000) {
        let turns = f64::from(steps) / f64::from(1 << 21);
        let ((sin, cos), expected) = (sin_cos_turns(turns + f64::from(whole)), (TAU * turns).sin_cos());
        prop_assert!((sin - expected.0).abs().max((cos - expected.1).abs()) <= 4.0 * f64::EPSILON);
    }
}

#[test]
fn the_ends_are_exact() {
    assert_eq!([exp_neg(0.0), exp_neg(231.0), exp_neg(f64::INFINITY), ln_1p(0.0)], [1.0, 0.0, 0.0, 0.0]);
    assert_eq!([sin_cos_turns(0.0), sin_cos_turns(0.25)], [(0.0, 1.0), (1.0, 0.0)]);
}
