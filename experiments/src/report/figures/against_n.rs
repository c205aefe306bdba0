//! How error and cost change with the number of training rows.

use sparsegp_chart::{Axis, Marker, Panel, Series, Style};

use super::shared_size::{SharedSize, list_groups};
use super::{
    COSTS, EXTRAPOLATED_LABEL, EXTRAPOLATED_STYLE, MEAN_ERROR, Plot, RMSE, note, plot, series, sizes_axis, timing_note,
};
use crate::report::methods::{EXACT, is_collapsed_bound};
use crate::report::view::{Column, Curve, Group, View};

fn empty_panel(views: &[View], y: Axis) -> Panel {
    Panel::new(sizes_axis("Training rows, n", views.iter().map(|view| view.problem.id.n)), y)
}

/// One method's curve at each n.
fn by_n<'a>(views: &'a [View], like: &Curve) -> impl Iterator<Item = (f64, &'a Curve<'a>)> {
    views.iter().filter_map(|view| {
        let curve = view.curves.iter().find(|curve| curve.variant.label == like.variant.label)?;
        Some((view.problem.id.n as f64, curve))
    })
}

/// The view with the most rows, and the largest m that was run at every n.
fn common<'a>(views: &'a [View]) -> Option<(&'a View<'a>, SharedSize)> {
    let [_, .., last] = views else { return None };
    let choose_m = |of_neighbors| {
        let list_sizes = |view| list_groups(view, of_neighbors).filter_map(|group| group.m);
        list_sizes(last).filter(|&m| views.iter().all(|view| list_sizes(view).any(|other| other == m))).max()
    };
    Some((last, SharedSize::choose(choose_m)?))
}

fn panel(views: &[View], m: SharedSize, y: Axis, column: Column) -> Panel {
    let curves = views[views.len() - 1].curves.iter().map(|like| {
        let at_m = by_n(views, like).filter_map(|(n, curve)| Some((n, m.find_group(curve)?)));
        series(&like.variant.label, like.style, column, at_m)
    });
    let exact = views.iter().map(|view| (view.problem.id.n as f64, &view.exact));
    let exact = series(views[0].exact.label, Style { marker: Some(Marker::Dot), width: 1.8, ..EXACT }, column, exact);
    empty_panel(views, y).series(curves).series([exact])
}

pub fn cost(views: &[View]) -> Option<Plot> {
    let (last, m) = common(views)?;
    let panels = COSTS.map(|(title, column, extrapolated)| {
        let guesses =
            views.iter().filter_map(|view| Some((view.problem.id.n as f64, extrapolated(view.extrapolation()?))));
        let style = Style { marker: Some(Marker::Circle), ..EXTRAPOLATED_STYLE };
        panel(views, m, Axis::log(title), column).series([Series::new(EXTRAPOLATED_LABEL, style, guesses.collect())])
    });
    let caption =
        "The exact GP's time grows as n³ and its memory as n². At a fixed m, an approximation's time grows as n.";
    plot("cost-vs-n", format!("{}: cost against n, at {m}", last.name()), timing_note(last), caption, panels.into())
}

pub fn error(views: &[View]) -> Option<Plot> {
    let (last, m) = common(views)?;
    let panels = vec![
        panel(views, m, Axis::log(MEAN_ERROR), |row| row.mean_error)
            .title(format!("Distance from {}", last.baseline())),
        panel(views, m, Axis::log(RMSE), |row| row.rmse).title("Error on the test targets"),
    ];
    let caption = "Learning curves. All sizes share their test rows, and each training set is part of the next.";
    plot("error-vs-n", format!("{}: error against n, at {m}", last.name()), note(last), caption, panels)
}

pub fn m_needed(views: &[View]) -> Option<Plot> {
    let [_, .., last] = views else { return None };
    let swept = || views.iter().flat_map(View::groups).filter_map(|group| group.m);
    let sizes = sizes_axis("Least m that is enough", swept());
    let sizes = sizes.range(swept().min()? as f64 / 1.1, swept().max()? as f64 * 1.1);
    let panel = |title: String, is_enough: &dyn Fn(&Group) -> bool| {
        let curves = last.curves.iter().map(|like| {
            let needed = |curve: &Curve| curve.groups.iter().find(|group| is_enough(group))?.m;
            let points = by_n(views, like).filter_map(|(n, curve)| Some((n, needed(curve)? as f64)));
            Series::new(&like.variant.label, like.style, points.collect())
        });
        empty_panel(views, sizes.clone()).series(curves).title(title)
    };
    let within = |&tolerance| panel(format!("mean_error and kl within {tolerance}"), &|group| group.meets(tolerance));
    // The gap of a variational bound is the KL divergence of the whole posterior, which theory speaks of.
    let gap: Column = |row| is_collapsed_bound(&row.method).then_some(row.objective_gap? * row.n as f64);
    let is_tight = |group: &Group| !last.learns() && group.median(gap).is_some_and(|nats| nats <= 1.0);
    let tight = panel("Bound within 1 nat of the evidence".into(), &is_tight);
    let panels = last.results.manifest.tolerances.iter().map(within).chain([tight]).collect();
    let caption = "The least swept m whose median errors meet the tolerance. A missing point means that none did.";
    plot("m-vs-n", format!("{}: the m needed as n grows", last.name()), last.protocol(), caption, panels)
}
