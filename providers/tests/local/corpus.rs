//! Real schemas, from the folder that `STRUCTURED_CORPUS` names.

use std::collections::BTreeMap;

use futures_lite::future::block_on;
use serde_json::Value;
use structured_core::{Contract, ErrorKind, Issue, Mode, Provider, Segment, Stage};
use structured_providers::{Local, connect};

use super::live::MODEL;
use super::request;
use super::shared_corpus::real_schemas;

#[test]
#[ignore = "needs STRUCTURED_CORPUS, and downloads a 270 MB model"]
fn the_grammar_engine_takes_whatever_the_dialect_lets_through() {
    let provider = connect(MODEL).unwrap();
    let mut lowered = 0;
    let mut refused = Vec::new();
    for case in real_schemas() {
        let Ok(wire) = case.contract().and_then(|contract| contract.lower(&Local::DIALECT)) else {
            continue;
        };
        lowered += 1;
        if let Err(error) = block_on(provider.send(request(Mode::Native, "Go.", wire.schema().clone(), 0))) {
            refused.push(format!("{}: {:?}", case.name, error.detail));
        }
    }
    println!("{lowered} schemas lowered, {} refused", refused.len());
    assert!(lowered > 1000 && refused.is_empty(), "{refused:#?}");
}

/// A request in words: a `name: value` line for each scalar of a valid instance.
fn facts(name: &str, value: &Value) -> String {
    match value {
        Value::Object(members) => members.iter().map(|(name, value)| facts(name, value)).collect(),
        Value::Array(items) => items.iter().map(|item| facts(name, item)).collect(),
        Value::String(text) => format!("{name}: {text}\n"),
        scalar => format!("{name}: {scalar}\n"),
    }
}

/// Whether the explanation lists a constraint that only the reader enforces at the issue's place.
fn is_ours_alone(contract: &Contract, issue: &Issue) -> bool {
    // A repeated key breaks a constraint of the map that holds it.
    let segments = issue.path.segments();
    let code = issue.code.to_string();
    let depth = segments.len() - usize::from(code == "duplicate_field");
    let steps = segments[..depth].iter().map(|segment| match segment {
        Segment::Index(_) => "[*]".into(),
        Segment::Field(name) => format!(".{name}"),
        Segment::Key(_) => ".*".into(),
    });
    let place = steps.collect::<String>();
    let place = if place.is_empty() { "$" } else { place.trim_start_matches('.') };
    let explanation = contract.lower(&Local::DIALECT).unwrap().explain();
    issue.stage == Stage::Schema
        && !["required", "unknown_field", "invalid_type"].contains(&code.as_str())
        && explanation.iter().any(|constraint| !constraint.by_provider && constraint.path == place)
}

/// Prints how each first attempt ended for every third function-call schema, and returns the invalid ones.
fn first_attempts(mode: Mode) -> (BTreeMap<&'static str, usize>, Vec<String>) {
    let provider = connect(MODEL).unwrap();
    let mut endings = BTreeMap::new();
    let mut invalid = Vec::new();
    let calls =
        real_schemas().into_iter().filter(|case| case.name.starts_with("BFCL") || case.name.starts_with("Glaive"));
    for case in calls.step_by(3) {
        let contract = case.contract().unwrap();
        let instance = case.tests.iter().find(|instance| instance.valid);
        let prompt =
            format!("Write the call.\n{}", instance.map(|instance| facts("", &instance.data)).unwrap_or_default());
        let call = contract.complete(&provider, prompt).mode(mode).max_attempts(1).max_output_tokens(256);
        let ending = match call.blocking() {
            Ok(_) => "valid",
            Err(error) if error.kind() == ErrorKind::Truncated => "truncated",
            Err(error) if error.kind() != ErrorKind::Invalid => panic!("{}: {error}", case.name),
            Err(error)
                if mode == Mode::Native && error.issues().iter().all(|issue| is_ours_alone(&contract, issue)) =>
            {
                "broke a constraint that only the reader enforces"
            }
            Err(error) => {
                invalid.push(format!("{}: {}", case.name, error.explain()));
                "invalid"
            }
        };
        *endings.entry(ending).or_default() += 1;
    }
    println!("{mode} mode: {endings:?}");
    (endings, invalid)
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS, and downloads a 270 MB model"]
fn a_constrained_reply_fits_its_schema_at_the_first_attempt() {
    let (endings, invalid) = first_attempts(Mode::Native);
    assert_eq!(invalid, [""; 0]);
    assert!(endings["valid"] >= 100);
}

#[test]
#[ignore = "needs STRUCTURED_CORPUS, downloads a 270 MB model, and takes minutes"]
fn an_unconstrained_reply_mostly_does_not() {
    let (endings, _) = first_attempts(Mode::Prompt);
    assert!(endings.get("valid").unwrap_or(&0) * 2 < endings.values().sum());
}
