//! Finds a model's typical mistakes that JSON Schema allows: stray control characters, and keys that no schema names.
//!
//! These checks follow validation, so that `allOf`, `oneOf` and `not` keep their meaning.

mod controls;
mod keys;

use foldhash::HashSet;

use super::inspect::metered;
use super::{Fit, Inspector};
use crate::issue::MAX_ISSUES;
use crate::json::{JsonType, View};
use crate::message::Message;
use crate::schema::{Condition, Finding, Graph, Kind, NodeId, Schema};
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
    let mut checker =
        Checker { graph, is_native: schema.is_native(), controls, checks_keys, findings: Vec::new(), steps_used: 0 };
    metered(root, || {
        checker.value(&Applicable { alternatives: vec![graph.root], ..Applicable::default() }, root);
        checker.findings
    })
}

/// The nodes that may apply to one value.
#[derive(Default)]
struct Applicable {
    /// It fits at least one of these.
    alternatives: Vec<NodeId>,
    /// It fits these as well, through `if` or `dependentSchemas`.
    conditional: Vec<NodeId>,
    /// Others apply too, which have no node: only the `jsonschema` crate can follow them.
    is_incomplete: bool,
}

struct Checker<'a> {
    graph: &'a Graph,
    is_native: bool,
    /// The control characters to look for.
    controls: Vec<char>,
    checks_keys: bool,
    findings: Vec<Finding>,
    steps_used: usize,
}

impl Checker<'_> {
    fn value(&mut self, schemas: &Applicable, view: View<'_>) {
        let Some(json) = view.json_type() else { return };
        if json == JsonType::String {
            return self.string(schemas, view);
        }
        let schemas = self.applying(schemas, view, json);
        if self.checks_keys && json == JsonType::Object {
            self.findings.extend(keys::unnamed(self.graph, &schemas, view).take(MAX_ISSUES));
        }
        for (index, item) in view.items().enumerate() {
            if self.needs_visit(item) {
                let item_of =
                    |kind: &Kind| if let Kind::Array(array) = kind { vec![array.item(index)] } else { Vec::new() };
                self.value(&self.inner(&schemas, item_of), item);
            }
        }
        for (key, value) in view.members() {
            if self.needs_visit(value.key()) && !self.graph.declares(key) {
                let keys_of =
                    |kind: &Kind| if let Kind::Object(object) = kind { vec![object.keys] } else { Vec::new() };
                self.string(&self.inner(&schemas, keys_of), value.key());
            }
            if self.needs_visit(value) {
                self.value(&self.inner(&schemas, |kind| keys::member(kind, key)), value);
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
        let Applicable { alternatives, conditional, .. } = self.applying(schemas, view, JsonType::String);
        let is_named =
            |control| alternatives.iter().chain(&conditional).any(|id| controls::is_named(self.graph, *id, control));
        if let Some(control) = self.controls.iter().find(|control| text.contains(**control) && !is_named(**control)) {
            self.findings.push(Finding::at(view, "invalid_character", controls::message(*control)));
        }
    }

    /// What applies to a child, given the nodes that each kind of parent has for it.
    fn inner(&self, parent: &Applicable, children: impl Fn(&Kind) -> Vec<NodeId>) -> Applicable {
        let of = |ids: &[NodeId]| ids.iter().flat_map(|id| children(self.graph.kind(*id))).collect();
        Applicable {
            alternatives: of(&parent.alternatives),
            conditional: of(&parent.conditional),
            is_incomplete: parent.is_incomplete,
        }
    }

    /// The nodes that do apply to `view`, past references, unions and conditions.
    fn applying(&mut self, schemas: &Applicable, view: View<'_>, json: JsonType) -> Applicable {
        let graph = self.graph;
        let mut found = Applicable { is_incomplete: schemas.is_incomplete, ..Applicable::default() };
        let mut seen = HashSet::default();
        // Each node, whether it is conditional, and whether `view` is known to fit it. The alternatives go first.
        let is_certain = schemas.alternatives.len() == 1;
        let conditional = schemas.conditional.iter().map(|id| (*id, true, false));
        let mut stack: Vec<_> =
            conditional.chain(schemas.alternatives.iter().map(|id| (*id, false, is_certain))).collect();
        while let Some((id, is_conditional, is_certain)) = stack.pop() {
            if !work::spend(1)
                || !graph.allows(id, json)
                || !seen.insert((id, is_conditional))
                || !(is_certain || self.fits(id, view))
            {
                continue;
            }
            found.is_incomplete |= keys::hides_schemas(graph.notes(id));
            for (condition, node) in graph.notes(id).conditional.iter() {
                stack.extend(self.holds(condition, view).then_some((*node, true, false)));
            }
            match graph.kind(id) {
                Kind::Ref(target) => stack.push((*target, is_conditional, true)),
                Kind::Union(union) => {
                    // An object that names its branch is spared a trial of all the others.
                    let named = union
                        .selector
                        .as_ref()
                        .filter(|_| json == JsonType::Object)
                        .and_then(|selector| selector.select(view));
                    // Not with delegated keywords: the selector skips the nodes that hold a branch's conditions.
                    let plain = named.filter(|_| self.is_native);
                    let is_settled = graph.route(id, json) != id || plain.is_some_and(|named| named.len() == 1);
                    stack.extend(
                        plain.unwrap_or(&union.branches).iter().map(|branch| (*branch, is_conditional, is_settled)),
                    );
                }
                _ if is_conditional => found.conditional.push(id),
                _ => found.alternatives.push(id),
            }
        }
        found
    }

    fn holds(&mut self, condition: &Condition, view: View<'_>) -> bool {
        match condition {
            Condition::Fits(test) => self.fits(*test, view),
            Condition::Fails(test) => !self.fits(*test, view),
            Condition::HasKey(key) => view.get(key).is_some(),
            Condition::Unknown => true,
        }
    }

    fn fits(&mut self, node: NodeId, view: View<'_>) -> bool {
        Inspector::fit(self.graph, node, view, &mut self.steps_used) != Some(Fit::No)
    }
}
