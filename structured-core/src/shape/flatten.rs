//! Builds objects: a struct's own fields, merged with whatever it flattens.
//!
//! A flattened enum makes the struct a union with one closed object for each variant.

use std::collections::BTreeSet;

use super::hazards::Enclosure;
use super::{Builder, Member};
use crate::schema::{Description, Enum, Field, Kind, Length, NodeId, Notes, Object, Presence};

/// The most objects that one struct's flattened enums may multiply out to.
const MAX_ALTERNATIVES: usize = 1024;

/// One of the objects that a struct can be.
#[derive(Clone)]
struct Alternative {
    object: Object,
    description: Description,
}

impl From<Object> for Alternative {
    fn from(object: Object) -> Self {
        Self { object, description: Description::default() }
    }
}

impl Builder {
    pub(super) fn structure(&mut self, members: Vec<Member>, open: bool) -> NodeId {
        let mut alternatives = vec![Object::new(Vec::new(), if open { NodeId::ANY } else { NodeId::NEVER }).into()];
        let mut notes = Notes::default();
        let mut forbidden = Vec::new();
        let mut has_map = false;
        for member in members {
            let field = match member {
                Member::Field { name, aliases, presence, slot } => {
                    // serde would take an alias past the field's constraints, so even a flattened map may not have one.
                    forbidden.extend(aliases.iter().map(|alias| Field::new(*alias, NodeId::NEVER, Presence::Optional)));
                    Field { aliases, ..Field::new(name, self.slot(slot), presence) }
                }
                Member::Tag(key, name) => {
                    Field::new(key, self.nodes.add(Kind::Enum(Enum::new(vec![name.into()]))), Presence::Optional)
                }
                Member::Flatten(slot) => {
                    let inner = self.slot(slot);
                    self.note_enclosure(Enclosure::Buffered, inner);
                    let inner = self.alternatives(inner, &mut notes);
                    // serde shows a flattened map every key that nothing before it has used up, and an enum uses up none.
                    let is_map = inner.iter().any(|inner| !matches!(inner.object.extra, NodeId::NEVER | NodeId::ANY));
                    let is_typed = inner.iter().any(|inner| {
                        inner.object.extra != NodeId::NEVER && !matches!(self.nodes[inner.object.extra].kind, Kind::Any)
                    });
                    if has_map || (is_typed && alternatives.len() > 1) {
                        self.problem("a flattened map must be the last thing flattened, and beside an enum it must hold `Value`; move it, or give it a field of its own");
                    }
                    has_map |= is_map;
                    alternatives = self.product(&alternatives, &inner);
                    continue;
                }
            };
            for Alternative { object, .. } in &mut alternatives {
                self.add_field(object, field.clone());
            }
        }
        for Alternative { object, .. } in &mut alternatives {
            for alias in &forbidden {
                self.add_field(object, alias.clone());
            }
        }
        self.any_of(alternatives, notes)
    }

    /// `content` with the fields of `tag` in front, as in an internally tagged variant.
    pub(super) fn beside(&mut self, tag: Object, content: NodeId) -> NodeId {
        let mut notes = Notes { description: self.nodes[content].notes.description.clone(), ..Notes::default() };
        let inner = self.alternatives(content, &mut notes);
        let alternatives = self.product(&[tag.into()], &inner);
        self.any_of(alternatives, notes)
    }

    fn any_of(&mut self, alternatives: Vec<Alternative>, notes: Notes) -> NodeId {
        let is_single = alternatives.len() == 1;
        let add = |Alternative { object, description }| {
            let id = self.nodes.add(Kind::Object(object));
            self.nodes[id].notes.description = if is_single { Description::default() } else { description };
            id
        };
        let branches: Vec<_> = alternatives.into_iter().map(add).collect();
        let id = if let [only] = branches[..] { only } else { self.nodes.add(Kind::union(branches)) };
        *self.nodes[id].notes = notes;
        id
    }

    /// The objects that `id` can be when its keys stand among others.
    fn alternatives(&mut self, id: NodeId, notes: &mut Notes) -> Vec<Alternative> {
        let id = self.unfold(id);
        let node = self.nodes[id].clone();
        notes.inherit(&node.notes);
        match node.kind {
            Kind::Object(object) => vec![Alternative { object, description: node.notes.description.clone() }],
            Kind::Any => vec![Object::new(Vec::new(), NodeId::ANY).into()],
            Kind::Null => vec![Object::closed(Vec::new()).into()],
            Kind::Never => Vec::new(),
            Kind::Enum(units) => {
                let keys = units.values.iter().filter_map(|name| name.as_str());
                keys.map(|key| Object::closed(vec![Field::new(key, NodeId::NULL, Presence::Required)]).into()).collect()
            }
            Kind::Union(union) => {
                if union.branches.last() == Some(&NodeId::NULL) {
                    self.note_enclosure(Enclosure::FlattenedOption, id);
                }
                let mut all: Vec<_> = union.branches.iter().map(|branch| self.alternatives(*branch, notes)).collect();
                match (&union.branches[..], &mut all[..]) {
                    ([_, NodeId::NULL], [only, _]) if only.len() == 1 => {
                        only.drain(..).map(|only| all_or_none(only.object).into()).collect()
                    }
                    ([_, NodeId::NULL], [variants, none]) => {
                        // Even among other keys, the enum's own must not pass for its absence.
                        let keys: BTreeSet<_> = variants
                            .iter()
                            .flat_map(|variant| &variant.object.fields)
                            .map(|field| &field.name)
                            .collect();
                        let forbidden: Vec<_> = keys
                            .into_iter()
                            .map(|key| Field::new(key.clone(), NodeId::NEVER, Presence::Optional))
                            .collect();
                        for none in none.iter_mut() {
                            none.object.fields.clone_from(&forbidden);
                        }
                        all.concat()
                    }
                    _ => all.concat(),
                }
            }
            _ => {
                self.problem("only a struct, a map or an enum can be flattened or internally tagged; give the value a field of its own, or add `content` to the tag");
                Vec::new()
            }
        }
    }

    fn product(&mut self, outer: &[Alternative], inner: &[Alternative]) -> Vec<Alternative> {
        if outer.len() * inner.len() > MAX_ALTERNATIVES {
            self.problem(format!(
                "its flattened enums make over {MAX_ALTERNATIVES} combinations; give one a field of its own"
            ));
            return Vec::new();
        }
        let pairs = outer.iter().flat_map(|outer| inner.iter().map(move |inner| (outer.clone(), inner.clone())));
        let merge = |(Alternative { mut object, description }, inner): (Alternative, Alternative)| {
            let Object {
                fields,
                patterns,
                extra,
                is_implicitly_closed: _,
                keys,
                size,
                dependencies,
                distinct: _,
                lookup: _,
            } = inner.object;
            if size != Length::ANY || keys != NodeId::ANY {
                self.problem(
                    "a flattened map takes plain string keys and no `length`; give the map a field of its own",
                );
            }
            for field in fields {
                self.add_field(&mut object, field);
            }
            object.dependencies.extend(dependencies);
            object.patterns.extend(patterns);
            if extra != NodeId::NEVER && matches!(object.extra, NodeId::NEVER | NodeId::ANY) {
                object.extra = extra;
            }
            Alternative {
                object,
                description: if inner.description.is_empty() { description } else { inner.description },
            }
        };
        pairs.map(merge).collect()
    }

    fn add_field(&mut self, object: &mut Object, field: Field) {
        if object.fields.iter().any(|known| known.name == field.name) {
            self.problem(format!("two fields have the JSON name or alias {:?}; rename one", field.name));
        }
        object.fields.push(field);
    }
}

/// A flattened `Option`: any of its keys calls for all of its required ones. serde would make half of them `None`.
fn all_or_none(mut object: Object) -> Object {
    let required: Vec<_> =
        object.fields.iter().filter(|field| field.is_required()).map(|field| field.name.clone()).collect();
    for field in object.fields.iter_mut().filter(|field| field.node != NodeId::NEVER) {
        let mut others: Vec<_> = required.iter().filter(|name| **name != field.name).cloned().collect();
        match object.dependencies.iter_mut().find(|(key, _)| *key == field.name) {
            Some((_, needs)) => needs.append(&mut others),
            None if others.is_empty() => {}
            None => object.dependencies.push((field.name.clone(), others)),
        }
        if field.is_required() {
            field.presence = Presence::Optional;
        }
    }
    object
}
