//! Reformats JSON, and keeps each number as it was written.

use indexmap::IndexMap;
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use structured_core::StructuredOutput;

/// A value as compact JSON. `serde_json::Value` would round a long number.
pub type Json = Box<RawValue>;

/// Strict JSON: a repeated key is refused, where `serde_json` would guess.
pub fn parse(text: &str) -> Result<Json, String> {
    let mut reader = serde_json::Value::reader();
    reader.push(text.as_bytes()).and_then(|()| reader.verdict()).map_err(|error| error.explain())?;
    serde_json::from_str(text).and_then(|json| to_raw_value(&Reformatted(json))).map_err(|error| error.to_string())
}

pub fn pretty(json: &RawValue) -> String {
    serde_json::to_string_pretty(&Reformatted(json)).unwrap_or_else(|_| json.get().into())
}

/// Leaves the white space to the serializer.
struct Reformatted<'a>(&'a RawValue);

impl Serialize for Reformatted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.0.get();
        if json.starts_with('{') {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(json).map_err(S::Error::custom)?;
            serializer.collect_map(members.into_iter().map(|(key, value)| (key, Self(value))))
        } else if json.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(json).map_err(S::Error::custom)?;
            serializer.collect_seq(items.into_iter().map(Self))
        } else {
            self.0.serialize(serializer)
        }
    }
}
