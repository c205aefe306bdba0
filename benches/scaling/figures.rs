//! A figure for each size that varies, with a column of panels for each action.

use sparsegp_experiments::chart::{self, Colour, Figure, Line, Panel, Rule, Series};
use sparsegp_experiments::report::method_style;

use crate::measure::Sample;
use crate::sizes::{Axis, EXACT_ROWS, INPUTS, M, POINTS_PER_NEIGHBOR, QUERIES, ROWS};
use crate::{ACTIONS, Study};

type Reading = (chart::Axis, fn(&Sample) -> Option<f64>);

fn panels(study: &Study, axis: Axis, (y, read): Reading) -> [Panel; 3] {
    let sizes = study.samples.iter().filter(|sample| sample.axis == axis).map(Sample::value);
    let mut sizes: Vec<f64> = sizes.collect();
    sizes.sort_by(f64::total_cmp);
    sizes.dedup();
    let x = match axis {
        Axis::N => chart::Axis::log("Training rows, n"),
        Axis::M => chart::Axis::log("Points, features, rows or neighbors, m").ticks(sizes),
        Axis::D => chart::Axis::log("Inputs, d").ticks(sizes),
        Axis::Threads => chart::Axis::log("Threads").ticks(sizes),
    };
    ACTIONS.map(|(action, title)| {
        let curves = study.methods.iter().map(|&method| {
            let points = study.along(axis, method, action).into_iter().filter_map(|at| Some((at.value(), read(at)?)));
            Series::new(method.to_string(), method_style(method), points.collect())
        });
        Panel::new(x.clone(), y.clone()).title(title).series(curves.filter(|curve| !curve.points.is_empty()))
    })
}

pub fn all(study: &Study) -> Vec<(&'static str, Figure)> {
    let cost = |axis, title: &str, note: String| {
        let time = panels(study, axis, (chart::Axis::log("Seconds"), |sample| Some(sample.seconds)));
        let memory = panels(study, axis, (chart::Axis::log("Peak heap, MB"), |sample| Some(sample.peak_mb)));
        Figure::new(format!("Time and memory against {title}"), time.into_iter().chain(memory).collect())
            .note(format!("{note}, {QUERIES} queries"))
    };
    let peak = Rule::horizontal("faer's matrix product", chart::Style::line(Colour::GREY, Line::Dashed), 100.0);
    let rates = panels(study, Axis::M, (chart::Axis::linear("Share of the peak, %"), Sample::percent_of_peak));
    let rates = Figure::new("Speed against the machine's peak", rates.map(|panel| panel.rules([peak.clone()])).into());
    let inputs = format!("d = {INPUTS} (a grid of 2 for kronecker, a series for toeplitz)");
    let format_size = |m: usize| format!("m = {m} ({} for vecchia)", m / POINTS_PER_NEIGHBOR);
    let counted = "counts the operations executed in products, solves and factorisations";
    vec![
        ("n", cost(Axis::N, "rows", format!("{}, {inputs}", format_size(M)))),
        ("m", cost(Axis::M, "m", format!("n = {ROWS}, d = {INPUTS}"))),
        ("d", cost(Axis::D, "inputs", format!("n = {ROWS} ({EXACT_ROWS} for the exact GP), {}", format_size(M)))),
        (
            "threads",
            cost(Axis::Threads, "threads", format!("Each method at its own n, {}, {inputs}", format_size(2 * M))),
        ),
        ("peak", rates.note(format!("n = {ROWS}, d = {INPUTS}; {counted}"))),
    ]
}
