//! Values that a config may write in a short or a long form.
//!
//! serde's `untagged` would lose the location and the cause of an error inside them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// A list, which may be written as its only item.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct List<T>(pub Vec<T>);

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Items(PhantomData))
    }
}

struct Items<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Items<T> {
    fn one<D: Deserializer<'de>>(item: D) -> Result<List<T>, D::Error> {
        Ok(List(vec![T::deserialize(item)?]))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = List<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one value or a list of them")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<List<T>, A::Error> {
        let items = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        if items.is_empty() { Err(A::Error::custom("the list is empty")) } else { Ok(List(items)) }
    }

    fn visit_map<A: MapAccess<'de>>(self, item: A) -> Result<List<T>, A::Error> {
        Self::one(MapAccessDeserializer::new(item))
    }

    fn visit_str<E: Error>(self, item: &str) -> Result<List<T>, E> {
        Self::one(item.into_deserializer())
    }

    fn visit_i64<E: Error>(self, item: i64) -> Result<List<T>, E> {
        Self::one(item.into_deserializer())
    }

    fn visit_u64<E: Error>(self, item: u64) -> Result<List<T>, E> {
        Self::one(item.into_deserializer())
    }

    fn visit_f64<E: Error>(self, item: f64) -> Result<List<T>, E> {
        Self::one(item.into_deserializer())
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("List_of_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [item, { "type": "array", "items": item, "minItems": 1 }] })
    }
}

/// A table, which may be written as just its `name`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Named<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrTable(PhantomData)).map(Self)
    }
}

struct NameOrTable<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for NameOrTable<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name, or a table such as { name = \"vfe\", select = \"greedy\" }")
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table))
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<T, E> {
        T::deserialize(toml::Table::from_iter([("name".to_owned(), name.into())])).map_err(E::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Named<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Name_or_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [super::method::describe_names(generator), generator.subschema_for::<T>()] })
    }
}
