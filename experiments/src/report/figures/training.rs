//! The course of learning: each method's objective, and the test scores of `trace = true`.

use sparsegp_chart::{Axis, Marker, Panel, Point, Rule, Scale, Series, Style};

use super::diagnostics::{Selection, lines, select_end_sizes};
use super::{ERROR_RATE, NLPD, Plot, RMSE, plot, timing_note};
use crate::report::methods::EXACT;
use crate::report::view::{Group, View};
use crate::results::TraceRow;
use crate::stats::Spread;

type TraceColumn = fn(&TraceRow) -> Option<f64>;

const OBJECTIVE: &str = "Objective (nats per row)";
const EPOCHS: &str = "Epochs";

/// Fixes the range of `y` to the later part of the curves. Starting values can be far from the optimum, and would
/// flatten everything else.
fn fit_to_later_points<'a>(y: Axis, curves: impl Iterator<Item = &'a [Point]> + Clone) -> Axis {
    let ends = Spread::of(curves.clone().filter_map(|points| Some(points.last()?.1)));
    let middles = Spread::of(curves.filter_map(|points| Some(points.get(points.len() / 2)?.1)));
    let Some((ends, middles)) = ends.zip(middles) else { return y };
    let (low, high) = (ends.low.min(middles.median), ends.high.max(middles.median));
    let height = (high - low).max(0.02);
    // The wider margin is on the side that the curves come from.
    let (below, above) = if middles.median < ends.median { (0.8, 0.1) } else { (0.1, 0.8) };
    y.range(low - below * height, high + above * height)
}

pub fn learning(view: &View) -> Option<Plot> {
    view.learns().then_some(())?;
    let n = view.problem.id.n as f64;
    let panel = |selection: Selection| {
        let mut lines =
            lines(view, &selection, |detail| detail.trace.iter().map(|&(epochs, value)| (epochs, value / n)).collect());
        lines
            .iter_mut()
            .filter(|line| line.points.len() == 1)
            .for_each(|line| line.style.marker = Some(Marker::Circle));
        let y = fit_to_later_points(Axis::linear(OBJECTIVE), lines.iter().map(|line| &line.points[..]));
        // Points far below the range would only stretch the axis of epochs.
        for line in &mut lines {
            let first_shown = line.points.iter().position(|point| y.range.is_some_and(|(low, _)| point.1 >= low));
            line.points.drain(..first_shown.unwrap_or(0).saturating_sub(1));
        }
        Panel::new(Axis::log(EPOCHS), y).series(lines).title(selection.title)
    };
    let caption = "Each method maximises its own objective, so heights do not rank them. An epoch is an evaluation on all \
                   rows, or as many rows in minibatches. For SVGP, a curve is a moving average of the minibatch estimates.";
    let title = view.heading("learning the hyperparameters");
    plot("learning", title, "First repeat.".into(), caption, select_end_sizes(view).into_iter().map(panel).collect())
}

/// One repeat's `column` after `epochs`, by interpolation in their logarithm. After its end it keeps its last value.
fn interpolate(rows: &[&TraceRow], epochs: f64, column: TraceColumn) -> Option<f64> {
    let index = rows.partition_point(|row| row.epochs <= Some(epochs));
    let before = rows[index.checked_sub(1)?];
    let Some(after) = rows.get(index) else { return column(before) };
    let fraction = (epochs / before.epochs?).ln() / (after.epochs? / before.epochs?).ln();
    Some(column(before)? + fraction * (column(after)? - column(before)?))
}

/// The medians over the repeats of `x` and `y` at equal epochs, with a band from the least `y` to the greatest. The last
/// point is the median of their ends.
fn summarize_repeats(rows: &[&TraceRow], x: TraceColumn, y: TraceColumn) -> (Vec<Point>, Vec<(f64, f64, f64)>) {
    let repeats: Vec<&[&TraceRow]> = rows.chunk_by(|a, b| a.repeat == b.repeat).collect();
    let summarize = |epochs: f64| {
        let [x, y] = [x, y].map(|column| {
            Spread::of(repeats.iter().map(|rows| interpolate(rows, epochs, column)).collect::<Option<Vec<_>>>()?)
        });
        x.zip(y).filter(|(x, _)| x.median > 0.0).map(|(x, y)| ((x.median, y.median), (x.median, y.low, y.high)))
    };
    let end = Spread::of(repeats.iter().filter_map(|rows| rows.last()?.epochs)).map(|epochs| epochs.median);
    let longest = repeats.iter().max_by_key(|rows| rows.len()).copied().unwrap_or_default();
    let grid = longest.iter().filter_map(|row| row.epochs).filter(|&epochs| Some(epochs) < end);
    grid.chain([f64::INFINITY]).filter_map(summarize).unzip()
}

/// The points of each method at its largest m, and of the baseline.
fn list_traces<'a>(view: &'a View) -> Vec<(&'a Group<'a>, Style, Vec<&'a TraceRow>)> {
    let (id, exact_style) = (&view.problem.id, Style { marker: Some(Marker::Star), ..EXACT });
    let collect_rows = |(group, style): (&'a Group, Style)| {
        let is_own = |row: &&TraceRow| {
            (&*row.label, row.m, row.n) == (group.label, group.m, id.n)
                && (&row.dataset, &row.kernel) == (&id.dataset, &id.kernel)
        };
        (group, style, view.results.traces.iter().filter(is_own).collect())
    };
    view.list_largest_groups().chain([(&view.exact, exact_style)]).map(collect_rows).collect()
}

pub fn curves(view: &View) -> Option<Plot> {
    let traces = list_traces(view);
    let mut sizes: Vec<usize> = traces.iter().filter_map(|(group, ..)| group.m).collect();
    sizes.dedup();
    let build_panel = |(x_title, x): (&str, TraceColumn), y_axis: &Axis, y: TraceColumn| {
        let mut panel = Panel::new(Axis::log(x_title), y_axis.clone());
        for (group, style, rows) in &traces {
            let label = if sizes.len() == 1 { group.label.into() } else { group.label_and_size() };
            let (points, band) = summarize_repeats(rows, x, y);
            let Some(&end) = points.last() else {
                // A run without steps has no epochs.
                let level = Spread::of(rows.iter().filter_map(|row| y(row)));
                panel
                    .rules
                    .extend(level.map(|it| Rule::horizontal(label, Style { marker: None, ..*style }, it.median)));
                continue;
            };
            let line = Series { bars: points.len() == 1, ..Series::new("", Style { marker: None, ..*style }, points) };
            panel.series.extend([line.band(band), Series::new(label, *style, vec![end])]);
        }
        panel
    };
    let scores: [(Axis, TraceColumn); 4] = [
        (Axis::linear(OBJECTIVE), |row| Some(row.objective? / row.n as f64)),
        (Axis::log(RMSE), |row| row.rmse),
        (Axis::linear(ERROR_RATE), |row| row.error),
        (Axis::linear(NLPD), |row| row.nlpd),
    ];
    let (mut by_time, mut by_epochs) = (Vec::new(), Vec::new());
    for (axis, column) in scores {
        let panel = build_panel(("Time to train (s)", |row| Some(row.seconds)), &axis, column);
        let lines = panel.series.iter().filter(|series| series.label.is_empty()).map(|series| &series.points[..]);
        let y = if axis.scale == Scale::Linear { fit_to_later_points(axis, lines) } else { axis };
        by_epochs.push(build_panel((EPOCHS, |row| row.epochs), &y, column));
        by_time.push(Panel { y, ..panel });
    }
    let caption = "Each method at its largest m, scored outside the clock from when its start is chosen to the marker. SVGP is shown as its steps \
                   left it, without the closing pass. Objectives differ between methods, and do not rank them.";
    let subject = if let [m] = sizes[..] { format!("training curves at m = {m}") } else { "training curves".into() };
    by_time.extend(by_epochs);
    plot("training", view.heading(&subject), timing_note(view), caption, by_time)
}
