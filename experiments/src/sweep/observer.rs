//! Connects a fit of the library to its run's deadline and training curves, and to the sweep's cancellation.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use sparsegp::method::ObjectiveKind;
use sparsegp::{Checkpoint, Method, Observer, Posterior, Queries, Run};

use crate::approximation::{Fitted, Job, Tracer, is_past};

/// The least ratio of epochs between points of the objective's curve, which is drawn on a logarithmic axis.
const OBJECTIVE_SPACING: f64 = 1.04;

/// The predictions and the objective of a model from `method`.
pub fn wrap_posterior(posterior: &Posterior, method: Method) -> Fitted {
    let (for_predictions, for_classes) = (posterior.clone(), posterior.clone());
    let mut fitted = Fitted::new(move |x| Ok(for_predictions.predict_moments(Queries::new(&x))?.swap_remove(0)));
    if posterior.prior().likelihood.target().classes().is_some() {
        fitted.classify = Some(Box::new(move |x| Ok(for_classes.classify(&x)?)));
    }
    // A subset's evidence is that of other rows, so it is not comparable.
    let has_objective = !matches!(method.descriptor().objective, ObjectiveKind::Subset | ObjectiveKind::None);
    Fitted {
        objective: has_objective.then(|| posterior.report().objective),
        posterior: Some(posterior.clone()),
        ..fitted
    }
}

pub struct RunObserver {
    method: Method,
    learns: bool,
    deadline: Option<Instant>,
    sweep: Run,
    tracer: Option<Arc<dyn Tracer>>,
    /// Pairs of epochs and the objective.
    objectives: Mutex<Vec<(f64, f64)>>,
}

impl RunObserver {
    pub fn new(job: &Job, method: Method) -> Self {
        Self {
            method,
            learns: job.learn,
            deadline: job.deadline,
            sweep: job.run.clone(),
            tracer: job.tracer.cloned(),
            objectives: Mutex::default(),
        }
    }

    pub fn take_objectives(&self) -> Vec<(f64, f64)> {
        std::mem::take(&mut self.objectives.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Observer for RunObserver {
    fn takes_checkpoints(&self) -> bool {
        self.learns || self.tracer.is_some()
    }

    fn checkpoint(&self, checkpoint: Checkpoint<'_>) {
        let mut objectives = self.objectives.lock().unwrap_or_else(PoisonError::into_inner);
        if matches!(objectives[..], [.., earlier, latest] if latest.0 < OBJECTIVE_SPACING * earlier.0) {
            objectives.pop();
        }
        objectives.push((checkpoint.epochs, checkpoint.objective));
        if let Some(tracer) = &self.tracer {
            let build_model = || Ok(wrap_posterior(&Posterior::from_checkpoint(checkpoint)?, self.method));
            tracer.record(checkpoint.epochs, checkpoint.is_last_minibatch, &build_model);
        }
    }

    fn cancelled(&self) -> bool {
        self.sweep.check().is_err() || self.deadline.is_some_and(|deadline| is_past(deadline, self.tracer.as_ref()))
    }
}
