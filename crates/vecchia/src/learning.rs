//! Learning in rounds, with a new search for neighbors and a new mean in each.

use sparsegp_core::learn::{Objective, Stop};
use sparsegp_core::{Mean, Result};
use sparsegp_model::Prior;
use sparsegp_model::conditionals::{VecchiaEvidence, count_gradient_operations};
use sparsegp_model::training::{Trainer, Training};

use crate::config::Conditioning;

/// The default sample has as many conditionals as this many operations pay for, within the two limits.
const STEP_OPERATIONS: f64 = 2e9;
const MIN_CONDITIONALS: usize = 2048;
const MAX_CONDITIONALS: usize = 16_384;
/// The evaluations of the first round; each later one has twice as many.
const FIRST_ROUND_EVALUATIONS: usize = 20;
const MAX_ROUNDS: usize = 7;
/// Learning ends with a round that converges and gains less than this for each observation.
const ROUND_TOLERANCE: f64 = 2e-4;

/// Returns true if the fit sets the mean's coefficients.
pub fn learns_mean(training: &Training<'_>) -> bool {
    training.learns && matches!(training.settings.prior.mean, Mean::Constant | Mean::Linear)
}

/// The size of the sample of conditionals.
pub fn count_conditionals(conditioning: &Conditioning, kernel: &sparsegp_kernel::AnyKernel, inputs: usize) -> usize {
    let affordable = STEP_OPERATIONS / count_gradient_operations(kernel, inputs, conditioning.neighbors, 0);
    conditioning.conditionals.unwrap_or((affordable as usize).clamp(MIN_CONDITIONALS, MAX_CONDITIONALS))
}

/// Learns the Vecchia evidence on a sample of conditionals.
pub struct VecchiaTrainer(pub Conditioning);

impl Trainer for VecchiaTrainer {
    type Objective = VecchiaEvidence;

    fn build_objective(&self, training: &mut Training<'_>, prior: &Prior) -> Result<VecchiaEvidence> {
        let count = count_conditionals(&self.0, &prior.kernel, training.data.inputs());
        self.0.sample_evidence(prior.clone(), (training.data, count), None, training.run())
    }

    /// Screening has already ranked the starts by this objective.
    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        Ok(training.screen_starts(usize::MAX)?.into_iter().take(1).collect())
    }

    fn refine(
        &self,
        training: &mut Training<'_>,
        mut evidence: VecchiaEvidence,
        max_evaluations: usize,
    ) -> Result<VecchiaEvidence> {
        let (run, end) = (training.run(), training.report.evaluations.saturating_add(max_evaluations));
        let tolerance = ROUND_TOLERANCE * (training.data.rows() * training.data.targets()) as f64;
        let stage = if evidence.inducing_points().is_some() { "learning with inducing points" } else { "learning" };
        for round in 0..MAX_ROUNDS {
            if learns_mean(training) {
                evidence.fit_mean(run)?;
            }
            let (evaluations, first_index) =
                (end.saturating_sub(training.report.evaluations), training.report.trace.len());
            let value = training.optimize(&mut evidence, evaluations.min(FIRST_ROUND_EVALUATIONS << round), stage)?;
            let gain = training.report.trace.get(first_index).map_or(0.0, |first| value - first);
            let is_finished = training.report.stop != Stop::Budget && gain < tolerance;
            if is_finished || training.report.evaluations >= end || round + 1 == MAX_ROUNDS {
                break;
            }
            evidence = evidence.search_again(run)?;
        }
        Ok(evidence)
    }
}

impl VecchiaTrainer {
    /// Learns on from an evidence of all rows, within the rest of the budget.
    pub fn resume(&self, training: &mut Training<'_>, evidence: VecchiaEvidence) -> Result<VecchiaEvidence> {
        let max_evaluations = training.final_evaluations(evidence.operations(training.data));
        self.refine(training, evidence, max_evaluations)
    }
}
