//! Writes a drawing as PNG. plotters' own bitmaps have no anti-aliasing of wide lines, so tiny-skia paints them.

use tiny_skia::{
    Color, FillRule, FilterQuality, LineJoin, Mask, Paint, Pixmap, PixmapPaint, Stroke, StrokeDash, Transform,
};

use crate::drawing::{Drawing, Shape};
use crate::format::PRODUCER;
use crate::{Colour, Error, Result, outline};

const ZOOM: f32 = 2.0;

pub fn write(drawing: &Drawing) -> Result<Vec<u8>> {
    let pixels = |length: f64| (length.ceil() as f32 * ZOOM) as u32;
    let (width, height) = (pixels(drawing.size.0), pixels(drawing.size.1));
    let mut image = Pixmap::new(width, height).ok_or(Error::Size { width, height })?;
    image.fill(Color::WHITE);
    for shape in &drawing.shapes {
        paint(&mut image, shape, None);
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.add_text_chunk("Software".into(), PRODUCER.into()).map_err(Error::encode)?;
    // The background is opaque, so premultiplied pixels equal plain ones.
    encoder.write_header().and_then(|mut writer| writer.write_image_data(image.data())).map_err(Error::encode)?;
    Ok(bytes)
}

fn brush(colour: Colour, opacity: f64) -> Paint<'static> {
    let mut brush = Paint::default();
    brush.set_color_rgba8(colour.0, colour.1, colour.2, (255.0 * opacity) as u8);
    brush
}

/// Gives `None` for a shape with nothing to paint.
fn paint(image: &mut Pixmap, shape: &Shape, mask: Option<&Mask>) -> Option<()> {
    let zoom = Transform::from_scale(ZOOM, ZOOM);
    let path = outline::to_path(shape)?;
    match shape {
        Shape::Stroke(_, style) => {
            let dash = StrokeDash::new(style.line?.dashes().iter().map(|&dash| dash as f32).collect(), 0.0);
            let stroke = Stroke { width: style.width as f32, line_join: LineJoin::Round, dash, ..Stroke::default() };
            image.stroke_path(&path, &brush(style.colour, style.opacity), &stroke, zoom, mask);
        }
        Shape::Fill(_, style) | Shape::Disc(.., style) => {
            image.fill_path(&path, &brush(style.colour, style.opacity), FillRule::Winding, zoom, mask);
        }
        Shape::Text { colour, .. } => image.fill_path(&path, &brush(*colour, 1.0), FillRule::Winding, zoom, mask),
        Shape::Image(pixels, rect) => {
            let transform = (zoom.pre_translate(rect.left as f32, rect.top as f32))
                .pre_scale(rect.width as f32 / pixels.width() as f32, rect.height as f32 / pixels.height() as f32);
            let smooth = PixmapPaint { quality: FilterQuality::Bilinear, ..PixmapPaint::default() };
            image.draw_pixmap(0, 0, pixels.as_ref(), &smooth, transform, mask);
        }
        Shape::Clipped(shapes, _) => {
            let mut mask = Mask::new(image.width(), image.height())?;
            mask.fill_path(&path, FillRule::Winding, false, zoom);
            for shape in shapes {
                paint(image, shape, Some(&mask));
            }
        }
    }
    Some(())
}
