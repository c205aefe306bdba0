//! A kernel of your own: the inverse multiquadric, 1/√(1 + r²). Every method can then use it.

use sparsegp_kernel::conformance::check_kernel;
use sparsegp_kernel::{Periodic, Profile, ProfilePoint, Result, Stationary};

#[derive(Clone, Debug)]
struct InverseMultiquadric;

impl Profile for InverseMultiquadric {
    const NAME: &'static str = "imq";

    #[inline(always)]
    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        let value = 1.0 / (1.0 + r2).sqrt();
        ProfilePoint { value, slope: -0.5 * value.powi(3), shape_slope: 0.0 }
    }
}

fn main() -> Result<()> {
    let own = Stationary::<InverseMultiquadric>::default().lengthscale(2.0);
    check_kernel(&own);
    let (kernel, x) = (own * Periodic::default().period(1.0), [0.0, 0.5, 1.0]);
    println!("{kernel}\n{:.3?}", kernel.matrix(&x, &x)?);
    Ok(())
}
