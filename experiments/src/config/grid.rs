//! The `[sweep]` table.

use std::num::NonZeroUsize;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use sparsegp::{AnyLikelihood, Method};

use super::{List, MethodEntry, Named};

/// The `[sweep]` table.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grid {
    /// Inducing points, features or subset rows. Default: doubling from 16 up to n/4, at most 2048. Beside such
    /// methods, the neighbors of vecchia double from 4 to 256 unless its own table lists them.
    pub m: Option<List<NonZeroUsize>>,
    /// Numbers of training rows; the smaller sets are part of the larger. Default: all training rows.
    pub n: Option<List<NonZeroUsize>>,
    /// Methods by name, or as tables with options and a label. A list for an option runs each of its values.
    pub methods: List<Named<MethodEntry>>,
    /// Stop an approximation whose fit takes longer than this, and record that it did.
    pub budget_seconds: Option<f64>,
    /// Leave out runs that would need more memory than this. Default: what the machine has free.
    pub memory_gb: Option<f64>,
    /// Whether to run the exact GP. Without it, no error against it can be measured.
    pub exact: bool,
    /// Whether each run is scored on the test rows as it learns, outside the clock, for traces.csv and training curves.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trace: bool,
    /// How the exact GP is computed where its n x n matrix does not fit, or what stands for it under other
    /// likelihoods. Default: "exact"; under others "ep", or "nuts" where that does not apply. A table gives it options.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_baseline")]
    #[schemars(schema_with = "describe_baselines")]
    pub baseline: Option<Named<MethodEntry>>,
}

impl Grid {
    /// The methods of a sweep that names none. Those that use every row come first, and are left out under the
    /// Gaussian likelihood, where they equal the baseline.
    pub(crate) fn list_default_methods(likelihood: &AnyLikelihood) -> List<Named<MethodEntry>> {
        let is_default = |method: &Method| {
            method.descriptor().is_sweep_default
                && method.check_likelihood(likelihood).is_ok()
                && (method.has_size() || !likelihood.is_gaussian())
        };
        let mut methods: Vec<Method> = Method::list_concrete().filter(is_default).collect();
        methods.sort_by_key(|method| method.has_size());
        List(methods.iter().map(|method| Named(MethodEntry::named(method.name()))).collect())
    }

    /// The methods that can be the baseline: those that use every row.
    pub(crate) fn list_baselines() -> Vec<&'static str> {
        Method::list_names(|descriptor| descriptor.sweep_grid().is_none())
    }
}

impl Default for Grid {
    fn default() -> Self {
        let methods = Self::list_default_methods(&AnyLikelihood::default());
        Self {
            m: None,
            n: None,
            methods,
            budget_seconds: None,
            memory_gb: None,
            exact: true,
            trace: false,
            baseline: None,
        }
    }
}

/// A baseline without options is stored as its name.
fn serialize_baseline<S: Serializer>(baseline: &Option<Named<MethodEntry>>, serializer: S) -> Result<S::Ok, S::Error> {
    match baseline {
        Some(Named(entry)) if entry.options.is_empty() && entry.label.is_none() => entry.name.serialize(serializer),
        _ => baseline.serialize(serializer),
    }
}

fn describe_baselines(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "anyOf": [{ "enum": Grid::list_baselines() }, generator.subschema_for::<MethodEntry>()] })
}
