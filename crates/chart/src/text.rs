//! The embedded font, and text measured with it.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef};

/// For viewers of an SVG that lack the embedded font. Verdana has nearly the same widths.
pub const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

pub static FONT: LazyLock<FontRef<'static>> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid"));

/// Pixels per font unit, for an em of `size` pixels.
pub fn unit(size: f64) -> f64 {
    size / f64::from(FONT.units_per_em().unwrap_or(2048.0))
}

pub fn width(text: &str, size: f64) -> f64 {
    text.chars().map(|c| f64::from(FONT.h_advance_unscaled(FONT.glyph_id(c)))).sum::<f64>() * unit(size)
}

/// Cuts text that is wider than `max_width`, ending it with an ellipsis.
pub fn shorten(text: &str, size: f64, max_width: f64) -> String {
    if width(text, size) <= max_width {
        return text.to_owned();
    }
    let mut used = width("…", size);
    let fits = |c: &char| {
        used += width(c.encode_utf8(&mut [0; 4]), size);
        used <= max_width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Breaks text into lines no wider than `max_width`.
pub fn wrap(text: &str, size: f64, max_width: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(&format!("{line} {word}"), size) <= max_width => *line = format!("{line} {word}"),
            _ => lines.push(shorten(word, size, max_width)),
        }
    }
    lines
}
