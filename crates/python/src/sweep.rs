//! A sweep and its report.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use sparsegp::table::Table;
use sparsegp_experiments::config::{BUILT_IN, Tables};
use sparsegp_experiments::{Config, Progress, Sweep, files, report};

use crate::context::{Context, Monitor};
use crate::encoder::{FrameColumn, NamedColumns, extract_columns};
use crate::error::{Error, Result};
use crate::external::{ExternalMethod, MethodAdapter};

/// The columns of a data set that is in memory, and those of any test rows.
type Frames<'py> = (Vec<FrameColumn<'py>>, Option<Vec<FrameColumn<'py>>>);

/// A `sparsegp._sweep.SweepRequest`.
#[derive(FromPyObject)]
pub struct SweepRequest<'py> {
    config_path: Option<PathBuf>,
    config_json: Option<String>,
    frames: Vec<Option<Frames<'py>>>,
    methods: Vec<MethodAdapter>,
    directory: PathBuf,
    fresh: bool,
    force: bool,
    on_note: Py<PyAny>,
}

struct SweepProgress {
    monitor: Arc<Monitor>,
    on_note: Arc<Py<PyAny>>,
}

impl Progress for SweepProgress {
    fn note(&self, text: &str) {
        let (on_note, text) = (self.on_note.clone(), text.to_owned());
        if let Err(error) = self.monitor.call_python(move |py| on_note.call1(py, (text,)).map(drop)) {
            self.monitor.interrupt(error);
        }
    }

    fn step(&self, name: &str, done: f64) {
        self.monitor.set_progress(name, done);
    }
}

fn build_tables((rows, test): (NamedColumns, Option<NamedColumns>)) -> Result<Tables> {
    let test = test.map(|columns| Table::from_columns("test data", columns)).transpose()?;
    Ok(Tables { rows: Table::from_columns("data", rows)?.into(), test: test.map(Arc::new) })
}

/// A dictionary is read as the TOML that it stands for, so that it gets the checks and the messages of a file.
fn parse_dictionary(json: &str, tables: Vec<Option<Tables>>) -> Result<Config> {
    let table: toml::Table =
        serde_json::from_str(json).map_err(|error| Error::from_message(format!("config: {error}")))?;
    Ok(Config::parse_with_tables(&table.to_string(), tables)?)
}

/// A config file as JSON, not yet checked.
#[pyfunction]
pub fn read_config(path: PathBuf) -> Result<String> {
    let to_error = |error| Error::from_message(format!("{}: {error}", path.display()));
    let table: toml::Table = files::read_text(&path)?.parse().map_err(to_error)?;
    serde_json::to_string(&table).map_err(Error::from_message)
}

/// Writes the results and the report into the request's directory. Returns the summary, and the JSON of the rows, the
/// reference rows and the training curves.
#[pyfunction]
pub fn run_sweep(py: Python<'_>, request: SweepRequest<'_>, context: &Context) -> Result<(String, String)> {
    let SweepRequest { config_path, config_json, frames, methods, directory, fresh, force, on_note } = request;
    let extract =
        |(rows, test): Frames<'_>| Result::Ok((extract_columns(rows)?, test.map(extract_columns).transpose()?));
    let frames: Vec<_> = frames.into_iter().map(|frames| frames.map(extract).transpose()).collect::<Result<_>>()?;
    context.run_with_callbacks(py, |monitor| {
        let tables = frames.into_iter().map(|frames| frames.map(build_tables).transpose()).collect::<Result<_>>()?;
        let config = match (config_json, config_path) {
            (Some(json), _) => parse_dictionary(&json, tables)?,
            (None, Some(path)) => Config::read(&path)?,
            (None, None) => Config::parse(BUILT_IN)?,
        };
        let progress = SweepProgress { monitor: monitor.clone(), on_note: on_note.into() };
        let methods = methods.into_iter().map(|it| ExternalMethod { adapter: it.into(), monitor: monitor.clone() });
        let sweep = methods.fold(Sweep::new(config), Sweep::method).fresh(fresh).with_run(&monitor.create_run());
        let plan = sweep.plan(&directory, &progress)?;
        if !force && plan.replaces_other_data() {
            let directory = directory.display();
            return Err(Error::from_message(format!(
                "out: {directory} holds results of other data; choose another directory, or pass force=True"
            )));
        }
        plan.notices().iter().for_each(|notice| progress.note(notice));
        let results = plan.run(&progress)?;
        progress.step("drawing", 1.0);
        let summary = report::write(&results, &directory)?;
        let json = serde_json::to_string(&(&results.rows, &results.references, &results.traces));
        Ok((summary, json.map_err(Error::from_message)?))
    })
}
