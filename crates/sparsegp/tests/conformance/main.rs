//! The checks that every method must pass. All follow from the descriptors, so a new method is tested once it is
//! registered.

mod cancellation;
mod checkpoints;
mod descriptors;
mod manual;
mod numerics;
mod refusals;
#[path = "../common/thread_ranks.rs"]
mod thread_ranks;

use sparsegp::method::{InputLayout, MethodDescriptor, OptionKind};
use sparsegp::*;

const KERNEL: &str = "rbf(lengthscale=0.9, variance=1.3)";
/// For a method that refuses the RBF.
const MATERN_KERNEL: &str = "matern52(lengthscale=0.9, variance=1.3)";
const NOISE: f64 = 0.05;
const SIZE: usize = 12;
/// Rows before an update.
const FIRST_ROWS: usize = 36;

/// A method and a likelihood that it takes, with rows in a layout that it takes.
struct Case {
    method: Method,
    descriptor: &'static MethodDescriptor,
    likelihood: AnyLikelihood,
    x: Mat<f64>,
    y: Vec<f64>,
    queries: Mat<f64>,
}

impl Case {
    fn new(method: Method, likelihood: AnyLikelihood) -> Self {
        let descriptor = method.descriptor();
        // Every fourteenth cell is a gap.
        let get_cell = |row: usize| row + row / 13;
        let x = match descriptor.capabilities.layout {
            InputLayout::OneInput | InputLayout::Series => Mat::from_fn(40, 1, |i, _| 0.2 * get_cell(i) as f64),
            InputLayout::Any | InputLayout::Grid => {
                Mat::from_fn(40, 2, |i, k| 0.6 * [get_cell(i) % 7, get_cell(i) / 7][k] as f64)
            }
        };
        let observe = |row: usize| {
            let value = (1.1 * x.row(row).sum()).sin() + 0.2 * ((row * row) as f64).sin();
            match likelihood.target() {
                likelihood::Target::Real => value,
                likelihood::Target::Count => (1.0 + value).exp().round(),
                likelihood::Target::Classes(2) => f64::from(value > 0.0),
                likelihood::Target::Classes(_) => f64::from(value > -0.4) + f64::from(value > 0.4),
            }
        };
        let y = (0..x.nrows()).map(observe).collect();
        // Between rows, on a row, and outside the data.
        let queries = Mat::from_fn(4, x.ncols(), |i, k| [0.47 + k as f64, 2.13, x[(9, k)], -0.8][i]);
        Self { method, descriptor, likelihood, x, y, queries }
    }

    fn data(&self) -> Data<'_> {
        Data::new(&self.x, &self.y).unwrap()
    }

    /// The method with values started from the data, a small m, and as little sampling as it allows.
    fn build_default_gp(&self) -> Gp {
        let gp = Gp::new(self.method).likelihood(self.likelihood.clone());
        let gp = if self.method.has_size() { gp.size(SIZE) } else { gp };
        ["chains", "draws", "warmup"].into_iter().fold(gp, |gp, name| match self.descriptor.get_option(name) {
            Some(method::OptionDescriptor { kind: OptionKind::Integer(min, _), .. }) => gp.option(name, *min).unwrap(),
            _ => gp,
        })
    }

    /// The same with given hyperparameters.
    fn build_gp(&self) -> Gp {
        let gp = self.build_default_gp().kernel(self.build_kernel());
        if self.likelihood.has_noise() { gp.noise(NOISE) } else { gp }
    }

    fn build_kernel(&self) -> AnyKernel {
        let refuses_rbf = self.descriptor.capabilities.excluded_kernels.contains(&kernel::Family::Rbf);
        parse_kernel(if refuses_rbf { MATERN_KERNEL } else { KERNEL }).unwrap()
    }

    fn condition(&self) -> Model {
        self.build_gp().condition(&self.x, &self.y).unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    /// Each entry within `tolerance` times the largest expected one.
    #[track_caller]
    fn assert_close(&self, found: &[f64], expected: &[f64], tolerance: f64) {
        let scale = expected.iter().fold(0.0, |scale: f64, value| scale.max(value.abs()));
        let is_close =
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= tolerance * scale);
        assert!(is_close && found.len() == expected.len(), "{self}: {found:?}, expected {expected:?}");
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} with {}", self.method, self.likelihood)
    }
}

fn list_likelihoods() -> impl Iterator<Item = AnyLikelihood> {
    AnyLikelihood::NAMES.into_iter().map(|name| name.parse().unwrap())
}

/// Every method under every likelihood that it takes.
fn list_cases() -> impl Iterator<Item = Case> {
    let pairs = Method::list_concrete().flat_map(|method| list_likelihoods().map(move |it| Case::new(method, it)));
    pairs.filter(|case| case.descriptor.capabilities.likelihoods.include(&case.likelihood))
}

fn list_gaussian_cases() -> impl Iterator<Item = Case> {
    list_cases().filter(|case| case.likelihood.is_gaussian())
}

fn encode_model(model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    ModelFile::from(model.clone()).write(&mut bytes).unwrap();
    bytes
}
