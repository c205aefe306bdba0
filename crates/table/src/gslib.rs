//! Recognises the GSLIB (Geo-EAS) layout: a title, the number of columns, a line for each name, and then rows of numbers.

use crate::cell::{self, Tag};
use crate::layout::Layout;
use crate::records::{split_lines, split_words};

pub(crate) fn find_layout(head: &[u8]) -> Option<Layout> {
    let mut lines = split_lines(head).skip(1);
    // The dimensions of a grid may follow the number of columns.
    let width: usize = str::from_utf8(split_words(lines.next()?.1).next()?).ok()?.parse().ok()?;
    let read_name = |(_, line): (usize, &[u8])| {
        let is_name = !cell::read(split_words(line).next()?).0.is_value();
        is_name.then(|| String::from_utf8_lossy(line).into_owned())
    };
    let names: Vec<String> = lines.by_ref().take(width).map(read_name).collect::<Option<_>>()?;
    let (first_line, row) = lines.find(|(_, line)| !line.is_empty())?;
    let is_row = split_words(row).count() == width && split_words(row).all(|word| cell::read(word).0 != Tag::Text);
    (width > 1 && is_row).then(|| Layout { first_line, ..Layout::new(Some(names), width) })
}
