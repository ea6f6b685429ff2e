//! Finds a model's typical mistakes that JSON Schema allows: stray control characters, and keys that no schema names.
//!
//! These checks follow validation, so that `allOf`, `oneOf` and `not` keep their meaning.

mod controls;
mod keys;

use super::applicable::{Applicable, Resolver};
use super::inspect::metered;
use crate::issue::MAX_ISSUES;
use crate::json::{JsonType, View};
use crate::message::Message;
use crate::schema::{Finding, Graph, Kind, Schema};
use crate::work;

/// Where a reply comes from, which decides what is checked.
#[derive(Clone)]
pub(crate) enum ReplySource {
    /// The caller has it from somewhere. Its strings may hold no control character.
    Unknown,
    /// A call with these messages. Its objects may also hold no key that the contract does not name.
    Call(std::sync::Arc<Vec<Message>>),
}

/// The mistakes in `root`, which fits `contract`.
pub(crate) fn check(schema: &Schema, root: View<'_>, source: &ReplySource) -> Vec<Finding> {
    let graph = &schema.graph;
    let (messages, checks_keys) = match source {
        ReplySource::Unknown => (&[][..], false),
        ReplySource::Call(messages) => (&messages[..], graph.has_implicitly_closed_object),
    };
    let controls = controls::suspects(root, messages);
    if controls.is_empty() && !checks_keys {
        return Vec::new();
    }
    let mut checker = Checker { graph, resolver: Resolver::new(schema), controls, checks_keys, findings: Vec::new() };
    metered(root, || {
        checker.value(&checker.resolver.root(), root);
        checker.findings
    })
}

struct Checker<'a> {
    graph: &'a Graph,
    resolver: Resolver<'a>,
    /// The control characters to look for.
    controls: Vec<char>,
    checks_keys: bool,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    fn value(&mut self, schemas: &Applicable, view: View<'_>) {
        let Some(json) = view.json_type() else { return };
        if json == JsonType::String {
            return self.string(schemas, view);
        }
        let schemas = self.resolver.applying(schemas, view, json);
        if self.checks_keys && json == JsonType::Object {
            self.findings.extend(keys::unnamed(self.graph, &schemas, view).take(MAX_ISSUES));
        }
        for (index, item) in view.items().enumerate() {
            if self.needs_visit(item) {
                self.value(&self.resolver.item(&schemas, index), item);
            }
        }
        for (key, value) in view.members() {
            if self.needs_visit(value.key()) && !self.graph.declares(key) {
                let keys_of =
                    |kind: &Kind| if let Kind::Object(object) = kind { vec![object.keys] } else { Vec::new() };
                self.string(&self.resolver.inner(&schemas, keys_of), value.key());
            }
            if self.needs_visit(value) {
                self.value(&self.resolver.member(&schemas, key), value);
            }
        }
    }

    fn needs_visit(&self, view: View<'_>) -> bool {
        let is_suspect = |text: &str| !self.controls.is_empty() && text.contains(&self.controls[..]);
        self.findings.len() < MAX_ISSUES
            && !work::is_exhausted()
            && (view.token().is_container() || view.string().is_some_and(is_suspect))
    }

    fn string(&mut self, schemas: &Applicable, view: View<'_>) {
        let text = view.string().unwrap_or_default();
        let Applicable { alternatives, conditional, .. } = self.resolver.applying(schemas, view, JsonType::String);
        let is_named =
            |control| alternatives.iter().chain(&conditional).any(|id| controls::is_named(self.graph, *id, control));
        if let Some(control) = self.controls.iter().find(|control| text.contains(**control) && !is_named(**control)) {
            self.findings.push(Finding::at(view, "invalid_character", controls::message(*control)));
        }
    }
}
