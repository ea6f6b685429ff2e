//! The JSON around an answer, read leniently.
//!
//! Compatible servers and proxies differ in the types of nearly every field, which must not cost a good answer. So a
//! field that is missing or of another type reads as empty. The answer itself is passed on as text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// Kept as text. The first three may be the answer, whose repeated keys and long numbers must reach the reader. The
/// others are passed on whole, or are large and seldom needed.
const RAW_KEYS: &[&str] =
    &["arguments", "args", "input", "error", "reasoning_details", "extra_content", "schema", "tools", "logprobs"];

/// A response, an event, or any part of one.
pub(crate) enum ResponseJson<'a> {
    Absent,
    Null,
    Boolean(bool),
    Number(f64),
    Text(Cow<'a, str>),
    List(Vec<ResponseJson<'a>>),
    Object(Vec<(ResponseJson<'a>, ResponseJson<'a>)>),
    Raw(&'a RawValue),
}

impl<'a> ResponseJson<'a> {
    pub fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// A string, or else an empty one.
    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true)) || self.text() == "true"
    }

    /// A number, however it is spelt.
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { self.text().trim().parse().ok() }
    }

    /// A whole number of 0 or more.
    pub fn count(&self) -> Option<u64> {
        self.number().filter(|number| *number >= 0.0).map(|number| number as u64)
    }

    /// An id or a name, which some servers send as a number.
    pub fn identifier(&self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            other => other.text().into(),
        }
    }

    /// The items of a list. A lone object counts as a list of one.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Object(members) if !members.is_empty() => std::slice::from_ref(self),
            _ => &[],
        }
    }

    /// The JSON text under one of [`RAW_KEYS`], unless it is null.
    pub fn raw(&self) -> Option<&'a str> {
        if let Self::Raw(raw) = self { Some(raw.get()).filter(|json| *json != "null") } else { None }
    }

    /// [`Self::raw`] as a `Value`, unless it is empty, like `false`, `""` and `{}`.
    pub fn value(&self) -> Option<Value> {
        let is_empty = |value: &Value| match value {
            Value::Object(members) => members.values().all(|member| member.is_null() || member == ""),
            other => other == false || other == "" || other.as_array().is_some_and(Vec::is_empty),
        };
        serde_json::from_str(self.raw()?).ok().filter(|value| !is_empty(value))
    }
}

impl<'a> Index<&str> for ResponseJson<'a> {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let members = if let Self::Object(members) = self { &members[..] } else { &[] };
        members.iter().find(|(name, _)| name.text() == key).map_or(&Self::Absent, |(_, value)| value)
    }
}

impl<'a> Deserialize<'a> for ResponseJson<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ResponseVisitor)
    }
}

struct ResponseVisitor;

impl<'a> Visitor<'a> for ResponseVisitor {
    type Value = ResponseJson<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Boolean(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Number(number))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<ResponseJson<'a>, E> {
        Ok(ResponseJson::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<ResponseJson<'a>, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(ResponseJson::List)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<ResponseJson<'a>, A::Error> {
        let mut members = Vec::new();
        while let Some(key) = map.next_key::<ResponseJson>()? {
            let value =
                if RAW_KEYS.contains(&key.text()) { ResponseJson::Raw(map.next_value()?) } else { map.next_value()? };
            members.push((key, value));
        }
        Ok(ResponseJson::Object(members))
    }
}
