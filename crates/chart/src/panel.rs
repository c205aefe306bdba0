//! Draws one panel: its axes and its data.

use std::f64::consts::{FRAC_PI_2, PI};

use crate::axis::{Extent, FittedAxis};
use crate::drawing::{Anchor, Rect, Shape};
use crate::{Axis, Colour, Line, Map, Marker, Panel, Point, Series, Style, map, text};

const TICK_FONT: f64 = 11.0;
const LABEL_FONT: f64 = 12.0;
pub const MARKER_RADIUS: f64 = 3.3;
pub const BAND_OPACITY: f64 = 0.17;
const BAR_WIDTH: f64 = 10.0;

/// A panel whose axes have been fitted.
pub struct FittedPanel<'a> {
    panel: &'a Panel,
    x: FittedAxis,
    y: FittedAxis,
    y_ticks: Vec<(f64, String)>,
}

impl<'a> FittedPanel<'a> {
    pub fn new(panel: &'a Panel) -> Self {
        let (mut x, mut y) = (Extent::default(), Extent::default());
        for series in panel.series.iter().filter(|series| !series.is_annotation) {
            x.required.extend(series.points.iter().map(|point| point.0).chain(series.band.iter().map(|edge| edge.0)));
            let heights = series.points.iter().map(|point| point.1).filter(|height| !height.is_nan());
            let edges = series.band.iter().flat_map(|&(_, low, high)| [low, high]);
            if series.style.marks_points() {
                y.measured.extend(heights);
                y.optional.extend(edges);
            } else if series.style.marker != Some(Marker::Rug) {
                y.required.extend(heights.chain(edges));
            }
        }
        for rule in &panel.rules {
            let extent = if rule.vertical { &mut x } else { &mut y };
            extent.required.push(rule.at);
            extent.optional.extend(rule.band.into_iter().flat_map(<[f64; 2]>::from));
        }
        let fit = |axis: &Axis, edges: Option<Point>, extent| {
            FittedAxis::fit(&Axis { range: edges.or(axis.range), ..axis.clone() }, extent)
        };
        let x = fit(&panel.x, panel.map.as_ref().map(|map| map.x), &x);
        let y = fit(&panel.y, panel.map.as_ref().map(|map| map.y), &y);
        Self { panel, y_ticks: y.ticks(&panel.y, 5), x, y }
    }

    /// The margins in pixels to the left and to the right of the data.
    pub fn margins(&self) -> (f64, f64) {
        let bar = self.panel.map.as_ref().map_or(0.0, |map| BAR_WIDTH + 28.0 + widest(&colour_scale(map).1));
        (widest(&self.y_ticks) + 30.0, 14.0 + bar)
    }

    pub fn has_values_off_scale(&self) -> bool {
        let marked = self.panel.series.iter().filter(|series| series.style.marks_points());
        marked.flat_map(|series| self.positions(series)).any(|position| overshoot(position).is_some())
    }

    /// Draws the data in `area` and the axes around it.
    pub fn draw(&self, area: Rect, shapes: &mut Vec<Shape>) {
        self.draw_axes(area, shapes);
        if let Some(map) = &self.panel.map {
            draw_map(map, area, shapes);
        }
        // Clouds of data go beneath the curves that are fitted to them.
        let is_cloud = |series: &&Series| series.style.marker == Some(Marker::Dot) && series.style.line.is_none();
        let (clouds, others) = self.panel.series.iter().partition(is_cloud);
        self.draw_markers(clouds, area, shapes);
        shapes.push(Shape::Clipped(self.bands_and_lines(area), area));
        let corners = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)];
        shapes.push(Shape::hairline(corners.map(|(x, y)| area.at(x, y)).to_vec(), Colour::GREY));
        self.draw_markers(others, area, shapes);
    }

    fn draw_axes(&self, area: Rect, shapes: &mut Vec<Shape>) {
        let mut free_from = f64::NEG_INFINITY;
        for (position, label) in self.x.ticks(&self.panel.x, (area.width / 65.0).max(4.0) as usize) {
            let (x, y) = area.at(position, 0.0);
            shapes.push(Shape::hairline(vec![(x, y), (x, area.top)], Colour::FAINT));
            shapes.push(Shape::hairline(vec![(x, y), (x, y + 4.0)], Colour::GREY));
            let half = text::width(&label, TICK_FONT) / 2.0;
            if x - half >= free_from {
                shapes.push(Shape::text(&label, (x, y + 14.0), TICK_FONT, Anchor::Middle));
                free_from = x + half + 4.0;
            }
        }
        let mut free_below = f64::INFINITY;
        for (position, label) in &self.y_ticks {
            let (x, y) = area.at(0.0, *position);
            shapes.push(Shape::hairline(vec![(x, y), (area.right(), y)], Colour::FAINT));
            shapes.push(Shape::hairline(vec![(x, y), (x - 4.0, y)], Colour::GREY));
            if y <= free_below {
                shapes.push(Shape::text(label, (x - 7.0, y + 1.0), TICK_FONT, Anchor::End));
                free_below = y - TICK_FONT;
            }
        }
        let (x, y) = area.at(0.5, 0.5);
        let beside = area.left - widest(&self.y_ticks) - 19.0;
        let titles = [
            (&self.panel.x.label, (x, area.bottom() + 32.0), Anchor::Middle, area.width + 28.0),
            (&self.panel.y.label, (beside, y), Anchor::Upright, area.height + 40.0),
            (&self.panel.title, (x, area.top - 11.0), Anchor::Middle, area.width + 28.0),
        ];
        for (words, at, anchor, max_width) in titles.into_iter().filter(|title| !title.0.is_empty()) {
            shapes.push(Shape::fitted_text(words, at, LABEL_FONT, anchor, max_width));
        }
    }

    fn positions(&self, series: &Series) -> Vec<Point> {
        let positions = series.points.iter().map(|&(x, y)| (self.x.normalize(x), self.y.normalize(y)));
        positions.filter(|(x, y)| !x.is_nan() && !y.is_nan()).collect()
    }

    fn bands_and_lines(&self, area: Rect) -> Vec<Shape> {
        // Far enough out to look right once clipped, and near enough for integer coordinates.
        let pixel = |(x, y): Point| area.at(x.clamp(-20.0, 20.0), y.clamp(-20.0, 20.0));
        let mut shapes = Vec::new();
        for series in self.panel.series.iter().filter(|series| series.band.iter().any(|edge| edge.1 < edge.2)) {
            if series.bars {
                let pen = Style::line(series.style.colour, Line::Solid).width(1.0).opacity(0.6);
                let bar =
                    |&(x, low, high)| [low, high].map(|y| pixel((self.x.normalize(x), self.y.normalize(y)))).to_vec();
                shapes.extend(series.band.iter().map(|edge| Shape::Stroke(bar(edge), pen)));
                continue;
            }
            let lower = series.band.iter().map(|&(x, low, _)| (x, low));
            let edge = lower.chain(series.band.iter().rev().map(|&(x, _, high)| (x, high))).collect();
            let outline = self.positions(&Series::new("", series.style, edge)).into_iter().map(pixel).collect();
            shapes.push(Shape::Fill(outline, series.style.opacity(BAND_OPACITY)));
        }
        for rule in self.panel.rules.iter().filter(|rule| !rule.at.is_nan()) {
            let locate = |(value, end): Point| match rule.vertical {
                true => pixel((self.x.normalize(value), end)),
                false => pixel((end, self.y.normalize(value))),
            };
            if let Some((low, high)) = rule.band.filter(|(low, high)| low < high) {
                let corners = [(low, 0.0), (low, 1.0), (high, 1.0), (high, 0.0)].map(locate);
                shapes.push(Shape::Fill(corners.to_vec(), rule.style.opacity(BAND_OPACITY)));
            }
            shapes.push(Shape::Stroke([(rule.at, 0.0), (rule.at, 1.0)].map(locate).to_vec(), rule.style));
        }
        // Solid lines go first, so that they show through the gaps of a curve that coincides with them.
        let mut lines: Vec<&Series> = self.panel.series.iter().filter(|series| series.style.line.is_some()).collect();
        lines.sort_by_key(|series| series.style.line != Some(Line::Solid));
        for series in lines {
            let kept_in = |(x, y): Point| (x, if series.style.marks_points() { y.clamp(-0.02, 1.02) } else { y });
            shapes.push(Shape::Stroke(
                self.positions(series).into_iter().map(kept_in).map(pixel).collect(),
                series.style,
            ));
        }
        shapes
    }

    fn draw_markers(&self, all: Vec<&Series>, area: Rect, shapes: &mut Vec<Shape>) {
        let mut taken: Vec<Point> = Vec::new();
        for series in all {
            let Some(marker) = series.style.marker else { continue };
            let earlier = taken.len();
            for (x, y) in self.positions(series) {
                let y = if marker == Marker::Rug { 5.0 / area.height } else { y };
                let at = area.at(x.clamp(0.0, 1.0), y.clamp(0.0, 1.0));
                let (marker, angle) = match overshoot((x, y)) {
                    None => (marker, 0.0),
                    Some(angle) if series.style.marks_points() && !series.is_annotation => (Marker::Arrow, angle),
                    Some(_) => continue,
                };
                // A marker that would hide others grows to surround them.
                let mut radius = MARKER_RADIUS;
                if series.style.marks_points() && series.style.line.is_some() && marker != Marker::Arrow {
                    let hidden = taken[..earlier].iter().filter(|other| (other.0 - at.0).hypot(other.1 - at.1) < 1.5);
                    radius += 1.7 * hidden.count().min(3) as f64;
                    taken.push(at);
                }
                shapes.extend(Shape::marker(marker, series.style, at, radius, angle));
            }
        }
    }
}

/// The direction, clockwise from up, in which a position lies outside the panel.
fn overshoot((x, y): Point) -> Option<f64> {
    const TOLERANCE: f64 = 1e-9;
    let sides = [(y - 1.0, 0.0), (-y, PI), (x - 1.0, FRAC_PI_2), (-x, -FRAC_PI_2)];
    sides.into_iter().find(|&(beyond, _)| beyond > TOLERANCE).map(|(_, angle)| angle)
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, label)| text::width(label, TICK_FONT)).fold(0.0, f64::max)
}

fn colour_scale(map: &Map) -> (FittedAxis, Vec<(f64, String)>) {
    let fitted_axis = FittedAxis::fit(&map.colours, &Extent { required: map.values.clone(), ..Extent::default() });
    let ticks = fitted_axis.ticks(&map.colours, 5);
    (fitted_axis, ticks)
}

fn draw_map(map: &Map, area: Rect, shapes: &mut Vec<Shape>) {
    let (fitted_axis, ticks) = colour_scale(map);
    let fractions: Vec<f64> = map.values.iter().map(|&value| fitted_axis.normalize(value)).collect();
    shapes.extend(map::image(&fractions, map.columns).map(|image| Shape::Image(image, area)));
    let bar = Rect { left: area.right() + 8.0, width: BAR_WIDTH, ..area };
    let ramp: Vec<f64> = (0..64).map(|step| (f64::from(step) + 0.5) / 64.0).collect();
    shapes.extend(map::image(&ramp, 1).map(|image| Shape::Image(image, bar)));
    for (position, label) in &ticks {
        let (x, y) = bar.at(1.0, *position);
        shapes.push(Shape::hairline(vec![(x, y), (x + 3.0, y)], Colour::GREY));
        shapes.push(Shape::text(label, (x + 5.0, y + 1.0), TICK_FONT, Anchor::Start));
    }
    let beside = (bar.right() + widest(&ticks) + 16.0, bar.at(0.0, 0.5).1);
    shapes.push(Shape::fitted_text(&map.colours.label, beside, TICK_FONT, Anchor::Upright, area.height + 20.0));
}
