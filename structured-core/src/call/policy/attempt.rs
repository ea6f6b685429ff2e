//! One request, from its start to its entry in the report.

use std::time::Instant;

use serde_json::Value;
use serde_json::value::RawValue;
use tracing::Span;

use crate::call::settings::Settings;
use crate::call::trace;
use crate::error::Error;
use crate::field::Evidence;
use crate::issue::Defect;
use crate::path::Path;
use crate::provider::{Metadata, ProviderError, Token, ToolCall, Usage};
use crate::report::{Attempt, AttemptOutcome};

/// For the token ceiling, where a provider has not said. Low, so that the guess errs towards stopping.
pub(super) const BYTES_PER_TOKEN: usize = 3;

/// How an attempt ended.
pub(crate) enum AttemptEnd {
    Accepted,
    Invalid(Vec<Defect>),
    Uncertain(Vec<Defect>),
    Denied(Vec<Defect>),
    Refused,
    Truncated,
    Failed(ProviderError),
    TimedOut,
    /// The model called tools, with these issues. With no calls, the first of two phases is over.
    ToolStep(Vec<Defect>),
    /// A check or a tool failed with an error.
    CheckFailed {
        error: Error,
        is_authorization: bool,
    },
}

impl AttemptEnd {
    /// Whether the caller has not been allowed to see what the model wrote.
    pub fn hides_text(&self) -> bool {
        matches!(self, Self::Denied(_) | Self::CheckFailed { is_authorization: true, .. })
    }
}

/// What an attempt brought in.
#[derive(Default)]
pub(crate) struct Received {
    pub raw: String,
    pub turn: Option<Value>,
    pub usage: Option<Usage>,
    pub metadata: Metadata,
    pub extracted: bool,
    pub trimmed: Vec<Path>,
    pub aborted: bool,
    pub tokens: Vec<Token>,
    pub tool_calls: Vec<ToolCall>,
    pub fields: Vec<Evidence>,
    /// The value, if it is uncertain.
    pub candidate: Option<Box<RawValue>>,
}

pub(super) struct OpenAttempt {
    pub attempt: Attempt,
    pub started: Instant,
    pub prompt_bytes: usize,
    pub span: Span,
}

impl OpenAttempt {
    /// Gives the report's entry, and the tokens that count against the call's ceiling.
    pub fn close(self, end: &AttemptEnd, received: Received, now: Instant, settings: &Settings) -> (Attempt, u64) {
        let Self { mut attempt, started, prompt_bytes, span } = self;
        let Received { raw, mut usage, metadata, extracted, trimmed, aborted, tool_calls, .. } = received;
        attempt.outcome = match end {
            AttemptEnd::Accepted => AttemptOutcome::Accepted,
            AttemptEnd::ToolStep(defects) if defects.is_empty() => AttemptOutcome::ToolStep,
            AttemptEnd::Invalid(_) | AttemptEnd::ToolStep(_) => AttemptOutcome::Invalid,
            AttemptEnd::CheckFailed { .. } => AttemptOutcome::CheckFailed,
            AttemptEnd::Uncertain(_) => AttemptOutcome::Uncertain,
            AttemptEnd::Denied(_) => AttemptOutcome::Denied,
            AttemptEnd::Refused => AttemptOutcome::Refused,
            AttemptEnd::Truncated => AttemptOutcome::Truncated,
            AttemptEnd::Failed(_) => AttemptOutcome::Failed,
            AttemptEnd::TimedOut => AttemptOutcome::TimedOut,
        };
        if let AttemptEnd::Invalid(defects)
        | AttemptEnd::Uncertain(defects)
        | AttemptEnd::Denied(defects)
        | AttemptEnd::ToolStep(defects) = end
        {
            attempt.issues = defects.iter().map(|defect| defect.issue.clone()).collect();
        }
        if let AttemptEnd::Failed(error) = end {
            attempt.error = Some(error.clone());
            usage = error.usage.or(usage);
        }
        let was_turned_away = attempt.error.is_some() && raw.is_empty();
        let estimate = if was_turned_away { 0 } else { (prompt_bytes + raw.len()).div_ceil(BYTES_PER_TOKEN) as u64 };
        attempt.stage = attempt.issues.first().map(|issue| issue.stage);
        attempt.usage = usage.unwrap_or_default();
        attempt.usage_complete = usage.is_some();
        attempt.elapsed = now - started;
        attempt.extracted = extracted;
        attempt.aborted = aborted;
        if !end.hides_text() {
            attempt.tool_calls = if matches!(end, AttemptEnd::ToolStep(_)) { tool_calls } else { Vec::new() };
            attempt.raw = raw;
            attempt.trimmed = trimmed;
        }
        trace::end_attempt(&span, &attempt, &metadata, settings);
        (attempt, usage.map_or(estimate, |usage| usage.total_tokens()))
    }
}
