//! The figure of a fit: the function along one input, over two, or in slices along the most relevant of more.

use anyhow::Result;
use sparsegp::core::Quantiles;
use sparsegp::format::count_of;
use sparsegp::tabular::{Column, TableFit};
use sparsegp::{Data, Forecast, Mat, MatRef, Schema, ScoredForecast, Validation};
use sparsegp_experiments::chart::{Axis, Colour, Figure, Line, Map, Marker, Panel, Point, Series, Style};

use super::components::plot_components;
use super::input_axis::{InputAxis, SliceGrid, SliceOrigin, scattered};
use super::rates;

const MAX_TARGETS: usize = 6;
const MAX_DOTS: usize = 4000;
const MAP_CELLS: usize = 80;
const STACKED_PANEL_SIZE: (f64, f64) = (860.0, 230.0);

/// A dot for each row, or for an evenly spread choice of many.
fn dots(label: &str, colour: Colour, rows: usize, point: impl Fn(usize) -> Point) -> Series {
    let choice = |dot: usize| if rows > MAX_DOTS { (scattered(dot) * rows as f64) as usize } else { dot };
    let style = Style::points(colour, Marker::Dot);
    let style = if rows > 500 { style.width(1.1).opacity(0.45) } else { style.width(1.8).opacity(0.75) };
    Series::new(label, style, (0..rows.min(MAX_DOTS)).map(choice).map(point).collect())
}

/// Whether the figure does without variances, which would take long.
fn is_mean_only(model: &sparsegp::Model) -> bool {
    model.has_slow_variances(if model.inputs() == 2 { MAP_CELLS * MAP_CELLS } else { 1600 }, 0.3)
}

fn forecast(model: &sparsegp::Model, data: Data<'_>, x: &Mat<f64>) -> Result<Vec<Forecast>> {
    if !is_mean_only(model) {
        return Ok(rates::forecast_per_exposure(model, data, x)?);
    }
    let alone = |mean| Forecast { mean, variance: f64::NAN, observed_variance: f64::NAN, interval: (mean, mean) };
    Ok(model.predict_mean(x)?.into_iter().map(alone).collect())
}

/// The row of `x` with each input at its median, or at its most frequent level.
fn find_typical_row(x: MatRef<'_, f64>, schema: &Schema) -> Vec<f64> {
    let mut row: Vec<f64> = x.col_iter().map(|column| Quantiles::of_column(column).get(0.5)).collect();
    for group in schema.list_indicator_groups() {
        let mode = group.clone().max_by_key(|&column| x.col(column).sum() as usize);
        group.for_each(|column| row[column] = f64::from(Some(column) == mode));
    }
    row
}

/// The mean and the interval, or the probabilities of classes, along one input, with the others at `origin`.
fn slice(fit: &TableFit, data: Data<'_>, target: usize, input: usize, origin: &SliceOrigin) -> Result<Panel> {
    let (model, grid) = (&fit.file.model, SliceGrid::new(fit, input, origin, None));
    let (column, labels) = (&fit.file.schema.targets[target], fit.file.labels());
    let mut panel = grid.build_panel(Axis::linear(rates::format_target_name(&fit.file.schema, target)));
    if let Some(labels) = &labels {
        let (classes, labels) = (model.classify(&grid.x)?, labels.names());
        let line = |class: usize| grid.build_curve(&labels[class], class, classes.probabilities(class));
        panel.y = Axis::linear(format!("Probability of each {}", column.name)).range(-0.04, 1.04);
        panel.series.extend((usize::from(labels.len() == 2)..labels.len()).map(line));
    } else {
        let forecasts = &forecast(model, data, &grid.x)?[target * grid.x.nrows()..];
        let label = if is_mean_only(model) { "Mean" } else { "Mean, and 95% interval for an observation" };
        let curve = grid.build_curve(label, 0, forecasts.iter().map(|it| it.mean));
        panel.series.push(curve.band(grid.build_band(forecasts.iter().map(|it| it.interval))));
    }
    if origin.row.len() == 1 {
        let input_axis = InputAxis::new(fit, input, 0.0);
        let row =
            |i| (input_axis.shown(data.x()[(i, 0)]), data.y()[(i, target)] / data.exposure().map_or(1.0, |it| it[i]));
        let fit_the_axis = labels.is_none_or(|labels| labels.names().len() == 2);
        panel.series.extend(fit_the_axis.then(|| dots("Rows", Colour::BLACK, data.rows(), row)));
        let ticks = model.inducing_points().map(|z| z.col(0).iter().map(|&z| (input_axis.shown(z), 0.0)).collect());
        panel
            .series
            .extend(ticks.map(|z| Series::new("Inducing points", Style::points(Colour::BLACK, Marker::Rug), z)));
    }
    Ok(panel)
}

/// The mean and the latent standard deviation over two inputs; for classes, probabilities and entropy.
fn maps(fit: &TableFit, data: Data<'_>, target: usize) -> Result<Vec<Panel>> {
    let (columns, rows) = (&fit.file.schema, data.x());
    let [x, y] = [0, 1].map(|input| InputAxis::new(fit, input, 0.03));
    let cell =
        |i, k| if k == 0 { x.locate(i % MAP_CELLS, 0.5, MAP_CELLS) } else { y.locate(i / MAP_CELLS, 0.5, MAP_CELLS) };
    let (model, grid) = (&fit.file.model, Mat::from_fn(MAP_CELLS * MAP_CELLS, 2, cell));
    let map = |title: &str, colours: Axis, values| {
        let map = Map { x: x.shown_ends(), y: y.shown_ends(), columns: MAP_CELLS, values, colours };
        Panel::new(x.axis(), y.axis()).title(title).map(map)
    };
    let positions =
        dots("Rows", Colour::hex(0xff4f4f), rows.nrows(), |i| (x.shown(rows[(i, 0)]), y.shown(rows[(i, 1)])));
    let name = &rates::format_target_name(columns, target);
    if let Some(labels) = fit.file.labels() {
        let (classes, shown) = (model.classify(&grid)?, labels.names().iter().enumerate());
        let shown = shown.skip(usize::from(classes.classes() == 2)).take(MAX_TARGETS);
        let of_class = |(class, label)| {
            map(&format!("{name} = {label}"), Axis::linear("Probability").range(0.0, 1.0), classes.probabilities(class))
        };
        let nats = Axis::linear("Nats").range(0.0, (classes.classes() as f64).ln());
        return Ok(shown.map(of_class).chain([map("Entropy", nats, classes.entropy()).series([positions])]).collect());
    }
    let forecasts = forecast(model, data, &grid)?.into_iter().skip(target * grid.nrows()).take(grid.nrows());
    let (mean, sd) = forecasts.map(|forecast| (forecast.mean, forecast.variance.sqrt())).unzip();
    Ok(vec![
        map("Mean", Axis::linear(name), mean),
        map("Standard deviation", Axis::linear(name), sd).series([positions]),
    ])
}

fn plot_validation(column: &Column, target: usize, validation: &Validation) -> Panel {
    let forecasts = &validation.targets[target];
    let include = |(low, high): Point, it: &ScoredForecast| (low.min(it.observed), high.max(it.observed));
    let (low, high) = forecasts.iter().fold((f64::MAX, f64::MIN), include);
    let pairs = dots("Rows", Colour::BLACK, forecasts.len(), |i| (forecasts[i].forecast.mean, forecasts[i].observed));
    let equal = Series::new("No error", Style::line(Colour::GREY, Line::Dashed), vec![(low, low), (high, high)]);
    Panel::new(Axis::linear("Predicted with the row left out"), Axis::linear(&column.name)).series([pairs, equal])
}

/// Gives slices one vertical scale, so that a flat one looks flat.
fn align(slices: &mut [Panel]) {
    let edges = slices.iter().flat_map(|panel| &panel.series[0].band);
    let (low, high) = edges.fold((f64::MAX, f64::MIN), |(low, high), edge| (low.min(edge.1), high.max(edge.2)));
    let margin = 0.05 * (high - low);
    slices.iter_mut().filter(|_| margin > 0.0).for_each(|panel| panel.y.range = Some((low - margin, high + margin)));
}

pub fn build_figure(fit: &TableFit, data: Data<'_>, validation: Option<&Validation>) -> Result<Figure> {
    let (model, targets) = (&fit.file.model, &fit.file.schema.targets);
    let outliers = &model.report().outliers;
    let inliers = (!outliers.is_empty()).then(|| model.report().select_rows(data)).flatten();
    let data = inliers.as_ref().map_or(data, |rows| rows.view());
    let (schema, input_count, mut panels) = (&fit.file.schema, data.inputs(), Vec::new());
    let origin = SliceOrigin { row: find_typical_row(data.x(), schema), time_column: schema.find_time_input(data.x()) };
    let mut has_components = false;
    let has_levels = !fit.file.schema.list_indicator_groups().is_empty();
    for (target, column) in targets.iter().enumerate().take(MAX_TARGETS) {
        match input_count {
            1 => panels.push(slice(fit, data, target, 0, &origin)?),
            2 if !has_levels => panels.extend(maps(fit, data, target)?.into_iter().take(if is_mean_only(model) {
                1
            } else {
                usize::MAX
            })),
            _ => {
                let inputs =
                    fit.summary.targets[target].rank_inputs().into_iter().take(if targets.len() == 1 { 8 } else { 2 });
                let mut slices =
                    inputs.map(|(input, _)| slice(fit, data, target, input, &origin)).collect::<Result<Vec<_>>>()?;
                align(&mut slices);
                panels.extend(slices);
            }
        }
        if fit.file.labels().is_none() && !is_mean_only(model) && model.method().descriptor().capabilities.joint {
            let components = plot_components(fit, target, &origin)?;
            has_components |= !components.is_empty();
            panels.extend(components);
        }
        panels.extend(
            validation.filter(|_| input_count > 1).map(|validation| plot_validation(column, target, validation)),
        );
    }
    let notes = [
        (input_count > 2).then(|| {
            let levels = if has_levels { " or most frequent levels" } else { "" };
            format!("The most relevant inputs, each with the others at their medians{levels}.")
        }),
        inliers
            .as_ref()
            .map(|_| format!("The fit and the figure leave out {}.", count_of(outliers.len(), "gross outlier"))),
        rates::describe_intervals(data).filter(|_| input_count != 2 || has_levels),
        has_components.then(|| "Components leave out the prior mean.".to_owned()),
        (data.rows() > MAX_DOTS).then(|| format!("At most {} are drawn.", count_of(MAX_DOTS, "row"))),
        is_mean_only(model).then(|| "The uncertainty would take too long to draw.".to_owned()),
        (targets.len() > MAX_TARGETS).then(|| format!("The first {MAX_TARGETS} targets are drawn.")),
    ];
    let title = format!("GP fit to {} ({})", count_of(data.rows(), "row"), model.method());
    let figure = Figure::new(title, panels).note(notes.into_iter().flatten().collect::<Vec<_>>().join(" "));
    // Components of one input are compared along a common axis.
    Ok(if has_components && input_count == 1 {
        Figure { columns: 1, panel_size: STACKED_PANEL_SIZE, ..figure }
    } else {
        figure
    })
}
