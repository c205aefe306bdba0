//! The names in a result directory. A sweep checks them all before it writes, the report's included.

pub const MANIFEST: &str = "manifest.json";
pub const ROWS: &str = "results.csv";
pub const REFERENCES: &str = "references.csv";
pub const TRACES: &str = "traces.csv";
pub const DETAILS: &str = "details.jsonl";
/// The report's HTML page.
pub const PAGE: &str = "report.html";
/// The directory of SVG and PNG figures.
pub const FIGURES: &str = "figures";
pub const MARKDOWN: &str = "tables.md";
pub const LATEX: &str = "tables.tex";

/// What every sweep and its report replace.
pub const OUTPUTS: [&str; 7] = [MANIFEST, ROWS, DETAILS, PAGE, FIGURES, MARKDOWN, LATEX];
