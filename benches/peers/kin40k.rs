//! A whole default fit: VFE with 512 optimised points on the first 25,600 rows of kin40k, until it reaches a bound.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use sparsegp::*;
use sparsegp_benches::{Result, read_csv};

/// The bound per row that GPflow's L-BFGS ends at.
const TARGET: f64 = -0.2755;

#[derive(Default)]
struct Watch(OnceLock<(Instant, f64)>);

impl Observer for Watch {
    fn progress(&self, progress: Progress<'_>) {
        // Screening reports the evidence of a subset, which is not the bound.
        if let Some(bound) =
            progress.objective.filter(|&bound| bound >= TARGET && !progress.stage.starts_with("screening"))
        {
            self.0.get_or_init(|| (Instant::now(), bound));
        }
    }

    fn cancelled(&self) -> bool {
        self.0.get().is_some()
    }
}

/// The seconds taken, screening and k-means included, and the bound reached.
pub fn time_to_bound() -> Result<(f64, f64)> {
    let directory =
        std::env::var("SPARSEGP_DATA").map_err(|_| "set SPARSEGP_DATA to a directory that holds kin40k.csv")?;
    let ((x, y), watch) = (read_csv(&Path::new(&directory).join("kin40k.csv"))?, Arc::new(Watch::default()));
    let vfe = Vfe::new(Matern32::default().lengthscale(PerInput::shared())).inducing(512).observer(watch.clone());
    let started = Instant::now();
    let outcome = vfe.fit(&x.subrows(0, 25_600), &y.subrows(0, 25_600));
    let Some(&(reached, bound)) = watch.0.get() else {
        return Err(format!("the fit ended at {} a row", outcome?.report().objective / 25_600.0).into());
    };
    Ok(((reached - started).as_secs_f64(), bound))
}
