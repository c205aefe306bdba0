//! The `[model]` table.

use std::num::NonZeroUsize;

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sparsegp::AnyLikelihood;
use sparsegp::method::{LEARNING_OPTIONS, OptionDescriptor};

use super::List;
use super::options::{OptionSplitter, OptionTable, extend_schema, to_stored_options};

/// The learning options that manifests and the keys of saved runs always have, set or not.
pub(crate) const STORED_LEARNING_OPTIONS: [&str; 2] = ["restarts", "max_evals"];

/// The `[model]` table.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(remote = "Self", default, deny_unknown_fields)]
#[schemars(rename = "Model", transform = add_learning_options)]
pub struct Model {
    /// A kernel expression or "auto", or a list of them to sweep. Default: matern52; with kronecker, its product over the inputs.
    pub kernel: Option<List<String>>,
    /// gaussian, logit, probit, softmax, poisson, negative-binomial or student-t. Default: gaussian; for classes, probit or softmax.
    #[schemars(with = "Option<String>", extend("examples" = AnyLikelihood::NAMES))]
    pub likelihood: Option<AnyLikelihood>,
    /// The prior mean.
    pub mean: Mean,
    /// The noise variance (for negative-binomial, the dispersion), or its starting value. Default: set from the spread of the target.
    pub noise: Option<f64>,
    /// Where the hyperparameters come from.
    pub hyperparameters: Protocol,
    /// For "shared": how many training rows the exact GP learns from.
    pub learn_rows: NonZeroUsize,
    /// The library's learning options, which are keys of the same table.
    #[serde(skip)]
    pub learning: OptionTable,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            kernel: None,
            likelihood: None,
            mean: Mean::Constant,
            noise: None,
            hyperparameters: Protocol::Shared,
            learn_rows: const { NonZeroUsize::new(2000).unwrap() },
            learning: OptionTable::new(),
        }
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut learning = OptionTable::new();
        let model = Self::deserialize(OptionSplitter::new(deserializer, &list_learning_options(), &mut learning))?;
        Ok(Self { learning, ..model })
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = Self::serialize(self, serde_json::value::Serializer).map_err(serde::ser::Error::custom)?;
        to_stored_options(&self.learning, &STORED_LEARNING_OPTIONS)
            .into_iter()
            .for_each(|(key, value)| table[key] = value);
        table.serialize(serializer)
    }
}

fn list_learning_options() -> Vec<&'static OptionDescriptor> {
    LEARNING_OPTIONS.iter().map(|option| &option.descriptor).collect()
}

fn add_learning_options(schema: &mut Schema) {
    extend_schema(schema, &list_learning_options(), OptionDescriptor::describe, false);
}

/// The prior mean.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mean {
    /// Zero everywhere.
    Zero,
    /// One level.
    Constant,
    /// A linear function of the inputs.
    Linear,
}

/// Where the hyperparameters come from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Protocol {
    /// As written. Errors are then those of the approximation alone.
    #[serde(rename = "fixed")]
    Fixed,
    /// Learnt once, for all runs. Errors are then those of the approximation alone.
    #[serde(rename = "shared")]
    Shared,
    /// Each run learns its own, and its cost includes that.
    #[serde(rename = "own")]
    Own,
}
