//! Writes a value of the contract in wire form, as a model should.

use serde_json::{Map, Value, json};

use super::plan::{ACTION, Form, KEY, Plan, VALUE, wrapped};
use crate::json::{JsonType, View};
use crate::reader::{Fit, Inspector};
use crate::schema::{Dialect, Field, Graph, Kind, NodeId, Object, Presence};

pub(super) struct Encoder<'a> {
    pub contract: &'a Graph,
    pub plan: &'a Plan,
    pub dialect: &'a Dialect,
    pub steps_used: usize,
}

impl Encoder<'_> {
    /// `None` if the wire schema has no way to say `view`, which is valid.
    pub fn value(&mut self, node: NodeId, view: View<'_>) -> Option<Value> {
        let wire = &self.plan.graph;
        let node = wire.resolve(node);
        match (self.plan.form(node), wire.kind(node)) {
            (Form::Encoded, _) => Some(view.to_value().to_string().into()),
            (Form::Wrapper, kind) => {
                wrapped(kind).and_then(|field| Some(json!({ &*field.name: self.value(field.node, view)? })))
            }
            (Form::Edit, _) if view.json_type()? == JsonType::Null => Some(json!({ ACTION: "clear" })),
            (Form::Edit, Kind::Union(edit)) => {
                Some(json!({ ACTION: "set", VALUE: self.value(*edit.offered().last()?, view)?[VALUE] }))
            }
            (Form::Pairs, Kind::Array(pairs)) if view.json_type()? == JsonType::Object => {
                self.pairs(pairs.items, view.members())
            }
            (Form::Numbered, Kind::Object(object)) if view.json_type()? == JsonType::Array => self.tuple(object, view),

            (Form::Same, _) if !wire.allows(node, view.json_type()?) && !matches!(wire.kind(node), Kind::Union(_)) => {
                None
            }
            (Form::Same, Kind::Union(union)) => union.branches.iter().find_map(|branch| {
                self.fits(self.contract, self.plan.origin(*branch), view).then(|| self.value(*branch, view))?
            }),
            (Form::Same, Kind::Array(array)) => {
                view.items().enumerate().map(|(index, item)| self.value(array.item(index), item)).collect()
            }
            (Form::Same, Kind::Object(object)) => self.object(object, view),
            (Form::Same, _) => Some(view.to_value()),
            _ => None,
        }
    }

    fn fits(&mut self, graph: &Graph, node: NodeId, view: View<'_>) -> bool {
        Inspector::fit(graph, node, view, &mut self.steps_used) != Some(Fit::No)
    }

    fn object(&mut self, object: &Object, view: View<'_>) -> Option<Value> {
        let mut members = Map::new();
        let mut undeclared: Vec<_> = view
            .members()
            .filter(|(key, _)| object.field(key).is_none_or(|field| self.plan.form(field.node) == Form::Spliced))
            .collect();
        for field in object.fields.iter().filter(|field| field.node != NodeId::NEVER) {
            let value = match (self.plan.form(field.node), self.plan.graph.kind(field.node), view.get(&field.name)) {
                (Form::Spliced, Kind::Array(pairs), _) => self.pairs(pairs.items, undeclared.drain(..))?,
                (_, _, Some(value))
                    if field.presence == Presence::Nullish && value.json_type() == Some(JsonType::Null) =>
                {
                    Value::Null
                }
                (_, _, Some(value)) => self.value(field.node, value)?,
                _ if self.dialect.optional_fields && !field.is_always_written => continue,
                (Form::Edit, ..) => json!({ ACTION: "keep" }),
                _ => Value::Null,
            };
            members.insert(field.name.to_string(), value);
        }
        for (key, value) in undeclared {
            let node = object
                .undeclared(key)
                .next()
                .filter(|node| *node != NodeId::ANY || (self.dialect.maps && self.dialect.any_value))?;
            members.insert(key.into(), self.value(node, value)?);
        }
        Some(members.into())
    }

    fn pairs<'v>(&mut self, pair: NodeId, members: impl Iterator<Item = (&'v str, View<'v>)>) -> Option<Value> {
        let wire = &self.plan.graph;
        let shapes = if let Kind::Union(union) = wire.kind(pair) { &union.branches[..] } else { &[pair] };
        let entry = |(key, value): (&str, View<'_>)| {
            shapes.iter().find_map(|shape| {
                let Kind::Object(shape) = wire.kind(*shape) else { return None };
                self.fits(wire, shape.field(KEY)?.node, value.key()).then_some(())?;
                Some(json!({ KEY: key, VALUE: self.value(shape.field(VALUE)?.node, value)? }))
            })
        };
        members.map(entry).collect()
    }

    fn tuple(&mut self, object: &Object, view: View<'_>) -> Option<Value> {
        let mut items = view.items();
        let member = |field: &Field| {
            let value = match (self.plan.form(field.node), self.plan.graph.kind(field.node)) {
                (Form::Spliced, Kind::Array(rest)) => {
                    items.by_ref().map(|item| self.value(rest.items, item)).collect::<Option<_>>()?
                }
                _ => self.value(field.node, items.next()?)?,
            };
            Some((field.name.to_string(), value))
        };
        object.fields.iter().map(member).collect()
    }
}
