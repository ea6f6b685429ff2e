//! Both ways between a contract and schemars' `JsonSchema`.

use std::hash::BuildHasher;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::{Builder, Shape};
use crate::contract::{Audience, Definitions, Kind, NodeId, Printer, import};

/// The node of a field that is marked `opaque`.
pub fn opaque<T: JsonSchema>(builder: &mut Builder) -> NodeId {
    let schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<T>().to_value();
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
    let graph = match T::compiled() {
        Ok(contract) => contract.graph(),
        Err(error) => return json_schema!({ "description": error.to_string(), "not": {} }),
    };
    // The generator hands out names to other types too, so ours go under one that only this type has.
    let scope = format!("T{:08x}_", foldhash::fast::FixedState::default().hash_one(std::any::type_name::<T>()) as u32);
    let mut printer = Printer::new(graph, Audience::Export, Definitions::shared(graph));
    printer.reference_prefix = format!("#/{}/{scope}", generator.settings().definitions_path.trim_matches(['#', '/']));
    generator
        .definitions_mut()
        .extend(printer.bodies().into_iter().map(|(name, body)| (format!("{scope}{name}"), body)));
    Schema::try_from(Value::Object(printer.root())).unwrap_or_default()
}
