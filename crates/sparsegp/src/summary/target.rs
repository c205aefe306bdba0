//! The model of one target, and the options that make it again.

use sparsegp_core::Mean;
use sparsegp_kernel::AnyKernel;

use super::OptionStyle;
use crate::tabular::Column;
use crate::{FittedPart, Gp, Method, Model, Schema, Transform};

/// The model of one target. Its kernel and noise are those of the latent values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TargetSummary {
    /// The index of its [part](Model::list_parts), which targets with the same hyperparameters share.
    pub part: usize,
    /// The method.
    pub method: Method,
    /// The m of a method whose accuracy it sets.
    pub size: Option<usize>,
    /// The rows that a query is conditioned on, if they are its neighbors.
    pub prediction_neighbors: Option<usize>,
    /// The learnt kernel.
    pub kernel: AnyKernel,
    /// The noise variance or the dispersion, if the likelihood has one.
    pub noise: Option<f64>,
    /// Each input's standard deviation in lengthscales. That of a categorical input is its first indicator's.
    pub relevance: Vec<f64>,
    /// The map from the target to the latent values.
    pub transform: Transform,
    /// The indices in the schema of the inputs whose logarithms the kernel sees.
    pub log_inputs: Vec<usize>,
}

impl TargetSummary {
    pub(super) fn list(model: &Model, schema: &Schema) -> Vec<Self> {
        let (mut targets, columns) = (Vec::new(), schema.list_input_columns());
        for (part, (_, FittedPart { model, transforms, .. })) in model.list_parts().into_iter().enumerate() {
            let (prior, relevance) = (model.prior(), model.prior().relevance());
            targets.extend(
                transforms.targets.iter().map(|&transform| Self {
                    part,
                    method: model.method(),
                    size: model.method().has_size().then(|| model.size()),
                    prediction_neighbors: model.as_vecchia().map(|gp| gp.conditioning().count_prediction_neighbors()),
                    kernel: prior.kernel.clone(),
                    noise: prior.likelihood.has_noise().then(|| prior.noise.value()),
                    relevance: columns.iter().map(|columns| relevance[columns.start]).collect(),
                    transform,
                    log_inputs: (0..columns.len())
                        .filter(|&k| transforms.inputs[columns[k].start] != Transform::Identity)
                        .collect(),
                }),
            );
        }
        targets
    }

    /// The inputs' indices and relevances, the most relevant first.
    pub fn rank_inputs(&self) -> Vec<(usize, f64)> {
        let mut ranked: Vec<_> = self.relevance.iter().copied().enumerate().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// The names and values of the options that make a fit again without a search. A flag has no value.
pub(super) type OptionList = Vec<(&'static str, Option<String>)>;

/// A list for an option of columns. A name that could be misread gives way to the column's number.
fn join_columns<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    let is_ambiguous =
        |name: &str| name.contains(',') || name.starts_with('-') || ["auto", "none"].contains(&&*name.to_lowercase());
    let name =
        |column: &Column| if is_ambiguous(&column.name) { column.position.to_string() } else { column.name.clone() };
    columns.into_iter().map(name).collect::<Vec<_>>().join(",")
}

/// What the options of all targets have in common.
#[derive(Clone, Debug)]
pub(super) struct Reproduction {
    seed: u64,
    mean: Option<&'static str>,
    drops_duplicates: bool,
}

impl Reproduction {
    /// `None` unless `gp` chose the method of `model`, and options can express its mean.
    pub fn new(gp: &Gp, model: &Model) -> Option<Self> {
        let mean = match gp.settings.prior.mean {
            Mean::Constant => None,
            Mean::Zero => Some("zero"),
            Mean::Linear => Some("linear"),
            _ => return None,
        };
        let reproduction = Self { seed: gp.settings.run.seed, mean, drops_duplicates: model.report().duplicates > 0 };
        (gp.selects_method() && model.report().growth.is_none()).then_some(reproduction)
    }

    /// The options for the target at `index`, whose values have `digits` significant digits or else all.
    pub fn list_options(
        &self,
        (index, target): (usize, &TargetSummary),
        schema: &Schema,
        outlier_lines: &[usize],
        digits: Option<usize>,
    ) -> OptionList {
        let is_one_of_several = schema.targets.len() > 1;
        let join_or_none = |text: String| Some(if text.is_empty() { "none".into() } else { text });
        let noise = target.noise.unwrap_or(0.0);
        let values = [
            ("target", is_one_of_several.then(|| join_columns([&schema.targets[index]]))),
            ("inputs", is_one_of_several.then(|| join_columns(&schema.inputs))),
            ("method", Some(target.method.to_string())),
            ("m", target.size.map(|m| m.to_string())),
            ("prediction_neighbors", target.prediction_neighbors.map(|count| count.to_string())),
            ("kernel", Some(digits.map_or_else(|| target.kernel.to_string(), |it| format!("{:.it$}", target.kernel)))),
            ("noise", Some(digits.map_or_else(|| format!("{noise:e}"), |it| format!("{noise:.*e}", it - 1)))),
            ("mean", self.mean.map(String::from)),
            ("transform", Some(target.transform.to_string())),
            ("log_inputs", join_or_none(join_columns(target.log_inputs.iter().map(|&k| &schema.inputs[k])))),
            ("outliers", join_or_none(outlier_lines.iter().map(usize::to_string).collect::<Vec<_>>().join(","))),
            ("seed", (self.seed != 0).then(|| self.seed.to_string())),
        ];
        let flags = self.drops_duplicates.then_some("drop_duplicates").into_iter().chain(["fixed"]);
        values.into_iter().filter(|(_, value)| value.is_some()).chain(flags.map(|name| (name, None))).collect()
    }
}

/// The options as the arguments of `sparsegp fit`.
pub(super) fn list_arguments(options: OptionList) -> Vec<String> {
    options
        .into_iter()
        .flat_map(|(name, value)| [Some(OptionStyle::CommandLine.format_name(name)), value])
        .flatten()
        .collect()
}

/// The arguments as a POSIX shell reads them, so that a column's name stays text.
pub(super) fn quote_arguments(arguments: &[String]) -> String {
    let is_plain =
        |text: &str| !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_+.,=".contains(it));
    let quote =
        |text: &String| if is_plain(text) { text.clone() } else { format!("'{}'", text.replace('\'', r"'\''")) };
    arguments.iter().map(quote).collect::<Vec<_>>().join(" ")
}
