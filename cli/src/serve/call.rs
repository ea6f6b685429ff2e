//! `POST /v1/structured`: one call, answered whole or as server-sent events.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_lite::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use structured_core::{Client, Error, ErrorKind, Examples, Message, OwnedEvent, Role};

use super::admission::{Admitted, Slot};
use super::contracts::CompiledSchema;
use super::evidence::EvidenceOptions;
use super::examples;
use super::gateway::Gateway;
use super::metrics::ActiveCall;
use super::rejection::Rejection;
use crate::call_options::Call;
use crate::json;
use crate::result_body::{CallResult, ResultBody};

const DEFAULT_ATTEMPTS: u32 = 3;

/// An unknown field is refused, so that a client never believes that an option such as `base_url` took effect.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `messages` and `json_schema`")]
pub(super) struct Request {
    messages: Vec<Turn>,
    json_schema: Box<RawValue>,
    max_attempts: Option<u32>,
    /// As text, since `serde_json` would round a long integer and drop a repeated key.
    fallback: Option<Box<RawValue>>,
    examples: Option<Box<RawValue>>,
    shots: Option<usize>,
    confidence: Option<bool>,
    min_confidence: Option<f64>,
    parts: Option<usize>,
    model: Option<String>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `role` and `content`")]
struct Turn {
    role: Role,
    content: String,
}

pub(super) async fn complete(
    State(gateway): State<Arc<Gateway>>,
    Admitted(request, mut slot): Admitted<Request>,
) -> Result<Response, Rejection> {
    let is_streamed = request.stream == Some(true);
    let request = CheckedRequest::new(request, &gateway).await?;
    slot.reservation.add(gateway.memory.reserve(request.bytes())?);
    if is_streamed {
        return Ok(event_response(request, &gateway, slot));
    }
    let active_call = gateway.metrics.begin_call();
    let compiled = Arc::clone(&request.compiled);
    let body = ResultBody::from(compiled.blocking.run(request.call().into_future()).await);
    active_call.end(&body);
    let (status, payload) = status_and_payload(&body);
    Ok(slot.reservation.respond(status, serde_json::to_vec(&payload).unwrap_or_default()))
}

/// A request that is within what the operator allows.
struct CheckedRequest {
    compiled: Arc<CompiledSchema>,
    messages: Vec<Message>,
    attempts: u32,
    fallback: Option<json::Json>,
    examples: Option<Examples>,
    /// The length of the examples' text.
    example_bytes: usize,
    evidence: EvidenceOptions,
    reply_bytes: usize,
    client: Client,
}

impl CheckedRequest {
    async fn new(request: Request, gateway: &Gateway) -> Result<Self, Rejection> {
        let ceiling = gateway.ceilings.max_attempts;
        let attempts = request.max_attempts.unwrap_or(DEFAULT_ATTEMPTS.min(ceiling));
        if !(1..=ceiling).contains(&attempts) {
            return Err(Rejection::bad_request(format_args!("`max_attempts` must be from 1 to {ceiling}")));
        }
        if request.messages.is_empty() {
            return Err(Rejection::bad_request("`messages` is empty"));
        }
        if request.shots.is_some() && request.examples.is_none() {
            return Err(Rejection::bad_request("`shots` needs `examples`"));
        }
        let client = gateway.clients.get(request.model.as_deref()).cloned().ok_or_else(|| {
            Rejection::bad_request(format_args!("`model` must be one of: {}", gateway.clients.names().join(", ")))
        })?;
        let fallback = request.fallback.map(|text| json::parse(text.get())).transpose();
        let fallback =
            fallback.map_err(|problem| Rejection::bad_request(format_args!("`fallback` cannot be read: {problem}")))?;
        let messages = Vec::from_iter(request.messages.into_iter().map(|turn| Message::new(turn.role, turn.content)));
        let evidence = EvidenceOptions {
            confidence: request.confidence == Some(true),
            min_confidence: request.min_confidence,
            part_size: request.parts,
        };
        let reply_bytes = evidence.reply_bytes(&messages, &gateway.ceilings)?;
        let compiled = gateway.contracts.get(request.json_schema).await?;
        let example_bytes = request.examples.as_ref().map_or(0, |list| list.get().len());
        let examples = match request.examples {
            Some(list) => {
                Some(examples::prepare(list, request.shots, compiled.contract.clone(), &gateway.job_pool).await?)
            }
            None => None,
        };
        Ok(Self { compiled, messages, attempts, fallback, examples, example_bytes, evidence, reply_bytes, client })
    }

    /// The memory that the call takes beyond its body's text.
    fn bytes(&self) -> usize {
        self.reply_bytes
            + 4 * self.compiled.wire_bytes
            + 256 * self.messages.len()
            + examples::BYTES_PER_BYTE * self.example_bytes
    }

    fn call(self) -> Call<'static> {
        let mut call = self.compiled.contract.complete(self.client, self.messages).raw();
        if let Some(examples) = &self.examples {
            call = call.examples(examples);
        }
        self.evidence.apply(call).max_attempts(self.attempts).fallback(self.fallback)
    }
}

/// A client that stops reading stops the call too, and the server then closes its connection.
fn event_response(request: CheckedRequest, gateway: &Gateway, slot: Slot) -> Response {
    let compiled = Arc::clone(&request.compiled);
    let mut active_call = Some(gateway.metrics.begin_call());
    let events = compiled.blocking.watch(request.call().stream().events()).map(move |event| {
        // The slot and its memory are held for as long as the stream.
        let _slot = &slot;
        let named = sse::Event::default().event(event.name());
        match event {
            OwnedEvent::Result(outcome) => last_event(CallResult::Ok(outcome).into(), active_call.take()),
            OwnedEvent::Error(error) => last_event(ResultBody::Failed(error), active_call.take()),
            event => named.json_data(event),
        }
    });
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}

/// The body of the plain call, with its status.
fn last_event(body: ResultBody, active_call: Option<ActiveCall>) -> Result<sse::Event, axum::Error> {
    #[derive(Serialize)]
    struct LastEvent<'a> {
        status: u16,
        #[serde(flatten)]
        payload: Payload<'a>,
    }

    if let Some(active_call) = active_call {
        active_call.end(&body);
    }
    let (status, payload) = status_and_payload(&body);
    let event = sse::Event::default().event(if status.is_success() { "result" } else { "error" });
    event.json_data(LastEvent { status: status.as_u16(), payload })
}

#[derive(Serialize)]
#[serde(untagged)]
enum Payload<'a> {
    Unchanged(&'a ResultBody),
    WithKind(Value),
}

fn status_and_payload(body: &ResultBody) -> (StatusCode, Payload<'_>) {
    let ResultBody::Failed(error) = body else { return (StatusCode::OK, Payload::Unchanged(body)) };
    let (status, kind) = classify(error);
    let mut payload = json!(body);
    payload["error"]["kind"] = json!(kind);
    (status, Payload::WithKind(payload))
}

/// The status of a failed call, and the kind of error that goes with that status.
fn classify(error: &Error) -> (StatusCode, ErrorKind) {
    let kind = error.kind();
    if error.provider_error().is_some() && !matches!(kind, ErrorKind::Timeout | ErrorKind::TooLong) {
        return (StatusCode::BAD_GATEWAY, ErrorKind::Provider);
    }
    match kind {
        ErrorKind::Timeout => (StatusCode::GATEWAY_TIMEOUT, kind),
        // The last reply was invalid, and a ceiling left no room for another. The message names the ceiling.
        ErrorKind::Budget => (StatusCode::UNPROCESSABLE_ENTITY, ErrorKind::Invalid),
        ErrorKind::Invalid | ErrorKind::Refused | ErrorKind::Truncated | ErrorKind::TooLong | ErrorKind::Uncertain => {
            (StatusCode::UNPROCESSABLE_ENTITY, kind)
        }
        _ => (StatusCode::BAD_REQUEST, kind),
    }
}
