//! With one or two inputs: the fits themselves, samples, and the evidence.

use sparsegp_chart::{Axis, Colour, Line, Map, Marker, Panel, Rule, Scale, Series, Style};

use super::{Plot, plot};
use crate::report::methods::EXACT;
use crate::report::view::View;
use crate::results::{Picture, PlotData};
use crate::stats::Spread;
use sparsegp::format;

const Z_95: f64 = sparsegp::Prediction::Z_95;
/// Stands out on the dark peak of the evidence.
const IN_USE: Colour = Colour::hex(0xff4f4f);

pub(super) fn get_plot_data<'a>(view: &View<'a>) -> Option<&'a PlotData> {
    view.detail(&view.exact)?.plot_data.as_ref()
}

/// The exact GP's picture and then each method's, with a title and a style.
pub(super) fn pictured<'a>(view: &View<'a>) -> Vec<(String, Style, &'a Picture)> {
    let methods = view.curves.iter().flat_map(|curve| curve.groups.iter().map(|group| (group, curve.style)));
    let runs = [(&view.exact, EXACT)].into_iter().chain(methods);
    runs.filter_map(|(group, style)| Some((group.label_and_size(), style, view.detail(group)?.picture.as_ref()?)))
        .collect()
}

pub(super) fn along(plot_data: &PlotData, values: &[f64]) -> Vec<(f64, f64)> {
    plot_data.axes[0].iter().copied().zip(values.iter().copied()).collect()
}

fn ends(values: &[f64]) -> (f64, f64) {
    Spread::of(values.iter().copied()).map_or((0.0, 1.0), |spread| (spread.low, spread.high))
}

/// The outer edges of cells that are centred on evenly spaced values.
fn edges(centres: &[f64]) -> (f64, f64) {
    let (low, high) = ends(centres);
    let half = (high - low) / (2.0 * (centres.len() as f64 - 1.0));
    (low - half, high + half)
}

/// A panel over the inputs, with the data if there is just one.
pub(super) fn base_panel(view: &View, plot_data: &PlotData) -> Panel {
    let (low, high) = ends(&plot_data.axes[0]);
    let y = view.problem.inputs.get(1).unwrap_or(&view.problem.target);
    let data = Series::new(
        "Training rows",
        Style::points(Colour::GREY, Marker::Dot).width(1.3).opacity(0.5),
        plot_data.data.clone(),
    );
    Panel::new(Axis::linear(&view.problem.inputs[0]).range(low, high), Axis::linear(y)).series([data])
}

fn map(view: &View, plot_data: &PlotData, values: &[f64], colours: Axis) -> Panel {
    let (x, y) = (edges(&plot_data.axes[0]), edges(&plot_data.axes[1]));
    base_panel(view, plot_data).map(Map { x, y, columns: plot_data.axes[0].len(), values: values.to_vec(), colours })
}

/// Ticks along one input. Over two, black dots with white centres, which show on every colour of a map.
fn inducing_points(picture: &Picture) -> Vec<Series> {
    let points: Vec<_> =
        picture.inducing_points.iter().map(|z| (z[0], z.get(1).copied().unwrap_or_default())).collect();
    let marks =
        |label, colour, marker, width| Series::new(label, Style::points(colour, marker).width(width), points.clone());
    match picture.inducing_points.first().map(Vec::len) {
        Some(1) => vec![marks("Inducing points", Colour::BLACK, Marker::Rug, 1.0)],
        _ => {
            vec![marks("Inducing points", Colour::BLACK, Marker::Dot, 2.3), marks("", Colour::WHITE, Marker::Dot, 1.2)]
        }
    }
}

/// A map per method, all on one colour scale.
pub(super) fn maps(view: &View, plot_data: &PlotData, colours: Axis, field: fn(&Picture) -> &Vec<f64>) -> Vec<Panel> {
    let mut pictures = pictured(view);
    pictures.retain(|(.., picture)| !field(picture).is_empty());
    let (low, high) = ends(&pictures.iter().flat_map(|(.., picture)| field(picture)).copied().collect::<Vec<_>>());
    let panel = |(title, _, picture): (String, Style, &Picture)| {
        map(view, plot_data, field(picture), colours.clone().range(low, high))
            .series(inducing_points(picture))
            .title(title)
    };
    pictures.into_iter().map(panel).collect()
}

fn bands(view: &View, plot_data: &PlotData) -> Option<Vec<Panel>> {
    let pictures = pictured(view);
    let exact = view.detail(&view.exact)?.picture.as_ref();
    let band = |picture: &Picture| -> Vec<_> {
        if !picture.interval.is_empty() {
            return plot_data.axes[0].iter().zip(&picture.interval).map(|(&x, &(low, high))| (x, low, high)).collect();
        }
        let means = along(plot_data, &picture.mean).into_iter().zip(&picture.observed_sd);
        means.map(|((x, mean), sd)| (x, mean - Z_95 * sd, mean + Z_95 * sd)).collect()
    };
    let reach = band(exact.or(Some(pictures.first()?.2))?).into_iter().flat_map(|(_, low, high)| [low, high]);
    let (low, high) = ends(&reach.chain(plot_data.data.iter().map(|point| point.1)).collect::<Vec<_>>());
    let margin = 0.12 * (high - low);
    let panel = |(title, style, picture): (String, Style, &Picture)| {
        let mut panel = base_panel(view, plot_data).title(title);
        panel.y = panel.y.range(low - margin, high + margin);
        panel.series.push(
            Series::new("", Style::line(style.colour, Line::Solid), along(plot_data, &picture.mean))
                .band(band(picture)),
        );
        if let Some(exact) = exact.filter(|_| style != EXACT) {
            let (lower, upper) = band(exact).into_iter().map(|(x, low, high)| ((x, low), (x, high))).unzip();
            let [dashed, dotted] = [Line::Dashed, Line::Dotted].map(|line| Style::line(Colour::BLACK, line).width(0.9));
            let whose = if view.problem.is_gaussian() { "Exact".into() } else { format!("{}:", view.exact.label) };
            panel.series.push(Series::new(format!("{whose} mean"), dashed, along(plot_data, &exact.mean)));
            panel.series.extend([lower, upper].map(|edge| Series::new(format!("{whose} 95% interval"), dotted, edge)));
        }
        panel.series(inducing_points(picture))
    };
    Some(pictures.into_iter().map(panel).collect())
}

pub fn fit(view: &View) -> Option<Plot> {
    let plot_data = get_plot_data(view)?;
    let (panels, shown) = match plot_data.axes.len() {
        1 => (bands(view, plot_data)?, "The mean, and the 95% interval for an observation."),
        _ => {
            (maps(view, plot_data, Axis::linear(&view.problem.target), |picture| &picture.mean), "The predictive mean.")
        }
    };
    let caption = "Each method beside the baseline, in the first repeat.";
    plot("fit", view.heading("the fits"), format!("{shown} {}", view.protocol()), caption, panels)
}

pub fn sd_maps(view: &View) -> Option<Plot> {
    let panels = maps(
        view,
        get_plot_data(view).filter(|plot_data| plot_data.axes.len() == 2)?,
        Axis::log("Latent sd"),
        |picture| &picture.sd,
    );
    let caption = "An inducing-point method is unsure wherever it has no point, however much data lies there.";
    plot("fit-sd", view.heading("the uncertainty of the fits"), view.protocol(), caption, panels)
}

pub fn samples(view: &View) -> Option<Plot> {
    let plot_data = get_plot_data(view)?;
    let mut panels = Vec::new();
    let drawn = plot_data.prior_samples.iter().chain(&plot_data.posterior_samples).flatten().copied();
    let (low, high) = ends(&drawn.chain(plot_data.data.iter().map(|point| point.1)).collect::<Vec<_>>());
    let target = Axis::linear(&view.problem.target).range(low - 0.04 * (high - low), high + 0.04 * (high - low));
    for (title, draws) in [("Prior", &plot_data.prior_samples), ("Posterior", &plot_data.posterior_samples)] {
        if plot_data.axes.len() == 2 {
            panels.extend(draws.iter().map(|draw| map(view, plot_data, draw, target.clone()).title(title)));
        } else if !draws.is_empty() {
            let line = |(index, draw): (usize, &Vec<f64>)| {
                Series::new("", Style::line(Style::nth(index).colour, Line::Solid).width(1.2), along(plot_data, draw))
            };
            let mut panel = Panel { y: target.clone(), ..base_panel(view, plot_data).title(title) };
            panel.series.retain(|_| title == "Posterior");
            panels.push(panel.series(draws.iter().enumerate().map(line)));
        }
    }
    let caption = "Joint draws of the latent function, before and after seeing the training rows.";
    plot("samples", view.heading("samples from the exact GP"), String::new(), caption, panels)
}

pub fn evidence(view: &View) -> Option<Plot> {
    let surface = get_plot_data(view)?.evidence.as_ref()?;
    let (columns, middle) = (surface.stretches.len(), surface.noises.len() / 2);
    let totals: Vec<f64> =
        surface.terms.iter().map(|terms| terms.map_or(f64::NAN, |terms| terms.iter().sum())).collect();
    let best = ends(&totals).1;
    let log_edges = |values: &[f64]| {
        let (low, high) = edges(&values.iter().map(|value| value.ln()).collect::<Vec<_>>());
        (low.exp(), high.exp())
    };
    let colours = Axis::new("Nats below the best", Scale::Log).range(1.0, 1000.0);
    let values = totals.iter().map(|total| best - total).collect();
    let field = Map { x: log_edges(&surface.stretches), y: log_edges(&surface.noises), columns, values, colours };
    let stretch = Axis::log("Lengthscale ÷ the one in use");
    let in_use = Series::new("In use", Style::points(IN_USE, Marker::Plus), vec![(1.0, *surface.noises.get(middle)?)]);
    let map = Panel::new(stretch.clone(), Axis::log("Noise variance")).map(field).series([in_use]);

    let slice = surface.terms.get(middle * columns..(middle + 1) * columns)?;
    let term = |label: &str, style: Style, part: &dyn Fn([f64; 3]) -> f64| {
        let points =
            surface.stretches.iter().zip(slice).filter_map(|(&stretch, terms)| Some((stretch, part((*terms)?))));
        Series::new(label, Style { marker: None, ..style }, points.collect())
    };
    let terms = [
        term("Data fit", Style::nth(1), &|terms| terms[0]),
        term("Complexity", Style::nth(2), &|terms| terms[1]),
        term("Constant", Style::nth(5), &|terms| terms[2]),
        term("Their sum, the evidence", Style::nth(0).width(2.2), &|terms| terms.iter().sum()),
    ];
    // The data fit falls without limit at long lengthscales.
    let (low, high) = ends(&slice.iter().take(columns / 2 + 1).flatten().flatten().copied().collect::<Vec<_>>());
    let nats = Axis::linear("Nats").range(low - 0.6 * (high - low), high + 0.25 * (high - low));
    let marker = Rule::vertical("", Style::line(IN_USE, Line::Solid).width(0.8), 1.0);
    let terms = Panel::new(stretch, nats).series(terms).rules([marker]).title("At the noise in use");
    let caption =
        "A longer lengthscale makes a simpler model that fits worse. The evidence peaks where the two balance.";
    let note = format!("The exact log marginal likelihood of {} training rows.", format::count(surface.rows));
    plot(
        "evidence",
        format!("{}: the evidence", view.name()),
        note,
        caption,
        vec![map.title("Over lengthscale and noise"), terms],
    )
}
