//! The exact log marginal likelihood and its gradient, for an optimiser or sampler of your own.

use sparsegp_core::learn::Objective;
use sparsegp_model::DenseEvidence;
use sparsegp_model::prelude::*;

fn main() -> Result<(), Error> {
    let x: Vec<f64> = (0..50).map(|i| f64::from(i) / 10.0).collect();
    let y: Vec<f64> = x.iter().map(|x| x.sin()).collect();
    let data = Data::new(&x, &y)?;
    for lengthscale in [0.1, 1.0, 10.0] {
        let prior = Prior::new(Rbf::default().lengthscale(lengthscale)).resolve(data)?;
        let (value, gradient) = DenseEvidence::new(prior).value_and_gradient(data, &Run::default())?;
        println!("lengthscale {lengthscale}: {value:.2}, slopes in log lengthscale, variance and noise {gradient:.2?}");
    }
    Ok(())
}
