//! The figures of a report. Each is drawn only where the results give it something to show.

mod against_m;
mod against_n;
mod classes;
mod diagnostics;
mod pictures;
mod shared_size;
mod training;

use sparsegp_chart::{Axis, Colour, Figure, Line, Panel, Rule, Series, Style};

use super::methods::EXACT;
use super::view::{Column, Curve, Group, View};
use crate::results::Extrapolation;

/// A figure, its file's name and how to read it.
pub struct Plot {
    pub name: &'static str,
    pub caption: &'static str,
    pub figure: Figure,
}

/// The figures for one data set and kernel, given its views by rising n.
pub fn all(views: &[View]) -> Vec<Plot> {
    let view = &views[views.len() - 1];
    if view.has_classes() {
        return classes::all(views);
    }
    let plots = [
        against_m::error(view),
        against_m::error_against_cost(view),
        against_m::scores_against_cost(view),
        training::curves(view),
        pictures::fit(view),
        pictures::sd_maps(view),
        against_m::cost(view),
        against_m::uncertainty(view),
        against_m::noise(view),
        against_n::m_needed(views),
        against_n::cost(views),
        against_n::error(views),
        against_m::bounds(view),
        against_m::objective(view),
        diagnostics::calibration(view),
        training::learning(view),
        diagnostics::spectrum(view),
        pictures::samples(view),
        pictures::evidence(view),
    ];
    plots.into_iter().flatten().collect()
}

/// A plot of the panels that have data, if any do.
fn plot(
    name: &'static str,
    title: String,
    note: String,
    caption: &'static str,
    mut panels: Vec<Panel>,
) -> Option<Plot> {
    panels.retain(|panel| !panel.is_empty());
    (!panels.is_empty()).then(|| Plot { name, caption, figure: Figure::new(title, panels).note(note) })
}

/// The protocol, for a figure of one repeat.
fn first_repeat_note(view: &View) -> String {
    format!("{} First repeat.", view.protocol())
}

/// The protocol and the meaning of the bands.
fn note(view: &View) -> String {
    match view.repeats() {
        1 => view.protocol(),
        repeats => {
            format!("{} Medians of {repeats} repeats; bands run from the least to the greatest.", view.protocol())
        }
    }
}

/// The same, for a figure that shows times.
fn timing_note(view: &View) -> String {
    note(view) + view.unlike_machines()
}

/// The median of a column, with a band over the repeats, through groups at the given x.
fn series<'a>(label: &str, style: Style, column: Column, groups: impl Iterator<Item = (f64, &'a Group<'a>)>) -> Series {
    let spreads = groups.filter_map(|(x, group)| Some((x, group.spread(column)?)));
    let (points, band) = spreads.map(|(x, spread)| ((x, spread.median), (x, spread.low, spread.high))).unzip();
    Series::new(label, style, points).band(band)
}

fn by_m<'a>(curve: &'a Curve) -> impl Iterator<Item = (f64, &'a Group<'a>)> {
    curve.groups.iter().filter_map(|group| Some((group.m? as f64, group)))
}

/// A logarithmic axis with a tick at each size that was run.
fn sizes_axis(label: &str, sizes: impl Iterator<Item = usize>) -> Axis {
    let sizes: std::collections::BTreeSet<usize> = sizes.collect();
    let axis = Axis::log(label);
    if sizes.len() > 12 { axis } else { axis.ticks(sizes.into_iter().map(|size| size as f64)) }
}

/// For the best that a curve could be: wide and faint, so that curves show on top of it.
const IDEAL: Style = Style::line(Colour::BLACK, Line::Solid).width(7.0).opacity(0.12);
const EXTRAPOLATED_LABEL: &str = "Exact GP (extrapolated)";
const EXTRAPOLATED_STYLE: Style = Style { line: Some(Line::Dashed), ..EXACT };

/// A level line at the exact GP's median, with a band over its splits.
fn exact_rule(view: &View, column: Column) -> Option<Rule> {
    let spread = view.exact.spread(column)?;
    Some(Rule { band: Some((spread.low, spread.high)), ..Rule::horizontal(view.exact.label, EXACT, spread.median) })
}

/// A level line at the exact GP's cost, measured or else extrapolated.
fn exact_cost(view: &View, column: Column, extrapolated: fn(&Extrapolation) -> f64) -> Option<Rule> {
    let guess = || Some(Rule::horizontal(EXTRAPOLATED_LABEL, EXTRAPOLATED_STYLE, extrapolated(view.extrapolation()?)));
    exact_rule(view, column).or_else(guess)
}

fn kl_axis(view: &View) -> Axis {
    Axis::log(format!("KL from {} (nats)", view.baseline()))
}

const MEAN_ERROR: &str = "Error of the mean ÷ sd of y";
const RMSE: &str = "Test RMSE";
const ERROR_RATE: &str = "Test error rate";
const NLPD: &str = "Test NLPD (nats)";

/// A cost: its axis title, its column, and its field in an extrapolation.
type Cost = (&'static str, Column, fn(&Extrapolation) -> f64);

const COSTS: [Cost; 3] = [
    ("Time to fit (s)", |row| row.fit_seconds, |cost| cost.fit_seconds),
    ("Time to predict (s)", |row| row.predict_seconds, |cost| cost.predict_seconds),
    ("Peak memory (MB)", |row| row.peak_mb, |cost| cost.peak_mb),
];
