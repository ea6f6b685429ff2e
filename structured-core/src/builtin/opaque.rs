//! Another crate's type as a whole answer.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::StructuredOutput;
use crate::reader::Partial;
use crate::rules::Rules;
use crate::schema::NodeId;
use crate::shape::{self, Builder, Shape};

/// Makes a [`StructuredOutput`] of any type that has schemars' `JsonSchema` and serde's `Deserialize`.
///
/// ```
/// use std::ops::Range;
/// use structured_core::{Opaque, StructuredOutput};
///
/// let Opaque(pages) = Opaque::<Range<u8>>::from_json(r#"{"start": 3, "end": 7}"#)?;
/// assert_eq!(pages, 3..7);
/// # Ok::<(), structured_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Opaque<T>(pub T);

impl<T: JsonSchema + 'static> Shape for Opaque<T> {
    type Unfinished = Value;

    fn node(builder: &mut Builder) -> NodeId {
        let id = shape::opaque::<T>(builder);
        builder.nodes[id].notes.name = Some(T::schema_name().into());
        id
    }

    fn unfinished(partial: Partial<'_>) -> Option<Value> {
        Value::unfinished(partial)
    }
}

impl<T, C: ?Sized> Rules<C> for Opaque<T> {}

impl<T: JsonSchema + DeserializeOwned + 'static> StructuredOutput for Opaque<T> {}
