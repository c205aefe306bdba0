//! How error and cost change with m.

use sparsegp::Method;
use sparsegp_chart::{Axis, Colour, Line, Marker, Panel, Point, Rule, Scale, Series, Style};

use super::{
    COSTS, ERROR_RATE, IDEAL, MEAN_ERROR, NLPD, Plot, RMSE, by_m, exact_cost, exact_rule, first_repeat_note, kl_axis,
    note, plot, series, sizes_axis, timing_note,
};
use crate::report::methods::{EXACT, counts_neighbors, is_collapsed_bound};
use crate::report::view::{Column, Curve, Group, View};
use crate::results::Row;

/// The axes for `column`. That of m says so if a method that has the column counts neighbors.
fn empty_panel(view: &View, y: Axis, column: Column) -> Panel {
    let drawn = view.curves.iter().filter(|curve| curve.groups.iter().any(|group| group.median(column).is_some()));
    let title = match drawn.clone().filter(|curve| counts_neighbors(&curve.variant.name)).count() {
        0 => "m",
        count if count == drawn.count() => "m (neighbors)",
        _ => "m (for Vecchia, neighbors)",
    };
    Panel::new(sizes_axis(title, view.groups().filter_map(|group| group.m)), y)
}

/// A ring in its method's colour around each point with a repeat that did not converge.
fn mark_unconverged(view: &View, get_x: impl Fn(&Group) -> Option<f64>, column: Column) -> Vec<Series> {
    let build_rings = |label: &str, colour: Colour, groups: &mut dyn Iterator<Item = &Group>| {
        let points = groups.filter(|it| it.has_unconverged_run()).filter_map(|it| get_x(it).zip(it.median(column)));
        Series { is_annotation: true, ..Series::new(label, Style::points(colour, Marker::Ring), points.collect()) }
    };
    // The grey rings are for the legend, and the others cover them.
    let coloured = view.curves.iter().map(|curve| build_rings("", curve.style.colour, &mut curve.groups.iter()));
    [build_rings("not converged", Colour::GREY, &mut view.groups())].into_iter().chain(coloured).collect()
}

/// A curve per method, and the exact GP's level where it has one.
pub(super) fn panel(view: &View, y: Axis, column: Column) -> Panel {
    let curves = view.curves.iter().map(|curve| series(&curve.variant.label, curve.style, column, by_m(curve)));
    let unconverged = mark_unconverged(view, |group| Some(group.m? as f64), column);
    empty_panel(view, y, column).series(curves).series(unconverged).rules(exact_rule(view, column))
}

pub fn error(view: &View) -> Option<Plot> {
    let distance = format!("Distance from {}", view.baseline());
    let panels = vec![
        panel(view, Axis::log(MEAN_ERROR), |row| row.mean_error).title(distance),
        panel(view, Axis::log(RMSE), |row| row.rmse).title("Error on the test targets"),
    ];
    let caption = match view.curves.iter().any(|curve| curve.variant.name == Method::Subset.name()) {
        true => {
            "What m counts differs between methods, so equal m is not equal cost. The subset, an exact GP on m rows, is the \
                 baseline to beat."
        }
        false => "What m counts differs between methods, so equal m is not equal cost.",
    };
    plot("error-vs-m", view.heading("error against m"), note(view), caption, panels)
}

pub fn cost(view: &View) -> Option<Plot> {
    let panels = COSTS.map(|(title, column, extrapolated)| Panel {
        rules: exact_cost(view, column, extrapolated).into_iter().collect(),
        ..panel(view, Axis::log(title), column)
    });
    let caption =
        "Fitting includes choosing the inducing points. Predictions are of means and variances at all test rows.";
    plot("cost-vs-m", view.heading("cost against m"), timing_note(view), caption, panels.into())
}

/// A curve per method against its time, with the Pareto front.
fn build_cost_panel(view: &View, y: Axis, column: Column) -> Panel {
    let get_time = |group: &Group| group.median(Row::seconds);
    let curves = view.curves.iter().map(|curve| {
        let groups = curve.groups.iter().filter_map(|group| Some((get_time(group)?, group)));
        Series { bars: true, ..series(&curve.variant.label, curve.style, column, groups) }
    });
    let front = pareto_front(view.groups().filter_map(|group| get_time(group).zip(group.median(column))).collect());
    let exact = exact_cost(view, Row::seconds, |cost| cost.fit_seconds + cost.predict_seconds);
    Panel::new(Axis::log("Time to fit and predict (s)"), y)
        .series(curves)
        .series([Series { is_annotation: true, ..Series::new("Pareto front", IDEAL, front) }])
        .series(mark_unconverged(view, get_time, column))
        .rules(exact.map(|rule| Rule { vertical: true, ..rule }))
        .rules(exact_rule(view, column))
}

fn list_score_panels(view: &View) -> Vec<Panel> {
    vec![
        build_cost_panel(view, Axis::log(RMSE), |row| row.rmse),
        build_cost_panel(view, Axis::linear(ERROR_RATE), |row| row.error),
        build_cost_panel(view, Axis::linear(NLPD), |row| row.nlpd),
    ]
}

fn plot_against_cost(view: &View, name: &'static str, subject: &str, panels: Vec<Panel>) -> Option<Plot> {
    let caption = "Each point is one m. No run is both faster and better than one on the Pareto front.";
    plot(name, view.heading(subject), timing_note(view).replace("; bands", "; bars"), caption, panels)
}

/// The distance from the baseline or, without one, the test scores.
pub fn error_against_cost(view: &View) -> Option<Plot> {
    let panels = match view.has_exact() {
        true => vec![
            build_cost_panel(view, Axis::log(MEAN_ERROR), |row| row.mean_error),
            build_cost_panel(view, kl_axis(view), |row| row.kl),
        ],
        false => list_score_panels(view),
    };
    plot_against_cost(view, "error-vs-cost", "error against cost", panels)
}

/// The test scores, where [`error_against_cost`] does not show them.
pub fn scores_against_cost(view: &View) -> Option<Plot> {
    view.has_exact()
        .then(|| plot_against_cost(view, "scores-vs-cost", "test scores against cost", list_score_panels(view)))?
}

/// The staircase of the least error that each cost can buy.
fn pareto_front(mut runs: Vec<Point>) -> Vec<Point> {
    runs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut front: Vec<Point> = Vec::new();
    for (cost, error) in runs {
        match front.last() {
            Some(&(_, best)) if error < best => front.extend([(cost, best), (cost, error)]),
            Some(_) => {}
            None => front.push((cost, error)),
        }
    }
    front
}

pub fn uncertainty(view: &View) -> Option<Plot> {
    // Coverage has no outliers, so none goes off the scale.
    let least = view.groups().filter_map(|group| group.median(|row| row.coverage)).fold(0.9, f64::min);
    let margin = 0.05 * (1.0 - least);
    let coverage = Axis::linear("Coverage of the 95% interval").range(least - margin, 1.0 + margin);
    let nominal = Rule::horizontal("95%", Style::line(Colour::GREY, Line::Dashed).width(0.8), 0.95);
    let panels =
        vec![
            panel(view, kl_axis(view), |row| row.kl),
            panel(view, Axis::log("Latent sd ÷ exact latent sd (median)"), |row| row.sd_ratio)
                .rules([Rule::horizontal(view.exact.label, EXACT, 1.0)]),
            panel(view, Axis::linear(NLPD), |row| row.nlpd),
            panel(view, coverage, |row| row.coverage).rules([nominal]),
        ];
    let caption = "A ratio below 1, or coverage below 95%, means that a method is too sure of itself.";
    plot("uncertainty-vs-m", view.heading("uncertainty against m"), note(view), caption, panels)
}

pub fn noise(view: &View) -> Option<Plot> {
    let panels = vec![
        panel(view, Axis::log("Learnt noise variance"), |row| row.noise),
        panel(view, Axis::linear(NLPD), |row| row.nlpd),
    ];
    let caption =
        "Bounds explain what they miss as noise. FITC has a variance of its own per row, and can do without noise.";
    plot("noise-vs-m", view.heading("the noise that each method learns"), note(view), caption, panels)
        .filter(|_| view.learns())
}

pub fn objective(view: &View) -> Option<Plot> {
    let gap = Axis::new("Exact evidence − objective (nats per row)", Scale::SignedLog);
    let panels = vec![
        panel(view, gap, |row| row.objective_gap),
        panel(view, Axis::log("Relative error of the kernel matrix"), |row| row.kernel_error),
    ];
    let caption = "Objectives do not rank methods. Those of FITC, DTC, Nyström, Vecchia and random features are not \
                   bounds, so their gap can be negative. The kernel's error is in the Frobenius norm, on a sample of rows.";
    plot("objective-vs-m", view.heading("objective and kernel against m"), note(view), caption, panels)
}

pub fn bounds(view: &View) -> Option<Plot> {
    let first =
        |group: &Group, column: Column| group.rows.iter().find(|row| row.repeat == 1).and_then(|row| column(row));
    let evidence = first(&view.exact, |row| row.objective);
    let title = if evidence.is_some() { "Bound − exact evidence (nats)" } else { "Log marginal likelihood (nats)" };
    let mut panel = empty_panel(view, Axis::new(title, Scale::SignedLog), |row| row.lower_bound);
    let sides: [(&str, Line, Column); 2] =
        [("lower", Line::Solid, |row| row.lower_bound), ("upper", Line::Dashed, |row| row.upper_bound)];
    // Other methods' inducing points give the same bounds as VFE's would.
    let is_bound = |curve: &&Curve| is_collapsed_bound(&curve.variant.name);
    let has_own = view.curves.iter().any(|curve| is_bound(&curve));
    for curve in view.curves.iter().filter(|curve| is_bound(curve) || !has_own) {
        for (side, line, column) in sides {
            let points =
                by_m(curve).filter_map(|(m, group)| Some((m, first(group, column)? - evidence.unwrap_or(0.0))));
            let label = format!("{}: {side} bound", curve.variant.label);
            panel.series.push(Series::new(label, Style { line: Some(line), ..curve.style }, points.collect()));
        }
    }
    let panel = panel.rules(evidence.map(|_| Rule::horizontal(view.exact.label, EXACT, 0.0)));
    let caption =
        "The exact log marginal likelihood lies between the bounds. The scale is logarithmic on each side of zero.";
    plot("bounds", view.heading("bounds on the evidence"), first_repeat_note(view), caption, vec![panel])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_front_skips_runs_that_are_slower_and_worse() {
        let front = super::pareto_front(vec![(3.0, 0.1), (2.0, 0.6), (1.0, 0.5), (4.0, 0.2)]);
        assert_eq!(front, [(1.0, 0.5), (3.0, 0.5), (3.0, 0.1)]);
    }
}
