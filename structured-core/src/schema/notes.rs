//! What is said about a node, and what is checked outside the reader.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use super::NodeId;
use crate::work;

/// Annotations are shared, since a run-time schema can bring one into thousands of nodes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notes {
    /// The name of its Rust type or its definition.
    pub name: Option<String>,
    /// The name of the Rust field that holds it, where that is not its key.
    pub rust_name: Option<&'static str>,
    pub description: Description,
    pub default: Option<Arc<Value>>,
    pub examples: Vec<Arc<Value>>,
    /// The business rules that run on it, by name.
    pub rules: Vec<String>,
    /// Keywords of a run-time schema that only the `jsonschema` crate checks. The node accepts more than they do.
    pub delegated: Vec<(String, Arc<Value>)>,
    /// The nodes of its `if`, `then`, `else` and `dependentSchemas`, and when each applies. They only tell which keys
    /// are named.
    pub conditional: Vec<(Condition, NodeId)>,
    /// Keywords of a run-time schema that look like checks and have no effect, such as an unknown `format`.
    pub unchecked: Vec<(String, Arc<Value>)>,
    /// How serde writes its Rust type otherwise than it reads it.
    pub output_differences: Vec<&'static str>,
}

/// A node's notes. Most nodes have none, and the copies of a node share them until one is changed.
#[derive(Clone, Debug, Default)]
pub(crate) struct SharedNotes(Option<Arc<Notes>>);

impl Deref for SharedNotes {
    type Target = Notes;

    fn deref(&self) -> &Notes {
        static NONE: LazyLock<Notes> = LazyLock::new(Notes::default);
        self.0.as_deref().unwrap_or_else(|| &NONE)
    }
}

impl DerefMut for SharedNotes {
    fn deref_mut(&mut self) -> &mut Notes {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

/// When a subschema applies to a value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Condition {
    Fits(NodeId),
    Fails(NodeId),
    HasKey(Arc<str>),
    /// Only the `jsonschema` crate could tell.
    Unknown,
}

impl Notes {
    /// Takes over what must be known of `other`, a node that is merged into this one.
    pub fn inherit(&mut self, other: &Self) {
        self.rules.extend_from_slice(&other.rules);
        self.delegated.extend_from_slice(&other.delegated);
        self.unchecked.extend_from_slice(&other.unchecked);
        self.output_differences.extend_from_slice(&other.output_differences);
    }

    /// Adds a line to the description.
    pub fn describe(&mut self, text: &str) {
        if !text.is_empty() {
            self.description.add(text.into());
        }
    }

    /// The steps that writing them out takes.
    pub fn weight(&self) -> usize {
        let keywords = self.delegated.iter().chain(&self.unchecked).map(|(_, value)| value);
        let values = self.default.iter().chain(&self.examples).chain(keywords).map(|value| work::of_value(value));
        values.chain(self.description.0.iter().map(|part| 1 + work::of_text(part))).sum()
    }
}

/// Paragraphs, each from one place.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Description(Vec<Arc<str>>);

impl Description {
    /// How many paragraphs, and how long, are searched for a repeat.
    const SEARCHED: (usize, usize) = (64, 10_000);

    pub fn add(&mut self, text: Arc<str>) {
        let has_it = |known: &Arc<str>| {
            *known == text || (known.len() <= Self::SEARCHED.1 && known.lines().any(|line| line == &*text))
        };
        if !text.is_empty() && !self.0.iter().take(Self::SEARCHED.0).any(has_it) {
            self.0.push(text);
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for text in other.0.iter().cloned() {
            self.add(text);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn text(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.0.join("\n"))
    }
}
