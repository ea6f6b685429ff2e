//! `tracing` spans for a call and its attempts, named as in OpenTelemetry's GenAI conventions.
//!
//! They hold codes and masked paths. Prompts and replies are added only when the caller asks.

use serde_json::{Value, json};
use tracing::field::{Empty, display};
use tracing::{Span, info_span};

use super::settings::Settings;
use crate::error::Error;
use crate::issue::Issue;
use crate::provider::{Metadata, Request};
use crate::report::{Attempt, AttemptOutcome, Report};
use crate::schema::Schema;

pub(super) fn call(schema: &Schema, settings: &Settings) -> Span {
    info_span!(
        target: "structured",
        "structured.call",
        structured.contract = schema.name,
        structured.contract.version = schema.version,
        structured.contract.fingerprint = schema.fingerprint(),
        structured.prompt.version = settings.prompt_version,
        structured.outcome = Empty,
        structured.attempts = Empty,
        structured.usage.input_tokens = Empty,
        structured.usage.output_tokens = Empty,
        "error.type" = Empty,
        otel.status_code = Empty,
    )
}

pub(super) fn end_call(span: &Span, report: &Report, error: Option<&Error>) {
    if span.is_disabled() {
        return;
    }
    // Under the conventions' own names, a sum over all spans would count each token twice.
    span.record("structured.usage.input_tokens", report.usage().input_tokens);
    span.record("structured.usage.output_tokens", report.usage().output_tokens);
    span.record("structured.attempts", report.attempts().len());
    span.record("structured.outcome", error.map_or("generated".into(), |error| error.kind().to_string()));
    if let Some(error) = error {
        span.record("error.type", display(error.kind()));
        span.record("otel.status_code", "ERROR");
    }
}

pub(super) fn attempt(call: &Span, attempt: &Attempt, number: usize, request: &Request, settings: &Settings) -> Span {
    let messages = || {
        request.messages.iter().map(|message| json!({ "role": message.role, "parts": text_parts(&message.content) }))
    };
    info_span!(
        target: "structured",
        parent: call,
        "structured.attempt",
        otel.name = format!("chat {}", attempt.model),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = conventional_name(&attempt.provider),
        gen_ai.request.model = attempt.model,
        gen_ai.request.max_tokens = request.max_output_tokens,
        gen_ai.request.temperature = request.temperature,
        "gen_ai.output.type" = "json",
        gen_ai.input.messages = settings.trace_content.then(|| display(messages().collect::<serde_json::Value>())),
        gen_ai.output.messages = Empty,
        gen_ai.response.id = Empty,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
        structured.attempt = number,
        structured.mode = %attempt.mode,
        structured.outcome = Empty,
        structured.stage = Empty,
        structured.issue.codes = Empty,
        structured.issue.paths = Empty,
    )
}

/// The conventions' name for a provider, where it is not ours.
fn conventional_name(provider: &str) -> &str {
    match provider {
        "openai-chat" => "openai",
        "azure" => "azure.ai.openai",
        "gemini" => "gcp.gemini",
        other => other,
    }
}

pub(super) fn end_attempt(span: &Span, attempt: &Attempt, response: &Metadata, settings: &Settings) {
    if span.is_disabled() {
        return;
    }
    span.record("gen_ai.response.id", response.id.as_deref());
    span.record("gen_ai.response.model", response.model.as_deref());
    span.record(
        "gen_ai.response.finish_reasons",
        response.finish_reason.as_ref().map(|reason| display(json!([reason]))),
    );
    span.record("structured.outcome", display(attempt.outcome));
    if attempt.usage_complete {
        span.record("gen_ai.usage.input_tokens", attempt.usage.input_tokens);
        span.record("gen_ai.usage.output_tokens", attempt.usage.output_tokens);
    }
    if let Some(stage) = attempt.stage {
        let list = |part: fn(&Issue) -> String| attempt.issues.iter().take(20).map(part).collect::<Vec<_>>().join(",");
        span.record("structured.stage", display(stage));
        span.record("structured.issue.codes", list(|issue| issue.code.into()));
        span.record("structured.issue.paths", list(|issue| issue.path.masked().to_string()));
    }
    if attempt.outcome.is_failure() {
        // One value for each rate that an operator watches.
        let cause = match (&attempt.error, attempt.stage) {
            (Some(error), _) => json!(error.fault),
            (None, Some(stage)) if attempt.outcome != AttemptOutcome::Uncertain => json!(stage),
            (None, _) => json!(attempt.outcome),
        };
        span.record("error.type", cause.as_str());
        span.record("otel.status_code", "ERROR");
    }
    if settings.trace_content {
        let finish_reason = match attempt.outcome {
            AttemptOutcome::Truncated => "length",
            AttemptOutcome::Refused => "content_filter",
            AttemptOutcome::ToolStep => "tool_call",
            AttemptOutcome::Failed | AttemptOutcome::TimedOut => "error",
            _ => "stop",
        };
        let message =
            json!([{ "role": "assistant", "parts": text_parts(&attempt.raw), "finish_reason": finish_reason }]);
        span.record("gen_ai.output.messages", display(message));
    }
}

fn text_parts(text: &str) -> Value {
    json!([{ "type": "text", "content": text }])
}
