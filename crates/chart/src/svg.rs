//! Writes a drawing as SVG, through plotters.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plotters::backend::{DrawingBackend, SVGBackend};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{Color, FontDesc, FontStyle, FontTransform, RGBColor, ShapeStyle};

use crate::drawing::{Anchor, Drawing, Rect, Shape};
use crate::format::PRODUCER;
use crate::{Error, Point, Result, Style, text};

/// plotters rounds coordinates to whole units, so a unit is a tenth of a pixel.
const UNITS: f64 = 10.0;
/// plotters divides font sizes by this.
const FONT_FACTOR: f64 = 1.24;

pub fn write(drawing: &Drawing) -> Result<String> {
    let (width, height) = (drawing.size.0.ceil(), drawing.size.1.ceil());
    let (view_width, view_height) = units((width, height));
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" width=\"{width}\" \
         height=\"{height}\" viewBox=\"0 0 {view_width} {view_height}\" stroke-linejoin=\"round\">\n\
         <metadata>{PRODUCER}</metadata>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        elements(&drawing.shapes)?
    ))
}

fn units((x, y): Point) -> (i32, i32) {
    ((x * UNITS).round() as i32, (y * UNITS).round() as i32)
}

fn attributes(rect: &Rect) -> String {
    let ((x, y), (width, height)) = (units((rect.left, rect.top)), units((rect.width, rect.height)));
    format!("x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\"")
}

fn to_shape_style(style: &Style) -> ShapeStyle {
    let colour = RGBColor(style.colour.0, style.colour.1, style.colour.2);
    colour.mix(style.opacity).stroke_width((style.width * UNITS).round() as u32)
}

/// The element that plotters writes for one call, without the document around it.
/// It has no dashes or clipping of its own, so those are groups around its elements.
fn render_element<E>(draw: impl FnOnce(&mut SVGBackend) -> Result<(), E>) -> Result<String>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let mut document = String::new();
    draw(&mut SVGBackend::with_string(&mut document, (0, 0))).map_err(Error::encode)?;
    let body = document.split_once('\n').map_or("", |(_, body)| body);
    Ok(body.trim_end_matches("</svg>\n").replace(" opacity=\"1\"", ""))
}

fn elements(shapes: &[Shape]) -> Result<String> {
    shapes.iter().map(element).collect()
}

fn element(shape: &Shape) -> Result<String> {
    match shape {
        Shape::Stroke(points, style) => {
            let path = render_element(|svg| svg.draw_path(points.iter().copied().map(units), &to_shape_style(style)))?;
            let dashes = style.line.map_or(&[][..], |line| line.dashes());
            let dashes: Vec<String> = dashes.iter().map(|dash| (dash * UNITS).round().to_string()).collect();
            Ok(if dashes.is_empty() {
                path
            } else {
                format!("<g stroke-dasharray=\"{}\">{path}</g>", dashes.join(" "))
            })
        }
        Shape::Fill(points, style) => {
            render_element(|svg| svg.fill_polygon(points.iter().copied().map(units), &to_shape_style(style)))
        }
        Shape::Disc(at, radius, style) => {
            render_element(|svg| svg.draw_circle(units(*at), (radius * UNITS) as u32, &to_shape_style(style), true))
        }
        Shape::Text { text, at, size, colour, anchor } => {
            let (side, turn) = match anchor {
                Anchor::Start => (HPos::Left, FontTransform::None),
                Anchor::Middle => (HPos::Center, FontTransform::None),
                Anchor::End => (HPos::Right, FontTransform::None),
                Anchor::Upright => (HPos::Center, FontTransform::Rotate270),
            };
            let font =
                FontDesc::new(text::FAMILY.into(), size * UNITS * FONT_FACTOR, FontStyle::Normal).transform(turn);
            let style = font.color(&RGBColor(colour.0, colour.1, colour.2)).pos(Pos::new(side, VPos::Center));
            render_element(|svg| svg.draw_text(text, &style, units(*at)))
        }
        Shape::Image(pixels, rect) => {
            let data = STANDARD.encode(pixels.encode_png().map_err(Error::encode)?);
            let bounds = attributes(rect);
            Ok(format!("<image {bounds} preserveAspectRatio=\"none\" xlink:href=\"data:image/png;base64,{data}\"/>\n"))
        }
        Shape::Clipped(shapes, rect) => {
            // Named by its geometry, so that figures in one page cannot share an id for different rectangles.
            let id = format!("clip-{:.1}-{:.1}-{:.1}-{:.1}", rect.left, rect.top, rect.width, rect.height);
            let (bounds, inner) = (attributes(rect), elements(shapes)?);
            Ok(format!(
                "<clipPath id=\"{id}\"><rect {bounds}/></clipPath>\n<g clip-path=\"url(#{id})\">\n{inner}</g>\n"
            ))
        }
    }
}
