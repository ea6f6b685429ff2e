//! The node for JSON objects: structs and maps alike.

use std::sync::Arc;

use foldhash::HashMap;

use super::node::is_same_word;
use super::{DistinctCheck, Length, NodeId, Pattern};

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub fields: Vec<Field>,
    /// What an undeclared key that matches a pattern holds.
    pub patterns: Vec<(Pattern, NodeId)>,
    /// What any other key holds: `NEVER` closes the object.
    pub extra: NodeId,
    /// Its schema lists properties and says nothing of other keys. A model's reply may then have no others.
    pub is_implicitly_closed: bool,
    /// What every key must be.
    pub keys: NodeId,
    pub size: Length,
    /// If the first key is present, so are the others.
    pub dependencies: Vec<(Arc<str>, Vec<Arc<str>>)>,
    pub distinct: Option<DistinctCheck>,
    pub lookup: Lookup,
}

/// What [`Object::index`] works out from the fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lookup {
    /// How many fields are required.
    pub required: usize,
    /// The position of each field, when there are too many to scan.
    positions: Option<Arc<HashMap<Arc<str>, usize>>>,
}

impl Object {
    pub fn new(fields: Vec<Field>, extra: NodeId) -> Self {
        Self {
            fields,
            patterns: Vec::new(),
            extra,
            is_implicitly_closed: false,
            keys: NodeId::ANY,
            size: Length::ANY,
            dependencies: Vec::new(),
            distinct: None,
            lookup: Lookup::default(),
        }
    }

    pub fn closed(fields: Vec<Field>) -> Self {
        Self::new(fields, NodeId::NEVER)
    }

    pub fn is_closed(&self) -> bool {
        self.extra == NodeId::NEVER && self.patterns.is_empty()
    }

    /// Prepares the look-ups, once the fields are final.
    pub(super) fn index(&mut self) {
        if self.is_closed() {
            self.fields.retain(|field| field.node != NodeId::NEVER || field.is_required());
        }
        for (position, field) in self.fields.iter_mut().enumerate() {
            field.bit = if position < 64 { 1 << position } else { 0 };
        }
        self.lookup.required = self.fields.iter().filter(|field| field.is_required()).count();
        let positions = self.fields.iter().enumerate().map(|(at, field)| (field.name.clone(), at));
        self.lookup.positions = (self.fields.len() > 8).then(|| Arc::new(positions.collect()));
    }

    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        match &self.lookup.positions {
            Some(positions) => positions.get(key).copied(),
            None => self.fields.iter().position(|field| is_same_word(&field.name, key)),
        }
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.fields.get(self.position(key)?)
    }

    /// The nodes that the value of an undeclared key must fit.
    pub fn undeclared<'a>(&'a self, key: &'a str) -> impl Iterator<Item = NodeId> + 'a {
        let mut matching = self.patterns.iter().filter(|(pattern, _)| pattern.is_match(key)).map(|(_, node)| *node);
        [matching.next().unwrap_or(self.extra)].into_iter().chain(matching)
    }
}

/// Whether a field's key must be there, and what its absence means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It must be there.
    Required,
    /// It must be there, though serde would do without it.
    Demanded,
    /// Absence is a state of its own, or stands for a default.
    Optional,
    /// Absence is the same as null.
    Nullish,
    /// Absence keeps a stored value, and null clears it.
    Patch,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: Arc<str>,
    pub node: NodeId,
    pub presence: Presence,
    /// On the wire, the model is asked for it even if it is optional.
    pub is_always_written: bool,
    /// Other keys that serde would read it from. The contract does not allow them.
    pub aliases: &'static [&'static str],
    pub matcher: KeyMatcher,
    /// Its bit in a set of fields, if it is among the first 64 of its object.
    pub bit: u64,
}

impl Field {
    pub fn new(name: impl Into<Arc<str>>, node: NodeId, presence: Presence) -> Self {
        let name = name.into();
        Self { matcher: KeyMatcher::new(&name), bit: 0, aliases: &[], is_always_written: false, name, node, presence }
    }

    #[inline]
    pub fn is_required(&self) -> bool {
        matches!(self.presence, Presence::Required | Presence::Demanded)
    }
}

/// Recognises `name":` with one comparison, where the reader expects this key next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeyMatcher {
    head: u128,
    mask: u128,
}

impl KeyMatcher {
    const WIDTH: usize = 16;

    fn new(name: &str) -> Self {
        if name.len() > 1000 || name.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            // It is too long to compare on a guess, or would be escaped in JSON. So this never matches.
            return Self { head: 1, mask: 0 };
        }
        let mut head = [0; Self::WIDTH];
        let mut mask = [0; Self::WIDTH];
        for (at, byte) in name.bytes().chain(*b"\":").take(Self::WIDTH).enumerate() {
            head[at] = byte;
            mask[at] = 0xff;
        }
        Self { head: u128::from_le_bytes(head), mask: u128::from_le_bytes(mask) }
    }

    /// Whether `text`, which follows an opening quote and begins with `head`, starts with `name":`.
    #[inline(always)]
    pub fn matches(&self, name: &str, head: u128, text: &[u8]) -> bool {
        head & self.mask == self.head && (name.len() + 2 <= Self::WIDTH || is_long_match(name, text))
    }
}

#[inline(never)]
fn is_long_match(name: &str, text: &[u8]) -> bool {
    text.strip_prefix(name.as_bytes()).is_some_and(|rest| rest.starts_with(b"\":"))
}
