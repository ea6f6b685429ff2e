//! One line of a batch's output. Users keep these, so every later release must read them.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use structured_core::{Contract, Error, ErrorKind, Evidence, Message, Usage};

use crate::exit::Exit;
use crate::json::Json;
use crate::result_body::ResultBody;
use crate::rows::row::Extras;

const VERSION: u64 = 1;
/// How every line begins, so that even a half-written line can be recognised.
const LINE_PREFIX: &[u8] = br#"{"structured_batch":"#;

/// The fields of a line that are needed to resume.
#[derive(Deserialize)]
pub struct Record {
    pub id: Value,
    pub status: Status,
    /// The row got no reply from the model, so the next run sends it again.
    pub retry: bool,
    pub schema_hash: String,
    /// Absent for a row that could not be asked.
    pub input_hash: Option<String>,
    pub extras_hash: Option<String>,
    pub error: Option<StoredError>,
    #[serde(default)]
    pub attempts: u64,
    #[serde(default)]
    pub usage: Usage,
}

#[derive(Deserialize)]
pub struct StoredError {
    pub message: String,
}

/// What a row has cost so far.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub attempts: u64,
    pub usage: Usage,
}

/// The hashes of a row's content, which show whether it was edited between runs.
#[derive(Clone, Copy)]
pub struct Hashes {
    pub input: u64,
    pub extras: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Generated,
    Degraded,
    Failed,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Generated => Self::Success,
            Status::Degraded => Self::Degraded,
            Status::Failed => Self::Failure,
        }
    }
}

impl From<&ResultBody> for Status {
    fn from(body: &ResultBody) -> Self {
        match body {
            ResultBody::Generated { .. } => Self::Generated,
            ResultBody::Degraded { .. } => Self::Degraded,
            ResultBody::Failed(_) => Self::Failed,
        }
    }
}

/// The fields of a line that `T` names.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T, &'static str> {
    #[derive(Deserialize)]
    struct Versioned {
        structured_batch: u64,
    }
    const FOREIGN: &str = "is not a result of `structured batch`";
    match serde_json::from_slice(text).map_err(|_| FOREIGN)? {
        Versioned { structured_batch: VERSION } => serde_json::from_slice(text).map_err(|_| FOREIGN),
        _ => Err("was written by a later release"),
    }
}

impl Record {
    /// Whether `text` is a half-written line, as a killed process leaves.
    pub fn is_half_written(text: &[u8]) -> bool {
        let is_cut =
            |text: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(text).is_err_and(|error| error.is_eof());
        // serde_json reports a number that ends in a sign, a point or an `e` as invalid. With a digit added, it reports
        // the end of input.
        (text.starts_with(LINE_PREFIX) || LINE_PREFIX.starts_with(text))
            && (is_cut(text) || is_cut(&[text, b"0"].concat()))
    }
}

/// The line for a row that was asked.
pub fn result<'a>(
    id: &'a Value,
    body: &'a ResultBody,
    schema_hash: &'a str,
    hashes: Hashes,
    earlier: Cost,
) -> impl Serialize {
    #[derive(Serialize)]
    struct Line<'a> {
        structured_batch: u64,
        id: &'a Value,
        status: Status,
        #[serde(skip_serializing_if = "Option::is_none")]
        data: Option<&'a Json>,
        #[serde(skip_serializing_if = "Option::is_none")]
        degraded: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a Error>,
        #[serde(skip_serializing_if = "Option::is_none")]
        candidate: Option<&'a RawValue>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        fields: &'a [Evidence],
        model: Option<String>,
        attempts: u64,
        usage: Usage,
        retry: bool,
        schema_hash: &'a str,
        input_hash: String,
        extras_hash: String,
    }
    let report = body.report();
    Line {
        structured_batch: VERSION,
        id,
        status: body.into(),
        data: body.data(),
        degraded: body.data().map(|_| body.error().is_some()),
        error: body.error(),
        candidate: report.candidate().and_then(|json| serde_json::from_str(json).ok()),
        fields: report.fields(),
        model: report.attempts().last().map(|last| format!("{}:{}", last.provider, last.model)),
        attempts: earlier.attempts.saturating_add(report.attempts().len() as u64),
        usage: earlier.usage + report.usage(),
        retry: body.error().is_some_and(is_unanswered),
        schema_hash,
        input_hash: hex(hashes.input),
        extras_hash: hex(hashes.extras),
    }
}

/// The line for a row that could not be asked.
pub fn rejection(id: &Value, line: u64, problem: &str, schema_hash: &str, earlier: Cost) -> Value {
    let error = json!({ "kind": "input", "message": format!("line {line}: {problem}"), "issues": [] });
    let mut line = json!({
        "structured_batch": VERSION, "id": id, "status": Status::Failed, "error": error,
        "retry": true, "schema_hash": schema_hash,
    });
    if earlier.attempts > 0 {
        line["attempts"] = earlier.attempts.into();
        line["usage"] = json!(earlier.usage);
    }
    line
}

/// Whether the call failed because it got no reply.
pub fn is_unanswered(error: &Error) -> bool {
    error.provider_error().is_some() || error.kind() == ErrorKind::Timeout
}

/// The same for schemas that differ only in layout or in the order of keys.
pub fn schema_hash(contract: &Contract) -> String {
    let mut schema = contract.schema();
    schema.sort_all_objects();
    hex(hash(&schema))
}

/// The hash of a row's own `system`, the content of its attachments, and the least confidence if there is one.
pub fn extras_hash(Extras { system, attachments }: &Extras, min_confidence: Option<f64>) -> u64 {
    let attachments = attachments.iter().map(|attachment| hash_bytes(&attachment.bytes)).collect();
    hash(&[json!(system), attachments].into_iter().chain(min_confidence.map(Value::from)).collect())
}

/// The hash of `--system` and a row's turns. The user's other fields do not count.
pub fn input_hash(system: Option<&str>, messages: &[Message]) -> u64 {
    hash(&json!([system, Vec::from_iter(messages.iter().map(|message| (message.role, &message.content)))]))
}

fn hash(value: &Value) -> u64 {
    hash_bytes(value.to_string().as_bytes())
}

/// FNV-1a, which is the same on every platform and in every release. It only has to notice edits.
fn hash_bytes(bytes: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

pub fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}
