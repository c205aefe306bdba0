//! Axes along one input, and the points on them at which a figure evaluates the model.

use sparsegp::tabular::TableFit;
use sparsegp::{Mat, Transform};
use sparsegp_experiments::chart::{Axis, Colour, Line, Marker, Panel, Point, Rule, Series, Style};
use sparsegp_table::format_date;

const DAYS_PER_YEAR: f64 = 365.2425;
/// The fraction of its range by which the axis of a series goes on past the last row.
const FORECAST_FRACTION: f64 = 0.15;
/// A cycle with more periods than the first number along its axis is drawn for the second, around the last row.
const MAX_PERIODS: f64 = 100.0;
const ZOOMED_PERIODS: f64 = 12.0;

/// A column along an axis. Dates are shown as years, or as days from the first, and an input whose logarithm
/// the model takes as that.
pub struct InputAxis {
    label: String,
    ends: (f64, f64),
    origin: f64,
    unit: f64,
    /// The map to the positions in which `ends` and `origin` are.
    transform: Transform,
}

impl InputAxis {
    /// Reaches past the data by the fraction `margin` of their range.
    pub fn new(fit: &TableFit, input: usize, margin: f64) -> Self {
        let (column, parts) = (&fit.file.schema.inputs[input], fit.file.model.parts());
        let x_column = fit.file.schema.list_input_columns()[input].start;
        let transform = parts
            .iter()
            .map(|part| part.transforms.inputs[x_column])
            .find(|it| *it != Transform::Identity)
            .unwrap_or_default();
        let (name, (low, high)) = (&column.name, column.range.unwrap_or_default());
        let (low, high) = (transform.apply(low), transform.apply(high));
        let margin = if high > low { margin * (high - low) } else { 0.1 * low.abs().max(1.0) };
        let (label, origin, unit) = match format_date(low.floor()).filter(|_| column.is_date()) {
            _ if transform != Transform::Identity => (format!("log10({name})"), 0.0, std::f64::consts::LN_10),
            Some(_) if high - low > 3.0 * DAYS_PER_YEAR => {
                (format!("{name} (year)"), -1970.0 * DAYS_PER_YEAR, DAYS_PER_YEAR)
            }
            Some(first) => (format!("{name} (days from {first})"), low.floor(), 1.0),
            None => (name.clone(), 0.0, 1.0),
        };
        Self { label, ends: (low - margin, high + margin), origin, unit, transform }
    }

    /// The value that is the fraction `within` of the way through one of `cells` equal cells.
    pub fn locate(&self, cell: usize, within: f64, cells: usize) -> f64 {
        self.transform.invert(self.ends.0 + (self.ends.1 - self.ends.0) * (cell as f64 + within) / cells as f64)
    }

    pub fn shown(&self, value: f64) -> f64 {
        (self.transform.apply(value) - self.origin) / self.unit
    }

    pub fn shown_ends(&self) -> Point {
        [self.ends.0, self.ends.1].map(|end| (end - self.origin) / self.unit).into()
    }

    pub fn axis(&self) -> Axis {
        Axis::linear(&self.label).range(self.shown_ends().0, self.shown_ends().1)
    }
}

/// Fractions from 0 to 1 in steps of the golden ratio, which cannot fall in with a period of the data.
pub fn scattered(index: usize) -> f64 {
    (index as f64 * std::f64::consts::GOLDEN_RATIO).fract()
}

/// The point that slices pass through.
pub struct SliceOrigin {
    /// A typical row of the input matrix.
    pub row: Vec<f64>,
    /// The column of that matrix along which the rows are a series.
    pub time_column: Option<usize>,
}

/// Rows along one input, with the others at a [`SliceOrigin`].
pub struct SliceGrid {
    pub x: Mat<f64>,
    /// Of each row on the axis.
    pub positions: Vec<f64>,
    axis: Axis,
    is_categorical: bool,
    /// The position of the last row of a series.
    series_end: Option<f64>,
}

impl SliceGrid {
    /// `period` is that of a cycle along this input, if only that is drawn.
    pub fn new(fit: &TableFit, input: usize, origin: &SliceOrigin, period: Option<f64>) -> Self {
        let (column, x_columns) = (&fit.file.schema.inputs[input], &fit.file.schema.list_input_columns()[input]);
        let build_rows = |row_count, get_value: &dyn Fn(usize, usize) -> f64| {
            let get_cell =
                |i, k| if x_columns.contains(&k) { get_value(i, k - x_columns.start) } else { origin.row[k] };
            Mat::from_fn(row_count, origin.row.len(), get_cell)
        };
        if let Some(levels) = &column.levels {
            let (x, positions) = (
                build_rows(levels.len(), &|i, level| f64::from(i == level)),
                (0..levels.len()).map(|i| i as f64).collect(),
            );
            let axis = Axis::categorical(&column.name, levels.clone());
            return Self { x, positions, axis, is_categorical: true, series_end: None };
        }
        let (is_series, is_alone) = (origin.time_column == Some(x_columns.start), origin.row.len() == 1);
        let mut input_axis = InputAxis::new(fit, input, if is_alone && !is_series { 0.05 } else { 0.0 });
        let (last, range) = (input_axis.ends.1, input_axis.ends.1 - input_axis.ends.0);
        let series_end = is_series.then(|| input_axis.shown_ends().1);
        let range =
            period.filter(|period| range > MAX_PERIODS * period).map_or(range, |period| ZOOMED_PERIODS * period);
        input_axis.ends = (last - range, last + if is_series { FORECAST_FRACTION * range } else { 0.0 });
        let steps = if is_alone || is_series || period.is_some() { 1600 } else { 200 };
        let x = build_rows(steps, &|i, _| input_axis.locate(i, scattered(i), steps));
        let positions = x.col(x_columns.start).iter().map(|&value| input_axis.shown(value)).collect();
        Self { x, positions, axis: input_axis.axis(), is_categorical: false, series_end }
    }

    /// An empty panel on this axis.
    pub fn build_panel(&self, y: Axis) -> Panel {
        let rule = self.series_end.map(|end| Rule::vertical("Last row", Style::line(Colour::GREY, Line::Dotted), end));
        Panel::new(self.axis.clone(), y).rules(rule)
    }

    /// The curve through `values`, in the color at `index` of the palette.
    pub fn build_curve(&self, label: &str, index: usize, values: impl IntoIterator<Item = f64>) -> Series {
        let color = Style::nth(index).colour;
        let style =
            if self.is_categorical { Style::points(color, Marker::Circle) } else { Style::line(color, Line::Solid) };
        let points = self.positions.iter().copied().zip(values).collect();
        Series { bars: self.is_categorical, ..Series::new(label, style, points) }
    }

    /// The band between the ends of each of `intervals`.
    pub fn build_band(&self, intervals: impl Iterator<Item = Point>) -> Vec<(f64, f64, f64)> {
        self.positions.iter().zip(intervals).map(|(&position, (lower, upper))| (position, lower, upper)).collect()
    }
}
