use sparsegp_core::learn::Evaluation;
use sparsegp_core::{Result, Scales};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::{Trainer, Training};
use sparsegp_model::{Cost, Estimator, Prior, Settings};

use super::evidence::GRADIENT_COST_RATIO;
use super::form::Form;
use super::series::count_bytes;
use super::{StateSpaceEvidence, StateSpaceGp};

/// The exact GP on one input in O(n), by a Kalman filter and smoother (Hartikainen and Särkkä 2010).
///
/// Times may be uneven, unsorted and repeated. The kernel is any sum of products of Matérn, periodic, linear, constant
/// and white kernels. A harmonic with under 1e-14 of a periodic term's variance is left out.
#[derive(Clone, Debug, Default)]
pub struct StateSpace {
    settings: Settings,
}

impl From<Settings> for StateSpace {
    fn from(settings: Settings) -> Self {
        Self { settings }
    }
}

impl StateSpace {
    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Returns true if the method takes this resolved prior: it has one input, and its kernel a state-space form.
    pub fn supports(prior: &Prior) -> bool {
        Form::new(&prior.kernel, prior.input_std().len(), 0.0).is_ok()
    }

    /// Roughly what it takes on `rows` rows. A kernel that it refuses counts as one without states.
    pub fn cost(&self, rows: usize) -> Cost {
        let mut kernel = self.settings.prior.kernel.clone();
        let form = kernel.resolve(&Scales::unit(1)).and_then(|()| Form::new(&kernel, 1, 0.0)).unwrap_or_default();
        let operations = GRADIENT_COST_RATIO * rows as f64 * form.count_row_operations();
        Cost {
            operations,
            gradient_operations: operations,
            query_operations: 3.0 * form.count_row_operations(),
            bytes: 40.0 * rows as f64 + count_bytes(&form, rows, 1),
        }
    }
}

/// Holds the objective at the given prior, whose sorted rows all starts share.
struct StateSpaceTrainer(StateSpaceEvidence);

impl StateSpaceTrainer {
    fn new(training: &Training<'_>) -> Result<Self> {
        StateSpaceEvidence::new(training.prior.clone(), training.data).map(Self)
    }
}

impl Trainer for StateSpaceTrainer {
    type Objective = StateSpaceEvidence;

    fn build_objective(&self, _training: &mut Training<'_>, prior: &Prior) -> Result<StateSpaceEvidence> {
        self.0.with_prior(prior)
    }

    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        let mut starts = training.screen_starts(usize::MAX)?;
        starts.retain(StateSpace::supports);
        Ok(if starts.is_empty() { vec![self.0.prior.clone()] } else { starts })
    }
}

impl Estimator for StateSpace {
    type Fitted = StateSpaceGp;

    sparsegp_model::settings_accessors!();

    fn train(&self, training: &mut Training<'_>) -> Result<StateSpaceGp> {
        let mut prior = training.prior.clone();
        if training.learns_prior() {
            prior = training.learn(&StateSpaceTrainer::new(training)?)?.prior;
        }
        let report = training.finish(&prior);
        StateSpaceGp::condition(prior, training.data.to_owned(), report, training.run())
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        training.differentiate(&StateSpaceTrainer::new(training)?)
    }
}
