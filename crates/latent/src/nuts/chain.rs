//! The boundary to nuts-rs.

use std::collections::HashMap;

use nuts_rs::{Chain, CpuLogpFunc, CpuMath, CpuMathError, DiagNutsSettings, HasDims, LogpError, Settings};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsegp_core::{Error, Random, Result};

use super::density::Density;

/// Starting points that a chain tries.
const ATTEMPTS: i32 = 8;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Failure(Error);

impl LogpError for Failure {
    /// A numerical failure counts as a divergence.
    fn is_recoverable(&self) -> bool {
        self.0.is_numerical()
    }
}

struct Adapter<'a>(&'a Density<'a>);

impl HasDims for Adapter<'_> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        HashMap::from([("unconstrained_parameter".into(), self.0.size() as u64)])
    }
}

impl CpuLogpFunc for Adapter<'_> {
    type LogpError = Failure;
    type FlowParameters = ();
    type ExpandedVector = Vec<f64>;

    fn dim(&self) -> usize {
        self.0.size()
    }

    fn logp(&mut self, position: &[f64], gradient: &mut [f64]) -> Result<f64, Failure> {
        self.0.evaluate(position, gradient).map_err(Failure)
    }

    fn expand_vector<R: rand::Rng + ?Sized>(&mut self, _: &mut R, position: &[f64]) -> Result<Vec<f64>, CpuMathError> {
        Ok(position.to_vec())
    }
}

/// Each position after `warmup`, with whether its trajectory diverged. `after_step` may end the chain with an error.
pub(super) fn sample(
    density: &Density<'_>,
    (warmup, draws): (usize, usize),
    acceptance: f64,
    mut random: Random,
    after_step: &dyn Fn() -> Result<()>,
) -> Result<Vec<(Box<[f64]>, bool)>> {
    let failed = |error| Error::Unsupported(format!("the sampler failed: {error:#}"));
    let mut settings = DiagNutsSettings { num_tune: warmup as u64, num_draws: draws as u64, ..Default::default() };
    settings.adapt_options.step_size_settings.target_accept = acceptance;
    let mut chain = settings.new_chain(0, CpuMath::new(Adapter(density)), &mut random).map_err(failed)?;
    for attempt in 1.. {
        let start = density.start(|| random.sample::<f64, _>(StandardNormal) * 0.5_f64.powi(attempt));
        match chain.set_position(&start) {
            Ok(()) => break,
            Err(error) if attempt == ATTEMPTS => return Err(failed(error)),
            Err(_) => after_step()?,
        }
    }
    let mut kept = Vec::with_capacity(draws);
    for step in 0..warmup + draws {
        let drawn = chain.draw();
        after_step()?;
        let (position, progress) = drawn.map_err(failed)?;
        kept.extend((step >= warmup).then_some((position, progress.diverging)));
    }
    Ok(kept)
}
