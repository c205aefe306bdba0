//! `cargo bench --bench hsgp -- M...` times `hsgp` on a million rows of two inputs: learning against one pass.
//!
//! Each M is a number of basis functions or `auto`; the default is 256 and 1024.

use sparsegp::*;
use sparsegp_benches::{Result, arguments, best_of, best_time, normals};

const ROW_COUNT: usize = 1_000_000;

fn main() -> Result<()> {
    // Inputs that fill [−1, 1]², and waves under noise of variance 0.01.
    let draws = normals(ROW_COUNT, 3, 0);
    let x = Mat::from_fn(ROW_COUNT, 2, |i, k| (100.0 * draws[(i, k)]).fract());
    let wave = |i: usize| (5.0 * x[(i, 0)] + (3.0 * x[(i, 1)]).sin()).sin() * (4.0 * x[(i, 1)]).cos();
    let y = Mat::from_fn(ROW_COUNT, 1, |i, _| wave(i) + 0.1 * draws[(i, 2)]);
    let sizes = Some(arguments()).filter(|sizes| !sizes.is_empty()).unwrap_or(vec!["256".into(), "1024".into()]);
    for (size, kernel) in sizes.iter().flat_map(|size| [(size, "rbf"), (size, "matern52")]) {
        let method = Hsgp::new(parse_kernel(kernel)?).functions(size.parse::<Size>()?);
        let model = method.fit(&x, &y)?;
        let (m, prior, report) = (model.size(), model.prior(), model.report());
        let (hsgp, rff) = (method.clone().functions(m), Rff::default().features(m));
        let learning = best_time(0.0, || Ok(method.fit(&x, &y)?.report().objective))?;
        let pass = best_time(0.0, || Ok(hsgp.clone().prior(prior.clone()).condition(&x, &y)?.report().objective))?;
        let dense = best_of(1, 0.0, || Ok(rff.clone().prior(prior.clone()).condition(&x, &y)?.report().objective))?;
        println!(
            "m = {m}: {} steps, {}; {:.3}, noise {:.5}",
            report.trace.len(),
            report.stop,
            prior.kernel,
            prior.noise.value()
        );
        println!("  learning takes {learning:.2} s");
        println!("  conditioning takes {pass:.2} s; learning is {:.2} times that", learning / pass);
        println!("  rff's pass in nm² operations takes {dense:.2} s; learning is {:.2} times that", learning / dense);
    }
    Ok(())
}
