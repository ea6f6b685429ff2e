//! The nodes that a contract is made of.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::notes::SharedNotes;
use super::{Number, Object, Pattern, StringFormat};
use crate::json::{Identity, View};
use crate::work;

/// A node's place in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    // Every graph starts with these three.
    pub(crate) const ANY: Self = Self(0);
    pub(crate) const NEVER: Self = Self(1);
    pub(crate) const NULL: Self = Self(2);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub notes: SharedNotes,
}

/// The values that a node accepts.
#[derive(Clone, Debug)]
#[repr(u8)] // A plain tag: the reader matches on it for every value.
pub(crate) enum Kind {
    Any,
    Never,
    Null,
    Boolean,
    Number(Number),
    Text(Text),
    Enum(Enum),
    Array(Array),
    Object(Object),
    Union(Box<Union>),
    /// Another node, under this one's notes.
    Ref(NodeId),
}

impl Kind {
    /// Any one of `branches`.
    pub fn union(branches: Vec<NodeId>) -> Self {
        Self::Union(Box::new(Union { branches, ..Union::default() }))
    }

    pub fn is_grounded(&self) -> bool {
        matches!(self, Self::Text(Text { is_grounded: true, .. }) | Self::Number(Number { is_grounded: true, .. }))
    }

    /// The steps that writing it out takes, apart from the nodes that it points to.
    pub fn weight(&self) -> usize {
        let patterns = |patterns: &mut dyn Iterator<Item = &Pattern>| {
            patterns.map(|pattern| 20 + work::of_text(pattern.source())).sum()
        };
        work::WRITE_NODE
            + match self {
                Self::Number(number) => 20 * number.multiples.len(),
                Self::Text(text) => patterns(&mut text.patterns.iter()),
                Self::Enum(choices) => choices.values.iter().map(work::of_value).sum(),
                Self::Object(object) => {
                    let needs = object.dependencies.iter().flat_map(|(key, needs)| needs.iter().chain([key]));
                    let keys = object.fields.iter().map(|field| &field.name).chain(needs);
                    // A key may stand under `properties`, `required` and `propertyOrdering`.
                    let keys: usize = keys.map(|key| 15 + 2 * work::of_text(key)).sum();
                    keys + patterns(&mut object.patterns.iter().map(|(pattern, _)| pattern))
                }
                _ => 0,
            }
    }

    /// The nodes that this one points to.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            Self::Array(Array { prefix, items, length: _, unique: _, distinct: _ }) => {
                prefix.iter().copied().chain([*items]).collect()
            }
            Self::Object(Object {
                fields,
                patterns,
                extra,
                is_implicitly_closed: _,
                keys,
                size: _,
                dependencies: _,
                distinct: _,
                lookup: _,
            }) => {
                let fields = fields.iter().map(|field| field.node);
                fields.chain(patterns.iter().map(|(_, node)| *node)).chain([*extra, *keys]).collect()
            }
            Self::Union(union) => union.branches.clone(),
            Self::Ref(target) => vec![*target],
            _ => Vec::new(),
        }
    }

    /// The same nodes as [`children`](Self::children), to be replaced.
    pub fn children_mut(&mut self) -> Vec<&mut NodeId> {
        match self {
            Self::Array(array) => array.prefix.iter_mut().chain([&mut array.items]).collect(),
            Self::Object(object) => {
                let fields = object.fields.iter_mut().map(|field| &mut field.node);
                let patterns = object.patterns.iter_mut().map(|(_, node)| node);
                fields.chain(patterns).chain([&mut object.extra, &mut object.keys]).collect()
            }
            Self::Union(union) => union.branches.iter_mut().collect(),
            Self::Ref(target) => vec![target],
            _ => Vec::new(),
        }
    }
}

/// Inclusive limits on a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Length {
    pub min: usize,
    pub max: usize,
}

impl Length {
    pub const ANY: Self = Self { min: 0, max: usize::MAX };

    pub fn exactly(count: usize) -> Self {
        Self { min: count, max: count }
    }

    #[inline]
    pub fn contains(self, count: usize) -> bool {
        self.min <= count && count <= self.max
    }

    pub fn and(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.min(other.max) }
    }
}

impl Default for Length {
    fn default() -> Self {
        Self::ANY
    }
}

/// A string.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    /// In Unicode scalar values.
    pub length: Length,
    pub patterns: Vec<Pattern>,
    pub format: Option<&'static StringFormat>,
    /// It is a decimal, whose value keeps to the range and the steps of this.
    pub number: Option<Box<Number>>,
    /// White space is removed from both ends before any check.
    pub trim: bool,
    /// It must stand in the user's text. Only a call can check that.
    pub is_grounded: bool,
    /// Its constraints are just those of its Rust type, such as `IpAddr`.
    pub is_checked_by_serde: bool,
}

/// One of a list of values.
#[derive(Clone, Debug)]
pub(crate) struct Enum {
    pub values: Arc<[Value]>,
    /// None of them is a float.
    pub is_whole: bool,
    /// White space is removed from both ends of a string first. Only a call's choices have this.
    pub trim: bool,
    /// The positions of the values by their hash, when there are too many to scan.
    pub(super) index: Option<Arc<HashMap<u64, Vec<usize>>>>,
}

impl Enum {
    pub fn new(values: Vec<Value>) -> Self {
        let index = (values.len() > 8).then(|| {
            let mut index = HashMap::<_, Vec<_>>::default();
            for (position, value) in values.iter().enumerate() {
                let hash = index.hasher().hash_one(Identity::of_value(value));
                index.entry(hash).or_default().push(position);
            }
            Arc::new(index)
        });
        Self { is_whole: !values.iter().any(Value::is_f64), trim: false, values: values.into(), index }
    }

    pub fn has(&self, value: &Identity<'_>) -> bool {
        let is_it = |known: &Value| Identity::of_value(known) == *value;
        let Some(index) = &self.index else { return self.values.iter().any(is_it) };
        index
            .get(&index.hasher().hash_one(value))
            .is_some_and(|positions| positions.iter().any(|at| is_it(&self.values[*at])))
    }

    #[inline]
    pub fn has_string(&self, text: &str) -> bool {
        match self.index {
            Some(_) => self.has(&Identity::String(text)),
            None => self.values.iter().filter_map(Value::as_str).any(|value| is_same_word(value, text)),
        }
    }
}

/// A list, or a tuple when it has a prefix.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub prefix: Vec<NodeId>,
    /// The items after the prefix.
    pub items: NodeId,
    pub length: Length,
    pub unique: bool,
    pub distinct: Option<DistinctCheck>,
}

/// Whether a set or a map keeps every entry once it is built. Different JSON can make equal Rust values, as
/// `::1` and `0::1` do.
pub(crate) type DistinctCheck = fn(View<'_>) -> bool;

impl Array {
    pub fn of(items: NodeId) -> Self {
        Self { prefix: Vec::new(), items, length: Length::ANY, unique: false, distinct: None }
    }

    pub fn tuple(prefix: Vec<NodeId>) -> Self {
        Self { length: Length::exactly(prefix.len()), prefix, items: NodeId::NEVER, unique: false, distinct: None }
    }

    #[inline]
    pub fn item(&self, index: usize) -> NodeId {
        self.prefix.get(index).copied().unwrap_or(self.items)
    }
}

/// A value that fits one of several nodes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Union {
    pub branches: Vec<NodeId>,
    /// How many of the last branches are accepted but never offered to a model, such as the other
    /// JSON types of a schema that has `properties` and no `type`.
    pub tolerated: usize,
    /// Exactly one branch must fit.
    pub exclusive: bool,
    /// How an object picks its branch without trying each. The graph works it out.
    pub selector: Option<Selector>,
    /// How a value finds its branch among many constants. The graph works this out too.
    pub constants: Option<Constants>,
}

/// The branches of a union that are constants, as one enum. Each still has its own node, with its label.
#[derive(Clone, Debug)]
pub(crate) struct Constants {
    pub values: Enum,
    /// The other branches.
    pub others: Vec<NodeId>,
}

impl Union {
    /// Whether `text` is one of many constants, and no other branch needs to be tried.
    #[inline]
    pub fn lists(&self, text: &str) -> bool {
        let Self { branches: _, tolerated: _, exclusive, selector: _, constants } = self;
        let is_decisive = |constants: &&Constants| !exclusive || constants.others.is_empty();
        constants.as_ref().filter(is_decisive).is_some_and(|constants| constants.values.has_string(text))
    }

    pub fn offered(&self) -> &[NodeId] {
        &self.branches[..self.branches.len() - self.tolerated]
    }
}

/// What tells the object branches of a union apart.
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    /// The key whose string value names the branch. Without one, the object's only key does.
    pub tag: Option<Arc<str>>,
    /// The object nodes that go by each name.
    pub branches: HashMap<String, Vec<NodeId>>,
    /// The names, in the order declared.
    pub names: Vec<String>,
}

impl Selector {
    /// The branches that `object` names. `None` if it names none, or has not yet.
    pub fn select(&self, object: View<'_>) -> Option<&[NodeId]> {
        let name = match &self.tag {
            Some(tag) => object.get(tag).filter(|value| value.is_done())?.string()?,
            None => object.members().next()?.0,
        };
        self.branches.get(name).map(Vec::as_slice)
    }
}

/// Equality that looks at the first byte before it pays for a call to compare them all.
#[inline]
pub(super) fn is_same_word(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().next() == b.bytes().next() && a == b
}
