//! Normal numbers whose sequence is part of the model format.
//!
//! A softmax model regenerates its draws when it is loaded, and `rand_distr` may change its sequence in any release. This
//! is the ziggurat method (Marsaglia and Tsang 2000; Doornik 2005), with the use of bits that format 1 was written with.

use std::sync::LazyLock;

use rand::Rng;
use sparsegp_core::Random;

const LAYER_COUNT: usize = 256;
/// Where the tail begins.
const TAIL_START: f64 = 3.654_152_885_361_009;
/// The area of each layer under [`compute_density`].
const LAYER_AREA: f64 = 0.004_928_673_233_99;

fn compute_density(x: f64) -> f64 {
    (-0.5 * x * x).exp()
}

/// The half-width of each layer from the base upwards, and then 0.
static HALF_WIDTHS: LazyLock<[f64; LAYER_COUNT + 1]> = LazyLock::new(|| {
    let mut widths = [0.0; LAYER_COUNT + 1];
    (widths[0], widths[1]) = (LAYER_AREA / compute_density(TAIL_START), TAIL_START);
    for layer in 2..LAYER_COUNT {
        let below = widths[layer - 1];
        widths[layer] = (-2.0 * (LAYER_AREA / below + compute_density(below)).ln()).sqrt();
    }
    widths
});

/// The highest `bit_count` bits of `word`, as a fraction in [0, 1).
fn to_fraction(word: u64, bit_count: u32) -> f64 {
    (word >> (64 - bit_count)) as f64 / (1_u64 << bit_count) as f64
}

/// A draw beyond [`TAIL_START`].
fn draw_tail(random: &mut Random) -> f64 {
    loop {
        let [first, second] = [(); 2].map(|()| -(to_fraction(random.next_u64(), 52) + 0.5 * f64::EPSILON).ln());
        let excess = first / TAIL_START;
        if excess * excess <= 2.0 * second {
            return TAIL_START + excess;
        }
    }
}

/// A standard normal number.
pub(super) fn draw_normal(random: &mut Random) -> f64 {
    loop {
        let word = random.next_u64();
        let layer = (word % LAYER_COUNT as u64) as usize;
        let (outer, inner) = (HALF_WIDTHS[layer], HALF_WIDTHS[layer + 1]);
        let x = (2.0 * to_fraction(word, 52) - 1.0) * outer;
        if x.abs() < inner {
            return x;
        }
        if layer == 0 {
            return draw_tail(random).copysign(x);
        }
        let (top, bottom) = (compute_density(inner), compute_density(outer));
        if top + (bottom - top) * to_fraction(random.next_u64(), 53) < compute_density(x) {
            return x;
        }
    }
}

#[cfg(test)]
mod tests {
    use sparsegp_core::Run;

    use super::{TAIL_START, draw_normal};

    #[test]
    fn the_sequence_is_that_of_format_1() {
        let mut random = Run::default().random("softmax");
        let draws: Vec<f64> = (0..100_000).map(|_| draw_normal(&mut random)).collect();
        assert!((draws.iter().sum::<f64>() + 98.846_786_368_235_2).abs() < 1e-8);
        assert_eq!(draws.iter().filter(|draw| draw.abs() > TAIL_START).count(), 14);
    }
}
