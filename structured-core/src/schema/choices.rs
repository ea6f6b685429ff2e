//! Limits a field to values that are known only at run time.

use foldhash::HashSet;
use serde_json::Value;

use super::{Enum, Graph, Kind, NodeId, Nodes, Text};
use crate::json::{Identity, JsonType};

/// The most keys that an error lists.
const MAX_LISTED_KEYS: usize = 20;

/// A copy of `graph` in which the field at `path`, such as `lines[].category`, is one of `values`.
///
/// Only the nodes on the way to it are copied, so other uses of the same types stay as they are.
pub(crate) fn with_choices(graph: &Graph, path: &str, values: &[Value]) -> Result<Graph, String> {
    let mut narrower = Narrower { graph, nodes: graph.nodes.clone(), values, keys_there: Vec::new() };
    let path = path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '['])).unwrap_or(path);
    match narrower.narrow(graph.root, path)? {
        Some(root) => Graph::new(narrower.nodes, root),
        None if narrower.keys_there.is_empty() => Err("that is no string or number of the contract".into()),
        None => Err(format!("the contract has no such field; there it has {}", narrower.keys_there.join(", "))),
    }
}

struct Narrower<'a> {
    graph: &'a Graph,
    nodes: Nodes,
    values: &'a [Value],
    /// The keys of the object at which the path left the contract.
    keys_there: Vec<String>,
}

impl Narrower<'_> {
    /// A narrowed copy of `id`, or `None` if the `rest` of the path leads nowhere from it.
    fn narrow(&mut self, id: NodeId, rest: &str) -> Result<Option<NodeId>, String> {
        if rest.is_empty() && !self.is_list(id) {
            return self.field(id);
        }
        let mut node = self.graph.nodes[id].clone();
        let mut is_found = false;
        let mut follow = |narrower: &mut Self, child: &mut NodeId, rest: &str| {
            let narrowed = narrower.narrow(*child, rest)?;
            is_found |= narrowed.is_some();
            *child = narrowed.unwrap_or(*child);
            Ok::<_, String>(())
        };
        match &mut node.kind {
            Kind::Ref(target) => follow(self, target, rest)?,
            Kind::Union(union) => {
                for branch in &mut union.branches {
                    follow(self, branch, rest)?;
                }
            }
            // A list of choices may be named without its brackets.
            Kind::Array(list) if matches!(rest, "" | "[]") && !self.is_list(list.items) => {
                if self.values.is_empty() && list.length.min == 0 {
                    list.length.max = 0;
                    is_found = true;
                } else {
                    follow(self, &mut list.items, "")?;
                }
            }
            Kind::Array(list) if let Some(rest) = rest.strip_prefix("[]") => follow(self, &mut list.items, rest)?,
            Kind::Object(object) => {
                let rest = rest.strip_prefix('.').unwrap_or(rest);
                let after =
                    |key: &str| rest.strip_prefix(key).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
                let keys = object.fields.iter().take(MAX_LISTED_KEYS).map(|field| format!("`{}`", field.name));
                self.keys_there = keys.collect();
                let fields = object.fields.iter_mut().map(|field| (&*field.name, &mut field.node));
                let mut members = fields.chain([("*", &mut object.extra)]);
                if let Some((rest, member)) = members.find_map(|(key, member)| Some((after(key)?, member))) {
                    self.keys_there.clear();
                    follow(self, member, rest)?;
                }
            }
            _ => {}
        }
        if !is_found {
            return Ok(None);
        }
        // The copy is no longer the type of that name.
        if id != self.graph.root && node.notes.name.is_some() {
            node.notes.name = None;
        }
        let copy = self.nodes.add(Kind::Never);
        self.nodes[copy] = node;
        Ok(Some(copy))
    }

    fn is_list(&self, id: NodeId) -> bool {
        self.leaves(id).iter().any(|leaf| matches!(self.graph.kind(*leaf), Kind::Array(_)))
            && !self.leaves(id).iter().any(|leaf| matches!(self.graph.kind(*leaf), Kind::Text(_)))
    }

    /// What `id` may be, past its references and unions.
    fn leaves(&self, id: NodeId) -> Vec<NodeId> {
        Vec::from_iter(JsonType::ALL.into_iter().flat_map(|json| self.graph.leaves(vec![id], json)))
    }

    /// The enum that takes the place of the field `id`. Null stays allowed.
    fn field(&mut self, id: NodeId) -> Result<Option<NodeId>, String> {
        let graph = self.graph;
        let kinds = Vec::from_iter(self.leaves(id).into_iter().map(|leaf| graph.kind(leaf)));
        if !kinds.iter().any(|kind| matches!(kind, Kind::Text(_) | Kind::Number(_) | Kind::Enum(_) | Kind::Any)) {
            return Ok(None);
        }
        if kinds.iter().any(|kind| kind.is_grounded()) {
            return Err("a grounded field cannot have choices too".into());
        }
        let trimmed = kinds
            .iter()
            .find_map(|kind| if let Kind::Text(text @ Text { trim: true, .. }) = kind { Some(text) } else { None });
        let mut values = Vec::new();
        let mut seen = HashSet::default();
        for (position, value) in self.values.iter().enumerate() {
            let identity = match (trimmed, value.as_str()) {
                (Some(text), Some(string)) => Identity::String(text.normalise(string)),
                _ => Identity::of_value(value),
            };
            let accepts = |kind: &&Kind| match kind {
                Kind::Any => true,
                Kind::Enum(choices) => choices.has(&identity),
                _ => kind.accepts_scalar(value),
            };
            if !(value.is_string() || value.is_number()) || !kinds.iter().any(accepts) {
                return Err(format!("the choice at index {position} does not fit that field"));
            }
            let value = if let Identity::String(string) = identity { string.into() } else { value.clone() };
            values.extend(seen.insert(identity).then_some(value));
        }
        let is_nullable = graph.allows(id, JsonType::Null);
        let choices = Kind::Enum(Enum { trim: trimmed.is_some(), ..Enum::new(values) });
        let kind = match (self.values.is_empty(), is_nullable) {
            (true, true) => Kind::Null,
            (true, false) => return Err("there are no choices, and the field must have a value".into()),
            (false, true) => Kind::union(vec![self.nodes.add(choices), NodeId::NULL]),
            (false, false) => choices,
        };
        let copy = self.nodes.add(kind);
        let notes = &mut self.nodes[copy].notes;
        notes.default = graph.notes(id).default.clone().filter(|default| default.is_null());
        for alias in graph.aliases(id) {
            notes.description.extend(&graph.notes(alias).description);
            notes.inherit(graph.notes(alias));
        }
        Ok(Some(copy))
    }
}
