//! The figures as a paper needs them: PDF at a page's width, with their headings moved into captions.

use std::path::Path;

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::{DRAWN, figures, prefix, remove_stale_figures, view};
use crate::error::{Result, bail};
use crate::files;
use crate::latex;
use crate::results::Results;

/// The directory of [`write_for_paper`].
pub const PAPER: &str = "paper";
const INCLUDES: &str = "figures.tex";
const ENDINGS: [&str; 2] = ["pdf", "svg"];

/// Refuses to replace files in a directory that no report has been written to.
fn check_no_foreign_files(directory: &Path, names: &[&str]) -> Result<()> {
    let figures = names.iter().flat_map(|name| ENDINGS.map(|ending| format!("{name}.{ending}")));
    let mut paths = figures.chain([INCLUDES.into()]).map(|name| directory.join(name));
    match paths.find(|path| path.exists()).filter(|_| !directory.join(DRAWN).exists()) {
        Some(path) => bail!(Results, "will not write over {}, which no report wrote; move it", path.display()),
        None => Ok(()),
    }
}

/// Writes each figure as PDF and SVG into `paper/` under `directory`, and `figures.tex`, which includes them.
pub fn write_for_paper(results: &Results, directory: &Path) -> Result<()> {
    let (directory, studies) = (directory.join(PAPER), view::all(results));
    files::create_directory(&directory)?;
    let plots = studies.iter().enumerate().flat_map(|(index, views)| {
        let prefix = prefix(index, studies.len());
        figures::all(views).into_iter().map(move |plot| (format!("{prefix}{}", plot.name), plot))
    });
    let plots: Vec<_> = plots.collect();
    let names: Vec<&str> = plots.iter().map(|(name, _)| &**name).collect();
    check_no_foreign_files(&directory, &names)?;
    // The list is written first, so that an interrupted report does not leave files that look like a user's.
    remove_stale_figures(&directory, &names, ENDINGS)?;
    let draw = |(name, figures::Plot { figure, caption, .. }): &(String, _)| {
        let drawing = figure.for_paper().draw();
        files::write(&directory.join(format!("{name}.pdf")), drawing.pdf()?)?;
        files::write(&directory.join(format!("{name}.svg")), drawing.svg()?)?;
        let caption =
            latex::escape(&format!("{}. {} {caption}", figure.title, figure.note).replace(char::is_control, " "));
        Ok(format!(
            "\n\\begin{{figure}}\n\\centering\n\\includegraphics[width={}\\textwidth]{{{name}.pdf}}\n\
             \\caption{{{caption}}}\n\\label{{fig:{name}}}\n\\end{{figure}}\n",
            if figure.columns == 1 { "0.65" } else { "" }
        ))
    };
    let environments: String = plots.par_iter().map(draw).collect::<Result<_>>()?;
    files::write(&directory.join(INCLUDES), format!("% Needs \\usepackage{{graphicx}}.\n{environments}"))
}
