//! A short digest of the JSON that a contract accepts.
//!
//! Users store fingerprints, so nothing here may depend on the platform, on a hash map's order, or on how a
//! library prints numbers.

use std::hash::Hasher;

use fnv::FnvHasher;
use foldhash::HashMap;
use serde_json::Value;

use crate::Contract;
use crate::contract::{Graph, Kind, NodeId, Precision};
use crate::reader::Identity;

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

pub(crate) fn fingerprint(contract: &Contract) -> String {
    let graph = contract.graph();
    let shape = digest(graph, graph.root, Detail::Shape);
    // A delegated keyword may refer to parts of the document that no node stands for.
    let source = contract.0.source.as_ref().filter(|_| !contract.is_native());
    format!("{:016x}", source.map_or(shape, |source| list([shape, schema(source)])))
}

/// The digest of all that a model is told of `contract`.
pub(crate) fn as_shown(contract: &Contract) -> u64 {
    list([text(contract.name()), digest(contract.graph(), contract.graph().root, Detail::Shown)])
}

/// The digest of `root` and all that it leads to.
pub(crate) fn digest(graph: &Graph, root: NodeId, detail: Detail) -> u64 {
    digests(graph, root, detail)[&root]
}

/// The digest of each node that `root` leads to, in one pass.
///
/// While a node is open, its entry is the digest of the way to it. That is what a cycle back to it adds.
pub(crate) fn digests(graph: &Graph, root: NodeId, detail: Detail) -> HashMap<NodeId, u64> {
    enum Step {
        Open(NodeId, u64),
        Close(NodeId, Vec<(u64, NodeId)>),
    }
    let mut known = HashMap::default();
    let mut steps = vec![Step::Open(root, text("root"))];
    while let Some(step) = steps.pop() {
        match step {
            Step::Open(id, _) if known.contains_key(&id) => {}
            Step::Open(id, way) => {
                known.insert(id, way);
                let kind = graph.kind(id);
                let edges = edges(kind);
                steps.push(Step::Close(id, edges.clone()));
                steps.extend(edges.into_iter().enumerate().map(|(at, (label, child))| match kind {
                    Kind::Ref(_) => Step::Open(child, way),
                    Kind::Union(_) => Step::Open(child, list([way, at as u64])),
                    _ => Step::Open(child, list([way, label])),
                }));
            }
            Step::Close(id, edges) => {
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
    list([text(name), set(kind.constraints().iter().map(|each| list([text(each.keyword), data(&each.value)])))])
}

fn with_notes(graph: &Graph, id: NodeId, shape: u64, detail: Detail) -> u64 {
    let notes = graph.notes(id);
    let mut parts: Vec<_> = notes.delegated.iter().map(|(name, value)| keyword(name, value)).collect();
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
fn schema(part: &Value) -> u64 {
    let is_prose =
        |name: &str, value: &Value| matches!(name, "description" | "title" | "$comment") && value.is_string();
    match part {
        Value::Object(members) => {
            set(members.iter().filter(|(name, value)| !is_prose(name, value)).map(|(name, value)| keyword(name, value)))
        }
        Value::Array(parts) => list(parts.iter().map(schema)),
        _ => data(part),
    }
}

fn keyword(name: &str, value: &Value) -> u64 {
    list([text(name), if matches!(name, "const" | "enum") { data(value) } else { schema(value) }])
}

pub(crate) fn data(value: &Value) -> u64 {
    fn digest(identity: &Identity<'_>) -> u64 {
        match identity {
            Identity::Null => 0,
            Identity::Boolean(boolean) => list([1, u64::from(*boolean)]),
            Identity::Integer(integer) => list([2, text(&integer.to_string())]),
            Identity::Fraction(bits) => list([3, *bits]),
            Identity::String(string) => list([4, text(string)]),
            Identity::Array(items) => list([5, list(items.iter().map(digest))]),
            Identity::Object(members) => {
                list([6, set(members.iter().map(|(key, value)| list([text(key), digest(value)])))])
            }
        }
    }
    digest(&Identity::of_value(value))
}

pub(crate) fn text(text: &str) -> u64 {
    bytes(text.as_bytes())
}

pub(crate) fn bytes(bytes: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

pub(crate) fn list(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = FnvHasher::default();
    parts.into_iter().for_each(|part| hasher.write(&part.to_le_bytes()));
    hasher.finish()
}

fn set(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.sort_unstable();
    list(parts)
}
