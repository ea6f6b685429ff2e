//! Rules that run the attributes of garde and of validator.

use crate::json::JsonType;
use crate::path::Segment;
use crate::rules::Violation;
use crate::schema::{Field, Graph, Kind, NodeId};
use crate::shape::Shape;

/// A rule that runs a type's `#[garde(...)]` attributes: `#[structured(rule = structured_core::garde)]`.
///
/// # Errors
///
/// A repairable `rejected` violation for each of garde's errors, at its path in the JSON.
#[cfg(feature = "garde")]
pub fn garde<T: Shape + garde::Validate<Context: Default>>(value: &T) -> Result<(), Vec<Violation>> {
    let located = |(path, error): &(garde::Path, garde::Error)| {
        // Only its serialised form, a list of kinds and names, keeps a key with a dot in it whole.
        let path = serde_json::to_value(path).unwrap_or_default();
        let names = path.as_array().into_iter().flatten().filter_map(|step| step[1].as_str());
        let steps = Vec::from_iter(names.filter(|name| !name.is_empty()).map(|name| Segment::Key(name.into())));
        at_json_path::<T>(Violation::new("rejected", error.message()), &steps)
    };
    value.validate().map_err(|report| report.iter().map(located).collect())
}

/// A rule that runs a type's `#[validate(...)]` attributes: `#[structured(rule = structured_core::validator)]`.
///
/// # Errors
///
/// A repairable violation for each of validator's errors, with its code, at its path in the JSON.
#[cfg(feature = "validator")]
pub fn validator<T: Shape + validator::Validate>(value: &T) -> Result<(), Vec<Violation>> {
    use validator::{ValidationErrors, ValidationErrorsKind};

    fn collect<T: Shape>(errors: &ValidationErrors, steps: &[Segment], found: &mut Vec<Violation>) {
        let mut fields = Vec::from_iter(errors.errors());
        fields.sort_by_key(|(name, _)| *name);
        for (name, kind) in fields {
            let steps = [steps, &[Segment::Key(name.to_string())]].concat();
            match kind {
                ValidationErrorsKind::Field(errors) => {
                    found.extend(errors.iter().map(|error| at_json_path::<T>(violation(error), &steps)));
                }
                ValidationErrorsKind::Struct(inner) => collect::<T>(inner, &steps, found),
                ValidationErrorsKind::List(items) => {
                    for (index, inner) in items {
                        collect::<T>(inner, &[&steps[..], &[Segment::Index(*index)]].concat(), found);
                    }
                }
            }
        }
    }

    fn violation(error: &validator::ValidationError) -> Violation {
        let code = if let std::borrow::Cow::Borrowed(code) = error.code { code } else { "rejected" };
        let limits = error.params.iter().filter(|(name, _)| *name != "value");
        let mut limits = Vec::from_iter(limits.map(|(name, value)| format!(", {name} {value}")));
        limits.sort();
        let message = error.message.as_deref().map(String::from);
        Violation::new(
            code,
            message.unwrap_or_else(|| format!("this fails the check `{}`{}", error.code, limits.concat())),
        )
    }

    value.validate().map_err(|errors| {
        let mut found = Vec::new();
        collect::<T>(&errors, &[], &mut found);
        found
    })
}

/// Follows `steps`, which are Rust's names, through the contract. A step that the JSON does not have, such as a
/// flattened field or a newtype's, is left out.
fn at_json_path<T: Shape>(mut violation: Violation, steps: &[Segment]) -> Violation {
    if let Ok(contract) = T::compiled() {
        let mut node = contract.graph().root;
        for step in steps {
            let name = match step {
                Segment::Index(index) if contract.graph().allows(node, JsonType::Array) => index.to_string(),
                Segment::Key(name) => name.clone(),
                // validator gives only the position of a map's entry.
                _ => break,
            };
            for (segment, inner) in descend(contract.graph(), node, &name) {
                violation = violation.at(segment);
                node = inner;
            }
        }
    }
    violation.repairable()
}

/// The segments that `step` stands for at `node`, each with the node that it leads to.
fn descend(graph: &Graph, node: NodeId, step: &str) -> Vec<(Segment, NodeId)> {
    let kinds = |node, json| graph.leaves(vec![node], json).map(|leaf| graph.kind(leaf));
    let objects = |node| {
        kinds(node, JsonType::Object)
            .filter_map(|kind| if let Kind::Object(object) = kind { Some(object) } else { None })
    };
    let fields = |node| objects(node).flat_map(|object| &object.fields);
    let is_named = |field: &&Field| graph.notes(field.node).rust_name.unwrap_or(&field.name) == step;
    let into = |field: &Field| (Segment::Field(field.name.to_string().into()), field.node);

    if let (Ok(index), Some(Kind::Array(list))) = (step.parse(), kinds(node, JsonType::Array).next()) {
        return vec![(Segment::Index(index), list.item(index))];
    }
    if let Some(field) = fields(node).find(is_named) {
        return vec![into(field)];
    }
    if let Some(map) = objects(node).find(|object| object.fields.is_empty() && object.extra != NodeId::NEVER) {
        return vec![(Segment::Key(step.into()), map.extra)];
    }
    // A variant's fields may stand under a key of their own. That key is known only if no other variant has the field.
    let variants = fields(node).filter(|_| objects(node).count() > 1);
    let mut paths =
        variants.filter_map(|variant| Some(vec![into(variant), into(fields(variant.node).find(is_named)?)]));
    paths.next().filter(|_| paths.next().is_none()).unwrap_or_default()
}
