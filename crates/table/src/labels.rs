//! Targets that are the labels of classes.

use crate::column::is_undecoded;
use crate::error::excerpt;
use crate::levels::merge_spellings;
use crate::select::Roles;
use crate::{Cause, Column, ColumnSpec, Dataset, LevelIndex, Result, Selection, Table};

impl Table {
    /// The columns that `selection` makes the targets.
    pub fn targets(&self, selection: &Selection) -> Result<Vec<&Column>> {
        Ok(self.roles(selection)?.targets.into_iter().map(|column| &self.columns[column]).collect())
    }

    /// As [`Table::select`], where the targets may be words. It gives the text of their cells in place of `y`, which is
    /// left empty. Cells that differ only in spaces, letter case or the spelling of a number get one text.
    ///
    /// ```
    /// use sparsegp_table::{Selection, Table};
    /// let table = Table::from_bytes("pets.csv", "weight,kind\n4,cat\n30,dog\n")?;
    /// assert_eq!(table.select_labels(&Selection::default())?.1, ["cat", "dog"]);
    /// # Ok::<(), sparsegp_table::Error>(())
    /// ```
    pub fn select_labels(&self, selection: &Selection) -> Result<(Dataset, Vec<String>)> {
        self.extract_labels(
            &Roles { has_labels: true, ..self.choose_roles(selection, &|own| own)? },
            selection.drop_missing,
        )
    }

    /// As [`Table::select_like`], with the target read as by [`Table::select_labels`]. A cell that stands for one of
    /// the `levels` of `target` gets that text.
    pub fn select_labels_like(
        &self,
        inputs: &[ColumnSpec],
        target: &ColumnSpec,
        drop_missing: bool,
    ) -> Result<(Dataset, Vec<String>)> {
        let matched = self.match_columns(inputs, std::slice::from_ref(target), [None; 2], true)?;
        let (data, labels) = matched.table.extract_labels(&matched.roles, drop_missing)?;
        Ok((Dataset { trained_formats: matched.formats, ..data }, labels))
    }

    fn extract_labels(&self, roles: &Roles, drop_missing: bool) -> Result<(Dataset, Vec<String>)> {
        let (data, mut labels) = (Dataset { y: Vec::new(), ..self.extract(roles, drop_missing)? }, Vec::new());
        for &index in &roles.targets {
            let column = &self.columns[index];
            let spellings = column.list_spellings(data.rows_in(self).zip(data.lines.iter().copied()));
            let is_trained = |label: &String| roles.trained_labels.is_some_and(|trained| trained.contains(label));
            if let Some((line, label)) = spellings.iter().find(|(_, label)| is_undecoded(label) && !is_trained(label)) {
                return Err(self.error_on_line(index, *line, Cause::Undecodable(excerpt(label))));
            }
            let merge = || merge_spellings(spellings).into_iter().map(|(_, level)| level).collect();
            let levels: Vec<String> = roles.trained_labels.map_or_else(merge, Vec::from);
            let level_index = LevelIndex::new(&levels);
            labels.extend(data.rows_in(self).map(|row| {
                let label = column.get_label(row);
                level_index.find(&label).map_or_else(|| label.into_owned(), |level| levels[level].clone())
            }));
        }
        Ok((data, labels))
    }
}
