//! The library's promises, a module for each behaviour.

mod agreement;
mod call;
mod conformance;
mod derive;
mod dialect_check;
mod diff;
mod export;
mod extraction;
mod frontend_node;
mod fuzz_findings;
mod limits;
mod live;
mod lowering;
mod rules;
mod run_time;
mod serde_hazards;
mod streaming;
mod tracing;
mod versions;

use structured_core::Error;

/// Each issue as `code path`.
fn issues<T>(result: Result<T, Error>) -> Vec<String> {
    let error = result.err();
    error.iter().flat_map(Error::issues).map(|issue| format!("{} {}", issue.code, issue.path)).collect()
}

/// An independent validator, with formats asserted.
fn oracle(schema: &serde_json::Value) -> Option<jsonschema::Validator> {
    jsonschema::options().should_validate_formats(true).build(schema).ok()
}

const NONE: [&str; 0] = [];
