//! Turns declarations into nodes.

use std::any::{TypeId, type_name};

use foldhash::HashMap;
use serde_json::Value;

use super::conversion::Conversion;
use super::hazards::{Enclosure, Hazards, Quirk, Untagged};
use super::{Body, Declaration, Slot, Tagging, Variant};
use crate::contract::Contract;
use crate::error::Error;
use crate::schema::{Array, Enum, Field, Graph, Kind, NodeId, Nodes, Notes, Object, Presence, Schema, Union};

/// The contract of one type, under construction.
#[derive(Default)]
pub struct Builder {
    pub(crate) nodes: Nodes,
    types: HashMap<TypeId, NodeId>,
    /// Types that are referred to but not built yet. Building them late lets them refer to each other.
    waiting: Vec<(NodeId, fn() -> Declaration)>,
    /// The types being built, outermost first.
    building: Vec<NodeId>,
    pub(crate) hazards: Hazards,
    pub(super) conversions: Vec<Conversion>,
    pub(super) problems: Vec<String>,
}

impl Builder {
    /// The contract whose root `node` adds.
    pub fn compile(node: fn(&mut Self) -> NodeId, version: u32) -> Result<Contract, Error> {
        let mut builder = Self::default();
        let root = node(&mut builder);
        builder.build_waiting();
        // What is wrong with the JSON of a kept type does not count, since that JSON is never read.
        let hazards = std::mem::take(&mut builder.hazards);
        let mut problems = std::mem::take(&mut builder.problems);
        problems.extend(builder.skipped_checks());
        let graph = Graph::new(builder.nodes, root).map_err(Error::contract)?;
        problems.extend(hazards.problems(&graph));
        if problems.is_empty() {
            Ok(Contract::new(Schema::of_type(graph, version)))
        } else {
            Err(Error::contract(problems.join("; ")))
        }
    }

    /// A reference to the derived type `T`.
    pub fn declare<T: 'static>(&mut self, name: &str, declaration: fn() -> Declaration) -> NodeId {
        let id = *self.types.entry(TypeId::of::<T>()).or_insert_with(|| {
            let id = self.nodes.add(Kind::Never);
            self.nodes[id].notes.name = Some(with_arguments(name, type_name::<T>()));
            self.waiting.push((id, declaration));
            id
        });
        self.nodes.add(Kind::Ref(id))
    }

    pub(super) fn build_waiting(&mut self) {
        while let Some(&(id, _)) = self.waiting.last() {
            self.build(id);
        }
    }

    fn build(&mut self, id: NodeId) {
        let Some(position) = self.waiting.iter().rposition(|(waiting, _)| *waiting == id) else { return };
        let (_, declaration) = self.waiting.remove(position);
        self.building.push(id);
        let built = self.declaration(declaration());
        self.building.pop();
        self.inherit_quirk(id, built);
        let name = self.nodes[id].notes.name.take();
        self.nodes[id] = self.nodes[built].clone();
        self.nodes[id].notes.name = name;
    }

    /// A copy of what `id` comes to behind its references, with the rules and descriptions on the way.
    pub(crate) fn unfold(&mut self, id: NodeId) -> NodeId {
        let copy = self.nodes.add(Kind::Ref(id));
        for _ in 0..64 {
            let Kind::Ref(target) = self.nodes[copy].kind else { return copy };
            self.build(target);
            if self.building.contains(&target) {
                break;
            }
            self.inherit_quirk(copy, target);
            let target = self.nodes[target].clone();
            let copy = &mut self.nodes[copy];
            copy.kind = target.kind;
            copy.notes.description.extend(&target.notes.description);
            copy.notes.inherit(&target.notes);
            copy.notes.examples.extend_from_slice(&target.notes.examples);
        }
        self.problem("a type cannot flatten or constrain itself; move the attribute to the type's own fields");
        self.nodes.add(Kind::Never)
    }

    fn inherit_quirk(&mut self, copy: NodeId, original: NodeId) {
        if let Some(&quirk) = self.hazards.quirks.get(&original) {
            self.hazards.quirks.entry(copy).or_insert(quirk);
        }
    }

    pub(super) fn note_enclosure(&mut self, enclosure: Enclosure, id: NodeId) {
        self.hazards.enclosures.push((self.current_name(), enclosure, id));
    }

    /// A node for the names of variants.
    fn names(&mut self, names: Vec<Value>, is_loose: bool) -> NodeId {
        let id = self.nodes.add(Kind::Enum(Enum::new(names)));
        self.hazards.quirks.extend(is_loose.then_some((id, Quirk::Loose)));
        id
    }

    pub(super) fn current_name(&self) -> String {
        self.building.last().and_then(|id| self.nodes[*id].notes.name.clone()).unwrap_or_default()
    }

    pub(crate) fn problem(&mut self, problem: impl std::fmt::Display) {
        self.problems.push(format!("in `{}`: {problem}", self.current_name()));
    }

    pub(super) fn slot(&mut self, Slot(node, attrs): Slot) -> NodeId {
        let id = node(self);
        self.apply(id, attrs)
    }

    fn declaration(&mut self, Declaration { body, attrs }: Declaration) -> NodeId {
        let id = match body {
            Body::Unit => self.nodes.add(Kind::Null),
            Body::Newtype(slot) => self.slot(slot),
            Body::Tuple(slots) => {
                let items = slots.into_iter().map(|slot| self.slot(slot)).collect();
                self.nodes.add(Kind::Array(Array::tuple(items)))
            }
            Body::Struct { members, open } => self.structure(members, open),
            Body::Enum(variants) => self.enumeration(variants),
        };
        self.apply(id, attrs)
    }

    fn enumeration(&mut self, variants: Vec<Variant>) -> NodeId {
        let is_untagged = variants.iter().any(|variant| variant.tagging == Tagging::Untagged);
        let is_loose = variants.iter().any(|variant| variant.has_other_names);
        let mut names = Vec::<Value>::new();
        let mut meanings = Vec::new();
        let mut branches = Vec::new();
        for Variant { name, tagging, declaration, .. } in variants {
            let is_unit = matches!(declaration.body, Body::Unit);
            let content = self.declaration(declaration);
            if tagging == Tagging::External && is_unit {
                names.push(name.into());
                meanings
                    .extend(self.nodes[content].notes.description.text().map(|meaning| format!("{name}: {meaning}")));
            } else {
                branches.push((name, self.tagged(name, tagging, content, is_unit, is_loose)));
            }
        }
        if !names.is_empty() {
            let units = self.names(names, is_loose);
            self.nodes[units].notes.describe(&meanings.join("\n"));
            branches.insert(0, ("the unit variants", units));
        }
        if is_untagged {
            for (_, id) in &branches {
                self.note_enclosure(Enclosure::Buffered, *id);
            }
            let node = self.building.last().copied().unwrap_or(NodeId::NEVER);
            self.hazards.untagged.push(Untagged { name: self.current_name(), node, variants: branches.clone() });
        }
        let flat = |(_, id): &(&str, NodeId)| match &self.nodes[*id].kind {
            // A variant with a flattened enum is several objects under one tag.
            Kind::Union(union) if !is_untagged => union.branches.clone(),
            _ => vec![*id],
        };
        match branches[..] {
            [] => self.nodes.add(Kind::Never),
            [(_, only)] => only,
            _ => {
                let flattened: Vec<_> = branches.iter().flat_map(flat).collect();
                let exclusive = !is_untagged && flattened.len() == branches.len();
                let mut notes = Notes::default();
                for (_, dissolved) in branches.iter().filter(|(_, id)| !flattened.contains(id)) {
                    notes.inherit(&self.nodes[*dissolved].notes);
                }
                let union = Union { branches: flattened, exclusive, ..Union::default() };
                let id = self.nodes.add(Kind::Union(Box::new(union)));
                *self.nodes[id].notes = notes;
                id
            }
        }
    }

    /// The value of a variant that holds `content`.
    fn tagged(
        &mut self,
        name: &'static str,
        tagging: Tagging,
        content: NodeId,
        is_unit: bool,
        is_loose: bool,
    ) -> NodeId {
        let mut tag = |key| Field::new(key, self.names(vec![name.into()], is_loose), Presence::Required);
        let fields = match tagging {
            Tagging::Untagged => return content,
            Tagging::External => vec![Field::new(name, content, Presence::Required)],
            Tagging::Adjacent(key, _) if is_unit => vec![tag(key)],
            Tagging::Adjacent(key, content_key) => vec![tag(key), Field::new(content_key, content, Presence::Required)],
            Tagging::Internal(key) => {
                let tag = Object::closed(vec![tag(key)]);
                self.note_enclosure(Enclosure::Buffered, content);
                return self.beside(tag, content);
            }
        };
        let id = self.nodes.add(Kind::Object(Object::closed(fields)));
        self.nodes[id].notes.description = std::mem::take(&mut self.nodes[content].notes.description);
        id
    }
}

/// `Page` and `app::Page<app::Ticket>` give `PageOfTicket`.
fn with_arguments(name: &str, full_name: &str) -> String {
    let Some((_, arguments)) = full_name.split_once('<').filter(|_| full_name.ends_with('>')) else {
        return name.into();
    };
    let paths = arguments.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    let capitalised =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    format!("{name}Of{}", paths.filter_map(|path| path.rsplit("::").next()).map(capitalised).collect::<String>())
}
