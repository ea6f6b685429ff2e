//! Numbers with the digits that the text has, which a float may lose.

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Tag, View};

/// A finished value that serialises to JSON with each number as it was written.
pub(crate) struct AsWritten<'a>(pub View<'a>);

impl Serialize for AsWritten<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let view = self.0;
        match (view.token().tag, view.string()) {
            (Tag::Array, _) => serializer.collect_seq(view.items().map(Self)),
            (Tag::Object, _) => serializer.collect_map(view.members().map(|(key, value)| (key, Self(value)))),
            (Tag::Float | Tag::Huge, _) => {
                serde_json::from_str::<&RawValue>(view.literal()).map_err(S::Error::custom)?.serialize(serializer)
            }
            (_, Some(text)) => serializer.serialize_str(text),
            _ => view.to_value().serialize(serializer),
        }
    }
}
