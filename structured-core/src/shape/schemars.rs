//! Both ways between a contract and schemars' `JsonSchema`.

use std::hash::BuildHasher;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::{Builder, Shape};
use crate::schema::{Audience, Definitions, Kind, NodeId, Printer, import};

/// While the schema of an opaque field is generated, this definition lists the derived types in it that have a rule
/// or a `trim`. JSON Schema has neither, so they would be skipped.
const SKIPPED: &str = "structured:skipped";

/// The node of a field that is marked `opaque`.
pub fn opaque<T: JsonSchema>(builder: &mut Builder) -> NodeId {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    generator.definitions_mut().insert(SKIPPED.into(), Value::Array(Vec::new()));
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    let skipped = schema["$defs"].as_object_mut().and_then(|definitions| definitions.shift_remove(SKIPPED));
    if let Some(name) = skipped.as_ref().and_then(|names| names[0].as_str()) {
        builder.problem(format!(
            "the rules and `trim` of `{name}` cannot run inside an opaque field; hold it in a collection that structured-core knows (`IndexMap` has a feature), and remove `opaque`"
        ));
    }
    match import::foreign(&schema, &mut builder.nodes) {
        Ok(root) => builder.nodes.add(Kind::Ref(root)),
        Err(problem) => {
            builder
                .problem(format!("in the schema of `{}`, {problem}; use `as` instead of `opaque`", T::schema_name()));
            builder.nodes.add(Kind::Never)
        }
    }
}

/// `JsonSchema::json_schema` for a derived type.
pub fn json_schema<T: Shape>(generator: &mut SchemaGenerator) -> Schema {
    let contract = match T::compiled() {
        Ok(contract) => contract,
        Err(error) => return json_schema!({ "description": error.to_string(), "not": {} }),
    };
    let graph = contract.graph();
    let needs_us =
        |id: NodeId| !graph.notes(id).rules.is_empty() || matches!(graph.kind(id), Kind::Text(text) if text.trim);
    if let Some(Value::Array(skipped)) = generator.definitions_mut().get_mut(SKIPPED)
        && graph.nodes.reachable(graph.root).into_iter().any(needs_us)
    {
        skipped.push(contract.name().into());
    }
    // The generator hands out names to other types too, so ours go under one that only this type has.
    let scope = format!("T{:08x}_", foldhash::fast::FixedState::default().hash_one(std::any::type_name::<T>()) as u32);
    let mut printer = Printer::new(graph, Audience::Export, Definitions::shared(graph));
    printer.reference_prefix = format!("#/{}/{scope}", generator.settings().definitions_path.trim_matches(['#', '/']));
    generator
        .definitions_mut()
        .extend(printer.bodies().into_iter().map(|(name, body)| (format!("{scope}{name}"), body)));
    Schema::try_from(Value::Object(printer.root())).unwrap_or_default()
}
