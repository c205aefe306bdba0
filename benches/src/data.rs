use std::f64::consts::TAU;
use std::path::Path;

use sparsegp::{Mat, MatRef};
use sparsegp_table::{Selection, Table};

use crate::Result;

/// SplitMix64 at one position, as a number in (0, 1).
fn uniform(position: u64) -> f64 {
    let mut bits = (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (((bits ^ (bits >> 31)) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
}

/// Standard normal numbers from a formula that the peers' script shares, so that both sides see the same data.
pub fn normals(rows: usize, columns: usize, stream: u64) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, k| {
        let position = (stream << 40) + 2 * (i * columns + k) as u64;
        (-2.0 * uniform(position).ln()).sqrt() * (TAU * uniform(position + 1)).cos()
    })
}

/// A full grid with steps of 0.1, whose sides are as near equal as the divisors of `rows` allow.
pub fn grid(rows: usize, inputs: usize) -> Mat<f64> {
    let (mut x, mut stride) = (Mat::zeros(rows, inputs), 1);
    for k in 0..inputs {
        let rest = rows / stride;
        let root = (rest as f64).powf(1.0 / (inputs - k) as f64).round() as usize;
        let side = (1..=root).rfind(|&side| rest.is_multiple_of(side)).unwrap_or(1);
        (0..rows).for_each(|i| x[(i, k)] = 0.1 * ((i / stride % side) as f64 - 0.5 * side as f64));
        stride *= side;
    }
    x
}

/// The inputs and the last column of a data file.
pub fn read_csv(path: &Path) -> Result<(Mat<f64>, Mat<f64>)> {
    let data = Table::read(path)?.into_dataset(&Selection::default())?;
    let matrix =
        |values: &[f64]| MatRef::from_column_major_slice(values, data.y.len(), values.len() / data.y.len()).to_owned();
    Ok((matrix(&data.x), matrix(&data.y)))
}
