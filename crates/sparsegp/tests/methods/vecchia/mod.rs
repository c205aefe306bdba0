//! Vecchia and VIF, against dense formulas and against their limits.

mod evidence;
mod learning;
mod predictions;

use sparsegp::*;

use crate::support::*;

const KERNEL: &str = "matern32(lengthscale=[0.9, 1.4], variance=1.2)";

/// Rows with two targets, known noise and some repeated inputs.
struct Rows {
    x: Mat<f64>,
    y: Mat<f64>,
    known_noise: Vec<f64>,
}

impl Rows {
    fn new(count: usize) -> Self {
        let (mut x, y) = wave(count, 2, 1);
        let y = Mat::from_fn(count, 2, |i, t| y[(i, 0)] + t as f64 * x[(i, 1)].cos());
        for (row, original) in [(7, 3), (20, 3), (21, 11)] {
            (0..2).for_each(|k| x[(row, k)] = x[(original, k)]);
        }
        Self { x, y, known_noise: (0..count).map(|row| 0.01 * (row % 4) as f64).collect() }
    }

    fn data(&self) -> Data<'_> {
        Data::new(&self.x, &self.y).unwrap().with_noise(&self.known_noise).unwrap()
    }

    fn condition(&self, gp: &Gp) -> Model {
        gp.fit_data(self.data(), Hyperparameters::Keep).unwrap()
    }
}

/// Vecchia, and VIF on a few given points.
fn build_both(kernel: &str, noise: f64, neighbors: usize) -> [Gp; 2] {
    let vif = gp_at(Method::Vif, kernel, noise, &normals(6, 2, 9)).option("neighbors", neighbors).unwrap();
    [gp(Method::Vecchia, kernel, noise).size(neighbors), vif]
}
