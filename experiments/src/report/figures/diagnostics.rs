//! Calibration, and the kernel's spectrum.

use sparsegp_chart::{Axis, Colour, Line, Panel, Point, Rule, Series, Style};

use super::shared_size::SharedSize;
use super::{IDEAL, Plot, first_repeat_note, plot};
use crate::report::methods::{EXACT, counts_neighbors};
use crate::report::view::{Curve, Group, View};
use crate::results::Detail;
use sparsegp::format;

/// One group of each method, for a panel.
pub(super) struct Selection<'a> {
    pub title: String,
    groups: Vec<(&'a Group<'a>, Style)>,
}

/// Each method at its smallest m, and at its largest if that differs.
pub(super) fn select_end_sizes<'a>(view: &'a View<'a>) -> Vec<Selection<'a>> {
    let select = |is_largest: bool| {
        let find_end = |curve: &'a Curve<'a>| {
            let mut groups = curve.groups.iter().filter(|group| group.all_worked());
            Some((curve, if is_largest { groups.next_back() } else { groups.next() }?))
        };
        let ends: Vec<_> = view.curves.iter().filter_map(find_end).collect();
        let find_m =
            |of_neighbors| ends.iter().find(|(curve, _)| counts_neighbors(&curve.variant.name) == of_neighbors)?.1.m;
        let shared = SharedSize::choose(find_m)?;
        let title = match ends.iter().all(|(curve, end)| shared.find_group(curve).is_some_and(|group| group.m == end.m))
        {
            true => shared.to_string(),
            false => format!("Each method at its {} m", if is_largest { "largest" } else { "smallest" }),
        };
        Some(Selection { title, groups: ends.iter().map(|&(curve, group)| (group, curve.style)).collect() })
    };
    let has_one_size =
        view.curves.iter().all(|curve| curve.groups.iter().filter(|group| group.all_worked()).count() <= 1);
    select(false).filter(|_| !has_one_size).into_iter().chain(select(true)).collect()
}

/// A line from the details of each selected group, and of the exact GP.
pub(super) fn lines(view: &View, selection: &Selection, points: impl Fn(&Detail) -> Vec<Point>) -> Vec<Series> {
    let runs = selection.groups.iter().copied().chain([(&view.exact, EXACT)]);
    runs.filter_map(|(group, style)| {
        Some(Series::new(group.label, Style { marker: None, ..style }, points(view.detail(group)?)))
    })
    .filter(|line| !line.points.is_empty())
    .collect()
}

pub fn calibration(view: &View) -> Option<Plot> {
    let panel = |selection: Selection| {
        let lines = lines(view, &selection, |detail| detail.calibration.clone());
        let ideal =
            (!lines.is_empty()).then(|| Series::new("Perfect calibration", IDEAL, vec![(0.0, 0.0), (1.0, 1.0)]));
        let (x, y) =
            (Axis::linear("Probability of the central interval"), Axis::linear("Share of test targets inside"));
        Panel::new(x, y).series(lines).series(ideal).title(selection.title)
    };
    let caption = "Below the diagonal, intervals are too narrow; above it, too wide.";
    plot(
        "calibration",
        view.heading("calibration"),
        first_repeat_note(view),
        caption,
        select_end_sizes(view).into_iter().map(panel).collect(),
    )
}

pub fn spectrum(view: &View) -> Option<Plot> {
    view.problem.is_gaussian().then_some(())?;
    let eigenvalues = &view.detail(&view.exact)?.spectrum;
    // Smaller eigenvalues are rounding error.
    let floor = eigenvalues.first()? * 1e-14;
    let ranked = || (1..).map(f64::from).zip(eigenvalues.iter().copied()).take_while(|point| point.1 > floor);
    let total: f64 = ranked().map(|point| point.1).sum();
    let mut tails: Vec<Point> = ranked().collect();
    let mut tail = 0.0;
    for (_, value) in tails.iter_mut().rev() {
        (*value, tail) = (tail / total, tail + *value);
    }
    tails.pop();
    let style = Style { marker: None, ..Style::nth(0) };
    let noise = view
        .exact
        .median(|row| row.noise)
        .map(|noise| Rule::horizontal("Noise variance", Style::line(Colour::GREY, Line::Dashed), noise));
    let panels = vec![
        Panel::new(Axis::log("Rank"), Axis::log("Eigenvalue"))
            .series([Series::new("", style, ranked().collect())])
            .rules(noise),
        Panel::new(Axis::log("Rank"), Axis::log("Share of the trace beyond this rank"))
            .series([Series::new("", style, tails)]),
    ];
    let caption = "The faster the eigenvalues fall below the noise, the smaller the m that is enough. They grow in proportion to the rows.";
    let note = format!("Of the exact GP's kernel matrix on {} training rows.", format::count(eigenvalues.len()));
    plot("spectrum", format!("{}: the kernel's spectrum", view.name()), note, caption, panels)
}
