//! Asks a type's `Deserialize` what it reads, to catch one that is not serde's own derive.
//!
//! `Deserialize_repr` reads a number and `DeserializeFromStr` a string, whatever the type's definition says.

use std::fmt;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::forward_to_deserialize_any;

use crate::json::JsonType;
use crate::schema::{Graph, Kind, NodeId};

/// Runs a type's `Deserialize`. With a name, it is given that name if it asks for a string.
pub type Deserialize = fn(Option<&str>) -> Result<(), Requested>;

/// [`Deserialize`] for `T`.
pub(crate) fn run_deserialize<T: DeserializeOwned>(name: Option<&str>) -> Result<(), Requested> {
    T::deserialize(TypeSpy(name)).map(drop)
}

/// The problem, if `deserialize` would refuse the values that fit `node`.
pub(super) fn mismatch(graph: &Graph, node: NodeId, deserialize: Deserialize) -> Option<String> {
    const FIX: &str = "say what JSON it reads with #[structured(as = Type)], or derive serde's own `Deserialize`";
    let Err(Requested(Some(json))) = deserialize(None) else { return None };
    match graph.kind(graph.route(node, json)) {
        Kind::Never => Some(format!("its `Deserialize` reads a {}, which its definition is not; {FIX}", json.name())),
        Kind::Enum(names) if json == JsonType::String => {
            let mut names = names.values.iter().filter_map(|name| name.as_str());
            let refused = names.find(|name| deserialize(Some(name)).is_err())?;
            Some(format!(
                "its `Deserialize` does not take the variant's name {refused:?}; rename the variant, or {FIX}"
            ))
        }
        _ => None,
    }
}

/// The kind of scalar that a `Deserialize` asked for. `None` for any other request, and for its own errors.
#[derive(Debug, thiserror::Error)]
#[error("there is no value to read")]
pub struct Requested(Option<JsonType>);

impl de::Error for Requested {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self(None)
    }
}

struct TypeSpy<'a>(Option<&'a str>);

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Requested> {
            Err(Requested(Some(JsonType::Number)))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for TypeSpy<'de> {
    type Error = Requested;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Requested> {
        Err(Requested(None))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Requested> {
        visitor.visit_borrowed_str(self.0.ok_or(Requested(Some(JsonType::String)))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Requested> {
        self.deserialize_str(visitor)
    }

    numbers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32 deserialize_f64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        bool char bytes byte_buf option unit unit_struct newtype_struct seq tuple tuple_struct map struct enum
        identifier ignored_any
    }
}
