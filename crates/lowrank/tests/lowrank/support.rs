//! Seeded problems, thread pools and comparisons.

use std::sync::LazyLock;

use rand::RngExt;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sparsegp_core::blocks::BLOCK_ROWS;
use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Mean, Run};
use sparsegp_kernel::parse_kernel;
use sparsegp_kernel::spectral::{FourierDraw, Frequencies, Sampler};
use sparsegp_lowrank::{Approximation, LowRank};
use sparsegp_model::Prior;

/// Pairs (n, m) around the vector (8), the register tile (24), the panel (48) and the block of rows. The last two
/// are large enough for three tasks.
pub const SIZES: [(usize, usize); 12] = [
    (1, 1),
    (2, 2),
    (7, 9),
    (8, 8),
    (9, 7),
    (23, 2),
    (24, 25),
    (25, 24),
    (BLOCK_ROWS - 1, 23),
    (BLOCK_ROWS, 8),
    (BLOCK_ROWS + 1, 49),
    (2 * BLOCK_ROWS + 1, 25),
];

pub const APPROXIMATIONS: [Approximation; 5] =
    [Approximation::Dtc, Approximation::Fitc, Approximation::Vfe, Approximation::VfeTight, Approximation::PowerEp(0.3)];

/// The relative error of a value. Condition numbers here are below 1e5, which keeps rounding near 1e-11, while one
/// row of a thousand changes a sum by 1e-3.
pub const ROUNDING: f64 = 1e-9;

/// Runs `test` on pools of 1, 2 and 3 threads.
pub fn for_each_pool(test: impl Fn() + Sync) {
    static POOLS: LazyLock<Vec<ThreadPool>> =
        LazyLock::new(|| (1..=3).map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap()).collect());
    for pool in POOLS.iter() {
        pool.install(&test);
    }
}

/// Uniform points in a square of side 4.
pub fn draw_points(count: usize, seed: u64) -> Mat<f64> {
    let mut random = Run::seeded(seed).random("test points");
    Mat::from_fn(count, 2, |_, _| random.random_range(-2.0..2.0))
}

/// Rows with two inputs, in both storage orders.
pub struct Problem {
    x: Mat<f64>,
    y: Mat<f64>,
    transposes: [Mat<f64>; 2],
    known_noise: Option<Vec<f64>>,
}

impl Problem {
    pub fn new(row_count: usize, target_count: usize) -> Self {
        let (x, errors) = (draw_points(row_count, 1), draw_points(row_count, 2));
        let y =
            Mat::from_fn(row_count, target_count, |i, t| (x[(i, t)] + 0.5 * x[(i, 1)]).sin() + 0.2 * errors[(i, t)]);
        Self { transposes: [x.transpose().to_owned(), y.transpose().to_owned()], x, y, known_noise: None }
    }

    /// One target with equal noise, and two targets with known noise, which take different paths.
    pub fn list_variants(row_count: usize) -> [Self; 2] {
        let known_noise = Some((0..row_count).map(|row| 0.05 * (row % 3) as f64).collect());
        [Self::new(row_count, 1), Self { known_noise, ..Self::new(row_count, 2) }]
    }

    /// The rows in column-major and in row-major storage.
    pub fn layouts(&self) -> [Data<'_>; 2] {
        let [x, y] = &self.transposes;
        [(self.x.as_ref(), self.y.as_ref()), (x.transpose(), y.transpose())].map(|(x, y)| {
            let data = Data::from_views(x, y).unwrap();
            self.known_noise.as_ref().map_or(data, |noise| data.with_noise(noise).unwrap())
        })
    }

    pub fn data(&self) -> Data<'_> {
        self.layouts()[0]
    }

    pub fn build_prior(&self) -> Prior {
        let mut prior = Prior::new(parse_kernel("matern32(lengthscale=[0.4, 0.6], variance=1.3)").unwrap());
        (prior.noise, prior.mean) = (0.1.into(), Mean::Constant);
        prior.resolve(self.data()).unwrap()
    }

    pub fn build_model(&self, approximation: Approximation, point_count: usize) -> LowRank {
        LowRank::on_points(self.build_prior(), approximation, draw_points(point_count, 3).as_ref()).unwrap()
    }

    pub fn build_fourier_model(&self, feature_count: usize) -> LowRank {
        let (prior, mut sampler) =
            (self.build_prior(), Sampler::new(Frequencies::default(), Run::seeded(4).random("test")));
        let draw = FourierDraw::new(&*prior.kernel, &[0.0; 2], feature_count, &mut sampler).unwrap();
        LowRank::on_fourier_features(prior, draw)
    }
}

/// Compares with a tolerance relative to 1 + |expected|.
#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(is_close, "entry {index}: {actual}, expected {expected}");
    }
}
