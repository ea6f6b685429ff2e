//! The library's promises, a module for each behaviour.

mod adoption;
mod agreement;
mod batch;
mod call;
mod choices;
mod client;
mod confidence;
mod conformance;
mod conversations;
mod derive;
mod dialect_check;
mod diff;
mod evaluation;
mod examples;
mod export;
mod extraction;
mod failover;
mod fallible_checks;
mod frontend_node;
mod fuzz_findings;
mod grounded_fields;
mod grounding;
mod labelled_corpus;
mod layers;
mod limits;
mod live;
mod lowering;
mod manual;
mod parts;
mod reasoning;
mod replies;
mod rule_placement;
mod rules;
mod run_time;
mod schema_gate;
mod serde_hazards;
mod streaming;
mod tools;
mod tracing;
mod versions;

use structured_core::{Contract, Error, SchemaOptions};

/// Each issue as `code path`. Only success gives none: an error without issues is listed whole.
fn issues<T>(result: Result<T, Error>) -> Vec<String> {
    match result {
        Ok(_) => Vec::new(),
        Err(error) if error.issues().is_empty() => vec![format!("{error:?}")],
        Err(error) => error.issues().iter().map(|issue| format!("{} {}", issue.code, issue.path)).collect(),
    }
}

/// An independent validator, with formats asserted. It has to be told that `uuid` counts under older drafts too.
fn oracle(schema: &serde_json::Value) -> Option<jsonschema::Validator> {
    let is_uuid = |text: &str| text.len() == 36 && text.parse::<uuid::Uuid>().is_ok();
    jsonschema::options().should_validate_formats(true).with_format("uuid", is_uuid).build(schema).ok()
}

/// The contract of a generated schema, which may ask for what no author would.
fn lenient(schema: serde_json::Value) -> Result<Contract, Error> {
    SchemaOptions::default().allow_unknown_keywords(true).compile(schema)
}

const NONE: [&str; 0] = [];
