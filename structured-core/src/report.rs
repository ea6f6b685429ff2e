//! The record of a call.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::field::{Evidence, Span};
use crate::issue::{self, Issue, Stage};
use crate::path::Path;
use crate::provider::{Mode, Profile, ProviderError, Usage};
use crate::schema::Schema;

/// Every attempt of a call, in order. A later success never hides an earlier failure.
///
/// `Debug` holds no model text. The methods and the serialised form hold all of it.
#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub(crate) contract: String,
    version: u32,
    fingerprint: String,
    pub(crate) attempts: Vec<Attempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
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

    /// The first attempt that was not accepted.
    pub fn first_failure(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.outcome != AttemptOutcome::Accepted)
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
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
}

impl fmt::Display for AttemptOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One request to a model, and what came of it.
#[derive(Clone, Serialize)]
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
    #[serde(rename = "elapsed_ms", serialize_with = "milliseconds")]
    pub elapsed: Duration,
    /// Why the provider gave no reply. Serialised as its fault alone, which is safe to pass on to a client.
    #[serde(rename = "fault", serialize_with = "fault")]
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
