//! An entry of `methods`, or the `baseline`.

use std::num::NonZeroUsize;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use sparsegp::{Method, OptionValue};

use super::List;
use super::options::{OptionLists, OptionSplitter, OptionTable, extend_schema, to_stored_options};
use crate::error::{self, ensure};

/// The options that a manifest stores for every method, set or not.
const STORED_OPTIONS: [&str; 7] = ["select", "z", "frequencies", "power", "batch", "epochs", "draws"];
/// The most variants that the lists of one entry may expand to.
const MAX_VARIANTS: usize = 1000;

/// A method with its options.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "MethodEntry", transform = add_method_options)]
pub struct MethodEntry {
    /// The method.
    #[schemars(schema_with = "describe_names")]
    pub name: String,
    /// What results call it. Default: its name and options.
    pub label: Option<String>,
    /// Its own m, in place of the sweep's.
    pub m: Option<List<NonZeroUsize>>,
    /// The options of the method's descriptor, which are keys of the same table.
    #[serde(skip)]
    pub options: OptionTable,
    /// The options that are given as lists. Each combination of their values is a variant of the method.
    #[serde(skip)]
    pub option_lists: OptionLists,
}

impl MethodEntry {
    /// The method with its default options.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// The library's method of this name, if a sweep can run it. `auto` would hide which one ran.
    pub fn find_builtin(&self) -> Option<Method> {
        self.name.parse().ok().filter(|method| Method::list_concrete().any(|concrete| concrete == *method))
    }

    /// An entry without lists for each variant. If this has a `label`, theirs add the listed values to it.
    pub(crate) fn list_variants(&self) -> error::Result<Vec<Self>> {
        let count = self.option_lists.values().fold(1_usize, |count, values| count.saturating_mul(values.len()));
        ensure!(
            count <= MAX_VARIANTS,
            Config,
            "the lists of \"{}\" give {count} variants, and the limit is {MAX_VARIANTS}",
            self.name
        );
        let mut variants = vec![Self { option_lists: OptionLists::new(), ..self.clone() }];
        for option in Method::list_options() {
            let Some(values) = self.option_lists.get(option.name) else { continue };
            let set_value = |mut variant: Self, value: &OptionValue| {
                variant.options.insert(option.name, value.clone());
                Self {
                    label: variant.label.map(|label| format!("{label}, {}", (option.format_label)(value))),
                    ..variant
                }
            };
            let pairs = variants.iter().flat_map(|variant| values.iter().map(move |value| (variant, value)));
            variants = pairs.map(|(variant, value)| set_value(variant.clone(), value)).collect();
        }
        Ok(variants)
    }
}

impl<'de> Deserialize<'de> for MethodEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (mut options, mut option_lists, descriptors) =
            (OptionTable::new(), OptionLists::new(), Method::list_options());
        let entry = Self::deserialize(
            OptionSplitter::new(deserializer, &descriptors, &mut options).with_lists(&mut option_lists),
        )?;
        Ok(Self { options, option_lists, ..entry })
    }
}

impl Serialize for MethodEntry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut table = to_stored_options(&self.options, &STORED_OPTIONS);
        table.extend(self.option_lists.iter().map(|(&name, values)| (name, json!(values))));
        table.extend([("name", json!(self.name)), ("label", json!(self.label)), ("m", json!(self.m))]);
        table.serialize(serializer)
    }
}

fn add_method_options(schema: &mut Schema) {
    extend_schema(schema, &Method::list_options(), |option| Method::describe_option(option.name), true);
}

/// Users' own methods may have any name, so the library's are only suggested.
pub(super) fn describe_names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "anyOf": [{ "enum": Method::list_names(|_| true) }, { "type": "string" }] })
}
