//! The routes that work on a schema and ask no model.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use structured_core::{Contract, Dialect, Error, Export, Exported};

use super::admission::Admitted;
use super::rejection::Rejection;
use super::{Gateway, contracts};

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
) -> Result<Json<Value>, Rejection> {
    let (contract, _) = gateway.contracts.get(json_schema).await?;
    let error = gateway.contracts.compute(move || contract.from_json(data.get()).err()).await?;
    Ok(Json(json!({ "valid": error.is_none(), "issues": error.as_ref().map_or(&[][..], Error::issues) })))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `json_schema`")]
pub(super) struct Inspection {
    json_schema: Box<RawValue>,
}

/// `POST /v1/inspect`. It passes the cache by, or each draft typed into the playground would take a place there.
pub(super) async fn inspect(
    State(gateway): State<Arc<Gateway>>,
    Admitted(Inspection { json_schema }, _slot): Admitted<Inspection>,
) -> Result<Response, Rejection> {
    let options = gateway.contracts.options;
    let work = move || contracts::compile(&json_schema, options).map(|contract| Json(forms(&contract))).into_response();
    gateway.contracts.compute(work).await
}

fn forms(contract: &Contract) -> Value {
    let or_error = |form: Result<Value, Error>| form.unwrap_or_else(|error| json!({ "error": error.to_string() }));
    let wire = |dialect: &Dialect| {
        let form =
            contract.lower(dialect).map(|wire| json!({ "schema": wire.schema(), "constraints": wire.explain() }));
        (dialect.name.to_owned(), or_error(form))
    };
    let source = |module: Result<Exported, Error>| or_error(module.map(|module| json!({ "source": module.text })));
    let export = Export::new().with_contract(contract);
    json!({
        "dialects": Dialect::ALL.iter().map(wire).collect::<Map<_, _>>(),
        "typescript": source(export.typescript()),
        "zod": source(export.zod()),
    })
}
