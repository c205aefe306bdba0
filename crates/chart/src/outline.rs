//! Shapes as paths in pixels, for the writers that draw text themselves.

use ab_glyph::{Font, OutlineCurve};
use tiny_skia::{Path, PathBuilder, Transform};

use crate::drawing::{Anchor, Shape};
use crate::{Point, text};

/// What a shape strokes or fills, or the rectangle that it covers. `None` if there is nothing to draw.
pub fn to_path(shape: &Shape) -> Option<Path> {
    match shape {
        Shape::Stroke(points, style) => style.line.and_then(|_| polyline(points)),
        Shape::Fill(points, _) => polyline(points),
        Shape::Disc(at, radius, _) => PathBuilder::from_circle(at.0 as f32, at.1 as f32, *radius as f32),
        Shape::Text { text, at, size, anchor, .. } => {
            let (fraction, degrees) = match anchor {
                Anchor::Start => (0.0, 0.0),
                Anchor::Middle => (0.5, 0.0),
                Anchor::End => (1.0, 0.0),
                Anchor::Upright => (0.5, -90.0),
            };
            let unit = text::unit(*size) as f32;
            let half_x_height = 0.27 * size;
            let transform = (Transform::from_translate(at.0 as f32, at.1 as f32).pre_rotate(degrees))
                .pre_translate((-fraction * text::width(text, *size)) as f32, half_x_height as f32)
                .pre_scale(unit, -unit);
            glyphs(text)?.transform(transform)
        }
        Shape::Image(_, rect) | Shape::Clipped(_, rect) => {
            polyline(&[rect.at(0.0, 0.0), rect.at(1.0, 0.0), rect.at(1.0, 1.0), rect.at(0.0, 1.0)])
        }
    }
}

fn polyline(points: &[Point]) -> Option<Path> {
    let mut path = PathBuilder::new();
    let (first, rest) = points.split_first()?;
    path.move_to(first.0 as f32, first.1 as f32);
    rest.iter().for_each(|point| path.line_to(point.0 as f32, point.1 as f32));
    path.finish()
}

/// A line of text, in the font's units.
fn glyphs(words: &str) -> Option<Path> {
    let mut path = PathBuilder::new();
    let mut x = 0.0;
    for glyph in words.chars().map(|c| text::FONT.glyph_id(c)) {
        for curve in text::FONT.outline(glyph).into_iter().flat_map(|outline| outline.curves) {
            let (OutlineCurve::Line(start, _) | OutlineCurve::Quad(start, ..) | OutlineCurve::Cubic(start, ..)) = curve;
            if path.last_point() != Some((x + start.x, start.y).into()) {
                path.move_to(x + start.x, start.y);
            }
            match curve {
                OutlineCurve::Line(_, end) => path.line_to(x + end.x, end.y),
                OutlineCurve::Quad(_, control, end) => path.quad_to(x + control.x, control.y, x + end.x, end.y),
                OutlineCurve::Cubic(_, a, b, end) => path.cubic_to(x + a.x, a.y, x + b.x, b.y, x + end.x, end.y),
            }
        }
        x += text::FONT.h_advance_unscaled(glyph);
    }
    path.finish()
}
