//! What the tests of this crate share.

use proptest::test_runner::{Config, RngSeed};

/// So many cases of a property, the same in each run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
