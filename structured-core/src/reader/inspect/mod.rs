//! Checks a value on a tape against a contract. This is where every issue of the schema stage comes from.
//!
//! The value may be unfinished. Then only what no further text could put right is an issue.

mod scalar;
mod union;
pub(super) mod wording;

use foldhash::HashMap;

use crate::issue::MAX_ISSUES;
use crate::json::{Tag, Tape, Token, View, repeated_items, repeated_keys};
use crate::schema::{Array, DistinctCheck, Finding, Graph, Kind, Length, NodeId, Object};
use crate::work;

/// The steps allowed for each token of a value and each byte of its text. Only overlapping unions and slow patterns
/// come near.
const STEPS_PER_TOKEN: usize = 200;
const STEPS_PER_BYTE: usize = 2;

/// The steps that checking the whole of the value around `view` may take.
pub(crate) fn allowance(view: View<'_>) -> usize {
    work::BASE + STEPS_PER_TOKEN * view.tape.tokens.len() + STEPS_PER_BYTE * view.text.len()
}

/// Runs a check of `view` on the meter.
pub(crate) fn metered(view: View<'_>, check: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
    work::within(allowance(view), check).unwrap_or_else(|| vec![Finding::too_complex(view)])
}

/// Inspects the tape against `node` and normalises it.
pub(crate) fn inspect_and_normalise(
    graph: &Graph,
    node: NodeId,
    text: &str,
    tape: &mut Tape,
    trimmed: &mut Vec<usize>,
) -> Vec<Finding> {
    let inspection = Inspector::inspect(graph, node, tape.root(text));
    let is_edited = !inspection.edits.is_empty();
    for (index, token) in inspection.edits {
        tape.tokens[index] = token;
        if matches!(token.tag, Tag::Text | Tag::Decoded) {
            trimmed.push(token.at as usize);
        }
    }
    // Normalising can make two items of a set the same.
    if is_edited { Inspector::inspect(graph, node, tape.root(text)).findings } else { inspection.findings }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    /// After trimming a string, or reading `1.0` as `1`.
    OnceNormalised,
    Yes,
}

#[derive(Default)]
pub(crate) struct Inspection {
    pub findings: Vec<Finding>,
    /// The tokens to replace, by index, in order to normalise the value.
    pub edits: Vec<(usize, Token)>,
}

pub(crate) struct Inspector<'a> {
    graph: &'a Graph,
    inspection: Inspection,
    /// Only the verdict is wanted: stop at the first fault, and record nothing.
    is_trial: bool,
    /// The branch that each union chose for each container, which keeps nested unions from taking exponential time.
    chosen_branches: HashMap<(NodeId, usize), union::Choice>,
    /// How many unions are being tried right now.
    trials: usize,
}

impl<'a> Inspector<'a> {
    fn new(graph: &'a Graph, is_trial: bool) -> Self {
        Self { graph, inspection: Inspection::default(), is_trial, chosen_branches: HashMap::default(), trials: 0 }
    }

    /// Every issue, and every edit. If a machine wrote the tape, it had this `graph` and `node`.
    pub fn inspect(graph: &'a Graph, node: NodeId, view: View<'_>) -> Inspection {
        let mut inspector = Self::new(graph, false);
        let findings = metered(view, || {
            inspector.value(node, view);
            std::mem::take(&mut inspector.inspection.findings)
        });
        Inspection { findings, ..inspector.inspection }
    }

    /// Just the verdict, or `None` if that takes too long. `steps_used` carries the steps from one question to the next.
    pub fn fit(graph: &'a Graph, node: NodeId, view: View<'_>, steps_used: &mut usize) -> Option<Fit> {
        work::within_shared(allowance(view), steps_used, || Self::new(graph, true).value(node, view))
    }

    /// Whether there is no point in looking further, once `fit` is known.
    fn is_settled(&self, fit: Fit) -> bool {
        fit == Fit::No && (self.is_trial || self.inspection.findings.len() >= MAX_ISSUES || work::is_exhausted())
    }

    fn record(&mut self, finding: impl FnOnce() -> Finding) -> Fit {
        if !self.is_settled(Fit::No) {
            self.inspection.findings.push(finding());
        }
        Fit::No
    }

    fn fail(&mut self, view: View<'_>, code: &'static str, message: impl FnOnce() -> String) -> Fit {
        self.record(|| Finding::at(view, code, message()))
    }

    fn edit(&mut self, view: View<'_>, token: Token) -> Fit {
        if !self.is_trial {
            self.inspection.edits.push((view.index, token));
        }
        Fit::OnceNormalised
    }

    /// The verdict on `view`, with nothing recorded.
    fn trial(&mut self, node: NodeId, view: View<'_>) -> Fit {
        self.as_trial(|inspector| inspector.value(node, view))
    }

    fn as_trial(&mut self, check: impl FnOnce(&mut Self) -> Fit) -> Fit {
        let was_trial = std::mem::replace(&mut self.is_trial, true);
        let fit = check(self);
        self.is_trial = was_trial;
        fit
    }

    fn value(&mut self, node: NodeId, view: View<'_>) -> Fit {
        let Some(json) = view.json_type() else { return Fit::Yes };
        // A trial may be of another node than the one that the machine had.
        if view.token().is_checked && !self.is_trial {
            return Fit::Yes;
        }
        if !work::spend(1) {
            return Fit::No;
        }
        let graph = self.graph;
        let leaf = graph.route(node, json);
        match graph.kind(leaf) {
            Kind::Null | Kind::Boolean | Kind::Ref(_) => Fit::Yes,
            Kind::Any => self.any(view),
            Kind::Never => self.fail(view, "invalid_type", || wording::wrong_type(graph, node, json)),
            Kind::Number(number) => self.number(number, view),
            Kind::Text(text) => self.text(text, view),
            Kind::Enum(choices) => self.enum_value(choices, view),
            Kind::Array(array) => self.array(leaf, array, view),
            Kind::Object(object) => self.object(leaf, object, view),
            Kind::Union(union) => self.union(leaf, union, view, json),
        }
    }

    /// Even where any value is allowed, a key may not repeat and a number may not be rounded.
    fn any(&mut self, view: View<'_>) -> Fit {
        let mut fit = match view.token().tag {
            Tag::Object => self.keys_differ(view),
            Tag::Array => Fit::Yes,
            _ => return self.any_scalar(view),
        };
        for child in view.items().chain(view.members().map(|(_, value)| value)) {
            if self.is_settled(fit) {
                break;
            }
            fit = fit.min(self.value(NodeId::ANY, child));
        }
        fit
    }

    fn keys_differ(&mut self, object: View<'_>) -> Fit {
        work::spend(object.count());
        let mut fit = Fit::Yes;
        for value in repeated_keys(object).take(MAX_ISSUES) {
            let key = value.key().string().unwrap_or_default();
            let message = "this key appears more than once";
            fit = self.record(|| Finding {
                caret: value.key().offset(),
                ..Finding::at_key(object, key, "duplicate_field", message.into())
            });
        }
        fit
    }

    fn count(&mut self, node: NodeId, length: Length, view: View<'_>) -> Fit {
        let count = if view.is_done() { view.count() } else { view.items().count() + view.members().count() };
        if count <= length.max && (count >= length.min || !view.is_done()) {
            return Fit::Yes;
        }
        let graph = self.graph;
        self.fail(view, "invalid_length", || wording::wrong_length(graph.kind(node), count, view.is_done()))
    }

    fn array(&mut self, node: NodeId, array: &Array, view: View<'_>) -> Fit {
        // `item` gives the `prefix` and the `items`.
        let Array { prefix: _, items: _, length, unique, distinct } = *array;
        let mut fit = self.count(node, length, view);
        for (index, item) in view.items().enumerate() {
            if self.is_settled(fit) {
                return fit;
            }
            // Items past the end of a tuple are in the issue about its length.
            if index < length.max || array.item(index) != NodeId::NEVER {
                fit = fit.min(self.value(array.item(index), item));
            }
        }
        if unique && !self.is_settled(fit) {
            work::spend(view.weight());
            for item in repeated_items(view).take(MAX_ISSUES) {
                fit = self
                    .fail(item, "duplicate_item", || "this repeats an earlier item, and each must be unique".into());
            }
        }
        self.distinct(distinct, view, fit, "duplicate_item")
    }

    /// Checks that no two entries of a set or a map become one Rust value. `fit` is the verdict so far.
    fn distinct(&mut self, check: Option<DistinctCheck>, view: View<'_>, fit: Fit, code: &'static str) -> Fit {
        if fit == Fit::No || !view.is_done() || check.is_none_or(|check| check(view)) {
            return fit;
        }
        self.fail(view, code, || "two entries here are spelt differently but mean the same; keep one".into())
    }

    fn object(&mut self, node: NodeId, object: &Object, view: View<'_>) -> Fit {
        // `reply` checks for keys that are not named.
        let Object { fields, patterns, extra, is_implicitly_closed: _, keys, size, dependencies, distinct, lookup } =
            object;
        let mut fit = self.count(node, *size, view);
        let mut required = 0;
        let mut next = 0;
        let mut is_in_order = true;
        for (key, value) in view.members() {
            if self.is_settled(fit) {
                return fit;
            }
            let is_next = fields.get(next).is_some_and(|field| *field.name == *key);
            work::spend(work::of_reading(key));
            let position = if is_next { Some(next) } else { object.position(key) };
            is_in_order &= position.is_some_and(|position| position >= next);
            if *keys != NodeId::ANY && self.trial(*keys, value.key()) == Fit::No {
                let graph = self.graph;
                fit = self.record(|| Finding::at_key(view, key, "invalid_key", wording::wrong_key(graph, *keys)));
            }
            if let Some(position) = position {
                next = position + 1;
                required += usize::from(fields[position].is_required());
                fit = fit.min(self.member(object, fields[position].node, view, value));
            } else {
                let mut is_matched = false;
                for (pattern, node) in patterns {
                    if pattern.is_match(key) {
                        fit = fit.min(self.member(object, *node, view, value));
                        is_matched = true;
                    }
                }
                if !is_matched {
                    fit = fit.min(self.member(object, *extra, view, value));
                }
            }
        }
        if self.is_settled(fit) {
            return fit;
        }
        let has_repeats = !is_in_order && self.keys_differ(view) == Fit::No;
        if has_repeats {
            fit = Fit::No;
        }
        if view.is_done() && (required != lookup.required || has_repeats || !dependencies.is_empty()) {
            fit = fit.min(self.missing(object, view, required < lookup.required));
        }
        self.distinct(*distinct, view, fit, "duplicate_field")
    }

    #[inline]
    fn member(&mut self, object: &Object, node: NodeId, view: View<'_>, value: View<'_>) -> Fit {
        if node != NodeId::NEVER {
            return self.value(node, value);
        }
        let key = value.key().string().unwrap_or_default();
        self.record(|| Finding::at_key(view, key, "unknown_field", wording::unknown_field(object)))
    }

    fn missing(&mut self, object: &Object, view: View<'_>, is_short: bool) -> Fit {
        if is_short && self.is_trial {
            return Fit::No;
        }
        let graph = self.graph;
        let mut fit = Fit::Yes;
        let needs = object.dependencies.iter().flat_map(|(key, needs)| needs.iter().chain([key]));
        let keys = object.fields.iter().map(|field| &field.name).chain(needs);
        work::spend(view.count() + keys.map(|key| 1 + work::of_reading(key)).sum::<usize>());
        let present: foldhash::HashSet<&str> = view.members().map(|(key, _)| key).collect();
        for field in object.fields.iter().filter(|field| field.is_required() && !present.contains(&*field.name)) {
            let message = || format!("this field is required; expected {}", wording::expected(graph, field.node));
            fit = self.record(|| Finding::at_key(view, &field.name, "required", message()));
        }
        let mut reported = foldhash::HashSet::default();
        for (key, needs) in object.dependencies.iter().filter(|(key, _)| present.contains(&**key)) {
            for needed in needs.iter().filter(|needed| !present.contains(&***needed) && reported.insert(*needed)) {
                let message = || format!("this field is required when {key:?} is present");
                fit = self.record(|| Finding::at_key(view, needed, "required", message()));
            }
        }
        fit
    }
}
