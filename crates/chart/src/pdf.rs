//! Writes a drawing as a one-page PDF. Text becomes outlines, so there is no font for a publisher to miss.

use std::collections::BTreeSet;
use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use pdf_writer::types::LineJoinStyle;
use pdf_writer::{Content, Filter, Finish, Name, Pdf, Rect, Ref, TextStr};
use tiny_skia::{Path, PathSegment, Pixmap};

use crate::drawing::{Drawing, Shape};
use crate::format::PRODUCER;
use crate::{Colour, Error, Result, outline};

/// Sets tick labels at 7 points, the least that journals take.
const POINTS_PER_PIXEL: f32 = 0.64;

struct Page<'a> {
    content: Content,
    /// In percent; each needs a graphics state.
    opacities: BTreeSet<u8>,
    images: Vec<&'a Pixmap>,
}

pub fn write(drawing: &Drawing) -> Result<Vec<u8>> {
    let (width, height) = (drawing.size.0 as f32 * POINTS_PER_PIXEL, drawing.size.1 as f32 * POINTS_PER_PIXEL);
    let mut page = Page { content: Content::new(), opacities: BTreeSet::new(), images: Vec::new() };
    page.content.transform([POINTS_PER_PIXEL, 0.0, 0.0, -POINTS_PER_PIXEL, 0.0, height]);
    page.content.set_line_join(LineJoinStyle::RoundJoin);
    drawing.shapes.iter().for_each(|shape| page.draw(shape));

    let (mut pdf, mut next) = (Pdf::new(), Ref::new(1));
    // What pdfLaTeX includes without a warning.
    pdf.set_version(1, 5);
    let [catalog, tree, sheet, contents] = [(); 4].map(|()| next.bump());
    pdf.document_info(next.bump()).producer(TextStr(PRODUCER));
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids([sheet]).count(1);
    pdf.stream(contents, &deflate(&page.content.finish())?).filter(Filter::FlateDecode);
    let mut images = Vec::new();
    for (index, pixels) in page.images.iter().enumerate() {
        // A blank cell has no colour and no opacity, so this sets it on white.
        let on_white =
            pixels.data().as_chunks::<4>().0.iter().flat_map(|rgba| [0, 1, 2].map(|k| rgba[k] + (255 - rgba[3])));
        let (id, samples) = (next.bump(), deflate(&on_white.collect::<Vec<u8>>())?);
        let mut image = pdf.image_xobject(id, &samples);
        image.filter(Filter::FlateDecode);
        image.width(pixels.width() as i32).height(pixels.height() as i32).bits_per_component(8).interpolate(true);
        image.color_space().device_rgb();
        images.push((format!("I{index}"), id));
    }
    let mut states = Vec::new();
    for percent in page.opacities {
        let (id, opacity) = (next.bump(), f32::from(percent) / 100.0);
        pdf.ext_graphics(id).stroking_alpha(opacity).non_stroking_alpha(opacity);
        states.push((format!("O{percent}"), id));
    }
    let mut sheet = pdf.page(sheet);
    sheet.media_box(Rect::new(0.0, 0.0, width, height)).parent(tree).contents(contents);
    let mut resources = sheet.resources();
    resources.x_objects().pairs(images.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    resources.ext_g_states().pairs(states.iter().map(|(name, id)| (Name(name.as_bytes()), *id)));
    resources.finish();
    sheet.finish();
    Ok(pdf.finish())
}

fn deflate(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(Error::encode)
}

impl<'a> Page<'a> {
    fn draw(&mut self, shape: &'a Shape) {
        self.content.save_state();
        match (shape, outline::to_path(shape)) {
            (Shape::Stroke(_, style), Some(path)) => {
                self.set_colour(style.colour, style.opacity);
                let dashes = style.line.map_or(&[][..], |line| line.dashes()).iter().map(|&dash| dash as f32);
                self.content.set_line_width(style.width as f32).set_dash_pattern(dashes, 0.0);
                self.trace(&path).stroke();
            }
            (Shape::Fill(_, style) | Shape::Disc(.., style), Some(path)) => {
                self.set_colour(style.colour, style.opacity);
                self.trace(&path).fill_nonzero();
            }
            (Shape::Text { colour, .. }, Some(path)) => {
                self.set_colour(*colour, 1.0);
                self.trace(&path).fill_nonzero();
            }
            (Shape::Image(pixels, rect), _) => {
                let transform =
                    [rect.width, 0.0, 0.0, -rect.height, rect.left, rect.bottom()].map(|value| value as f32);
                self.content.transform(transform).x_object(Name(format!("I{}", self.images.len()).as_bytes()));
                self.images.push(pixels);
            }
            (Shape::Clipped(shapes, _), Some(window)) => {
                self.trace(&window).clip_nonzero().end_path();
                shapes.iter().for_each(|shape| self.draw(shape));
            }
            (_, None) => {}
        }
        self.content.restore_state();
    }

    fn set_colour(&mut self, colour: Colour, opacity: f64) {
        let [red, green, blue] = [colour.0, colour.1, colour.2].map(|part| f32::from(part) / 255.0);
        self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue);
        let percent = (100.0 * opacity).round() as u8;
        if percent < 100 {
            self.opacities.insert(percent);
            self.content.set_parameters(Name(format!("O{percent}").as_bytes()));
        }
    }

    fn trace(&mut self, path: &Path) -> &mut Content {
        // Hundredths of a pixel keep the file small.
        let round = |value: f32| (value * 100.0).round() / 100.0;
        let mut current = tiny_skia::Point::zero();
        for segment in path.segments() {
            let [first, second, end] = match segment {
                PathSegment::MoveTo(to) | PathSegment::LineTo(to) => [to; 3],
                PathSegment::QuadTo(control, to) => {
                    let towards = |from: tiny_skia::Point| {
                        tiny_skia::Point::from_xy((from.x + 2.0 * control.x) / 3.0, (from.y + 2.0 * control.y) / 3.0)
                    };
                    [towards(current), towards(to), to]
                }
                PathSegment::CubicTo(first, second, to) => [first, second, to],
                PathSegment::Close => [current; 3],
            };
            let [x1, y1, x2, y2, x, y] = [first.x, first.y, second.x, second.y, end.x, end.y].map(round);
            match segment {
                PathSegment::MoveTo(_) => self.content.move_to(x, y),
                PathSegment::LineTo(_) => self.content.line_to(x, y),
                PathSegment::Close => self.content.close_path(),
                _ => self.content.cubic_to(x1, y1, x2, y2, x, y),
            };
            current = end;
        }
        &mut self.content
    }
}
