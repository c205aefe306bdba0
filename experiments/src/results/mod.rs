//! The directory that a sweep writes, and that a report is drawn from.

mod compare;
mod csv;
pub(crate) mod layout;
mod machine;
mod records;
mod runs;
mod store;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use layout::{DETAILS, MANIFEST, OUTPUTS, REFERENCES, ROWS, TRACES};
pub(crate) use machine::machines;
pub use records::{
    Detail, Extrapolation, Hyperparameters, Machine, Manifest, Missing, Picture, PlotData, Problem, ProblemId, Row,
    Surface, TraceRow, Variant,
};
pub(crate) use records::{
    FORMAT, PlannedRun, Requirements, RunManifest, SavedClasses, SavedPrediction, SavedRun, TracePoint,
};
pub(crate) use runs::RUN_MANIFEST_KEY;
pub(crate) use store::{Lock, Store};

use self::csv::CsvRecord;
use self::runs::LabelledRun;
use crate::error::{Context, Error, Result, bail, check_format, ensure, format_error};
use crate::files;

/// A sweep's results, finished or not.
#[derive(Clone, Debug)]
pub struct Results {
    /// What was asked for, and where it ran.
    pub manifest: Manifest,
    /// A row per run.
    pub rows: Vec<Row>,
    /// Curves and pictures for some of the runs.
    pub details: Vec<Detail>,
    /// The scores of the mean and of a linear model on each problem.
    pub references: Vec<Row>,
    /// The points of every run's training curve, under `trace = true`.
    pub traces: Vec<TraceRow>,
}

impl Results {
    /// Reads a sweep's directory. Without `details.jsonl` or the optional files, there is less to show.
    pub fn read(directory: &Path) -> Result<Self> {
        let manifest = read_manifest(directory)?;
        let name = |file: &str| directory.join(file).display().to_string();
        let parse_error = |file, error: &dyn std::fmt::Display| format_error!(Results, "{}: {error}", name(file));
        let rows = Row::read_file(&directory.join(ROWS))?;
        let find_optional = |file| Some(directory.join(file)).filter(|path| manifest.has_file(file) && path.exists());
        let references = find_optional(REFERENCES).map_or(Ok(Vec::new()), |path| Row::read_file(&path))?;
        let traces = find_optional(TRACES).map_or(Ok(Vec::new()), |path| TraceRow::read_file(&path))?;
        let is_known = |row: &Row| {
            manifest.problems.iter().any(|problem| problem.id.matches(row))
                && manifest.methods.iter().any(|method| method.label == row.label)
        };
        if let Some(index) = rows.iter().position(|row| !is_known(row)) {
            bail!(Results, "{}, row {}: its label, data set, kernel or n is not in {MANIFEST}", name(ROWS), index + 1);
        }
        let text =
            if directory.join(DETAILS).exists() { files::read_text(&directory.join(DETAILS))? } else { String::new() };
        let details = serde_json::Deserializer::from_str(&text).into_iter();
        // A sweep that was killed may have left its last line unfinished.
        let details = details.take_while(|line| !line.as_ref().is_err_and(serde_json::Error::is_eof));
        Ok(Self {
            manifest,
            rows,
            references,
            traces,
            details: details.collect::<Result<_, _>>().map_err(|error| parse_error(DETAILS, &error))?,
        })
    }

    /// Whether every planned run has its row.
    pub fn is_finished(&self) -> bool {
        self.rows.len() >= self.manifest.runs
    }

    /// The planned runs that have no row.
    pub fn missing(&self) -> Vec<&Missing> {
        let made: HashSet<_> =
            self.rows.iter().map(|row| (&row.dataset, &row.kernel, row.n, &row.label, row.m, row.repeat)).collect();
        let is_missing = |Missing { problem_id, label, m, repeat, .. }: &&Missing| {
            !made.contains(&(&problem_id.dataset, &problem_id.kernel, problem_id.n, label, *m, *repeat))
        };
        self.manifest.missing.iter().filter(is_missing).collect()
    }

    /// Refuses a directory where writing would replace files that no sweep made, or files of a later format.
    pub(crate) fn check_directory(directory: &Path, optional_files: impl Iterator<Item = &'static str>) -> Result<()> {
        RunManifest::load(&Store::new(directory))?;
        let existing: Vec<&str> =
            OUTPUTS.into_iter().chain(optional_files).filter(|name| directory.join(name).exists()).collect();
        let Some(first) = existing.first() else { return Ok(()) };
        let format_refusal =
            |name: &str| format!("will not write over {}; choose another --out", directory.join(name).display());
        let manifest = read_manifest(directory).with_context(|| format_refusal(first))?;
        match existing.iter().find(|name| !OUTPUTS.contains(name) && !manifest.has_file(name)) {
            Some(name) => Err(format_error!(Results, "no sweep wrote it")).with_context(|| format_refusal(name)),
            None => Ok(()),
        }
    }

    /// Writes everything, replacing what an earlier sweep wrote.
    pub(crate) fn write(&self, directory: &Path) -> Result<()> {
        if !self.manifest.has_file(TRACES) && read_manifest(directory).is_ok_and(|earlier| earlier.has_file(TRACES)) {
            // The user may have removed it already.
            std::fs::remove_file(directory.join(TRACES)).ok();
        }
        self.write_manifest(directory)?;
        Row::write_file(&self.rows, &directory.join(ROWS))?;
        if self.manifest.has_file(REFERENCES) {
            Row::write_file(&self.references, &directory.join(REFERENCES))?;
        }
        if self.manifest.has_file(TRACES) {
            TraceRow::write_file(&self.traces, &directory.join(TRACES))?;
        }
        files::write(&directory.join(DETAILS), self.details.iter().map(json_line).collect::<Result<String>>()?)
    }

    pub(crate) fn write_manifest(&self, directory: &Path) -> Result<()> {
        files::write(
            &directory.join(MANIFEST),
            serde_json::to_string_pretty(&self.manifest).map_err(Error::encode)? + "\n",
        )
    }

    /// Adds a run, here and to the files that [`Results::write`] began.
    pub(crate) fn append(&mut self, directory: &Path, run: LabelledRun) -> Result<()> {
        let detail = run.detail.as_ref().map(json_line).transpose()?.unwrap_or_default();
        let lines = [(ROWS, run.row.to_csv()?.1), (DETAILS, detail), (TRACES, TraceRow::format_lines(&run.trace)?)];
        for (name, line) in lines.into_iter().filter(|(_, line)| !line.is_empty()) {
            let path = directory.join(name);
            let file = std::fs::File::options().append(true).open(&path);
            file.and_then(|mut file| file.write_all(line.as_bytes()))
                .map_err(|cause| Error::io("write", &path, cause))?;
        }
        self.push(run);
        Ok(())
    }

    fn push(&mut self, LabelledRun { row, detail, trace }: LabelledRun) {
        self.rows.push(row);
        self.details.extend(detail);
        self.traces.extend(trace);
    }
}

fn json_line(detail: &Detail) -> Result<String> {
    Ok(serde_json::to_string(detail).map_err(Error::encode)? + "\n")
}

pub(crate) fn read_manifest(directory: &Path) -> Result<Manifest> {
    let path = directory.join(MANIFEST);
    ensure!(path.exists(), Results, "{} is not a sweep's directory: it has no {MANIFEST}", directory.display());
    let parse_error = |error| format_error!(Results, "{} is not a sweep's manifest: {error}", path.display());
    let json: serde_json::Value = serde_json::from_str(&files::read_text(&path)?).map_err(parse_error)?;
    check_format(json["format"].as_u64().unwrap_or_default(), FORMAT).with_context(|| path.display())?;
    let manifest: Manifest = serde_json::from_value(json).map_err(parse_error)?;
    ensure!(!manifest.methods.is_empty(), Results, "{} lists no methods", path.display());
    Ok(manifest)
}
