#![doc = include_str!("../README.md")]

mod axis;
mod drawing;
mod error;
mod figure;
mod format;
mod layout;
mod map;
mod outline;
mod panel;
mod pdf;
mod png;
mod style;
mod svg;
mod text;
mod ticks;

pub use axis::{Axis, Scale};
pub use drawing::Drawing;
pub use error::{Error, Result};
pub use figure::{Figure, Panel, Rule, Series};
pub use format::{Format, is_figure};
pub use map::Map;
pub use style::{Colour, Line, Marker, Style};

/// A position: x, then y.
pub type Point = (f64, f64);
