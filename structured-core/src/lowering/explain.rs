//! Lists who enforces each constraint of a contract under a dialect.

use std::collections::VecDeque;
use std::fmt;

use foldhash::{HashMap, HashSet};
use serde::Serialize;
use serde_json::Value;

use crate::schema::{Dialect, Graph, Kind, NodeId};
use crate::text::shorten;

/// One constraint of a contract, and who enforces it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Enforcement {
    /// The first place where it applies, such as `items[*].sku`.
    pub path: String,
    /// Its JSON Schema keyword, or `trim`, `rule` or `uniqueKeys`.
    pub keyword: String,
    /// The keyword's value.
    pub value: Value,
    /// The provider enforces it while the model writes.
    pub by_provider: bool,
    /// We check it on the reply. Not so for a format that we do not know, or a keyword that the schema's draft ignores.
    pub is_checked: bool,
}

impl fmt::Display for Enforcement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let who = match (self.by_provider, self.is_checked) {
            (true, _) => "provider",
            (false, true) => "local",
            (false, false) => "unchecked",
        };
        write!(f, "{who:8}  {}  {} {}", self.path.escape_debug(), self.keyword, shorten(&self.value.to_string(), 80))
    }
}

pub(super) fn explain(contract: &Graph, wire: &Graph, dialect: &Dialect) -> Vec<Enforcement> {
    // Very many maps can share one long list of keys.
    let mut key_words = HashMap::<NodeId, Value>::default();
    let mut all = Vec::new();
    let mut seen = HashSet::from_iter([contract.root]);
    let mut queue = VecDeque::from([(contract.root, String::new())]);
    let sent: HashSet<_> = wire.nodes.reachable(wire.root).into_iter().collect();
    while let Some((id, path)) = queue.pop_front() {
        let kind = contract.kind(id);
        let lowered = wire.kind(id);
        let place = if path.is_empty() { "$" } else { path.trim_start_matches('.') };
        let line = |keyword: &str, value: Value, by_provider: bool, is_checked: bool| Enforcement {
            path: place.into(),
            keyword: keyword.into(),
            value,
            by_provider,
            is_checked,
        };
        all.extend(
            contract
                .notes(id)
                .unchecked
                .iter()
                .map(|(keyword, value)| line(keyword, Value::clone(value), false, false)),
        );
        let mut add =
            |keyword: &str, value: Value, by_provider: bool| all.push(line(keyword, value, by_provider, true));
        let mut on_wire = lowered.constraints();
        on_wire.dedup_by_key(|constraint| constraint.keyword);
        for constraint in kind.constraints() {
            let is_sent =
                on_wire.contains(&constraint) && !constraint.is_type_limit() && dialect.enforces(lowered, &constraint);
            // The keys of a numbered tuple are its length.
            let is_shape = constraint.keyword.ends_with("Items")
                && matches!((kind, lowered), (Kind::Array(array), Kind::Object(_)) if array.length.min == array.length.max && !array.unique);
            add(constraint.keyword, constraint.value, is_sent || is_shape);
        }
        match kind {
            Kind::Text(text) if text.trim => add("trim", true.into(), false),
            Kind::Any if id != NodeId::ANY && matches!(lowered, Kind::Text(_)) => {
                add("contentMediaType", "application/json".into(), false)
            }
            Kind::Enum(choices) => {
                let is_sent = matches!(lowered, Kind::Enum(_)) && dialect.takes_values(&choices.values);
                add("enum", choices.values.to_vec().into(), is_sent);
            }
            Kind::Union(union) if union.exclusive => {
                let is_disjoint = union
                    .selector
                    .as_ref()
                    .is_some_and(|selector| selector.branches.values().all(|branches| branches.len() == 1));
                add("oneOf", "exactly one branch".into(), is_disjoint || dialect.keywords.contains(&"oneOf"));
            }
            Kind::Object(object) if object.keys != NodeId::ANY => {
                let by_provider = dialect.keywords.contains(&"propertyNames")
                    || (matches!(lowered, Kind::Array(_)) && sent.contains(&contract.resolve(object.keys)));
                let words = key_words
                    .entry(contract.resolve(object.keys))
                    .or_insert_with(|| shorten(&contract.key_words(object.keys), 2000).into());
                add("propertyNames", words.clone(), by_provider);
            }
            _ => {}
        }
        // Nothing in a schema keeps two pairs of a list from having one key.
        if matches!((kind, lowered), (Kind::Object(_), Kind::Array(_))) {
            add("uniqueKeys", true.into(), false);
        }
        for (keyword, value) in &contract.notes(id).delegated {
            add(keyword, Value::clone(value), false);
        }
        for rule in &contract.notes(id).rules {
            add("rule", rule.as_str().into(), false);
        }

        let steps: Vec<(NodeId, String)> = match kind {
            Kind::Object(object) => {
                let entries =
                    object.patterns.iter().map(|(_, node)| *node).chain([object.extra]).map(|node| (node, ".*".into()));
                object
                    .fields
                    .iter()
                    .map(|field| (field.node, format!(".{}", shorten(&field.name, 400))))
                    .chain(entries)
                    .collect()
            }
            Kind::Array(array) => {
                let prefix = array.prefix.iter().enumerate().map(|(index, item)| (*item, format!("[{index}]")));
                prefix.chain([(array.items, "[*]".into())]).collect()
            }
            kind => kind.children().into_iter().map(|child| (child, String::new())).collect(),
        };
        let unseen = steps.into_iter().filter(|(child, _)| seen.insert(*child));
        queue.extend(unseen.map(|(child, step)| (child, shorten(&format!("{path}{step}"), 400).into())));
    }
    all
}

/// The keywords that nobody checks.
pub(crate) fn unchecked(graph: &Graph) -> Vec<Enforcement> {
    if graph.nodes.reachable(graph.root).iter().all(|id| graph.notes(*id).unchecked.is_empty()) {
        return Vec::new();
    }
    let all = explain(graph, graph, &Dialect::JSON_SCHEMA);
    all.into_iter().filter(|constraint| !constraint.is_checked).collect()
}
