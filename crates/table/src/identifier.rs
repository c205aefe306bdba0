//! Recognises a column that numbers the rows under the name of an identifier.

use crate::{AllGather, Column, ColumnKind};

/// Names of row numbers, in lower case and without separators.
const COUNTER_NAMES: [&str; 16] = [
    "",
    "case",
    "idx",
    "index",
    "no",
    "nr",
    "obs",
    "observation",
    "record",
    "recno",
    "row",
    "rowid",
    "rownames",
    "rownum",
    "serial",
    "sno",
];
/// Words that end such names, as in `sample no`.
const NUMBER_WORDS: [&str; 4] = ["no", "nr", "num", "number"];
/// Words that may come before those. A `day number` is a measurement.
const ROW_WORDS: [&str; 12] =
    ["case", "id", "line", "obs", "observation", "patient", "record", "row", "s", "sample", "serial", "subject"];

/// The words of a name in lower case. `sampleID` has two.
fn split_name(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for character in name.chars() {
        spaced.extend((previous.is_lowercase() && character.is_uppercase()).then_some(' '));
        spaced.extend(character.to_lowercase());
        previous = character;
    }
    spaced.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Returns true if `column` has distinct whole numbers under a name like `id` or `patient_id`, or consecutive ones in
/// any order under a name like `index` or `row`, which can also be a measurement.
pub(crate) fn is_row_identifier(column: &Column, all_gather: AllGather<'_>) -> bool {
    let words = split_name(&column.name);
    let is_id = [words.first(), words.last()].into_iter().flatten().any(|word| word == "id");
    let is_counter = COUNTER_NAMES.contains(&&*words.concat())
        || matches!(&words[..], [noun, number] if ROW_WORDS.contains(&&**noun) && NUMBER_WORDS.contains(&&**number));
    if !is_id && !is_counter {
        return false;
    }
    // Every share takes part in the exchange, whatever its own cells are.
    let is_whole = column.kind == ColumnKind::Number && column.values.iter().all(|value| value.fract() == 0.0);
    let mut values = all_gather(if is_whole { column.values.clone() } else { vec![0.0; 2] });
    values.sort_unstable_by(f64::total_cmp);
    values.len() > 1 && values.array_windows().all(|[low, high]| if is_id { low < high } else { high - low == 1.0 })
}
