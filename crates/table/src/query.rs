//! Finds a trained model's columns in another file.

use crate::infer::TrainedFormat;
use crate::inputs::InputType;
use crate::select::Roles;
use crate::{Cause, ColumnKind, ColumnSpec, Dataset, Note, Result, Table, libsvm, limits};
use std::borrow::Cow;

/// A later file, as a training file's columns read it.
pub(crate) struct MatchedTable<'a> {
    pub table: Cow<'a, Table>,
    pub roles: Roles<'a>,
    /// The training formats that were applied, by column.
    pub formats: Vec<(usize, TrainedFormat)>,
}

impl MatchedTable<'_> {
    fn extract(self, drop_missing: bool) -> Result<Dataset> {
        Ok(Dataset { trained_formats: self.formats, ..self.table.extract(&self.roles, drop_missing)? })
    }
}

impl Table {
    /// Selects the columns that a model was trained on: `inputs` alone to predict, with `targets` to score or update,
    /// and `noise` too if its rows have their own.
    ///
    /// Columns are found by name in any order, and others are ignored. If this file or the training file has no header,
    /// they are taken in the training file's order, and a note says so. Each must hold what it held in training.
    /// Numbers and dates that this file leaves ambiguous read as they did in training, and a categorical input has the
    /// training levels.
    pub fn select_like(
        &self,
        inputs: &[ColumnSpec],
        targets: &[ColumnSpec],
        noise: Option<&ColumnSpec>,
        drop_missing: bool,
    ) -> Result<Dataset> {
        self.match_columns(inputs, targets, [noise, None], false)?.extract(drop_missing)
    }

    /// As [`Table::select_like`], for counts that have a column of `exposure`.
    pub fn select_counts_like(
        &self,
        inputs: &[ColumnSpec],
        targets: &[ColumnSpec],
        exposure: &ColumnSpec,
        drop_missing: bool,
    ) -> Result<Dataset> {
        self.match_columns(inputs, targets, [None, Some(exposure)], false)?.extract(drop_missing)
    }

    pub(crate) fn match_columns<'a>(
        &'a self,
        inputs: &'a [ColumnSpec],
        targets: &'a [ColumnSpec],
        [noise, exposure]: [Option<&ColumnSpec>; 2],
        has_labels: bool,
    ) -> Result<MatchedTable<'a>> {
        let specs: Vec<_> = inputs.iter().chain(targets).chain(noise).chain(exposure).collect();
        let mut table = self.add_absent_features(&specs)?;
        let (mut columns, note) = table.find(&specs, targets.is_empty())?;
        let (mut formats, mut notes) = (Vec::new(), Vec::from_iter(note));
        for (position, (spec, &index)) in specs.iter().zip(&columns).enumerate() {
            let column = &table.columns[index];
            if spec.levels.is_none() && !(has_labels && position >= inputs.len()) {
                table.check_kind(index, spec.kind)?;
            }
            if let Some(format) = TrainedFormat::find(column, spec) {
                notes.extend(format.finds_thousands(column).then(|| Note::ThousandsAsInTraining(column.name.clone())));
                format.apply(&mut table.to_mut().columns[index]);
                formats.push((index, format));
            }
        }
        let exposure = exposure.and_then(|_| columns.pop());
        let noise = noise.and_then(|_| columns.pop());
        let trained_labels = targets.first().and_then(|target| target.levels.as_deref());
        let targets = columns.split_off(inputs.len());
        let input_types =
            inputs.iter().map(|input| input.levels.as_deref().map_or(InputType::Values, InputType::Trained));
        let roles = Roles {
            inputs: columns,
            input_types: input_types.collect(),
            targets,
            noise,
            exposure,
            has_labels,
            trained_labels,
            notes,
        };
        Ok(MatchedTable { table, roles, formats })
    }

    fn check_kind(&self, index: usize, expected: ColumnKind) -> Result<()> {
        use ColumnKind::{Boolean, Number, Text};
        let (column, found) = (&self.columns[index], self.columns[index].kind);
        // Text and missing cells get messages of their own, which name the line.
        let is_compatible =
            expected == found || matches!((expected, found), (Number, Boolean) | (Boolean, Number) | (_, Text));
        match column.tags.iter().position(|tag| tag.is_value()).filter(|_| !is_compatible) {
            Some(row) => Err(self.error_in(index, Some(row), Cause::WrongKind { expected, found })),
            None => Ok(()),
        }
    }

    /// The table with a column of zeros for each feature in `specs` that a sparse file never mentions.
    fn add_absent_features(&self, specs: &[&ColumnSpec]) -> Result<Cow<'_, Self>> {
        let mut table = Cow::Borrowed(self);
        if self.is_sparse {
            let (names, row_count) = (self.names(), self.n_rows());
            let stored_count = row_count * self.columns.len();
            limits::check_dense((row_count, specs.len()), stored_count, 1).map_err(|cause| self.error(cause))?;
            let absent = specs.iter().filter(|spec| !names.has(&spec.name));
            for column in absent.filter_map(|spec| libsvm::create_absent_feature(&spec.name, row_count)) {
                table.to_mut().columns.push(column);
            }
        }
        Ok(table)
    }

    fn find(&self, specs: &[&ColumnSpec], is_query: bool) -> Result<(Vec<usize>, Option<Note>)> {
        let names = self.names();
        let was_unnamed = specs.iter().all(|spec| spec.name == format!("column{}", spec.position));
        // A comment that was taken for names may have been only a comment.
        let is_doubtful = self.notes.iter().any(|note| matches!(note, Note::HeaderInComment(_)));
        let is_named = |spec: &&ColumnSpec| names.has(&spec.name);
        let by_name = match self.has_header {
            true if was_unnamed => specs.iter().all(is_named),
            true => !is_doubtful || specs.iter().any(is_named),
            // Two files without headers, laid out alike.
            false => was_unnamed && specs.iter().all(is_named),
        };
        if by_name {
            let columns: Result<_, _> = specs.iter().map(|spec| names.by_name(&spec.name)).collect();
            return Ok((columns.map_err(|cause| self.error(cause))?, None));
        }

        let mut order: Vec<_> = (0..specs.len()).collect();
        if specs.iter().all(|spec| spec.position > 0) {
            order.sort_by_key(|&index| specs[index].position);
        }
        let expected = order.iter().map(|&index| specs[index].name.clone()).collect();
        let found = self.columns.len() - self.row_labels;
        // Queries may keep a target column, where it is known to come after the inputs.
        let inputs_lead = specs.iter().all(|spec| (1..=specs.len()).contains(&spec.position));
        let keeps_target = is_query && !self.has_header && inputs_lead && found == specs.len() + 1;
        if found != specs.len() && !keeps_target {
            return Err(self.error(Cause::ColumnCount { expected, found }));
        }
        let mut columns = vec![0; specs.len()];
        order.iter().zip(self.row_labels..).for_each(|(&index, column)| columns[index] = column);
        Ok((columns, Some(Note::ByPosition(expected))))
    }
}
