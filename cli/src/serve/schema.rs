//! The routes that work on a schema and ask no model.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use structured_core::{Contract, Dialect, Enforcement, Error, Export, Exported};

use super::admission::Admitted;
use super::contracts;
use super::gateway::Gateway;
use super::job_pool::Cancelled;
use super::rejection::Rejection;

/// The longest wire schema or export that is sent.
const MAX_FORM_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `json_schema` and `data`")]
pub(super) struct Validation {
    json_schema: Box<RawValue>,
    /// As text, so that the reader sees repeated keys and every digit.
    data: Box<RawValue>,
}

/// `POST /v1/validate`
pub(super) async fn validate(
    State(gateway): State<Arc<Gateway>>,
    Admitted(Validation { json_schema, data }, _slot): Admitted<Validation>,
) -> Result<Response, Rejection> {
    let compiled = gateway.validators.get(json_schema).await?;
    // The `jsonschema` crate builds all its errors at once.
    let bytes = if compiled.contract.is_native() { 16 << 20 } else { 80 << 20 } + 100 * data.get().len();
    let job = gateway.job_pool.run(bytes, move |cancelled| {
        let mut reader = compiled.contract.reader().cancel_on(cancelled);
        reader.push(data.get().as_bytes()).and_then(|()| reader.verdict()).err()
    });
    let deadline = gateway.ceilings.deadline();
    let timed_out =
        |_| Rejection::new(StatusCode::GATEWAY_TIMEOUT, "timeout", format_args!("the deadline of {deadline:?} passed"));
    let error = tokio::time::timeout(deadline, job).await.map_err(timed_out)??;
    let verdict = json!({ "valid": error.is_none(), "issues": error.as_ref().map_or(&[][..], Error::issues) });
    respond(&gateway, verdict.to_string().into())
}

fn respond(gateway: &Gateway, json: Vec<u8>) -> Result<Response, Rejection> {
    Ok(gateway.memory.reserve(json.capacity())?.respond(StatusCode::OK, json))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `json_schema`")]
pub(super) struct Inspection {
    json_schema: Box<RawValue>,
}

/// `POST /v1/inspect`. It bypasses the cache, which each edit in the playground would otherwise fill.
pub(super) async fn inspect(
    State(gateway): State<Arc<Gateway>>,
    Admitted(Inspection { json_schema }, _slot): Admitted<Inspection>,
) -> Result<Response, Rejection> {
    let options = gateway.schemas;
    let bytes = contracts::peak_bytes(&json_schema);
    let job = move |cancelled| contracts::compile(&json_schema, options).map(|contract| forms(&contract, &cancelled));
    respond(&gateway, gateway.job_pool.run(bytes, job).await??)
}

/// Each form is serialized as soon as it is made, because text takes far less memory than a `Value`.
fn forms(contract: &Contract, cancelled: &Cancelled) -> Vec<u8> {
    type Form = Option<Box<RawValue>>;
    #[derive(Serialize)]
    struct Forms {
        dialects: IndexMap<&'static str, Form>,
        typescript: Form,
        zod: Form,
    }
    #[derive(Serialize)]
    struct Wire<'a> {
        schema: &'a Value,
        constraints: Vec<Enforcement>,
    }

    let form = |print: &dyn Fn() -> Result<Form, Error>| {
        let problem = match (!cancelled.load(Ordering::Relaxed)).then(print)? {
            Ok(Some(form)) if form.get().len() <= MAX_FORM_BYTES => return Some(form),
            Ok(_) => format!("this form is over {} MiB, and too large to send", MAX_FORM_BYTES >> 20),
            Err(error) => error.to_string(),
        };
        to_raw_value(&json!({ "error": problem })).ok()
    };
    let wire = |dialect| {
        contract
            .lower(dialect)
            .map(|wire| to_raw_value(&Wire { schema: wire.schema(), constraints: wire.explain() }).ok())
    };
    let source = |module: Exported| to_raw_value(&json!({ "source": module.text })).ok();
    let export = Export::new().with_contract(contract);
    let forms = Forms {
        dialects: Dialect::ALL.iter().map(|dialect| (dialect.name, form(&|| wire(dialect)))).collect(),
        typescript: form(&|| export.typescript().map(source)),
        zod: form(&|| export.zod().map(source)),
    };
    serde_json::to_vec(&forms).unwrap_or_default()
}
