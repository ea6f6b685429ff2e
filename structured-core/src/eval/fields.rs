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
    path: String,
    /// Sorts it as the contract declares it.
    pub order: Vec<usize>,
    /// The nodes that its value may fit, past any unions.
    pub nodes: Vec<NodeId>,
    pub is_ignored: bool,
    /// The keys that its objects declare.
    keys: HashMap<String, usize>,
    /// How many items are compared by position, if it is a tuple.
    pub tuple_length: usize,
    children: HashMap<Child, FieldId>,
}

impl Field {
    pub fn path(&self) -> &str {
        if self.path.is_empty() { "$" } else { &self.path }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Child {
    Key(String),
    /// Any key of a map.
    OtherKey,
    Position(usize),
    Item,
}

pub(super) struct Fields<'a> {
    graph: &'a Graph,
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

    pub fn kinds(&self, id: FieldId) -> impl Iterator<Item = &'a Kind> {
        self.all[id].nodes.iter().map(|node| self.graph.kind(*node))
    }

    /// The field of the member `key` in an object of the field `parent`.
    pub fn member(&mut self, parent: FieldId, key: &str) -> FieldId {
        let is_declared = self.all[parent].keys.contains_key(key);
        self.child(parent, if is_declared { Child::Key(key.into()) } else { Child::OtherKey })
    }

    /// The field of the item at `index` in a list of the field `parent`.
    pub fn item(&mut self, parent: FieldId, index: usize) -> FieldId {
        self.child(parent, if index < self.all[parent].tuple_length { Child::Position(index) } else { Child::Item })
    }

    /// Fails with the fields that there are where `path` leaves the contract.
    pub fn ignore(&mut self, path: &str) -> Result<(), String> {
        let mut id = Self::ROOT;
        while self.all[id].path != path || id == Self::ROOT {
            let children: Vec<_> = self.declared_children(id).into_iter().map(|child| self.child(id, child)).collect();
            let leads_there = |child: &&FieldId| {
                path.strip_prefix(&self.all[**child].path)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
            };
            id = *children.iter().find(leads_there).ok_or_else(|| {
                let known = Vec::from_iter(children.iter().take(20).map(|child| self.all[*child].path()));
                let known = if known.is_empty() { self.all[id].path().into() } else { known.join(", ") };
                format!("the contract has no field {path:?} to ignore; it has {known}")
            })?;
        }
        self.all[id].is_ignored = true;
        Ok(())
    }

    fn declared_children(&self, id: FieldId) -> Vec<Child> {
        let field = &self.all[id];
        let mut keys = Vec::from_iter(&field.keys);
        keys.sort_by_key(|(_, position)| **position);
        let mut children = Vec::from_iter(keys.into_iter().map(|(key, _)| Child::Key(key.clone())));
        children.extend((0..field.tuple_length).map(Child::Position));
        children.extend(
            [Child::OtherKey, Child::Item]
                .into_iter()
                .filter(|child| self.nodes_of(id, child).iter().any(|node| *node != NodeId::NEVER)),
        );
        children
    }

    fn child(&mut self, parent: FieldId, child: Child) -> FieldId {
        let field = &self.all[parent];
        if let Some(known) = field.children.get(&child) {
            return *known;
        }
        let (step, position) = match &child {
            Child::Key(key) => (Path(vec![Segment::Key(key.clone())]).to_string(), field.keys[key]),
            Child::OtherKey => ("*".into(), usize::MAX),
            Child::Position(index) => (format!("[{index}]"), *index),
            Child::Item => ("[]".into(), usize::MAX),
        };
        let dot = if field.path.is_empty() || step.starts_with('[') { "" } else { "." };
        let path = format!("{}{dot}{step}", field.path);
        let order = [&field.order[..], &[position]].concat();
        let id = self.add(path, order, self.nodes_of(parent, &child));
        self.all[parent].children.insert(child, id);
        id
    }

    fn nodes_of(&self, parent: FieldId, child: &Child) -> Vec<NodeId> {
        let nodes = self.kinds(parent).flat_map(|kind| match (kind, child) {
            (Kind::Any, _) => vec![NodeId::ANY],
            (Kind::Object(object), Child::Key(key)) => Vec::from_iter(object.field(key).map(|field| field.node)),
            (Kind::Object(object), Child::OtherKey) if !object.is_implicitly_closed => {
                object.patterns.iter().map(|(_, node)| *node).chain([object.extra]).collect()
            }
            (Kind::Object(object), Child::OtherKey) => object.patterns.iter().map(|(_, node)| *node).collect(),
            (Kind::Array(array), Child::Position(index)) => vec![array.item(*index)],
            (Kind::Array(array), Child::Item) => vec![array.items],
            _ => Vec::new(),
        });
        nodes.collect()
    }

    fn add(&mut self, path: String, order: Vec<usize>, nodes: Vec<NodeId>) -> FieldId {
        let mut nodes =
            Vec::from_iter(JsonType::ALL.into_iter().flat_map(|json| self.graph.leaves(nodes.clone(), json)));
        nodes.dedup();
        let mut keys = HashMap::default();
        let mut tuple_length = 0;
        for node in &nodes {
            match self.graph.kind(*node) {
                Kind::Object(object) => {
                    for field in &object.fields {
                        let position = keys.len();
                        keys.entry(field.name.to_string()).or_insert(position);
                    }
                }
                Kind::Array(array) => tuple_length = tuple_length.max(array.prefix.len()),
                _ => {}
            }
        }
        self.all.push(Field {
            path,
            order,
            nodes,
            is_ignored: false,
            keys,
            tuple_length,
            children: HashMap::default(),
        });
        self.all.len() - 1
    }
}
