//! What comes after a fit: model files, and choosing where to measure next.

mod damage;
mod discrete_search;
mod files;
mod format;
mod likelihoods;
mod search;
mod tables;
#[path = "../common/thread_ranks.rs"]
mod thread_ranks;

use sparsegp::method::Engine;
use sparsegp::*;

const HEADER_BYTES: usize = 28;
const QUERIES: [[f64; 2]; 3] = [[0.3, -0.2], [-0.9, 0.7], [40.0, 100.0]];

fn rows(count: usize) -> (Vec<[f64; 2]>, Vec<f64>) {
    let row = |i: f64| {
        let [a, b] = [i.sin(), (2.3 * i).cos()];
        ([a, b], 5000.0 + 1000.0 * ((2.0 * a).sin() + b * b + 0.1 * (i * i).sin()))
    };
    (0..count).map(|i| row(i as f64)).unzip()
}

fn methods() -> impl Iterator<Item = Method> {
    Method::ALL.iter().copied().filter(|&method| {
        method != Method::Auto && !matches!(method.descriptor().engine, Some(Engine::Latent | Engine::Nuts))
    })
}

/// A small model of each method. Between them they have every optional part of a file.
fn small(method: Method) -> ModelFile {
    if method.descriptor().engine == Some(Engine::Structured) {
        return small_structured(method);
    }
    let ((x, y), known) = (rows(24), [400.0; 24]);
    let x = x.as_matrix().get(.., ..if method == Method::StateSpace { 1 } else { 2 });
    let data = Data::new(&x, &y).unwrap();
    let gp = Gp::new(method).restarts(1).max_evals(8);
    let gp = match method {
        Method::StateSpace => gp.kernel(parse_kernel("matern32 * periodic(period=fixed(3)) + linear + white").unwrap()),
        Method::Exact => gp.kernel(parse_kernel("rq * periodic(period=fixed(3))[0] + linear + white").unwrap()),
        Method::Vfe => gp.mean(Mean::Linear),
        Method::Fitc => gp.size(7).noise(Param::log_normal(1e4, 1.0)),
        _ => gp.size(7),
    };
    let model = gp.fit_data(data.block(0..20), Hyperparameters::Learn).unwrap();
    let mut file = ModelFile::from(model.update(data.with_noise(&known).unwrap().block(20..24)).unwrap());
    file.schema.extend_ranges(data);
    file
}

/// A grid with gaps, which only for `toeplitz` has one input.
fn small_structured(method: Method) -> ModelFile {
    let place = |i: usize, k: usize| if method == Method::Toeplitz { i } else { [i % 4, i / 4][k] };
    let x = Mat::from_fn(22, if method == Method::Toeplitz { 1 } else { 2 }, |i, k| 0.3 * place(i + i / 9, k) as f64);
    let y: Vec<f64> = x.row_iter().zip(rows(22).1).map(|(x, y)| y + 3000.0 * (2.0 * x.sum()).sin()).collect();
    Gp::new(method).kernel(Rbf::default()).restarts(1).max_evals(8).fit(&x, &y).unwrap().into()
}

fn bytes(file: &ModelFile) -> Vec<u8> {
    let mut bytes = Vec::new();
    file.write(&mut bytes).unwrap();
    bytes
}

fn fixture(method: Method, extension: &str) -> std::path::PathBuf {
    let version = method.descriptor().format_version;
    format!("{}/tests/workflow/fixtures/v{version}-{method}.{extension}", env!("CARGO_MANIFEST_DIR")).into()
}
