//! Options shared by the commands that read a data file.

use sparsegp_table::{DateOrder, DecimalMark, Encoding, Header};

/// Which columns to use.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Reading the data")]
pub struct Columns {
    /// The column to predict, by name or number [default: the last]
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The columns to predict it from, separated by commas [default: all others]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub inputs: Option<Vec<String>>,
    /// Inputs to read as categories, such as numeric codes, separated by commas [default: text of few levels]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    pub categorical: Option<Vec<String>>,
}

/// What a file may leave open.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Reading the data")]
pub struct Reading {
    /// Leave out rows with missing values
    #[arg(long)]
    pub drop_missing: bool,
    /// A workbook's sheet, by name or number
    #[arg(long, value_name = "SHEET")]
    pub sheet: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = "point|comma")]
    pub decimal: Option<DecimalMark>,
    /// The order of day and month
    #[arg(long, value_name = "day-first|month-first")]
    pub date_order: Option<DateOrder>,
    /// The line that holds the column names
    #[arg(long, value_name = "LINE|none")]
    pub header: Option<Header>,
    /// The encoding of a text file, such as windows-1252 or shift_jis [default: UTF-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<Encoding>,
}
