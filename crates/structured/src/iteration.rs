//! The settings of conjugate gradients.

use sparsegp_core::{Error, Result};

/// How conjugate gradients are run: by [`Cg`](crate::Cg) on all rows, and by the other methods on the gaps of a grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Iteration {
    /// The relative residual of the weights; variances get a relative error of at most its square root. By default
    /// 1e-6, and for gaps 1e-10.
    pub tolerance: Option<f64>,
    /// The steps after which a solve fails with [`Error::NotConverged`]. By default 5,000.
    pub max_steps: Option<usize>,
    /// Random vectors that estimate the log determinant and its gradient. By default 16, and 8 for over 16,384 gaps.
    /// With 0 the evidence is only a guess, with a standard error of `f64::MAX`, and nothing can be learnt.
    pub probes: Option<usize>,
    /// The maximum number of gaps that are solved for exactly. By default an operation budget decides.
    pub exact_gaps: Option<usize>,
}

impl Iteration {
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(tolerance) = self.tolerance.filter(|tolerance| !(1e-14..1.0).contains(tolerance)) {
            return Err(Error::setting("tolerance", format!("must be at least 1e-14 and below 1, got {tolerance:?}")));
        }
        if let Some(probes) = self.probes.filter(|probes| !matches!(probes, 0 | 2..=1024)) {
            return Err(Error::setting("probes", format!("must be 0, or from 2 to 1024, got {probes}")));
        }
        Ok(())
    }

    pub(crate) fn step_limit(&self) -> usize {
        self.max_steps.unwrap_or(5000)
    }
}

/// The settings of any method that may iterate.
pub trait WithIteration: Sized {
    /// The settings, to be changed.
    fn iteration_mut(&mut self) -> &mut Iteration;

    /// Sets [`Iteration::tolerance`].
    fn tolerance(mut self, relative_residual: f64) -> Self {
        self.iteration_mut().tolerance = Some(relative_residual);
        self
    }

    /// Sets [`Iteration::max_steps`].
    fn max_steps(mut self, steps: usize) -> Self {
        self.iteration_mut().max_steps = Some(steps);
        self
    }

    /// Sets [`Iteration::probes`].
    fn probes(mut self, count: usize) -> Self {
        self.iteration_mut().probes = Some(count);
        self
    }

    /// Sets [`Iteration::exact_gaps`].
    fn exact_gaps(mut self, max_count: usize) -> Self {
        self.iteration_mut().exact_gaps = Some(max_count);
        self
    }
}
