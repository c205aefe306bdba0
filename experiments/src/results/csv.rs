//! Records as lines of a result directory's CSV files.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sparsegp_table::csv_text;

use super::{Row, TraceRow};
use crate::error::{Error, Result, format_error};
use crate::files;

pub(super) trait CsvRecord: Clone + Default + Serialize + DeserializeOwned {
    fn list_texts(&mut self) -> impl Iterator<Item = &mut String>;

    /// The header line and this record's line, with text that a spreadsheet will not run as a formula.
    fn to_csv(&self) -> Result<(String, String)> {
        let mut record = self.clone();
        for text in record.list_texts() {
            // An apostrophe of the user's own must not be taken for a guard when it is read back.
            if is_guarded(text) {
                text.insert(0, '\'');
            }
            *text = csv_text(text).into_owned();
        }
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Never).from_writer(Vec::new());
        writer.serialize(record).map_err(Error::encode)?;
        let bytes = writer.into_inner().map_err(|error| Error::encode(error.into_error()))?;
        let mut header = String::from_utf8(bytes).map_err(Error::encode)?;
        let line = header.split_off(header.find('\n').map_or(0, |end| end + 1));
        Ok((header, line))
    }

    fn format_lines(records: &[Self]) -> Result<String> {
        records.iter().map(|record| Ok(record.to_csv()?.1)).collect()
    }

    fn write_file(records: &[Self], path: &Path) -> Result<()> {
        files::write(path, Self::default().to_csv()?.0 + &Self::format_lines(records)?)
    }

    /// Reads records back, without the apostrophes that guard formulas.
    fn from_csv(text: &str) -> Result<Vec<Self>, csv::Error> {
        let mut records: Vec<Self> =
            csv::Reader::from_reader(text.as_bytes()).deserialize().collect::<Result<_, _>>()?;
        for text in records.iter_mut().flat_map(Self::list_texts).filter(|text| is_guarded(text)) {
            text.remove(0);
        }
        Ok(records)
    }

    fn read_file(path: &Path) -> Result<Vec<Self>> {
        Self::from_csv(&files::read_text(path)?).map_err(|error| format_error!(Results, "{}: {error}", path.display()))
    }
}

impl CsvRecord for Row {
    fn list_texts(&mut self) -> impl Iterator<Item = &mut String> {
        let texts = [&mut self.method, &mut self.label, &mut self.status, &mut self.dataset, &mut self.kernel];
        texts.into_iter().chain(&mut self.learnt_kernel).chain(&mut self.machine)
    }
}

impl CsvRecord for TraceRow {
    fn list_texts(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.label, &mut self.dataset, &mut self.kernel].into_iter()
    }
}

/// Whether it is a formula behind one or more apostrophes.
fn is_guarded(text: &str) -> bool {
    text.starts_with('\'') && csv_text(text.trim_start_matches('\'')).trim_start_matches('"').starts_with('\'')
}

#[cfg(test)]
mod tests {
    use super::{CsvRecord, Row};

    #[test]
    fn any_label_reads_back_as_it_was() {
        for label in ["=a", "'=a", "''+a, b", "'a", "'", "\"'=a", " =a", "-1", "a\r\nb"] {
            let row = Row { label: label.into(), ..Row::default() };
            let (header, line) = row.to_csv().unwrap();
            assert_eq!(Row::from_csv(&(header + &line)).unwrap(), [row]);
        }
    }
}
