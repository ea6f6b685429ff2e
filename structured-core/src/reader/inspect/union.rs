//! Picks the branch of a union, or says why none fits.

use serde_json::Value;

use super::{Fit, Inspector, wording};
use crate::json::{JsonType, Tag, View};
use crate::schema::{Constants, Enum, Finding, Kind, NodeId, Selector, Union};
use crate::text::shorten;
use crate::work;

#[derive(Clone, Copy)]
pub(super) enum Choice {
    One(NodeId, Fit),
    None,
    Several,
}

impl Inspector<'_> {
    pub(super) fn union(&mut self, node: NodeId, union: &Union, view: View<'_>, json: JsonType) -> Fit {
        let branches = match union.selector.as_ref().filter(|_| json == JsonType::Object) {
            Some(_) if !work::spend(view.count() / 8) => return Fit::No,
            Some(selector) => match selector.select(view) {
                Some(&[branch]) => return self.value(branch, view),
                Some(branches) => branches,
                None => return self.unselected(selector, view),
            },
            None => &union.branches,
        };
        let candidates = match union.constants.as_ref().filter(|_| view.is_done()) {
            Some(Constants { values, others }) => match self.is_listed(values, view) {
                Fit::Yes if !union.exclusive || others.iter().all(|other| self.trial(*other, view) == Fit::No) => {
                    return Fit::Yes;
                }
                Fit::No if json != JsonType::Object => others,
                _ => branches,
            },
            None => branches,
        };
        match self.choose(node, candidates, union.exclusive && view.is_done(), view, json) {
            Choice::One(_, fit) if fit == Fit::Yes || self.is_trial => fit,
            Choice::One(branch, _) => self.value(branch, view),
            _ if self.is_trial => Fit::No,
            Choice::Several => self.fail(view, "ambiguous_variant", || {
                "this fits more than one alternative, and must fit exactly one".into()
            }),
            Choice::None => self.mismatch(node, branches, view, json),
        }
    }

    fn is_listed(&mut self, values: &Enum, view: View<'_>) -> Fit {
        let fit = self.as_trial(|inspector| inspector.enum_value(values, view));
        // Whether `1.0` becomes `1` is for its own branch to say.
        if view.token().tag == Tag::Float { fit.min(Fit::OnceNormalised) } else { fit }
    }

    fn choose(&mut self, node: NodeId, branches: &[NodeId], exclusive: bool, view: View<'_>, json: JsonType) -> Choice {
        // Only a union inside another can be asked about the same value twice.
        let is_nested = self.trials > 0 && (view.token().is_container() || self.trials > 4);
        if let Some(choice) = self.chosen_branches.get(&(node, view.index)) {
            return *choice;
        }
        self.trials += 1;
        work::spend(branches.len() / 8);
        let graph = self.graph;
        let mut choice = Choice::None;
        for &branch in branches.iter().filter(|branch| graph.allows(**branch, json)) {
            choice = match (choice, self.trial(branch, view)) {
                (choice, Fit::No) => choice,
                (Choice::None, fit) => Choice::One(branch, fit),
                _ if exclusive => Choice::Several,
                // A later branch wins only by taking the value just as it is, as a float takes `1.0`.
                (_, Fit::Yes) if json == JsonType::Number => Choice::One(branch, Fit::Yes),
                (choice, _) => choice,
            };
            match choice {
                Choice::One(_, fit) if !exclusive && (fit == Fit::Yes || json != JsonType::Number) => break,
                Choice::Several => break,
                _ => {}
            }
        }
        self.trials -= 1;
        if is_nested {
            work::spend(3);
            self.chosen_branches.insert((node, view.index), choice);
        }
        choice
    }

    /// The object names no branch.
    fn unselected(&mut self, selector: &Selector, view: View<'_>) -> Fit {
        let names = || {
            wording::one_of(
                &selector.names.iter().take(100).map(|name| Value::from(shorten(name, 100))).collect::<Vec<_>>(),
            )
        };
        let Some(tag) = &selector.tag else {
            return match view.members().next() {
                Some((key, _)) => self.record(|| {
                    Finding::at_key(view, key, "unknown_field", format!("expected as the only key {}", names()))
                }),
                None if view.is_done() => {
                    self.fail(view, "required", || format!("expected as the only key {}", names()))
                }
                None => Fit::Yes,
            };
        };
        match view.get(tag) {
            Some(value) if !value.is_done() => Fit::Yes,
            Some(value) if value.string().is_some() => {
                self.fail(value, "invalid_enum", || format!("expected {}", names()))
            }
            Some(value) => self.fail(value, "invalid_type", || format!("expected {}", names())),
            None if !view.is_done() => Fit::Yes,
            None => self.record(|| {
                Finding::at_key(view, tag, "required", format!("this field is required; expected {}", names()))
            }),
        }
    }

    /// Nothing fits. If the keys show which branch was meant, its issues say the most.
    fn mismatch(&mut self, node: NodeId, branches: &[NodeId], view: View<'_>, json: JsonType) -> Fit {
        let graph = self.graph;
        let leaves: Vec<_> =
            branches.iter().map(|branch| graph.route(*branch, json)).filter(|leaf| *leaf != NodeId::NEVER).collect();
        let shared_keys = |leaf: NodeId| match graph.kind(leaf) {
            Kind::Object(object) => view.members().filter(|(key, _)| object.position(key).is_some()).count(),
            _ => 0,
        };
        if !work::spend(leaves.len() * (1 + view.members().map(|(key, _)| 1 + work::of_reading(key)).sum::<usize>())) {
            return Fit::No;
        }
        let mut ranked: Vec<_> = leaves.iter().map(|leaf| (shared_keys(*leaf), *leaf)).collect();
        ranked.sort_unstable_by(|a, b| b.cmp(a));
        if let [(most, meant), (next, _), ..] = ranked[..]
            && most > next
        {
            return self.value(meant, view);
        }
        let is_enum = leaves.iter().all(|leaf| matches!(graph.kind(*leaf), Kind::Enum(_)));
        let code = if is_enum { "invalid_enum" } else { "no_matching_variant" };
        self.fail(view, code, || format!("expected {}", wording::alternatives(graph, node)))
    }
}
