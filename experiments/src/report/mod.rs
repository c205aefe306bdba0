//! Figures, tables and a web page, drawn from a sweep's results.

mod comparison;
mod figures;
mod findings;
mod methods;
mod missing;
mod paper;
mod view;

use std::path::Path;

use minijinja::value::Serde;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::files;
pub use crate::results::layout::{FIGURES, PAGE};
use crate::results::layout::{LATEX, MARKDOWN};
use crate::results::{Manifest, Problem, Results, machines};
use crate::table::Table;
pub use methods::{assign_styles, method_style};
pub use paper::{PAPER, write_for_paper};
use sparsegp::format;
use view::View;

/// Lists the figures last drawn, so that those of an earlier config can be removed without touching a user's files.
const DRAWN: &str = ".drawn";

#[derive(Serialize)]
struct Page<'a> {
    manifest: &'a Manifest,
    unfinished: Vec<String>,
    machines: Vec<String>,
    studies: Vec<Study<'a>>,
    comparisons: Vec<Table>,
    config: String,
}

/// One data set and kernel.
#[derive(Serialize)]
struct Study<'a> {
    name: String,
    problem: &'a Problem,
    protocol: String,
    baseline: String,
    headline: String,
    /// Largest n first.
    answers: Vec<Table>,
    runs: Vec<Table>,
    cautions: Vec<String>,
    figures: Vec<Drawn>,
}

#[derive(Serialize)]
struct Drawn {
    name: String,
    caption: &'static str,
    svg: String,
}

/// Writes the figures, the tables and the page into `directory`, and returns a summary for the terminal.
pub fn write(results: &Results, directory: &Path) -> Result<String> {
    let manifest = &results.manifest;
    let figures = directory.join(FIGURES);
    files::create_directory(&figures)?;
    let views = view::all(results);
    let study = |(index, views_by_n): (usize, &Vec<_>)| study(views_by_n, &prefix(index, views.len()), &figures);
    let studies: Vec<Study> = views.iter().enumerate().map(study).collect::<Result<_>>()?;
    let drawn: Vec<&str> = studies.iter().flat_map(|study| &study.figures).map(|figure| &*figure.name).collect();
    remove_stale_figures(&figures, &drawn, ["svg", "png"])?;

    let comparisons =
        comparison::build_tables(&views.iter().filter_map(|views_by_n| views_by_n.last()).collect::<Vec<_>>());
    let tables = || comparisons.iter().chain(studies.iter().flat_map(|study| study.answers.iter().chain(&study.runs)));
    files::write(&directory.join(MARKDOWN), tables().map(Table::markdown).collect::<Vec<_>>().join("\n"))?;
    let latex = tables().map(Table::latex).collect::<Vec<_>>().join("\n");
    files::write(&directory.join(LATEX), format!("% Needs \\usepackage{{booktabs}}.\n{latex}"))?;

    let mut machines: Vec<String> = machines(&results.rows).into_keys().map(String::from).collect();
    if machines.is_empty() {
        machines.push(manifest.machine.to_string());
    }
    let config = toml::to_string(&without_nulls(manifest.config.clone())).map_err(Error::encode)?;
    let page = Page { manifest, unfinished: missing::lines(results), machines, studies, comparisons, config };
    // The name's ending turns on HTML escaping.
    let html = minijinja::Environment::new()
        .render_named_str(PAGE, include_str!("page.html"), Serde(&page))
        .map_err(Error::encode)?;
    files::write(&directory.join(PAGE), html)?;
    Ok(summary(&page))
}

fn study<'a>(views: &[View<'a>], prefix: &str, directory: &Path) -> Result<Study<'a>> {
    let largest = &views[views.len() - 1];
    let draw = |plot: figures::Plot| {
        let (name, drawing) = (format!("{prefix}{}", plot.name), plot.figure.draw());
        let svg = drawing.svg()?;
        files::write(&directory.join(format!("{name}.svg")), &svg)?;
        files::write(&directory.join(format!("{name}.png")), drawing.png()?)?;
        Ok(Drawn { name, caption: plot.caption, svg })
    };
    let cautions = |view: &View| {
        let size = if views.len() > 1 { format!("n = {}. ", format::count(view.problem.id.n)) } else { String::new() };
        findings::cautions(view).into_iter().map(move |caution| format!("{size}{caution}"))
    };
    Ok(Study {
        name: largest.name_and_size(),
        problem: largest.problem,
        protocol: largest.protocol(),
        baseline: largest.baseline(),
        headline: findings::headline(largest),
        answers: views.iter().rev().filter_map(findings::answers).collect(),
        runs: views.iter().rev().map(findings::runs).collect(),
        cautions: views.iter().rev().flat_map(cautions).collect(),
        figures: figures::all(views).into_par_iter().map(draw).collect::<Result<_>>()?,
    })
}

/// What the names of a study's figures start with.
fn prefix(index: usize, studies: usize) -> String {
    if studies > 1 { format!("{}-", index + 1) } else { String::new() }
}

fn remove_stale_figures(directory: &Path, drawn: &[&str], endings: [&str; 2]) -> Result<()> {
    let before = std::fs::read_to_string(directory.join(DRAWN)).unwrap_or_default();
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    for name in before.lines().filter(|name| is_name(name) && !drawn.contains(name)) {
        for ending in endings {
            // The user may have removed it already.
            std::fs::remove_file(directory.join(format!("{name}.{ending}"))).ok();
        }
    }
    files::write(&directory.join(DRAWN), drawn.join("\n") + "\n")
}

/// TOML has no null.
fn without_nulls(mut value: serde_json::Value) -> serde_json::Value {
    if let Some(table) = value.as_object_mut() {
        table.retain(|_, item| !item.is_null());
        table.values_mut().for_each(|item| *item = without_nulls(item.take()));
    }
    value.as_array_mut().into_iter().flatten().for_each(|item| *item = without_nulls(item.take()));
    value
}

/// The answer comes last, where a terminal leaves it in sight.
fn summary(page: &Page) -> String {
    let line = |text: &String| format!("{}\n", text.replace(char::is_control, " "));
    let mut parts = Vec::new();
    for study in &page.studies {
        parts.extend(study.runs.first().into_iter().chain(study.answers.first()).map(Table::plain));
        parts.push(study.cautions.iter().chain([&study.headline]).map(line).collect());
    }
    parts.extend((!page.unfinished.is_empty()).then(|| page.unfinished.iter().map(line).collect()));
    parts.join("\n")
}
