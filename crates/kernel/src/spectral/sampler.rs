use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand_distr::{Open01, StandardNormal};
use sparsegp_core::blocks::ranges;
use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::orthonormal_columns;
use sparsegp_core::{Random, choices};

use super::tails::widen_tails;

choices! {
    /// How random frequencies are sampled. Each scheme is unbiased; they differ in variance.
    #[derive(Default)]
    Frequencies as "frequencies" {
        /// Independently (Rahimi and Recht 2007).
        Independent = "independent",
        /// In blocks of d with orthogonal directions (Yu et al. 2016).
        #[default]
        Orthogonal = "orthogonal",
        /// By a scrambled Sobol sequence (Yang et al. 2014).
        Sobol = "sobol",
    }
}

/// The Sobol sequence has this many points for each seed.
const SOBOL_LENGTH: usize = 1 << 16;

/// The source of the random numbers behind frequencies.
#[derive(Debug)]
pub struct Sampler {
    scheme: Frequencies,
    pub(super) random: Random,
    oversamples_tails: bool,
    /// The log importance weight of each row, summed over the draws since it was last taken.
    pub(super) log_weights: Vec<f64>,
}

impl Sampler {
    /// Spreads frequencies in this way.
    pub fn new(scheme: Frequencies, random: Random) -> Self {
        Self { scheme, random, oversamples_tails: false, log_weights: Vec::new() }
    }

    /// Draws high frequencies far more often than the spectrum does, and lowers their power to match. The features
    /// then resolve the small variance that precise data leave.
    pub fn oversample_tails(self) -> Self {
        Self { oversamples_tails: true, ..self }
    }

    /// `count` rows, each of `inputs` standard normal numbers and then one that is uniform on (0, 1).
    pub fn normals_and_quantile(&mut self, count: usize, inputs: usize) -> Mat<f64> {
        let mut draw = Mat::<f64>::zeros(count, inputs + 1);
        for mut row in draw.row_iter_mut() {
            (0..inputs).for_each(|k| row[k] = self.random.sample(StandardNormal));
            row[inputs] = self.random.sample(Open01);
        }
        match self.scheme {
            Frequencies::Independent => {}
            Frequencies::Orthogonal => orthogonalize(&mut draw, inputs),
            Frequencies::Sobol => self.overwrite_with_sobol(&mut draw, inputs),
        }
        if self.oversamples_tails {
            self.log_weights.resize(count, 0.0);
            for (row, log_weight) in draw.row_iter_mut().zip(&mut self.log_weights) {
                *log_weight += widen_tails(row, &mut self.random);
            }
        }
        draw
    }

    /// Columns past the sequence's 256 dimensions stay independent.
    fn overwrite_with_sobol(&mut self, draw: &mut Mat<f64>, inputs: usize) {
        for rows in ranges(0..draw.nrows(), SOBOL_LENGTH) {
            let seed = self.random.random();
            for k in 0..(inputs + 1).min(sobol_burley::NUM_DIMENSIONS as usize) {
                for (index, j) in rows.clone().enumerate() {
                    // The points are multiples of 2⁻²³; half a step keeps them off zero.
                    let uniform = f64::from(sobol_burley::sample(index as u32, k as u32, seed)) + 0.5_f64.powi(24);
                    draw[(j, k)] = if k == inputs { uniform } else { -SQRT_2 * puruspe::inverfc(2.0 * uniform) };
                }
            }
        }
    }
}

/// Turns each block of rows to orthogonal directions. Their lengths stay, so each row is still normal.
fn orthogonalize(draw: &mut Mat<f64>, inputs: usize) {
    for rows in ranges(0..draw.nrows(), inputs) {
        let mut block = draw.get_mut(rows, 0..inputs);
        let mut directions = block.as_ref().transpose().to_owned();
        orthonormal_columns(directions.as_mut());
        for j in 0..block.nrows() {
            let length = block.as_ref().row(j).norm_l2();
            (0..inputs).for_each(|k| block[(j, k)] = length * directions[(k, j)]);
        }
    }
}
