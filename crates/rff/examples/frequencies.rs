//! How fast the error of Fourier features falls with m, for each way of spreading frequencies.

use sparsegp_rff::{AnyKernel, Error, Frequencies, Mat, Matern52, Rff};

fn main() -> Result<(), Error> {
    let x = Mat::from_fn(300, 4, |i, k| ((i * i) as f64 * (k as f64 + 2.0).ln()).sin());
    let kernel = AnyKernel::from(Matern52::default().lengthscale(1.5).variance(1.0));
    let exact = kernel.matrix(&x, &x)?;
    for frequencies in [Frequencies::Independent, Frequencies::Orthogonal, Frequencies::Sobol] {
        let error = |m: usize| -> Result<String, Error> {
            let map = Rff::new(kernel.clone()).features(m).frequencies(frequencies).feature_map(&x)?;
            let features = map.transform(&x)?;
            Ok(format!("{:.4}", (&exact - &features * features.transpose()).norm_l2() / exact.norm_l2()))
        };
        println!("{frequencies:>11}: {} at m = 64, {} at 512, {} at 4096", error(64)?, error(512)?, error(4096)?);
    }
    Ok(())
}
