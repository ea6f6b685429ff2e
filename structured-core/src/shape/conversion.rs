//! Values that serde reads in one form and keeps in another: `as`, `opaque`, `from` and `try_from`.
//!
//! The contract describes the form that is read, and rules run on the form that is kept. A rule or a `trim` that
//! falls between the two would be skipped, so the type is refused.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Builder;
use crate::schema::{Kind, NodeId};

type Describe = fn(&mut Builder) -> NodeId;

/// A Rust type in the form that is kept.
pub struct KeptType {
    /// Its node, and those of its type arguments, where they derive `StructuredOutput`.
    pub nodes: Vec<Option<Describe>>,
    /// Whether the derive's walk reaches its rules.
    pub runs_rules: bool,
}

pub(super) struct Conversion {
    /// The name of the type that it is in.
    pub owner: String,
    /// The form that is read.
    pub read: NodeId,
    pub kept: Vec<KeptType>,
    /// Whether a `trim` in the kept form has to be in the read form too. Not where the user's own code builds the
    /// whole value, or the field has a `trim` of its own.
    pub needs_trim: bool,
}

impl Builder {
    /// What the conversions would skip. This builds the kept types, which the root does not lead to.
    pub(super) fn skipped_checks(&mut self) -> Vec<String> {
        let mut problems = Vec::new();
        while let Some(conversion) = self.conversions.pop() {
            if let Some(problem) = self.skipped_check(&conversion) {
                problems.push(format!("in `{}`: {problem}", conversion.owner));
            }
        }
        problems
    }

    fn skipped_check(&mut self, conversion: &Conversion) -> Option<String> {
        let mut walked = Vec::new();
        let mut unwalked = Vec::new();
        for kept in &conversion.kept {
            for node in kept.nodes.iter().flatten() {
                let root = node(self);
                self.build_waiting();
                let list = if kept.runs_rules { &mut walked } else { &mut unwalked };
                list.extend(self.nodes.reachable(root));
            }
        }
        let read = self.nodes.reachable(conversion.read);
        let running: HashSet<_> = walked.iter().collect();
        let mut skipped = read.iter().chain(&unwalked).filter(|id| !running.contains(id));
        if let Some(rule) = skipped.find_map(|id| self.nodes[*id].notes.rules.first()) {
            return Some(format!(
                "the rule `{rule}` cannot run, since serde converts its value into another type; move the rule to the type that is kept, and hold that in a collection which structured-core knows, with the same `context`"
            ));
        }

        let read: HashSet<_> = read.into_iter().collect();
        let is_lost_trim =
            |id: &NodeId| !read.contains(id) && matches!(&self.nodes[*id].kind, Kind::Text(text) if text.trim);
        if conversion.needs_trim && walked.iter().chain(&unwalked).any(is_lost_trim) {
            return Some(
                "a `trim` inside a field that is marked `as` or `opaque` cannot run; name the type that has it in `as`, or put `trim` on the field".into(),
            );
        }
        // Exports name the rules that they leave out, and see only the form that is read.
        let unseen = walked.iter().filter(|id| !read.contains(id));
        let rules: BTreeSet<_> = unseen.flat_map(|id| self.nodes[*id].notes.rules.clone()).collect();
        self.nodes[conversion.read].notes.rules.extend(rules);
        None
    }
}
