//! A value as a tree of facts, in which two facts are equal if the contract says that they mean the same.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde_json::Value;

use super::fields::{Child, FieldId, Fields, tuple_length};
use crate::json::{Decimal, Identity, JsonType, Num};
use crate::path::Path;
use crate::schema::{Field, Graph, Kind, NodeId, Precision};
use crate::text::fold;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tree {
    /// Null, an ignored field, or a container with no facts.
    Empty,
    Fact(Fact),
    /// An object or a tuple.
    Record(BTreeMap<Key, Tree>),
    /// Sorted, since the order of a list does not count.
    List(Vec<Tree>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Name(String),
    Position(usize),
    /// The items that follow a tuple's own.
    Rest,
}

#[derive(Clone)]
pub(super) struct Fact {
    pub field: FieldId,
    /// Inside a map, its path with the keys in place of `*`.
    pub path_in_map: Option<Box<str>>,
    meaning: Meaning,
    /// As it was written.
    pub value: Value,
}

impl Fact {
    pub fn is_enum_value(&self) -> bool {
        matches!(self.meaning, Meaning::EnumNumber(_) | Meaning::EnumText(_))
    }
}

impl Ord for Fact {
    fn cmp(&self, other: &Self) -> Ordering {
        self.meaning.cmp(&other.meaning)
    }
}

impl PartialOrd for Fact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Fact {
    fn eq(&self, other: &Self) -> bool {
        self.meaning == other.meaning
    }
}

impl Eq for Fact {}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Meaning {
    Boolean(bool),
    Number(Decimal),
    EnumNumber(Decimal),
    /// Compared exactly, since `a` and `A` may be two values of one enum.
    EnumText(String),
    Text(String),
    /// In nanoseconds.
    Instant(i128),
    Duration {
        months: i64,
        nanoseconds: i128,
    },
}

/// Makes the trees of one contract's values.
pub(super) struct Facts<'a>(Fields<'a>);

impl<'a> Facts<'a> {
    pub fn new(graph: &'a Graph, ignored: &[String]) -> Result<Self, String> {
        let mut fields = Fields::new(graph);
        for path in ignored {
            fields.ignore(path)?;
        }
        Ok(Self(fields))
    }

    pub fn fields(&self) -> &Fields<'a> {
        &self.0
    }

    /// Whether the value at `path` is in an ignored field.
    pub fn is_ignored(&mut self, path: &Path) -> bool {
        let mut id = Fields::ROOT;
        path.segments().iter().any(|segment| {
            id = self.0.step(id, segment);
            self.0.get(id).is_ignored
        })
    }

    pub fn of(&mut self, value: &Value) -> Tree {
        self.tree(Fields::ROOT, vec![self.0.graph.root], None, value)
    }

    /// `value` fits one of the `nodes`. Inside a map, `path` is the field's path with the map's own keys in it.
    fn tree(&mut self, field: FieldId, nodes: Vec<NodeId>, path: Option<&str>, value: &Value) -> Tree {
        if self.0.get(field).is_ignored {
            return Tree::Empty;
        }
        let graph = self.0.graph;
        let numbers = Vec::from_iter(nodes.iter().map(|node| graph.route(*node, JsonType::Number)));
        let mut nodes = Vec::from_iter(graph.leaves(nodes, JsonType::of(value)));
        if nodes.len() > 1 {
            nodes.retain(|node| may_fit(graph, *node, value));
        }
        match value {
            Value::Null => Tree::Empty,
            Value::Object(members) => record(members.iter().map(|(key, member)| {
                let child = self.0.get(field).member(key);
                let parent_path = if child == Child::OtherKey { path.or(Some(&self.0.get(field).path)) } else { path };
                let path = parent_path.map(|parent| Child::Key(key.clone()).path(parent));
                let id = self.0.child(field, &child);
                (Key::Name(key.clone()), self.tree(id, child.nodes(graph, &nodes), path.as_deref(), member))
            })),
            Value::Array(items) => self.items(field, &nodes, path, items),
            scalar => {
                let meaning = meaning(graph, &nodes, &numbers, scalar);
                Tree::Fact(Fact { field, path_in_map: path.map(Box::from), meaning, value: scalar.clone() })
            }
        }
    }

    fn items(&mut self, field: FieldId, nodes: &[NodeId], path: Option<&str>, items: &[Value]) -> Tree {
        let graph = self.0.graph;
        let tuple_length = tuple_length(graph, nodes);
        let mut trees = items.iter().enumerate().map(|(index, item)| {
            let child = if index < tuple_length { Child::Position(index) } else { Child::Item };
            let id = self.0.child(field, &child);
            self.tree(id, child.nodes(graph, nodes), path.map(|parent| child.path(parent)).as_deref(), item)
        });
        let positional = Vec::from_iter((0..tuple_length).map(Key::Position).zip(&mut trees));
        let rest = list(trees);
        if tuple_length == 0 { rest } else { record(positional.into_iter().chain([(Key::Rest, rest)])) }
    }
}

/// Tells the branches of a union apart, by an object's keys and tag or a list's length. It never rules out one that fits.
fn may_fit(graph: &Graph, node: NodeId, value: &Value) -> bool {
    match (graph.kind(graph.resolve(node)), value) {
        (Kind::Enum(choices), _) => choices.has(&Identity::of_value(value)),
        (Kind::Array(array), Value::Array(items)) => array.length.contains(items.len()),
        (Kind::Object(object), Value::Object(members)) => {
            let has_field = |field: &Field| match members.get(&*field.name) {
                Some(member) => member.is_object() || may_fit(graph, field.node, member),
                None => !field.is_required(),
            };
            object.fields.iter().all(has_field)
                && (!object.is_closed() || members.keys().all(|key| object.field(key).is_some()))
        }
        (kind @ (Kind::Text(_) | Kind::Number(_)), _) => kind.accepts_scalar(value),
        _ => true,
    }
}

/// `numbers` are the nodes that a number would have in the same place.
fn meaning(graph: &Graph, nodes: &[NodeId], numbers: &[NodeId], scalar: &Value) -> Meaning {
    let kinds = nodes.iter().map(|node| graph.kind(*node));
    let is_enum = kinds.clone().any(|kind| matches!(kind, Kind::Enum(_)));
    if let Some(number) = Num::from_json(scalar).and_then(Decimal::of) {
        return if is_enum { Meaning::EnumNumber(number) } else { Meaning::Number(number) };
    }
    let Some(text) = scalar.as_str() else { return Meaning::Boolean(scalar == true) };
    if is_enum {
        return Meaning::EnumText(text.into());
    }
    let by_value = kinds.chain(numbers.iter().map(|node| graph.kind(*node))).find_map(|kind| match kind {
        // A decimal may be written as a string.
        Kind::Number(number) if number.precision == Precision::Decimal => Decimal::parse(text).map(Meaning::Number),
        Kind::Text(rule) => by_format(rule.format?.name, text.trim()),
        _ => None,
    });
    by_value.unwrap_or_else(|| Meaning::Text(fold(text)))
}

pub(super) fn list(items: impl Iterator<Item = Tree>) -> Tree {
    let mut items = Vec::from_iter(items.filter(|tree| *tree != Tree::Empty));
    items.sort();
    if items.is_empty() { Tree::Empty } else { Tree::List(items) }
}

pub(super) fn record(members: impl Iterator<Item = (Key, Tree)>) -> Tree {
    let members = BTreeMap::from_iter(members.filter(|(_, tree)| *tree != Tree::Empty));
    if members.is_empty() { Tree::Empty } else { Tree::Record(members) }
}

/// For the formats that can spell one value in several ways. A `date` cannot.
fn by_format(format: &str, text: &str) -> Option<Meaning> {
    const DAY: i128 = 24 * 3600 * 1_000_000_000;
    let instant = |text: &str| text.parse().ok().map(Timestamp::as_nanosecond);
    match format {
        "date-time" => instant(text).map(Meaning::Instant),
        "partial-date-time" => instant(&format!("{text}Z")).map(Meaning::Instant),
        "time" => instant(&format!("1970-01-01T{text}")).map(|time| Meaning::Instant(time.rem_euclid(DAY))),
        "partial-time" => instant(&format!("1970-01-01T{text}Z")).map(Meaning::Instant),
        "duration" => {
            let span: Span = text.parse().ok()?;
            let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            let months = 12 * i64::from(span.get_years()) + i64::from(span.get_months());
            Some(Meaning::Duration { months, nanoseconds: rest.as_nanos() })
        }
        _ => None,
    }
}
