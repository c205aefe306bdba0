//! Drawing and saving figures through the public interface.

use std::path::Path;
use std::{assert_matches, fs};

use sparsegp_chart::{Axis, Error, Figure, Format, Map, Panel, Series, Style};

fn create_figure(label: &str, heights: &[f64]) -> Figure {
    let points = (1..).map(f64::from).zip(heights.iter().copied()).collect();
    let panel = Panel::new(Axis::linear("x"), Axis::log("y")).series([Series::new(label, Style::nth(0), points)]);
    Figure::new("Title", vec![panel])
}

#[test]
fn the_extension_selects_the_format_in_any_letter_case() {
    let (directory, drawing) = (tempfile::tempdir().unwrap(), create_figure("a", &[1.0, 2.0]).draw());
    let cases: [(_, &[u8]); 3] =
        [(["a.svg", "b.SVG"], b"<svg"), (["a.png", "b.Png"], b"\x89PNG"), (["a.pdf", "b.svg.PDF"], b"%PDF")];
    for (names, signature) in cases {
        for path in names.map(|name| directory.path().join(name)) {
            drawing.save(&path).unwrap();
            assert!(fs::read(&path).unwrap().starts_with(signature), "{path:?}");
        }
    }
}

#[test]
fn errors_are_typed_and_write_nothing() {
    for name in ["a.jpg", "a", "svg", ".svg", "a.svg.gz"] {
        assert_matches!(Format::from_path(Path::new(name)), Err(Error::UnknownExtension { .. }));
    }
    let (directory, figure) = (tempfile::tempdir().unwrap(), create_figure("a", &[1.0, 2.0]));
    let save = |figure: &Figure, name| figure.draw().save(&directory.path().join(name));
    assert_matches!(save(&figure, "a.jpg"), Err(Error::UnknownExtension { .. }));
    assert_matches!(save(&figure, "missing/a.svg"), Err(Error::Write { path, .. }) if path.ends_with("missing/a.svg"));
    assert_matches!(save(&Figure { panel_size: (100.0, -1000.0), ..figure }, "a.png"), Err(Error::Size { .. }));
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn labels_are_escaped_in_svg() {
    let svg = create_figure("<b>&\u{7}", &[1.0, 2.0]).draw().svg().unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains('\u{7}'));
}

#[test]
fn values_outside_a_log_axis_are_marked_and_nan_is_skipped() {
    let render = |heights: &[f64]| create_figure("a", heights).draw().svg().unwrap();
    assert!(render(&[1.0, 2.0, 0.0]).contains("off the scale"));
    let with_nan = render(&[1.0, f64::NAN, 2.0]);
    assert!(!with_nan.contains("off the scale") && !with_nan.contains("NaN"));
}

#[test]
fn a_map_has_its_first_row_at_the_bottom() {
    let map = Map { x: (0.0, 1.0), y: (0.0, 1.0), columns: 1, values: vec![0.0, 1.0], colours: Axis::linear("z") };
    let figure = Figure::new("", vec![Panel::new(Axis::linear("x"), Axis::linear("y")).map(map)]);
    let image = tiny_skia::Pixmap::decode_png(&figure.draw().png().unwrap()).unwrap();
    let [top, bottom] = [1, 4].map(|sixth| image.pixel(image.width() / 2, sixth * image.height() / 6).unwrap());
    // Viridis runs from dark purple to yellow.
    assert!(top.green() > 200 && bottom.green() < 100, "{top:?} {bottom:?}");
}
