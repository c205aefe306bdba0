//! How fast the error of the Nyström features falls with m, for two ways of choosing landmarks.

use sparsegp_nystrom::{AnyKernel, Error, Nystrom, Rbf, Select, WithPoints};

fn main() -> Result<(), Error> {
    let x: Vec<[f64; 2]> =
        (0..1000).map(|i| [0.7549, 0.5698].map(|step| (f64::from(i) * step).fract().powi(3))).collect();
    let kernel = AnyKernel::from(Rbf::default().lengthscale(0.15).variance(1.0));
    let exact = kernel.matrix(&x, &x)?;
    for select in [Select::Uniform, Select::RpCholesky] {
        for m in [16, 32, 64, 128] {
            let features = Nystrom::new(kernel.clone()).landmarks(m).select(select).feature_map(&x)?.transform(&x)?;
            let error = (&exact - &features * features.transpose()).norm_l2() / exact.norm_l2();
            println!("{select:>10}, m = {m:3}: {error:.1e}");
        }
    }
    Ok(())
}
