use sparsegp_core::blocks::in_pool;
use sparsegp_core::learn::{Evaluation, Objective};
use sparsegp_core::{Error, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::DensityTerm;
use sparsegp_model::sine::MAX_INPUTS;
use sparsegp_model::training::Training;
use sparsegp_model::{Basis, Cost, Estimator, Settings, Size};

use super::evidence::SineEvidence;
use super::learning::SineTrainer;
use super::sums::estimate_pass_operations;
use crate::{Approximation, LowRank, LowRankGp};

/// The Hilbert-space GP (Solin and Särkkä 2020): Bayesian linear regression on m sines on a box around the rows, each
/// weighted by the kernel's spectral density.
///
/// It takes sums of RBF, Matérn, constant and white kernels on up to four inputs. After one pass over the rows, in
/// O(nm), a step of learning takes O(m³). Near and past the boundary of the box, predictions return to the prior.
///
/// ```
/// use sparsegp_lowrank::prelude::*;
///
/// let x: Vec<f64> = (0..1000).map(|i| f64::from(i) / 125.0).collect();
/// let y: Vec<f64> = (0..1000).map(|i| x[i].sin() + 0.1 * ((i * i) as f64).sin()).collect();
/// let gp = Hsgp::new(Rbf::default()).functions(32).fit(&x, &y)?;
/// assert!((gp.predict(&[2.0])?.mean[0] - 2_f64.sin()).abs() < 0.03);
/// assert!(gp.list_basis_faults().is_empty());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Hsgp {
    settings: Settings,
    size: Size,
    boundary_factor: Option<f64>,
}

impl From<Settings> for Hsgp {
    fn from(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }
}

impl Hsgp {
    /// The largest boundary factor.
    pub const MAX_BOUNDARY_FACTOR: f64 = 1e6;

    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Sets the total number of basis functions, m. By default it is what the lengthscales need, within the budget.
    pub fn functions(self, m: impl Into<Size>) -> Self {
        Self { size: m.into(), ..self }
    }

    /// Sets the ratio of the box's width to the rows' range along every input, which must be above 1. By default the
    /// box follows from the lengthscales and m.
    pub fn boundary_factor(self, factor: f64) -> Self {
        Self { boundary_factor: Some(factor), ..self }
    }

    /// What m functions take on a `shape` of rows and inputs.
    pub fn estimate_cost(shape: (usize, usize), m: usize) -> Cost {
        let size = m as f64;
        Cost {
            operations: estimate_pass_operations(shape, m) + size.powi(3) / 3.0,
            gradient_operations: size.powi(3),
            query_operations: size * (size + 10.0),
            bytes: LowRank::bytes(m),
        }
    }

    /// The objective after learning, or at the given values if the training does not learn.
    fn learn(&self, training: &mut Training<'_>) -> Result<SineEvidence> {
        let (inputs, size) = (training.data.inputs(), self.size.given()?);
        if inputs > MAX_INPUTS {
            return Err(Error::Unsupported(format!(
                "hsgp takes at most {MAX_INPUTS} inputs, got {inputs}; use vfe or vecchia, which take any number"
            )));
        }
        if let Some(factor) = self.boundary_factor.filter(|&it| !(it > 1.0 && it <= Self::MAX_BOUNDARY_FACTOR)) {
            let reason = format!("must be above 1 and at most {}, got {factor}", Self::MAX_BOUNDARY_FACTOR);
            return Err(Error::setting("boundary_factor", reason));
        }
        // A kernel without a spectral density, or too large an m, should fail before the screening.
        DensityTerm::list(&*training.prior.kernel, inputs)?;
        size.map_or(Ok(()), LowRank::check_fits)?;
        let trainer = SineTrainer::new(size, self.boundary_factor, training)?;
        training.learn(&trainer)
    }
}

impl Estimator for Hsgp {
    type Fitted = LowRankGp;

    sparsegp_model::settings_accessors!();

    fn splits_rows(&self) -> bool {
        true
    }

    fn train(&self, training: &mut Training<'_>) -> Result<LowRankGp> {
        let (mut evidence, data, run) = (self.learn(training)?, training.data, training.run());
        let (features, report) = (evidence.build_features()?, training.finish(&evidence.prior));
        in_pool(evidence.operations(data), || {
            let statistics = evidence.compute_statistics(&features, data, 1, run)?;
            let (prior, basis) = (evidence.prior, Basis::Sine(features));
            LowRankGp::from_statistics(prior, Approximation::Dtc, basis, statistics, true, report, run)
        })
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        self.learn(training)?.differentiate(training.data, training.run())
    }
}
