//! The summaries as text.

use std::fmt;

use sparsegp_core::learn::Stop;
use sparsegp_latent::Diagnostics;
use sparsegp_model::Scores;
use sparsegp_table::Note;

use super::target::quote_arguments;
use super::{FitSummary, OptionStyle, ScoreSummary, TargetSummary, ValidationSummary};
use crate::format::{count_of, list_labels, number, seconds};
use crate::method::ObjectiveKind;
use crate::tabular::Column;
use crate::{TargetScores, Transform, ValidationKind};

/// The most columns that are listed.
const MAX_LISTED: usize = 20;
/// The significant digits of printed options, enough for the phase of a cycle across a long series.
const OPTION_DIGITS: usize = 7;

fn join_listed(words: impl ExactSizeIterator<Item = String>) -> String {
    let (count, listed) = (words.len(), words.take(MAX_LISTED).collect::<Vec<_>>());
    match count - listed.len() {
        0 => listed.join(", "),
        rest => format!("{} and {rest} more", listed.join(", ")),
    }
}

fn join_names(columns: &[Column]) -> String {
    join_listed(columns.iter().map(|column| column.name.clone()))
}

fn describe_sampling(Diagnostics { chains, draws, r_hat, effective_size, divergences, .. }: Diagnostics) -> String {
    let (draws, chains, divergences) =
        (count_of(draws, "draw"), count_of(chains, "chain"), count_of(divergences, "divergence"));
    format!(
        "{draws} from {chains}: R-hat at most {r_hat:.3}, effective size at least {effective_size:.0}, {divergences}"
    )
}

impl FitSummary {
    fn describe_classes(&self) -> Option<String> {
        let labels = self.schema.targets[0].labels.as_ref()?;
        Some(format!("read as {} classes: {}", labels.names().len(), list_labels(labels)))
    }

    fn describe_duplicates(&self, style: OptionStyle) -> Option<String> {
        let (count, option) = (self.report.duplicates, style.format_name("keep_duplicates"));
        (count > 0).then(|| format!("left out {}; {option} counts them", count_of(count, "duplicate row")))
    }

    fn describe_outliers(&self, style: OptionStyle) -> Option<String> {
        let (lines, option) = (&self.outlier_lines, style.format_name("outliers"));
        let (rows, listed) = (count_of(lines.len(), "gross outlier"), join_listed(lines.iter().map(usize::to_string)));
        let noun =
            if self.has_lines { "on line" } else { "in row" }.to_owned() + if lines.len() == 1 { "" } else { "s" };
        (!lines.is_empty()).then(|| format!("left out {rows}, {noun} {listed}; {option} none keeps every row"))
    }

    /// A phrase for the duplicates and one for the outliers, if the fit left any out.
    pub fn describe_omitted_rows(&self, style: OptionStyle) -> impl Iterator<Item = String> {
        self.describe_duplicates(style).into_iter().chain(self.describe_outliers(style))
    }

    /// What the kernel and the noise describe, if not the columns themselves.
    fn describe_transforms(&self, targets: &[TargetSummary], columns: &[Column]) -> Option<String> {
        let describe = |(target, Column { name, .. }): (&TargetSummary, &Column)| match target.transform {
            Transform::Identity => None,
            Transform::Scale(scale) => Some(format!("{name} / {}", number(scale))),
            Transform::Log(0.0) => Some(format!("log({name})")),
            Transform::Log(shift) => Some(format!("log({name} + {})", number(shift))),
        };
        let inputs = targets[0].log_inputs.iter().map(|&input| format!("log({})", self.schema.inputs[input].name));
        let terms: Vec<String> = targets.iter().zip(columns).filter_map(describe).chain(inputs).collect();
        let note = "the kernel and the noise are of these; results are in the data's units";
        (!terms.is_empty()).then(|| format!("{}\n{note}", join_listed(terms.into_iter())))
    }

    fn describe_method(&self, target: &TargetSummary) -> String {
        let mut text = target.method.to_string() + &target.size.map_or(String::new(), |m| format!(", m = {m}"));
        text.extend(
            target.prediction_neighbors.map(|count| format!(", {} for each query", count_of(count, "neighbor"))),
        );
        if let Some(growth) = &self.report.growth {
            let (lower, upper) = (growth.bracket.lower, growth.bracket.upper);
            text += &format!(", grown until {}", growth.end);
            text += &format!("\nthe exact log marginal likelihood then lay between {lower:.2} and {upper:.2}");
        }
        text
    }

    fn describe_objective(&self) -> Option<String> {
        let (value, kind) = (self.report.objective, self.targets[0].method.descriptor().objective);
        let meaning = match kind {
            ObjectiveKind::Exact | ObjectiveKind::Stochastic => "the log marginal likelihood",
            ObjectiveKind::Subset => "the log marginal likelihood of the subset",
            ObjectiveKind::LowerBound => "a lower bound on the log marginal likelihood",
            ObjectiveKind::Approximate => "the approximation's log marginal likelihood",
            ObjectiveKind::None => return None,
        };
        Some(match (self.report.objective_error, self.report.jitter) {
            (Some(f64::MAX), _) => "not estimated, without probes".into(),
            (Some(error), _) if error > 0.0 => {
                format!("{value:.2}, {meaning}, with a standard error of {}", number(error))
            }
            _ if kind == ObjectiveKind::Stochastic => format!("{value:.2}, {meaning}"),
            (_, 0.0) => format!("{value:.2}, {meaning}, with no jitter"),
            (_, jitter) => format!("{value:.2}, {meaning}, with a jitter of {jitter:.0e}"),
        })
    }

    fn describe_likelihood(&self, target: &TargetSummary) -> (&'static str, String) {
        let known = self.schema.noise.as_ref().map_or(String::new(), |it| format!(", plus the column {}", it.name));
        match target.noise.map(|noise| (number(noise), number(noise.sqrt()))) {
            Some((variance, sd)) if self.likelihood.is_gaussian() => {
                ("Noise", format!("variance {variance} (sd {sd}){known}"))
            }
            Some((dispersion, _)) if self.likelihood.has_dispersion() => {
                let meaning = "a count's variance is mean + dispersion * mean^2";
                ("Likelihood", format!("{}, with dispersion {dispersion}: {meaning}", self.likelihood))
            }
            Some((_, sd)) => ("Likelihood", format!("{}, with scale {sd}", self.likelihood)),
            None => ("Likelihood", self.likelihood.to_string()),
        }
    }

    fn describe_learning(&self) -> String {
        let outcome = match self.report.stop {
            Stop::NothingToLearn => "none, so the values are as given or as started from the data".into(),
            _ if self.has_sampled_hyperparameters => "sampled; shown are geometric means".into(),
            stop => format!("{stop} after {}", count_of(self.report.evaluations, "evaluation")),
        };
        if self.seconds.is_nan() { outcome } else { format!("{outcome}; the fit took {}", seconds(self.seconds)) }
    }

    fn describe_relevance(&self, target: &TargetSummary) -> String {
        let (ranked, inputs) = (target.rank_inputs(), &self.schema.inputs);
        let (listed, largest) = (&ranked[..ranked.len().min(MAX_LISTED)], ranked[0].1);
        let width = listed.iter().map(|(input, _)| inputs[*input].name.chars().count()).max().unwrap_or(0).min(60);
        let mut text = String::from("each input's standard deviation in lengthscales");
        for &(input, value) in listed {
            let bar = "#".repeat((20.0 * value / largest).round() as usize);
            text += &format!("\n{:width$.width$}  {:8} {bar}", inputs[input].name, number(value));
        }
        if ranked.len() > MAX_LISTED { format!("{text}\nand {} more", ranked.len() - MAX_LISTED) } else { text }
    }

    fn describe_validation(
        &self,
        ValidationSummary { kind, row_count, targets }: &ValidationSummary,
    ) -> (&'static str, String) {
        let describe = |(target, &(scores, sd)): (&Column, &(Scores, f64))| {
            let name = if targets.len() > 1 { format!("{}: ", target.name) } else { String::new() };
            format!("{name}{} (the target's sd is {})\n", TargetScores::Numeric(scores), number(sd))
        };
        let lines: String = self.schema.targets.iter().zip(targets).map(describe).collect();
        let rows = count_of(*row_count, "row");
        match *kind {
            ValidationKind::LeaveOneOut => {
                ("Cross-validated", format!("{lines}from leaving out each of {rows} in turn, at these hyperparameters"))
            }
            ValidationKind::Folds(folds) => {
                ("Cross-validated", format!("{lines}from {folds} folds of {rows}, at these hyperparameters"))
            }
            ValidationKind::Refitted(folds) => (
                "Cross-validated",
                format!("{lines}from {folds} folds of {rows}, with the whole fit made again for each"),
            ),
            ValidationKind::Forecast(column) => {
                let name = &self.schema.list_matrix_names()[column];
                (
                    "Forecast",
                    format!("{lines}on the last {rows} by {name}, from the earlier ones at these hyperparameters"),
                )
            }
        }
    }

    /// The notes and warnings to print beside the serialised summary, a phrase for each.
    pub fn list_notes(&self, style: OptionStyle) -> Vec<String> {
        let reading = self.notes.iter().filter(|note| !matches!(note, Note::Read { .. })).map(Note::to_string);
        let classes = self.describe_classes().map(|classes| format!("the target is {classes}"));
        let warnings = self.warnings.iter().map(|warning| warning.format_message(style));
        reading.chain(classes).chain(self.describe_omitted_rows(style)).chain(warnings).collect()
    }

    /// The summary as headings with their text, for [`format_sections`].
    pub fn list_sections(&self, style: OptionStyle) -> Vec<(&'static str, String)> {
        let (inputs, targets) = (&self.schema.inputs, &self.schema.targets);
        let row_count = (!self.has_lines).then(|| count_of(self.row_count, "row"));
        let notes = self.notes.iter().map(Note::to_string);
        let reading: Vec<_> = row_count.into_iter().chain(notes).chain(self.describe_omitted_rows(style)).collect();
        let classes = self.describe_classes().map_or(String::new(), |classes| format!(", {classes}"));
        let mut sections = vec![
            ("Data", reading.join("\n")),
            (if targets.len() > 1 { "Targets" } else { "Target" }, join_names(targets) + &classes),
            (if inputs.len() > 1 { "Inputs" } else { "Input" }, join_names(inputs)),
        ];
        let describe_exposure = |it: &Column| format!("{}; the model is of the rate per unit of it", it.name);
        sections.extend(self.schema.exposure.as_ref().map(|column| ("Exposure", describe_exposure(column))));
        let (mut first_target, is_split) = (0, self.targets.last().is_some_and(|last| last.part > 0));
        for part in self.targets.chunk_by(|a, b| a.part == b.part) {
            let columns = &targets[first_target..][..part.len()];
            first_target += part.len();
            sections.extend(is_split.then(|| ("Model of", join_names(columns))));
            sections.extend(self.describe_transforms(part, columns).map(|text| ("Transforms", text)));
            sections.push(("Method", self.describe_method(&part[0])));
            sections.extend([("Kernel", format!("{:.3}", part[0].kernel)), self.describe_likelihood(&part[0])]);
            sections.extend((inputs.len() > 1).then(|| ("Relevance", self.describe_relevance(&part[0]))));
        }
        sections.push(("Learning", self.describe_learning()));
        sections.extend(self.describe_objective().map(|text| ("Objective", text)));
        sections.extend(self.sampling.map(|diagnostics| ("Sampling", describe_sampling(diagnostics))));
        sections.extend(self.validations.iter().map(|scores| self.describe_validation(scores)));
        let arguments =
            (0..targets.len().min(MAX_LISTED)).filter_map(|it| self.list_arguments(it, Some(OPTION_DIGITS)));
        let options: Vec<String> = arguments.map(|arguments| quote_arguments(&arguments)).collect();
        sections.extend((!options.is_empty()).then(|| ("As options", options.join("\n"))));
        sections.extend(self.warnings.iter().map(|warning| ("Note", warning.format_message(style))));
        sections
    }
}

/// Lays out headings and their text in two columns.
pub fn format_sections(sections: &[(&str, String)]) -> String {
    let mut text = String::new();
    for (heading, body) in sections {
        for (index, line) in body.lines().enumerate() {
            text += &format!("{:17}{}\n", if index == 0 { heading } else { "" }, line.trim_end());
        }
    }
    text
}

impl fmt::Display for FitSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format_sections(&self.list_sections(OptionStyle::Keyword)))
    }
}

impl fmt::Display for ScoreSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = count_of(self.row_count, "row");
        self.targets.iter().try_for_each(|(name, scores)| writeln!(f, "{name}: {scores}, on {rows}"))?;
        if self.outside_domain_count == 0 {
            return Ok(());
        }
        let rows = count_of(self.outside_domain_count, "row");
        writeln!(f, "{rows} lay outside the domain of a logarithm that the model takes, with no part in the NLPD")
    }
}
