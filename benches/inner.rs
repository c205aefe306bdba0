//! Criterion benchmarks of the inner loops, on one thread and one block of rows. Throughput is in matrix entries.

use std::time::Duration;

use criterion::{Criterion, Throughput};
use sparsegp::core::blocks::BLOCK_ROWS;
use sparsegp::core::linalg::{SquareMatrix, add_upper_product};
use sparsegp::faer::Par;
use sparsegp::kernel::nearest;
use sparsegp::*;
use sparsegp_benches::{Result, Workload, normals};

const M: usize = 256;
const KERNELS: [&str; 9] =
    ["rbf", "matern12", "matern32", "matern52", "rq", "periodic", "linear", "rbf+matern52", "rbf*matern52"];

fn kernels(criterion: &mut Criterion) -> Result<()> {
    let mut group = criterion.benchmark_group("kernel");
    group.throughput(Throughput::Elements((BLOCK_ROWS * M) as u64));
    let others = ["d=1", "d=32", "scale=0.01"].map(String::from);
    for settings in KERNELS.map(|name| format!("kernel={name}")).into_iter().chain(others) {
        let workload: Workload = format!("vfe-grad:n={BLOCK_ROWS},{settings}").parse()?;
        let (x, y) = workload.data();
        let (kernel, z) = (workload.prior()?.resolve(Data::new(&x, &y)?)?.kernel, x.subrows(0, M));
        let (mut block, mut d_z) = (normals(BLOCK_ROWS, M, 3), z.to_owned());
        let mut gradient = vec![0.0; kernel.params().len()];
        group.bench_function(format!("cross_vjp/{settings}"), |bencher| {
            bencher.iter(|| kernel.cross_vjp(x.as_ref(), z, block.as_ref(), &mut gradient, Some(d_z.as_mut())));
        });
        group.bench_function(format!("cross/{settings}"), |bencher| {
            bencher.iter(|| kernel.cross(x.as_ref(), z, block.as_mut()));
        });
    }
    Ok(())
}

fn engine(criterion: &mut Criterion) -> Result<()> {
    let (x, y) = (normals(BLOCK_ROWS, 8, 0), normals(BLOCK_ROWS, 1, 1));
    let mut group = criterion.benchmark_group("engine");
    group.throughput(Throughput::Elements((BLOCK_ROWS * M) as u64));
    let (mut block, mut gram) = (Mat::zeros(BLOCK_ROWS, M), SquareMatrix::zeros(M));
    for (name, method) in [("Fourier features", Method::Rff), ("whitened features", Method::Vfe)] {
        let model = Gp::new(method).size(M).condition(&x, &y)?;
        let basis = model.as_low_rank().expect("both methods are low rank").basis();
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                basis.functions(&model.prior().kernel).evaluate(x.as_ref(), block.as_mut());
                basis.whiten(block.as_mut());
            });
        });
    }
    group.bench_function("Gram matrix", |bencher| {
        bencher.iter(|| add_upper_product(gram.view_mut(), block.transpose(), block.as_ref(), 1.0, Par::Seq));
    });
    group.bench_function("nearest centres", |bencher| bencher.iter(|| nearest(x.as_ref(), x.subrows(0, M))));
    Ok(())
}

fn main() -> Result<()> {
    let brief = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    let mut criterion = brief.sample_size(20).configure_from_args();
    kernels(&mut criterion)?;
    engine(&mut criterion)?;
    criterion.final_summary();
    Ok(())
}
