//! Keys that no schema names. JSON Schema allows them, but in a reply they mean that the model wrote something else
//! than the answer, such as the schema itself, or put a value under a name where nobody will look for it.

use crate::json::View;
use crate::reader::applicable::{Applicable, names};
use crate::reader::inspect::wording;
use crate::schema::{Finding, Graph, Kind, NodeId};

/// A finding for each key of `view` that none of the `schemas` names.
pub(super) fn unnamed<'a>(graph: &'a Graph, schemas: &'a Applicable, view: View<'a>) -> impl Iterator<Item = Finding> {
    let object = |id: &NodeId| if let Kind::Object(object) = graph.kind(*id) { Some(object) } else { None };
    let is_closed = |id| object(id).is_some_and(|object| object.is_implicitly_closed || object.extra == NodeId::NEVER);
    let is_checked = !schemas.is_incomplete && schemas.alternatives.iter().all(is_closed);
    let first = schemas.alternatives.first().and_then(object).filter(|_| is_checked);
    view.members().filter_map(move |(key, _)| {
        let first = first?;
        let mut objects = schemas.alternatives.iter().chain(&schemas.conditional).filter_map(object);
        if objects.any(|object| names(object, key)) {
            return None;
        }
        Some(Finding::at_key(view, key, "unknown_field", wording::only_these_fields(first)))
    })
}
