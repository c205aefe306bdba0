//! One run: timed first, and scored afterwards.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sparsegp::{ClassPrediction, Prediction, Prior, Run};

use super::builtin::BuiltinMethod;
use super::classes;
use super::methods::SweepMethod;
use super::plot_data;
use super::prior;
use super::scores;
use super::task::Task;
use super::trace::TestTracer;
use crate::approximation::{Approximation, Fitted, Job, Tracer};
use crate::error::{Error, ErrorKind, Result, describe_panic, ensure, format_error};
use crate::memory;
use crate::metrics;
use crate::results::{Detail, Row, SavedRun};
use crate::stats::finite;

/// One method on one problem.
pub struct Trial<'a> {
    pub task: &'a Task,
    pub method: &'a SweepMethod,
    pub prior: &'a Prior,
    /// `None` for the exact GP.
    pub m: Option<usize>,
    pub learn: bool,
    pub seed: u64,
    pub is_first_repeat: bool,
    pub budget: Option<f64>,
    pub is_traced: bool,
    pub context: &'a Run,
}

/// A fit, its predictions at the test rows, and what they cost.
pub struct Timed {
    fitted: Fitted,
    predictions: Prediction,
    classes: Option<ClassPrediction>,
    pub fit_seconds: f64,
    pub predict_seconds: f64,
    peak_mb: Option<f64>,
}

pub fn time(method: &dyn Approximation, job: &Job, task: &Task) -> Result<Timed> {
    let (timed, bytes) = memory::peak(|| {
        let start = Instant::now();
        let fitted = method.fit(job);
        let fit_time = start.elapsed().saturating_sub(job.tracer.map_or(Duration::ZERO, |it| it.get_paused_time()));
        if job.is_over_budget() {
            return Err(Error::from(ErrorKind::OverBudget));
        }
        let (fitted, start) = (fitted?, Instant::now());
        // A pass that only the objective needs is scoring.
        let fit_seconds =
            fit_time.as_secs_f64() - fitted.posterior.as_ref().map_or(0.0, |it| it.report().objective_seconds);
        let classes = classes::classify(&fitted, &task.problem, task.split.test.x.as_ref())?;
        // For classes, the latent function is needed only for scoring.
        let classify_seconds = classes.as_ref().map(|_| start.elapsed().as_secs_f64());
        let predictions = (fitted.predict)(task.split.test.x.as_ref())?;
        let predict_seconds = classify_seconds.unwrap_or(start.elapsed().as_secs_f64());
        Ok(Timed { fitted, predictions, classes, fit_seconds, predict_seconds, peak_mb: None })
    });
    let timed =
        Timed { peak_mb: bytes.filter(|_| method.is_memory_counted()).map(|bytes| bytes as f64 / 1e6), ..timed? };
    if timed.classes.is_none() {
        metrics::check(&timed.predictions, task.problem.test_rows)?;
    }
    Ok(timed)
}

/// Turns a panic into an error, so that one method's fault does not end the sweep.
fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(format_error!(Method, "panicked: {}", describe_panic(&*panic))))
}

impl Trial<'_> {
    pub fn job(&self, rows: usize) -> Job<'_> {
        let (x, y) = self.task.split.train.first(rows.min(self.task.problem.id.n));
        let deadline =
            self.budget.and_then(|budget| Instant::now().checked_add(Duration::try_from_secs_f64(budget).ok()?));
        Job {
            x,
            y,
            m: self.m.unwrap_or(y.len()).max(1),
            prior: self.prior,
            learn: self.learn,
            seed: self.seed,
            deadline,
            tracer: None,
            run: self.context,
        }
    }

    /// A small untimed run, which starts the threads and has them allocate their buffers.
    pub fn warm_up(&self) {
        memory::allocate_thread_buffers();
        let is_sampled = self.method.builtin().is_some_and(BuiltinMethod::is_sampled);
        let job = self.job(if is_sampled { 32 } else { 1024 });
        let job = Job { m: job.m.min(64), learn: false, ..job };
        // The real run will meet and report any fault.
        catch_panic(|| time(self.method.approximation(), &job, self.task)).ok();
    }

    pub fn run(&self) -> SavedRun {
        let tracer = self.is_traced.then(|| Arc::new(TestTracer::new(self.task)));
        let shared = tracer.clone().map(|tracer| tracer as Arc<dyn Tracer>);
        let job = Job { tracer: shared.as_ref(), ..self.job(usize::MAX) };
        match catch_panic(|| self.score(time(self.method.approximation(), &job, self.task)?)) {
            Ok(saved_run) => {
                SavedRun { trace: tracer.map(|it| it.finish(&saved_run.row)).unwrap_or_default(), ..saved_run }
            }
            Err(error) if matches!(error.kind(), ErrorKind::OverBudget) && self.budget.is_some() => {
                let reason = format!("over the budget of {} s", self.budget.unwrap_or_default());
                SavedRun { spent_budget: self.budget, ..SavedRun::failed(reason) }
            }
            Err(error) => SavedRun::failed(format!("failed: {error}")),
        }
    }

    fn score(&self, timed: Timed) -> Result<SavedRun> {
        let Timed { fitted, mut predictions, classes, fit_seconds, predict_seconds, peak_mb } = timed;
        let scores = match &classes {
            Some(classes) => scores::score_classes(classes, &self.task.split.test)?,
            None => scores::score_numbers(&fitted, &predictions, &self.task.split.test)?,
        };
        let (train_x, train_y) = self.task.train();
        let prior = prior::resolve_prior(fitted.prior.as_ref().unwrap_or(self.prior), train_x, train_y)?;
        let mut row = Row {
            status: Row::OK.into(),
            converged: fitted.converged,
            objective: fitted.objective.and_then(finite),
            fit_seconds: Some(fit_seconds),
            select_seconds: fitted.select_seconds,
            predict_seconds: Some(predict_seconds),
            peak_mb,
            evaluations: fitted.evaluations,
            jitter: fitted.jitter,
            noise: prior.likelihood.has_noise().then(|| prior.noise.value()),
            learnt_kernel: self.learn.then(|| prior.kernel.to_string()),
            ..scores
        };
        if let Some(features) = &fitted.features {
            let (sample, features) = (self.task.sample(), features(self.task.sample())?);
            ensure!(
                features.nrows() == sample.nrows(),
                Method,
                "gave {} rows of features for {}",
                features.nrows(),
                sample.nrows()
            );
            row.kernel_error =
                finite(metrics::kernel_error(prior.kernel.matrix(&sample, &sample)?.as_ref(), features.as_ref()));
        }
        // A run that learnt its own hyperparameters bounds the evidence at those, not the exact GP's.
        let low_rank = fitted.model.as_ref().and_then(|model| model.as_low_rank());
        if let Some(model) = low_rank.filter(|_| self.is_first_repeat && !self.learn) {
            (row.lower_bound, row.upper_bound) = model.bracket()?.map(|bracket| (bracket.lower, bracket.upper)).unzip();
        }
        let detail = (self.is_first_repeat && self.task.is_featured)
            .then(|| self.detail(&fitted, (&predictions, classes.as_ref()), &prior));
        if !fitted.has_latent_variance {
            predictions.variance.clear();
        }
        Ok(SavedRun {
            row,
            detail: detail.transpose()?,
            predictions: Some(predictions.into()),
            classes: classes.as_ref().map(Into::into),
            ..SavedRun::default()
        })
    }

    fn detail(
        &self,
        fitted: &Fitted,
        (predictions, classes): (&Prediction, Option<&ClassPrediction>),
        prior: &Prior,
    ) -> Result<Detail> {
        let y = &self.task.split.test.y;
        let calibration = match classes {
            Some(classes) => classes.calibration(y)?.iter().map(|bin| (bin.confidence, bin.accuracy)).collect(),
            None if prior.likelihood.is_gaussian() => metrics::calibration(predictions, y),
            None => Vec::new(),
        };
        let mut detail = Detail {
            calibration,
            trace: fitted
                .trace
                .iter()
                .copied()
                .filter(|(epochs, value)| epochs.is_finite() && value.is_finite())
                .collect(),
            picture: plot_data::picture(self.task, fitted)?,
            ..Detail::default()
        };
        if self.m.is_none() {
            detail.spectrum = plot_data::spectrum(self.task, prior)?;
            detail.plot_data = plot_data::build_plot_data(self.task, prior, fitted, self.seed)?;
        }
        Ok(detail)
    }
}
