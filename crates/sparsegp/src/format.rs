//! Numbers and lists for people to read.

use sparsegp_model::Labels;

/// Three significant digits, with an exponent if very large or small.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        size @ 1e-3..1e5 => format!("{rounded:.*}", (2.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A count with commas between thousands.
pub fn count(value: usize) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", count(value / 1000), value % 1000),
    }
}

/// A duration in a fitting unit.
pub fn seconds(value: f64) -> String {
    match value {
        ..1.0 => format!("{} ms", number(value * 1e3)),
        ..600.0 => format!("{} s", number(value)),
        ..7200.0 => format!("{} min", number(value / 60.0)),
        ..172_800.0 => format!("{} h", number(value / 3600.0)),
        _ => format!("{} days", number(value / 86_400.0)),
    }
}

/// An amount of memory in a fitting decimal unit.
pub fn bytes(value: f64) -> String {
    match value {
        ..1e9 => format!("{} MB", number(value / 1e6)),
        ..1e12 => format!("{} GB", number(value / 1e9)),
        _ => format!("{} TB", number(value / 1e12)),
    }
}

/// A fraction as a percentage.
pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// A count with its noun, such as `1 row` or `1,030 rows`.
pub fn count_of(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// A list in a sentence, such as `a, b or c` for the conjunction `or`.
pub fn join_words(words: &[&str], conjunction: &str) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} {conjunction} {last}", first.join(", ")),
        _ => words.concat(),
    }
}

/// Up to six labels, quoted.
pub fn list_labels(labels: &Labels) -> String {
    let quoted = labels.names().iter().take(6).map(|name| format!("{:?}", name.chars().take(40).collect::<String>()));
    quoted.chain((labels.names().len() > 6).then(|| "...".into())).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_keep_three_digits() {
        let written = [0.09996, -1.0, 12345.0, 2e-7, 0.0].map(super::number);
        assert_eq!(written, ["0.100", "-1.00", "12300", "2.00e-7", "0"]);
        assert_eq!(super::count(1_036_000), "1,036,000");
    }
}
