//! The results tables: data sets as rows and methods as columns, with paired tests and mean ranks.

use sparsegp::format::number;

use super::view::{Column, Group, View};
use crate::stats::{compute_mean_and_standard_error, compute_paired_p_value, mean};
use crate::table::{Cell, Table};

const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// Means that differ by less than this fraction are equal but for rounding, as VFE's and SVGP's can be.
const TIE_TOLERANCE: f64 = 1e-6;

const SECONDS: &str = "Seconds to fit and predict";
/// The scores, each of which is better if lower.
const SCORES: [(&str, Column); 5] = [
    ("Test RMSE", |row| row.rmse),
    ("Test error rate", |row| row.error),
    ("Test NLPD", |row| row.nlpd),
    ("Test CRPS", |row| row.crps),
    (SECONDS, |row| row.seconds()),
];

/// One method's score on one data set.
struct Sample {
    /// The repeats that have a score.
    repeats: Vec<usize>,
    values: Vec<f64>,
    /// The repeats that were run.
    run_count: usize,
}

impl Sample {
    fn new(group: Option<&Group>, column: Column) -> Self {
        let rows = group.map_or(&[][..], |group| &group.rows);
        let scored = rows.iter().filter(|row| row.is_ok()).filter_map(|row| Some((row.repeat, column(row)?)));
        let (repeats, values) = scored.unzip();
        Self { repeats, values, run_count: rows.len() }
    }

    /// The mean, if every repeat has a score. Leaving out failures would bias it.
    fn compute_mean(&self) -> Option<f64> {
        (self.run_count > 0 && self.values.len() == self.run_count).then(|| mean(self.values.iter().copied()))
    }

    fn format(&self) -> String {
        if self.values.is_empty() {
            return String::new();
        }
        let text = match compute_mean_and_standard_error(&self.values) {
            (mean, Some(error)) if (1e-3..1e5).contains(&mean.abs().max(error)) => {
                // Two digits of the standard error, and at most four of the mean.
                let decimals = (1.0 - error.log10().floor()).min(3.0 - mean.abs().log10().floor()).max(0.0) as usize;
                format!("{mean:.decimals$} ± {error:.decimals$}")
            }
            (mean, Some(error)) => format!("{} ± {}", number(mean), number(error)),
            (mean, None) => number(mean),
        };
        let counts =
            (self.values.len() < self.run_count).then(|| format!(" ({} of {})", self.values.len(), self.run_count));
        text.replace('-', "−") + &counts.unwrap_or_default()
    }

    /// The p-value of the paired test against `other`, over the repeats that both have.
    fn test_against(&self, other: &Self, test_to_train_ratio: f64) -> Option<f64> {
        let subtract = |(repeat, value): (&usize, &f64)| {
            Some(value - other.values[other.repeats.iter().position(|it| it == repeat)?])
        };
        let differences: Vec<f64> = self.repeats.iter().zip(&self.values).filter_map(subtract).collect();
        compute_paired_p_value(&differences, test_to_train_ratio)
    }
}

/// Returns true if the mean `a` is clearly lower than `b`. A missing mean is the highest.
fn is_lower(a: Option<f64>, b: Option<f64>) -> bool {
    a.is_some_and(|a| b.is_none_or(|b| b - a > TIE_TOLERANCE * a.abs().max(b.abs())))
}

/// The rank of each sample's mean, from 1. Ties share the mean of their ranks.
fn list_ranks(samples: &[Sample]) -> Vec<f64> {
    let means: Vec<Option<f64>> = samples.iter().map(Sample::compute_mean).collect();
    let rank = |&own: &Option<f64>| {
        let balance = |&other: &Option<f64>| f64::from(is_lower(other, own)) - f64::from(is_lower(own, other));
        0.5 * (means.len() as f64 + 1.0 + means.iter().map(balance).sum::<f64>())
    };
    means.iter().map(rank).collect()
}

/// The indices of the lowest mean and of those that the test does not separate from it. Empty if there is no test.
fn list_best(samples: &[Sample], test_to_train_ratio: f64) -> Vec<usize> {
    let complete: Vec<(usize, f64)> =
        (0..samples.len()).filter_map(|j| Some((j, samples[j].compute_mean()?))).collect();
    let lowest = complete.iter().min_by(|a, b| a.1.total_cmp(&b.1));
    let Some(&(best, best_mean)) = lowest.filter(|&&(best, _)| complete.len() > 1 && samples[best].values.len() > 1)
    else {
        return Vec::new();
    };
    let is_separated = |&(j, mean): &(usize, f64)| {
        let p_value = samples[j].test_against(&samples[best], test_to_train_ratio);
        is_lower(Some(best_mean), Some(mean)) && p_value.is_some_and(|p_value| p_value < SIGNIFICANCE_LEVEL)
    };
    complete.iter().filter(|entry| !is_separated(entry)).map(|entry| entry.0).collect()
}

/// A method's runs at its largest m.
fn find_largest<'a>(view: &'a View, label: &str) -> Option<&'a Group<'a>> {
    view.list_largest_groups().map(|(group, _)| group).find(|group| group.label == label)
}

fn format_heading(views: &[&View], label: &str) -> String {
    let mut sizes: Vec<usize> = views.iter().filter_map(|view| find_largest(view, label)?.m).collect();
    if sizes.iter().all(|&m| m == sizes[0]) {
        sizes.truncate(1);
    }
    format!("{label}, m = {}", sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

fn format_caption(views: &[&View], score: &str) -> String {
    let repeats = views.iter().map(|view| view.repeats()).max().unwrap_or(1);
    let resplit_count = views.iter().filter(|view| view.count_splits() > 1).count();
    let mut caption = match resplit_count {
        _ if repeats == 1 => format!("{score} of one run."),
        0 => format!(
            "{score}: mean ± standard error over {repeats} repeats on one split, so the variation between splits is left out."
        ),
        count if count == views.len() => format!("{score}: mean ± standard error over {repeats} splits."),
        _ => format!(
            "{score}: mean ± standard error over {repeats} repeats, which have their own splits on some data sets."
        ),
    };
    if repeats > 1 {
        caption += " Bold: lower than every other approximation by a paired t-test (p < 0.05).";
        caption += " †: the lowest and those that the test does not separate from it.";
    }
    caption + " Each method is at its largest m."
}

fn build_table(views: &[&View], (score, column): (&str, Column)) -> Option<Table> {
    let results = views.first()?.results;
    let labels: Vec<&str> = results.manifest.methods[1..].iter().map(|variant| &*variant.label).collect();
    let mut reference_labels: Vec<&str> = Vec::new();
    for group in views.iter().flat_map(|view| &view.references) {
        if !reference_labels.contains(&group.label) {
            reference_labels.push(group.label);
        }
    }
    let (mut rows, mut ranks) = (Vec::new(), Vec::new());
    for view in views {
        let samples: Vec<Sample> = labels.iter().map(|label| Sample::new(find_largest(view, label), column)).collect();
        if samples.iter().all(|sample| sample.values.is_empty()) {
            continue;
        }
        let ratio = view.problem.test_rows as f64 / view.problem.id.n as f64;
        let best = list_best(&samples, if view.count_splits() > 1 { ratio } else { 0.0 });
        let format_method = |(j, sample): (usize, &Sample)| match best.contains(&j) {
            _ if sample.values.is_empty() => Cell::from(if sample.run_count > 0 { "no result" } else { "" }.to_owned()),
            true if best.len() > 1 => format!("{}†", sample.format()).into(),
            is_bold => Cell { text: sample.format(), is_bold },
        };
        let references =
            reference_labels.iter().map(|label| view.references.iter().find(|group| group.label == *label));
        let unranked =
            [Some(&view.exact)].into_iter().chain(references).map(|group| Sample::new(group, column).format().into());
        rows.push(
            [view.name().into()]
                .into_iter()
                .chain(samples.iter().enumerate().map(format_method))
                .chain(unranked)
                .collect::<Vec<Cell>>(),
        );
        ranks.push(list_ranks(&samples));
    }
    let mut header = vec!["data set".to_owned()];
    header.extend(labels.iter().map(|label| format_heading(views, label)));
    header.extend([views[0].exact.label].into_iter().chain(reference_labels).map(String::from));
    if ranks.len() > 1 && labels.len() > 1 {
        let format_rank = |j: usize| format!("{:.2}", mean(ranks.iter().map(|ranks| ranks[j]))).into();
        let mut row: Vec<Cell> =
            ["mean rank".to_owned().into()].into_iter().chain((0..labels.len()).map(format_rank)).collect();
        row.resize(header.len(), Cell::default());
        rows.push(row);
    }
    let machines = views.iter().map(|view| view.unlike_machines()).find(|warning| !warning.is_empty());
    let caption = format_caption(views, score) + machines.filter(|_| score == SECONDS).unwrap_or_default();
    (!rows.is_empty()).then(|| Table { key_column_count: 1, ..Table::new(caption, &header, &[0], rows) })
}

/// A table for each score that the runs have, from each data set's view at its largest n.
pub fn build_tables(views: &[&View]) -> Vec<Table> {
    SCORES.into_iter().filter_map(|score| build_table(views, score)).collect()
}
