//! All that the command prints. Results go to standard output, and everything else to standard error.
//!
//! A reader that goes away, as `head` does, is no error and does not stop the work.

use std::io::{BufWriter, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use sparsegp_experiments::Progress;

const BAR_STEPS: u64 = 1000;
/// In a log, which cannot hold a bar, a line of progress comes at most this often.
const LOG_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Console {
    quiet: bool,
    bar: Arc<Mutex<Option<ProgressBar>>>,
    last_logged: Arc<Mutex<Instant>>,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, bar: Arc::default(), last_logged: Arc::new(Mutex::new(Instant::now())) }
    }

    /// Prints a result.
    pub fn print(&self, text: &str) -> Result<()> {
        self.stream(|out| out.write_all(text.as_bytes()))
    }

    /// Prints a long result through a buffer.
    pub fn stream(&self, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
        self.clear_bar();
        let mut out = BufWriter::new(std::io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to standard output"),
        }
    }

    /// Reports how the command ended.
    pub fn finish(&self, outcome: Result<()>) -> ExitCode {
        self.clear_bar();
        let Err(error) = outcome else { return ExitCode::SUCCESS };
        tell(&format!("error: {error:#}"));
        ExitCode::FAILURE
    }

    fn clear_bar(&self) {
        if let Some(bar) = self.bar.lock().ok().and_then(|mut bar| bar.take()) {
            bar.finish_and_clear();
        }
    }
}

impl Progress for Console {
    fn note(&self, text: &str) {
        match self.bar.lock().as_deref() {
            _ if self.quiet => {}
            Ok(Some(bar)) => bar.suspend(|| tell(text)),
            _ => tell(text),
        }
    }

    fn step(&self, name: &str, done: f64) {
        let (false, Ok(mut bar), Ok(mut logged)) = (self.quiet, self.bar.lock(), self.last_logged.lock()) else {
            return;
        };
        if std::io::stderr().is_terminal() {
            let bar = bar.get_or_insert_with(new_bar);
            bar.set_message(printable(name));
            bar.set_position((done * BAR_STEPS as f64) as u64);
        } else if logged.elapsed() >= LOG_PAUSE {
            *logged = Instant::now();
            tell(&format!("{:3.0}% {name}", 100.0 * done));
        }
    }
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed_precise} [{bar:24}] {percent:>3}% {wide_msg}");
    let bar = ProgressBar::new(BAR_STEPS).with_style(style.expect("the template is valid").progress_chars("=> "));
    bar.enable_steady_tick(Duration::from_millis(500));
    bar
}

/// Keeps names from a file from acting as terminal commands.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

fn tell(text: &str) {
    // With standard error closed, there is nobody left to tell.
    writeln!(std::io::stderr(), "{}", printable(text)).ok();
}
