//! The model as it stands, for an observer that scores it while the fit learns.

use std::any::Any;
use std::fmt;

use sparsegp_core::faer::Mat;
use sparsegp_core::learn::Objective;
use sparsegp_core::{Checkpoint, Data, Error, Observer, Result};

use super::Training;
use crate::{Estimator, Posterior, Prior, Settings};

/// The learnt values that define a model, given its method and rows.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The resolved prior.
    pub prior: Prior,
    /// The inducing points, if the method has them.
    pub points: Option<Mat<f64>>,
}

impl From<&Prior> for Snapshot {
    fn from(prior: &Prior) -> Self {
        Self { prior: prior.clone(), points: None }
    }
}

/// An objective whose parameters are those of a model.
pub trait ModelObjective: Objective {
    /// The present values.
    fn take_snapshot(&self) -> Snapshot;

    /// The rows that one evaluation covers.
    fn count_evaluated_rows(&self, data: Data<'_>) -> usize {
        data.rows()
    }
}

/// The receiver of a fit's checkpoints, and what builds their models.
#[derive(Clone, Copy)]
pub(super) struct CheckpointSink<'a> {
    observer: &'a dyn Observer,
    /// The rows of an epoch, which a part of the fit on a subset does not change.
    row_count: usize,
    pub condition: &'a (dyn Fn(&Snapshot) -> Result<Posterior> + Sync),
}

impl fmt::Debug for CheckpointSink<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CheckpointSink").finish_non_exhaustive()
    }
}

impl Training<'_> {
    /// Trains `estimator`, and gives checkpoints to an observer that takes them.
    pub(crate) fn train_with_checkpoints<E: Estimator>(&mut self, estimator: &E) -> Result<E::Fitted> {
        // Conditioning is collective, so it cannot depend on what the observer of one rank asks for.
        let is_active =
            |observer: &&dyn Observer| observer.takes_checkpoints() && self.data.communicator().ranks() == 1;
        let Some(observer) = self.run().observer.as_deref().filter(is_active) else { return estimator.train(self) };
        let settings = Settings { run: self.run().without_progress(), ..self.settings.clone() };
        let condition = |Snapshot { prior, points }: &Snapshot| {
            let (prior, points) = (prior.clone(), points.as_ref().map(Mat::as_ref));
            let mut kept = Training { prior, points, settings: &settings, learns: false, ..self.on_rows(self.data) };
            Ok(Posterior::clone(&*estimator.train(&mut kept)?))
        };
        let checkpoints = Some(CheckpointSink { observer, row_count: self.data.rows(), condition: &condition });
        estimator.train(&mut Training { checkpoints, ..self.on_rows(self.data) })
    }

    /// Returns true if an observer receives this fit's checkpoints.
    pub fn has_checkpoints(&self) -> bool {
        self.checkpoints.is_some()
    }

    /// Counts a step on `row_count` rows, and gives the observer its [`Checkpoint`].
    pub fn report_checkpoint(
        &mut self,
        row_count: usize,
        objective: f64,
        is_last_minibatch: bool,
        build_model: &dyn Fn() -> Result<Posterior>,
    ) {
        let Some(sink) = self.checkpoints else { return };
        self.evaluated_rows += row_count;
        let epochs = self.evaluated_rows as f64 / sink.row_count as f64;
        let build_model = &|| Ok(Box::new(build_model()?) as Box<dyn Any>);
        sink.observer.checkpoint(Checkpoint { epochs, objective, is_last_minibatch, build_model });
    }
}

impl Posterior {
    /// The model that the fit would give if its learning ended at `checkpoint`; for SVGP, without the closing pass. It
    /// costs about a pass over the rows, and does not change the fit.
    pub fn from_checkpoint(checkpoint: Checkpoint<'_>) -> Result<Self> {
        let model = (checkpoint.build_model)()?.downcast().ok();
        model.map(|model| *model).ok_or_else(|| Error::setting("checkpoint", "does not hold a `Posterior`"))
    }
}
