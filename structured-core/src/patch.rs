//! A field of an update, where leaving alone differs from clearing.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

/// What an update does to one field: an absent key keeps it, `null` clears it, and a value sets it.
///
/// To serialise one, add `#[serde(skip_serializing_if = "Patch::is_keep")]`. Without that, `Keep` is an
/// error rather than a `null` that would clear the field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Patch<T> {
    /// Leave the field alone.
    #[default]
    Keep,
    /// Remove its value.
    Clear,
    /// Give it this value.
    Set(T),
}

impl<T> Patch<T> {
    /// Whether the field is left alone.
    pub fn is_keep(&self) -> bool {
        matches!(self, Self::Keep)
    }

    /// Applies the update to `field`.
    pub fn apply(self, field: &mut Option<T>) {
        match self {
            Self::Keep => {}
            Self::Clear => *field = None,
            Self::Set(value) => *field = Some(value),
        }
    }
}

impl<T: Serialize> Serialize for Patch<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Keep => Err(ser::Error::custom(
                "`Patch::Keep` has no JSON form: add #[serde(skip_serializing_if = \"Patch::is_keep\")] to the field",
            )),
            Self::Clear => serializer.serialize_none(),
            Self::Set(value) => serializer.serialize_some(value),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for an option, serde presents a missing field as null. Asked for a newtype, it fails
        // without calling the visitor, which a present value never does. That tells the two apart.
        let present = Cell::new(false);
        match deserializer.deserialize_newtype_struct("Patch", Present(&present, PhantomData)) {
            Err(error) if !present.get() && is_missing_field(&error) => Ok(Self::Keep),
            result => result,
        }
    }
}

/// Keeps a format that has no newtypes from turning every value into `Keep`.
fn is_missing_field(error: &impl de::Error) -> bool {
    error.to_string().contains("missing field")
}

struct Present<'a, T>(&'a Cell<bool>, PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Present<'_, T> {
    type Value = Patch<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Patch<T>, D::Error> {
        self.0.set(true);
        Ok(Option::deserialize(deserializer)?.map_or(Patch::Clear, Patch::Set))
    }
}
