//! The built-in generators.

use std::f64::consts::{PI, TAU};

use faer::{Mat, MatRef};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsegp::{Mean, Prior, parse_kernel};

use super::Rows;
use crate::config::{Data, Generator, to_config_string};
use crate::digest;
use crate::error::{Result, ensure};

/// The most numbers in a generated table: 8 GB.
const MAX_VALUES: usize = 1_000_000_000;
const DEFAULT_KERNEL: &str = "rbf(lengthscale=0.25, variance=1)";

/// The borehole's radius, radius of influence, the upper aquifer's transmissivity and head, the lower aquifer's,
/// the borehole's length and its hydraulic conductivity.
const BOREHOLE_RANGES: [(f64, f64); 8] = [
    (0.05, 0.15),
    (100.0, 50_000.0),
    (63_070.0, 115_600.0),
    (990.0, 1110.0),
    (63.1, 116.0),
    (700.0, 820.0),
    (1120.0, 1680.0),
    (9855.0, 12_045.0),
];

pub(super) fn generate(generator: Generator, data: &Data, n: usize, seed: u64) -> Result<Rows> {
    let (default_d, default_noise) = match generator {
        Generator::Gp | Generator::Clustered => (3, 0.04),
        Generator::UnevenNoise => (1, 0.04),
        Generator::Friedman => (10, 1.0),
        Generator::Borehole => (8, 1.0),
        Generator::RobotArm => (8, 0.001),
    };
    let d = data.dimensions.map_or(default_d, usize::from);
    ensure!(
        n.saturating_mul(d) <= MAX_VALUES,
        Config,
        "{n} rows of {d} inputs pass the limit of {MAX_VALUES} generated values"
    );
    let formula: Option<fn(&[f64]) -> f64> = match generator {
        Generator::Friedman => {
            ensure!(d >= 5, Config, "friedman needs 5 or more `dimensions`");
            Some(friedman)
        }
        Generator::Borehole => {
            ensure!(d == 8, Config, "borehole has 8 `dimensions`");
            Some(borehole)
        }
        Generator::RobotArm => {
            ensure!(d >= 4 && d.is_multiple_of(2), Config, "robot-arm needs an even number of `dimensions`, 4 or more");
            Some(reach)
        }
        Generator::Gp | Generator::Clustered | Generator::UnevenNoise => None,
    };
    ensure!(
        formula.is_none() || data.kernel.is_none(),
        Config,
        "{} is a formula, so it takes no `kernel`",
        to_config_string(&generator)
    );

    let x = inputs(generator, n, d, &mut digest::stream(seed, "inputs", 0));
    let mut y = match formula {
        Some(formula) => x.row_iter().map(|row| formula(&row.iter().copied().collect::<Vec<_>>())).collect(),
        None => draw_function(
            data.kernel.as_deref().unwrap_or(DEFAULT_KERNEL),
            x.as_ref(),
            digest::seed(seed, "function", 0),
        )?,
    };
    let mut rng = digest::stream(seed, "noise", 0);
    for (i, y) in y.iter_mut().enumerate() {
        // 3x² has mean 1 on the unit interval, so `noise` remains the average variance.
        let share = if generator == Generator::UnevenNoise { 3.0 * x[(i, 0)].powi(2) } else { 1.0 };
        *y += (share * data.noise.unwrap_or(default_noise)).sqrt() * rng.sample::<f64, _>(StandardNormal);
    }
    Ok(Rows { x, y })
}

/// One function from a zero-mean GP, at the rows of `x`.
fn draw_function(kernel: &str, x: MatRef<f64>, seed: u64) -> Result<Vec<f64>> {
    // A path has finitely many features. The scaled sum of several has more than any swept m.
    const PATHS: usize = 8;
    let mut prior = Prior::new(parse_kernel(kernel)?);
    prior.mean = Mean::Zero;
    let paths = prior.paths(&x, PATHS, seed)?.at(&x)?;
    Ok(paths.row_iter().map(|row| row.sum() / (PATHS as f64).sqrt()).collect())
}

fn inputs(generator: Generator, n: usize, d: usize, rng: &mut impl Rng) -> Mat<f64> {
    const CLUSTERS: usize = 12;
    if generator == Generator::Clustered {
        let centres = Mat::from_fn(CLUSTERS, d, |_, _| rng.random_range(0.1..0.9));
        // Cubing puts nearly half of the rows in the first cluster and 3% in the last.
        let cluster: Vec<usize> = (0..n).map(|_| (rng.random::<f64>().powi(3) * CLUSTERS as f64) as usize).collect();
        return Mat::from_fn(n, d, |i, j| centres[(cluster[i], j)] + 0.05 * rng.sample::<f64, _>(StandardNormal));
    }
    Mat::from_fn(n, d, |_, j| {
        let (low, high) = match generator {
            Generator::Borehole => BOREHOLE_RANGES[j],
            Generator::RobotArm if j < d / 2 => (0.0, TAU),
            _ => (0.0, 1.0),
        };
        rng.random_range(low..high)
    })
}

fn friedman(x: &[f64]) -> f64 {
    10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4]
}

/// Cubic metres of water a year.
fn borehole(x: &[f64]) -> f64 {
    let [radius, influence, upper, upper_head, lower, lower_head, length, conductivity] = std::array::from_fn(|j| x[j]);
    let log_ratio = (influence / radius).ln();
    let resistance = 1.0 + 2.0 * length * upper / (log_ratio * radius * radius * conductivity) + upper / lower;
    TAU * upper * (upper_head - lower_head) / (log_ratio * resistance)
}

/// The distance from shoulder to tip, given each joint's angle and then each segment's length.
fn reach(x: &[f64]) -> f64 {
    let (angles, lengths) = x.split_at(x.len() / 2);
    let (mut heading, mut across, mut up) = (0.0, 0.0, 0.0_f64);
    for (angle, length) in angles.iter().zip(lengths) {
        heading += angle;
        across += length * f64::cos(heading);
        up += length * f64::sin(heading);
    }
    up.hypot(across)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_give_known_values() {
        assert!((friedman(&[1.0, 0.5, 1.0, 0.1, 0.2]) - 17.0).abs() < 1e-12);
        assert!((reach(&[0.3, PI / 2.0, 0.6, 0.8]) - 1.0).abs() < 1e-12);
        assert!((borehole(&BOREHOLE_RANGES.map(|(low, high)| low.midpoint(high))) - 70.873).abs() < 1e-3);
    }
}
