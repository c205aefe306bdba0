//! Kernels on their own: values, conformance, expressions and the elementary functions.

mod conformance;
mod expressions;
mod math;
mod neighbors;
mod structure;
mod values;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
