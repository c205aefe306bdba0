//! The figures of a sweep over classes.

use sparsegp_chart::{Axis, Panel, Series, Style};

use super::against_m::{self, panel};
use super::pictures::{along, base_panel, get_plot_data, maps, pictured};
use super::{ERROR_RATE, IDEAL, NLPD, Plot, against_n, first_repeat_note, kl_axis, note, plot, training};
use crate::report::methods::EXACT;
use crate::report::view::View;
use crate::results::Picture;

pub fn all(views: &[View]) -> Vec<Plot> {
    let view = &views[views.len() - 1];
    let plots = [
        distance(view),
        scores(view),
        against_m::error_against_cost(view),
        against_m::scores_against_cost(view),
        training::curves(view),
        probabilities(view),
        entropy(view),
        calibration(view),
        against_m::cost(view),
        against_n::m_needed(views),
        against_n::cost(views),
        against_n::error(views),
        training::learning(view),
    ];
    plots.into_iter().flatten().collect()
}

fn distance(view: &View) -> Option<Plot> {
    let panels = vec![
        panel(view, Axis::log("Mean difference in probability"), |row| row.probability_error),
        panel(view, kl_axis(view), |row| row.kl),
    ];
    let caption = "m counts inducing points or features. A dense method uses every row, and is one point at m = n.";
    let title = format!("{}: distance from {} against m", view.name_and_size(), view.baseline());
    plot("error-vs-m", title, note(view), caption, panels)
}

fn scores(view: &View) -> Option<Plot> {
    let panels = vec![
        panel(view, Axis::linear(ERROR_RATE), |row| row.error),
        panel(view, Axis::linear(NLPD), |row| row.nlpd),
        panel(view, Axis::linear("Expected calibration error"), |row| row.calibration_error),
    ];
    let caption = "The error rate counts only the likeliest class. The other two judge the probabilities themselves.";
    plot("scores-vs-m", view.heading("test scores against m"), note(view), caption, panels)
}

/// A map for each method over two inputs, or a line for each along one.
fn fields(view: &View, axis: Axis, field: fn(&Picture) -> &Vec<f64>) -> Option<Vec<Panel>> {
    let plot_data = get_plot_data(view)?;
    if plot_data.axes.len() == 2 {
        return Some(maps(view, plot_data, axis, field));
    }
    let line = |(title, style, picture): (String, Style, _)| {
        Series::new(title, Style { marker: None, ..style }, along(plot_data, field(picture)))
    };
    Some(vec![Panel::new(base_panel(view, plot_data).x, axis).series(pictured(view).into_iter().map(line))])
}

fn probabilities(view: &View) -> Option<Plot> {
    let shown = match view.problem.labels.as_deref()? {
        [_, second] => format!("Probability of {} = {second}", view.problem.target),
        _ => "Probability of the likeliest class".into(),
    };
    let caption =
        "Probabilities are integrated over the latent variance, so they return to the prior's away from the data.";
    let panels = fields(view, Axis::linear(shown), |picture| &picture.mean)?;
    plot("probability", view.heading("class probabilities"), view.protocol(), caption, panels)
}

fn entropy(view: &View) -> Option<Plot> {
    let caption = "Entropy is high along the boundaries between classes, and wherever there are no data.";
    let panels = fields(view, Axis::linear("Entropy (nats)"), |picture| &picture.entropy)?;
    plot("entropy", view.heading("predictive entropy"), view.protocol(), caption, panels)
}

fn calibration(view: &View) -> Option<Plot> {
    let lines = view.list_largest_groups().chain([(&view.exact, EXACT)]).filter_map(|(group, style)| {
        Some(Series::new(group.label_and_size(), style, view.detail(group)?.calibration.clone()))
    });
    let least = 1.0 / view.problem.labels.as_ref()?.len() as f64;
    let ideal = Series::new("Perfect calibration", IDEAL, vec![(least, least), (1.0, 1.0)]);
    let (x, y) =
        (Axis::linear("Probability of the likeliest class"), Axis::linear("Share of test rows where it is right"));
    let caption =
        "Below the diagonal a method is too sure of itself. Each point is one of ten bins, and small bins scatter.";
    plot(
        "calibration",
        view.heading("calibration"),
        first_repeat_note(view),
        caption,
        vec![Panel::new(x, y).series(lines).series([ideal])],
    )
}
