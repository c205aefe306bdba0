//! Running a job without the GIL, while the calling thread watches for Ctrl-C and makes the job's calls into Python.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{Scope, ThreadPool};
use sparsegp::{Observer, Progress, Run};

use crate::error::Result;
use crate::pool;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

enum Message {
    Call(Box<dyn FnOnce(Python<'_>) + Send>),
    Finished,
}

/// What a job and the thread that waits for it share.
pub struct Monitor {
    sender: Sender<Message>,
    /// The exception that cancels the job, such as a `KeyboardInterrupt`.
    interruption: OnceLock<PyErr>,
    shows_progress: bool,
    /// The stage and its completed fraction, until they are shown.
    progress: Mutex<Option<(String, f64)>>,
}

impl Monitor {
    /// The context for the library's calls.
    pub fn create_run(self: &Arc<Self>) -> Run {
        Run { seed: 0, observer: Some(self.clone()) }
    }

    /// Cancels the job. Its caller gets the first such exception.
    pub fn interrupt(&self, exception: PyErr) {
        self.interruption.set(exception).ok();
    }

    pub fn set_progress(&self, stage: &str, fraction: f64) {
        if let Some(Ok(mut progress)) = self.shows_progress.then(|| self.progress.lock()) {
            *progress = Some((stage.into(), fraction));
        }
    }

    /// Runs `call` on the thread that started the job, where Python's signals and thread-local state are, and waits.
    pub fn call_python<T: Send + 'static>(&self, call: impl FnOnce(Python<'_>) -> T + Send + 'static) -> T {
        let (sender, receiver) = mpsc::channel();
        self.sender.send(Message::Call(Box::new(move |py| drop(sender.send(call(py)))))).ok();
        receiver.recv().expect("the calling thread serves the job until it ends")
    }

    fn serve(&self, receiver: &Receiver<Message>, on_progress: Option<&Py<PyAny>>) {
        let show_progress = |py: Python<'_>| {
            let progress = self.progress.lock().ok().and_then(|mut progress| progress.take());
            on_progress.zip(progress).map_or(Ok(()), |(callback, progress)| callback.call1(py, progress).map(drop))
        };
        loop {
            let message = receiver.recv_timeout(POLL_INTERVAL).ok();
            let is_finished = matches!(message, Some(Message::Finished));
            if is_finished && !self.shows_progress {
                return;
            }
            Python::attach(|py| {
                py.check_signals().and_then(|()| show_progress(py)).unwrap_or_else(|error| self.interrupt(error));
                if let Some(Message::Call(call)) = message {
                    call(py);
                }
            });
            if is_finished {
                return;
            }
        }
    }
}

impl Observer for Monitor {
    fn progress(&self, Progress { stage, done, total, .. }: Progress<'_>) {
        self.set_progress(stage, done as f64 / total.max(1) as f64);
    }

    fn cancelled(&self) -> bool {
        self.interruption.get().is_some()
    }
}

/// PyO3's own exception for a panic is no `Exception`, so it would end a whole grid search.
fn catch_panic<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let message = sparsegp_experiments::describe_panic(&*panic);
        Err(PyRuntimeError::new_err(format!("internal error in sparsegp: {message}")).into())
    })
}

fn spawn_and_serve<'scope>(scope: &Scope<'scope>, task: impl FnOnce() + Send + 'scope, serve: impl FnOnce()) {
    scope.spawn(|_| task());
    serve();
}

/// How a call runs: on how many threads, and who is told of its progress.
#[pyclass(frozen, module = "sparsegp._native")]
#[derive(Default)]
pub struct Context {
    thread_count: Option<usize>,
    on_progress: Option<Py<PyAny>>,
}

#[pymethods]
impl Context {
    #[new]
    fn new(thread_count: Option<usize>, on_progress: Option<Py<PyAny>>) -> Self {
        Self { thread_count, on_progress }
    }
}

impl Context {
    /// Runs `job` on the shared pool.
    pub fn run<T: Send>(&self, py: Python<'_>, job: impl FnOnce(&Run) -> Result<T> + Send) -> Result<T> {
        self.run_on(py, pool::get_pool(py, self.thread_count)?, |monitor| job(&monitor.create_run()))
    }

    /// As [`Context::run`]. A job that `is_short` stays on this thread if it can, since waking another would take
    /// longer than one prediction.
    pub fn run_in_place_if<T: Send>(
        &self,
        py: Python<'_>,
        is_short: bool,
        job: impl FnOnce(&Run) -> Result<T> + Send,
    ) -> Result<T> {
        if is_short && pool::get_pool(py, self.thread_count)?.is_none() {
            return py.detach(|| catch_panic(|| job(&Run::default())));
        }
        self.run(py, job)
    }

    /// Runs a job that [calls Python](Monitor::call_python) on a pool of its own, since that code may need the shared
    /// one while the job blocks a thread.
    pub fn run_with_callbacks<T: Send>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&Arc<Monitor>) -> Result<T> + Send,
    ) -> Result<T> {
        self.run_on(py, Some(pool::build_pool(self.thread_count)?), job)
    }

    fn run_on<T: Send>(
        &self,
        py: Python<'_>,
        pool: Option<Arc<ThreadPool>>,
        job: impl FnOnce(&Arc<Monitor>) -> Result<T> + Send,
    ) -> Result<T> {
        let ((sender, receiver), shows_progress) = (mpsc::channel(), self.on_progress.is_some());
        let monitor =
            &Arc::new(Monitor { sender, interruption: OnceLock::new(), shows_progress, progress: Mutex::default() });
        let mut result = None;
        let slot = &mut result;
        let task = move || {
            *slot = Some(catch_panic(|| job(monitor)));
            monitor.sender.send(Message::Finished).ok();
        };
        let serve = move || monitor.serve(&receiver, self.on_progress.as_ref());
        py.detach(|| match pool {
            Some(pool) => pool.in_place_scope(|scope| spawn_and_serve(scope, task, serve)),
            None => rayon::in_place_scope(|scope| spawn_and_serve(scope, task, serve)),
        });
        match monitor.interruption.get() {
            Some(exception) => Err(exception.clone_ref(py).into()),
            None => result.expect("a scope waits for its jobs"),
        }
    }
}
