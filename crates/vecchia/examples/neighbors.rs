//! How the evidence and a prediction approach the exact GP's as neighbors are added.

use sparsegp_vecchia::{Error, Estimator, Mat, Matern32, Vecchia, WithNeighbors};

fn main() -> Result<(), Error> {
    let x = Mat::from_fn(500, 2, |i, k| ((i * i) as f64 * (k as f64 + 2.0).ln()).sin());
    let y: Vec<f64> = (0..500).map(|i| (4.0 * x[(i, 0)]).sin() * (3.0 * x[(i, 1)]).cos()).collect();
    let vecchia = Vecchia::new(Matern32::default().lengthscale(0.5).variance(1.0)).noise(0.01);
    // With every earlier row as a neighbor, it is the exact GP.
    for neighbors in [2, 8, 32, 499] {
        let gp = vecchia.clone().neighbors(neighbors).condition(&x, &y)?;
        let (evidence, mean) = (gp.report().objective, gp.predict_mean(&[[0.2, 0.3]])?[0]);
        println!("{neighbors:3} neighbors: evidence {evidence:.3}, mean {mean:.6}");
    }
    Ok(())
}
