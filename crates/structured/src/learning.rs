//! Learning hyperparameters from the evidence, which may be an estimate.

use sparsegp_core::learn::{Evaluation, Objective};
use sparsegp_core::{Data, Error, Param, Parameters, Result, Run};
use sparsegp_model::Prior;
use sparsegp_model::training::{ModelObjective, Snapshot, Trainer, Training};

use crate::config::{RowStructure, SolverConfig};
use crate::covariance::SolveAccuracy;
use crate::{StructuredGp, grid, matrix_free};

/// The smallest gain, in nats, that stochastic estimates of the evidence can confirm.
const RESOLUTION: f64 = 0.1;

/// The probes stay the same at every evaluation, so the value is smooth. But the gradient is a separate estimate
/// and not quite its derivative, so gains below [`RESOLUTION`] cannot be confirmed.
struct Evidence {
    prior: Prior,
    config: SolverConfig,
    structure: RowStructure,
    operations: f64,
    /// Whether the last evaluation used random probes.
    is_stochastic: bool,
}

struct EvidenceTrainer {
    config: SolverConfig,
    operations: f64,
}

impl EvidenceTrainer {
    fn new(config: SolverConfig, structure: &RowStructure, training: &Training<'_>) -> Result<Self> {
        if config.iteration.probes == Some(0) {
            return Err(Error::setting("probes", "must be at least 2 for learning, got 0"));
        }
        let Training { data, prior, .. } = training;
        let operations = match structure {
            RowStructure::Scattered { rank, .. } => {
                matrix_free::cost(&prior.kernel, data.rows(), data.inputs(), *rank).gradient_operations
            }
            RowStructure::Grid(kind, layout) => grid::evaluation_operations(*kind, layout),
        };
        Ok(Self { config, operations })
    }
}

impl Trainer for EvidenceTrainer {
    type Objective = Evidence;

    fn build_objective(&self, training: &mut Training<'_>, prior: &Prior) -> Result<Evidence> {
        let &Self { config, operations } = self;
        let mut structure = config.find_structure(prior, training.data)?;
        if let RowStructure::Scattered { rank, pivots } = &mut structure {
            // New pivots would make the value jump, unless so few explain the kernel that the estimate is exact.
            let chosen =
                matrix_free::select_pivots(prior, training.data, *rank, &training.run().with_seed(config.seed))?;
            *pivots = Some(chosen).filter(|chosen| chosen.nrows() == *rank);
        }
        Ok(Evidence { prior: prior.clone(), config, structure, operations, is_stochastic: false })
    }
}

impl Parameters for Evidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for Evidence {
    fn take_snapshot(&self) -> Snapshot {
        (&self.prior).into()
    }
}

impl Objective for Evidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        let covariance =
            self.config.build_operator(&self.structure, &self.prior, data, SolveAccuracy::Evidence, run)?;
        // The steps of each solve would hide those of learning.
        let run = &run.without_progress();
        let solution =
            covariance.solve_targets(self.prior.mean.residual(data).as_ref(), SolveAccuracy::Evidence, run)?;
        if let Some(gradient) = gradient {
            gradient.copy_from_slice(&solution.gradient(&*covariance, run)?);
        }
        self.is_stochastic = !solution.probes.log_determinants.is_empty();
        Ok(solution.evidence(data.rows()).value)
    }

    fn resolution(&self) -> f64 {
        if self.is_stochastic { RESOLUTION } else { 0.0 }
    }

    fn operations(&self, _data: Data<'_>) -> f64 {
        self.operations
    }
}

/// The evidence and its gradient, as learning estimates them.
pub fn differentiate(config: SolverConfig, training: &mut Training<'_>) -> Result<Evaluation> {
    let structure = config.find_structure(&training.prior, training.data)?;
    training.differentiate(&EvidenceTrainer::new(config, &structure, training)?)
}

/// Learns if asked to, and then conditions.
pub fn train(config: SolverConfig, training: &mut Training<'_>) -> Result<StructuredGp> {
    let (data, mut prior) = (training.data, training.prior.clone());
    let structure = config.find_structure(&prior, data)?;
    if training.learns_prior() {
        prior = training.learn(&EvidenceTrainer::new(config, &structure, training)?)?.prior;
        structure.check_kernel(&prior)?;
    }
    let report = training.finish(&prior);
    StructuredGp::condition(config, &structure, prior, data.to_owned(), report, training.run())
}
