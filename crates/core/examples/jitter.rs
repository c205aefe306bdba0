//! Factorises a singular matrix, and reports the jitter that it took.

use sparsegp_core::faer::Mat;
use sparsegp_core::linalg::Cholesky;
use sparsegp_core::{Result, Run};

fn main() -> Result<()> {
    let smooth = Mat::from_fn(200, 200, |i, j| (-((i as f64 - j as f64) / 50.0).powi(2)).exp());
    let factor = Cholesky::of(smooth.as_ref(), "smooth matrix", 0.0, None, &Run::default())?;
    println!("jitter {:e}, log determinant {:.1}", factor.jitter(), factor.log_determinant());
    Ok(())
}
