//! The keys of a table that come from option descriptors, beside the fields of its struct.
//!
//! serde's `flatten` would accept unknown keys, and lose the position of a mistake.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Bound;

use schemars::Schema;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::{Value, json};
use sparsegp::method::{OptionDescriptor, OptionKind};
use sparsegp::{Gp, OptionValue};

/// Options by name, as [`Gp::option`] takes them.
pub type OptionTable = BTreeMap<&'static str, OptionValue>;

/// Options that are given as lists, with the values of each.
pub type OptionLists = BTreeMap<&'static str, Vec<OptionValue>>;

/// `gp` with each of `options` set.
pub(crate) fn apply_options(gp: Gp, options: &OptionTable) -> sparsegp::Result<Gp> {
    options.iter().try_fold(gp, |gp, (name, value)| gp.option(name, value.clone()))
}

/// The options as result directories store them, where each of `stored_keys` is present, and null if it is unset.
pub(crate) fn to_stored_options(options: &OptionTable, stored_keys: &[&'static str]) -> BTreeMap<&'static str, Value> {
    let unset = stored_keys.iter().map(|&key| (key, Value::Null));
    unset.chain(options.iter().map(|(&name, value)| (name, json!(value)))).collect()
}

/// Adds a property to an object's schema for each option, with the description that `describe` gives it. If
/// `allows_lists`, it may also be a list of values.
pub(super) fn extend_schema(
    schema: &mut Schema,
    options: &[&OptionDescriptor],
    describe: fn(&OptionDescriptor) -> String,
    allows_lists: bool,
) {
    for option in options {
        let mut property = match option.kind {
            OptionKind::Flag | OptionKind::Boolean => json!({ "type": "boolean" }),
            OptionKind::Integer(min, usize::MAX) => json!({ "type": "integer", "minimum": min }),
            OptionKind::Integer(min, max) => json!({ "type": "integer", "minimum": min, "maximum": max }),
            OptionKind::Real(lower, upper) => {
                let mut property = json!({ "type": "number" });
                for (bound, [inclusive, exclusive]) in
                    [(lower, ["minimum", "exclusiveMinimum"]), (upper, ["maximum", "exclusiveMaximum"])]
                {
                    match bound {
                        Bound::Included(value) => property[inclusive] = value.into(),
                        Bound::Excluded(value) => property[exclusive] = value.into(),
                        Bound::Unbounded => {}
                    }
                }
                property
            }
            OptionKind::Choice(list_names) => json!({ "type": "string", "enum": list_names() }),
        };
        if allows_lists {
            property = json!({ "anyOf": [property, { "type": "array", "items": property, "minItems": 1 }] });
        }
        property["description"] = describe(option).into();
        schema.ensure_object()["properties"][option.name] = property;
    }
}

/// Deserializes a struct from `inner`, and diverts the keys of `descriptors` into `options`, or into `lists`.
pub(super) struct OptionSplitter<'a, T> {
    inner: T,
    descriptors: &'a [&'static OptionDescriptor],
    options: &'a mut OptionTable,
    lists: Option<&'a mut OptionLists>,
    fields: &'static [&'static str],
}

impl<'a, T> OptionSplitter<'a, T> {
    pub fn new(inner: T, descriptors: &'a [&'static OptionDescriptor], options: &'a mut OptionTable) -> Self {
        Self { inner, descriptors, options, lists: None, fields: &[] }
    }

    /// Accepts a list for any option.
    pub fn with_lists(self, lists: &'a mut OptionLists) -> Self {
        Self { lists: Some(lists), ..self }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for OptionSplitter<'_, D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        let Self { inner, descriptors, options, lists, .. } = self;
        inner.deserialize_map(OptionSplitter { inner: visitor, descriptors, options, lists, fields })
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for OptionSplitter<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        let Self { inner, descriptors, options, lists, fields } = self;
        inner.visit_map(OptionSplitter { inner: map, descriptors, options, lists, fields })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for OptionSplitter<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        let known: Vec<&str> = self.fields.iter().copied().chain(self.descriptors.iter().map(|it| it.name)).collect();
        while let Some(index) = self.inner.next_key_seed(KeySeed(&known))? {
            let Some(option) = index.checked_sub(self.fields.len()).map(|index| self.descriptors[index]) else {
                return seed.deserialize(known[index].into_deserializer()).map(Some);
            };
            match (
                self.inner.next_value_seed(ValueSeed { option, allows_list: self.lists.is_some() })?,
                &mut self.lists,
            ) {
                (values, Some(lists)) if values.len() > 1 => drop(lists.insert(option.name, values)),
                (values, _) => self.options.extend(values.into_iter().map(|value| (option.name, value))),
            }
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}

/// Reads a key as its index among the known ones.
struct KeySeed<'a>(&'a [&'static str]);

impl<'de> DeserializeSeed<'de> for KeySeed<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        let key = String::deserialize(deserializer)?;
        let unknown = || D::Error::custom(format!("unknown field `{key}`, expected one of `{}`", self.0.join("`, `")));
        self.0.iter().position(|known| *known == key).ok_or_else(unknown)
    }
}

/// Reads and validates one option's value, or its list of values.
struct ValueSeed {
    option: &'static OptionDescriptor,
    allows_list: bool,
}

impl<'de> DeserializeSeed<'de> for ValueSeed {
    type Value = Vec<OptionValue>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Vec<OptionValue>, D::Error> {
        let items = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(items) if self.allows_list => items,
            item => vec![item],
        };
        if items.is_empty() {
            return Err(D::Error::custom(format!("the list of `{}` is empty", self.option.name)));
        }
        let validate = |item| {
            let value = match item {
                toml::Value::Boolean(flag) => flag.into(),
                toml::Value::Integer(number) => {
                    usize::try_from(number).map_or((number as f64).into(), OptionValue::from)
                }
                toml::Value::Float(number) => number.into(),
                toml::Value::String(name) => OptionValue::Choice(name),
                other => OptionValue::Choice(other.to_string()),
            };
            self.option.validate(&value).map_err(D::Error::custom)
        };
        items.into_iter().map(validate).collect()
    }
}
