//! A table of text, for the terminal, Markdown and LaTeX.

use comfy_table::{CellAlignment, presets};
use serde::Serialize;

use crate::latex;

/// The characters across a page in LaTeX's `\footnotesize`, and those that the gap between two columns takes.
const PAGE_CHARACTERS: usize = 105;
const GAP_CHARACTERS: usize = 3;
/// Where LaTeX breaks a column's header into lines.
const HEADER_BREAK: &str = ", ";

#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub text: String,
    pub is_bold: bool,
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, is_bold: false }
    }
}

#[derive(Serialize)]
pub struct Table {
    pub caption: String,
    pub header: Vec<Cell>,
    /// For each column, whether it holds text, and so is set to the left.
    pub is_text: Vec<bool>,
    pub rows: Vec<Vec<Cell>>,
    /// How many leading columns identify a row. LaTeX repeats them before the columns that do not fit the page's width.
    pub key_column_count: usize,
}

impl Table {
    /// Columns that are empty in every row are left out.
    pub fn new(
        caption: String,
        header: &[impl AsRef<str>],
        text_columns: &[usize],
        rows: Vec<Vec<impl Into<Cell>>>,
    ) -> Self {
        let rows: Vec<Vec<Cell>> = rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect();
        let used: Vec<usize> = (0..header.len()).filter(|&j| rows.iter().any(|row| !row[j].text.is_empty())).collect();
        let one_line = |text: &str| text.replace(char::is_control, " ");
        let clean_cell = |cell: &Cell| Cell { text: one_line(&cell.text), ..*cell };
        Self {
            caption: one_line(&caption),
            header: used.iter().map(|&j| one_line(header[j].as_ref()).into()).collect(),
            is_text: used.iter().map(|j| text_columns.contains(j)).collect(),
            rows: rows.iter().map(|row| used.iter().map(|&j| clean_cell(&row[j])).collect()).collect(),
            key_column_count: header.len(),
        }
    }

    pub fn plain(&self) -> String {
        let list_texts = |cells: &Vec<Cell>| cells.iter().map(|cell| cell.text.clone()).collect::<Vec<_>>();
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(list_texts(&self.header))
            .add_rows(self.rows.iter().map(list_texts));
        for (column, &is_text) in table.column_iter_mut().zip(&self.is_text) {
            column.set_cell_alignment(if is_text { CellAlignment::Left } else { CellAlignment::Right });
        }
        format!("{}\n{}\n", self.caption, table.trim_fmt())
    }

    pub fn markdown(&self) -> String {
        let format_cell =
            |cell: &Cell| if cell.is_bold { format!("**{}**", markdown(&cell.text)) } else { markdown(&cell.text) };
        let line =
            |cells: &Vec<Cell>| format!("| {} |\n", cells.iter().map(format_cell).collect::<Vec<_>>().join(" | "));
        let rule: String = self.is_text.iter().map(|&is_text| if is_text { "---|" } else { "--:|" }).collect();
        let body: String = self.rows.iter().map(line).collect();
        format!("**{}**\n\n{}|{rule}\n{body}", markdown(&self.caption), line(&self.header))
    }

    /// The columns of each `tabular`.
    fn list_column_blocks(&self) -> Vec<Vec<usize>> {
        let measure_width = |&j: &usize| {
            let lines = self.rows.iter().map(|row| &*row[j].text).chain(self.header[j].text.split(HEADER_BREAK));
            let widths = lines.map(|line| line.chars().count());
            GAP_CHARACTERS + widths.max().unwrap_or_default()
        };
        let mut blocks: Vec<Vec<usize>> = Vec::new();
        for j in 0..self.header.len() {
            let fits = |block: &[usize]| block.iter().chain([&j]).map(measure_width).sum::<usize>() <= PAGE_CHARACTERS;
            match blocks.last_mut() {
                Some(block) if j <= self.key_column_count || fits(block) => block.push(j),
                Some(_) => blocks.push((0..self.key_column_count).chain([j]).collect()),
                None => blocks.push(vec![j]),
            }
        }
        blocks
    }

    /// A `table` environment that needs the booktabs package.
    pub fn latex(&self) -> String {
        let format_cell = |cell: &Cell| {
            let text = latex::escape(&cell.text);
            if cell.is_bold { format!("\\textbf{{{text}}}") } else { text }
        };
        let format_header =
            |&j: &usize| match self.header[j].text.split(HEADER_BREAK).map(latex::escape).collect::<Vec<_>>() {
                lines if lines.len() > 1 => format!("\\shortstack[r]{{{}}}", lines.join("\\\\")),
                lines => lines.concat(),
            };
        let format_block = |block: &Vec<usize>| {
            let line = |cells: &Vec<Cell>| {
                format!("{} \\\\\n", block.iter().map(|&j| format_cell(&cells[j])).collect::<Vec<_>>().join(" & "))
            };
            let columns: String = block.iter().map(|&j| if self.is_text[j] { 'l' } else { 'r' }).collect();
            let (header, body) = (
                block.iter().map(format_header).collect::<Vec<_>>().join(" & "),
                self.rows.iter().map(line).collect::<String>(),
            );
            format!(
                "\\begin{{tabular}}{{{columns}}}\n\\toprule\n{header} \\\\\n\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
            )
        };
        format!(
            "\\begin{{table}}\n\\centering\\footnotesize\n\\caption{{{}}}\n{}\\end{{table}}\n",
            latex::escape(&self.caption),
            self.list_column_blocks().iter().map(format_block).collect::<Vec<_>>().join("\\par\\medskip\n")
        )
    }
}

fn markdown(text: &str) -> String {
    let escape = |c: char| if r"\`*_[]<>|&~$#!@:".contains(c) { format!("\\{c}") } else { c.into() };
    text.chars().map(escape).collect()
}
