//! Inferring a schema and a likelihood from a table of training rows.

use sparsegp_core::Communicator;
use sparsegp_model::Labels;
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_table::{ColumnKind, Dataset, Note, Selection, Table};

use super::{Column, Schema, TableError, TableRows};
use crate::format::list_labels;

/// The training rows of a table, with their schema and the likelihood that they will be fitted under.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainingTable<'a> {
    /// The columns.
    pub schema: Schema,
    /// This rank's rows.
    pub rows: TableRows,
    /// The likelihood: as given, or else as the target suggests.
    pub likelihood: AnyLikelihood,
    pub(super) is_likelihood_inferred: bool,
    pub(super) communicator: Communicator<'a>,
}

impl<'a> TrainingTable<'a> {
    /// Selects the rows. Without a `likelihood`, a target of words, true and false, 0 and 1, or -1 and 1 is read as
    /// classes, and any other as numbers with Gaussian noise.
    pub fn select(table: Table, selection: &Selection, likelihood: Option<&AnyLikelihood>) -> Result<Self, TableError> {
        Self::select_among(Communicator::default(), table, selection, likelihood)
    }

    /// As [`TrainingTable::select`], where each rank of `communicator` has read a part of the file.
    pub fn select_among(
        communicator: Communicator<'a>,
        table: Table,
        selection: &Selection,
        likelihood: Option<&AnyLikelihood>,
    ) -> Result<Self, TableError> {
        let (file, targets) = (table.name().to_owned(), table.targets(selection)?);
        let find_column = |name: &String| table.column(name).map(|it| Column::from(it.spec()));
        let noise = selection.noise.as_ref().map(find_column).transpose()?;
        let exposure = selection.exposure.as_ref().map(find_column).transpose()?;
        if let (Some(column), Err(cause)) =
            (&exposure, likelihood.cloned().unwrap_or_default().require_counts_for_exposure())
        {
            return Err(TableError::Column { file, column: column.name.clone(), reason: cause.to_string() });
        }
        let class_column = targets.iter().find(|target| match likelihood {
            Some(given) => given.target().classes().is_some(),
            None => is_class_column(target, communicator),
        });
        let is_likelihood_inferred = likelihood.is_none();
        let (mut dataset, likelihood, labels) = match class_column {
            Some(target) => {
                communicator.require_single_rank(&format!(
                    "{file}, column {:?} holds classes, and classification",
                    target.name()
                ))?;
                let (dataset, likelihood, labels) = encode_classes(&table, selection, target.name(), likelihood)?;
                (dataset, likelihood, Some(labels))
            }
            None => {
                let dataset = table.into_dataset_among(selection, &|own| communicator.all_gather(own))?;
                (dataset, likelihood.cloned().unwrap_or_default(), None)
            }
        };
        let dropped = communicator.sum_count(dataset.dropped);
        dataset.notes.retain(|note| !matches!(note, Note::DroppedRows(_)));
        dataset.notes.extend((dropped > 0).then_some(Note::DroppedRows(dropped)));
        let [inputs, targets] =
            [&dataset.inputs, &dataset.targets].map(|specs| specs.iter().cloned().map(Column::from));
        let mut schema = Schema { noise, exposure, ..Schema::new(inputs, targets) };
        schema.targets[0].labels = labels;
        let rows = TableRows::new(dataset, &file, schema.noise.iter().chain(&schema.exposure))?;
        rows.check_targets(&likelihood)?;
        schema.extend_ranges(rows.data()?.among(communicator));
        Ok(Self { schema, rows, likelihood, is_likelihood_inferred, communicator })
    }
}

/// Returns true if the column is declared nominal, or holds words, true and false, 0 and 1, or -1 and 1, over all ranks.
fn is_class_column(column: &sparsegp_table::Column, communicator: Communicator<'_>) -> bool {
    let numbers = || column.values().iter().copied().filter(|value| !value.is_nan());
    let has_exactly = |pair: [f64; 2]| {
        communicator.all(numbers().all(|number| pair.contains(&number)))
            && pair.iter().all(|&value| !communicator.all(numbers().all(|number| number != value)))
    };
    match column.kind() {
        _ if column.is_nominal() => true,
        ColumnKind::Text | ColumnKind::Boolean => true,
        ColumnKind::Number => has_exactly([0.0, 1.0]) || has_exactly([-1.0, 1.0]),
        ColumnKind::Date | ColumnKind::Instant => false,
    }
}

/// Numbers the classes in the column `target`, and checks or chooses their likelihood.
fn encode_classes(
    table: &Table,
    selection: &Selection,
    target: &str,
    likelihood: Option<&AnyLikelihood>,
) -> Result<(Dataset, AnyLikelihood, Labels), TableError> {
    let error = |reason: String| TableError::Column { file: table.name().into(), column: target.into(), reason };
    if table.targets(selection)?.len() > 1 {
        return Err(error(
            "classes must be the only target; set the likelihood to gaussian to fit them as numbers".into(),
        ));
    }
    let (mut dataset, texts) = table.select_labels(selection)?;
    let advice = "set the target to another column";
    let (labels, classes) = Labels::encode(&texts).map_err(|cause| error(format!("{cause}; {advice}")))?;
    let (count, names, row_count) = (labels.names().len(), list_labels(&labels), texts.len());
    let likelihood = match likelihood {
        None if count > 2 && 2 * count > row_count => {
            return Err(error(format!(
                "{count} labels ({names}) in {row_count} rows are too many to be classes; {advice}"
            )));
        }
        None => labels.likelihood()?,
        Some(given) => labels.adapt_likelihood(given).ok_or_else(|| {
            error(format!("there are {count} classes ({names}), which {given} cannot fit; use softmax"))
        })?,
    };
    dataset.y = classes;
    Ok((dataset, likelihood, labels))
}
