//! `POST /v1/structured`: one call, answered whole or as server-sent events.

use std::ops::Range;
use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_lite::{future, stream};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use structured_core::{Deltas, Error, ErrorKind, Event, Examples, Message, Role};
use tokio::sync::mpsc;

use super::admission::{Admitted, Slot};
use super::contracts::CompiledSchema;
use super::evidence::EvidenceOptions;
use super::examples;
use super::gateway::Gateway;
use super::rejection::Rejection;
use crate::call_options::Call;
use crate::json;
use crate::result_body::ResultBody;

const DEFAULT_ATTEMPTS: u32 = 3;
/// How far the model may run ahead of a slow client.
const EVENTS_AHEAD: usize = 16;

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
        return Ok(event_response(request, gateway, slot));
    }
    let active_call = gateway.metrics.begin_call();
    let compiled = Arc::clone(&request.compiled);
    let body = ResultBody::from(compiled.blocking.run(request.call(&gateway).into_future()).await);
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
    /// Which of the gateway's models to fail over through.
    models: Range<usize>,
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
        let models = match request.model {
            None => 0..gateway.models.len(),
            Some(name) => {
                let names: Vec<_> = gateway.models.iter().map(|model| model.name()).collect();
                let unknown = || Rejection::bad_request(format_args!("`model` must be one of: {}", names.join(", ")));
                names.iter().position(|known| *known == name).map(|index| index..index + 1).ok_or_else(unknown)?
            }
        };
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
        Ok(Self { compiled, messages, attempts, fallback, examples, example_bytes, evidence, reply_bytes, models })
    }

    /// The memory that the call takes beyond its body's text.
    fn bytes(&self) -> usize {
        self.reply_bytes
            + 4 * self.compiled.wire_bytes
            + 256 * self.messages.len()
            + examples::BYTES_PER_BYTE * self.example_bytes
    }

    fn call(self, gateway: &Gateway) -> Call<'_> {
        let mut call = self.compiled.contract.complete(&gateway.models[self.models], self.messages).raw();
        if let Some(examples) = &self.examples {
            call = call.examples(examples);
        }
        self.evidence
            .apply(call)
            .max_attempts(self.attempts)
            .max_output_tokens(gateway.ceilings.max_output_tokens)
            .max_total_tokens(gateway.ceilings.max_total_tokens)
            .timeout(gateway.ceilings.deadline())
            // Providers count tokens only at a reply's end, and both the client and the ceiling need the count.
            .early_abort(false)
            .fallback(self.fallback)
    }
}

/// The call is a task of its own, so that its deadline holds even while the client reads nothing.
fn event_response(request: CheckedRequest, gateway: Arc<Gateway>, Slot { permit, reservation }: Slot) -> Response {
    let (sender, mut receiver) = mpsc::channel(EVENTS_AHEAD);
    tokio::spawn(async move {
        let _permit = permit;
        let compiled = Arc::clone(&request.compiled);
        let work = future::or(sender.closed(), compiled.blocking.run(forward_events(request, &gateway, &sender)));
        tokio::time::timeout(gateway.ceilings.hard_deadline(), work).await
    });
    let events = stream::poll_fn(move |context| {
        // Keeps the memory reserved, because unread events stay queued after the call has ended.
        let _reservation = &reservation;
        receiver.poll_recv(context)
    });
    let events = Sse::new(events).keep_alive(KeepAlive::new());
    // The header keeps nginx from holding events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

async fn forward_events(
    request: CheckedRequest,
    gateway: &Gateway,
    client: &mpsc::Sender<Result<sse::Event, axum::Error>>,
) {
    #[derive(Serialize)]
    struct FinalEvent<'a> {
        status: u16,
        #[serde(flatten)]
        payload: Payload<'a>,
    }

    let named = |name| sse::Event::default().event(name);
    let active_call = gateway.metrics.begin_call();
    let mut deltas = Deltas::default();
    let mut call = request.call(gateway).stream();
    let body = loop {
        let event = match call.next().await {
            Some(Event::Progress(partial)) => match deltas.update(&partial) {
                changes if changes.is_empty() => continue,
                changes => named("delta").json_data(changes),
            },
            Some(Event::Restart) => named("restart").json_data(json!({})),
            Some(Event::End(result)) => break ResultBody::from(result),
            Some(_) => continue,
            None => return,
        };
        let _ = client.send(event).await;
    };
    active_call.end(&body);
    let (status, payload) = status_and_payload(&body);
    let last = named(if status.is_success() { "result" } else { "error" });
    let _ = client.send(last.json_data(FinalEvent { status: status.as_u16(), payload })).await;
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
