//! The contracts that a part and a dispute are asked under.

use std::sync::Arc;

use foldhash::HashMap;

use crate::error::Error;
use crate::json::JsonType;
use crate::lowering::Compiled;
use crate::schema::{Field, Graph, Kind, Length, NodeId, Nodes, Object, Presence, Schema};

/// The contract with every field free to be null, and every list free to be short. A list's items stay as they are.
pub(super) fn for_part(contract: &Schema) -> Result<Arc<Compiled>, Error> {
    let graph = &contract.graph;
    let mut relaxer = Relaxer { graph, nodes: graph.nodes.clone(), copies: HashMap::default(), queue: Vec::new() };
    let is_container = matches!(graph.kind(graph.resolve(graph.root)), Kind::Object(_) | Kind::Array(_));
    let root = if is_container { relaxer.relaxed(graph.root) } else { relaxer.nullable(graph.root) };
    while let Some(copy) = relaxer.queue.pop() {
        relaxer.relax(copy);
    }
    compile(contract, relaxer.nodes, root)
}

/// Only these fields of the contract, each given by its keys and its node.
pub(super) fn for_dispute(contract: &Schema, fields: &[(&[&str], NodeId)]) -> Result<Arc<Compiled>, Error> {
    let graph = &contract.graph;
    let mut nodes = graph.nodes.clone();
    let root = select(&mut nodes, fields);
    for alias in graph.aliases(graph.root) {
        nodes[root].notes.description.extend(&graph.notes(alias).description);
    }
    compile(contract, nodes, root)
}

/// Fields under one key are next to each other.
fn select(nodes: &mut Nodes, fields: &[(&[&str], NodeId)]) -> NodeId {
    if let [([], node)] = fields {
        return nodes.add(Kind::Ref(*node));
    }
    let members = fields.chunk_by(|(first, _), (second, _)| first.first() == second.first()).filter_map(|group| {
        let inner = Vec::from_iter(group.iter().filter_map(|(keys, node)| Some((keys.get(1..)?, *node))));
        Some(Field::new(*group[0].0.first()?, select(nodes, &inner), Presence::Required))
    });
    let members = members.collect();
    // It is open, so that a model which answers more than it was asked needs no repair.
    nodes.add(Kind::Object(Object::new(members, NodeId::ANY)))
}

fn compile(contract: &Schema, nodes: Nodes, root: NodeId) -> Result<Arc<Compiled>, Error> {
    let graph = Graph::new(nodes, root).map_err(Error::contract)?;
    Ok(Arc::new(Compiled::new(Arc::new(contract.with_graph(graph)))))
}

/// It changes copies, since a node may also be in use inside a list.
struct Relaxer<'a> {
    graph: &'a Graph,
    nodes: Nodes,
    copies: HashMap<NodeId, NodeId>,
    /// The copies that are not relaxed yet.
    queue: Vec<NodeId>,
}

impl Relaxer<'_> {
    fn nullable(&mut self, id: NodeId) -> NodeId {
        let relaxed = self.relaxed(id);
        if self.graph.allows(id, JsonType::Null) {
            relaxed
        } else {
            self.nodes.add(Kind::union(vec![relaxed, NodeId::NULL]))
        }
    }

    fn relaxed(&mut self, id: NodeId) -> NodeId {
        // The variants of an enum stay whole, or nothing would tell them apart.
        let is_joined = |json| match self.graph.kind(self.graph.route(id, json)) {
            Kind::Object(_) => true,
            Kind::Array(array) => array.prefix.is_empty(),
            _ => false,
        };
        if !is_joined(JsonType::Object) && !is_joined(JsonType::Array) {
            return id;
        }
        *self.copies.entry(id).or_insert_with(|| {
            let copy = self.nodes.add(Kind::Never);
            self.nodes[copy] = self.graph.nodes[id].clone();
            self.queue.push(copy);
            copy
        })
    }

    fn relax(&mut self, copy: NodeId) {
        let mut kind = std::mem::replace(&mut self.nodes[copy].kind, Kind::Never);
        match &mut kind {
            Kind::Array(array) => {
                array.length.min = 0;
                // Joining drops a set's repeats, so a part needs no repair for them.
                if std::mem::take(&mut array.unique) {
                    array.length.max = usize::MAX;
                    array.distinct = None;
                }
            }
            Kind::Object(object) => {
                object.size = Length::ANY;
                object.dependencies.clear();
                for value in object.patterns.iter_mut().map(|(_, value)| value).chain([&mut object.extra]) {
                    *value = self.relaxed(*value);
                }
                for field in object.fields.iter_mut().filter(|field| field.node != NodeId::NEVER) {
                    // Null clears a patch's field, which has its own way to say nothing.
                    if field.presence != Presence::Patch {
                        field.node = self.nullable(field.node);
                        field.presence = Presence::Nullish;
                        field.is_always_written = true;
                    }
                }
            }
            other => {
                for child in other.children_mut() {
                    *child = self.relaxed(*child);
                }
            }
        }
        let node = &mut self.nodes[copy];
        node.kind = kind;
        node.notes.delegated.clear();
    }
}
