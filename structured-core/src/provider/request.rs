use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Message;

/// How the contract reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// The provider's structured output, which enforces the schema.
    Native,
    /// A call to one tool, whose parameters are the schema.
    Tool,
    /// The provider's JSON-object mode, with the contract in the prompt.
    Json,
    /// The contract in the prompt, and nothing else.
    Prompt,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The shape that a request asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Format {
    /// How to ask.
    pub mode: Mode,
    /// A name for the schema or the tool, matching `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
    pub name: String,
    /// The wire schema, to be sent as it is in the native and tool modes.
    pub schema: Arc<Value>,
    /// Whether the schema is in the provider's dialect, so that the provider can enforce it.
    /// Always true in native mode.
    pub strict: bool,
}

impl Format {
    /// A strict format. Calls build their own; this is for testing a provider.
    pub fn new(mode: Mode, name: impl Into<String>, schema: Value) -> Self {
        Self { mode, name: name.into(), schema: Arc::new(schema), strict: true }
    }
}

/// One request to a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The whole conversation. A repair ends with the failed output, unless that was blank, and
    /// a user turn that lists the issues.
    pub messages: Vec<Message>,
    /// The shape to ask for.
    pub format: Format,
    /// Present on a repair whose failed reply carried a [`turn`](super::Reply::turn).
    pub replay: Option<Replay>,
    /// The caller's limit. Without one, send none unless the API demands it.
    pub max_output_tokens: Option<u32>,
    /// The caller's temperature. Without one, send none.
    pub temperature: Option<f64>,
    pub(crate) original: Option<Arc<Vec<Message>>>,
}

impl Request {
    /// A request with no limits. Calls build their own; this is for testing a provider.
    pub fn new(messages: Vec<Message>, format: Format) -> Self {
        Self { messages, format, replay: None, max_output_tokens: None, temperature: None, original: None }
    }

    /// The messages as the caller gave them, without the call's instructions, examples or repair.
    pub fn original_messages(&self) -> &[Message] {
        self.original.as_deref().unwrap_or(&self.messages)
    }
}

/// A repair in the provider's own terms: send `messages[..history]`, the turn, then the feedback.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    /// How many of the request's messages come before the failed turn.
    pub history: usize,
    /// The failed reply's [`turn`](super::Reply::turn).
    pub turn: Value,
    /// The issues, worded for the model.
    pub feedback: String,
}
