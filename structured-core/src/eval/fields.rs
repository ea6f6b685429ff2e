//! The fields of a contract, such as `lines[].amount`. They are found as values reach them, since a recursive
//! contract has no end of them.

use foldhash::HashMap;

use crate::json::JsonType;
use crate::path::{Path, Segment};
use crate::schema::{Graph, Kind, NodeId};

/// An index into [`Fields`].
pub(super) type FieldId = usize;

pub(super) struct Field {
    /// Empty for the root.
    pub path: String,
    /// Sorts it as the contract declares it.
    pub order: Vec<usize>,
    pub is_ignored: bool,
    /// The nodes that its value may fit, past any unions.
    nodes: Vec<NodeId>,
    /// The keys that its objects declare, each with its position.
    keys: HashMap<String, usize>,
    children: HashMap<Child, FieldId>,
}

impl Field {
    pub fn name(&self) -> &str {
        if self.path.is_empty() { "$" } else { &self.path }
    }

    /// Its member `key`.
    pub fn member(&self, key: &str) -> Child {
        if self.keys.contains_key(key) { Child::Key(key.into()) } else { Child::OtherKey }
    }
}

/// A step from a field to one inside it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Child {
    Key(String),
    /// Any key of a map.
    OtherKey,
    /// An item of a tuple.
    Position(usize),
    Item,
}

impl Child {
    /// The path of this child of `parent`.
    pub fn path(&self, parent: &str) -> String {
        let step = match self {
            Self::Key(key) => Path(vec![Segment::Key(key.clone())]).to_string(),
            Self::OtherKey => "*".into(),
            Self::Position(index) => format!("[{index}]"),
            Self::Item => "[]".into(),
        };
        let dot = if parent.is_empty() || step.starts_with('[') { "" } else { "." };
        format!("{parent}{dot}{step}")
    }

    /// What each of the `parents` has for this child.
    pub fn nodes(&self, graph: &Graph, parents: &[NodeId]) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for parent in parents {
            match (graph.kind(*parent), self) {
                (Kind::Any, _) => nodes.push(NodeId::ANY),
                (Kind::Object(object), Self::Key(key)) => nodes.extend(object.field(key).map(|field| field.node)),
                (Kind::Object(object), Self::OtherKey) => {
                    nodes.extend(object.patterns.iter().map(|(_, node)| *node));
                    nodes.extend((!object.is_implicitly_closed).then_some(object.extra));
                }
                (Kind::Array(array), Self::Position(index)) => nodes.push(array.item(*index)),
                (Kind::Array(array), Self::Item) => nodes.push(array.items),
                _ => {}
            }
        }
        nodes
    }
}

/// How many items of a list with these `nodes` are told apart by their position.
pub(super) fn tuple_length(graph: &Graph, nodes: &[NodeId]) -> usize {
    let length = |node: &NodeId| if let Kind::Array(array) = graph.kind(*node) { array.prefix.len() } else { 0 };
    nodes.iter().map(length).max().unwrap_or(0)
}

pub(super) struct Fields<'a> {
    pub graph: &'a Graph,
    all: Vec<Field>,
}

impl<'a> Fields<'a> {
    pub const ROOT: FieldId = 0;

    pub fn new(graph: &'a Graph) -> Self {
        let mut fields = Self { graph, all: Vec::new() };
        fields.add(String::new(), Vec::new(), vec![graph.root]);
        fields
    }

    pub fn get(&self, id: FieldId) -> &Field {
        &self.all[id]
    }

    pub fn child(&mut self, parent: FieldId, child: &Child) -> FieldId {
        let field = &self.all[parent];
        if let Some(known) = field.children.get(child) {
            return *known;
        }
        let position = match child {
            Child::Key(key) => field.keys.get(key).copied(),
            Child::Position(index) => Some(*index),
            Child::OtherKey | Child::Item => None,
        };
        let order = [&field.order[..], &[position.unwrap_or(usize::MAX)]].concat();
        let id = self.add(child.path(&field.path), order, child.nodes(self.graph, &field.nodes));
        self.all[parent].children.insert(child.clone(), id);
        id
    }

    /// The field of the value that `segment` leads to from one of `parent`.
    pub fn step(&mut self, parent: FieldId, segment: &Segment) -> FieldId {
        let field = &self.all[parent];
        let child = match segment {
            Segment::Index(index) if *index < tuple_length(self.graph, &field.nodes) => Child::Position(*index),
            Segment::Index(_) => Child::Item,
            Segment::Field(key) => field.member(key),
            Segment::Key(key) => field.member(key),
        };
        self.child(parent, &child)
    }

    /// Fails with the fields that there are where `path` leaves the contract.
    pub fn ignore(&mut self, path: &str) -> Result<(), String> {
        // A key such as `due date` need not be written as `["due date"]`.
        let path = match self.all[Self::ROOT].member(path) {
            key @ Child::Key(_) => key.path(""),
            _ => path.into(),
        };
        let mut id = Self::ROOT;
        while self.all[id].path != path || id == Self::ROOT {
            let children = Vec::from_iter(self.declared_children(id).iter().map(|child| self.child(id, child)));
            let leads_there = |child: &&FieldId| {
                path.strip_prefix(&self.all[**child].path)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            id = *children.iter().find(leads_there).ok_or_else(|| {
                let known = Vec::from_iter(children.iter().take(20).map(|child| self.all[*child].name()));
                let known = if known.is_empty() { self.all[id].name().into() } else { known.join(", ") };
                format!("the contract has no field {path:?} to ignore; it has {known}")
            })?;
        }
        self.all[id].is_ignored = true;
        Ok(())
    }

    fn declared_children(&self, id: FieldId) -> Vec<Child> {
        let Field { keys, nodes, .. } = &self.all[id];
        let mut keys = Vec::from_iter(keys);
        keys.sort_by_key(|(_, position)| **position);
        let mut children = Vec::from_iter(keys.into_iter().map(|(key, _)| Child::Key(key.clone())));
        children.extend((0..tuple_length(self.graph, nodes)).map(Child::Position));
        let is_allowed = |child: &Child| child.nodes(self.graph, nodes).iter().any(|node| *node != NodeId::NEVER);
        children.extend([Child::OtherKey, Child::Item].into_iter().filter(is_allowed));
        children
    }

    fn add(&mut self, path: String, order: Vec<usize>, nodes: Vec<NodeId>) -> FieldId {
        let containers = [JsonType::Object, JsonType::Array].into_iter();
        let nodes = Vec::from_iter(containers.flat_map(|json| self.graph.leaves(nodes.clone(), json)));
        let mut keys = HashMap::default();
        for node in &nodes {
            let Kind::Object(object) = self.graph.kind(*node) else { continue };
            for field in &object.fields {
                let position = keys.len();
                keys.entry(field.name.to_string()).or_insert(position);
            }
        }
        self.all.push(Field { path, order, is_ignored: false, nodes, keys, children: HashMap::default() });
        self.all.len() - 1
    }
}
