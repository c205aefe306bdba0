//! Bounds of inputs as users type them: `depth=0..12.5`, `day=2024-01-01..2024-06-30`, `heated=true`, `soil=clay|loam`.

use anyhow::{Context, Result, bail, ensure};
use sparsegp::tabular::{Column, InputBounds};

/// The bounds of every input: as given, or else those of its data. Entries without names cover all, in order.
pub fn parse(inputs: &[Column], entries: &[String]) -> Result<Vec<InputBounds>> {
    let mut given = vec![None; inputs.len()];
    let is_complete = entries.len() == inputs.len() && !entries.iter().any(|entry| entry.contains('='));
    for (position, entry) in entries.iter().enumerate() {
        // Both a name and a level may hold `=`.
        let mut splits = entry.rmatch_indices('=').map(|(at, _)| (&entry[..at], &entry[at + 1..]));
        let named = splits.find(|(name, _)| Column::find(inputs, name).is_ok()).or(entry.split_once('='));
        let mut read = || {
            let (index, text) = match named {
                Some((name, text)) => (Column::find(inputs, name)?, text),
                None if is_complete => (position, entry.as_str()),
                None => bail!("write NAME=LOW..HIGH, or LOW..HIGH for each of the {} inputs", inputs.len()),
            };
            ensure!(given[index].replace(inputs[index].parse_bounds(text)?).is_none(), "this input is bounded twice");
            Ok(())
        };
        read().with_context(|| format!("--bounds {entry}"))?;
    }
    let resolve = |(input, given): (&Column, Option<InputBounds>)| {
        given.or_else(|| input.get_bounds()).with_context(|| format!("add --bounds {}=LOW..HIGH", input.name))
    };
    inputs.iter().zip(given).map(resolve).collect()
}
