//! Lays out the heading, the panels and the legend.

use crate::drawing::{Anchor, Drawing, Rect, Shape};
use crate::panel::{BAND_OPACITY, FittedPanel, MARKER_RADIUS};
use crate::{Colour, Figure, Marker, Style, text};

const MARGIN: f64 = 12.0;
const LEGEND_FONT: f64 = 12.0;
const LEGEND_ROW: f64 = 20.0;
/// The length of the sample of line in a legend entry.
const SWATCH: f64 = 30.0;

pub fn draw(figure: &Figure) -> Drawing {
    let columns = figure.columns.max(1);
    let (cell_width, cell_height) = figure.panel_size;
    let width = columns as f64 * cell_width + MARGIN;
    let mut shapes = Vec::new();
    let mut top = MARGIN / 2.0;
    for (words, size, colour) in [(&figure.title, 15.0, Colour::BLACK), (&figure.note, 11.0, Colour::hex(0x555555))] {
        for line in text::wrap(words, size, width - 2.0 * MARGIN) {
            let mut shape = Shape::text(&line, (MARGIN, top + 0.8 * size), size, Anchor::Start);
            if let Shape::Text { colour: ink, .. } = &mut shape {
                *ink = colour;
            }
            shapes.push(shape);
            top += 1.45 * size;
        }
    }

    let panels: Vec<FittedPanel> = figure.panels.iter().map(FittedPanel::new).collect();
    let top_margin = if figure.panels.iter().any(|panel| !panel.title.is_empty()) { 28.0 } else { 12.0 };
    for (index, panel) in panels.iter().enumerate() {
        let (row, column) = (index / columns, index % columns);
        let in_column = panels.iter().skip(column).step_by(columns).map(FittedPanel::margins);
        let (left, right) = in_column.fold((0.0, 0.0), |(a, b), (left, right)| (left.max(a), right.max(b)));
        let area = Rect {
            left: MARGIN / 2.0 + column as f64 * cell_width + left,
            top: top + row as f64 * cell_height + top_margin,
            width: (cell_width - left - right).max(20.0),
            height: cell_height - top_margin - 44.0,
        };
        panel.draw(area, &mut shapes);
    }
    top += panels.len().div_ceil(columns) as f64 * cell_height;

    let mut entries = entries(figure, width - 2.0 * MARGIN);
    if panels.iter().any(FittedPanel::has_values_off_scale) {
        entries.push(Entry {
            label: "off the scale".into(),
            style: Style::points(Colour::GREY, Marker::Arrow),
            band: false,
        });
    }
    top += draw_legend(&entries, top + 2.0, width, &mut shapes);
    Drawing { size: (width, top + MARGIN / 2.0), shapes }
}

struct Entry {
    label: String,
    style: Style,
    band: bool,
}

impl Entry {
    fn width(&self) -> f64 {
        SWATCH + 6.0 + text::width(&self.label, LEGEND_FONT) + 18.0
    }
}

fn entries(figure: &Figure, max_width: f64) -> Vec<Entry> {
    let series = figure.panels.iter().flat_map(|panel| &panel.series);
    let series = series.filter(|series| !series.points.is_empty() || !series.band.is_empty());
    let series =
        series.map(|series| (&series.label, series.style, !series.band.is_empty() && series.style.marker.is_none()));
    let rules = figure.panels.iter().flat_map(|panel| &panel.rules).map(|rule| (&rule.label, rule.style, false));
    let mut seen = std::collections::HashSet::new();
    (series.chain(rules).filter(|(label, ..)| !label.is_empty() && seen.insert(*label)))
        .map(|(label, style, band)| Entry {
            label: text::shorten(label, LEGEND_FONT, max_width - 2.0 * SWATCH),
            style,
            band,
        })
        .collect()
}

/// Breaks the entries into rows no wider than `max_width`, each with its width.
fn rows(entries: &[Entry], max_width: f64) -> Vec<(f64, Vec<&Entry>)> {
    let mut rows: Vec<(f64, Vec<&Entry>)> = Vec::new();
    for entry in entries {
        match rows.last_mut() {
            Some((used, row)) if *used + entry.width() <= max_width => {
                *used += entry.width();
                row.push(entry);
            }
            _ => rows.push((entry.width(), vec![entry])),
        }
    }
    rows
}

/// Draws centred rows of entries and returns their height.
fn draw_legend(entries: &[Entry], top: f64, width: f64, shapes: &mut Vec<Shape>) -> f64 {
    // The narrowest layout with the fewest rows leaves no entry alone on the last.
    let layouts = (10..=20).map(|twentieths| rows(entries, (width - MARGIN) * f64::from(twentieths) / 20.0));
    let rows = layouts.min_by_key(Vec::len).unwrap_or_default();
    for (index, (used, row)) in rows.iter().enumerate() {
        let (mut x, y) = ((width - used) / 2.0 + 9.0, top + (index as f64 + 0.5) * LEGEND_ROW);
        for entry in row {
            let Entry { label, style, band } = entry;
            if *band {
                let corners = vec![(x, y - 6.0), (x + SWATCH, y - 6.0), (x + SWATCH, y + 6.0), (x, y + 6.0)];
                shapes.push(Shape::Fill(corners, style.opacity(BAND_OPACITY)));
            }
            if style.line.is_some() {
                shapes.push(Shape::Stroke(vec![(x, y), (x + SWATCH, y)], *style));
            }
            if let Some(marker) = style.marker {
                let centre = if style.line.is_some() { SWATCH / 2.0 } else { SWATCH - 6.0 };
                shapes.extend(Shape::marker(marker, *style, (x + centre, y), MARKER_RADIUS, 0.0));
            }
            shapes.push(Shape::text(label, (x + SWATCH + 6.0, y + 1.0), LEGEND_FONT, Anchor::Start));
            x += entry.width();
        }
    }
    rows.len() as f64 * LEGEND_ROW
}
