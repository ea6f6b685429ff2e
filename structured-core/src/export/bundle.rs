//! Several contracts as one graph, in which each named type stands once.

use foldhash::{HashMap, HashSet};

use super::{Root, syntax};
use crate::contract::Contract;
use crate::error::{Error, ErrorKind};
use crate::schema::fingerprint::{Detail, digest};
use crate::schema::{Array, Definitions, Graph, Kind, NodeId, Nodes, Object, identifier};

pub(super) struct Bundle {
    pub graph: Graph,
    pub definitions: Definitions,
    /// What was asked for, each with its definition.
    pub roots: Vec<(NodeId, Contract)>,
    /// The definitions, each after those that it uses, as far as cycles allow.
    pub order: Vec<NodeId>,
    /// The definitions that are used before they are complete. Each cycle has one.
    pub recursive: HashSet<NodeId>,
}

impl Bundle {
    pub fn new(roots: &[Root]) -> Result<Self, Error> {
        if roots.is_empty() {
            return Err(misuse("there is nothing to export; add a type with `with::<T>()`".into()));
        }
        let mut merger = Merger { is_alone: roots.len() == 1, ..Merger::default() };
        for Root { contract, name } in roots {
            merger.add_root(contract.as_ref().map_err(Error::clone)?, name.as_deref())?;
        }
        let Merger { mut nodes, roots, .. } = merger;
        // Definitions are named nearest first, so under this tuple the roots keep their names.
        let all = nodes.add(Kind::Array(Array::tuple(roots.iter().map(|(id, _)| *id).collect())));
        let graph = Graph::new(nodes, all).map_err(Error::contract)?;
        let definitions = Definitions::named(&graph);
        let mut bundle = Self { graph, definitions, roots, order: Vec::new(), recursive: HashSet::default() };
        bundle.sort();
        Ok(bundle)
    }

    /// The name of the definition `id`.
    pub fn name(&self, id: NodeId) -> &str {
        self.definitions.name(id).unwrap_or_default()
    }

    pub fn is_definition(&self, id: NodeId) -> bool {
        self.definitions.name(id).is_some()
    }

    /// Whether `object` is a map whose keys are an enum of strings.
    pub fn has_listed_keys(&self, object: &Object) -> bool {
        let is_map = object.fields.is_empty() && object.patterns.is_empty() && !object.is_closed();
        let keys = self.graph.kind(self.graph.resolve(object.keys));
        is_map && matches!(keys, Kind::Enum(choices) if choices.values.iter().all(|key| key.is_string()))
    }

    /// The recursive definitions, and all that they lead to.
    pub fn within_recursive(&self) -> HashSet<NodeId> {
        let mut found = self.recursive.clone();
        let mut stack = Vec::from_iter(self.recursive.iter().copied());
        while let Some(id) = stack.pop() {
            stack.extend(self.graph.kind(id).children().into_iter().filter(|child| found.insert(*child)));
        }
        found
    }

    fn sort(&mut self) {
        let mut open = HashSet::default();
        let mut closed = HashSet::default();
        let mut steps = vec![(self.graph.root, false)];
        while let Some((id, is_leaving)) = steps.pop() {
            if is_leaving {
                closed.insert(id);
                self.order.push(id);
            } else if self.is_definition(id) && !open.insert(id) {
                self.recursive.extend(Some(id).filter(|id| !closed.contains(id)));
            } else if self.is_definition(id) || matches!(self.graph.kind(id), Kind::Ref(_)) || open.insert(id) {
                // Any other node that comes twice holds only leaves, so no cycle runs through it.
                steps.extend(self.is_definition(id).then_some((id, true)));
                steps.extend(self.graph.kind(id).children().into_iter().rev().map(|child| (child, false)));
            }
        }
    }
}

#[derive(Default)]
struct Merger {
    nodes: Nodes,
    roots: Vec<(NodeId, Contract)>,
    root_names: HashMap<String, NodeId>,
    /// Each named type so far, by the digest of all that is said of it.
    types: HashMap<u64, NodeId>,
    /// With one contract there is nothing to share, and no need for a digest of each type.
    is_alone: bool,
}

impl Merger {
    fn add_root(&mut self, contract: &Contract, name: Option<&str>) -> Result<(), Error> {
        if let Some(name) = name.filter(|name| identifier(name) != *name || syntax::is_reserved(name)) {
            return Err(misuse(format!(
                "{name:?} cannot name an exported type; use up to 56 letters and digits, such as `{}`",
                syntax::type_name(name)
            )));
        }
        let name = name.map_or_else(|| syntax::type_name(contract.name()), String::from);
        let graph = contract.graph();
        let named = graph.aliases(graph.root).find(|id| graph.notes(*id).name.is_some());
        let mut id = self.copy(graph, named.unwrap_or(graph.root));
        match self.root_names.get(&name) {
            Some(known) if *known == id => return Ok(()),
            Some(_) => return Err(misuse(format!("two types are exported as `{name}`; rename one with `named`"))),
            None => {}
        }
        if id <= NodeId::NULL || self.roots.iter().any(|(root, _)| *root == id) {
            id = self.nodes.add(Kind::Ref(id));
        }
        self.nodes[id].notes.name = Some(name.clone());
        self.root_names.insert(name, id);
        self.roots.push((id, contract.clone()));
        Ok(())
    }

    /// Adds `root` and what it leads to, apart from the types that are here already.
    fn copy(&mut self, graph: &Graph, root: NodeId) -> NodeId {
        let mut new_ids = HashMap::default();
        let mut copies = Vec::new();
        for id in graph.nodes.reachable(root) {
            let is_shareable = !self.is_alone && graph.notes(id).name.is_some();
            let key = is_shareable.then(|| digest(graph, id, Detail::Everything));
            let known = if id <= NodeId::NULL { Some(id) } else { key.and_then(|key| self.types.get(&key).copied()) };
            let new_id = known.unwrap_or_else(|| {
                let copy = self.nodes.add(Kind::Never);
                self.nodes[copy] = graph.nodes[id].clone();
                copies.push(copy);
                copy
            });
            self.types.extend(key.map(|key| (key, new_id)));
            new_ids.insert(id, new_id);
        }
        for copy in copies {
            let node = &mut self.nodes[copy];
            node.notes.name = node.notes.name.as_deref().map(syntax::type_name);
            for child in node.kind.children_mut() {
                *child = new_ids[child];
            }
        }
        new_ids[&root]
    }
}

fn misuse(message: String) -> Error {
    Error::new(ErrorKind::Configuration, message)
}
