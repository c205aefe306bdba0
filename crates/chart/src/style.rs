//! Colours, markers and dashes.

use std::f64::consts::TAU;

use crate::Point;

/// Red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(pub u8, pub u8, pub u8);

impl Colour {
    /// For text and axes.
    pub const BLACK: Self = Self::hex(0x1a1a1a);
    /// For what should recede.
    pub const GREY: Self = Self::hex(0x777777);
    /// For grid lines.
    pub const FAINT: Self = Self::hex(0xe6e6e6);
    /// The background.
    pub const WHITE: Self = Self::hex(0xffffff);

    /// From `0xRRGGBB`.
    pub const fn hex(rgb: u32) -> Self {
        Self((rgb >> 16) as u8, (rgb >> 8) as u8, rgb as u8)
    }

    /// The perceived difference from `other`, by the "redmean" weights on sRGB; 765 between black and white.
    pub fn measure_distance(self, other: Self) -> f64 {
        let red = f64::from(self.0).midpoint(f64::from(other.0)) / 255.0;
        let square = |a: u8, b: u8| f64::from(a.abs_diff(b)).powi(2);
        ((2.0 + red) * square(self.0, other.0) + 4.0 * square(self.1, other.1) + (3.0 - red) * square(self.2, other.2))
            .sqrt()
    }
}

/// The shape drawn at each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the shapes")]
pub enum Marker {
    Circle,
    Square,
    Diamond,
    Triangle,
    InvertedTriangle,
    Pentagon,
    Star,
    Plus,
    Cross,
    /// A circle wide enough to surround any other marker, which flags a point.
    Ring,
    /// A small filled disc, for clouds of data.
    Dot,
    /// A tick on the foot of the panel, whatever the point's y.
    Rug,
    /// A filled arrowhead pointing up, which marks a value beyond the axis.
    Arrow,
}

impl Marker {
    /// The marker's strokes about the origin, for a radius of 1.
    pub(crate) fn strokes(self) -> Vec<Vec<Point>> {
        // Going one corner past the start gives that corner a proper join.
        let polygon = |corners: usize, turn: f64, radius: &dyn Fn(usize) -> f64| {
            let corner = |i: usize| {
                let (sin, cos) = (TAU * (i as f64 / corners as f64 + turn)).sin_cos();
                (radius(i) * sin, -radius(i) * cos)
            };
            vec![(0..=corners + 1).map(corner).collect()]
        };
        match self {
            Self::Circle | Self::Dot => polygon(14, 0.0, &|_| 1.0),
            Self::Ring => polygon(24, 0.0, &|_| 2.3),
            Self::Square => polygon(4, 0.125, &|_| 1.25),
            Self::Diamond => polygon(4, 0.0, &|_| 1.3),
            Self::Triangle | Self::Arrow => polygon(3, 0.0, &|_| 1.35),
            Self::InvertedTriangle => polygon(3, 0.5, &|_| 1.35),
            Self::Pentagon => polygon(5, 0.0, &|_| 1.15),
            Self::Star => polygon(10, 0.0, &|i| if i % 2 == 0 { 1.45 } else { 0.65 }),
            Self::Plus => vec![vec![(-1.3, 0.0), (1.3, 0.0)], vec![(0.0, -1.3), (0.0, 1.3)]],
            Self::Cross => vec![vec![(-1.0, -1.0), (1.0, 1.0)], vec![(-1.0, 1.0), (1.0, -1.0)]],
            Self::Rug => vec![vec![(0.0, -1.4), (0.0, 1.4)]],
        }
    }
}

/// The pattern of the line that joins the points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are the patterns")]
pub enum Line {
    Solid,
    Dashed,
    LongDashed,
    Dotted,
    DashDot,
}

impl Line {
    /// Lengths drawn and skipped in turn, in pixels.
    pub(crate) fn dashes(self) -> &'static [f64] {
        match self {
            Self::Solid => &[],
            Self::Dashed => &[4.0, 4.0],
            Self::LongDashed => &[9.0, 4.0],
            Self::Dotted => &[1.6, 3.0],
            Self::DashDot => &[7.0, 4.0, 1.6, 4.0],
        }
    }
}

/// How a series or a rule looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    /// Of the line, markers and band.
    pub colour: Colour,
    /// The shape at each point, if any.
    pub marker: Option<Marker>,
    /// The line through the points, if any.
    pub line: Option<Line>,
    /// The line's width in pixels.
    pub width: f64,
    /// From 0, invisible, to 1.
    pub opacity: f64,
}

/// Colours from Okabe and Ito's palette and Paul Tol's, both made for colour-blind readers.
/// No two entries share both marker and dash, so they also differ in greyscale.
const PALETTE: [(u32, Marker, Line); 16] = [
    (0x0072b2, Marker::Circle, Line::Solid),
    (0xd55e00, Marker::Square, Line::LongDashed),
    (0x009e73, Marker::Triangle, Line::DashDot),
    (0xcc79a7, Marker::Diamond, Line::Solid),
    (0xe69f00, Marker::Plus, Line::Dashed),
    (0x777777, Marker::Cross, Line::Dotted),
    (0x56b4e9, Marker::InvertedTriangle, Line::Dashed),
    (0x882255, Marker::Star, Line::DashDot),
    (0x999933, Marker::Pentagon, Line::LongDashed),
    (0xddaa33, Marker::InvertedTriangle, Line::LongDashed),
    (0x332288, Marker::Square, Line::Dashed),
    (0x44aa99, Marker::Diamond, Line::DashDot),
    (0xaa4499, Marker::Star, Line::Dotted),
    (0x117733, Marker::Pentagon, Line::Dashed),
    (0xcc6677, Marker::Triangle, Line::Dotted),
    (0x661100, Marker::Circle, Line::DashDot),
];

impl Style {
    /// How many colours [`Style::nth`] has.
    pub const COLOURS: usize = PALETTE.len();

    /// One of a sequence of styles that are told apart by colour-blind readers and in print.
    pub fn nth(index: usize) -> Self {
        let (colour, _, line) = PALETTE[index % Self::COLOURS];
        let (_, marker, _) = PALETTE[(index + index / Self::COLOURS) % Self::COLOURS];
        Self { marker: Some(marker), ..Self::line(Colour::hex(colour), line) }
    }

    /// The style of that sequence, other than those `used`, whose colour is the farthest from all of theirs.
    pub fn find_most_distinct(used: &[Self]) -> Self {
        let measure_distance = |style: &Self| {
            used.iter().map(|other| style.colour.measure_distance(other.colour)).fold(f64::INFINITY, f64::min)
        };
        let unused = (0..Self::COLOURS + used.len()).map(Self::nth).filter(|style| !used.contains(style));
        unused.min_by(|a, b| measure_distance(b).total_cmp(&measure_distance(a))).unwrap_or(Self::nth(used.len()))
    }

    /// A line without markers.
    pub const fn line(colour: Colour, line: Line) -> Self {
        Self { colour, marker: None, line: Some(line), width: 1.6, opacity: 1.0 }
    }

    /// Markers without a line.
    pub const fn points(colour: Colour, marker: Marker) -> Self {
        Self { colour, marker: Some(marker), line: None, width: 1.6, opacity: 1.0 }
    }

    /// The same with another line width.
    pub const fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    /// The same with another opacity.
    pub const fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    /// Whether each point is a measurement that deserves its own mark.
    pub(crate) fn marks_points(&self) -> bool {
        !matches!(self.marker, None | Some(Marker::Dot | Marker::Rug))
    }
}
