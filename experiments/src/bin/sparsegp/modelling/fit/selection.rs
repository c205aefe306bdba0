//! Reading the training rows.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Result, ensure};
use sparsegp::Communicator;
use sparsegp::tabular::TrainingTable;
use sparsegp_table::{Column, Selection, Share, Table};

use super::Args;
use crate::console::Console;
use crate::modelling::rows;

pub fn read_training_table<'a>(
    args: &Args,
    communicator: Communicator<'a>,
    console: &Console,
) -> Result<TrainingTable<'a>> {
    let share = Share { index: communicator.rank(), count: communicator.ranks().try_into()? };
    let table = rows::read_share(&args.data, &args.reading, share, console)?;
    check_same_job(&table, communicator)?;
    let targets = match &args.columns.target {
        // One name may have a comma in it.
        Some(name) if table.column(name).is_ok() => vec![name.clone()],
        Some(names) => names.split(',').map(String::from).collect(),
        None => Vec::new(),
    };
    let (inputs, noise) = (args.columns.inputs.clone().unwrap_or_default(), args.noise_column.clone());
    let categorical = args.columns.categorical.clone().unwrap_or_default();
    let (exposure, drop_missing) = (args.exposure.clone(), args.reading.drop_missing);
    let selection = Selection { targets, inputs, categorical, noise, exposure, drop_missing };
    Ok(TrainingTable::select_among(communicator, table, &selection, args.settings.likelihood.as_ref())?)
}

/// Ranks with different commands or files would deadlock, or fit a mixture.
fn check_same_job(table: &Table, communicator: Communicator<'_>) -> Result<()> {
    let names: Vec<&str> = table.columns().iter().map(Column::name).collect();
    let job = (std::env::args_os().skip(1).collect::<Vec<_>>(), names, table.notes()[0].to_string());
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(job);
    let hashes = communicator.all_gather(vec![f64::from(hash as u32)]);
    ensure!(hashes.iter().all(|hash| *hash == hashes[0]), "every rank must run the same command on the same file");
    Ok(())
}
