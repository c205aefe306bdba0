//! The VFE bound that each way of choosing 40 points gives, on inputs that crowd into one corner.

use sparsegp_core::learn::Objective;
use sparsegp_lowrank::prelude::*;
use sparsegp_lowrank::{Approximation, LowRank};

fn main() -> Result<(), Error> {
    let x: Vec<[f64; 2]> =
        (0..4000).map(|i| [0.7549, 0.5698].map(|step| (f64::from(i) * step).fract().powi(3))).collect();
    let y: Vec<f64> = x.iter().map(|[a, b]| (6.0 * a).sin() * (4.0 * b).cos()).collect();
    let (data, run) = (Data::new(&x, &y)?, Run::default());
    let prior = Prior::new(Rbf::default().lengthscale(0.2)).resolve(data)?;
    for select in [Select::Uniform, Select::KMeans, Select::Greedy, Select::RpCholesky, Select::Leverage] {
        let points = select.choose(&prior, data, 40, &run)?;
        let bound =
            LowRank::on_points(prior.clone(), Approximation::Vfe, points.as_ref())?.evaluate(data, None, &run)?;
        println!("{select:>10}: {bound:.1}");
    }
    Ok(())
}
