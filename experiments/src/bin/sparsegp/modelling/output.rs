//! Where results go. A path is checked before the work that fills it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use sparsegp::{ModelFile, file};
use sparsegp_experiments::chart;

use super::is_standard_stream;
use crate::console::Console;

/// Enough for the header of a million samples.
const MAX_HEADER_BYTES: u64 = 1 << 26;

/// What a command writes. Without `--force` it replaces only a file of the same kind.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    Model,
    Plot,
    Predictions,
    /// CSV whose last columns have exactly these names.
    Columns(&'a [String]),
    Samples,
}

/// The names before any columns of `--components`.
fn strip_components(mut header: &[String]) -> &[String] {
    while let [rest @ .., mean, sd] = header
        && mean
            .strip_suffix("mean")
            .is_some_and(|name| name.contains("component_") && sd.strip_suffix("sd") == Some(name))
    {
        header = rest;
    }
    header
}

impl Contents<'_> {
    fn matches_file(self, file: File) -> io::Result<bool> {
        let mut reader = BufReader::new(file);
        let read_header = |reader: BufReader<File>| -> Vec<String> {
            let mut reader = ::csv::Reader::from_reader(reader.take(MAX_HEADER_BYTES));
            reader.headers().map(|names| names.iter().map(String::from).collect()).unwrap_or_default()
        };
        Ok(match self {
            Self::Model => reader.fill_buf()?.starts_with(file::SIGNATURE),
            Self::Plot => chart::is_figure(reader.fill_buf()?),
            Self::Columns(names) => read_header(reader).ends_with(names),
            Self::Predictions => match strip_components(&read_header(reader)) {
                [.., class, label, entropy] if class.starts_with("p_") && label == "label" => entropy == "entropy",
                [.., sd, _, upper] => sd.ends_with("sd_observed") && upper.ends_with("upper"),
                _ => false,
            },
            Self::Samples => {
                let header = read_header(reader);
                let count = header.last().and_then(|name| name.rsplit_once("sample_")?.1.parse::<usize>().ok());
                count.is_some_and(|count| {
                    let is_numbered = |(name, number): (&String, usize)| name.ends_with(&format!("sample_{number}"));
                    (1..header.len()).contains(&count) && header.iter().rev().zip((1..=count).rev()).all(is_numbered)
                })
            }
        })
    }
}

/// The option of every command that writes a file.
#[derive(Clone, Copy, clap::Args)]
pub struct Overwrite {
    /// Replace an existing file even if it is not an earlier result of this command
    #[arg(long)]
    force: bool,
}

/// A file that can be written, or standard output.
pub struct Output(Option<PathBuf>);

/// The same for every spelling of a path, whether or not its file exists yet.
fn identity(path: &Path) -> Option<PathBuf> {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}

impl Output {
    /// Fails if `path` cannot be written, or is one of the `others` that the command uses.
    pub fn new(path: Option<&Path>, others: &[&Path]) -> Result<Self> {
        let Some(path) = path.filter(|path| !is_standard_stream(path) && *path != Path::new("/dev/stdout")) else {
            return Ok(Self(None));
        };
        file::check_replaceable(path).with_context(|| format!("cannot write {}", path.display()))?;
        let is_same = |other: &&Path| identity(other).is_some_and(|other| Some(other) == identity(path));
        ensure!(
            !others.iter().any(is_same),
            "cannot write {}: this command uses it for something else",
            path.display()
        );
        Ok(Self(Some(path.into())))
    }

    /// Fails if the path holds anything but earlier `contents`. An empty file, a device or a pipe has nothing to lose.
    pub fn check_contents(&self, contents: Contents<'_>, Overwrite { force }: Overwrite) -> Result<()> {
        let has_contents = |path: &&Path| path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
        let Some(path) = self.path().filter(|_| !force).filter(has_contents) else { return Ok(()) };
        let is_same_kind = File::open(path).and_then(|file| contents.matches_file(file));
        ensure!(
            is_same_kind.with_context(|| format!("cannot read {}", path.display()))?,
            "will not write over {}, which is not an earlier result of this command; name another file, or add --force",
            path.display()
        );
        Ok(())
    }

    /// As [`Output::new`] and [`Output::check_contents`], for a model file.
    pub fn for_model(path: &Path, others: &[&Path], overwrite: Overwrite) -> Result<Self> {
        let output = Self::new(Some(path), others)?;
        // A file of that extension is a model, even if it is damaged.
        if path.extension().is_none_or(|extension| extension != "sgp") {
            output.check_contents(Contents::Model, overwrite)?;
        }
        ensure!(output.0.is_some() || !io::stdout().is_terminal(), "a model is not text; name a file, or pipe it");
        Ok(output)
    }

    pub fn path(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    pub fn write(&self, console: &Console, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let Some(path) = &self.0 else { return console.stream(write) };
        file::replace(path, write).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn save(&self, model: &ModelFile, console: &Console) -> Result<()> {
        if let Some(path) = &self.0 {
            return Ok(model.save(path)?);
        }
        let mut bytes = Vec::new();
        model.write(&mut bytes).map_err(|fault| anyhow!("standard output {fault}"))?;
        console.stream(|out| out.write_all(&bytes))
    }
}
