//! `cargo bench --bench structured -- CASE...` times the structured and iterative GPs.
//!
//! The default case is `grid`. The others read their files from `$SPARSEGP_DATA`: `volcano`, `kin40k=ROWS`, `modis`,
//! and `modis=METHOD` for one method at the hyperparameters that `subset` learns.

use std::path::Path;
use std::time::Instant;

use sparsegp::*;
use sparsegp_benches::{Result, arguments, best_time, normals, read_csv};
use sparsegp_experiments::memory;

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::COUNTING;

/// As the exact GP learns it from 1,500 rows. `peers/cg.py` has the same.
const KIN40K_KERNEL: &str = "matern52(lengthscale=[7.66, 7.51, 3.46, 4.04, 3.91, 3.28, 3.06, 4.23], variance=9.58)";

fn read(name: &str) -> Result<(Mat<f64>, Mat<f64>)> {
    let directory =
        std::env::var("SPARSEGP_DATA").map_err(|_| format!("set SPARSEGP_DATA to a directory with {name}"))?;
    read_csv(&Path::new(&directory).join(name))
}

/// The result, the seconds and the peak heap in MB.
fn timed<T>(job: impl FnOnce() -> sparsegp::Result<T>) -> Result<(T, f64, f64)> {
    let started = Instant::now();
    let (result, bytes) = memory::peak(job);
    Ok((result?, started.elapsed().as_secs_f64(), bytes.unwrap_or(0) as f64 / 1e6))
}

fn rmse(mean: &[f64], y: &[f64]) -> f64 {
    (mean.iter().zip(y).map(|(mean, y)| (mean - y).powi(2)).sum::<f64>() / y.len() as f64).sqrt()
}

fn volcano() -> Result<()> {
    let ((x, y), kernel) = (read("volcano.csv")?, Rbf::default().lengthscale(4.0).variance(200.0));
    let by_dense = || Ok(Exact::new(kernel.clone()).noise(0.5).condition(&x, &y)?.report().objective);
    let by_grid = || Ok(Kronecker::new(kernel.clone()).noise(0.5).condition(&x, &y)?.report().objective);
    println!("volcano: evidence {:.6} dense, {:.6} by kronecker", by_dense()?, by_grid()?);
    let (dense, grid) = (best_time(1.5, by_dense)?, best_time(0.3, by_grid)?);
    println!("volcano: {dense:.4} s dense, {grid:.5} s by kronecker, {:.0} times faster", dense / grid);
    Ok(())
}

/// Waves under noise of variance 0.01.
fn grid() -> Result<()> {
    let (x, noise) = (Mat::from_fn(1_000_000, 2, |i, k| [i % 1000, i / 1000][k] as f64), normals(1_000_000, 1, 0));
    let wave = |i| x.row(i).iter().map(|x| (x / 7.0 + 2.0 * (x / 31.0).sin()).sin()).product::<f64>();
    let y = Mat::from_fn(x.nrows(), 1, |i, _| wave(i) + 0.1 * noise[(i, 0)]);
    let method = Kronecker::new(Kronecker::product_of(Matern52::default(), 2));
    let (model, seconds, peak) = timed(|| method.condition(&x, &y))?;
    println!("grid: conditioning on 1000 x 1000 takes {seconds:.2} s and {peak:.0} MB");
    println!("grid: means and variances at every cell take {:.2} s", timed(|| model.predict(&x))?.1);
    let between = Mat::from_fn(10_000, 2, |i, k| x[(97 * i, k)] + 0.3);
    println!("grid: at 10,000 points between cells they take {:.2} s", timed(|| model.predict(&between))?.1);
    let (model, seconds, _) = timed(|| method.fit(&x, &y))?;
    let (report, noise) = (model.report(), model.prior().noise.value());
    println!(
        "grid: learning takes {seconds:.1} s, {} steps on all rows, {}; noise {noise:.5}",
        report.trace.len(),
        report.stop
    );
    Ok(())
}

/// The solve on the first rows, and the mean at the last 4,000.
fn kin40k(rows: usize) -> Result<()> {
    let ((x, y), method) = (read("kin40k.csv")?, Cg::new(parse_kernel(KIN40K_KERNEL)?));
    let method = method.mean(Mean::Zero).noise(1e-4).tolerance(1e-2).probes(0);
    let rows = rows.min(36_000);
    let solve = || method.condition(&x.get(..rows, ..), &y.get(..rows, ..))?.predict_mean(&x.get(36_000.., ..));
    let (mean, seconds, peak) = timed(solve)?;
    let error = rmse(&mean, &y.col_as_slice(0)[36_000..]);
    println!("kin40k: {rows} rows take {seconds:.2} s and {peak:.0} MB; test RMSE {error:.4}");
    Ok(())
}

/// The split of Heaton et al. (2019), whose test rows lie under clouds. `kronecker` learns too, if `only` is `None`.
fn modis(only: Option<Method>) -> Result<()> {
    const TRAINING_ROWS: usize = 105_569;
    let (x, y) = read("modis_lst.csv")?;
    let train = Data::from_views(x.get(..TRAINING_ROWS, ..), y.get(..TRAINING_ROWS, ..))?;
    let score = |gp: Gp, hyperparameters| -> Result<Prior> {
        let (model, seconds, _) = timed(|| gp.fit_data(train, hyperparameters))?;
        let error = rmse(&model.predict_mean(&x.get(TRAINING_ROWS.., ..))?, &y.col_as_slice(0)[TRAINING_ROWS..]);
        let (prior, stop) = (model.prior(), model.report().stop);
        println!("modis: {} takes {seconds:.1} s, {stop}; test RMSE {error:.3}", gp.method);
        println!("  {:.4}, noise {:.3e}", prior.kernel, prior.noise.value());
        Ok(prior.clone())
    };
    let learning = |method| Gp::new(method).kernel(Kronecker::product_of(Matern12::default(), 2));
    let shared = score(learning(Method::Subset).size(2000), Hyperparameters::Learn)?;
    for method in only.map_or(vec![Method::Vfe, Method::Kronecker], |method| vec![method]) {
        let mut gp = Gp::new(method).prior(shared.clone());
        match method {
            Method::Cg => gp = gp.option("tolerance", 1e-2)?.option("probes", 0)?,
            Method::Kronecker => {}
            _ => gp = gp.size(1024),
        }
        score(gp, Hyperparameters::Keep)?;
    }
    if only.is_none() {
        score(learning(Method::Kronecker), Hyperparameters::Learn)?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let cases = Some(arguments()).filter(|cases| !cases.is_empty()).unwrap_or(vec!["grid".into()]);
    cases.iter().try_for_each(|case| match (case.as_str(), case.split_once('=')) {
        ("grid", _) => grid(),
        ("volcano", _) => volcano(),
        ("modis", _) => modis(None),
        (_, Some(("modis", method))) => modis(Some(method.parse()?)),
        (_, Some(("kin40k", rows))) => kin40k(rows.parse()?),
        _ => Err(format!("{case:?} is not one of grid, volcano, kin40k=ROWS, modis, modis=METHOD").into()),
    })
}
