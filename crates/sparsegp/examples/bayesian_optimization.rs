//! Minimises the Branin function in 40 evaluations: 6 at random, and then one for each fit and search.
//!
//! ```sh
//! cargo run --release -p sparsegp --example bayesian_optimization -- [SEEDS] [ei|ucb|thompson|variance]
//! ```

use std::f64::consts::PI;

use rand::RngExt;
use sparsegp::{Acquisition, Estimator, Gp, Run, Search};

const BOUNDS: [(f64, f64); 2] = [(-5.0, 10.0), (0.0, 15.0)];
const MINIMUM: f64 = 10.0 / (8.0 * PI);

fn branin([a, b]: [f64; 2]) -> f64 {
    (b - 5.1 * (a / (2.0 * PI)).powi(2) + 5.0 * a / PI - 6.0).powi(2) + (10.0 - MINIMUM) * a.cos() + 10.0
}

/// The lowest value measured.
fn minimize(acquisition: Acquisition, seed: u64) -> sparsegp::Result<f64> {
    let mut random = Run::seeded(seed).random("first points");
    let mut x: Vec<[f64; 2]> = (0..6).map(|_| BOUNDS.map(|(low, high)| random.random_range(low..high))).collect();
    let mut y: Vec<f64> = x.iter().copied().map(branin).collect();
    let search = Search::within(BOUNDS).acquisition(acquisition).seed(seed);
    while x.len() < 40 {
        let model = Gp::default().seed(seed).fit(&x, &y)?;
        let next = search.suggest(&model, 1)?;
        let point = [next[(0, 0)], next[(0, 1)]];
        x.push(point);
        y.push(branin(point));
    }
    Ok(y.into_iter().fold(f64::INFINITY, f64::min))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let seeds: u64 = arguments.next().map_or(Ok(10), |text| text.parse())?;
    let acquisition = arguments.next().map_or(Ok(Acquisition::default()), |text| text.parse())?;
    let mut close = 0;
    for seed in 0..seeds {
        let gap = minimize(acquisition, seed)? - MINIMUM;
        println!("seed {seed}: {gap:.2e} above the minimum");
        close += u32::from(gap < 0.01);
    }
    println!("{close} of {seeds} seeds came within 0.01");
    Ok(())
}
