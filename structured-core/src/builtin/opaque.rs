//! Another crate's type as a whole answer.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::output::StructuredOutput;
use crate::reader::Partial;
use crate::rules::Rules;
use crate::schema::{Kind, NodeId, Nodes, Presence};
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

#[diagnostic::do_not_recommend]
impl<T: JsonSchema + 'static> Shape for Opaque<T> {
    type Unfinished = Value;

    fn node(builder: &mut Builder) -> NodeId {
        let id = shape::opaque::<T>(builder);
        for node in builder.nodes.reachable(id) {
            mark_options(&mut builder.nodes, node);
        }
        builder.nodes[id].notes.name = Some(T::schema_name().into());
        id
    }

    fn unfinished(partial: Partial<'_>) -> Option<Value> {
        Value::unfinished(partial)
    }
}

/// A key that may be absent or null, and has no default, is an `Option`. The model need not tell the two apart.
fn mark_options(nodes: &mut Nodes, id: NodeId) {
    let Kind::Object(mut object) = nodes[id].kind.clone() else { return };
    for field in object.fields.iter_mut().filter(|field| field.presence == Presence::Optional) {
        let is_null = |branch: &NodeId| matches!(nodes[*branch].kind, Kind::Null);
        let node = &nodes[field.node];
        if node.notes.default.is_none()
            && matches!(&node.kind, Kind::Union(union) if union.branches.iter().any(is_null))
        {
            field.presence = Presence::Nullish;
        }
    }
    nodes[id].kind = Kind::Object(object);
}

impl<T, C: ?Sized> Rules<C> for Opaque<T> {}

impl<T: JsonSchema + DeserializeOwned + 'static> StructuredOutput for Opaque<T> {}
