//! Training curves: a run's test scores as it learns, with scoring outside the clock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::scores;
use super::task::Task;
use crate::approximation::{Fitted, Tracer};
use crate::data::Split;
use crate::error::Result;
use crate::memory;
use crate::results::{Problem, Row, TracePoint};
use crate::stats::finite;

/// The least ratio of epochs between points. Their number then grows as the logarithm of the steps.
const SPACING: f64 = 1.25;

#[derive(Default)]
struct State {
    points: Vec<TracePoint>,
    paused_time: Duration,
    /// When the scoring in progress began.
    paused_at: Option<Instant>,
    /// The epochs of the latest step, scored or not.
    epochs: Option<f64>,
    /// Whether the latest step ended the curve.
    has_ended: bool,
}

/// The [`Tracer`] of one run, whose clock starts when it is made.
pub struct TestTracer {
    problem: Problem,
    split: Arc<Split>,
    started: Instant,
    state: Mutex<State>,
}

impl TestTracer {
    pub fn new(task: &Task) -> Self {
        Self {
            problem: task.problem.clone(),
            split: task.split.clone(),
            started: Instant::now(),
            state: Mutex::default(),
        }
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The curve of a finished run. It ends with the fitted model's `row`, unless the method ended it before a closing pass.
    pub fn finish(&self, row: &Row) -> Vec<TracePoint> {
        let State { mut points, epochs, has_ended, .. } = std::mem::take(&mut *self.lock_state());
        if !has_ended {
            points.pop_if(|last| last.epochs == epochs);
            points.push(TracePoint::new(row.fit_seconds.unwrap_or_default(), epochs, row));
        }
        points
    }
}

impl TracePoint {
    fn new(seconds: f64, epochs: Option<f64>, &Row { objective, rmse, nlpd, error, .. }: &Row) -> Self {
        Self { seconds, epochs, objective, rmse, nlpd, error }
    }
}

impl Tracer for TestTracer {
    fn record(&self, epochs: f64, is_last: bool, build_model: &dyn Fn() -> Result<Fitted>) {
        let (mut state, now) = (self.lock_state(), Instant::now());
        let is_due = state
            .points
            .last()
            .and_then(|last| last.epochs)
            .is_none_or(|last| epochs >= SPACING * last && epochs > last);
        (state.epochs, state.has_ended) = (finite(epochs), is_last);
        if !(is_due || is_last) || !epochs.is_finite() {
            return;
        }
        let seconds = (now - self.started).saturating_sub(state.paused_time).as_secs_f64();
        state.paused_at = Some(now);
        // Building the model polls the deadline, which reads the state.
        drop(state);
        let row = memory::exclude(|| {
            let fitted = build_model().ok()?;
            let row = scores::predict_and_score(&fitted, &self.problem, &self.split.test).ok()?;
            Some(Row { objective: fitted.objective.and_then(finite), ..row })
        });
        let mut state = self.lock_state();
        // A model that fails on the way has a point without scores. The fit itself may yet succeed.
        state.points.push(TracePoint::new(seconds, Some(epochs), &row.unwrap_or_default()));
        state.paused_at = None;
        state.paused_time += now.elapsed();
    }

    fn get_paused_time(&self) -> Duration {
        let state = self.lock_state();
        state.paused_time + state.paused_at.map_or(Duration::ZERO, |start| start.elapsed())
    }
}
