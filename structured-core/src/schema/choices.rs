//! Limits a field to values that are known only at run time.

use foldhash::HashSet;
use serde_json::Value;

use super::{Array, Enum, Field, Graph, Kind, NodeId, Nodes, Object, Presence, Schema, Union};
use crate::json::{Identity, JsonType};

/// The most keys that an error lists.
const MAX_LISTED_KEYS: usize = 20;

/// A copy of the schema's graph in which the field at `path`, such as `lines[].category`, is one of `values`.
///
/// Only the nodes on the way to it are copied, so other uses of the same types stay as they are.
pub(crate) fn with_choices(schema: &Schema, path: &str, values: &[Value]) -> Result<Graph, String> {
    let graph = &schema.graph;
    let mut narrower = Narrower {
        graph,
        is_derived: schema.is_derived,
        nodes: graph.nodes.clone(),
        values,
        fits: vec![false; values.len()],
        keys_there: Vec::new(),
        is_grounded: false,
    };
    let path = path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '['])).unwrap_or(path);
    let root = narrower.narrow(graph.root, path);
    let Narrower { nodes, fits, keys_there, is_grounded, .. } = narrower;
    match (root, fits.iter().position(|fits| !fits)) {
        (None, _) if keys_there.is_empty() => Err("that is no string or number of the contract".into()),
        (None, _) => Err(format!("the contract has no such field; there it has {}", keys_there.join(", "))),
        (Some(_), _) if is_grounded => Err("a grounded field cannot have choices too".into()),
        (Some(_), Some(position)) => Err(format!("the choice at index {position} does not fit that field")),
        (Some(NodeId::NEVER), None) => Err("there are no choices, and the field must have a value".into()),
        (Some(root), None) => Graph::new(nodes, root),
    }
}

/// Its methods give `None` where the rest of the path leads nowhere, and `NEVER` where no value is left.
struct Narrower<'a> {
    graph: &'a Graph,
    is_derived: bool,
    nodes: Nodes,
    values: &'a [Value],
    /// For each of them, whether some branch of the field takes it.
    fits: Vec<bool>,
    /// The keys of the object at which the path left the contract.
    keys_there: Vec<String>,
    is_grounded: bool,
}

impl Narrower<'_> {
    /// A narrowed copy of `id`.
    fn narrow(&mut self, id: NodeId, rest: &str) -> Option<NodeId> {
        let kind = match self.graph.kind(id) {
            Kind::Ref(target) => Kind::Ref(self.narrow(*target, rest)?),
            Kind::Union(union) => self.union(union, rest)?,
            Kind::Array(list) => self.list(list, rest)?,
            Kind::Object(object) => self.object(object, rest.strip_prefix('.').unwrap_or(rest))?,
            leaf @ (Kind::Text(_) | Kind::Number(_) | Kind::Enum(_) | Kind::Any) if rest.is_empty() => self.leaf(leaf),
            _ => return None,
        };
        if matches!(kind, Kind::Never | Kind::Ref(NodeId::NEVER)) {
            return Some(NodeId::NEVER);
        }
        let copy = self.nodes.add(kind);
        self.nodes[copy].notes = self.graph.nodes[id].notes.clone();
        // The copy is no longer the type of that name, and its examples may not be among the choices.
        let notes = &mut self.nodes[copy].notes;
        if notes.name.is_some() || !notes.examples.is_empty() {
            notes.name = None;
            notes.examples.clear();
        }
        Some(copy)
    }

    fn union(&mut self, union: &Union, rest: &str) -> Option<Kind> {
        let narrowed = Vec::from_iter(union.branches.iter().map(|branch| self.narrow(*branch, rest)));
        narrowed.iter().flatten().next()?;
        let branches = narrowed.iter().zip(&union.branches).map(|(new, old)| new.unwrap_or(*old));
        let branches = Vec::from_iter(branches.filter(|branch| *branch != NodeId::NEVER));
        Some(match branches[..] {
            [] => Kind::Never,
            [only] => Kind::Ref(only),
            _ => Kind::Union(Box::new(Union {
                tolerated: union.tolerated.min(branches.len()),
                branches,
                ..union.clone()
            })),
        })
    }

    fn list(&mut self, list: &Array, rest: &str) -> Option<Kind> {
        // A list of choices may be named without its brackets.
        let is_named = rest.is_empty() && !self.graph.allows(list.items, JsonType::Array);
        let mut list = list.clone();
        match self.narrow(list.items, if is_named { rest } else { rest.strip_prefix("[]")? })? {
            NodeId::NEVER if list.length.min > 0 => return Some(Kind::Never),
            NodeId::NEVER => list.length.max = 0,
            items => list.items = items,
        }
        Some(Kind::Array(list))
    }

    fn object(&mut self, object: &Object, rest: &str) -> Option<Kind> {
        let after = |key: &str| rest.strip_prefix(key).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
        let mut object = object.clone();
        if let Some((rest, field)) = object.fields.iter_mut().find_map(|field| Some((after(&field.name)?, field))) {
            let has_stray_default = self.has_stray_default(field);
            field.node = self.narrow(field.node, rest)?;
            if has_stray_default {
                field.presence = Presence::Required;
            }
            if field.node == NodeId::NEVER {
                return Some(if field.is_required() { Kind::Never } else { Kind::Object(object) });
            }
            if has_stray_default {
                self.nodes[field.node].notes.default = None;
            }
        } else if let Some(rest) = after("*") {
            match self.narrow(object.extra, rest)? {
                NodeId::NEVER if object.size.min > 0 => return Some(Kind::Never),
                NodeId::NEVER if object.fields.is_empty() => object.size.max = 0,
                extra => object.extra = extra,
            }
        } else {
            let keys = object.fields.iter().take(MAX_LISTED_KEYS).filter(|_| !rest.is_empty());
            self.keys_there = keys.map(|field| format!("`{}`", field.name)).collect();
            return None;
        }
        Some(Kind::Object(object))
    }

    /// Whether serde would fill the absent `field` with something that may not be among the choices.
    fn has_stray_default(&self, field: &Field) -> bool {
        let is_harmless = |default: &Value| match default {
            Value::Null => true,
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            scalar => self.values.contains(scalar),
        };
        let default = self.graph.notes(field.node).default.as_deref();
        self.is_derived && field.presence == Presence::Optional && !default.is_some_and(is_harmless)
    }

    /// The enum of the values that `kind` takes.
    fn leaf(&mut self, kind: &Kind) -> Kind {
        self.is_grounded |= kind.is_grounded();
        let mut values = Vec::new();
        let mut seen = HashSet::default();
        for (value, fits) in self.values.iter().zip(&mut self.fits) {
            let identity = match (kind, value) {
                (Kind::Text(text), Value::String(string)) => Identity::String(text.normalise(string)),
                _ => Identity::of_value(value),
            };
            let is_taken = match kind {
                Kind::Any => value.is_string() || value.is_number(),
                Kind::Enum(choices) => choices.has(&identity),
                _ => kind.accepts_scalar(value),
            };
            *fits |= is_taken;
            let value = if let Identity::String(string) = identity { string.into() } else { value.clone() };
            values.extend((is_taken && seen.insert(identity)).then_some(value));
        }
        let trim = matches!(kind, Kind::Text(text) if text.trim) || matches!(kind, Kind::Enum(choices) if choices.trim);
        let is_nullable =
            matches!(kind, Kind::Any) || matches!(kind, Kind::Enum(choices) if choices.values.contains(&Value::Null));
        values.extend(is_nullable.then_some(Value::Null));
        if values.is_empty() { Kind::Never } else { Kind::Enum(Enum { trim, ..Enum::new(values) }) }
    }
}
