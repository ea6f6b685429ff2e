//! A request's body as a tree that borrows the prompt and the schema, so that they are copied only once.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use structured_core::provider::{Fault, ProviderError};

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Json<'a> {
    /// Left out of the object or list that holds it.
    Absent,
    Text(Cow<'a, str>),
    Value(Cow<'a, Value>),
    List(Vec<Json<'a>>),
    #[serde(serialize_with = "present_fields")]
    Object(Vec<(&'static str, Json<'a>)>),
}

/// A JSON object. A field whose value is `None` is left out.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        $crate::wire::json::Json::Object(vec![$(($key, $value.into())),*])
    };
}
pub(super) use object;

impl Json<'_> {
    fn is_present(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// Leaves out an empty text or list, or an object with no fields.
    pub fn unless_empty(self) -> Self {
        match &self {
            Self::Text(text) if text.trim().is_empty() => Self::Absent,
            Self::List(items) if items.is_empty() => Self::Absent,
            Self::Object(fields) if !fields.iter().any(|(_, value)| value.is_present()) => Self::Absent,
            _ => self,
        }
    }

    /// The bytes to send, with each set of extra fields merged in.
    pub fn encode(&self, extra_fields: &[&Map<String, Value>]) -> Result<Vec<u8>, ProviderError> {
        let bytes = if extra_fields.iter().all(|fields| fields.is_empty()) {
            serde_json::to_vec(self)
        } else {
            serde_json::to_value(self).and_then(serde_json::from_value).and_then(|mut body| {
                for fields in extra_fields {
                    merge(&mut body, fields);
                }
                serde_json::to_vec(&body)
            })
        };
        bytes.map_err(|error| {
            ProviderError::new(Fault::BadRequest, "the request cannot be written as JSON")
                .with_detail(error.to_string())
        })
    }
}

fn merge(body: &mut Map<String, Value>, extra_fields: &Map<String, Value>) {
    for (name, extra) in extra_fields {
        match (body.get_mut(name), extra) {
            (Some(Value::Object(own)), Value::Object(extra)) => merge(own, extra),
            (_, Value::Null) => {
                body.shift_remove(name);
            }
            _ => {
                body.insert(name.clone(), extra.clone());
            }
        }
    }
}

fn present_fields<S: Serializer>(fields: &[(&'static str, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().filter(|(_, value)| value.is_present()).map(|(key, value)| (key, value)))
}

macro_rules! json_from {
    ($($source:ty => $convert:expr;)*) => {$(
        impl<'a> From<$source> for Json<'a> {
            fn from(source: $source) -> Self {
                let convert: fn($source) -> Self = $convert;
                convert(source)
            }
        }
    )*};
}

json_from! {
    &'a str => |text| Json::Text(text.into());
    &'a String => |text| Json::Text(text.into());
    String => |text| Json::Text(text.into());
    &'a Value => |value| Json::Value(Cow::Borrowed(value));
    Value => |value| Json::Value(Cow::Owned(value));
    bool => |flag| Value::from(flag).into();
    u32 => |number| Value::from(number).into();
    f64 => |number| Value::from(number).into();
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

impl<'a, T: Into<Json<'a>>, const N: usize> From<[T; N]> for Json<'a> {
    fn from(items: [T; N]) -> Self {
        items.into_iter().collect()
    }
}

impl<'a, T: Into<Json<'a>>> FromIterator<T> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).filter(Json::is_present).collect())
    }
}
