//! Fields over two inputs, drawn in colour.

use plotters::style::colors::colormaps::ViridisRGB;
use tiny_skia::{ColorU8, Pixmap};

use crate::Axis;

/// Values on a grid that is evenly spaced along the panel's axes, coloured with viridis.
#[derive(Clone, Debug)]
pub struct Map {
    /// The panel's left and right edges.
    pub x: (f64, f64),
    /// The panel's bottom and top edges.
    pub y: (f64, f64),
    /// Cells in a row.
    pub columns: usize,
    /// One value per cell, row by row from the bottom. What is not a number stays blank.
    pub values: Vec<f64>,
    /// The colour bar. Values beyond its range take the colour of its end.
    pub colours: Axis,
}

/// An image of `fractions` from 0 to 1, given row by row from the bottom.
pub(crate) fn image(fractions: &[f64], columns: usize) -> Option<Pixmap> {
    let mut image = Pixmap::new(columns as u32, fractions.len().checked_div(columns)? as u32)?;
    for (pixel, fraction) in image.pixels_mut().iter_mut().zip(fractions.chunks_exact(columns).rev().flatten()) {
        if !fraction.is_nan() {
            let colour = ViridisRGB::get_color(fraction.clamp(0.0, 1.0));
            *pixel = ColorU8::from_rgba(colour.0, colour.1, colour.2, 255).premultiply();
        }
    }
    Some(image)
}
