//! Users' text in CSV output.

use std::borrow::Cow;

/// Makes text a field of a comma-separated file. Text that a spreadsheet would run as a formula gets a leading
/// apostrophe; a plain number such as `-1`, or a label of signs such as `+`, is left alone. Text is quoted where a reader
/// could split it, trim it or take it for a comment.
///
/// ```
/// use sparsegp_table::csv_text;
/// assert_eq!(csv_text("=1+1"), "'=1+1");
/// assert_eq!(csv_text("5\" nail, steel"), "\"5\"\" nail, steel\"");
/// assert_eq!(["-1", "+", "--"].map(csv_text), ["-1", "+", "--"]);
/// ```
pub fn csv_text(text: &str) -> Cow<'_, str> {
    let starts_formula =
        text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) || text.starts_with(['\t', '\r']);
    let is_signs = text.bytes().all(|byte| matches!(byte, b'+' | b'-'));
    let is_formula = starts_formula && !is_signs && !text.parse::<f64>().is_ok_and(f64::is_finite);
    let text: Cow<str> = if is_formula { format!("'{text}").into() } else { text.into() };
    if text.contains([',', ';', '"', '\t', '\n', '\r']) || text.starts_with('#') || text.trim() != text {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}
