//! The description of a figure, before layout.

use crate::{Axis, Drawing, Map, Point, Style, layout};

/// Panels in a grid, with a title above and one legend below.
#[derive(Clone, Debug)]
pub struct Figure {
    /// The heading; empty for none.
    pub title: String,
    /// Smaller text under the heading; empty for none.
    pub note: String,
    /// The panels, row by row.
    pub panels: Vec<Panel>,
    /// Panels in a row.
    pub columns: usize,
    /// The width and height of a panel with its axes, in CSS pixels.
    pub panel_size: (f64, f64),
}

impl Figure {
    /// Sets up to three panels side by side, four as a square, and more in rows of three.
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        let (columns, panel_size) = match panels.len() {
            0 | 1 => (1, (600.0, 370.0)),
            2 | 4 => (2, (485.0, 335.0)),
            _ => (3, (330.0, 280.0)),
        };
        Self { title: title.into(), note: String::new(), panels, columns, panel_size }
    }

    /// Sets the text under the heading.
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// The same without its heading, and small enough that its PDF is at most 6.5 inches wide.
    pub fn for_paper(&self) -> Self {
        let panel_size = match self.columns {
            0 | 1 => (463.0, 290.0),
            2 => (359.0, 265.0),
            columns => (718.0 / columns as f64, 225.0),
        };
        Self { title: String::new(), note: String::new(), panel_size, ..self.clone() }
    }

    /// Lays the figure out, ready to be written as SVG, PNG or PDF.
    pub fn draw(&self) -> Drawing {
        layout::draw(self)
    }
}

/// One pair of axes and what is drawn on them: the map, then bands, rules and series.
#[derive(Clone, Debug)]
pub struct Panel {
    /// Text above the panel; empty for none.
    pub title: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Curves and points.
    pub series: Vec<Series>,
    /// Reference lines.
    pub rules: Vec<Rule>,
    /// A coloured field behind everything else. It sets the range of both axes.
    pub map: Option<Map>,
}

impl Panel {
    /// An empty panel.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { title: String::new(), x, y, series: Vec::new(), rules: Vec::new(), map: None }
    }

    /// Sets the text above the panel.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds series.
    pub fn series(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    /// Adds reference lines.
    pub fn rules(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Sets the map.
    pub fn map(self, map: Map) -> Self {
        Self { map: Some(map), ..self }
    }

    /// Whether there is nothing to see but reference lines.
    pub fn is_empty(&self) -> bool {
        self.map.is_none() && self.series.iter().all(|series| series.points.is_empty() && series.band.is_empty())
    }
}

/// A curve, a cloud of points or a band, as its style says.
#[derive(Clone, Debug)]
pub struct Series {
    /// The legend's text; empty to stay out of the legend. Equal labels share an entry.
    pub label: String,
    /// How it looks.
    pub style: Style,
    /// The points, in the order that the line joins them. Points that are not numbers are left out.
    pub points: Vec<Point>,
    /// A shaded band: x, its lower edge and its upper edge.
    pub band: Vec<(f64, f64, f64)>,
    /// Whether the band is drawn as a bar at each x, which suits an x that may double back.
    pub bars: bool,
    /// Whether it only annotates other series, and so has no part in the range of the axes.
    pub is_annotation: bool,
}

impl Series {
    /// A series without a band.
    pub fn new(label: impl Into<String>, style: Style, points: Vec<Point>) -> Self {
        Self { label: label.into(), style, points, band: Vec::new(), bars: false, is_annotation: false }
    }

    /// Sets the band.
    pub fn band(self, band: Vec<(f64, f64, f64)>) -> Self {
        Self { band, ..self }
    }
}

/// A reference line across a panel. The axis always reaches it.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The legend's text; empty to stay out of the legend.
    pub label: String,
    /// How it looks.
    pub style: Style,
    /// Where it crosses its axis.
    pub at: f64,
    /// Whether `at` is on the x axis.
    pub vertical: bool,
    /// The ends of a shaded band around it, if it has one.
    pub band: Option<(f64, f64)>,
}

impl Rule {
    /// A line at height `y`.
    pub fn horizontal(label: impl Into<String>, style: Style, y: f64) -> Self {
        Self { label: label.into(), style, at: y, vertical: false, band: None }
    }

    /// A line at position `x`.
    pub fn vertical(label: impl Into<String>, style: Style, x: f64) -> Self {
        Self { label: label.into(), style, at: x, vertical: true, band: None }
    }
}
