//! Keys that no schema names. JSON Schema allows them, but in a reply they mean that the model wrote something else
//! than the answer, such as the schema itself, or put a value under a name where nobody will look for it.

use std::sync::Arc;

use super::Applicable;
use crate::json::View;
use crate::reader::inspect::wording;
use crate::schema::{Finding, Graph, Kind, NodeId, Notes, Object};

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

fn names(object: &Object, key: &str) -> bool {
    let is_dependency =
        |(first, others): &(Arc<str>, Vec<Arc<str>>)| others.iter().chain([first]).any(|name| **name == *key);
    object.field(key).is_some()
        || object.patterns.iter().any(|(pattern, _)| pattern.is_match(key))
        || !matches!(object.extra, NodeId::ANY | NodeId::NEVER)
        || object.dependencies.iter().any(is_dependency)
}

/// The nodes that `kind` has for the value of `key`. None if it has nothing to say about that key.
pub(super) fn member(kind: &Kind, key: &str) -> Vec<NodeId> {
    match kind {
        Kind::Object(object) => match object.field(key) {
            Some(field) => vec![field.node],
            None if object.is_implicitly_closed && !names(object, key) => Vec::new(),
            None => object.undeclared(key).collect(),
        },
        _ => vec![NodeId::ANY],
    }
}

/// Whether a delegated keyword brings in subschemas, or says itself which other keys are allowed.
pub(super) fn hides_schemas(notes: &Notes) -> bool {
    const HIDING: &[&str] = &[
        "$ref",
        "$dynamicRef",
        "$recursiveRef",
        "contains",
        "additionalProperties",
        "patternProperties",
        "unevaluatedItems",
        "unevaluatedProperties",
    ];
    notes.delegated.iter().any(|(keyword, _)| HIDING.contains(&&**keyword))
}
