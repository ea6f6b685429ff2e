//! Follows a valid value through its contract: which nodes apply to each part of it.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Fit, Inspector};
use crate::json::{JsonType, View};
use crate::schema::{Condition, Graph, Kind, NodeId, Notes, Object, Schema};
use crate::work;

/// The nodes that may apply to one value.
#[derive(Default)]
pub(crate) struct Applicable {
    /// It fits at least one of these.
    pub alternatives: Vec<NodeId>,
    /// It fits these as well, through `if` or `dependentSchemas`.
    pub conditional: Vec<NodeId>,
    /// Others apply too, which have no node: only the `jsonschema` crate can follow them.
    pub is_incomplete: bool,
}

pub(crate) struct Resolver<'a> {
    pub graph: &'a Graph,
    is_native: bool,
    steps_used: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { graph: &schema.graph, is_native: schema.is_native(), steps_used: 0 }
    }

    pub fn root(&self) -> Applicable {
        Applicable { alternatives: vec![self.graph.root], ..Applicable::default() }
    }

    pub fn item(&self, parent: &Applicable, index: usize) -> Applicable {
        self.inner(parent, |kind| if let Kind::Array(array) = kind { vec![array.item(index)] } else { Vec::new() })
    }

    pub fn member(&self, parent: &Applicable, key: &str) -> Applicable {
        self.inner(parent, |kind| member(kind, key))
    }

    /// What applies to a child, given the nodes that each kind of parent has for it.
    pub fn inner(&self, parent: &Applicable, children: impl Fn(&Kind) -> Vec<NodeId>) -> Applicable {
        let of = |ids: &[NodeId]| ids.iter().flat_map(|id| children(self.graph.kind(*id))).collect();
        Applicable {
            alternatives: of(&parent.alternatives),
            conditional: of(&parent.conditional),
            is_incomplete: parent.is_incomplete,
        }
    }

    /// The nodes that do apply to `view`, past references, unions and conditions.
    pub fn applying(&mut self, schemas: &Applicable, view: View<'_>, json: JsonType) -> Applicable {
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
            found.is_incomplete |= hides_schemas(graph.notes(id));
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

/// The nodes that `kind` has for the value of `key`. None if it has nothing to say about that key.
fn member(kind: &Kind, key: &str) -> Vec<NodeId> {
    match kind {
        Kind::Object(object) => match object.field(key) {
            Some(field) => vec![field.node],
            None if object.is_implicitly_closed && !names(object, key) => Vec::new(),
            None => object.undeclared(key).collect(),
        },
        _ => vec![NodeId::ANY],
    }
}

/// Whether `object` says anything about `key`.
pub(super) fn names(object: &Object, key: &str) -> bool {
    let is_dependency =
        |(first, others): &(Arc<str>, Vec<Arc<str>>)| others.iter().chain([first]).any(|name| **name == *key);
    object.field(key).is_some()
        || object.patterns.iter().any(|(pattern, _)| pattern.is_match(key))
        || !matches!(object.extra, NodeId::ANY | NodeId::NEVER)
        || object.dependencies.iter().any(is_dependency)
}

/// Whether a delegated keyword brings in subschemas, or says itself which other keys are allowed.
fn hides_schemas(notes: &Notes) -> bool {
    const HIDING: &[&str] = &[
        "$ref",
        "$dynamicRef",
        "$recursiveRef",
        "contains",
        "additionalProperties",
        "patternProperties",
        "unevaluatedItems",
        "unevaluatedProperties",
    ];
    notes.delegated.iter().any(|(keyword, _)| HIDING.contains(&&**keyword))
}
