//! A figure after layout: shapes in pixels, which the writers share.

use std::path::Path;

use crate::{Colour, Error, Format, Line, Marker, Point, Result, Style, pdf, png, svg, text};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rect {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Rect {
    pub fn right(&self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(&self) -> f64 {
        self.top + self.height
    }

    /// The pixel at the given fractions of the width and of the height, from the bottom left.
    pub fn at(&self, x: f64, y: f64) -> Point {
        (self.left + x * self.width, self.bottom() - y * self.height)
    }
}

/// Which part of a text sits at its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
    /// The middle, with the text reading upwards.
    Upright,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Stroke(Vec<Point>, Style),
    Fill(Vec<Point>, Style),
    Disc(Point, f64, Style),
    /// Centred vertically on `at`.
    Text {
        text: String,
        at: Point,
        size: f64,
        colour: Colour,
        anchor: Anchor,
    },
    Image(tiny_skia::Pixmap, Rect),
    Clipped(Vec<Shape>, Rect),
}

impl Shape {
    /// Control characters become spaces, since XML cannot hold them.
    pub fn text(text: &str, at: Point, size: f64, anchor: Anchor) -> Self {
        let unprintable = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
        Self::Text { text: text.replace(unprintable, " "), at, size, colour: Colour::BLACK, anchor }
    }

    /// As `text`, made a little smaller and then cut, to fit in `max_width` pixels.
    pub fn fitted_text(words: &str, at: Point, size: f64, anchor: Anchor, max_width: f64) -> Self {
        let size = size * (0.999 * max_width / text::width(words, size)).clamp(0.85, 1.0);
        Self::text(&text::shorten(words, size, max_width), at, size, anchor)
    }

    pub fn hairline(points: Vec<Point>, colour: Colour) -> Self {
        Self::Stroke(points, Style::line(colour, Line::Solid).width(0.8))
    }

    /// A marker, hollow so that those beneath it show, turned clockwise by `angle`.
    pub fn marker(marker: Marker, style: Style, at: Point, radius: f64, angle: f64) -> Vec<Self> {
        let (sin, cos) = angle.sin_cos();
        let transform = |(x, y): Point| (at.0 + radius * (x * cos - y * sin), at.1 + radius * (x * sin + y * cos));
        let pen = Style { line: Some(Line::Solid), width: 1.3, ..style };
        let strokes = marker.strokes().into_iter().map(|stroke| stroke.into_iter().map(transform).collect());
        match marker {
            Marker::Dot => vec![Self::Disc(at, style.width, style)],
            Marker::Arrow => strokes.map(|stroke| Self::Fill(stroke, pen)).collect(),
            _ => strokes.map(|stroke| Self::Stroke(stroke, pen)).collect(),
        }
    }
}

/// A laid-out [`Figure`](crate::Figure).
#[derive(Clone, Debug)]
pub struct Drawing {
    pub(crate) size: (f64, f64),
    pub(crate) shapes: Vec<Shape>,
}

impl Drawing {
    /// An SVG document whose text stays text. It can also stand inside an HTML page.
    pub fn svg(&self) -> Result<String> {
        svg::write(self)
    }

    /// A PNG file's bytes, at twice the figure's size in CSS pixels.
    pub fn png(&self) -> Result<Vec<u8>> {
        png::write(self)
    }

    /// A PDF file's bytes.
    pub fn pdf(&self) -> Result<Vec<u8>> {
        pdf::write(self)
    }

    /// Atomically writes the [`Format`] that the extension of `path` names.
    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes = match Format::from_path(path)? {
            Format::Svg => self.svg()?.into_bytes(),
            Format::Png => self.png()?,
            Format::Pdf => self.pdf()?,
        };
        sparsegp_atomic::replace(path, |out| out.write_all(&bytes))
            .map_err(|cause| Error::Write { path: path.into(), cause })
    }
}
