//! Compiles a run-time JSON Schema into nodes.
//!
//! A node stands for a *conjunction*: all the subschemas that one value must fit. That is how `allOf`, a `$ref`
//! with siblings and `properties` beside `oneOf` all become plain objects and unions.

#[cfg_attr(feature = "jsonschema", path = "delegate/mod.rs")]
#[cfg_attr(not(feature = "jsonschema"), path = "no_delegate.rs")]
mod delegate;
mod index;
mod keywords;
mod leaves;
mod mistakes;
mod nullable;
mod shared;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

pub(crate) use delegate::Delegate;
use index::{Address, SchemaIndex};
use shared::Shared;

use super::{Condition, Cost, Graph, Kind, NodeId, Nodes, Notes, Pattern, Schema, Union, stamp};
use crate::work;

/// The most nodes in one contract. Unions inside `allOf` multiply, so a short schema can ask for very many.
const MAX_NODES: usize = 100_000;
/// The memory of a node, in steps.
const NODE_STEPS: usize = 40;

/// Compiles `document` within a budget that is linear in its size.
pub(crate) fn schema(document: Value, refuses_mistakes: bool) -> Result<Arc<Schema>, String> {
    mistakes::check_document(&document)?;
    let index = SchemaIndex::new(&document, refuses_mistakes)?;
    let size = work::of_value(&document);
    let pattern_bytes = index.patterns.values().map(Pattern::memory_usage).sum::<usize>();
    let budget = Cost::budget(size);
    let mut spent = 0;
    let compiled = work::within_shared(budget, &mut spent, || compile(&document, index));
    let (graph, delegate) = compiled.ok_or(Cost::OVER_BUDGET)??;
    let is_writable = graph.rewriting_steps() <= work::BASE / 4 + 16 * size;
    let cost = Cost { budget, is_writable, bytes: (size + spent) * work::BYTES_PER_STEP + pattern_bytes };
    Ok(Schema::new(graph, stamp::read_version(&document), Some(document), delegate, cost))
}

fn compile(schema: &Value, index: SchemaIndex<'_>) -> Result<(Graph, Option<Delegate>), String> {
    let rewritten = (!index.nullable.is_empty()).then(|| nullable::rewrite(schema, &index));
    let standard = rewritten.as_ref().unwrap_or(schema);
    let index = if rewritten.is_some() { SchemaIndex::new(standard, false)? } else { index };

    let mut nodes = Nodes::default();
    let imported = import(&index, &mut nodes, false)?;
    if let Some(title) = schema.get("title").and_then(Value::as_str).filter(|_| imported.root > NodeId::NULL) {
        nodes[imported.root].notes.name = Some(title.into());
    }
    let graph = Graph::new(nodes, imported.root)?;
    Ok((graph, imported.unsupported.map(|keyword| Delegate::new(&index, &keyword)).transpose()?))
}

/// Adds the schema of a type that implements schemars' `JsonSchema`.
pub(crate) fn foreign(schema: &Value, nodes: &mut Nodes) -> Result<NodeId, String> {
    match import(&SchemaIndex::new(schema, false)?, nodes, true)? {
        Imported { root, unsupported: None } => Ok(root),
        Imported { unsupported: Some(unsupported), .. } => {
            Err(format!("{unsupported} cannot be checked in a derived type"))
        }
    }
}

struct Imported {
    root: NodeId,
    /// The first keyword that the nodes leave out, and where it is.
    unsupported: Option<String>,
}

fn import(index: &SchemaIndex<'_>, nodes: &mut Nodes, is_rust_type: bool) -> Result<Imported, String> {
    let schema = index.root;
    let first = nodes.len();
    let mut importer = Importer {
        index,
        nodes,
        known: HashMap::default(),
        queue: Vec::new(),
        uuid_patterns: HashMap::default(),
        unsupported: None,
        shared: Shared::default(),
        is_rust_type,
    };
    let root = importer.node(vec![schema]);
    while let Some((id, conjunction)) = importer.queue.pop() {
        if importer.nodes.len() - first > MAX_NODES || work::is_exhausted() {
            return Err(Cost::OVER_BUDGET.into());
        }
        importer.fill(id, conjunction);
    }
    let Importer { unsupported, .. } = importer;
    if unsupported.is_some() {
        // Branches that accept too much can overlap where the real ones do not.
        for id in nodes.reachable(root) {
            if let Kind::Union(union) = &mut nodes[id].kind
                && std::mem::take(&mut union.exclusive)
                && union.branches.len() > 1
            {
                nodes[id].notes.delegated.push(("oneOf".into(), Arc::new("exactly one branch".into())));
            }
        }
    }
    Ok(Imported { root, unsupported })
}

/// The subschemas that one value must fit.
#[derive(Clone, Default)]
struct Conjunction<'a> {
    schemas: Vec<&'a Value>,
    /// The `anyOf` and `oneOf` lists whose branch is already chosen, and so is among the schemas.
    chosen: Vec<Address>,
    /// How many of the first schemas have given their notes to an enclosing union.
    noted: usize,
}

struct Importer<'a, 'n> {
    index: &'a SchemaIndex<'a>,
    nodes: &'n mut Nodes,
    known: HashMap<(Vec<Address>, Vec<Address>), NodeId>,
    /// A work list rather than recursion: references can chain without end.
    queue: Vec<(NodeId, Conjunction<'a>)>,
    /// By version.
    uuid_patterns: HashMap<&'a str, Pattern>,
    unsupported: Option<String>,
    shared: Shared,
    /// The schema comes from schemars, whose formats name Rust types.
    is_rust_type: bool,
}

impl<'a> Importer<'a, '_> {
    fn node(&mut self, schemas: Vec<&'a Value>) -> NodeId {
        self.conjunction(Conjunction { schemas, ..Conjunction::default() })
    }

    fn conjunction(&mut self, mut conjunction: Conjunction<'a>) -> NodeId {
        work::spend(1 + conjunction.schemas.len());
        if conjunction.chosen.is_empty() {
            let mut seen = HashSet::<Address>::default();
            conjunction.schemas.retain(|schema| **schema != true && seen.insert(*schema));
        }
        if conjunction.schemas.iter().any(|schema| **schema == false) {
            return NodeId::NEVER;
        }
        if conjunction.schemas.iter().all(|schema| schema.as_object().is_none_or(|keywords| keywords.is_empty())) {
            return NodeId::ANY;
        }
        let key = (conjunction.schemas.iter().map(|schema| *schema as Address).collect(), conjunction.chosen.clone());
        *self.known.entry(key).or_insert_with(|| {
            work::spend(NODE_STEPS);
            let id = self.nodes.add(Kind::Never);
            self.queue.push((id, conjunction));
            id
        })
    }

    fn fill(&mut self, id: NodeId, mut conjunction: Conjunction<'a>) {
        let mut notes = Notes::default();
        let alias = match conjunction.schemas[..] {
            [only] => {
                notes.name = self.index.names.get(&(only as Address)).cloned();
                self.alias(only)
            }
            _ => None,
        };
        if alias.is_none() {
            self.expand(&mut conjunction);
        }
        if !conjunction.schemas.iter().all(|schema| work::spend(self.shared.reading_steps(schema))) {
            return;
        }
        for schema in &conjunction.schemas[conjunction.noted..] {
            self.note(schema, &mut notes);
        }
        self.nodes[id].kind = match alias {
            Some(target) => Kind::Ref(self.node(vec![target])),
            None => self.kind(conjunction, &mut notes),
        };
        if notes != Notes::default() {
            *self.nodes[id].notes = notes;
        }
    }

    /// The one schema that `schema` stands for, if it adds nothing but notes.
    fn alias(&self, schema: &'a Value) -> Option<&'a Value> {
        let keywords = schema.as_object()?.keys().filter(|keyword| !matches!(&***keyword, "$defs" | "definitions"));
        let mut asserting = keywords.filter_map(|keyword| Some((&**keyword, self.index.keyword(schema, keyword)?)));
        match (asserting.next()?, asserting.next()) {
            (("$ref", _), None) => self.index.targets.get(&(schema as Address)).copied(),
            (("allOf", Value::Array(parts)), None) if parts.len() == 1 => parts.first(),
            _ => None,
        }
    }

    /// Adds what the schemas bring in through `$ref` and `allOf`.
    fn expand(&mut self, conjunction: &mut Conjunction<'a>) {
        let schemas = &mut conjunction.schemas;
        let mut seen: HashSet<Address> = schemas.iter().map(|schema| *schema as Address).collect();
        let mut next = conjunction.noted;
        while let Some(&schema) = schemas.get(next) {
            let target = self.index.targets.get(&(schema as Address)).copied();
            let parts = self.index.keyword(schema, "allOf").and_then(Value::as_array).into_iter().flatten();
            schemas.extend(target.into_iter().chain(parts).filter(|part| seen.insert(*part)));
            next += 1;
        }
    }

    fn note(&mut self, schema: &'a Value, notes: &mut Notes) {
        // The title of a constant is its label, as in a `oneOf` of codes.
        let is_constant = schema.get("const").is_some() || schema["enum"].as_array().is_some_and(|all| all.len() == 1);
        let label = schema.get("title").filter(|title| is_constant && !repeats_constant(title, schema));
        for text in label.into_iter().chain(schema.get("description")).filter_map(Value::as_str) {
            notes.description.add(self.shared.text(text));
        }
        if notes.default.is_none() {
            notes.default = schema.get("default").map(|default| self.shared.value(default));
        }
        let examples = schema.get("examples").and_then(Value::as_array).into_iter().flatten();
        notes.examples.extend(examples.map(|example| self.shared.value(example)));
        for (keyword, place) in self.index.delegated.get(&(schema as Address)).into_iter().flatten() {
            self.unsupported.get_or_insert_with(|| format!("`{keyword}` at {place}"));
            notes.delegated.push(self.shared.keyword(keyword, &schema[keyword]));
        }
        notes.unchecked.extend(self.index.ignored(schema).map(|(keyword, value)| self.shared.keyword(keyword, value)));
        if self.index.delegated.contains_key(&(schema as Address)) {
            self.note_conditions(schema, notes);
        }
    }

    fn note_conditions(&mut self, schema: &'a Value, notes: &mut Notes) {
        if let Some(test) = self.index.keyword(schema, "if") {
            // The node accepts more than a test with a delegated keyword does, so it cannot rule out `else`.
            let is_exact = self.index.is_plain(test);
            let test = self.node(vec![test]);
            let otherwise = if is_exact { Condition::Fails(test) } else { Condition::Unknown };
            notes.conditional.push((Condition::Unknown, test));
            for (keyword, condition) in [("then", Condition::Fits(test)), ("else", otherwise)] {
                notes.conditional.extend(schema.get(keyword).map(|branch| (condition, self.node(vec![branch]))));
            }
        }
        for keyword in ["dependencies", "dependentSchemas"] {
            let entries = self.index.keyword(schema, keyword).and_then(Value::as_object).into_iter().flatten();
            for (key, dependent) in entries.filter(|(_, dependent)| !dependent.is_array()) {
                notes.conditional.push((Condition::HasKey(self.shared.text(key)), self.node(vec![dependent])));
            }
        }
    }

    /// A union for the first choice that is still open, else the plain types.
    fn kind(&mut self, conjunction: Conjunction<'a>, notes: &mut Notes) -> Kind {
        if conjunction.schemas.iter().any(|schema| **schema == false) {
            return Kind::Never;
        }
        let choices =
            conjunction.schemas.iter().flat_map(|schema| ["oneOf", "anyOf"].map(|keyword| (*schema, keyword)));
        let open = choices
            .filter_map(|(schema, keyword)| Some((keyword, self.index.keyword(schema, keyword)?)))
            .find(|(_, list)| !conjunction.chosen.contains(&(*list as Address)));
        let Some((keyword, list)) = open else { return self.leaves(&conjunction.schemas, notes) };

        // With nothing beside the choice, each branch stays the node that it is elsewhere, under its own name.
        let is_alone = conjunction.schemas.iter().all(|schema| self.only_connects(schema, list));
        let branches = list.as_array().into_iter().flatten().map(|branch| {
            if is_alone || work::is_exhausted() {
                return self.node(vec![branch]);
            }
            let mut narrowed = Conjunction { noted: conjunction.schemas.len(), ..conjunction.clone() };
            narrowed.schemas.push(branch);
            narrowed.chosen.push(list);
            self.conjunction(narrowed)
        });
        Kind::Union(Box::new(Union { branches: branches.collect(), exclusive: keyword == "oneOf", ..Union::default() }))
    }

    /// Whether `schema` asserts nothing of its own apart from `list`.
    fn only_connects(&self, schema: &'a Value, list: &Value) -> bool {
        schema.as_object().into_iter().flatten().all(|(keyword, value)| {
            matches!(&**keyword, "$ref" | "allOf" | "$defs" | "definitions")
                || std::ptr::eq(value, list)
                || self.index.keyword(schema, keyword).is_none()
        })
    }
}

/// Whether `title` only spells the constant of `schema` again.
fn repeats_constant(title: &Value, schema: &Value) -> bool {
    let constant = schema.get("const").unwrap_or(&schema["enum"][0]);
    title.as_str().zip(constant.as_str()).is_some_and(|(title, constant)| title.eq_ignore_ascii_case(constant))
}
