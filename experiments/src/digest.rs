//! Hashes that name data and runs, and the random streams that follow from one seed.

use faer::MatRef;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use serde::Serialize;
use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes, in hexadecimal.
pub fn of_bytes(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The SHA-256 of a value's JSON.
pub fn of_value(value: &impl Serialize) -> String {
    of_bytes(&serde_json::to_vec(value).expect("settings have string keys"))
}

/// The SHA-256 of the matrices' shapes and entries.
pub fn of_matrices(matrices: &[MatRef<f64>]) -> String {
    let mut hash = Sha256::new();
    for matrix in matrices {
        hash.update([matrix.nrows(), matrix.ncols()].map(|length| (length as u64).to_le_bytes()).as_flattened());
        for column in matrix.col_iter() {
            hash.update(column.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
        }
    }
    hex(&hash.finalize())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A seed for one purpose, unrelated to those for any other.
pub fn seed(seed: u64, purpose: &str, index: usize) -> u64 {
    let hash = Sha256::digest(format!("{seed} {purpose} {index}"));
    hash[..8].iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte))
}

/// The random stream of [`seed`].
pub fn stream(root: u64, purpose: &str, index: usize) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed(root, purpose, index))
}
