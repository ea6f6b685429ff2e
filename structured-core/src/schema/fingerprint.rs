//! A short digest of the JSON that a contract accepts.
//!
//! Users store fingerprints, so what goes into one must never change.

use foldhash::HashMap;
use serde_json::Value;

use super::{GROUNDED, Graph, Kind, NodeId, Precision, Schema};
use crate::json::digest::{data, list, set, text};

/// What a digest covers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Only what decides a verdict.
    Shape,
    /// What a model is shown too: descriptions, examples, defaults and the order of fields.
    Shown,
    /// Names, descriptions and the names of rules too.
    Everything,
}

pub(crate) fn fingerprint(schema: &Schema) -> String {
    let graph = &schema.graph;
    let shape = digest(graph, graph.root, Detail::Shape);
    // A delegated keyword may refer to parts of the document that no node stands for.
    let source = schema.source.as_ref().filter(|_| !schema.is_native());
    format!("{:016x}", source.map_or(shape, |source| list([shape, subschema(source)])))
}

/// The digest of all that a model is told of `contract`.
pub(crate) fn as_shown(schema: &Schema) -> u64 {
    list([text(&schema.name), digest(&schema.graph, schema.graph.root, Detail::Shown)])
}

/// The digest of `root` and all that it leads to.
pub(crate) fn digest(graph: &Graph, root: NodeId, detail: Detail) -> u64 {
    digests(graph, root, detail)[&root]
}

/// The digest of each node that `root` leads to, in one pass.
///
/// While a node is open, its entry is the digest of the route to it, which stands in for it in a cycle.
pub(crate) fn digests(graph: &Graph, root: NodeId, detail: Detail) -> HashMap<NodeId, u64> {
    enum Visit {
        Open(NodeId, u64),
        Close(NodeId, Vec<(u64, NodeId)>),
    }
    let mut known = HashMap::default();
    let mut stack = vec![Visit::Open(root, text("root"))];
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Open(id, _) if known.contains_key(&id) => {}
            Visit::Open(id, route) => {
                known.insert(id, route);
                let kind = graph.kind(id);
                let edges = edges(kind);
                stack.push(Visit::Close(id, edges.clone()));
                stack.extend(edges.into_iter().enumerate().map(|(at, (label, child))| match kind {
                    Kind::Ref(_) => Visit::Open(child, route),
                    Kind::Union(_) => Visit::Open(child, list([route, at as u64])),
                    _ => Visit::Open(child, list([route, label])),
                }));
            }
            Visit::Close(id, edges) => {
                let shape = match graph.kind(id) {
                    Kind::Ref(target) => known[target],
                    kind => list([own(kind), set(edges.iter().map(|(label, child)| list([*label, known[child]])))]),
                };
                known.insert(id, with_notes(graph, id, shape, detail));
            }
        }
    }
    known
}

/// The children of a node, each with the digest of its role, in an order that reordering fields does not change.
fn edges(kind: &Kind) -> Vec<(u64, NodeId)> {
    let mut edges: Vec<_> = match kind {
        Kind::Object(object) => {
            let role = |role, name| list([text(role), text(name)]);
            let presence = |is_required| if is_required { "required" } else { "optional" };
            let fields =
                object.fields.iter().map(|field| (role(presence(field.is_required()), &field.name), field.node));
            let patterns = object.patterns.iter().map(|(pattern, node)| (role("pattern", pattern.source()), *node));
            fields.chain(patterns).chain([(text("extra"), object.extra), (text("keys"), object.keys)]).collect()
        }
        Kind::Array(_) => (0..).zip(kind.children()).collect(),
        _ => kind.children().into_iter().map(|child| (0, child)).collect(),
    };
    edges.sort_by_key(|(label, _)| *label);
    edges
}

/// A node apart from its children.
fn own(kind: &Kind) -> u64 {
    let name = match kind {
        Kind::Any | Kind::Ref(_) => "any",
        Kind::Never => "never",
        Kind::Null => "null",
        Kind::Boolean => "boolean",
        Kind::Number(number) => match number.precision {
            Precision::Integer if number.needs_plain_digits => "plain integer",
            Precision::Integer => "integer",
            Precision::Json | Precision::Float => "number",
            Precision::Decimal => "decimal",
        },
        Kind::Text(text) if text.trim => "trimmed string",
        Kind::Text(_) => "string",
        Kind::Enum(choices) => return list([text("enum"), set(choices.values.iter().map(data))]),
        Kind::Array(_) => "array",
        Kind::Object(_) => "object",
        Kind::Union(union) if union.exclusive => "oneOf",
        Kind::Union(_) => "anyOf",
    };
    // Grounding does not change which stored values are valid.
    let constraints = kind.constraints().into_iter().filter(|each| each.keyword != GROUNDED);
    list([text(name), set(constraints.map(|each| list([text(each.keyword), data(&each.value)])))])
}

fn with_notes(graph: &Graph, id: NodeId, shape: u64, detail: Detail) -> u64 {
    let notes = graph.notes(id);
    let mut parts: Vec<_> = notes.delegated.iter().map(|(name, value)| keyword(name, value)).collect();
    if detail != Detail::Shape && graph.kind(id).is_grounded() {
        parts.push(text(GROUNDED));
    }
    if detail == Detail::Shown {
        parts.extend(notes.description.text().map(|words| text(&words)));
        parts.extend(notes.examples.iter().map(|example| list([text("example"), data(example)])));
        parts.extend(notes.default.iter().map(|default| list([text("default"), data(default)])));
        if let Kind::Object(object) = graph.kind(id) {
            parts.push(list(object.fields.iter().map(|field| text(&field.name))));
        }
    }
    if detail == Detail::Everything {
        parts.extend(notes.name.iter().chain(&notes.description.text()).chain(&notes.rules).map(|words| text(words)));
    }
    if parts.is_empty() { shape } else { list([shape, set(parts)]) }
}

/// Part of a JSON Schema, without its prose.
fn subschema(part: &Value) -> u64 {
    let is_prose =
        |name: &str, value: &Value| matches!(name, "description" | "title" | "$comment") && value.is_string();
    match part {
        Value::Object(members) => {
            set(members.iter().filter(|(name, value)| !is_prose(name, value)).map(|(name, value)| keyword(name, value)))
        }
        Value::Array(parts) => list(parts.iter().map(subschema)),
        _ => data(part),
    }
}

fn keyword(name: &str, value: &Value) -> u64 {
    list([text(name), if matches!(name, "const" | "enum") { data(value) } else { subschema(value) }])
}
