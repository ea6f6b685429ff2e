//! The record of a call.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::field::{Evidence, Span};
use crate::issue::{self, Issue, Stage};
use crate::path::Path;
use crate::provider::{Fault, Mode, Profile, ProviderError, ToolCall, Usage};
use crate::schema::Schema;

/// Every attempt of a call, in order. A later success never hides an earlier failure.
///
/// `Debug` holds no model text. The methods and the serialised form hold all of it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub(crate) contract: String,
    version: u32,
    fingerprint: String,
    pub(crate) attempts: Vec<Attempt>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fields: Vec<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) candidate: Option<Box<RawValue>>,
}

impl Report {
    pub(crate) fn new(schema: &Schema) -> Self {
        let fingerprint = schema.fingerprint().into();
        Self { contract: schema.name.clone(), version: schema.version, fingerprint, ..Self::default() }
    }

    /// Removes all that a model or a provider wrote.
    pub(crate) fn erase_text(&mut self) {
        self.fields.clear();
        self.candidate = None;
        for attempt in &mut self.attempts {
            attempt.raw.clear();
            attempt.tool_calls.clear();
            attempt.issues.clear();
            attempt.trimmed.clear();
            if let Some(error) = &mut attempt.error {
                error.detail = None;
            }
        }
    }

    /// The name of the contract.
    pub fn contract(&self) -> &str {
        &self.contract
    }

    /// The [version](crate::Contract::version) of the contract. It is 0 in the empty report of a check that asked no model.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The [fingerprint](crate::Contract::fingerprint) of the contract.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Each request that was made, transport retries included.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    /// The place of each grounded value, and each value's confidence if that was asked for, in the answer's order.
    ///
    /// If the call failed, they are those of its [`candidate`](Self::candidate).
    pub fn fields(&self) -> &[Evidence] {
        &self.fields
    }

    /// The JSON that a failed call had, for a person to review. It is no answer.
    ///
    /// That is the latest value that passed every check but `min_confidence`. For a text that was read in parts, it is
    /// what the parts found, which may be incomplete and break the contract.
    pub fn candidate(&self) -> Option<&str> {
        self.candidate.as_deref().map(RawValue::get)
    }

    /// The first attempt that failed.
    pub fn first_failure(&self) -> Option<&Attempt> {
        self.failures().next()
    }

    pub(crate) fn failures(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.outcome.is_failure())
    }

    /// The tokens of all attempts together, as far as the providers reported them.
    pub fn usage(&self) -> Usage {
        self.attempts.iter().map(|attempt| attempt.usage).sum()
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Report")
            .field("contract", &self.contract)
            .field("version", &self.version)
            .field("fingerprint", &self.fingerprint)
            .field("attempts", &self.attempts)
            .finish_non_exhaustive()
    }
}

/// How one attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AttemptOutcome {
    /// Its value passed every stage.
    Accepted,
    /// It had issues.
    Invalid,
    /// Its value passed every stage, but the model was not sure enough of it.
    Uncertain,
    /// The model declined.
    Refused,
    /// The model reached its token limit.
    Truncated,
    /// Its value was not authorized.
    Denied,
    /// The provider gave no reply.
    Failed,
    /// The call's deadline passed first.
    TimedOut,
    /// The model called tools, or said that it needs no more of them.
    ToolStep,
    /// A check failed with an error before it could decide about the value.
    CheckFailed,
}

impl AttemptOutcome {
    pub(crate) fn is_failure(self) -> bool {
        !matches!(self, Self::Accepted | Self::ToolStep)
    }
}

impl fmt::Display for AttemptOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One request to a model, and what came of it.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// The provider's name.
    pub provider: String,
    /// The model's name.
    pub model: String,
    /// The part that it was about, of a text that was read in parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<Span>,
    /// How the contract was sent.
    pub mode: Mode,
    /// Why the provider's better modes could not carry the contract, if one was passed over.
    pub mode_reason: Option<String>,
    /// How it ended.
    pub outcome: AttemptOutcome,
    /// The stage that it failed at.
    pub stage: Option<Stage>,
    /// What was wrong with it.
    pub issues: Vec<Issue>,
    /// The model's text, exactly as it came.
    pub raw: String,
    /// The tools that the model called. What they gave is not kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// Fences, prose or reasoning stood around the JSON.
    pub extracted: bool,
    /// The strings that `trim` changed.
    pub trimmed: Vec<Path>,
    /// It was dropped while streaming, once it was sure to be invalid.
    pub aborted: bool,
    /// The tokens that the provider reported.
    pub usage: Usage,
    /// Whether that is all of them. Not so for an aborted attempt, or when the provider did not say.
    pub usage_complete: bool,
    /// From the request to the verdict. Serialised as `elapsed_ms`.
    #[serde(rename = "elapsed_ms", serialize_with = "milliseconds", deserialize_with = "from_milliseconds")]
    pub elapsed: Duration,
    /// Why the provider gave no reply. Serialised as its fault alone, which is safe to pass on to a client.
    #[serde(rename = "fault", serialize_with = "fault", deserialize_with = "from_fault")]
    pub error: Option<ProviderError>,
}

impl Attempt {
    /// An attempt that has only just begun.
    pub(crate) fn new(profile: &Profile, mode: Mode, mode_reason: Option<String>) -> Self {
        Self {
            provider: profile.provider.clone(),
            model: profile.model.clone(),
            part: None,
            mode,
            mode_reason,
            outcome: AttemptOutcome::Failed,
            stage: None,
            issues: Vec::new(),
            raw: String::new(),
            tool_calls: Vec::new(),
            extracted: false,
            trimmed: Vec::new(),
            aborted: false,
            usage: Usage::default(),
            usage_complete: false,
            elapsed: Duration::ZERO,
            error: None,
        }
    }
}

fn milliseconds<S: Serializer>(elapsed: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(elapsed.as_micros() as f64 / 1000.0)
}

fn fault<S: Serializer>(error: &Option<ProviderError>, serializer: S) -> Result<S::Ok, S::Error> {
    error.as_ref().map(|error| error.fault).serialize(serializer)
}

fn from_milliseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Ok(Duration::from_micros((f64::deserialize(deserializer)? * 1000.0).round() as u64))
}

fn from_fault<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<ProviderError>, D::Error> {
    Ok(Option::<Fault>::deserialize(deserializer)?.map(|fault| ProviderError::new(fault, "the provider gave no reply")))
}

impl fmt::Debug for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attempt")
            .field("provider", &self.provider)
            .field("model", &self.model)
            .field("mode", &self.mode)
            .field("outcome", &self.outcome)
            .field("stage", &self.stage)
            .field("issues", &format_args!("[{}]", issue::summary(&self.issues)))
            .field("usage", &self.usage)
            .field("elapsed", &self.elapsed)
            .field("error", &self.error)
            .finish_non_exhaustive()
    }
}
