//! Prints one JSON Schema for a bundle.

use serde_json::{Map, Value, json};

use super::emitter::{self, Emitter};
use super::{Bundle, Exported, Omission};
use crate::error::Error;
use crate::schema::{Audience, DRAFT_2020_12, Definitions, Kind, NodeId, Printer, stamp};

pub(super) fn document(bundle: &Bundle) -> Result<Exported, Error> {
    let omissions = omissions(bundle)?;
    let mut bodies = Printer::new(&bundle.graph, Audience::Export, Definitions::named(&bundle.graph)).bodies();
    let mut references = Vec::new();
    for (id, contract) in &bundle.roots {
        let name = bundle.name(*id);
        if let Some(Value::Object(body)) = bodies.get_mut(name) {
            body.shift_insert(0, "$comment".into(), stamp::write(&contract.0.schema).into());
        }
        references.push(json!({ "$ref": format!("#/$defs/{name}") }));
    }

    let mut document = Map::from_iter([("$schema".into(), DRAFT_2020_12.into())]);
    let remarks: String = omissions.iter().map(|omission| format!(" {omission}.")).collect();
    document.insert("$comment".into(), format!("{}{remarks}", emitter::HEADER.trim_start_matches("// ")).into());
    match &mut references[..] {
        [Value::Object(only)] => document.append(only),
        _ => drop(document.insert("anyOf".into(), references.into())),
    }
    document.insert("$defs".into(), bodies.into());
    let text = format!("{:#}\n", Value::from(document));
    emitter::check_size(text.len())?;
    Ok(Exported { text, omissions })
}

/// Walks the bundle as the other targets do, which also refuses one that is too large before it is built.
fn omissions(bundle: &Bundle) -> Result<Vec<Omission>, Error> {
    let mut finder = OmissionFinder(Emitter::new(bundle));
    for id in &bundle.order {
        emitter::Target::definition(&mut finder, *id);
    }
    finder.0.into_omissions()
}

struct OmissionFinder<'a>(Emitter<'a>);

impl<'a> emitter::Target<'a> for OmissionFinder<'a> {
    type Code = ();

    fn emitter(&mut self) -> &mut Emitter<'a> {
        &mut self.0
    }

    fn reference(&mut self, _: NodeId) {}

    fn plain(&mut self, id: NodeId) {
        let kind = self.0.bundle.graph.kind(id);
        for constraint in kind.constraints() {
            self.0.spend(constraint.value.to_string().len());
        }
        match kind {
            Kind::Text(text) if text.number.is_some() => {
                self.0.omit("the range and steps of a decimal in a string".into())
            }
            Kind::Text(text) if text.trim => self.0.omit("trimming".into()),
            Kind::Enum(choices) => {
                for value in choices.values.iter() {
                    self.0.spend(value.to_string().len());
                }
            }
            Kind::Array(_) => {
                for item in kind.children() {
                    self.child("[]", item);
                }
            }
            Kind::Object(object) => {
                for field in &object.fields {
                    self.field(&field.name, field.node);
                }
                for (pattern, _) in &object.patterns {
                    self.0.spend(pattern.source().len());
                }
                for other in kind.children().into_iter().skip(object.fields.len()) {
                    self.child(".*", other);
                }
            }
            _ => {
                for branch in kind.children() {
                    self.node(branch);
                }
            }
        }
    }
}
