use sparsegp_core::blocks::in_pool;
use sparsegp_core::faer::Mat;
use sparsegp_core::learn::Objective;
use sparsegp_core::{Data, Param, Parameters, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::{ModelObjective, Snapshot};
use sparsegp_model::{Cost, DenseEvidence, Prior};

use crate::dense::{self, Dense};
use crate::ep::{Propagation, propagate};
use crate::newton::{Mode, NewtonSystem, Step};
use crate::sites::{Observations, Sites, as_column};

/// The default cap on Newton's factorisations and on EP's sweeps.
pub(crate) const MAX_ITERATIONS: usize = 200;

/// How the Gaussian sites that stand for the likelihood are found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inference {
    /// By the mode and the curvature there.
    Laplace,
    /// By matching moments.
    Ep {
        /// The fraction of each update that is taken, or `None` to adapt it.
        damping: Option<f64>,
    },
}

/// The approximate log evidence of dense Laplace or EP, as an [`Objective`].
///
/// Each evaluation starts from the sites of the last. With C = K + diag(1/τ), the gradient contracts
/// ∂F/∂K = ½ (ααᵀ − C⁻¹), to which Laplace adds the movement of its mode (Rasmussen and Williams 2006, section 5.5).
#[derive(Clone, Debug)]
pub struct SiteEvidence {
    /// The resolved prior.
    pub prior: Prior,
    inference: Inference,
    max_iterations: usize,
    sites: Option<Sites>,
    resolution: f64,
}

/// A dense approximation at fixed hyperparameters.
pub(crate) struct Solution<'a> {
    pub system: Dense<'a>,
    pub alpha: Vec<f64>,
    pub evidence: f64,
    pub iterations: usize,
    pub converged: bool,
    fixed_point: FixedPoint,
}

/// What the gradient needs of the point at which the iteration ended.
enum FixedPoint {
    Mode(Mode),
    /// The mean and variance of each row's cavity.
    Cavities(Vec<(f64, f64)>),
}

impl Inference {
    pub(crate) fn solve<'a>(
        self,
        mut system: Dense<'a>,
        rows: &Observations<'_>,
        start: Option<Sites>,
        max_iterations: usize,
    ) -> Result<(Sites, Solution<'a>)> {
        Ok(match self {
            Inference::Laplace => {
                let mode = Mode::find(&mut system, rows, start.as_ref(), max_iterations)?;
                let (alpha, evidence, sites) = (mode.position.weights.clone(), mode.evidence(&system), mode.sites());
                let (iterations, converged) = (mode.factorizations, mode.converged);
                (
                    sites,
                    Solution { system, alpha, evidence, iterations, converged, fixed_point: FixedPoint::Mode(mode) },
                )
            }
            Inference::Ep { damping } => {
                let Propagation { sites, alpha, cavities, evidence, sweeps, converged } =
                    propagate(&mut system, rows, start, (max_iterations, damping))?;
                let fixed_point = FixedPoint::Cavities(cavities);
                (sites, Solution { system, alpha, evidence, iterations: sweeps, converged, fixed_point })
            }
        })
    }

    /// What it takes on `rows` rows of `inputs` inputs, at a usual number of iterations.
    pub fn cost(self, kernel: &AnyKernel, rows: usize, inputs: usize) -> Cost {
        let exact = DenseEvidence::cost(kernel, rows, inputs);
        let (cold, warm) = if self == Self::Laplace { (5.0, 4.0) } else { (16.0, 12.0) };
        Cost {
            operations: cold * exact.operations,
            gradient_operations: exact.gradient_operations + warm * exact.operations,
            bytes: dense::bytes(rows),
            ..exact
        }
    }
}

impl SiteEvidence {
    /// The objective of a prior from [`Prior::resolve`].
    pub fn new(prior: Prior, inference: Inference) -> Self {
        Self { prior, inference, max_iterations: MAX_ITERATIONS, sites: None, resolution: 0.0 }
    }

    pub(crate) fn with_max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    pub(crate) fn solve<'a>(&mut self, data: Data<'_>, run: &'a Run) -> Result<Solution<'a>> {
        let rows = Observations::new(&self.prior, data)?;
        let system = Dense::new(&self.prior, data.x(), run)?;
        // A failure leaves no sites behind, so the next evaluation starts afresh.
        let start = self.sites.take().filter(|sites| sites.shifts.len() == data.rows());
        let (sites, solution) = self.inference.solve(system, &rows, start, self.max_iterations)?;
        self.resolution = rows.estimate_resolution(&sites.precisions);
        self.sites = Some(sites);
        Ok(solution)
    }

    pub(crate) fn into_sites(mut self, data: Data<'_>, run: &Run) -> Result<Sites> {
        self.solve(data, run)?;
        Ok(self.sites.expect("a solution leaves its sites"))
    }

    fn gradient(&self, data: Data<'_>, solution: Solution<'_>, gradient: &mut [f64]) -> Result<()> {
        let Solution { system, alpha, fixed_point, .. } = solution;
        let (mut left, mut right) = (as_column(&alpha), as_column(&alpha));
        let rows = self.prior.likelihood.has_dispersion().then(|| Observations::new(&self.prior, data)).transpose()?;
        let d_dispersion = match fixed_point {
            FixedPoint::Mode(mode) => {
                let cavities = system.cavity_variances().into_iter().zip(&mode.precisions);
                let variances: Vec<f64> = cavities.map(|(cavity, w)| cavity / (1.0 + w * cavity)).collect();
                // The mode's movement adds uαᵀ + αuᵀ to ααᵀ.
                let Step { f: response, weights: u } = system.solve(&mode.evidence_derivatives(&variances))?;
                left = Mat::from_fn(u.len(), 2, |i, t| [alpha[i] + u[i], alpha[i]][t]);
                right = Mat::from_fn(u.len(), 2, |i, t| [alpha[i], u[i]][t]);
                rows.map(|rows| mode.differentiate_in_noise(&rows, &variances, &response))
            }
            // The evidence is stationary in the sites, so the cavities count as constant.
            FixedPoint::Cavities(cavities) => rows.map(|rows| {
                rows.map(1e4, |i| rows.differentiate_tilted_in_noise(i, cavities[i].0, cavities[i].1)).iter().sum()
            }),
        };
        // A Gaussian likelihood's sites are its noise, so this includes the derivative in that.
        let mut inverse = system.into_factor().0.into_inverse();
        DenseEvidence::new(self.prior.clone()).gradient(data, [&left, &right], inverse.view_mut(), gradient);
        if let (Some(derivative), Some(entry)) = (d_dispersion, gradient.last_mut()) {
            *entry = self.prior.noise.value() * derivative;
        }
        Ok(())
    }
}

impl Parameters for SiteEvidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for SiteEvidence {
    fn take_snapshot(&self) -> Snapshot {
        (&self.prior).into()
    }
}

impl Objective for SiteEvidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        in_pool(self.operations(data), || {
            let solution = self.solve(data, run)?;
            let evidence = solution.evidence;
            gradient.map_or(Ok(()), |gradient| self.gradient(data, solution, gradient)).map(|()| evidence)
        })
    }

    fn resolution(&self) -> f64 {
        self.resolution
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        // However few the rows, each sweep has an integral for every one.
        self.inference.cost(&self.prior.kernel, data.rows(), data.inputs()).gradient_operations
            + 1e5 * data.rows() as f64
    }
}
